import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given
from hypothesis import strategies as st
from stable_baselines3.common import env_checker
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from sb3_foodcollector import FoodCollectorVecEnv
from sb3_foodcollector.envs.simulator.render import COLOURS
from sb3_foodcollector.envs.wrappers import ObservedBehaviour
from sb3_foodcollector.evaluation.players import GreedyPlayer
from sb3_foodcollector.spaces import ActionLayout, HybridBox


def play(env, steps, seed=0):
    random = np.random.default_rng(seed)
    return [env.step(random.uniform(-1, 1, (env.num_envs, *env.action_space.shape))) for _ in range(steps)]


def views_of(env, steps=20):
    return np.stack([env.reset(), *(step[0] for step in play(env, steps))])


def test_the_default_is_twelve_agents_with_plain_box_spaces():
    env = FoodCollectorVecEnv()
    assert env.num_envs == 12
    assert env.observation_space == gym.spaces.Box(0, 1, (5, 40, 40), np.uint8)
    assert env.action_space == gym.spaces.Box(-1, 1, (4,))
    assert FoodCollectorVecEnv(laser=False).action_space == gym.spaces.Box(-1, 1, (3,))
    assert env.reset()[0] in env.observation_space


def test_the_same_seed_gives_the_same_run_across_episodes():
    first = views_of(FoodCollectorVecEnv(seed=1, episode_length=7))
    reseeded = FoodCollectorVecEnv(seed=2, episode_length=7)
    assert not np.array_equal(first, views_of(reseeded))
    reseeded.seed(1)
    assert np.array_equal(first, views_of(reseeded))
    assert not np.array_equal(first, views_of(reseeded))


def test_an_arena_runs_the_same_whatever_stands_beside_it():
    few, many = FoodCollectorVecEnv(1, seed=3), FoodCollectorVecEnv(5, seed=3)
    few.reset(), many.reset()
    for actions in np.random.default_rng(0).uniform(-1, 1, (100, 15, 4)):
        assert np.array_equal(few.step(actions[:3])[0], many.step(actions)[0][:3])


def test_a_pickled_env_goes_on_the_same():
    env = FoodCollectorVecEnv(seed=0)
    views_of(env)
    copy = pickle.loads(pickle.dumps(env))
    assert np.array_equal(play(env, 30)[-1][0], play(copy, 30)[-1][0])


def test_an_episode_is_truncated_with_its_last_view_and_its_statistics():
    short, long = (FoodCollectorVecEnv(seed=0, episode_length=length, n_food=200, laser=False) for length in (50, 51))
    short.reset(), long.reset()
    steps, unbroken = play(short, 50), play(long, 50)
    views, _, dones, infos = steps[-1]
    assert dones.all()
    assert not any(step[2].any() for step in steps[:-1])
    assert np.array_equal([info["terminal_observation"] for info in infos], unbroken[-1][0])
    assert not np.array_equal(views, unbroken[-1][0])
    returns = sum(step[1] for step in steps)
    assert returns.any()
    for info, total in zip(infos, returns, strict=True):
        assert info["TimeLimit.truncated"]
        assert (info["episode"]["r"], info["episode"]["l"]) == (total, 50)
        assert info["episode"]["food"] - info["episode"]["poison"] == total


def test_later_steps_leave_returned_arrays_alone():
    env = FoodCollectorVecEnv(seed=0)
    first = env.reset()
    kept = first.copy()
    play(env, 10)
    assert np.array_equal(first, kept)


@pytest.mark.parametrize("carry_over", [False, True])
def test_pellets_stay_between_episodes_only_with_carry_over(carry_over):
    env = FoodCollectorVecEnv(seed=0, episode_length=1, carry_over=carry_over)
    env.reset()
    before = env.group.pellets["x"].copy()
    play(env, 1)
    assert (np.mean(env.group.pellets["x"] == before) > 0.9) == carry_over


def test_attributes_and_methods_follow_indices():
    env = FoodCollectorVecEnv()
    env.set_attr("team", "red", [0, -1])
    assert env.get_attr("team", [0, 11]) == ["red", "red"]
    assert not env.has_attr("team")
    assert env.get_attr("env_settings", 3)[0]["n_food"] == 25
    assert env.env_is_wrapped(Monitor, [1, 2]) == [True, True]
    assert len(env.env_method("episode_totals")) == 12
    with pytest.raises(AttributeError, match="constructor"):
        env.set_attr("n_food", 3)


def test_pictures_show_each_agents_own_arena():
    env = FoodCollectorVecEnv(seed=0)
    env.reset()
    images = env.get_images()
    assert np.array_equal(images[0], images[2])
    assert not np.array_equal(images[2], images[3])
    assert env.render().shape == (832, 832, 3)
    agent = env.group.agents[0, 0]
    assert tuple(images[0][int((52 - agent["z"]) * 4), int((52 + agent["x"]) * 4)]) == COLOURS["agent"]


def test_human_mode_draws_in_a_window(monkeypatch):
    import pygame

    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    env = FoodCollectorVecEnv(1, seed=0, render_mode="human")
    env.reset()
    env.render()
    assert np.array_equal(
        pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1), env.render("rgb_array")
    )
    env.close()


def test_with_no_display_human_mode_says_so_once_and_goes_on(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "no such driver")
    env = FoodCollectorVecEnv(1, render_mode="human")
    env.reset()
    with pytest.warns(UserWarning, match="no display") as caught:
        env.render(), env.render()
    assert len(caught) == 1


def test_stock_wrappers_work():
    env = VecNormalize(VecFrameStack(FoodCollectorVecEnv(1, episode_length=3), 2, "first"))
    env.reset()
    assert play(env, 3)[-1][3][0]["terminal_observation"].shape == (10, 40, 40)


@pytest.mark.filterwarnings("ignore::UserWarning")  # SB3 advises on how to scale images, which these are not.
def test_the_gymnasium_env_passes_both_checkers(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    check_env(gym.make("FoodCollector-v0").unwrapped)
    env_checker.check_env(gym.make("FoodCollector-v0"))


def test_the_gymnasium_env_is_truncated_and_never_terminates():
    env = gym.make("FoodCollector-v0", episode_length=3)
    env.reset(seed=0)
    assert [env.step(env.action_space.sample())[2:4] for _ in range(3)] == [(False, False)] * 2 + [(False, True)]


def test_behaviour_estimated_from_views_is_close_to_the_simulators_count():
    exact, estimated = FoodCollectorVecEnv(seed=0), ObservedBehaviour(FoodCollectorVecEnv(seed=0))
    views, player = exact.reset(), GreedyPlayer()
    estimated.reset()
    for step in range(1000):
        actions = np.hstack([player.act(views, None), np.zeros((12, 1))])
        actions[:4, :3] = actions[:4, :3] if step < 500 else (1, 0, 0)
        views, _, _, infos = exact.step(actions)
        estimated_infos = estimated.step(actions)[3]
    for name, tolerance in (("food", 2), ("poison", 1), ("pinned_share", 0.07)):
        counted, guessed = (np.mean([info["episode"][name] for info in each]) for each in (infos, estimated_infos))
        assert counted > 2 * tolerance
        assert guessed == pytest.approx(counted, abs=tolerance)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_fod": 3}, "no option 'n_fod'. Did you mean 'n_food'"),
        ({"agents_per_arena": 0}, "agents_per_arena must be"),
        ({"agents_per_arena": 5000}, "from 1 to 100"),
        ({"n_arenas": 10**9}, "n_arenas.* from 1 to 10,000"),
        ({"n_arenas": 2.5}, "whole number"),
        ({"laser": "False"}, "laser must be"),
        ({"turn_mode": "smooth"}, "'sign', 'proportional'"),
        ({"seed": -1}, "seed must be"),
        ({"render_mode": "ansi"}, "render_mode must be"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        FoodCollectorVecEnv(**options)


@pytest.mark.parametrize(
    ("actions", "message"), [(np.zeros((12, 3)), r"\(12, 4\), not \(12, 3\)"), (np.full((12, 4), np.nan), "NaN")]
)
def test_bad_actions_are_named_and_leave_the_run_alone(actions, message):
    env, untouched = FoodCollectorVecEnv(seed=0), FoodCollectorVecEnv(seed=0)
    env.reset(), untouched.reset()
    with pytest.raises(ValueError, match=message):
        env.step(actions)
    assert np.array_equal(play(env, 9)[-1][0], play(untouched, 9)[-1][0])


@given(st.lists(st.integers(1, 300), min_size=1, max_size=4), st.randoms())
def test_choices_survive_the_trip_through_a_hybrid_box(branches, random):
    space = HybridBox(ActionLayout(1, tuple(branches)))
    choices = np.array([random.randrange(size) for size in branches])
    action = space.join(np.array([0.5]), choices)
    assert action in space
    assert space.split(action)[1].tolist() == choices.tolist()
