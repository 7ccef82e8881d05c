"""What a study consists of. Workers of a cluster receive these."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

MAIN_FIGURE = "J_mean"
MAX_CONFIG_CHARACTERS = 100_000


@dataclass(frozen=True)
class Run:
    """One training and its evaluation.

    :param hyperparams: The whole zoo entry, so that a worker needs neither the preset nor the study file.
    :param evaluation: ``episodes``, ``seed``, ``deterministic`` and ``env_kwargs``.
    """

    algo: str
    env: str
    gym_packages: list[str]
    hyperparams: dict[str, Any]
    evaluation: dict[str, Any]
    seed: int

    @cached_property
    def config(self) -> dict[str, Any]:
        """The run as JSON data."""
        names = ("algo", "env", "gym_packages", "hyperparams", "evaluation", "seed")
        text = ""
        # Piece by piece, because a few YAML aliases can stand for gigabytes.
        for piece in json.JSONEncoder(default=_class_name).iterencode({name: getattr(self, name) for name in names}):
            text += piece
            if len(text) > MAX_CONFIG_CHARACTERS:
                raise ValueError(f"Its settings exceed the limit of {MAX_CONFIG_CHARACTERS:,} characters.")
        return json.loads(text)

    @cached_property
    def id(self) -> str:
        """Changes with any setting, and not with the arm's name."""
        digest = hashlib.sha256(json.dumps(self.config, sort_keys=True).encode()).hexdigest()
        return f"seed{self.seed}-{digest[:16]}"


def _class_name(value: object) -> str:
    """Merging a zoo entry such as ``dict(activation_fn=nn.ReLU)`` leaves a class among the settings."""
    if not isinstance(value, type):
        raise ValueError(f"{value!r} cannot be recorded as a setting. If it is meant as text, put it in quotes.")
    return f"{value.__module__}.{value.__qualname__}"


@dataclass(frozen=True)
class Question:
    """Compares each of ``arms`` with ``reference``, on each of ``figures``."""

    title: str
    reference: str
    arms: list[str]
    figures: list[str]


@dataclass(frozen=True)
class Outline:
    """All that a report needs to know of a study.

    :param arms: The ids of each arm's runs.
    :param returns: The report gives the steps that training took to reach each of these.
    """

    title: str
    arms: dict[str, list[str]]
    questions: list[Question]
    returns: list[float]

    @property
    def n_comparisons(self) -> int:
        """Two questions that make the same comparison make one."""
        return len(
            {
                (frozenset((question.reference, arm)), figure)
                for question in self.questions
                for arm in question.arms
                for figure in question.figures
            }
        )


@dataclass(frozen=True)
class Study:
    outline: Outline
    runs: dict[str, Run]
    """By id. Arms with the same settings share their runs."""


@dataclass(frozen=True)
class Outcome:
    """What comes back from a run: its ``result`` or else an ``error``, and the files that it wrote."""

    result: dict[str, Any] | None = None
    error: str | None = None
    files: dict[str, bytes] = field(default_factory=dict)
