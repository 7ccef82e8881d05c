"""An Optuna search space for each algorithm. What a space doesn't name stays as the YAML has it."""

from sb3_foodcollector.zoo.search_spaces import ppo_dash, ppo_transformer, sac_hybrid

_SPACES = {"ppo_transformer": ppo_transformer, "sac_hybrid": sac_hybrid, "ppo_dash": ppo_dash}
SAMPLERS = {name: space.sample for name, space in _SPACES.items()}
CONVERTERS = {name: space.to_hyperparameters for name, space in _SPACES.items()}
