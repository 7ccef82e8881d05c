"""Puts one player or several into every arena."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from sb3_foodcollector.envs.simulator.settings import Settings
from sb3_foodcollector.evaluation.players import PlayerSource, make_player


class Seating:
    """``model`` takes every seat, or with opponents the first of each arena while they share the others in turn.

    :param options: Env options. :attr:`env_options` adds what the players need of the env.
    """

    def __init__(
        self,
        model: PlayerSource,
        against: Sequence[PlayerSource],
        deterministic: bool,
        seed: int,
        options: dict[str, Any],
    ) -> None:
        self.players = [
            make_player(source, deterministic, seed + index) for index, source in enumerate([model, *against])
        ]
        per_arena = options.get("agents_per_arena", max(Settings.agents_per_arena, len(self.players)))
        if Settings(agents_per_arena=per_arena).agents_per_arena < len(self.players):
            raise ValueError(
                f"{len(self.players)} players don't fit in an arena of {per_arena}. Raise agents_per_arena."
            )
        self.env_options = {"turn_mode": self.players[0].turn_mode, "agents_per_arena": per_arena} | options
        self._seats = np.array([0, *(1 + np.arange(per_arena - 1) % len(against))] if against else [0] * per_arena)

    def player_of(self, n_agents: int) -> np.ndarray:
        """The index of each agent's player."""
        return np.resize(self._seats, n_agents)

    def act(self, views: np.ndarray, episode_start: np.ndarray, action_size: int) -> np.ndarray:
        """Everyone's actions. A player that has no laser doesn't fire."""
        actions = np.zeros((len(views), 4), np.float32)
        for index, player in enumerate(self.players):
            own = self.player_of(len(views)) == index if len(self.players) > 1 else slice(None)
            chosen = player.act(views[own], episode_start[own])
            actions[own, : chosen.shape[1]] = chosen
        return actions[:, :action_size]
