"""The zoo's experiment manager, for runs in which the algorithm or the env is ours."""

import argparse
import pickle
import signal
import sys
from collections import OrderedDict
from contextlib import ExitStack
from pathlib import Path
from pprint import pprint
from typing import Any

import optuna
from rl_zoo3.exp_manager import ExperimentManager
from rl_zoo3.utils import ALGOS
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.logger import configure
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.vec_env import SubprocVecEnv, VecEnv

from sb3_foodcollector.common.cost import estimate_seconds
from sb3_foodcollector.common.episode_logging import EpisodeStatisticsCallback
from sb3_foodcollector.common.ppo import MemoryPPO
from sb3_foodcollector.common.saving import atomic_write
from sb3_foodcollector.envs.registry import FOOD_COLLECTOR_ID, VEC_ENV_MAKERS
from sb3_foodcollector.envs.simulator.settings import Settings
from sb3_foodcollector.loading import ALGORITHMS
from sb3_foodcollector.sac_hybrid import HybridSAC
from sb3_foodcollector.zoo import hyperparameters
from sb3_foodcollector.zoo.envs import evaluation_seed, hand_out_sparse_views
from sb3_foodcollector.zoo.levels import level_callbacks
from sb3_foodcollector.zoo.resuming import BUFFER_FILE, NETWORK_KEYS, SavedRun, restore_replay_buffer
from sb3_foodcollector.zoo.safety import SafetyCallback
from sb3_foodcollector.zoo.tuning import run_trial

_ZOO_EVAL_FREQ = 25_000
_EVALUATIONS = 10
_FEWEST_STEPS_BETWEEN_EVALUATIONS = 100_000
_EVALUATION_ARENAS = 4
_LOG_ENTRIES = 50
_FEWEST_ROLLOUT_STEPS = 32


class Manager(ExperimentManager):
    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.env_id = self.env_name.gym_id
        self.has_our_algorithm, self.has_our_env = self.algo in ALGORITHMS, self.env_id in VEC_ENV_MAKERS
        self.config = hyperparameters.find_config(self.algo, options.get("config")) or self.config
        self.model_path = Path(self.save_path, f"{self.env_name}.zip")
        self.buffer_path = Path(self.save_path, BUFFER_FILE)
        self.exact_options = set(self.custom_hyperparams or {})
        """Those that are not scaled to the env's number of agents, as a YAML file's are."""
        self.fine_tune = False
        self.saved_run: SavedRun | None = None
        self._training_env: VecEnv | None = None
        self._open_envs = ExitStack()
        if self.has_our_env and self.vec_env_class is SubprocVecEnv:
            print(f"--vec-env subproc has no effect: {self.env_id} steps all its agents as one batch.")

    def read_hyperparameters(self) -> tuple[dict[str, Any], dict[str, Any]]:
        print(f"Loading hyperparameters from: {self.config}")
        overrides = dict(self.custom_hyperparams or {})
        entry = hyperparameters.read_entry(self.config, self.env_id)
        self.fine_tune = overrides.pop("fine_tune", entry.pop("fine_tune", False))
        if self.fine_tune and not (self.continue_training and self.has_our_algorithm):
            raise ValueError(f"fine_tune needs -i MODEL.zip and one of these algorithms: {', '.join(ALGORITHMS)}.")
        if self.continue_training and self.has_our_algorithm:
            entry = self._entry_after_earlier_run(entry, overrides)
        if self.storage and self.study_name and self.trial_id is not None:
            trial = self.load_trial(self.storage, self.study_name, None if self.trial_id < 0 else self.trial_id)
            entry = hyperparameters.merged(entry, trial)
        entry = hyperparameters.merged(hyperparameters.merged(entry, overrides), {"env_kwargs": self.env_kwargs})
        asked_steps = self.n_timesteps if self.n_timesteps > 0 else int(overrides.get("n_timesteps", 0))
        if asked_steps:
            entry["n_timesteps"] = asked_steps
        hyperparameters.check_entry(entry, self.algo, self.env_id)
        if self.saved_run is not None:
            self.n_timesteps = self.saved_run.steps_to_go(asked_steps)

        # enjoy and record_video rebuild the env from the saved arguments.
        self.env_kwargs = entry["env_kwargs"]
        self.args = argparse.Namespace(**vars(self.args) | {"env_kwargs": self.env_kwargs})
        self.eval_env_kwargs = self._evaluation_env_kwargs()
        saved = OrderedDict(sorted(entry.items()))
        pprint(dict(saved))
        if entry.get("clip_range_vf", 0) is None:  # The default, which the zoo refuses when it is spelt out.
            del entry["clip_range_vf"]
        return entry, saved

    def _entry_after_earlier_run(self, entry: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
        run = SavedRun.read(self.trained_agent, self.env_name)
        run.check_network_is_kept(overrides)
        if self.fine_tune:
            return entry | {name: run.config[name] for name in (*NETWORK_KEYS, "env_kwargs") if name in run.config}
        self.saved_run = run
        return run.config

    def _evaluation_env_kwargs(self) -> dict[str, Any]:
        options = dict(self.env_kwargs)
        if self.has_our_env:
            options.pop("n_arenas", None)
            options["seed"] = evaluation_seed(options.get("seed", self.seed))
        return options | (self._eval_env_kwargs_args or {})

    def setup_experiment(self) -> tuple[BaseAlgorithm, dict[str, Any]] | None:
        try:
            return super().setup_experiment()
        except BaseException:
            self._open_envs.close()
            raise

    def create_callbacks(self) -> None:
        if self.has_our_env:
            # The zoo divides its frequencies by the number of envs, which only the env itself knows.
            self._training_env = self.create_envs(self.n_envs)
            self.n_envs = self._training_env.num_envs
            if self.env_kwargs.get("editor"):  # There is only one Editor, and training has it.
                self.eval_freq = 0
            elif self.eval_freq == _ZOO_EVAL_FREQ and not any(word.startswith("--eval-f") for word in sys.argv):
                self.eval_freq = max(self.n_timesteps // _EVALUATIONS, _FEWEST_STEPS_BETWEEN_EVALUATIONS)
        self.show_progress |= self.verbose > 0 and sys.stdout.isatty() and not self.optimize_hyperparameters
        super().create_callbacks()
        for callback in self.callbacks:
            if isinstance(callback, EvalCallback):
                callback.n_eval_episodes = self.evaluation_episodes(callback.eval_env)
        self.callbacks += level_callbacks(self)
        if not self.has_our_algorithm:
            self.callbacks.append(EpisodeStatisticsCallback())

    def _preprocess_action_noise(
        self, hyperparams: dict[str, Any], saved_hyperparams: dict[str, Any], env: VecEnv
    ) -> dict[str, Any]:
        """The zoo's only hook between making the env and the model. Here a rollout gets the size that was tuned."""
        planned_envs = saved_hyperparams.get("n_envs", env.num_envs)
        # To an off-policy algorithm, n_steps is the length of a return.
        is_off_policy = issubclass(ALGOS[self.algo], OffPolicyAlgorithm)
        name, fewest = ("train_freq", 1) if is_off_policy else ("n_steps", _FEWEST_ROLLOUT_STEPS)
        if (
            self.has_our_env
            and planned_envs != env.num_envs
            and isinstance(steps := hyperparams.get(name), int)
            and name not in self.exact_options
        ):
            hyperparams[name] = max(round(steps * planned_envs / env.num_envs), min(steps, fewest))
            print(f"The env has {env.num_envs} agents, not {planned_envs}, so {name} is {hyperparams[name]}.")
        return super()._preprocess_action_noise(hyperparams, saved_hyperparams, env)

    def evaluation_episodes(self, env: VecEnv) -> int:
        """Rounded up so that every agent counts: they all play anyway."""
        return self.n_eval_episodes + (-self.n_eval_episodes % env.num_envs if self.has_our_env else 0)

    def create_envs(self, n_envs: int, eval_env: bool = False, no_log: bool = False) -> VecEnv:
        if self._training_env is not None and not eval_env:
            env, self._training_env = self._training_env, None
            return env
        if eval_env and self.env_id == FOOD_COLLECTOR_ID:
            per_arena = self.eval_env_kwargs.get("agents_per_arena", Settings.agents_per_arena)
            n_envs = _EVALUATION_ARENAS * per_arena if n_envs == 1 else n_envs + -n_envs % per_arena
        env = super().create_envs(n_envs, eval_env, no_log)
        if not eval_env and issubclass(ALGOS[self.algo], MemoryPPO) and not self.specified_callbacks:
            hand_out_sparse_views(env)
        if self.has_our_env and not self.optimize_hyperparameters:
            self._open_envs.callback(env.close)
        return env

    def _load_pretrained_agent(self, hyperparams: dict[str, Any], env: VecEnv) -> BaseAlgorithm:
        if not self.has_our_algorithm:
            return super()._load_pretrained_agent(hyperparams, env)
        algorithm = ALGORITHMS[self.algo]
        common: dict[str, Any] = {"seed": self.seed, "verbose": self.verbose, "device": self.device}
        if self.fine_tune:
            earlier = algorithm.load(self.trained_agent, env, device=self.device)
            network: dict[str, Any] = {"policy": earlier.policy_class, "policy_kwargs": earlier.policy_kwargs}
            model = algorithm(env=env, tensorboard_log=self.tensorboard_log, **common, **hyperparams | network)
            model.policy.load_state_dict(earlier.policy.state_dict())
            return model
        assert self.saved_run is not None
        changes = {
            name: hyperparams[name] for name in (hyperparams.keys() & (self.custom_hyperparams or {})) - NETWORK_KEYS
        }
        if self.tensorboard_log is not None:
            changes["tensorboard_log"] = self.tensorboard_log
        common["seed"] = (self.seed + self.saved_run.steps_done) % 2**31  # Not the same arenas over again.
        model = algorithm.load(self.trained_agent, env, **common, **changes)
        if isinstance(model, HybridSAC):
            restore_replay_buffer(model, Path(self.trained_agent).with_name(BUFFER_FILE))
        return model

    def learn(self, model: BaseAlgorithm) -> None:
        """As in the zoo, except that no way of stopping costs the model so far."""
        safety = SafetyCallback(lambda: self._save(model), lambda: self._save_buffer(model))
        options: dict[str, Any] = {"callback": [*self.callbacks, safety], "reset_num_timesteps": self.saved_run is None}
        if self.log_interval != -1:
            options["log_interval"] = self.log_interval if self.log_interval > 0 else None
        elif self.has_our_algorithm and hasattr(model, "rollout_buffer"):
            options["log_interval"] = max(self.n_timesteps // (model.n_steps * model.n_envs * _LOG_ENTRIES), 1)  # type: ignore[attr-defined]
        self._continue_tensorboard_curve(model)
        self._advise_on_heavy_preset(model)
        try:
            with safety.catching_signals():
                model.learn(self.n_timesteps, **options)
        except KeyboardInterrupt:
            pass
        except Exception:
            self.save_trained_model(model)
            raise
        finally:
            for callback in self.callbacks:
                if hasattr(callback, "pbar"):  # A progress bar that is still up hides the cursor.
                    callback.on_training_end()
            model.get_env().close()  # type: ignore[union-attr]
            self._open_envs.close()
        if self.has_our_algorithm and options.get("log_interval", 1) is not None:
            model.dump_logs()
        if safety.signal == signal.SIGTERM:
            self.save_trained_model(model)
            raise SystemExit(128 + signal.SIGTERM)

    def _advise_on_heavy_preset(self, model: BaseAlgorithm) -> None:
        compact = hyperparameters.compact_preset(self.config)
        if compact and model.device.type == "cpu":
            if isinstance(model, MemoryPPO):
                hours = estimate_seconds(model, self.n_timesteps) / 3600
                print(f"On this CPU the run will take about {hours:,.1f} hours.")
            print(f"This preset is meant for a GPU. --conf-file {compact} is made for a CPU.")

    def _continue_tensorboard_curve(self, model: BaseAlgorithm) -> None:
        """SB3 would go on in the newest folder, which may be another run's."""
        folder = getattr(model, "tensorboard_run", None)
        if self.saved_run and folder and model.tensorboard_log and Path(folder).parent == Path(model.tensorboard_log):
            model.set_logger(configure(folder, ["tensorboard", "stdout"] if self.verbose else ["tensorboard"]))

    def _save(self, model: BaseAlgorithm) -> None:
        if model.get_vec_normalize_env() is not None:
            with atomic_write(Path(self.params_path, "vecnormalize.pkl")) as file:
                pickle.dump(model.get_vec_normalize_env(), file)
        with atomic_write(self.model_path) as file:
            model.save(file)

    def _save_buffer(self, model: BaseAlgorithm) -> None:
        """Ours is kept for as long as the run is unfinished, and any for good with --save-replay-buffer."""
        is_needed = self.has_our_algorithm and model.num_timesteps < model._total_timesteps
        if hasattr(model, "save_replay_buffer") and (is_needed or self.save_replay_buffer):
            with atomic_write(self.buffer_path) as file:
                model.save_replay_buffer(file)
        else:
            self.buffer_path.unlink(missing_ok=True)

    def save_trained_model(self, model: BaseAlgorithm) -> None:
        self._save(model)
        self._save_buffer(model)
        print(f"The model, after {model.num_timesteps:,} steps, is in {self.model_path}")
        if self.has_our_algorithm and model.num_timesteps < model._total_timesteps:
            print(f"To go on with this run, add to the command: -i {self.model_path}")
        elif self.env_id == FOOD_COLLECTOR_ID:
            print(f"To score it: sb3-foodcollector evaluate {self.model_path}")

    def objective(self, trial: optuna.Trial) -> float:
        return run_trial(self, self._hyperparams, trial) if self.has_our_algorithm else super().objective(trial)
