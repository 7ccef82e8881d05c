import pickle

import numpy as np
import pytest
import torch as th
from gymnasium import spaces
from hypothesis import given
from hypothesis import strategies as st
from toy_envs import NoiseEnv

from sb3_foodcollector import FoodCollectorVecEnv, HybridSAC
from sb3_foodcollector.common.packed_grids import PackedGrids
from sb3_foodcollector.sac_hybrid.actor import Proposal
from sb3_foodcollector.sac_hybrid.replay_buffer import ChunkReplayBuffer

NUMBER, GAMMA = spaces.Box(-1e6, 1e6, (1,)), 0.9


def play(buffer, n_steps, rng, first_number=0):
    """Add steps whose frames are distinct numbers. Returns, by frame, its episode and its place there."""
    n_envs, numbers, steps = buffer.n_envs, iter(range(first_number + 1, 10**6)), {}

    def new_frames():
        return np.array([[next(numbers)] for _ in range(n_envs)], np.float32)

    frames, episodes = new_frames(), [[] for _ in range(n_envs)]
    for time in range(n_steps):
        following, actions, rewards = new_frames(), rng.uniform(-1, 1, (n_envs, 1)), rng.normal(size=n_envs)
        ends = rng.choice(["", "terminated", "truncated"], n_envs, p=[0.7, 0.15, 0.15])
        infos = [{"TimeLimit.truncated": end == "truncated"} for end in ends]
        buffer.add(frames, following, actions, rewards, ends != "", infos)
        for agent, episode in enumerate(episodes):
            steps[frames[agent, 0]] = episode, len(episode)
            step = {"action": actions[agent, 0], "reward": rewards[agent], "next": following[agent, 0]}
            episode.append(step | {"end": ends[agent], "time": time})
        was_reset = rng.random() < 0.05
        if was_reset:
            buffer.truncate_episodes()
        begins = (ends != "") | was_reset
        episodes = [[] if new else episode for new, episode in zip(begins, episodes, strict=True)]
        frames = np.where(begins[:, None], new_frames(), following)
        expected = [history(episode, len(episode), buffer.history_length) for episode in episodes]
        np.testing.assert_allclose(buffer.current_history(), expected, atol=1e-6)
    return steps


def history(episode, place, length):
    return [episode[earlier]["action"] if earlier >= 0 else 0 for earlier in range(place - length, place)]


@given(
    seed=st.integers(0, 99),
    n_envs=st.integers(1, 3),
    size=st.integers(1, 40),
    n_added=st.integers(1, 60),
    previous=st.integers(0, 3),
    length=st.integers(1, 5),
    n_steps=st.integers(1, 3),
)
def test_targets_equal_a_plain_loops(seed, n_envs, size, n_added, previous, length, n_steps):
    network = {"critic": "transformer", "chunk_length": 5, "width": 8, "net_arch": [8], "previous_actions": previous}
    env = NoiseEnv(NUMBER, spaces.Box(-1, 1, (1,)))
    model = HybridSAC("MlpPolicy", env, ent_coef=0.3, policy_kwargs=network, seed=seed, device="cpu")
    # An actor without noise, so that a state has one value.
    model.actor.propose = lambda states, _: Proposal(states[:, :1].sin(), states[:, -1:].cos() * th.tensor([1, 0]))

    def soft_value(frame, actions):
        state = th.tensor([[frame, *actions]], dtype=th.float32)
        action = state[:, :1, None].sin()
        return min(q(state, action).item() for q in model.critic_target.q_networks) + 0.3 * state[0, -1].cos().item()

    buffer = ChunkReplayBuffer(size, NUMBER, env.action_space, "cpu", n_envs, history_length=previous)
    steps = play(buffer, n_added, np.random.default_rng(seed))
    chunks = buffer.chunks(buffer.draw(16), length, GAMMA, n_steps)
    targets = model.targets(chunks)
    for row, frame in enumerate(chunks.starts.frames[:, 0].tolist()):
        episode, place = steps[frame]
        np.testing.assert_allclose(chunks.starts.history[row], history(episode, place, previous), atol=1e-6)
        assert chunks.exists[row].tolist() == [place + i < len(episode) for i in range(length)]
        for i, step in enumerate(episode[place : place + length]):
            assert chunks.actions[row, i].item() == pytest.approx(step["action"], abs=1e-6)
            taken = episode[place : place + i + n_steps]
            expected = sum(GAMMA**j * each["reward"] for j, each in enumerate(taken))
            if taken[-1]["end"] != "terminated":
                value = soft_value(taken[-1]["next"], history(episode, place + len(taken), previous))
                expected += GAMMA ** len(taken) * value
            assert targets[row, i].item() == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("n_added", [10, 100])
def test_the_recent_steps_are_drawn_evenly(n_added):
    np.random.seed(0)
    buffer = ChunkReplayBuffer(60, NUMBER, NUMBER, "cpu", n_envs=3, history_length=2)
    steps = play(buffer, n_added, np.random.default_rng(0))
    frames, counts = np.unique(buffer.chunks(buffer.draw(30_000), 1, GAMMA).starts.frames, return_counts=True)
    assert len(frames) == buffer.size()
    assert counts.max() < 1.35 * counts.min()
    ages = {frame: n_added - episode[place]["time"] for frame, (episode, place) in steps.items()}
    assert {frame for frame, age in ages.items() if age <= 10} <= set(frames)
    assert max(ages[frame] for frame in frames) <= 22


@pytest.mark.parametrize("n_added", [0, 5, 50])
def test_a_pickled_buffer_goes_on_as_the_original_does(n_added):
    buffer = ChunkReplayBuffer(40, NUMBER, NUMBER, "cpu", n_envs=2, history_length=1)
    play(buffer, n_added, np.random.default_rng(0))
    batches = []
    for each in (pickle.loads(pickle.dumps(buffer)), buffer):
        each.truncate_episodes()
        play(each, 4, np.random.default_rng(1), first_number=1000)
        np.random.seed(0)
        batches.append(each.chunks(each.draw(64), 3, GAMMA))
    th.testing.assert_close(*batches)


def test_grids_are_stored_once_as_bits_and_only_what_is_used_is_saved():
    model = HybridSAC("CnnPolicy", FoodCollectorVecEnv(seed=0), policy_kwargs={"previous_actions": 3}, device="cpu")
    assert 1e9 < model.replay_buffer.n_bytes < 1.2e9
    model = HybridSAC("CnnPolicy", FoodCollectorVecEnv(seed=0), buffer_size=10_000, device="cpu").learn(48)
    newest = model.replay_buffer.chunks(np.arange(36, 48), 1, GAMMA).ends.frames
    assert isinstance(newest, PackedGrids)
    assert np.array_equal(newest.dense(), model._last_obs)
    assert len(pickle.dumps(model.replay_buffer)) < 60 * 1100 + 40_000  # The space's own bounds take 32 kB.


def test_a_buffer_that_cannot_fit_is_refused_with_its_size():
    with pytest.raises(ValueError, match=r"needs 10,280\.0 GB .* Lower buffer_size"):
        HybridSAC("CnnPolicy", FoodCollectorVecEnv(), buffer_size=10**10)
