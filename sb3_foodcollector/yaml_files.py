"""Reads the YAML files that users write."""

import re
from pathlib import Path
from typing import Any

import yaml

MAX_BYTES = 1_000_000
_EXPONENT_TAG = "!exponent"


class _Loader(yaml.SafeLoader):
    """Reads ``5e-5`` and ``1e6`` as numbers, which YAML 1.1 does not, and refuses a key that is given twice."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise yaml.MarkedYAMLError(
                    problem=f"{key.value!r} is given twice; keep one", problem_mark=key.start_mark
                )
            seen.add(key.value)
        return super().construct_mapping(node, deep)

    def construct_exponent(self, node: yaml.ScalarNode) -> float:
        number = float(node.value)
        return int(number) if number.is_integer() else number


_Loader.add_implicit_resolver(_EXPONENT_TAG, re.compile(r"^[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), list("-+.0123456789"))
_Loader.add_constructor(_EXPONENT_TAG, _Loader.construct_exponent)


def read_yaml(path: str | Path) -> dict[Any, Any]:
    """The mapping in a UTF-8 or UTF-16 file, with or without a byte order mark."""
    path = Path(path)
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(
            f"'{path}' is larger than {MAX_BYTES:,} bytes, the limit for a YAML file. Is it the right file?"
        )
    try:
        with path.open("rb") as file:
            content = yaml.load(file, _Loader)
    except yaml.YAMLError as error:
        raise ValueError(f"'{path}' is not valid YAML. Save it as UTF-8, indented with spaces.\n{error}") from None
    if not isinstance(content, dict):
        raise ValueError(f"'{path}' must hold lines of the form 'name: value'.")
    return content
