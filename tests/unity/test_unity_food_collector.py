from functools import partial

import numpy as np
import pytest

from sb3_foodcollector import FoodCollectorVecEnv
from sb3_foodcollector.envs.registry import VEC_ENV_MAKERS
from sb3_foodcollector.envs.unity.check import check_player
from sb3_foodcollector.envs.unity.standin.food_collector import FoodCollector
from sb3_foodcollector.envs.unity.standin.small_scenes import Medley, Reach


@pytest.mark.parametrize(
    ("agents", "options", "dialect"),
    [
        (3, {}, {}),
        (5, {"laser": False, "agent_scale": 2}, {"version": "2.0.1"}),
        (3, {"carry_over": True}, {"version": "3.0.0", "compressed": False}),
    ],
)
def test_a_player_of_the_simulator_plays_exactly_as_the_simulator(editors, agents, options, dialect):
    player = editors.env(partial(FoodCollector, agents=agents, episode_length=12), dialect, **options)
    simulator = FoodCollectorVecEnv(4, agents, episode_length=12, **options)
    assert (player.observation_space, player.action_space) == (simulator.observation_space, simulator.action_space)
    assert player.action_space.layout == simulator.action_space.layout
    assert player.group.env_settings == simulator.group.env_settings | {"episode_length": 1000}
    editors.scene.simulator._seed(5)
    simulator.seed(5)
    np.testing.assert_array_equal(player.reset(), simulator.reset())
    actions = (
        np.random.default_rng(0).uniform(-1, 1, (12, 4 * agents, *simulator.action_space.shape)).astype(np.float32)
    )
    for row in actions:
        ours, theirs = player.step(row), simulator.step(row)
        np.testing.assert_equal(ours[1:3], theirs[1:3])
        if not ours[2].any() or "carry_over" in options:
            np.testing.assert_array_equal(ours[0], theirs[0])
    for ours_info, their_info in zip(ours[3], theirs[3], strict=True):
        assert ours_info["TimeLimit.truncated"]
        np.testing.assert_array_equal(ours_info["terminal_observation"], their_info["terminal_observation"])


@pytest.mark.parametrize(
    ("players_length", "options", "fresh"),
    [(5, {}, True), (1000, {"episode_length": 5}, True), (5, {"carry_over": True}, False)],
)
def test_each_episode_has_fresh_pellets_unless_they_carry_over(editors, players_length, options, fresh):
    env = editors.env(partial(FoodCollector, episode_length=players_length), **options)
    env.reset()
    for _ in range(2):
        before = editors.scene.simulator.pellets["x"].copy()
        steps = [env.step(np.zeros((12, 4))) for _ in range(5)]
        assert [dones.sum() for _, _, dones, _ in steps] == [0, 0, 0, 0, 12]
        assert ((editors.scene.simulator.pellets["x"] != before).mean() > 0.9) == fresh
        np.testing.assert_array_equal(steps[-1][0], editors.scene.simulator.observe())


def test_the_food_collector_id_takes_the_players_agents_and_a_simulator_models_settings(editors):
    settings = FoodCollectorVecEnv(laser=False).group.env_settings
    port = editors.play(partial(FoodCollector, agents=5))
    env = VEC_ENV_MAKERS["FoodCollector-v0"](1, 0, editor=True, port=port, census=0, n_arenas=40, **settings)
    editors.callback(env.close)
    assert (env.num_envs, env.action_space.shape, env.group.env_settings["agents_per_arena"]) == (20, (3,), 5)


def test_a_players_run_is_replayed_on_the_simulator_without_its_build():
    env = VEC_ENV_MAKERS["FoodCollector-v0"](3, 0, file_name=None, no_graphics=True, n_players=2, laser=False)
    assert (type(env), env.action_space.shape) == (FoodCollectorVecEnv, (3,))


def test_a_player_that_scales_its_turns_has_no_axis_that_counts_by_sign(editors):
    assert editors.env(FoodCollector, turn_mode="proportional").action_space.layout.sign_axes == ()


def test_the_food_collector_id_refuses_another_scene(editors):
    with pytest.raises(ValueError, match="Use UnityScene-v0"):
        VEC_ENV_MAKERS["FoodCollector-v0"](1, 0, editor=True, port=editors.play(Reach), census=0)


def test_check_lists_every_behaviour(editors, capsys):
    assert check_player(None, port=editors.play(Medley), census=2)
    report = capsys.readouterr().out
    for line in (
        "Striker?team=0: 3 agents",
        "Keeper?team=1: 1 agent",
        "(7, 6, 5)",
        "2 continuous, discrete branches [3, 2]",
    ):
        assert line in report


def test_check_agrees_with_a_player_of_the_simulator(editors, capsys):
    assert check_player(None, port=editors.play(partial(FoodCollector, agents=5)), census=0)
    assert "DIFFERS" not in capsys.readouterr().out


class Different(FoodCollector):
    """Slower, with turns that scale, and with the channels in another order."""

    def __init__(self, seed):
        super().__init__(seed, turn_mode="proportional")

    def step(self, actions):
        slower = {
            agent: action._replace(continuous=[0.8 * action.continuous[0], *action.continuous[1:]])
            for agent, action in actions.items()
        }
        return super().step(slower)

    def _report(self, views, rewards, done=False):
        return super()._report(views[:, [3, 1, 4, 0, 2]], rewards, done)


def test_check_names_each_thing_that_differs(editors, capsys):
    assert not check_player(None, port=editors.play(Different), census=0)
    report = capsys.readouterr().out
    rows = {line[:30].strip(): line[30:44].strip() for line in report.splitlines() if line.endswith("DIFFERS")}
    assert float(rows.pop("left turn at 0.3, degrees")) == pytest.approx(9, abs=1)
    assert 18 < float(rows.pop("speed forward, m/s")) < 23
    assert rows == {"channel 0": "poison", "channel 2": "frozen agent", "channel 3": "food", "channel 4": "wall"}
    assert "turn_mode" in report
