import numpy as np
import pytest
from gymnasium import spaces
from pettingzoo import ParallelEnv
from pettingzoo.test import parallel_api_test, parallel_seed_test

from sb3_foodcollector import FoodCollectorVecEnv, PPOTransformer
from sb3_foodcollector.envs.pettingzoo import FoodCollectorParallelEnv, PettingZooVecEnv


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{}, {"n_arenas": 2, "laser": False, "carry_over": True}])
def test_the_simulator_passes_pettingzoos_own_tests(options):
    parallel_api_test(FoodCollectorParallelEnv(episode_length=20, **options), num_cycles=50)
    parallel_seed_test(lambda: FoodCollectorParallelEnv(episode_length=20, **options), num_cycles=50)


@pytest.mark.parametrize("carry_over", [False, True])
def test_there_and_back_again_is_the_native_vec_env(carry_over):
    options = {"n_arenas": 2, "episode_length": 15, "carry_over": carry_over}
    adapted, native = PettingZooVecEnv(FoodCollectorParallelEnv(**options)), FoodCollectorVecEnv(**options)
    adapted.seed(4), native.seed(4)
    np.testing.assert_array_equal(adapted.reset(), native.reset())
    for actions in np.random.default_rng(0).uniform(-1, 1, (40, 6, 4)):
        ours, theirs = adapted.step(actions), native.step(actions)
        for info in ours[3] + theirs[3]:
            info["episode"] = info.get("episode", {}).get("r")
        np.testing.assert_equal(ours, theirs)


class Lives(ParallelEnv):
    """Each agent counts its steps, earns its action, and terminates after as many steps as its name says."""

    metadata = {}  # noqa: RUF012

    def __init__(self, *lives):
        self.possible_agents = list(lives)

    def observation_space(self, agent):
        return spaces.Dict({"observation": spaces.Box(0, 9, (1,)), "action_mask": spaces.MultiBinary(3)})

    def action_space(self, agent):
        return spaces.Discrete(3 if agent else 2)

    def reset(self, seed=None, options=None):
        self.agents, self.time = list(self.possible_agents), 0
        return self.observe(self.agents), {}

    def observe(self, agents):
        return {agent: {"observation": np.float32([self.time]), "action_mask": np.int8([0, 1, 1])} for agent in agents}

    def step(self, actions):
        assert list(actions) == self.agents
        self.time += 1
        self.agents = [agent for agent in actions if agent > self.time]
        ended = {agent: agent <= self.time for agent in actions}
        return self.observe(actions), dict(actions), ended, dict.fromkeys(actions, False), {}


def episode_ends(env, steps):
    env.reset()
    for _ in range(steps):
        observations, _, dones, infos = env.step(np.full(env.num_envs, 2))
    assert (observations["observation"][dones] == 0).all()
    return [
        (info["episode"]["r"], info["terminal_observation"]["observation"][0], info["TimeLimit.truncated"])
        if done
        else None
        for done, info in zip(dones, infos, strict=True)
    ]


def test_an_early_end_truncates_the_others_in_that_env_only():
    with pytest.warns(UserWarning, match="early_end"):
        assert episode_ends(PettingZooVecEnv([Lives(2, 4), Lives(3)]), 2) == [(4, 2, False), (4, 2, True), None]


def test_waiting_plays_the_whole_episode_and_pays_each_agent_its_own():
    assert episode_ends(PettingZooVecEnv(Lives(2, 4), early_end="wait"), 4) == [(4, 2, False), (8, 4, False)]


@pytest.mark.parametrize(("turn_mode", "sign_axes"), [("sign", (2,)), ("proportional", ())])
def test_the_action_space_says_how_turns_count(turn_mode, sign_axes):
    assert FoodCollectorParallelEnv(turn_mode=turn_mode).action_space("agent_0").layout.sign_axes == sign_axes


def test_our_policy_trains_on_it_and_obeys_its_masks():
    env = PettingZooVecEnv([Lives(3), Lives(3)])
    model = PPOTransformer("MultiInputPolicy", env, n_steps=16, batch_size=16, seed=0).learn(32)
    assert set(model.rollout_buffer.rewards.ravel().tolist()) == {1, 2}
    np.testing.assert_array_equal(env.env_method("action_masks"), [[0, 1, 1]] * 2)


@pytest.mark.parametrize(
    ("envs", "reason"), [(Lives(0, 1), "like agents"), ([], "separate"), ([Lives(1)] * 2, "separate")]
)
def test_what_one_policy_cannot_play_is_refused(envs, reason):
    with pytest.raises(ValueError, match=reason):
        PettingZooVecEnv(envs)
