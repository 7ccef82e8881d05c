"""What the stand-in player needs of a scene."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sb3_foodcollector.envs.unity.behavior import Action
from sb3_foodcollector.spaces import ActionLayout


@dataclass
class Report:
    """An agent asks for a decision, or with ``done`` tells that its episode has ended.

    :param observations: Arrays, or ready-made messages. Images are (channels, height, width), from 0 to 1.
    :param forbidden: One flag for each choice of each discrete branch.
    """

    behavior: str
    agent: int
    observations: Sequence[Any]
    reward: float = 0.0
    done: bool = False
    interrupted: bool = False
    forbidden: Sequence[bool] = ()
    group_reward: float = 0.0


class Scene(ABC):
    """A game that runs until some agent has something to report.

    The player fills ``parameters`` from the client, and sends and clears ``statistics``.
    """

    behaviors: Mapping[str, ActionLayout]

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.parameters: dict[str, float] = {}
        self.statistics: list[tuple[str, float]] = []

    @abstractmethod
    def reset(self) -> list[Report]:
        """Start again, as on the client's command."""

    @abstractmethod
    def step(self, actions: Mapping[int, Action]) -> list[Report]:
        """Go on, with an action for each agent that asked for one."""
