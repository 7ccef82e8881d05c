"""What real players are allowed to do, and how they fail, laid over any scene."""

import itertools
import os
import sys
import threading
from collections.abc import Collection, Mapping
from dataclasses import replace

from sb3_foodcollector.envs.unity.behavior import Action
from sb3_foodcollector.envs.unity.standin.player import Quit
from sb3_foodcollector.envs.unity.standin.scene import Report, Scene

QUIRKS = ("new-ids", "shuffled", "stale-terminals")
FAULTS = ("crash", "quit", "hang", "lose-agent", "gain-agent")


class Quirky(Scene):
    """
    :param quirks: ``new-ids``: each episode has a new id. ``shuffled``: the agents report in any order.
        ``stale-terminals``: the ends of the episodes that a reset cut short arrive after it.
    :param fault: One of ``FAULTS``.
    :param fault_after: Steps of the scene before the fault.
    """

    def __init__(
        self, scene: Scene, quirks: Collection[str] = (), fault: str | None = None, fault_after: int = 0
    ) -> None:
        super().__init__(seed=0)
        self.behaviors, self.parameters, self.statistics = scene.behaviors, scene.parameters, scene.statistics
        self._scene, self._quirks, self._fault, self._steps_to_fault = scene, quirks, fault, fault_after
        self._fresh_ids = itertools.count(1000)
        self._ids: dict[int, int] = {}
        self._last_requests: dict[int, Report] = {}
        self._unseen: dict[int, Action] = {}

    def reset(self) -> list[Report]:
        stale = [replace(report, done=True, reward=1000.0) for report in self._last_requests.values()]
        return self._disguise((stale if "stale-terminals" in self._quirks else []) + self._scene.reset())

    def step(self, actions: Mapping[int, Action]) -> list[Report]:
        self._steps_to_fault -= 1
        fault = self._fault if self._steps_to_fault < 0 else None
        if fault == "crash":
            print("The stand-in crashes, as it was told to.", file=sys.stderr, flush=True)
            os._exit(3)
        if fault == "quit":
            raise Quit
        if fault == "hang":
            threading.Event().wait()
        own = {agent: actions[shown] for agent, shown in self._ids.items() if shown in actions}
        reports = self._scene.step(self._unseen | own)
        if fault == "lose-agent":
            self._unseen = self._unseen or {0: own[0]}
            reports = [report for report in reports if report.agent != 0]
        reports = self._disguise(reports)
        if fault == "gain-agent" and reports:
            reports.append(replace(reports[-1], agent=-1))
        return reports

    def _disguise(self, reports: list[Report]) -> list[Report]:
        if "shuffled" in self._quirks:
            reports = sorted(reports, key=lambda report: (not report.done, self.rng.random()))
        shown = []
        for report in reports:
            if report.agent not in self._ids:
                self._ids[report.agent] = next(self._fresh_ids) if "new-ids" in self._quirks else report.agent
            shown.append(replace(report, agent=self._ids[report.agent]))
            if report.done:
                del self._ids[report.agent]
                self._last_requests.pop(report.agent, None)
            else:
                self._last_requests[report.agent] = report
        return shown
