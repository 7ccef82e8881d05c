"""Puts one player or several into every arena."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sb3_foodcollector.envs.agent_group import AgentGroup
from sb3_foodcollector.envs.simulator.settings import Settings
from sb3_foodcollector.evaluation.players import ModelPlayer, Player, PlayerSource, make_player


class Seating:
    """``model`` takes every seat, or with opponents the first of each arena while they share the others in turn.

    :param options: Env options. :attr:`env_options` adds what the players need of the env.
    :param behind_wrapper: The env is wrapped as the model's was, and so suits no other player.
    """

    def __init__(
        self,
        model: PlayerSource,
        against: Sequence[PlayerSource],
        deterministic: bool,
        seed: int,
        options: dict[str, Any],
        behind_wrapper: bool = False,
    ) -> None:
        if behind_wrapper and against:
            raise ValueError("A wrapper changes the env for every seat, so the model cannot play against others.")
        self._behind_wrapper = behind_wrapper
        self.players: list[Player] = [
            ModelPlayer(source, deterministic, True)
            if behind_wrapper
            else make_player(source, deterministic, seed + index)
            for index, source in enumerate([model, *against])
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

    def take_seats(self, group: AgentGroup) -> None:
        for index, player in enumerate(self.players):
            player.take_seats(group, self.player_of(group.n_agents) == index)

    def act(self, views: Any, episode_start: np.ndarray, action_size: int) -> np.ndarray:
        """Everyone's actions. A player that has no laser doesn't fire."""
        if self._behind_wrapper:
            return self.players[0].act(views, episode_start)
        actions = np.zeros((len(views), 4), np.float32)
        for index, player in enumerate(self.players):
            own = self.player_of(len(views)) == index if len(self.players) > 1 else slice(None)
            chosen = player.act(views[own], episode_start[own])
            actions[own, : chosen.shape[1]] = chosen
        return actions[:, :action_size]
