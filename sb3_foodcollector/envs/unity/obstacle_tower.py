"""Obstacle Tower v4.1: one agent in each player, on towers that are generated from a seed."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs

from sb3_foodcollector.envs.adapter import AgentVecEnv
from sb3_foodcollector.envs.agent_group import GroupStep, Observations, as_json_values
from sb3_foodcollector.envs.levels import LEVEL_OPTION, Levels, Seeds
from sb3_foodcollector.envs.unity.group import Players, UnityGroup
from sb3_foodcollector.envs.unity.options import Options
from sb3_foodcollector.envs.unity.vec_env import UnityVecEnv
from sb3_foodcollector.envs.wrappers.action_set import TOWER_BRANCHES
from sb3_foodcollector.spaces import ActionLayout
from sb3_foodcollector.validation import check_choice, check_count, check_flag, check_names

BEHAVIOR = "ObstacleTowerAgent-v4.1"
THEMES = ("ancient", "moorish", "industrial", "modern", "future")
SEED_PARAMETER = "tower-seed"
LARGEST_SEED = 99_998
FRAME_SIZE = 84
PUZZLE_REWARD = 0.1
KEY_FLAGS, TIME, FLOOR = slice(0, 6), 6, 7
"""The places in the player's vector observation."""

_MOST_FLOORS = 100
_KEY_COUNTS = 5
_FULL_TIME = 10_000


@dataclass(frozen=True)
class TowerSettings:
    """
    :param train_seeds: The towers that episodes are drawn from: a list, or a span with both its ends.
    :param held_back_seeds: The towers that only the generalisation protocol plays.
    :param starting_floor: From 0.
    :param total_floors: The tower's height.
    :param theme: ``"ordered"`` as the game has them, ``"random"`` for each floor, or one of ``THEMES`` throughout.
    :param dense_reward: Earn 0.1 for a key, a door or a puzzle, beside the 1 for a floor.
    :param retro: Paint the keys and the time over the top of the picture, and give no vector.
    """

    train_seeds: Seeds = "0-94"
    held_back_seeds: Seeds = "95-99"
    starting_floor: int = 0
    total_floors: int = _MOST_FLOORS
    theme: str = "ordered"
    dense_reward: bool = True
    retro: bool = False

    def __post_init__(self) -> None:
        self.levels()
        check_count("total_floors", self.total_floors, 1, _MOST_FLOORS)
        check_count("starting_floor", self.starting_floor, 0, self.total_floors - 1)
        check_choice("theme", self.theme, ("ordered", "random", *THEMES))
        check_flag("dense_reward", self.dense_reward)
        check_flag("retro", self.retro)

    def levels(self) -> Levels:
        return Levels(self.train_seeds, self.held_back_seeds, LARGEST_SEED)

    def parameters(self) -> dict[str, float]:
        """As the player knows them. It starts on a training tower, and not on a random one."""
        return {
            SEED_PARAMETER: self.levels().train[0],
            "starting-floor": self.starting_floor,
            "total-floors": self.total_floors,
            "dense-reward": float(self.dense_reward),
            "visual-theme": {"ordered": 1, "random": 2}.get(self.theme, 0),
            "default-theme": THEMES.index(self.theme) if self.theme in THEMES else 0,
        }


class ObstacleTowerVecEnv(UnityVecEnv):
    """One SB3 env for each of ``n_players`` copies of Obstacle Tower.

    **Observation**: a Dict. ``obs_0`` is the picture, (3, 84, 84). ``obs_1`` is the number of keys, one-hot from 0 to
    4 or more, and the time left as a share of 10,000, at most 1. With ``retro=True`` it is one picture.

    **Action**: ``MultiDiscrete([3, 3, 2, 3])``: move, camera, jump and strafe.

    **Info**: ``keys``, ``time_left`` and ``floor``, and the events ``puzzle``, ``time_pickup`` and
    ``time_left_at_exit``, in units of 10,000, for reward shaping. ``episode`` has the ``floor`` that was reached.

    :param file_name: The build.
    :param seed: Decides which of the training towers are drawn.
    :param options: The fields of :class:`TowerSettings` and of :class:`~sb3_foodcollector.envs.unity.options.Options`.
    """

    group: TowerGroup

    def __init__(
        self, file_name: str | os.PathLike[str] | None = None, *, seed: int | None = None, **options: Any
    ) -> None:
        own_names = [field.name for field in fields(TowerSettings)]
        check_names(options, [*own_names, *(field.name for field in fields(Options)), "seed"], type(self).__name__)
        settings = TowerSettings(**{name: options.pop(name) for name in own_names if name in options})
        options.setdefault("census", 0)  # Its one agent is there from the start.
        launch = Options(file_name, **options)
        parameters = settings.parameters()
        if taken := sorted(parameters.keys() & launch.environment_parameters.keys()):
            raise ValueError(f"{taken[0]} is set by the env's own options: {', '.join(own_names)}. Use those.")
        parameters |= {"train-mode": float(launch.time_scale > 1), **launch.environment_parameters}
        players = Players(replace(launch, environment_parameters=parameters), seed)
        self._serve(players, partial(TowerGroup, settings=settings, seed=seed))

    def reset(self) -> VecEnvObs:
        """``set_options({"level": seed})`` beforehand asks for one tower, and is the only way to a held-back one."""
        asked = self._options
        self._reset_options()
        for options in asked:
            check_names(options, [LEVEL_OPTION], "reset")
            check_count(LEVEL_OPTION, options.get(LEVEL_OPTION, 0), 0, LARGEST_SEED)
        self.group.next_levels = [options.get(LEVEL_OPTION) for options in asked]
        return super().reset()

    def render(self, mode: str | None = None) -> np.ndarray | None:  # type: ignore[override]
        """The first agent's camera. A player also draws in its own window."""
        return AgentVecEnv.render(self, "rgb_array") if (mode or self.render_mode) == "rgb_array" else None


class TowerGroup(UnityGroup):
    """A player would start its next episode on the same tower, so each is reset with a new seed when its agent ends."""

    render_modes = ("rgb_array",)
    _vectors: np.ndarray

    def __init__(self, players: Players, settings: TowerSettings, seed: int | None) -> None:
        super().__init__(players)
        sensors, name = self.behavior.sensors, players.sessions[0].name
        if not (
            name == BEHAVIOR
            and self.n_agents == len(players.sessions)
            and self.behavior.layout == ActionLayout(branches=TOWER_BRANCHES)
            and [sensor.shape[0] for sensor in sensors] == [3, FLOOR + 1]
            and sensors[0].is_picture
        ):
            raise ValueError(
                f"{name!r} is not {BEHAVIOR}: it observes {self.observation_space} and acts in {self.action_space}. "
                "Use version 4.1 of Obstacle Tower, or UnityScene-v0 for other scenes."
            )
        self.settings, self.level_seeds = settings, settings.levels()
        self.next_levels: list[int | None] = [None] * self.n_agents
        self._random = np.random.default_rng(seed)
        picture = spaces.Box(0, 255, (3, FRAME_SIZE, FRAME_SIZE), np.uint8)
        vector = spaces.Box(0, 1, (_KEY_COUNTS + 1,), np.float32)
        self.observation_space = picture if settings.retro else spaces.Dict(obs_0=picture, obs_1=vector)

    @property
    def env_settings(self) -> dict[str, Any]:
        return as_json_values(self.settings)

    def set_environment_parameters(self, parameters: Any) -> None:
        if SEED_PARAMETER in parameters:
            raise ValueError(f"{SEED_PARAMETER} is drawn from train_seeds for each episode. Set that instead.")
        super().set_environment_parameters(parameters)

    def reset(self, seed: int | None = None) -> Observations:
        if seed is not None:
            self._random = np.random.default_rng(seed)
        self._begin_episodes(range(self.n_agents))
        return self._observations(*self._read_requests())

    def step(self, actions: np.ndarray) -> GroupStep:
        rewards, ended, truncated = self._play(actions)
        seats, before = self.players.seats, self._vectors
        pictures, vectors = self.behavior.read_sensors([seat.ending or seat.request for seat in seats])
        step = GroupStep(self._observations(pictures, vectors), rewards, ended & ~truncated, truncated)
        step.infos = _infos(rewards, ended, before, vectors)
        self._vectors = vectors
        if ended.any():
            # In case a player has reset its floor by the time of an episode's last report.
            step.statistics = {"floor": np.maximum(before[:, FLOOR], vectors[:, FLOOR])}
            self._begin_episodes(np.flatnonzero(ended).tolist())
            step.final_observations, step.observations = step.observations, self._observations(*self._read_requests())
        return step

    def draw(self, agent: int) -> np.ndarray:
        return self.behavior.read_sensors([self.players.seats[agent].request])[0][0].transpose(1, 2, 0)

    def _begin_episodes(self, agents: Sequence[int]) -> None:
        parameters = {}
        for agent in agents:
            level, self.next_levels[agent] = self.next_levels[agent], None
            parameters[agent] = {SEED_PARAMETER: self.level_seeds.draw(self._random) if level is None else level}
        self.players.reset_some(parameters)

    def _read_requests(self) -> tuple[np.ndarray, np.ndarray]:
        pictures, self._vectors = self.behavior.read_sensors([seat.request for seat in self.players.seats])
        return pictures, self._vectors

    def _observations(self, pictures: np.ndarray, vectors: np.ndarray) -> Observations:
        rows, columns = ((2 * np.arange(FRAME_SIZE) + 1) * size // (2 * FRAME_SIZE) for size in pictures.shape[2:])
        frames = pictures.take(rows, axis=2).take(columns, axis=3)
        keys, time_shares = vectors[:, KEY_FLAGS].argmax(axis=1), (vectors[:, TIME] / _FULL_TIME).clip(0, 1)
        if self.settings.retro:
            for frame, n_keys, time_share in zip(frames, keys, time_shares, strict=True):
                _paint_status(frame, n_keys, time_share)
            return frames
        key_flags = np.eye(_KEY_COUNTS, dtype=np.float32)[keys.clip(max=_KEY_COUNTS - 1)]
        return {"obs_0": frames, "obs_1": np.column_stack([key_flags, time_shares])}


def _infos(rewards: np.ndarray, ended: np.ndarray, before: np.ndarray, after: np.ndarray) -> dict[str, np.ndarray]:
    """The player names no events, so they are read from the reward's whole part and its tenths, and from the clock."""
    exits, puzzles = np.divmod(np.rint(rewards.clip(min=0) / PUZZLE_REWARD), round(1 / PUZZLE_REWARD))
    stayed = ~ended & (exits == 0) & (after[:, FLOOR] == before[:, FLOOR])
    return {
        "keys": after[:, KEY_FLAGS].argmax(axis=1),
        "time_left": after[:, TIME],
        "floor": after[:, FLOOR].astype(int),
        "puzzle": puzzles,
        "time_pickup": (stayed & (after[:, TIME] > before[:, TIME])).astype(int),
        "time_left_at_exit": exits * after[:, TIME] / _FULL_TIME,
    }


def _paint_status(frame: np.ndarray, n_keys: int, time_share: float) -> None:
    """Where the original env's retro mode has them: a yellow mark for each key, above a green bar for the time."""
    frame[:, :10] = 0
    for left in 4 + np.arange(n_keys) * FRAME_SIZE // 5:
        frame[:2, 1:5, left : left + 10] = 255
    frame[1, 6:10, : int(time_share * FRAME_SIZE)] = 255
