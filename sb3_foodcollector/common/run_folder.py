"""Reads what the zoo saves beside a model: the settings of its env, which are not in the model's file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml


@dataclass(frozen=True)
class RunFolder:
    """
    :param path: Holds ``config.yml``, ``args.yml`` and any ``vecnormalize.pkl``.
    :param config: The run's hyperparameters.
    :param arguments: Those of its command.
    """

    path: Path
    config: dict[str, Any]
    arguments: dict[str, Any]

    @classmethod
    def beside(cls, model_file: Path) -> RunFolder | None:
        folders = [
            path.parent for path in model_file.parent.glob("*/config.yml") if path.with_name("args.yml").exists()
        ]
        if len(folders) != 1:
            return None
        # The zoo writes Python objects there. They are trusted like the model beside them, which is a pickle.
        config, arguments = (
            dict(yaml.unsafe_load((folders[0] / name).read_bytes())) for name in ("config.yml", "args.yml")
        )
        return cls(folders[0], config, arguments)

    def vec_env_wrappers(self) -> dict[str, dict[str, Any]]:
        """The options of each, by its class's name."""
        listed = self.config.get("vec_env_wrapper") or []
        entries = [
            each if isinstance(each, dict) else {each: {}}
            for each in (listed if isinstance(listed, list) else [listed])
        ]
        return {
            getattr(wrapper, "__name__", str(wrapper)).rpartition(".")[2]: options
            for entry in entries
            for wrapper, options in entry.items()
        }
