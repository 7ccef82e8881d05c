"""Finding, starting and stopping a built player."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from sb3_foodcollector.envs.unity import UnityError

_SUFFIXES = (".exe", ".x86_64", ".app")
_LOG_TAIL_BYTES = 1500


def find_executable(file_name: str | os.PathLike[str]) -> Path:
    """The program behind a build's path, given with or without its suffix, as its folder, or as a command."""
    given = Path(file_name).expanduser()
    found = [path for path in (given, *(Path(f"{given}{suffix}") for suffix in _SUFFIXES)) if os.path.exists(path)]  # noqa: PTH110
    if found and found[0].is_dir() and found[0].suffix != ".app":
        inside = (path for path in sorted(found[0].iterdir()) if path.suffix in _SUFFIXES)
        found = found[1:] or [path for path in inside if not path.name.startswith("UnityCrashHandler")]
    if found and found[0].suffix == ".app":
        found = sorted(found[0].glob("Contents/MacOS/[!.]*"))
    if found:
        return found[0].absolute()
    if command := shutil.which(file_name):
        return Path(command).absolute()
    raise FileNotFoundError(
        f"There is no Unity build at {os.fspath(file_name)!r} (looked from {Path.cwd()}). Give its .exe, .app or "
        ".x86_64. In --env-kwargs write forward slashes, as in 'D:/builds/food.exe': backslashes are read as escapes."
    )


class Process:
    """A running build. What it prints is kept, to explain a failure."""

    def __init__(self, executable: Path, arguments: Sequence[str]) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115
        # The player dials localhost, and would go through a proxy that the environment names.
        environment = os.environ | {"no_proxy": ",".join(filter(None, ["localhost", os.environ.get("no_proxy")]))}
        try:
            self._process = psutil.Popen(
                [str(executable), *arguments],
                stdin=subprocess.DEVNULL,
                stdout=self._log,
                stderr=subprocess.STDOUT,
                env=environment,
            )
        except OSError as error:
            self._log.close()
            remedy = (
                f'Make it executable: chmod +x "{executable}"'
                if isinstance(error, PermissionError)
                else "Was it built for this operating system?"
            )
            raise UnityError(f"Cannot run {executable}: {error.strerror}. {remedy}") from None

    def exit_code(self) -> int | None:
        return self._process.poll()

    def last_words(self) -> str:
        self._log.seek(max(self._log.seek(0, os.SEEK_END) - _LOG_TAIL_BYTES, 0))
        return self._log.read().decode(errors="replace").strip()

    def stop(self, patience: float) -> None:
        """Wait ``patience`` seconds for it to quit, then kill it and all that it started."""
        family: list[psutil.Process] = [self._process]
        with suppress(psutil.NoSuchProcess):
            family += self._process.children(recursive=True)
        psutil.wait_procs(family[:1], patience)
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        psutil.wait_procs(family[:1], 5)
        self._process.poll()
        self._log.close()
