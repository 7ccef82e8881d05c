"""Transformer agents for Unity's Food Collector, as a Stable-Baselines3 extension."""

from importlib import import_module
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

from sb3_foodcollector.envs.registry import register_env_ids

if TYPE_CHECKING:
    from sb3_foodcollector.envs.food_collector import FoodCollectorVecEnv
    from sb3_foodcollector.envs.unity import UnityVecEnv as UnityVecEnv
    from sb3_foodcollector.loading import load_model
    from sb3_foodcollector.ppo_dash import PPODash
    from sb3_foodcollector.ppo_transformer import PPOTransformer
    from sb3_foodcollector.sac_hybrid import HybridSAC

__all__ = ["FoodCollectorVecEnv", "HybridSAC", "PPODash", "PPOTransformer", "load_model", "register"]
__version__ = version("sb3_foodcollector")

# These are imported on first use, because torch takes seconds to load and UnityVecEnv needs an extra.
_MODULES = {
    "FoodCollectorVecEnv": "envs.food_collector",
    "UnityVecEnv": "envs.unity",
    "PPOTransformer": "ppo_transformer",
    "HybridSAC": "sac_hybrid",
    "PPODash": "ppo_dash",
    "load_model": "loading",
}

register_env_ids()


def register() -> None:
    """Make rl-zoo3 know our algorithms and envs. Needed only where Python skips ``.pth`` files; safe to repeat."""
    from sb3_foodcollector.zoo.patches import install

    install()


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULES})
