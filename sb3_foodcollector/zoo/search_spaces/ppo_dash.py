from typing import Any

import optuna

from sb3_foodcollector.zoo.search_spaces.options import as_options


def sample(trial: optuna.Trial, n_actions: int, n_envs: int, additional_args: dict) -> dict[str, Any]:
    trial.suggest_categorical("gru_size", [32, 64, 128, 256, 512])
    trial.suggest_categorical("sequence_length", [8, 16, 32, 64])
    trial.suggest_categorical("n_epochs", [1, 2, 4, 8])
    trial.suggest_categorical("clip_range", [0.1, 0.2, 0.3])
    trial.suggest_float("learning_rate", 5e-5, 5e-3, log=True)
    trial.suggest_float("one_minus_gamma", 0.003, 0.1, log=True)
    trial.suggest_float("ent_coef", 1e-4, 0.03, log=True)
    return to_hyperparameters(trial.params)


def to_hyperparameters(sampled_params: dict[str, Any]) -> dict[str, Any]:
    return as_options(sampled_params, "gru_size")
