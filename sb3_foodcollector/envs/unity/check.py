"""What a player offers, and whether a Food Collector player agrees with the simulator."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from sb3_foodcollector.envs.agent_group import GroupStep
from sb3_foodcollector.envs.simulator.settings import Settings
from sb3_foodcollector.envs.simulator.simulator import Simulator
from sb3_foodcollector.envs.unity.food_collector import ARENAS, is_food_collector, read_views
from sb3_foodcollector.envs.unity.measurements import SLIGHT, Measurements, measure
from sb3_foodcollector.envs.unity.options import Options
from sb3_foodcollector.envs.unity.player import Player
from sb3_foodcollector.envs.unity.session import Session, take_census, teams_of
from sb3_foodcollector.envs.unity.statistics import Statistics

# What is measured, its label, and how far the player may be from the simulator.
_QUANTITIES = [
    ("forward_speed", "speed forward, m/s", 1.5),
    ("right_speed", "speed to the right, m/s", 1.5),
    ("full_turn", "left turn at 1, degrees", 2.0),
    ("slight_turn", f"left turn at {SLIGHT}, degrees", 2.0),
]


def check_player(file_name: str | os.PathLike[str] | None, behavior: str | None = None, **options: Any) -> bool:
    """Print a player's behaviours and spaces. False if it is Food Collector and the simulator disagrees with it.

    :param file_name: The build. None waits for the Editor.
    :param behavior: Report only on this one.
    :param options: As for ``UnityVecEnv``.
    """
    launch = Options(file_name, **{"no_graphics": True, **options})
    player = Player(launch, 0, Statistics())
    try:
        player.set_parameters(launch.environment_parameters)
        player.greet(seed=0)
        counts = take_census(player, launch)
        names = teams_of(behavior, counts) if behavior else sorted(counts)
        print(f"com.unity.ml-agents {player.package_version}, protocol {player.protocol_version}")
        for name in names:
            _describe(player, name, counts[name])
        food = [name for name in names if is_food_collector(name, player.behaviors[name])]
        return all([_compare(_Arenas(Session(player, replace(launch, behavior=name)))) for name in food])  # noqa: C419
    finally:
        player.close()


def _describe(player: Player, name: str, n_agents: int) -> None:
    behavior = player.behaviors[name]
    print(f"\n{name}: {n_agents} agent{'s' * (n_agents != 1)}")
    for index, sensor in enumerate(behavior.sensors):
        print(f"  obs_{index}    {sensor.space}  {'PNG' if sensor.compressed else 'floats'}  {sensor.name}".rstrip())
    branches = list(behavior.layout.branches)
    print(f"  actions  {behavior.action_space}  {behavior.layout.continuous} continuous, discrete branches {branches}")


class _Arenas:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.n_agents = len(session.roster.seats)

    def reset(self) -> np.ndarray:
        self._session.begin_reset()
        return self._views()

    def step(self, actions: np.ndarray) -> GroupStep:
        self._session.begin_step(self._session.behavior.split(actions))
        views, never = self._views(), np.zeros(self.n_agents, bool)
        return GroupStep(views, np.array([seat.reward for seat in self._session.roster.seats]), never, never)

    def _views(self) -> np.ndarray:
        while not self._session.advance():
            pass
        return read_views(self._session.behavior, [seat.request for seat in self._session.roster.seats])


def _compare(arenas: _Arenas) -> bool:
    player = measure(arenas)
    simulator = measure(Simulator(ARENAS, Settings(), seed=0))
    print(f"\n{'Measured from the views':<30}{'player':>14}{'simulator':>14}")
    rows = [
        (f"channel {index}", theirs, ours, theirs == ours)
        for index, (theirs, ours) in enumerate(zip(player.channels, simulator.channels, strict=True))
    ]
    for name, label, tolerance in _QUANTITIES:
        theirs, ours = getattr(player, name), getattr(simulator, name)
        rows.append((label, f"{theirs:.1f}", f"{ours:.1f}", abs(theirs - ours) <= tolerance))
    for label, theirs, ours, agrees in rows:
        print(f"{label:<30}{theirs:>14}{ours:>14}{'' if agrees else '  DIFFERS'}")
    agreed = all(row[-1] for row in rows)
    print("\nThe simulator agrees with this player." if agreed else f"\nThe simulator disagrees. {_advice(player)}")
    return agreed


def _advice(player: Measurements) -> str:
    if abs(player.slight_turn - SLIGHT * player.full_turn) < abs(player.slight_turn - player.full_turn):
        return "This player scales its turns: train the simulator with --env-kwargs turn_mode:\"'proportional'\"."
    return "A model from the simulator may play worse in this player: train on the player itself."
