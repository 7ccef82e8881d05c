"""The options of a Unity env."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from sb3_foodcollector.validation import check_count, check_flag, check_number

MAX_PLAYERS = 64
_LARGEST_FLOAT32 = 3e38


@dataclass(frozen=True)
class Options:
    """
    :param file_name: A build: its ``.exe``, ``.app`` or ``.x86_64``, or its folder. None waits for the Editor.
    :param behavior: The behaviour to serve: ``"Name"`` for all of its teams, or ``"Name?team=0"``. Needed only where
        the scene has several.
    :param others: What other behaviours follow: by name, the path of an ``.onnx`` file or an object with SB3's
        ``predict``. Those that aren't named idle.
    :param n_players: Copies of the build, stepped in parallel.
    :param n_areas: For a scene with a ``TrainingAreaReplicator``.
    :param time_scale: How much faster than real time the game may run. 1 is for watching.
    :param no_graphics: Start the build without a window. Its cameras then see nothing.
    :param environment_parameters: Numbers that the scene reads from ``Academy.Instance.EnvironmentParameters``.
    :param group_reward_weight: An agent's reward is its own plus this much of its group's.
    :param dict_observations: Give a Dict even where one Box would do.
    :param player_args: More arguments for the build.
    :param side_channels: Side channels of your own, for a single player.
    :param host: The address to listen on. The protocol has no authentication: whoever reaches it can act as the player.
    :param port: Of the first player. Default: 5004 for the Editor, and free ones for builds.
    :param timeout: Seconds to wait for a player's message. Default: 60 for a build and 600 for the Editor.
    :param census: The agents are counted until no new one has appeared for this many messages.
    :param max_wait: Messages to wait for one agent's decision before it counts as gone.
    """

    file_name: str | os.PathLike[str] | None = None
    behavior: str | None = None
    others: Mapping[str, Any] = field(default_factory=dict)
    n_players: int = 1
    n_areas: int = 1
    time_scale: float = 20.0
    no_graphics: bool = False
    environment_parameters: Mapping[str, float] = field(default_factory=dict)
    group_reward_weight: float = 1.0
    dict_observations: bool = False
    player_args: Sequence[Any] = ()
    side_channels: Sequence[Any] = ()
    host: str = "127.0.0.1"
    port: int | None = None
    timeout: float | None = None
    census: int = 100
    max_wait: int = 10_000

    def __post_init__(self) -> None:
        _check_type("file_name", self.file_name, str | os.PathLike | None, "a path, such as 'builds/game.exe'")
        _check_type("behavior", self.behavior, str | None, "a name, such as 'Striker'")
        _check_type("others", self.others, Mapping, "a dict, such as {'Keeper': 'keeper.onnx'}")
        _check_type("player_args", self.player_args, list | tuple, "a list, such as ['--level', '2']")
        _check_type("side_channels", self.side_channels, list | tuple, "a list")
        check_count("n_players", self.n_players, 1, MAX_PLAYERS)
        check_count("n_areas", self.n_areas, 1, 10_000)
        check_number("time_scale", self.time_scale, 0.01, 100)
        check_flag("no_graphics", self.no_graphics)
        check_parameters(self.environment_parameters)
        check_number("group_reward_weight", self.group_reward_weight, 0, 1000)
        check_flag("dict_observations", self.dict_observations)
        check_count("census", self.census, 0)
        check_count("max_wait", self.max_wait, 1)
        if self.port is not None:
            check_count("port", self.port, 1, 2**16 - self.n_players)
        if self.timeout is not None:
            check_number("timeout", self.timeout, 0.1)
        if self.n_players > 1 and self.file_name is None:
            raise ValueError("There is only one Editor. For n_players above 1, build the scene and give file_name.")
        if self.n_players > 1 and self.side_channels:
            raise ValueError("A side channel talks to one player, so side_channels needs n_players=1.")


def check_parameters(parameters: Mapping[str, float]) -> None:
    _check_type("environment_parameters", parameters, Mapping, "a dict, such as {'gravity': 9.81}")
    for name, value in parameters.items():
        if not isinstance(name, str) or not name.isascii():
            raise ValueError(f"The name of an environment parameter must be ASCII text, not {name!r}.")
        check_number(f"The environment parameter {name!r}", value, -_LARGEST_FLOAT32, _LARGEST_FLOAT32)


def _check_type(name: str, value: object, kind: Any, description: str) -> None:
    if not isinstance(value, kind):
        raise ValueError(f"{name} must be {description}, not {value!r}.")
