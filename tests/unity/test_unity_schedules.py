"""Agents that end, change ids and skip decisions, judged by the scene's own record of what happened."""

import itertools
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sb3_foodcollector.envs.unity import UnityError
from sb3_foodcollector.envs.unity.standin.quirks import Quirky
from sb3_foodcollector.envs.unity.standin.scene import Report, Scene
from sb3_foodcollector.envs.unity.standin.small_scenes import Cards, Reach
from sb3_foodcollector.spaces import ActionLayout

STEPS = 30


@dataclass
class Event:
    episode: int
    reward: float
    done: bool
    interrupted: bool
    action: tuple | None = None


class Erratic(Scene):
    """An observation is the number of its event in ``events``. All agents ask right after a reset."""

    def __init__(self, seed, agents, p_ask, p_end, p_new_id):
        super().__init__(seed)
        self.behaviors = {"Erratic?team=0": ActionLayout(continuous=2)}
        self.agents, self.p_ask, self.p_end, self.p_new_id = agents, p_ask, p_end, p_new_id
        self.counter = itertools.count()
        self.ids = [next(self.counter) for _ in range(agents)]

    def reset(self):
        self.events, self.asking = [], {}
        self.episodes = [next(self.counter) for _ in range(self.agents)]
        return [self.report(agent) for agent in range(self.agents)]

    def step(self, actions):
        for agent_id, action in actions.items():
            self.asking.pop(agent_id).action = tuple(round(100 * value) for value in action.continuous)
        ends = []
        for agent in np.flatnonzero(self.rng.random(self.agents) < self.p_end):
            ends.append(self.report(agent, done=True))
            self.episodes[agent] = next(self.counter)
            if self.rng.random() < self.p_new_id:
                self.ids[agent] = next(self.counter)
        return ends + [
            self.report(agent) for agent in self.rng.permutation(self.agents) if self.rng.random() < self.p_ask
        ]

    def report(self, agent, done=False):
        own, shared = self.rng.integers(1, 50, 2).tolist()
        event = Event(self.episodes[agent], own + shared, done, done and self.rng.random() < 0.5)
        if not done:
            self.asking[self.ids[agent]] = event
        self.events.append(event)
        observation = np.array([len(self.events) - 1.0])
        return Report("Erratic?team=0", self.ids[agent], [observation], own, done, event.interrupted, (), shared)


@settings(max_examples=40)
@given(
    seed=st.integers(0, 2**20),
    agents=st.integers(1, 6),
    p_ask=st.sampled_from([1.0, 0.6, 0.25]),
    p_end=st.sampled_from([0.0, 0.03, 0.15]),
    p_new_id=st.sampled_from([0.0, 0.5, 1.0]),
)
def test_no_reward_action_or_observation_is_lost_or_misplaced(new_editors, seed, **schedule):
    with new_editors() as editors:
        env = editors.env(partial(Erratic, **schedule), seed=seed, census=0)
        shown = env.reset()[:, 0].astype(int)
        events, unpaid = editors.scene.events, {}
        assert env.num_envs == schedule["agents"]
        heard = 0
        for step in range(STEPS):
            answered = {index for index, event in enumerate(events) if event.action is not None}
            observations, rewards, dones, infos = env.step(
                np.array([[seat, step] for seat in range(env.num_envs)]) / 100
            )
            for event in events[heard:]:
                unpaid[event.episode] = unpaid.get(event.episode, 0) + event.reward
            heard = len(events)
            latest = {event.episode: index for index, event in enumerate(events)}
            new = [event for index, event in enumerate(events) if event.action and index not in answered]
            surplus = 0
            for seat, (before, after) in enumerate(zip(shown, observations[:, 0].astype(int), strict=True)):
                episode = events[before].episode
                last = events[latest[episode]]
                received = {event.action for event in new if event.episode == episode}
                assert received <= {(seat, step)}
                assert after == latest[events[after].episode]
                assert not events[after].done
                assert dones[seat] == last.done
                if last.done:
                    assert infos[seat]["terminal_observation"][0] == latest[episode]
                    assert infos[seat]["TimeLimit.truncated"] == last.interrupted
                    assert rewards[seat] >= unpaid[episode]
                    surplus += rewards[seat] - unpaid.pop(episode)
                else:
                    assert events[after].episode == episode
                    assert received, "The action was carried out before its outcome was handed back."
                    assert rewards[seat] == unpaid.pop(episode)
            # Episodes that began and ended within the step were played with its actions, and count toward it.
            assert surplus == sum(unpaid.pop(episode) for episode in list(unpaid) if events[latest[episode]].done)
            shown = observations[:, 0].astype(int)
            assert len({events[index].episode for index in shown}) == env.num_envs
            assert unpaid.keys() <= {events[index].episode for index in shown[dones]}


def run(env, steps):
    env.reset()
    return [env.step(np.stack([env.action_space.sample() for _ in range(env.num_envs)])) for _ in range(steps)]


def test_agents_that_finish_at_different_times_each_get_a_terminal_observation(editors):
    env = editors.env(Reach)
    observations, ends = env.reset(), []
    for step in range(40):
        observations, _, dones, infos = env.step(np.sign(observations[:, 2:] - observations[:, :2]))
        ends += [(step, infos[agent]) for agent in np.flatnonzero(dones)]
    assert env.num_envs == 8
    assert len({step for step, _ in ends}) > 10
    for _, info in ends:
        place, target = info["terminal_observation"].reshape(2, 2)
        assert np.linalg.norm(place - target) < 0.2
        assert info["episode"]["r"] == pytest.approx(1 - 0.01 * info["episode"]["l"])


def test_agents_on_different_ticks_are_all_counted_and_their_repeats_reported(editors):
    env = editors.env(partial(Reach, staggered=True))
    run(env, 20)
    assert env.num_envs == 8
    assert 0.2 < env.env_method("drain_statistics")[0]["unity/repeated_actions"] < 0.5


@pytest.mark.parametrize("quirks", [["stale-terminals"], ["stale-terminals", "new-ids", "shuffled"]])
def test_terminals_from_before_a_reset_are_not_handed_out(editors, quirks):
    env = editors.env(lambda seed: Quirky(Cards(seed), quirks))
    run(env, 3)
    steps = run(env, 10)
    assert max(rewards.max() for _, rewards, _, _ in steps) < 0.11
    assert [dones.sum() for _, _, dones, _ in steps] == [0] * 9 + [8]


@pytest.mark.parametrize(
    ("fault", "reason"), [("gain-agent", "had 8 agents and now has 9"), ("lose-agent", "1 of the scene's 8 agents")]
)
def test_a_scene_whose_number_of_agents_changes_is_refused(editors, fault, reason):
    env = editors.env(lambda seed: Quirky(Cards(seed), fault=fault, fault_after=8), max_wait=30)
    with pytest.raises(UnityError, match=reason):
        run(env, 10)
