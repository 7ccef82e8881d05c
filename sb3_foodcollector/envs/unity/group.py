"""The agents of one or more players as one group."""

import secrets
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from sb3_foodcollector.envs.agent_group import AgentGroup, GroupStep, Observations
from sb3_foodcollector.envs.unity import UnityError
from sb3_foodcollector.envs.unity.behavior import Action
from sb3_foodcollector.envs.unity.follower import check_model
from sb3_foodcollector.envs.unity.options import Options, check_parameters
from sb3_foodcollector.envs.unity.player import Player
from sb3_foodcollector.envs.unity.roster import Seat
from sb3_foodcollector.envs.unity.session import Session
from sb3_foodcollector.envs.unity.statistics import Statistics
from sb3_foodcollector.validation import check_count

_SEED_STRIDE = 1_000_003  # So that the players of envs with neighbouring seeds differ.


class Players:
    """Starts the players, and moves them all at once. When one fails, all are closed."""

    def __init__(self, options: Options, seed: int | None) -> None:
        for name, model in options.others.items():
            check_model(name, model)
        self.options = options
        self.statistics = Statistics()
        self.parameters = dict(options.environment_parameters)
        self._players: list[Player] = []
        self._launch(secrets.randbits(31) if seed is None else seed)

    def _launch(self, seed: int) -> None:
        check_count("seed", seed, 0)
        self.close()
        self._players = []
        with self._closing_on(BaseException):
            for index in range(self.options.n_players):
                self._players.append(Player(self.options, index, self.statistics))
            for index, player in enumerate(self._players):
                player.set_parameters(self.parameters)
                player.greet((int(seed) + index * _SEED_STRIDE) % 2**31)
            self.sessions = [Session(player, self.options) for player in self._players]
        self._unused_seed: int | None = seed

    @contextmanager
    def _closing_on(self, kind: type[BaseException]) -> Iterator[None]:
        try:
            yield
        except kind:
            self.close()
            raise

    @property
    def seats(self) -> list[Seat]:
        return [seat for session in self.sessions for seat in session.roster.seats]

    def set_parameters(self, parameters: Mapping[str, float]) -> None:
        check_parameters(parameters)
        self.parameters |= parameters
        for player in self._players:
            player.set_parameters(parameters)

    def reset(self, seed: int | None = None) -> None:
        """Unity takes a seed only at launch, so a new one starts the builds again. The Editor keeps its first."""
        with self._closing_on(UnityError):
            if seed not in (None, self._unused_seed) and self.options.file_name is not None:
                n_agents = len(self.seats)
                self._launch(seed)  # type: ignore[arg-type]
                if len(self.seats) != n_agents:
                    raise UnityError(f"The scene had {n_agents} agents, and with seed {seed} has {len(self.seats)}.")
            self._unused_seed = None
            for session in self.sessions:
                session.begin_reset()
            _finish(self.sessions)

    def reset_some(self, parameters: Mapping[int, Mapping[str, float]]) -> None:
        """Reset the players with these indices, each with environment parameters of its own."""
        with self._closing_on(UnityError):
            for index, own in parameters.items():
                self._players[index].set_parameters(own)
                self.sessions[index].begin_reset()
            _finish([self.sessions[index] for index in parameters])

    def step(self, actions: Sequence[Action]) -> None:
        with self._closing_on(UnityError):
            start = 0
            for session in self.sessions:
                end = start + len(session.roster.seats)
                session.begin_step(actions[start:end])
                start = end
            _finish(self.sessions)
        requests = sum(session.requests for session in self.sessions)
        self.statistics.add("repeated_actions", max(1 - len(actions) / requests, 0))

    def close(self) -> None:
        for player in self._players:
            player.close()


def _finish(busy: list[Session]) -> None:
    """Every player has been answered before any is waited for, so they all work at the same time."""
    while busy:
        busy = [session for session in busy if not session.advance()]


class UnityGroup(AgentGroup):
    """Any scene, player by player."""

    def __init__(self, players: Players) -> None:
        self.players = players
        self.behavior = players.sessions[0].behavior
        self.n_agents = len(players.seats)
        self.observation_space = self.behavior.observation_space(players.options.dict_observations)
        self.action_space = self.behavior.action_space
        if not self.behavior.layout.size or not self.behavior.sensors:
            raise ValueError(f"The behaviour {players.sessions[0].name!r} needs both observations and actions.")
        cameras = [sensor.name for sensor in self.behavior.sensors if "camera" in sensor.name.lower()]
        if cameras and players.options.no_graphics:
            warnings.warn(f"With no_graphics=True nothing is rendered, so {cameras[0]!r} is blind.", stacklevel=1)

    @property
    def env_settings(self) -> dict[str, Any]:
        options = self.players.options
        return {
            "behavior": self.players.sessions[0].name,
            "environment_parameters": {name: float(value) for name, value in self.players.parameters.items()},
            "group_reward_weight": float(options.group_reward_weight),
            "dict_observations": bool(options.dict_observations),
            "census": int(options.census),
            "max_wait": int(options.max_wait),
        }

    def reset(self, seed: int | None = None) -> Observations:
        self.players.reset(seed)
        return self._observe([seat.request for seat in self.players.seats])

    def _play(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each agent's reward, whether its episode has ended, and whether by truncation."""
        self.players.step(self.behavior.split(actions))
        seats = self.players.seats
        ended = np.array([seat.ending is not None for seat in seats])
        truncated = np.array([seat.ending is not None and seat.ending.max_step_reached for seat in seats])
        return np.array([seat.reward for seat in seats], np.float32), ended, truncated

    def step(self, actions: np.ndarray) -> GroupStep:
        rewards, ended, truncated = self._play(actions)
        seats = self.players.seats
        step = GroupStep(self._observe([seat.request for seat in seats]), rewards, ended & ~truncated, truncated)
        if ended.any():
            endings = self._observe([seat.ending for seat in seats if seat.ending is not None])
            step.final_observations = _spread(endings, ended)
        return step

    def _observe(self, reports: Sequence[Any]) -> Observations:
        return self.behavior.observe(reports, self.observation_space)

    def action_masks(self) -> np.ndarray:
        """One row for each agent, with a flag for each choice of each branch. True means allowed."""
        return self.behavior.allowed([seat.request for seat in self.players.seats])

    def set_environment_parameters(self, parameters: Mapping[str, float]) -> None:
        """For a curriculum. They reach the scene with the next step."""
        self.players.set_parameters(parameters)

    def drain_statistics(self) -> dict[str, float]:
        """What the scene has recorded since the last call, and the share of its decisions that repeated an action."""
        return self.players.statistics.drain()

    def close(self) -> None:
        self.players.close()


def _spread(rows: Any, places: np.ndarray) -> Any:
    """``rows`` at the true ``places`` among rows of zeros."""
    if isinstance(rows, dict):
        return {key: _spread(entry, places) for key, entry in rows.items()}
    spread = np.zeros((len(places), *rows.shape[1:]), rows.dtype)
    spread[places] = rows
    return spread
