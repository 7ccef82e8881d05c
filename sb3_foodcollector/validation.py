"""Checks of the options that users type, with errors that name the option and the remedy."""

import difflib
import inspect
import math
from annotationlib import Format
from collections.abc import Iterable
from numbers import Integral, Real

import numpy as np
import psutil

MAX_WIDTH = 4096
MAX_LAYERS = 48


def check_names(given: Iterable[str], known: Iterable[str], owner: str) -> None:
    """Refuse the first of ``given`` that ``owner`` doesn't know, and name the nearest one that it does."""
    known = sorted(known)
    for name in given:
        if name not in known:
            nearest = difflib.get_close_matches(str(name), known, n=1)
            hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
            raise ValueError(f"{owner} has no option {name!r}.{hint} Its options are: {', '.join(known)}.")


def option_names(cls: type) -> set[str]:
    """The keywords that a constructor takes, following ``**kwargs`` up through its parents."""
    names: set[str] = set()
    for owner in cls.__mro__:
        if "__init__" in vars(owner):
            # A subclass may be annotated with names that only a type checker imports.
            signature = inspect.signature(vars(owner)["__init__"], annotation_format=Format.FORWARDREF)
            parameters = list(signature.parameters.values())[1:]
            names |= {each.name for each in parameters if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)}
            if not any(each.kind is each.VAR_KEYWORD for each in parameters):
                break
    return {name for name in names if not name.startswith("_")}


def check_choice(name: str, value: object, choices: Iterable[object]) -> None:
    choices = list(choices)
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_flag(name: str, value: object) -> None:
    """Refuse text such as ``"False"``, which Python would take as true."""
    check_choice(name, value, (True, False))


def check_count(name: str, value: object, low: int, high: float = math.inf) -> None:
    if isinstance(value, bool | np.bool_) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ValueError(f"{name} must be a whole number {_describe_range(low, high)}, not {value!r}.")


def check_number(name: str, value: object, low: float, high: float = math.inf) -> None:
    if not isinstance(value, Real) or not low <= float(value) <= high:
        raise ValueError(f"{name} must be a number {_describe_range(low, high)}, not {value!r}.")


def check_transformer_sizes(width: int, n_layers: int, n_heads: int) -> None:
    check_count("width", width, 1, MAX_WIDTH)
    check_count("n_layers", n_layers, 1, MAX_LAYERS)
    divisors = [n for n in range(1, width + 1) if width % n == 0]
    check_choice(f"n_heads, which must divide width={width},", n_heads, divisors)


def check_fits_memory(n_bytes: float, what: str, remedy: str) -> None:
    """Refuse an allocation that is larger than this machine's memory, before it is made."""
    total = psutil.virtual_memory().total
    if n_bytes > total:
        raise ValueError(
            f"{what} needs {n_bytes / 1e9:,.1f} GB of memory and this machine has {total / 1e9:.1f} GB. {remedy}"
        )


def _describe_range(low: float, high: float) -> str:
    return f"of at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
