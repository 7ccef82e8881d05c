"""Scenes that are solved in a minute, and one that has a little of everything."""

from collections.abc import Mapping

import numpy as np

from sb3_foodcollector.envs.unity.behavior import Action
from sb3_foodcollector.envs.unity.standin.scene import Report, Scene
from sb3_foodcollector.spaces import ActionLayout


class Reach(Scene):
    """Steer a point to a target. Each agent sees both places, and ends its episode by itself.

    Arriving earns 1 and each decision costs 0.01. Heading straight for the target returns about 0.92.

    :param staggered: Half of the agents decide on even ticks and half on odd ones.
    """

    BEHAVIOR = "Reach?team=0"
    _SPEED_PER_TICK, _TARGET_RADIUS, _DECISIONS = 0.05, 0.2, 50

    def __init__(self, seed: int, agents: int = 8, staggered: bool = False) -> None:
        super().__init__(seed)
        self.behaviors = {self.BEHAVIOR: ActionLayout(continuous=2)}
        self._phases = np.arange(agents) % 2 * staggered
        self._places = np.zeros((agents, 2, 2))  # The agent's, then its target's.
        self._velocities = np.zeros((agents, 2))
        self._rewards = np.zeros(agents)
        self._ticks_played = np.zeros(agents, int)
        self._tick = 0

    def reset(self) -> list[Report]:
        for agent in range(len(self._places)):
            self._begin_episode(agent)
        self._tick = 0
        return self._requests()

    def step(self, actions: Mapping[int, Action]) -> list[Report]:
        for agent, action in actions.items():
            self._velocities[agent] = self._SPEED_PER_TICK * np.clip(action.continuous, -1, 1)
            self._rewards[agent] -= 0.01
        self._tick += 1
        self._ticks_played += 1
        self._places[:, 0] = (self._places[:, 0] + self._velocities).clip(-1, 1)
        arrived = (np.linalg.norm(self._places[:, 0] - self._places[:, 1], axis=1) < self._TARGET_RADIUS) & (
            self._ticks_played > 2
        )
        self._rewards += arrived
        ends = []
        for agent in np.flatnonzero(arrived | (self._ticks_played >= 2 * self._DECISIONS)).tolist():
            self.statistics.append(("Reach/Arrived", float(arrived[agent])))
            ends.append(self._report(agent, done=True, interrupted=not arrived[agent]))
            self._begin_episode(agent)
        return ends + self._requests()

    def _begin_episode(self, agent: int) -> None:
        self._places[agent] = self.rng.uniform(-1, 1, (2, 2))
        self._velocities[agent] = self._rewards[agent] = self._ticks_played[agent] = 0

    def _requests(self) -> list[Report]:
        return [self._report(agent) for agent in np.flatnonzero(self._phases == self._tick % 2).tolist()]

    def _report(self, agent: int, done: bool = False, interrupted: bool = False) -> Report:
        reward, self._rewards[agent] = self._rewards[agent], 0
        return Report(self.BEHAVIOR, agent, [self._places[agent].flatten()], reward, done, interrupted)


class Cards(Scene):
    """Each decision deals two hands, of four cards and of three. Some cards may not be taken.

    Taking a hand's highest allowed card earns 0.05, so ten decisions return at most 1. Chance returns about 0.5.
    The statistic ``Cards/Forbidden`` is the share of picks that the masks forbade.
    """

    BEHAVIOR = "Cards?team=0"
    _HANDS, _DECISIONS = (slice(0, 4), slice(4, 7)), 10

    def __init__(self, seed: int, agents: int = 8) -> None:
        super().__init__(seed)
        self.behaviors = {self.BEHAVIOR: ActionLayout(branches=(4, 3))}
        self._agents = agents

    def reset(self) -> list[Report]:
        self._decisions = 0
        return self._deal(np.zeros(self._agents))

    def step(self, actions: Mapping[int, Action]) -> list[Report]:
        picks = np.array([actions[agent].discrete for agent in range(self._agents)])
        worth = np.where(self._forbidden, -np.inf, self._cards)
        rewards = 0.05 * (picks == np.stack([worth[:, hand].argmax(1) for hand in self._HANDS], axis=1)).sum(1)
        taken = picks + np.array([hand.start for hand in self._HANDS])
        self.statistics.append(("Cards/Forbidden", float(np.take_along_axis(self._forbidden, taken, 1).mean())))
        self._decisions += 1
        if self._decisions < self._DECISIONS:
            return self._deal(rewards)
        ends = [Report(self.BEHAVIOR, agent, [self._cards[agent]], rewards[agent], done=True) for agent in actions]
        return ends + self.reset()

    def _deal(self, rewards: np.ndarray) -> list[Report]:
        self._cards = np.hstack(
            [self.rng.permuted(np.tile(np.linspace(-1, 1, size), (self._agents, 1)), axis=1) for size in (4, 3)]
        )
        self._forbidden = self.rng.random(self._cards.shape) < 0.4
        for hand in self._HANDS:
            self._forbidden[np.arange(self._agents), self.rng.integers(hand.start, hand.stop, self._agents)] = False
        return [
            Report(
                self.BEHAVIOR, agent, [self._cards[agent]], rewards[agent], forbidden=self._forbidden[agent].tolist()
            )
            for agent in range(self._agents)
        ]


class Medley(Scene):
    """Nothing to learn: random values from every kind of sensor, mixed actions, masks and group rewards.

    ``Striker`` has a colour camera, a grey one, a grid of seven channels, rays, a list of entities and a vector. Its
    reward is the sum of its last action. ``Keeper`` has one vector.
    """

    STRIKER, KEEPER = "Striker?team=0", "Keeper?team=1"
    _DECISIONS = 6

    def __init__(self, seed: int, agents: int = 3) -> None:
        super().__init__(seed)
        self.behaviors = {
            self.STRIKER: ActionLayout(continuous=2, branches=(3, 2)),
            self.KEEPER: ActionLayout(continuous=1, branches=(2,)),
        }
        self._agents = agents

    def reset(self) -> list[Report]:
        self._decisions = 0
        return self._reports({}, done=False)

    def step(self, actions: Mapping[int, Action]) -> list[Report]:
        self._decisions += 1
        if self._decisions < self._DECISIONS:
            return self._reports(actions, done=False)
        return self._reports(actions, done=True) + self.reset()

    def _reports(self, actions: Mapping[int, Action], done: bool) -> list[Report]:
        reports = []
        for agent in range(self._agents):
            images = [self.rng.integers(256, size=shape) / 255 for shape in ((3, 36, 44), (1, 40, 36), (7, 6, 5))]
            vectors = [self.rng.normal(size=shape) for shape in ((21,), (4, 3), (5,))]
            report = Report(self.STRIKER, agent, images + vectors, done=done)
            report.forbidden = [*(np.arange(3) == self.rng.integers(3)).tolist(), False, False]
            if agent in actions:
                report.reward, report.group_reward = sum([*actions[agent].continuous, *actions[agent].discrete]), 0.25
            reports.append(report)
        return [*reports, Report(self.KEEPER, self._agents, [self.rng.normal(size=2)], done=done)]
