"""Unity's ML-Agents players as SB3 envs. Talking to one needs the ``unity`` extra."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sb3_foodcollector.envs.unity.vec_env import UnityVecEnv

__all__ = ["UnityError", "UnityVecEnv"]


class UnityError(RuntimeError):
    """A player could not be reached, stopped answering, or sent something that cannot be served."""


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the stand-in player starts without torch.
    if name == "UnityVecEnv":
        from sb3_foodcollector.envs.unity.vec_env import UnityVecEnv

        return UnityVecEnv
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
