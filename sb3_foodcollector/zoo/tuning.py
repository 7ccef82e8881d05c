"""Search spaces and trials for ``rl_zoo3.train -optimize``. What a space doesn't name stays as the YAML has it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import optuna
from rl_zoo3.callbacks import TrialEvalCallback
from rl_zoo3.utils import get_callback_list

from sb3_foodcollector.loading import ALGORITHMS
from sb3_foodcollector.zoo.hyperparameters import merged

if TYPE_CHECKING:
    from sb3_foodcollector.zoo.manager import Manager

_POLICY_OPTIONS = ("window", "width")


def sample_ppo_transformer(trial: optuna.Trial, n_actions: int, n_envs: int, additional_args: dict) -> dict[str, Any]:
    trial.suggest_categorical("window", [1, 2, 4, 8, 16])
    trial.suggest_categorical("width", [32, 64, 128])
    trial.suggest_int("warmup_steps", 1, 300, log=True)
    trial.suggest_float("learning_rate", 1e-4, 1e-2, log=True)
    trial.suggest_float("one_minus_gamma", 0.003, 0.1, log=True)
    trial.suggest_float("ent_coef", 1e-5, 0.03, log=True)
    return to_hyperparameters(trial.params)


def to_hyperparameters(sampled_params: dict[str, Any]) -> dict[str, Any]:
    """A trial's parameters as constructor options."""
    options = dict(sampled_params)
    options["gamma"] = 1 - options.pop("one_minus_gamma")
    options["policy_kwargs"] = {name: options.pop(name) for name in _POLICY_OPTIONS if name in options}
    return options


SAMPLERS: dict[str, Callable[..., dict[str, Any]]] = {"ppo_transformer": sample_ppo_transformer}


def run_trial(manager: Manager, hyperparams: dict[str, Any], trial: optuna.Trial) -> float:
    """As in the zoo, but a trial keeps the YAML's network, and a bad configuration is not taken for pruning."""
    options = merged(hyperparams, SAMPLERS[manager.algo](trial, manager.n_actions, manager.n_envs, {}))
    folder = manager.optimization_log_path and str(Path(manager.optimization_log_path, f"trial_{trial.number}"))
    with (
        closing(manager.create_envs(manager.n_envs, no_log=True)) as env,
        closing(manager.create_envs(manager.n_eval_envs, eval_env=True)) as eval_env,
    ):
        model = ALGORITHMS[manager.algo](
            env=env, seed=(manager.seed + trial.number) % 2**31, device=manager.device, **options
        )
        evaluation = TrialEvalCallback(
            eval_env,
            trial,
            n_eval_episodes=manager.evaluation_episodes(eval_env),
            eval_freq=max(manager.n_timesteps // manager.n_evaluations // env.num_envs, 1),
            deterministic=manager.deterministic_eval,
            best_model_save_path=folder,
            log_path=folder,
        )
        try:
            model.learn(
                manager.n_timesteps, [*get_callback_list({"callback": manager.specified_callbacks}), evaluation]
            )
        except FloatingPointError as error:
            trial.set_user_attr("diverged", str(error))
            raise optuna.TrialPruned(f"Trial {trial.number} diverged. {error}") from error
    if evaluation.is_pruned:
        raise optuna.TrialPruned
    return evaluation.last_mean_reward
