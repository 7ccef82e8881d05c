"""Reads and checks a study file."""

import math
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sb3_foodcollector.envs.registry import FOOD_COLLECTOR_ID
from sb3_foodcollector.studies.plan import MAIN_FIGURE, Outline, Question, Run, Study
from sb3_foodcollector.studies.training import zoo_entry
from sb3_foodcollector.validation import check_count, check_flag, check_names, check_number
from sb3_foodcollector.yaml_files import read_yaml
from sb3_foodcollector.zoo.hyperparameters import check_entry, merged

MAX_ARMS = 200
MAX_SEEDS = 100
MAX_QUESTIONS = 100
MAX_RETURNS = 20
MAX_EPISODES = 10_000
MAX_NAME_LENGTH = 200
_LARGEST_SEED = 2**31 - 1

_STUDY_KEYS = ("title", "seeds", "arms", "questions", "returns")
_ARM_DEFAULTS: dict[str, Any] = {
    "algo": "ppo_transformer",
    "env": FOOD_COLLECTOR_ID,
    "gym_packages": [],
    "preset": None,
}
_ARM_KEYS = (*_ARM_DEFAULTS, "hyperparams", "evaluation")
_EVALUATION_DEFAULTS: dict[str, Any] = {"episodes": 20, "seed": 42, "deterministic": None, "env_kwargs": {}}


def read_study(path: Path) -> Study:
    content = read_yaml(path)
    check_names(content, (*_STUDY_KEYS, *_ARM_KEYS), "A study file")
    seeds = _seeds(content.get("seeds", 5))
    arms: dict[str, list[Run]] = {}
    for name, options in _named("arms", content.get("arms"), MAX_ARMS).items():
        with _naming(f"Arm {name!r}"):
            settings = _arm_settings([content, _mapping("An arm", options, _ARM_KEYS)], path.parent)
            arms[name] = [Run(**settings, seed=seed) for seed in seeds]
            _ = arms[name][0].id  # Refuses settings that cannot be recorded.
    if not arms:
        raise ValueError(f"'{path}' has no arms. Add a line 'arms:' and, indented below it, a line 'NAME:' for each.")
    outline = Outline(
        _text("title", content.get("title", path.stem)),
        {name: [run.id for run in runs] for name, runs in arms.items()},
        _questions(content.get("questions"), list(arms)),
        _returns(content.get("returns")),
    )
    return Study(outline, {run.id: run for same_seed in zip(*arms.values(), strict=True) for run in same_seed})


@contextmanager
def _naming(place: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{place}: {error}") from error


def _arm_settings(layers: list[dict[str, Any]], folder: Path) -> dict[str, Any]:
    """The preset, then what the file says for all arms, then what it says for this one."""
    chosen = _ARM_DEFAULTS | layers[0] | layers[1]
    algo, env = _text("algo", chosen["algo"]), _text("env", chosen["env"])
    packages = [_text("A package", name) for name in _as_list(chosen["gym_packages"])]
    preset = None if chosen["preset"] is None else _text("preset", chosen["preset"])
    hyperparams, evaluation = zoo_entry(algo, env, packages, preset, folder), _EVALUATION_DEFAULTS
    for layer in layers:
        overrides = _mapping("hyperparams", layer.get("hyperparams"))
        try:
            hyperparams = merged(hyperparams, overrides)
        except (AttributeError, NameError, SyntaxError, TypeError) as error:
            raise ValueError(
                f"Options ending in _kwargs must hold lines of the form 'name: value'. ({error})"
            ) from None
        changes = _mapping("evaluation", layer.get("evaluation"), _EVALUATION_DEFAULTS)
        evaluation = merged(evaluation, changes | {"env_kwargs": _mapping("env_kwargs", changes.get("env_kwargs"))})
    check_entry(hyperparams, algo, env)
    check_number("n_timesteps", hyperparams["n_timesteps"], 1, 10**12)
    hyperparams["n_timesteps"] = int(hyperparams["n_timesteps"])
    hyperparams["env_kwargs"] = _mapping("env_kwargs", hyperparams.get("env_kwargs"))
    if hyperparams["env_kwargs"].get("editor") or evaluation["env_kwargs"].get("editor"):
        raise ValueError("A study starts many players, and the Editor is only one. Give a build as file_name.")
    check_count("The evaluation's episodes", evaluation["episodes"], 1, MAX_EPISODES)
    check_count("The evaluation's seed", evaluation["seed"], 0, _LARGEST_SEED)
    if evaluation["deterministic"] is not None:
        check_flag("deterministic", evaluation["deterministic"])
    return {"algo": algo, "env": env, "gym_packages": packages, "hyperparams": hyperparams, "evaluation": evaluation}


def _seeds(value: Any) -> list[int]:
    if not isinstance(value, list):
        check_count("seeds, unless it is a list such as [1, 2, 3],", value, 1, MAX_SEEDS)
        return list(range(value))
    check_count("The number of seeds", len(value), 1, MAX_SEEDS)
    for seed in value:
        check_count("A seed", seed, 0, _LARGEST_SEED)
    if len(set(value)) < len(value):
        raise ValueError(f"seeds has a seed twice, which would count one run as two: {value}. Keep each once.")
    return value


def _questions(value: Any, arms: list[str]) -> list[Question]:
    asked = _named("questions", value, MAX_QUESTIONS)
    if not asked and len(arms) > 1:
        asked = {"Each arm against the first": None}
    questions = []
    for title, given in asked.items():
        with _naming(f"Question {title!r}"):
            options = _mapping("A question", given, ("reference", "arms", "figures"))
            reference = _text("reference", options.get("reference", arms[0]))
            named = [_text("An arm's name", arm) for arm in _as_list(options.get("arms", arms))]
            check_names([reference, *named], arms, "'arms'")
            others = [arm for arm in dict.fromkeys(named) if arm != reference]
            figures = [_text("A figure", name) for name in _as_list(options.get("figures", MAIN_FIGURE))]
            if not (others and figures):
                raise ValueError(f"It compares nothing. Name a figure, and an arm besides {reference!r}.")
            questions.append(Question(title, reference, others, list(dict.fromkeys(figures))))
    return questions


def _returns(value: Any) -> list[float]:
    returns = _as_list(value)
    check_count("The number of returns", len(returns), 0, MAX_RETURNS)
    for each in returns:
        check_number("Each of returns", each, -math.inf)
    return sorted(set(returns))


def _mapping(what: str, value: Any, keys: Iterable[str] | None = None) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        raise ValueError(f"{what} must hold indented lines of the form 'name: value', with a space after the colon.")
    if keys is not None:
        check_names(value or {}, keys, what)
    return value or {}


def _named(what: str, value: Any, most: int) -> dict[str, Any]:
    entries = _mapping(what, value)
    check_count(f"The number of {what}", len(entries), 0, most)
    return {_text(f"A name under {what}", name): entry for name, entry in entries.items()}


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _text(what: str, value: Any) -> str:
    if isinstance(value, list | dict):
        raise ValueError(f"{what} must be one piece of text, not a list or a mapping.")
    if not isinstance(value, str):
        raise ValueError(f"{what} must be text, and YAML reads this one as {value!r}. Put it in quotes.")
    if not 0 < len(value.strip()) <= MAX_NAME_LENGTH or any(unicodedata.category(c) in ("Cc", "Cs") for c in value):
        raise ValueError(f"{what} must be one line of 1 to {MAX_NAME_LENGTH} characters, not {value[:60]!r}.")
    return value
