"""SB3 stores lambdas, and what a script defines itself, as bytecode. Running another Python's crashes this one."""

import base64
import io
import re
import sys
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

_SCHEDULES = {"learning_rate", "lr_schedule", "clip_range", "clip_range_vf"}
_CLOUDPICKLED_FUNCTION = b"_make_function"


@dataclass(frozen=True)
class LostSchedule:
    """Lets a model be built and play, but not train. Saved models may pickle this class by path."""

    problem: str

    def __call__(self, progress_remaining: float) -> float:
        if progress_remaining < 1:
            raise ValueError(self.problem)
        return 0.0


def without_foreign_code(
    file: Path | io.BufferedIOBase, data: dict[str, Any], custom_objects: dict[str, Any] | None
) -> dict[str, Any]:
    """``custom_objects`` for SB3's ``load``, with a stand-in for each schedule that this Python can't run.

    :param data: The file's JSON part.
    """
    replacements = dict(custom_objects or {})
    for name, python in _foreign_code(file, data):
        problem = (
            f"This model's {name} holds code that only Python {python} can run. "
            f"Give it again, as in load_model(path, custom_objects={{'{name}': ...}})."
        )
        if name not in replacements and name not in _SCHEDULES:
            raise ValueError(problem)
        replacements.setdefault(name, LostSchedule(problem))
    return replacements


def _foreign_code(file: Path | io.BufferedIOBase, data: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Each entry that holds another Python's bytecode, and that Python's version."""
    with zipfile.ZipFile(file) as archive:
        system = archive.read("system_info.txt").decode() if "system_info.txt" in archive.namelist() else ""
    python = re.search(r"Python: (\d+\.\d+)", system)
    if python and not sys.version.startswith(f"{python[1]}."):
        for name, entry in data.items():
            if isinstance(entry, dict) and _CLOUDPICKLED_FUNCTION in base64.b64decode(entry.get(":serialized:", "")):
                yield name, python[1]
