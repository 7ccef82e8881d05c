"""Unity's ML-Agents players as SB3 envs. Needs the ``unity`` extra."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sb3_foodcollector.envs.unity.vec_env import UnityVecEnv

if find_spec("mlagents_envs") is None:
    raise ModuleNotFoundError('This needs the unity extra. Run: pip install "sb3_foodcollector[unity]"')

__all__ = ["UnityError", "UnityVecEnv"]


class UnityError(RuntimeError):
    """A player could not be reached, stopped answering, or sent something that cannot be served."""


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the stand-in player starts without torch.
    if name == "UnityVecEnv":
        from sb3_foodcollector.envs.unity.vec_env import UnityVecEnv

        return UnityVecEnv
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
