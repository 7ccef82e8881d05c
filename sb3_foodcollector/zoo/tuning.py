"""A trial of ``rl_zoo3.train -optimize``."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

import optuna
from rl_zoo3.callbacks import TrialEvalCallback
from rl_zoo3.utils import get_callback_list

from sb3_foodcollector.loading import ALGORITHMS
from sb3_foodcollector.zoo.hyperparameters import merged
from sb3_foodcollector.zoo.search_spaces import SAMPLERS

if TYPE_CHECKING:
    from sb3_foodcollector.zoo.manager import Manager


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
