"""Reduced action sets."""

import itertools
import math
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvObs, VecEnvStepReturn

from sb3_foodcollector.envs.wrappers.base import check_is_vec_env
from sb3_foodcollector.spaces import ACTION_MASK_KEY, ActionLayout, ListedActions
from sb3_foodcollector.validation import check_choice, check_count, check_number

MAX_ACTIONS = 4096
TOWER_BRANCHES = (3, 3, 2, 3)
"""Obstacle Tower's: move (none, forward, back), camera (none, left, right), jump, strafe (none, left, right)."""

_ALL = list(itertools.product(*map(range, TOWER_BRANCHES)))
_BACK, _JUMP_FORWARD = (2, 0, 0, 0), (1, 0, 1, 0)
_SIX = [(0, 0, 0, 0), (1, 0, 0, 0), _BACK, (0, 1, 0, 0), (0, 2, 0, 0), _JUMP_FORWARD]
_ON_THE_GROUND = [action for action in _ALL if not action[2]]
PAPER_SETS: dict[int, Sequence[tuple[int, ...]]] = {
    6: _SIX,
    8: [*_SIX, (1, 1, 0, 0), (1, 2, 0, 0)],
    20: [*(action for action in _ON_THE_GROUND if action[0] != 2), _BACK, _JUMP_FORWARD],
    27: [*_ON_THE_GROUND, _JUMP_FORWARD],  # 28 actions, under the paper's name for them.
    54: _ALL,
}


class ActionSet(VecEnvWrapper):
    """Lets the agent choose only among listed actions. Action masks are translated with them.

    :param actions: 6, 8, 20, 27 or 54 for the paper's sets, or a list. An entry has a value for each continuous axis
        of the env's actions and then, counted from 0, a choice for each discrete branch. One number needs no brackets.
    """

    action_space: ListedActions

    def __init__(self, venv: VecEnv, actions: int | Sequence[Any] = 8) -> None:
        check_is_vec_env(venv, "ActionSet")
        source = venv.action_space
        listed = actions if isinstance(actions, list | tuple) else _paper_set(actions, source)
        action_space, observation_space = ListedActions(source, _table(listed, source)), venv.observation_space
        self._has_masks = isinstance(observation_space, spaces.Dict) and ACTION_MASK_KEY in observation_space.spaces
        if self._has_masks:
            observation_space = spaces.Dict({**observation_space, ACTION_MASK_KEY: spaces.MultiBinary(len(listed))})  # type: ignore[dict-item]
        super().__init__(venv, observation_space, action_space)

    def reset(self) -> VecEnvObs:
        return self._with_own_masks(self.venv.reset())

    def step_async(self, actions: np.ndarray) -> None:
        choices = np.asarray(actions)
        if choices.shape != (self.num_envs,) or not np.isin(choices, np.arange(self.action_space.n)).all():
            raise ValueError(
                f"Each of the {self.num_envs} actions must be a number from 0 to {self.action_space.n - 1}, "
                f"not {choices.tolist()}."
            )
        self.venv.step_async(self.action_space.to_source(choices.astype(int)))

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        for env in np.flatnonzero(dones):
            if "terminal_observation" in infos[env]:
                infos[env]["terminal_observation"] = self._with_own_masks(infos[env]["terminal_observation"])
        return self._with_own_masks(observations), rewards, dones, infos

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        results = self.venv.env_method(method_name, *args, indices=indices, **kwargs)
        return list(self.action_space.allowed(np.array(results))) if method_name == "action_masks" else results

    def _with_own_masks(self, observations: Any) -> Any:
        if not self._has_masks:
            return observations
        masks = observations[ACTION_MASK_KEY]
        allowed = self.action_space.allowed(np.atleast_2d(masks)).reshape(*masks.shape[:-1], -1)
        return observations | {ACTION_MASK_KEY: allowed.astype(np.int8)}


def _paper_set(name: Any, space: spaces.Space) -> Sequence[Any]:
    check_choice("actions, unless it is a list,", name, PAPER_SETS)
    layout = ActionLayout.of(space)
    if layout == ActionLayout(branches=(math.prod(TOWER_BRANCHES),)):  # The original env's retro mode flattens them.
        return [_ALL.index(action) for action in PAPER_SETS[name]]
    if layout != ActionLayout(branches=TOWER_BRANCHES):
        raise ValueError(
            f"The paper's action set {name} is for Obstacle Tower's branches of {TOWER_BRANCHES}, and this env's "
            f"actions are {space}. Give a list of its own actions."
        )
    return PAPER_SETS[name]


def _table(actions: Sequence[Any], space: spaces.Space) -> np.ndarray:
    check_count("The number of actions in a set", len(actions), 2, MAX_ACTIONS)
    layout, rows = ActionLayout.of(space), []
    for action in actions:
        row = [action] if isinstance(action, Real) else action
        if not isinstance(row, list | tuple) or len(row) != layout.size:
            raise ValueError(
                f"The action {action!r} does not fit {space}. Give a list of {layout.continuous} continuous value(s) "
                f"and then {len(layout.branches)} discrete choice(s)."
            )
        for axis, value in enumerate(row[: layout.continuous]):
            assert isinstance(space, spaces.Box)
            low, high = float(space.low.flat[axis]), float(space.high.flat[axis])
            rounded = float(space.dtype.type(value)) if isinstance(value, Real) else value  # As the bounds were.
            check_number(f"In the action {action!r}, axis {axis}", rounded, low, high)
        for branch, (choice, size) in enumerate(zip(row[layout.continuous :], layout.branches, strict=True)):
            check_count(f"In the action {action!r}, the choice of branch {branch}", choice, 0, size - 1)
        if list(row) in rows:
            raise ValueError(f"The action {action!r} is in the set twice. Keep each once.")
        rows.append(list(row))
    return np.array(rows, float if layout.continuous else int)
