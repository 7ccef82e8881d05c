"""The Optuna search space of ``sac_hybrid``. The kind of critic and the networks stay as the YAML has them."""

from typing import Any

import optuna

from sb3_foodcollector.zoo.search_spaces.options import as_options


def sample(trial: optuna.Trial, n_actions: int, n_envs: int, additional_args: dict) -> dict[str, Any]:
    trial.suggest_float("learning_rate", 1e-4, 1e-2, log=True)
    trial.suggest_float("one_minus_gamma", 0.003, 0.1, log=True)
    trial.suggest_float("tau", 0.003, 0.3, log=True)
    trial.suggest_categorical("batch_size", [128, 256, 512])
    trial.suggest_categorical("n_steps", [1, 2, 3, 5])
    trial.suggest_categorical("previous_actions", [0, 1, 3, 6])
    trial.suggest_float("initial_temperature", 1e-3, 1.0, log=True)
    return to_hyperparameters(trial.params)


def to_hyperparameters(sampled_params: dict[str, Any]) -> dict[str, Any]:
    options = as_options(sampled_params, "previous_actions")
    options["ent_coef"] = options["discrete_ent_coef"] = f"auto_{options.pop('initial_temperature')}"
    return options
