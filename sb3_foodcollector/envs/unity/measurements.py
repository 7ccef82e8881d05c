"""Food Collector's rules, measured from nothing but the agents' views and rewards."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from sb3_foodcollector.envs.agent_group import GroupStep
from sb3_foodcollector.envs.simulator.scene import CHANNELS, GRID, TICK, TICKS_PER_DECISION

IDLE, FORWARD, RIGHT, TURN, SPIN_AND_FIRE = (0, 0, 0, 0), (1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 1, 1)
SLIGHT = 0.3
UNSEEN = "never seen"
_LANDING, _RUN_UP, _TIMED, _CHASE, _TRIALS = 10, 6, 3, 120, 4


class World(Protocol):
    n_agents: int

    def reset(self) -> Any: ...

    def step(self, actions: np.ndarray) -> GroupStep: ...


@dataclass(frozen=True)
class Measurements:
    """Speeds are in m/s, over the 7th to 9th decisions from rest. Turns are in degrees to the left a decision."""

    channels: tuple[str, ...]
    forward_speed: float
    right_speed: float
    full_turn: float
    slight_turn: float


def measure(world: World) -> Measurements:
    channels = _identify_channels(world)
    pellets = [channels.index("food"), channels.index("poison")]
    seconds = _TIMED * TICK * TICKS_PER_DECISION
    speeds, turns = np.arange(-60, 60, 0.2), np.arange(-90, 90, 0.5)

    def fit(action: Sequence[float], run_up: int, decisions: int, guesses: np.ndarray, move: Callable) -> float:
        """The guess under which pellets, which lie still, are best found again after the action."""
        scores = np.zeros(len(guesses))
        for _ in range(_TRIALS):
            world.reset()
            _hold(world, IDLE, _LANDING)
            before = _hold(world, action, run_up) if run_up else _hold(world, IDLE, 1)
            after = _hold(world, action, decisions)
            for earlier, later in zip(
                *(views[:, pellets].reshape(-1, GRID, GRID) for views in (before, after)), strict=True
            ):
                gaps = move(_places(earlier)[None, :, None], guesses[:, None, None]) - _places(later)
                scores += np.exp(-(np.abs(gaps) ** 2)).sum(axis=(1, 2))
        return float(guesses[scores.argmax()])

    def turned(places: np.ndarray, degrees: np.ndarray) -> np.ndarray:
        return places * np.exp(-1j * np.radians(degrees))

    return Measurements(
        channels,
        forward_speed=fit(FORWARD, _RUN_UP, _TIMED, speeds, lambda places, speed: places - 1j * speed * seconds),
        right_speed=fit(RIGHT, _RUN_UP, _TIMED, speeds, lambda places, speed: places - speed * seconds),
        full_turn=fit(TURN, 0, 1, turns, turned),
        slight_turn=fit((0, 0, SLIGHT, 0), 0, 1, turns, turned),
    )


def _places(plane: np.ndarray) -> np.ndarray:
    """The marked cells as complex numbers: metres to the right, plus i times metres ahead."""
    rows, columns = np.nonzero(plane)
    return (GRID - 1) / 2 - rows + 1j * (columns - (GRID - 1) / 2)


def _hold(world: World, action: Sequence[float], decisions: int) -> Any:
    for _ in range(decisions):
        step = world.step(np.tile(np.array(action, np.float32), (world.n_agents, 1)))
    return step.observations


def _identify_channels(world: World) -> tuple[str, ...]:
    """Chasing food pays most and poison least, walls fill more cells than agents, and only lasers freeze."""
    gains, cells = np.zeros(len(CHANNELS)), np.zeros(len(CHANNELS))
    for channel in range(len(CHANNELS)):
        views: Any = world.reset()
        for _ in range(_CHASE):
            step = world.step(np.array([_toward(view[channel]) for view in views], np.float32))
            views = step.observations
            gains[channel] += step.rewards.sum()
            cells += views.sum(axis=(0, 2, 3))
    names = {int(gains.argmin()): "poison", int(gains.argmax()): "food"}
    if len(names) < 2:
        raise ValueError("The agents earned nothing by chasing any channel, so this scene is not Food Collector.")
    rest = [channel for channel in np.argsort(-cells).tolist() if channel not in names]
    names |= {channel: name for channel, name in zip(rest, ("wall", "agent"), strict=False) if cells[channel]}
    if cells[rest[-1]]:
        names[rest[-1]] = "unknown"
    elif _appears_under_fire(world, rest[-1]):
        names[rest[-1]] = "frozen agent"
    return tuple(names.get(channel, UNSEEN) for channel in range(len(CHANNELS)))


def _toward(plane: np.ndarray) -> tuple[float, ...]:
    places = _places(plane)
    if not len(places):
        return 0.5, 0, 0, 0
    nearest = places[np.abs(places).argmin()]
    direction = 0.4 * nearest / abs(nearest)
    return direction.imag, direction.real, 0, 0


def _appears_under_fire(world: World, channel: int) -> bool:
    for _ in range(20):
        world.reset()
        if _hold(world, SPIN_AND_FIRE, 25)[:, channel].any():
            return True
    return False
