from sb3_foodcollector.sac_hybrid.policies import CnnPolicy, MlpPolicy, MultiInputPolicy
from sb3_foodcollector.sac_hybrid.sac_hybrid import HybridSAC

__all__ = ["CnnPolicy", "HybridSAC", "MlpPolicy", "MultiInputPolicy"]
