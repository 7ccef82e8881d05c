"""Model files: written whole or not at all, and self-describing."""

import io
import json
import os
import secrets
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

import torch as th
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.type_aliases import GymEnv

from sb3_foodcollector.common.frame_stack import frame_stack_of
from sb3_foodcollector.common.stored_code import without_foreign_code
from sb3_foodcollector.spaces import ActionLayout
from sb3_foodcollector.validation import check_names, option_names

FORMAT_VERSION = 1
PRETRAINED = Path(__file__).parents[1] / "pretrained.zip"

ModelFile = str | Path | io.BufferedIOBase


@contextmanager
def atomic_write(path: Path) -> Iterator[io.BufferedWriter]:
    """Open a file beside ``path`` that takes its place only once it is complete and on the disk."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def with_zip_suffix(path: str | Path) -> Path:
    """Where SB3 would save."""
    return Path(path) if Path(path).suffix else Path(f"{path}.zip")


def find_model_file(path: str | Path) -> Path:
    """The file with or without ``.zip``. ``"pretrained"`` is the one that ships, unless a path has that name."""
    for candidate in (Path(path), Path(f"{path}.zip")):
        if candidate.is_file():
            return candidate
    if path == PRETRAINED.stem and not Path(path).exists():
        return PRETRAINED
    remedy = "It is a folder: name the .zip file in it." if Path(path).is_dir() else "Check the path."
    raise FileNotFoundError(f"There is no model file at '{path}'. {remedy}")


def read_model_data(source: ModelFile) -> dict[str, Any]:
    """The JSON part of a model file, once the whole file is known to be sound. Nothing is unpickled."""
    try:
        with zipfile.ZipFile(source if isinstance(source, io.BufferedIOBase) else find_model_file(source)) as archive:
            if (damaged := archive.testzip()) is not None:
                raise zipfile.BadZipFile(f"{damaged} fails its checksum")
            data = json.loads(archive.read("data"))
    except (zipfile.BadZipFile, zlib.error, KeyError, json.JSONDecodeError) as error:
        raise ValueError(
            f"'{source}' is cut off, damaged or not an SB3 model file ({error}). "
            "Copy it again, or use another checkpoint."
        ) from error
    if data.get("format_version", 0) > FORMAT_VERSION:
        raise ValueError(
            f"'{source}' has format version {data['format_version']}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade sb3_foodcollector."
        )
    return data


class SelfDescribingModel(BaseAlgorithm):
    """Saves atomically, with a format version, the algorithm's name, the action layout and the env's settings."""

    algorithm_name: str
    """The name that the zoo knows it by."""

    env_settings: dict[str, Any] | None = None
    """The settings of the env that it was last given, if that env declares any."""

    def _setup_learn(self, *args: Any, **kwargs: Any) -> tuple[int, BaseCallback]:
        setup = super()._setup_learn(*args, **kwargs)
        self.tensorboard_run = self.logger.dir if self.tensorboard_log else None  # For a resumed run to write to.
        return setup

    def save(self, path: ModelFile, exclude: Iterable[str] | None = None, include: Iterable[str] | None = None) -> None:
        for name, weights in self.policy.state_dict().items():
            if not weights.isfinite().all():
                raise FloatingPointError(
                    f"The model was not saved, because {name} is not finite. Go back to a checkpoint."
                )
        if self.env is not None:
            self.frame_stack = frame_stack_of(self.env)
        if self.env is not None and self.env.has_attr("env_settings"):
            self.env_settings = self.env.get_attr("env_settings", 0)[0]
        # SB3 saves the instance's own attributes.
        self.format_version, self.algorithm_name = FORMAT_VERSION, type(self).algorithm_name
        self.action_layout = json.loads(json.dumps(asdict(ActionLayout.of(self.action_space))))
        if isinstance(path, io.BufferedIOBase):
            super().save(path, exclude, include)
            return
        with atomic_write(with_zip_suffix(path)) as file:
            super().save(file, exclude, include)

    @classmethod
    def load(
        cls,
        path: ModelFile,
        env: GymEnv | None = None,
        device: th.device | str = "auto",
        custom_objects: dict[str, Any] | None = None,
        *args: Any,
        **kwargs: Any,
    ) -> Self:
        """As in SB3, but a damaged file, another algorithm's file and a misspelt option are named as such."""
        data = read_model_data(path)
        if data.get("algorithm_name") != cls.algorithm_name:
            raise ValueError(f"'{path}' was not saved by {cls.__name__}. load_model(path) finds the right class.")
        load_options = {"env", "device", "custom_objects", "print_system_info", "force_reset"}
        check_names(kwargs, option_names(cls) | load_options, f"{cls.__name__}.load")
        file = path if isinstance(path, io.BufferedIOBase) else find_model_file(path)
        return super().load(file, env, device, without_foreign_code(file, data, custom_objects), *args, **kwargs)
