"""The generalisation protocol in a zoo run: while it trains, and afterwards from its folder."""

from contextlib import closing, redirect_stdout
from importlib import import_module
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rl_zoo3.utils import create_test_env, get_saved_hyperparams
from stable_baselines3.common.callbacks import BaseCallback, EvalCallback
from stable_baselines3.common.vec_env import DummyVecEnv

from sb3_foodcollector import register
from sb3_foodcollector.common.run_folder import RunFolder
from sb3_foodcollector.envs.registry import FOOD_COLLECTOR_ID, VEC_ENV_MAKERS
from sb3_foodcollector.evaluation.generalisation import LevelEvaluation, LevelsCallback, evaluate_levels, has_levels
from sb3_foodcollector.loading import load_model

if TYPE_CHECKING:
    from sb3_foodcollector.zoo.manager import Manager

_ENVS_AT_ONCE = 25


def level_callbacks(manager: Manager) -> list[BaseCallback]:
    """One to go with the zoo's own evaluation, which chooses the best model and so stays on training levels."""
    return [
        LevelsCallback(
            callback.eval_env if manager.has_our_env else manager.create_envs(manager.n_envs, eval_env=True),
            callback.eval_freq,
        )
        for callback in manager.callbacks
        if isinstance(callback, EvalCallback) and has_levels(callback.eval_env)
    ]


def evaluate_run(model_file: Path, run: RunFolder, env_kwargs: dict[str, Any], **options: Any) -> LevelEvaluation:
    """Rebuild the run's env as ``enjoy`` does, with ``env_kwargs`` laid over its own, and play the protocol."""
    register()
    for package in ("rl_zoo3.import_envs", *run.arguments.get("gym_packages", ())):
        import_module(package)
    env_id = run.arguments["env"]
    hyperparams, statistics = get_saved_hyperparams(str(run.path), test_mode=True)
    with redirect_stdout(StringIO()):  # The zoo's remarks would spoil --json.
        env = create_test_env(
            env_id,
            n_envs=1 if env_id in VEC_ENV_MAKERS else _ENVS_AT_ONCE,
            stats_path=statistics,
            should_render=False,
            hyperparams=hyperparams,
            env_kwargs=(run.arguments.get("env_kwargs") or {}) | env_kwargs,
            vec_env_cls=DummyVecEnv,
        )
    with closing(env):
        if not has_levels(env):
            raise ValueError(
                f"'{model_file}' was trained on {env_id} with no levels held back. Use a model trained on "
                f"{FOOD_COLLECTOR_ID} or behind LevelSeeds, or play this one with python -m rl_zoo3.enjoy."
            )
        return evaluate_levels(load_model(model_file), env, **options)
