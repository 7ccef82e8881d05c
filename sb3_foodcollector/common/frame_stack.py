"""Finds out how a model's frames were stacked, which its spaces don't always show."""

from pathlib import Path
from typing import Any

from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper, VecFrameStack

from sb3_foodcollector.common.run_folder import RunFolder
from sb3_foodcollector.spaces import ReducedStack

FrameStack = dict[str, Any]
"""``VecFrameStack``'s ``n_stack`` and ``channels_order`` if there was one, and ``reduced`` for a reduced stack."""


def frame_stack_of(env: VecEnv) -> FrameStack:
    found: FrameStack = {}
    while isinstance(env, VecEnvWrapper):
        if has_reduced_stack(env.observation_space):
            found["reduced"] = True
        if isinstance(env, VecFrameStack):
            stack = env.stacked_obs
            parts = getattr(stack, "sub_stacked_observations", None)
            order = _order(stack) if parts is None else {key: _order(part) for key, part in parts.items()}
            found |= {"n_stack": int(stack.n_stack), "channels_order": order}
        env = env.venv
    return found


def has_reduced_stack(space: spaces.Space) -> bool:
    entries = space.values() if isinstance(space, spaces.Dict) else [space]
    return any(isinstance(entry, ReducedStack) for entry in entries)


def _order(stack: Any) -> str:
    return "first" if stack.channels_first else "last"


def find_frame_stack(model: BaseAlgorithm, model_file: Path | None) -> FrameStack:
    """That of the model's env, or the one that our algorithms save, or that of the model's zoo run."""
    if model.env is not None:
        return frame_stack_of(model.env)
    if hasattr(model, "frame_stack"):
        return model.frame_stack
    run = None if model_file is None else RunFolder.beside(model_file)
    if run is None:
        return {}
    wrappers = run.vec_env_wrappers()
    whole = (
        {"n_stack": run.config["frame_stack"]} if run.config.get("frame_stack") else wrappers.get("VecFrameStack", {})
    )
    return whole | {"reduced": "ReducedFrameStack" in wrappers}
