"""MiniGrid from pixels."""

from functools import cache
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from sb3_foodcollector.validation import check_count, check_flag

MAX_TILE_SIZE = 32
_N_STATES = 3
_FACING_UP = 3


class MiniGridPixels(gym.Wrapper):
    """The picture of MiniGrid's ``RGBImgPartialObsWrapper``, channels first, looked up tile by tile.

    ``info["puzzle"]`` is 1 when a key is first picked up and when a locked door is opened.

    :param tile_size: Pixels to a cell. The view has 7 cells.
    :param vector: Give a Dict. ``obs_0`` is the picture, and ``obs_1`` has whether a key is held, one-hot, and the
        share of the time that is left.
    """

    def __init__(self, env: gym.Env, tile_size: int = 3, vector: bool = False) -> None:
        check_count("tile_size", tile_size, 1, MAX_TILE_SIZE)
        check_flag("vector", vector)
        if not (isinstance(env, gym.Env) and hasattr(env.unwrapped, "agent_view_size")):
            raise ValueError("MiniGridPixels wraps a single MiniGrid env. In a zoo YAML, list it under env_wrapper.")
        super().__init__(env)
        self._game: Any = env.unwrapped
        self._vector, cells = vector, self._game.agent_view_size
        self._tiles, self._code_weights = _tiles(tile_size)
        self._agent_offsets = np.zeros((cells, cells), int)
        self._agent_offsets[cells // 2, -1] = len(self._tiles) // 2
        self._shape = (3, cells * tile_size, cells * tile_size)
        picture = spaces.Box(0, 255, self._shape, np.uint8)
        self.observation_space = spaces.Dict(obs_0=picture, obs_1=spaces.Box(0, 1, (3,))) if vector else picture

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        objects = [cell for cell in self._game.grid.grid if cell is not None and cell.type != "wall"]
        self._keys_to_find = [cell for cell in objects if cell.type == "key"]
        self._locked_doors = [cell for cell in objects if cell.type == "door" and cell.is_locked]
        return self._observe(observation), info

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        # MiniGrid compares the action with an enum, which is several times slower for a NumPy integer.
        observation, reward, terminated, truncated, info = self.env.step(int(action))
        n_puzzles = len(self._keys_to_find) + len(self._locked_doors)
        self._keys_to_find = [key for key in self._keys_to_find if key is not self._game.carrying]
        self._locked_doors = [door for door in self._locked_doors if door.is_locked]
        info["puzzle"] = n_puzzles - len(self._keys_to_find) - len(self._locked_doors)
        return self._observe(observation), reward, terminated, truncated, info

    def _observe(self, observation: dict[str, Any]) -> Any:
        codes = observation["image"] @ self._code_weights + self._agent_offsets
        picture = self._tiles.take(codes, axis=0).transpose(2, 1, 3, 0, 4).reshape(self._shape)
        if not self._vector:
            return picture
        has_key = self._game.carrying is not None and self._game.carrying.type == "key"
        time_left = self._game.steps_remaining / self._game.max_steps
        return {"obs_0": picture, "obs_1": np.array([not has_key, has_key, time_left], np.float32)}


@cache
def _tiles(size: int) -> tuple[np.ndarray, np.ndarray]:
    """MiniGrid's own tiles, and the weights that make an index of a cell's code. The second half shows the agent."""
    from minigrid.core.constants import COLOR_TO_IDX, OBJECT_TO_IDX
    from minigrid.core.grid import Grid
    from minigrid.core.world_object import WorldObj

    tiles = np.zeros((2, len(OBJECT_TO_IDX), len(COLOR_TO_IDX), _N_STATES, 3, size, size), np.uint8)
    for has_agent, kind, colour, state in np.ndindex(tiles.shape[:4]):
        if kind != OBJECT_TO_IDX["agent"]:
            cell, is_seen = WorldObj.decode(kind, colour, state), kind != OBJECT_TO_IDX["unseen"]
            tile = Grid.render_tile(cell, _FACING_UP if has_agent else None, is_seen, size)
            tiles[has_agent, kind, colour, state] = tile.transpose(2, 0, 1)
    return tiles.reshape(-1, 3, size, size), np.array([len(COLOR_TO_IDX) * _N_STATES, _N_STATES, 1])
