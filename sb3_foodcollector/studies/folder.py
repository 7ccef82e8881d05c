"""A study's folder. No name that a user gave is ever part of a path in it."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from sb3_foodcollector.common.saving import atomic_write
from sb3_foodcollector.studies.plan import Outcome, Outline, Question, Run

FORMAT_VERSION = 1


class StudyFolder:
    """``study.json`` lists the runs. A run is finished once its folder under ``runs`` has ``result.json``."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.scratch = path / "runs" / "in-progress"

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps a second command out, and clears away what a killed one left half done."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".lock", blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise RuntimeError(f"A study is running in '{self.path}'. Wait for it, or give another --folder.") from None
        try:
            shutil.rmtree(self.scratch, ignore_errors=True)
            self.scratch.mkdir(parents=True, exist_ok=True)
            yield
        finally:
            shutil.rmtree(self.scratch, ignore_errors=True)
            lock.release()

    def write_outline(self, outline: Outline) -> None:
        _write_record(self.path / "study.json", asdict(outline))

    def read_outline(self) -> Outline:
        record = _read_record(self.path / "study.json", "Run the study again, which redoes nothing finished.")
        if record is None:
            raise FileNotFoundError(
                f"'{self.path}' is not a study's folder: it has no study.json. "
                "Give the folder that 'sb3-foodcollector study' names when it starts."
            )
        questions = [Question(**question) for question in record["questions"]]
        return Outline(record["title"], record["arms"], questions, record["returns"])

    def run_folder(self, run_id: str) -> Path:
        return self.path / "runs" / run_id

    def write_outcome(self, run: Run, outcome: Outcome) -> None:
        folder = self.run_folder(run.id)
        shutil.rmtree(folder, ignore_errors=True)  # An earlier failure.
        for name, content in outcome.files.items():
            with atomic_write(folder / name) as file:
                file.write(content)
        if outcome.result is None:
            _write_record(folder / "failure.json", {"config": run.config, "error": outcome.error})
        else:
            _write_record(folder / "result.json", {"config": run.config} | outcome.result)

    def read_result(self, run_id: str) -> dict[str, Any] | None:
        return _read_record(self.run_folder(run_id) / "result.json", "Delete it, and the study trains that run again.")

    def read_error(self, run_id: str) -> str | None:
        record = _read_record(self.run_folder(run_id) / "failure.json", "Delete it.")
        return None if record is None else record["error"]


def _write_record(path: Path, content: dict[str, Any]) -> None:
    with atomic_write(path) as file:
        file.write(json.dumps({"format_version": FORMAT_VERSION} | content).encode() + b"\n")


def _read_record(path: Path, remedy: str) -> dict[str, Any] | None:
    if not path.is_file():
        return None
    try:
        record = json.loads(path.read_bytes())
        is_newer = record["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError) as error:
        raise ValueError(f"'{path}' is damaged ({error}). {remedy}") from None
    if is_newer:
        raise ValueError(
            f"'{path}' has format version {record['format_version']}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade sb3_foodcollector."
        )
    return record
