"""Transformer agents for Unity's Food Collector, as a Stable-Baselines3 extension."""

from importlib.metadata import version
from typing import Any

from sb3_foodcollector.envs.food_collector import FoodCollectorVecEnv
from sb3_foodcollector.envs.registry import register_env_ids
from sb3_foodcollector.loading import load_model
from sb3_foodcollector.ppo_transformer import PPOTransformer

__all__ = ["FoodCollectorVecEnv", "PPOTransformer", "load_model", "register"]
__version__ = version("sb3_foodcollector")

register_env_ids()


def register() -> None:
    """Make rl-zoo3 know our algorithms and envs. Needed only where Python skips ``.pth`` files; safe to repeat."""
    from sb3_foodcollector.zoo.patches import install

    install()


def __getattr__(name: str) -> Any:
    if name == "UnityVecEnv":  # It needs the unity extra.
        from sb3_foodcollector.envs.unity import UnityVecEnv

        return UnityVecEnv
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
