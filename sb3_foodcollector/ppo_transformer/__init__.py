from sb3_foodcollector.ppo_transformer.policies import CnnPolicy, MlpPolicy, MultiInputPolicy
from sb3_foodcollector.ppo_transformer.ppo_transformer import PPOTransformer

__all__ = ["CnnPolicy", "MlpPolicy", "MultiInputPolicy", "PPOTransformer"]
