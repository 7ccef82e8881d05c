import gym as old_gym
import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from minigrid.wrappers import RGBImgPartialObsWrapper
from PIL import Image
from sb3_contrib import MaskablePPO
from shimmy import GymV21CompatibilityV0
from stable_baselines3 import DQN
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv
from toy_envs import NoiseEnv

from sb3_foodcollector import FoodCollectorVecEnv, PPODash
from sb3_foodcollector.envs.wrappers import ActionSet, LevelSeeds, MiniGridPixels, ReducedFrameStack, ShapedRewards
from sb3_foodcollector.spaces import ACTION_MASK_KEY, ActionLayout, HybridBox

TOWER = spaces.MultiDiscrete([3, 3, 2, 3])
SIX = {"0000", "1000", "2000", "0100", "0200", "1010"}
WALKING = {f"{move}{camera}0{strafe}" for move in range(3) for camera in range(3) for strafe in range(3)}


def received(space, actions):
    """What the env gets for each action of the set."""
    got = []
    env = ActionSet(DummyVecEnv([lambda: NoiseEnv(action_space=space, reward=lambda a: got.append(a) or 0)]), actions)
    env.reset()
    for choice in range(env.action_space.n):
        env.step(np.array([choice]))
    return np.array(got)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (6, SIX),
        (8, SIX | {"1100", "1200"}),
        (20, {action for action in WALKING if action[0] != "2"} | {"2000", "1010"}),
        (27, WALKING | {"1010"}),
        (54, WALKING | {f"{action[:2]}1{action[3]}" for action in WALKING}),
    ],
)
def test_the_papers_sets_reach_the_env_in_branches_or_flattened(name, expected):
    branched = received(TOWER, name)
    assert sorted("".join(map(str, action)) for action in branched) == sorted(expected)
    assert received(spaces.Discrete(54), name).tolist() == (branched @ [18, 6, 3, 1]).tolist()


@pytest.mark.parametrize(
    ("space", "actions", "expected"),
    [
        (spaces.Discrete(7), [0, 2, [5]], [0, 2, 5]),
        (spaces.Discrete(3, start=-1), [0, 2], [-1, 1]),
        (spaces.MultiBinary(2), [[0, 1], [1, 1]], [[0, 1], [1, 1]]),
        (spaces.Box(-0.4, 0.4, (1,)), [-0.4, 0.4], [[-0.4], [0.4]]),
        (HybridBox(ActionLayout(1, (3,))), [[0.5, 0], [-1, 1], [0, 2]], [[0.5, -1], [-1, 0], [0, 1]]),
    ],
)
def test_a_users_list_suits_any_space(space, actions, expected):
    np.testing.assert_allclose(received(space, actions), expected)


@pytest.mark.parametrize(
    ("space", "actions", "message"),
    [
        (spaces.Discrete(7), 8, "is for Obstacle Tower"),
        (TOWER, 7, "must be one of 6, 8, 20, 27, 54"),
        (spaces.Discrete(7), [0, 7], "from 0 to 6, not 7"),
        (spaces.Discrete(7), [0, 1.5], "whole number"),
        (spaces.Discrete(7), [0, "left"], "does not fit"),
        (spaces.Discrete(7), [1, 1], "twice"),
        (spaces.Discrete(7), [], "number of actions"),
        (TOWER, [[0, 0, 0, 0], [1, 0, 0]], "4 discrete choice"),
        (HybridBox(ActionLayout(1, (2,))), [[0, 0], [2, 0]], "axis 0 must be a number from -1"),
        (HybridBox(ActionLayout(1, (2,))), [[0, 0], [np.nan, 0]], "axis 0 must be a number"),
    ],
)
def test_a_set_that_does_not_fit_is_refused_at_once(space, actions, message):
    with pytest.raises(ValueError, match=message):
        ActionSet(DummyVecEnv([lambda: NoiseEnv(action_space=space)]), actions)


def test_a_model_is_not_loaded_behind_another_set_of_the_same_size(tmp_path):
    def env(actions):
        return ActionSet(make_vec_env("MountainCar-v0"), actions)

    DQN("MlpPolicy", env([0, 2]), buffer_size=10).save(tmp_path / "model")
    assert DQN.load(tmp_path / "model", env([0, 2])).action_space.table.tolist() == [[0], [2]]
    with pytest.raises(ValueError, match="Action spaces do not match"):
        DQN.load(tmp_path / "model", env([2, 0]))
    with pytest.raises(ValueError, match="from 0 to 1"):
        env([0, 2]).step(np.array([-1]))


class Forbidding(gym.Env):
    """The second choice of the first branch is never allowed."""

    observation_space = spaces.Dict({ACTION_MASK_KEY: spaces.MultiBinary(4), "obs_0": spaces.Discrete(1)})
    action_space = spaces.MultiDiscrete([2, 2])

    def action_masks(self):
        return np.array([1, 0, 1, 1], np.int8)

    def reset(self, *, seed=None, options=None):
        return {ACTION_MASK_KEY: self.action_masks(), "obs_0": 0}, {}

    def step(self, action):
        assert action[0] == 0
        return self.reset()[0], 0.0, False, True, {}


@pytest.mark.parametrize("algorithm", [PPODash, MaskablePPO])
def test_masks_are_translated_to_the_set(algorithm):
    env = ActionSet(make_vec_env(Forbidding, 2), [[0, 0], [1, 0], [0, 1]])
    assert env.reset()[ACTION_MASK_KEY].tolist() == [[1, 0, 1]] * 2
    algorithm("MultiInputPolicy", env, n_steps=16, batch_size=32, n_epochs=1).learn(32)


@pytest.mark.parametrize("shape", [(3, 5, 6), (5, 6, 3)])
def test_the_fourth_channel_is_the_brightness_of_the_frame_before_in_the_same_episode(shape):
    space = spaces.Dict(camera=spaces.Box(0, 255, shape, np.uint8), speed=spaces.Box(0, 1, (1,)))
    plain, stacked = (make_vec_env(NoiseEnv, 2, 0, env_kwargs={"observation_space": space}) for _ in range(2))
    stacked = ReducedFrameStack(stacked)

    def check(stack, frame, before):
        frame, before = (each if shape[2] == 3 else each.transpose(1, 2, 0) for each in (frame, before))
        np.testing.assert_array_equal(stack[:3], frame.transpose(2, 0, 1))
        np.testing.assert_allclose(stack[3], np.asarray(Image.fromarray(before).convert("L"), int), atol=1)

    last, ends = plain.reset(), 0
    check(stacked.reset()["camera"][0], last["camera"][0], last["camera"][0])
    for _ in range(30):
        (frames, _, dones, infos), (stacks, _, _, own) = (env.step(np.zeros((2, 2), "f")) for env in (plain, stacked))
        np.testing.assert_array_equal(stacks["speed"], frames["speed"])
        for env, done in enumerate(dones):
            check(stacks["camera"][env], frames["camera"][env], (frames if done else last)["camera"][env])
            if done:
                check(*(each[env]["terminal_observation"]["camera"] for each in (own, infos)), last["camera"][env])
        last, ends = frames, ends + dones.sum()
    assert ends


@pytest.mark.parametrize(
    ("wrap", "message"),
    [
        (lambda: ReducedFrameStack(FoodCollectorVecEnv(1)), "needs an RGB picture"),
        (lambda: ActionSet(gym.make("CartPole-v1"), [0, 1]), "under vec_env_wrapper"),
        (lambda: LevelSeeds(make_vec_env("CartPole-v1")), "under env_wrapper"),
        (lambda: MiniGridPixels(gym.make("CartPole-v1")), "MiniGrid env"),
        (lambda: ShapedRewards(make_vec_env("CartPole-v1"), {"game_over": "-1"}), "must be a number"),
    ],
)
def test_a_wrapper_in_the_wrong_place_says_so(wrap, message):
    with pytest.raises(ValueError, match=message):
        wrap()


def test_the_learner_gets_shaped_rewards_and_logs_and_evaluations_do_not():
    def lake():
        unmonitored = DummyVecEnv([lambda: gym.make("FrozenLake-v1", is_slippery=False)])
        return ShapedRewards(ActionSet(unmonitored, [1, 2]), {"game_over": -5, "prob": 0.25})

    model = PPODash("MlpPolicy", lake(), n_steps=64, batch_size=64, n_epochs=1, seed=0).learn(64)
    assert {0.25, -4.75} <= set(model.rollout_buffer.rewards.flatten().tolist()) <= {0.25, -4.75, 1.25}
    evaluated, _ = evaluate_policy(model, lake(), deterministic=False, return_episode_rewards=True)
    assert {*evaluated, *(episode["r"] for episode in model.ep_info_buffer)} <= {0, 1}


def test_a_bonus_for_an_event_that_the_env_lacks_is_refused():
    env = ShapedRewards(make_vec_env("MiniGrid-Unlock-v0", wrapper_class=MiniGridPixels), {"puzle": 1})
    env.reset()
    with pytest.raises(ValueError, match="Did you mean 'puzzle'"):
        env.step(np.array([0]))


@pytest.mark.parametrize(
    ("env_id", "tile_size"),
    [("MiniGrid-Unlock-v0", 3), ("MiniGrid-KeyCorridorS3R1-v0", 3), ("MiniGrid-DoorKey-5x5-v0", 4)],
)
def test_minigrids_pixels_rewards_and_ends_are_its_own(env_id, tile_size):
    ours, stock = (
        MiniGridPixels(gym.make(env_id), tile_size, True),
        RGBImgPartialObsWrapper(gym.make(env_id), tile_size),
    )
    random, game, carried = np.random.default_rng(0), stock.unwrapped, 0
    for level in range(4):
        np.testing.assert_array_equal(
            ours.reset(seed=level)[0]["obs_0"].T, stock.reset(seed=level)[0]["image"].swapaxes(0, 1)
        )
        (door,) = (cell for cell in game.grid.grid if getattr(cell, "is_locked", False))
        puzzles, found_key = 0, False
        for step, action in enumerate(random.integers(6, size=200), 1):
            (seen, *outcome, info), (expected, *expected_outcome, _) = ours.step(action), stock.step(action)
            np.testing.assert_array_equal(seen["obs_0"].transpose(1, 2, 0), expected["image"])
            has_key = getattr(game.carrying, "type", None) == "key"
            np.testing.assert_allclose(seen["obs_1"], [not has_key, has_key, 1 - step / game.max_steps], atol=1e-6)
            puzzles, found_key, carried = puzzles + info["puzzle"], found_key or has_key, carried + has_key
            assert (outcome, puzzles) == (expected_outcome, found_key + (not door.is_locked))
            if any(outcome[1:]):
                break
    assert carried


class OldTower(old_gym.Env):
    """With the old API and the spaces of the original ``obstacle_tower_env`` in its retro mode."""

    observation_space, action_space = old_gym.spaces.Box(0, 255, (84, 84, 3), np.uint8), old_gym.spaces.Discrete(54)

    def __init__(self):
        self.seeds, self.actions = [], []

    def seed(self, seed=None):
        self.seeds.append(seed)

    def reset(self):
        return self.observation_space.sample()

    def step(self, action):
        self.actions.append(action)
        return self.reset(), 0.0, len(self.actions) % 5 == 0, {}


def test_an_env_with_the_old_api_trains_through_shimmy_with_the_papers_elements():
    old = OldTower()
    env = make_vec_env(lambda: GymV21CompatibilityV0(env=old), wrapper_class=LevelSeeds)
    env = ShapedRewards(ReducedFrameStack(ActionSet(env, 6)), {"game_over": -1})
    network = {"features_extractor_kwargs": {"features_dim": 8}}
    PPODash(
        "CnnPolicy", env, n_steps=16, batch_size=16, n_epochs=1, normalization_steps=40, seed=0, policy_kwargs=network
    ).learn(16)
    assert set(old.actions) == {0, 6, 12, 18, 21, 36}
    assert len(set(old.seeds)) > 5
    assert set(old.seeds) <= set(range(95))


def test_one_of_old_gyms_own_envs_is_learned_through_shimmy():
    def cart_pole():
        # Old Gym's checker and time limit need NumPy 1.
        return gym.wrappers.TimeLimit(gym.make("GymV26Environment-v0", env=old_gym.make("CartPole-v1").unwrapped), 200)

    model = PPODash("MlpPolicy", make_vec_env(cart_pole, 8), 2e-3, 32, seed=0).learn(6000)
    assert evaluate_policy(model, make_vec_env(cart_pole, 5, seed=100), 5)[0] > 80
