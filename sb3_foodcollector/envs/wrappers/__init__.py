"""Wrappers for any algorithm. Zoo YAMLs and saved runs name them by this package's path."""

from sb3_foodcollector.envs.wrappers.action_set import ActionSet
from sb3_foodcollector.envs.wrappers.behaviour import ObservedBehaviour, with_behaviour_figures
from sb3_foodcollector.envs.wrappers.level_seeds import LevelSeeds
from sb3_foodcollector.envs.wrappers.minigrid_pixels import MiniGridPixels
from sb3_foodcollector.envs.wrappers.reduced_frame_stack import ReducedFrameStack
from sb3_foodcollector.envs.wrappers.shaped_rewards import ShapedRewards

__all__ = [
    "ActionSet",
    "LevelSeeds",
    "MiniGridPixels",
    "ObservedBehaviour",
    "ReducedFrameStack",
    "ShapedRewards",
    "with_behaviour_figures",
]
