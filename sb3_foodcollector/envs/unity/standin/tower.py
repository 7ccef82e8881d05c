"""A small game with Obstacle Tower's observations, actions, rewards and parameters. It is not Obstacle Tower."""

from collections.abc import Mapping

import numpy as np

from sb3_foodcollector.envs.unity.behavior import Action
from sb3_foodcollector.envs.unity.standin.scene import Report, Scene
from sb3_foodcollector.spaces import ActionLayout

EMPTY, WALL, DOOR, KEY, ORB, EXIT, AGENT = range(7)
_COLOURS = np.array([[0, 0, 0], [5, 5, 5], [8, 1, 1], [10, 9, 0], [1, 4, 10], [1, 9, 2], [10, 10, 10]], np.float32) / 10
_ROWS, _COLUMNS, _WALL_ROW, _PIXELS = 6, 3, 3, 168
_START_TIME, _TIME_PER_STEP, _ORB_TIME, _FLOOR_TIME = 3000, 100, 500, 600
_SIGNS = (0, 1, -1)


class Tower(Scene):
    """Each floor is a lane, seen from above, with an orb of time, a wall with a gap, and the exit in its last row.

    From floor 1 on, the gap has a door that takes the floor's key. The camera and jumping do nothing.
    ``played`` lists the seed of each tower on which the agent has acted.
    """

    BEHAVIOR = "ObstacleTowerAgent-v4.1?team=0"
    cells: np.ndarray

    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.behaviors = {self.BEHAVIOR: ActionLayout(branches=(3, 3, 2, 3))}
        self.played: list[int] = []

    def reset(self) -> list[Report]:
        asked = int(self.parameters.get("tower-seed", -1))
        self.tower = asked if asked >= 0 else int(self.rng.integers(100))
        self.floor, self.time, self.keys = int(self.parameters.get("starting-floor", 0)), _START_TIME, 0
        self._has_acted = False
        self._build_floor()
        return [self._report()]

    def step(self, actions: Mapping[int, Action]) -> list[Report]:
        if not self._has_acted:
            self._has_acted = True
            self.played.append(self.tower)
        move, _, _, strafe = actions[0].discrete
        self.time -= _TIME_PER_STEP
        row, column = np.clip(np.add(self.place, (_SIGNS[move], -_SIGNS[strafe])), 0, (_ROWS - 1, _COLUMNS - 1))
        reward = self._enter((int(row), int(column)))
        if self.time > 0 and self.floor < self.parameters.get("total-floors", 100):
            return [self._report(reward)]
        return [self._report(reward, done=True), *self.reset()]

    def _enter(self, place: tuple[int, int]) -> float:
        thing = self.cells[place]
        if thing == WALL or (thing == DOOR and not self.keys):
            return 0.0
        self.place, self.cells[place] = place, EMPTY
        self.keys += int(thing == KEY) - int(thing == DOOR)
        self.time += {ORB: _ORB_TIME, EXIT: _FLOOR_TIME}.get(thing, 0)
        if thing == EXIT:
            self.floor += 1
            self._build_floor()
            return 1.0
        return 0.1 * self.parameters.get("dense-reward", 1) if thing in (KEY, DOOR) else 0.0

    def _build_floor(self) -> None:
        gap, key, orb = np.random.default_rng([self.tower, self.floor]).integers(_COLUMNS, size=3)
        self.place, self.cells = (0, 1), np.full((_ROWS, _COLUMNS), EMPTY)
        self.cells[_WALL_ROW], self.cells[-1], self.cells[_WALL_ROW + 1, orb] = WALL, EXIT, ORB
        self.cells[_WALL_ROW, gap], self.cells[1, key] = (DOOR, KEY) if self.floor else (EMPTY, EMPTY)

    def _report(self, reward: float = 0.0, done: bool = False) -> Report:
        cells = self.cells.copy()
        cells[self.place] = AGENT
        colours = _COLOURS[cells[::-1]].transpose(2, 0, 1).clip(min=0.04 * self.parameters.get("default-theme", 0))
        picture = colours.repeat(_PIXELS // _ROWS, axis=1).repeat(_PIXELS // _COLUMNS, axis=2)
        vector = np.array([*np.eye(6)[self.keys], self.time, self.floor], np.float32)
        return Report(self.BEHAVIOR, 0, [picture, vector], reward, done)
