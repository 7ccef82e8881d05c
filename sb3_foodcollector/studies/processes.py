"""Gives each run a process of its own, so that neither its numbers nor its crash can reach another run.

``python -m`` of this module is that process.
"""

import json
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from sb3_foodcollector.studies.plan import Outcome, Run

ATTEMPTS = 3
MAX_RUN_BYTES = 4_000_000_000
LOG_NAME = "train.log"
_POLL_SECONDS = 0.1


def execute(run: Run, device: str, threads: int, scratch: Path | None, is_abandoned: Callable[[], bool]) -> Outcome:
    """A run whose process is killed starts again from step 0, because a resumed one would give other numbers."""
    for _ in range(ATTEMPTS):
        with tempfile.TemporaryDirectory(prefix=f"{run.id}-", dir=scratch, ignore_cleanup_errors=True) as name:
            folder = Path(name)
            (folder / "files").mkdir()
            (folder / "job.pkl").write_bytes(pickle.dumps((run, device, threads)))
            status = _run_process(folder, threads, is_abandoned)
            if is_abandoned():
                return Outcome(error="The study was stopped.")
            files = _read_files(folder / "files")
            if (folder / "outcome.json").exists():
                return Outcome(**json.loads((folder / "outcome.json").read_bytes()), files=files)
    return Outcome(
        error=f"Its process died {ATTEMPTS} times, last with status {status}. If memory is short, use fewer workers.",
        files=files,
    )


def _run_process(folder: Path, threads: int, is_abandoned: Callable[[], bool]) -> int | None:
    command = [sys.executable, "-u", "-m", __name__, str(folder), str(os.getpid())]
    limits = {f"{library}_NUM_THREADS": str(threads) for library in ("OMP", "MKL", "OPENBLAS")}
    # The hash seed fixes the order of sets, which an env's code may depend on.
    environment = os.environ | limits | {"PYTHONHASHSEED": "0", "PYTHONIOENCODING": "utf-8"}
    with (
        (folder / "files" / LOG_NAME).open("wb") as log,
        subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment) as process,
    ):
        try:
            while process.returncode is None and not is_abandoned():
                with suppress(subprocess.TimeoutExpired):
                    process.wait(_POLL_SECONDS)
        finally:
            process.kill()
    return process.returncode


def _read_files(folder: Path) -> dict[str, bytes]:
    """Smallest first, up to the limit. The log names what is left out."""
    files, room = {}, MAX_RUN_BYTES
    for size, path in sorted((path.stat().st_size, path) for path in folder.rglob("*") if path.is_file()):
        name, room = path.relative_to(folder).as_posix(), room - size
        if room >= 0:
            files[name] = path.read_bytes()
        else:
            note = f"{name} was not kept: a run's files are limited to {MAX_RUN_BYTES:,} bytes.\n"
            files[LOG_NAME] = files.get(LOG_NAME, b"") + note.encode()
    return files


def describe_error(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"


def _end_with_parent(parent: int, folder: Path) -> None:
    with suppress(psutil.NoSuchProcess):
        psutil.Process(parent).wait()
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


def _do_job(folder: Path) -> None:
    try:
        from sb3_foodcollector.studies.training import train

        run, device, threads = pickle.loads((folder / "job.pkl").read_bytes())
        outcome: dict[str, object] = {"result": train(run, folder / "files", device, threads)}
    except Exception as error:
        traceback.print_exc()
        outcome = {"error": describe_error(error)}
    (folder / "outcome.partial").write_text(json.dumps(outcome), "utf-8")
    (folder / "outcome.partial").replace(folder / "outcome.json")


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, args=(int(sys.argv[2]), Path(sys.argv[1])), daemon=True).start()
    _do_job(Path(sys.argv[1]))
