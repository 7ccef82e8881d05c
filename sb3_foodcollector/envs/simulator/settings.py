"""The simulator's options."""

from dataclasses import dataclass, fields
from typing import Any

from sb3_foodcollector.validation import check_choice, check_count, check_flag, check_names, check_number

MAX_AGENTS = 30_000
MAX_AGENTS_PER_ARENA = 100
MAX_PELLETS_OF_A_KIND = 500


@dataclass(frozen=True)
class Settings:
    """The rules of one arena. The defaults are the study's.

    :param agents_per_arena: Unity ships 5; the study's build has 3.
    :param n_food: Pellets worth +1.
    :param n_poison: Pellets worth -1.
    :param episode_length: Decisions before an episode is truncated.
    :param laser: Whether actions have a fourth entry, which fires above 0.
    :param turn_mode: ``"sign"``: any turn is a full one, as Unity's script reads. ``"proportional"``: it scales.
    :param carry_over: Leave the pellets where they are when an episode ends, as Unity does.
    :param agent_scale: The agent's edge in metres.
    :param laser_length: Scales the laser in pictures only, as in Unity.
    """

    agents_per_arena: int = 3
    n_food: int = 25
    n_poison: int = 25
    episode_length: int = 1000
    laser: bool = True
    turn_mode: str = "sign"
    carry_over: bool = False
    agent_scale: float = 1.0
    laser_length: float = 1.0

    def __post_init__(self) -> None:
        check_count("agents_per_arena", self.agents_per_arena, 1, MAX_AGENTS_PER_ARENA)
        check_count("n_food", self.n_food, 0, MAX_PELLETS_OF_A_KIND)
        check_count("n_poison", self.n_poison, 0, MAX_PELLETS_OF_A_KIND)
        check_count("episode_length", self.episode_length, 1)
        check_flag("laser", self.laser)
        check_choice("turn_mode", self.turn_mode, ("sign", "proportional"))
        check_flag("carry_over", self.carry_over)
        check_number("agent_scale", self.agent_scale, 0.1, 3)
        check_number("laser_length", self.laser_length, 0, 10)

    @classmethod
    def from_options(cls, options: dict[str, Any]) -> Settings:
        check_names(
            options,
            [field.name for field in fields(cls)] + ["n_arenas", "seed", "render_mode", "sparse_views"],
            "FoodCollector",
        )
        return cls(**options)
