"""Transformer agents for Unity's Food Collector, as a Stable-Baselines3 extension."""

from importlib.metadata import version

from sb3_foodcollector.envs.food_collector import FoodCollectorVecEnv
from sb3_foodcollector.envs.registry import register_env_ids

__all__ = ["FoodCollectorVecEnv"]
__version__ = version("sb3_foodcollector")

register_env_ids()
