from typing import Any

import optuna

from sb3_foodcollector.zoo.search_spaces.options import as_options


def sample(trial: optuna.Trial, n_actions: int, n_envs: int, additional_args: dict) -> dict[str, Any]:
    trial.suggest_categorical("window", [1, 2, 4, 8, 16])
    trial.suggest_categorical("width", [32, 64, 128])
    trial.suggest_int("warmup_steps", 1, 300, log=True)
    trial.suggest_float("learning_rate", 1e-4, 1e-2, log=True)
    trial.suggest_float("one_minus_gamma", 0.003, 0.1, log=True)
    trial.suggest_float("ent_coef", 1e-5, 0.03, log=True)
    return to_hyperparameters(trial.params)


def to_hyperparameters(sampled_params: dict[str, Any]) -> dict[str, Any]:
    return as_options(sampled_params, "window", "width")
