from sb3_foodcollector.ppo_dash.extractor import DashExtractor
from sb3_foodcollector.ppo_dash.normalization import MeasurePictures
from sb3_foodcollector.ppo_dash.policies import CnnPolicy, MlpPolicy, MultiInputPolicy
from sb3_foodcollector.ppo_dash.ppo_dash import PPODash

__all__ = ["CnnPolicy", "DashExtractor", "MeasurePictures", "MlpPolicy", "MultiInputPolicy", "PPODash"]
