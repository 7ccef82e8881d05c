"""Finds, reads, merges and checks the hyperparameters of a run."""

import importlib
import re
import runpy
from pathlib import Path
from typing import Any

import torch as th
from rl_zoo3.utils import ALGOS

from sb3_foodcollector.envs.registry import FOOD_COLLECTOR_ID, VEC_ENV_MAKERS
from sb3_foodcollector.validation import check_choice, check_count, check_names, check_number, option_names
from sb3_foodcollector.yaml_files import read_yaml

_PACKAGE = Path(__file__).parents[1]
# A wheel has the YAMLs inside the package. A clone, which Python prefers when run from it, has them beside it.
FOLDER = _PACKAGE / "hyperparams" if (_PACKAGE / "hyperparams").is_dir() else _PACKAGE.parent / "hyperparams"

ZOO_KEYS = {
    *("n_envs", "n_timesteps", "normalize", "frame_stack", "callback", "noise_type", "noise_std"),
    *("env_kwargs", "env_wrapper", "vec_env_wrapper", "monitor_kwargs", "fine_tune"),
}
_SET_BY_THE_COMMAND = {"env", "seed", "verbose", "device", "tensorboard_log"}


def find_config(algo: str, config: str | None) -> str | None:
    """The file that ``--conf-file`` means: a preset by its name, or with nothing given our YAML for the algorithm."""
    ours = FOLDER / f"{algo}.yml" if config is None else FOLDER / "presets" / f"{Path(config).name}.yml"
    return str(ours) if ours.is_file() and not (config and Path(config).name != config) else config


def compact_preset(config: str) -> str | None:
    """If ``config`` is a preset that is too heavy for a CPU, the name of its compact form."""
    compact = FOLDER / "presets" / f"{Path(config).stem}-compact.yml"
    return compact.stem if Path(config).parent == compact.parent and compact.is_file() else None


def read_entry(config: str, env_id: str) -> dict[str, Any]:
    """The entry for an env, or else the ``default`` entry, in any of the zoo's three kinds of configuration."""
    if config.endswith((".yml", ".yaml")):
        entries = read_yaml(config)
    elif config.endswith(".py"):
        entries = runpy.run_path(config)["hyperparams"]
    else:
        try:
            entries = importlib.import_module(config).hyperparams
        except ModuleNotFoundError as error:
            presets = ", ".join(sorted(path.stem for path in (FOLDER / "presets").glob("*.yml")))
            raise ValueError(
                f"'{config}' is no .yml or .py file, no module ({error}) and none of the presets: {presets}."
            ) from None
    entry = entries.get(env_id, entries.get("default"))
    if not isinstance(entry, dict):
        raise ValueError(
            f"'{config}' has no settings under '{env_id}:' or 'default:'. Add them, indented below that line."
        )
    return dict(entry)


def merged(base: dict[str, Any], overrides: dict[str, Any] | None) -> dict[str, Any]:
    """``base`` with ``overrides`` laid over it. Nested options are merged too, so that one can be changed alone."""
    result = dict(base)
    for name, value in (overrides or {}).items():
        if name.endswith("_kwargs") and name in result and value is not None:
            value = merged(_as_mapping(result[name]), _as_mapping(value))
        result[name] = value
    return result


def _as_mapping(options: Any) -> dict[str, Any]:
    # The zoo lets such options be a Python expression, and a configuration is trusted like a script.
    return eval(options, {"th": th, "nn": th.nn}) if isinstance(options, str) else options or {}


def check_entry(entry: dict[str, Any], algo: str, env_id: str) -> None:
    """Refuse what the zoo would ignore, misread, or fail on only later."""
    check_names(entry, (option_names(ALGOS[algo]) - _SET_BY_THE_COMMAND) | ZOO_KEYS, algo)
    for name in ("policy", "n_timesteps"):
        if name not in entry:
            raise ValueError(f"The hyperparameters for {env_id} lack '{name}'. Add it.")
    if not isinstance(entry["policy"], type) and not re.fullmatch(r"\w+(\.\w+)+", str(entry["policy"])):
        check_choice("policy, unless it is a class's import path,", entry["policy"], ALGOS[algo].policy_aliases)
    check_number("n_timesteps", entry["n_timesteps"], 1)
    check_count("n_envs", entry.get("n_envs", 1), 1)
    for name in ("learning_rate", "clip_range", "clip_range_vf"):
        if isinstance(entry.get(name), str) and not entry[name].startswith("lin_"):
            raise ValueError(
                f"{name} must be a number or lin_NUMBER, not {entry[name]!r}. "
                "For a warm-up and a cosine, give a number and set warmup_steps and min_learning_rate."
            )
    if env_id in VEC_ENV_MAKERS and entry.get("env_wrapper"):
        raise ValueError(
            f"env_wrapper {entry['env_wrapper']} wraps one agent's env, and the agents of {env_id} share one VecEnv. "
            "Give a VecEnvWrapper under vec_env_wrapper instead."
        )
    if env_id == FOOD_COLLECTOR_ID and entry.get("frame_stack"):
        raise ValueError(
            "frame_stack would put the grids side by side. Use ppo_transformer's window, or vec_env_wrapper: "
            "[{stable_baselines3.common.vec_env.VecFrameStack: {n_stack: 4, channels_order: first}}]"
        )
