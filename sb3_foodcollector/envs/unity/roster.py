"""Fixed seats for agents that end, change ids and decide whenever they like.

A step is over when every seat's new action has reached its agent and the agent has asked again, or else its episode
has ended and the next has begun. An agent that asks sooner than that gets the same action again.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from sb3_foodcollector.envs.unity import UnityError


@dataclass
class Seat:
    """
    :param agent: The id of the agent that sits here, or that last did.
    :param request: Its latest request for a decision.
    :param ending: The report that ended its episode in this step.
    :param reward: Earned in this step. It includes any episode that began and ended within the step.
    :param head_start: Earned by a new episode before its first step, to which it goes.
    """

    action: Any
    agent: int | None = None
    vacant: bool = True
    acted: bool = False
    ready: bool = False
    request: Any = None
    ending: Any = None
    reward: float = 0.0
    head_start: float = 0.0


class Roster:
    """
    :param idle: The action of an agent that asks twice before the first step.
    """

    def __init__(self, n_agents: int, idle: Any, group_reward_weight: float = 1.0) -> None:
        self.seats = [Seat(idle) for _ in range(n_agents)]
        self._idle, self._group_reward_weight = idle, group_reward_weight
        self._seated: dict[int, Seat] = {}
        self._resetting = True

    @property
    def ready(self) -> bool:
        return all(seat.ready for seat in self.seats)

    def begin_reset(self) -> None:
        self.seats = [Seat(self._idle, seat.agent) for seat in self.seats]
        self._seated.clear()
        self._resetting = True

    def begin_step(self, actions: Sequence[Any]) -> None:
        for seat, action in zip(self.seats, actions, strict=True):
            seat.reward = seat.head_start + (seat.reward if self._resetting else 0.0)
            seat.action, seat.head_start, seat.ending = action, 0.0, None
            seat.acted = seat.ready = False
        self._resetting = False

    def act(self, agent: int) -> Any:
        """The action for an agent that is asking."""
        seat = self._seated[agent]
        seat.acted = True
        return seat.action

    def hear(self, reports: Iterable[Any]) -> None:
        """Take in one message. Ends come first, since an agent can end and ask in the same one."""
        requests = []
        for report in reports:
            if report.done:
                self._end(report)
            else:
                requests.append(report)
        if newcomers := {report.id for report in requests} - self._seated.keys():
            self._seat(newcomers)
        for report in requests:
            seat = self._seated[report.id]
            seat.request = report
            if seat.ending is not None or self._resetting:
                seat.head_start += self._reward(report)
                seat.ready = True
            else:
                seat.reward += self._reward(report)
                seat.ready = seat.acted

    def _end(self, report: Any) -> None:
        if seat := self._seated.pop(report.id, None):
            seat.reward += seat.head_start + self._reward(report)
            seat.head_start, seat.vacant, seat.ready = 0.0, True, False
            if seat.ending is None:
                seat.ending = report
        elif not self._resetting and (vacancies := [seat for seat in self.seats if seat.vacant]):
            # An episode that ended before its first decision. During a reset it is one from before the reset.
            next((seat for seat in vacancies if seat.agent == report.id), vacancies[0]).reward += self._reward(report)

    def _seat(self, newcomers: set[int]) -> None:
        """An id that has been here gets its old seat, if that is free."""
        vacancies = [seat for seat in self.seats if seat.vacant]
        if len(newcomers) > len(vacancies):
            raise UnityError(
                f"The scene had {len(self.seats)} agents and now has {len(self._seated) + len(newcomers)}, but an SB3 "
                "env has a fixed number. If the new ones only start late or decide rarely, raise census."
            )
        strangers = iter(sorted(newcomers - {seat.agent for seat in vacancies}))
        for seat in vacancies:
            agent = seat.agent if seat.agent in newcomers else next(strangers, None)
            if agent is not None:
                seat.agent, seat.vacant = agent, False
                self._seated[agent] = seat

    def _reward(self, report: Any) -> float:
        reward = report.reward + self._group_reward_weight * report.group_reward
        if not math.isfinite(reward):
            raise UnityError(f"Agent {report.id} was given a reward of {reward}. Check the scene's AddReward calls.")
        return reward
