"""Actions, masks, behaviours and side channels."""

import json
import uuid
from functools import partial

import numpy as np
import pytest
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy

from sb3_foodcollector import PPOTransformer, UnityVecEnv
from sb3_foodcollector.envs.registry import VEC_ENV_MAKERS
from sb3_foodcollector.envs.unity import protocol
from sb3_foodcollector.envs.unity.standin.small_scenes import Cards, Medley, Reach
from sb3_foodcollector.envs.unity.statistics import Statistics
from sb3_foodcollector.export import export_onnx


class Watched(Medley):
    """Keeps each step's actions."""

    def reset(self):
        self.received = getattr(self, "received", [])
        return super().reset()

    def step(self, actions):
        self.received.append(actions)
        return super().step(actions)


def test_mixed_actions_arrive_as_both_kinds_and_group_rewards_add(editors):
    env = editors.env(Watched, behavior="Striker", group_reward_weight=2)
    choices = np.stack([env.reset()["action_mask"][:, :3].argmax(1), [0, 1, 0]], axis=1)
    continuous = np.array([[0.5, -0.25], [1, 0], [0.125, 0.75]])
    _, rewards, _, _ = env.step(env.action_space.join(continuous, choices))
    received = editors.scene.received[-1]
    assert [received[agent] for agent in range(3)] == list(zip(continuous.tolist(), choices.tolist(), strict=True))
    assert received[3] == ([0], [0])  # The keeper idles.
    np.testing.assert_allclose(rewards, continuous.sum(1) + choices.sum(1) + 2 * 0.25)


@pytest.mark.parametrize("scene", [Reach, Cards])
def test_the_first_protocols_action_fields_give_the_same_game(editors, scene):
    outcomes = []
    for version in ("1.0.8", "4.0.1"):
        env = editors.env(scene, {"version": version})
        env.reset()
        observations, rewards, _, _ = env.step(np.ones((8, 2)))
        outcomes.append((env.action_space, observations, rewards))
    np.testing.assert_equal(*outcomes)


@pytest.mark.parametrize("actions", [[4, 0], [-1, 0], [0.5, 0]])
def test_a_choice_that_a_branch_lacks_is_refused(editors, actions):
    env = editors.env(Cards)
    env.reset()
    with pytest.raises(ValueError, match="must be choices"):
        env.step(np.tile(actions, (8, 1)))


def forbidden_picks(observations, actions):
    return (np.take_along_axis(observations["action_mask"], actions + np.array([0, 4]), 1) == 0).sum()


def test_a_forbidden_choice_never_reaches_the_player(editors):
    env = editors.env(Cards)
    observations, actions = env.reset(), np.tile([3, 2], (8, 1))
    assert forbidden_picks(observations, actions) > 0
    np.testing.assert_array_equal(env.env_method("action_masks"), observations["action_mask"])
    env.step(actions)
    assert env.group.drain_statistics()["unity/Cards/Forbidden"] == 0


@pytest.mark.parametrize("algorithm", [PPOTransformer, MaskablePPO])
def test_policies_obey_masks_in_training_and_in_predict(editors, algorithm):
    env = editors.env(Cards)
    picks, step = [], env.group.step
    env.group.step = lambda actions: (
        picks.append(({"action_mask": env.group.action_masks()}, actions)),
        step(actions),
    )[1]
    model = algorithm("MultiInputPolicy", env, n_steps=16, batch_size=64, n_epochs=1, seed=0).learn(128)
    observations = env.reset()
    masks = {"action_masks": observations["action_mask"]} if algorithm is MaskablePPO else {}
    picks += [(observations, model.predict(observations, **masks)[0]) for _ in range(8)]
    assert len(picks) == 24
    assert sum(forbidden_picks(*pick) for pick in picks) == 0


def test_cameras_grids_rays_and_vectors_train_together_and_export(editors, tmp_path):
    model = PPOTransformer(
        "MultiInputPolicy", editors.env(Medley, behavior="Striker"), n_steps=8, batch_size=12, seed=0
    )
    before = model.policy.parameters_to_vector()
    model.learn(24)
    assert not np.array_equal(model.policy.parameters_to_vector(), before)
    assert export_onnx(model, tmp_path / "striker.onnx") < 1e-4


@pytest.mark.parametrize("as_file", [True, False])
def test_another_behaviour_follows_a_given_model(editors, tmp_path, as_file):
    keeper = PPOTransformer(
        "MultiInputPolicy", editors.env(Medley, behavior="Keeper"), policy_kwargs={"log_std_init": -5}
    )
    keeper.policy.mean_net.bias.data[:] = 0.5
    keeper.policy.logit_nets[0].bias.data[1] = 50
    if as_file:
        export_onnx(keeper, tmp_path / "keeper.onnx")
    others = {"Keeper": tmp_path / "keeper.onnx" if as_file else keeper}
    env = editors.env(Watched, behavior="Striker", others=others)
    env.reset()
    editors.scene.received.clear()
    for _ in range(8):
        env.step(np.zeros((3, 4)))
    assert [actions[3] for actions in editors.scene.received] == [([pytest.approx(0.5, abs=0.1)], [1])] * 8
    with pytest.raises(ValueError, match="does not fit"):
        editors.env(Medley, behavior="Keeper", others={"Striker": others["Keeper"]})


class TwoTeams(Reach):
    def __init__(self, seed):
        super().__init__(seed)
        self.behaviors["Reach?team=1"] = self.behaviors[self.BEHAVIOR]

    def _report(self, agent, **end):
        report = super()._report(agent, **end)
        report.behavior = f"Reach?team={int(agent < 3)}"
        return report


@pytest.mark.parametrize(("behavior", "n_agents"), [(None, 8), ("Reach", 8), ("Reach?team=1", 3)])
def test_a_name_without_a_team_serves_all_its_teams(editors, behavior, n_agents):
    env = editors.env(TwoTeams, behavior=behavior)
    before = env.reset()
    after = env.step(np.ones((n_agents, 2)))[0]
    assert (after[:, :2] > before[:, :2]).all()


@pytest.mark.parametrize(
    ("behavior", "reason"), [(None, "several behaviours: Keeper, Striker"), ("Stryker", "It has: Keeper")]
)
def test_an_unclear_behaviour_lists_those_that_there_are(editors, behavior, reason):
    with pytest.raises(ValueError, match=reason):
        editors.env(Medley, behavior=behavior)


def test_engine_settings_and_parameters_reach_the_scene_and_are_saved(editors):
    env = editors.env(Reach, time_scale=7, environment_parameters={"wind": 2})
    env.reset()
    assert editors.standin.engine.items() >= {"time_scale": 7, "capture_frame_rate": 60}.items()
    env.env_method("set_environment_parameters", {"gravity": 0.5})
    env.step(np.zeros((8, 2)))
    assert editors.scene.parameters == {"wind": 2, "gravity": 0.5}
    settings = json.loads(json.dumps(env.get_attr("env_settings")[0]))
    assert not settings.keys() & {"file_name", "port", "editor", "time_scale"}
    assert editors.env(Reach, **settings).get_attr("env_settings")[0] == settings


def test_a_time_scale_of_one_leaves_the_game_on_the_clock(editors):
    editors.env(Reach, time_scale=1)
    assert editors.standin.engine == {"time_scale": 1}


def test_a_side_channel_of_the_users_own_is_sent_and_its_list_left_alone(editors, caplog):
    class Own(protocol.SideChannel):
        def on_message_received(self, message):
            raise NotImplementedError

    channels = [Own(uuid.UUID(int=7))]
    channels[0].queue_message_to_send(protocol.OutgoingMessage())
    editors.env(Reach, side_channels=channels)
    assert len(channels) == 1
    assert str(uuid.UUID(int=7)) in caplog.text  # The stand-in says that it doesn't know the channel.


def test_statistics_are_combined_as_the_scene_asks():
    statistics = Statistics()
    for method in protocol.StatsAggregationMethod:
        for value in (1, 2, 6):
            statistics.add(method.name, value, method)
    assert statistics.drain() == {"unity/AVERAGE": 3, "unity/MOST_RECENT": 6, "unity/SUM": 9, "unity/HISTOGRAM": 3}
    assert statistics.drain() == {}


def test_stock_ppo_runs_on_a_scene_with_one_sensor_as_a_box(editors):
    env = editors.env(partial(Reach, agents=4))
    assert isinstance(env.observation_space, spaces.Box)
    returns, _ = evaluate_policy(PPO("MlpPolicy", env), env, n_eval_episodes=4, return_episode_rewards=True)
    assert len(returns) == 4


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"time_scal": 1}, "Did you mean 'time_scale'"),
        ({"n_players": 2}, "only one Editor"),
        ({"file_name": "x", "n_players": 1000}, "from 1 to 64"),
        ({"no_graphics": "False"}, "no_graphics must be"),
        ({"player_args": "--level 2"}, "must be a list"),
        ({"environment_parameters": {"wind": "2"}}, "'wind' must be a number"),
        ({"others": {"Keeper": "keeper.zip"}}, "sb3-foodcollector export"),
        ({"n_food": 3}, "part of its build"),
        ({"episode_length": 2000}, "can only shorten"),
    ],
)
def test_a_bad_option_is_refused_before_anything_is_started(options, reason):
    with pytest.raises(ValueError, match=reason):
        UnityVecEnv(**options)


@pytest.mark.parametrize(
    ("options", "reason"), [({}, "needs a player"), ({"editor": True, "file_name": "x"}, "not both")]
)
def test_the_scene_id_needs_exactly_one_player(options, reason):
    with pytest.raises(ValueError, match=reason):
        VEC_ENV_MAKERS["UnityScene-v0"](8, 0, **options)
