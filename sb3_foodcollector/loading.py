"""Loads any saved model with the class that saved it."""

from importlib import import_module
from pathlib import Path
from typing import Any

from stable_baselines3.common.base_class import BaseAlgorithm

from sb3_foodcollector.common.saving import find_model_file, read_model_data
from sb3_foodcollector.common.stored_code import without_foreign_code
from sb3_foodcollector.ppo_dash import PPODash
from sb3_foodcollector.ppo_transformer import PPOTransformer
from sb3_foodcollector.sac_hybrid import HybridSAC

ALGORITHMS: dict[str, type[BaseAlgorithm]] = {
    algorithm.algorithm_name: algorithm for algorithm in (PPOTransformer, HybridSAC, PPODash)
}
"""Ours, by the names that the zoo knows them by."""

# A stock file doesn't name its algorithm. It is the first whose marks are all among the file's attributes and the
# parts of its policy's module path.
_STOCK_ALGORITHMS = [
    ("sb3_contrib", "RecurrentPPO", {"clip_range", "recurrent"}),
    ("sb3_contrib", "RecurrentPPO", {"clip_range", "_last_lstm_states"}),
    ("sb3_contrib", "MaskablePPO", {"clip_range", "maskable"}),
    ("stable_baselines3", "PPO", {"clip_range"}),
    ("sb3_contrib", "TRPO", {"cg_max_steps"}),
    ("stable_baselines3", "A2C", {"gae_lambda"}),
    ("sb3_contrib", "ARS", {"n_delta"}),
    ("sb3_contrib", "QRDQN", {"exploration_fraction", "n_quantiles"}),
    ("stable_baselines3", "DQN", {"exploration_fraction"}),
    ("sb3_contrib", "TQC", {"top_quantiles_to_drop_per_net"}),
    ("sb3_contrib", "CrossQ", {"target_entropy", "policy_delay"}),
    ("stable_baselines3", "SAC", {"target_entropy"}),
    ("stable_baselines3", "TD3", {"policy_delay"}),
]


def load_model(path: str | Path, **kwargs: Any) -> BaseAlgorithm:
    """Load a model of ours, of SB3 or of sb3-contrib. A model file is a pickle: load only those that you trust.

    :param path: The file, with or without ``.zip``, or ``"pretrained"`` for the Food Collector model that ships.
    :param kwargs: As for the class's own ``load``, such as ``env`` and ``device``.
    """
    data, file = read_model_data(path), find_model_file(path)
    algorithm = _algorithm_of(data, path)
    kwargs["custom_objects"] = without_foreign_code(file, data, kwargs.get("custom_objects"))
    return algorithm.load(file, **kwargs)


def _algorithm_of(data: dict[str, Any], path: str | Path) -> type[BaseAlgorithm]:
    if data.get("algorithm_name") in ALGORITHMS:
        return ALGORITHMS[data["algorithm_name"]]
    if "algorithm_name" not in data:
        traits = {*data, *data.get("policy_class", {}).get("__module__", "").split(".")}
        for package, name, marks in _STOCK_ALGORITHMS:
            if marks <= traits:
                return getattr(import_module(package), name)
    raise ValueError(
        f"'{path}' was saved by an algorithm that this release doesn't know. Use that algorithm's own load()."
    )
