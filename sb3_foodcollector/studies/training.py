"""Trains and scores one run with the zoo's experiment manager."""

import argparse
import copy
import hashlib
import io
import math
import platform
import sys
import tempfile
import time
from contextlib import closing, redirect_stdout
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any

import gymnasium as gym
import torch as th
import yaml
from gymnasium.envs.registration import load_env_creator
from rl_zoo3.exp_manager import ExperimentManager
from rl_zoo3.utils import ALGOS
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.utils import set_random_seed

import sb3_foodcollector
from sb3_foodcollector.studies.curves import CurveRecorder
from sb3_foodcollector.studies.plan import Run
from sb3_foodcollector.studies.scoring import describe_env, score
from sb3_foodcollector.validation import check_names, option_names
from sb3_foodcollector.yaml_files import read_yaml
from sb3_foodcollector.zoo import hyperparameters
from sb3_foodcollector.zoo.manager import Manager

_LIBRARIES = ("sb3_foodcollector", "rl_zoo3", "stable_baselines3", "torch", "gymnasium", "numpy", "numba")


def zoo_entry(algo: str, env: str, gym_packages: list[str], preset: str | None, folder: Path) -> dict[str, Any]:
    """What ``rl_zoo3.train --conf-file PRESET`` would start from. A preset's path is relative to ``folder``."""
    _register(gym_packages)
    check_names([algo], ALGOS, "algo")
    try:
        gym.spec(env)
    except gym.error.Error as error:
        raise ValueError(f"{error} If a package registers {env}, name it under gym_packages.") from None
    if preset is None:
        config = ExperimentManager(argparse.Namespace(), algo, env, "").config
    elif preset.endswith((".yml", ".yaml")):
        config = str(folder / preset)
    else:
        presets = [path.stem for path in (hyperparameters.FOLDER / "presets").glob("*.yml")]
        check_names([preset], presets, "preset, unless it is the path of a .yml file,")
        config = str(hyperparameters.find_config(algo, preset))
    entries = read_yaml(config)
    key = "atari" if env not in entries and ExperimentManager.is_atari(env) else env
    if preset is None and not entries.keys() & {key, "default"}:
        return {}  # The study file has to say it all.
    return hyperparameters.read_entry(config, key)


def rehearse(run: Run) -> list[str]:
    """Build the run's env and model, and score that untrained model for an episode. Returns the figures' names."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, redirect_stdout(io.StringIO()):
        try:
            manager, model = _set_up(run, Path(folder), "cpu")
            with closing(model.get_env()):  # type: ignore[type-var]
                return list(score(run, manager, model, episodes=1)[0])
        except TypeError as error:
            _name_the_nearest_option(run, str(error))
            raise


def _name_the_nearest_option(run: Run, message: str) -> None:
    """Other libraries' constructors refuse an unknown option without saying what was meant."""
    policy = ALGOS[run.algo].policy_aliases.get(run.hyperparams["policy"])
    maker = gym.spec(run.env).entry_point
    for owner, options in (
        (policy, run.hyperparams.get("policy_kwargs")),
        (load_env_creator(maker) if isinstance(maker, str) else maker, _evaluation_env_kwargs(run)),
    ):
        if isinstance(owner, type) and isinstance(options, dict):
            check_names([name for name in options if repr(name) in message], option_names(owner), owner.__name__)


def train(run: Run, folder: Path, device: str, threads: int) -> dict[str, Any]:
    """Leaves the zoo's files in ``folder``, and returns the result as JSON data."""
    versions = software_versions()
    th.set_num_threads(threads)
    manager, model = _set_up(run, folder, device, tensorboard_log=str(folder / "tensorboard"))
    recorder = CurveRecorder(manager.n_timesteps)
    manager.callbacks.append(recorder)
    start, cpu_start = time.perf_counter(), time.process_time()
    manager.learn(model)
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    recorder.record()
    model.tensorboard_log = None  # The folder is about to move.
    manager.save_trained_model(model)
    if model.num_timesteps < manager.n_timesteps:
        raise RuntimeError(f"Training was stopped after {model.num_timesteps:,} of {manager.n_timesteps:,} steps.")
    figures, scored_on = score(run, manager, model, run.evaluation["episodes"])
    return {
        "figures": {name: value if math.isfinite(value) else None for name, value in figures.items()},
        "trained_on": describe_env(run.env, run.hyperparams["env_kwargs"]),
        "scored_on": scored_on,
        "steps": model.num_timesteps,
        "seconds": round(seconds, 3),
        "cpu_seconds": round(cpu_seconds, 3),
        "model": Path(manager.save_path, f"{manager.env_name}.zip").relative_to(folder).as_posix(),
        "versions": versions,
        "machine": {
            "platform": f"{platform.system()} {platform.machine()}",
            "device": str(model.device),
            "threads": threads,
        },
        "curve": recorder.curve,
    }


def software_versions() -> dict[str, str]:
    """With a digest of our code, because a checkout changes while its version stays."""
    package = Path(sb3_foodcollector.__file__).parent
    sources = sorted(path.read_text("utf-8") for path in package.rglob("*.py"))
    digest = hashlib.sha256("".join(sources).encode()).hexdigest()[:8]
    libraries = {name: version(name) for name in _LIBRARIES}
    libraries["torch"] = str(th.__version__)  # The metadata of PyPI's wheel leaves out which build it is.
    return {"python": platform.python_version(), "source": digest} | libraries


def _set_up(run: Run, folder: Path, device: str, tensorboard_log: str = "") -> tuple[ExperimentManager, BaseAlgorithm]:
    """The steps of ``rl_zoo3.train``, whose command line has no way to ask for the model and its envs."""
    _register(run.gym_packages)
    set_random_seed(run.seed)
    hyperparams = copy.deepcopy(run.hyperparams)
    env_kwargs = hyperparams["env_kwargs"]
    config = folder / "the-study.yml"  # The zoo insists on a file. The settings may hold classes, so none goes in it.
    config.write_text(yaml.safe_dump({run.env: {}}), "utf-8")
    manager = ExperimentManager(
        argparse.Namespace(algo=run.algo, env=run.env, seed=run.seed, env_kwargs=env_kwargs),
        run.algo,
        run.env,
        str(folder),
        tensorboard_log,
        eval_freq=-1,
        hyperparams=hyperparams,
        env_kwargs=env_kwargs,
        eval_env_kwargs=_evaluation_env_kwargs(run),
        seed=run.seed,
        log_interval=-1,
        device=device,
        config=str(config),
    )
    if isinstance(manager, Manager):
        manager.exact_options.clear()
    experiment = manager.setup_experiment()
    assert experiment is not None
    config.unlink()
    return manager, experiment[0]


def _evaluation_env_kwargs(run: Run) -> dict[str, Any]:
    return run.hyperparams["env_kwargs"] | run.evaluation["env_kwargs"]


def _register(gym_packages: list[str]) -> None:
    sb3_foodcollector.register()
    if "" not in sys.path:
        sys.path.append("")  # Users' own modules are found in the current folder, as with python -m rl_zoo3.train.
    for name in ("rl_zoo3.import_envs", *gym_packages):
        import_module(name)
