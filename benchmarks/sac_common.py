"""What the SAC benchmarks share."""

import argparse
import io
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, redirect_stdout
from typing import Any

from rl_zoo3.exp_manager import ExperimentManager


@contextmanager
def from_the_zoo(algo: str, seed: int, params: dict[str, Any] | None = None) -> Iterator[tuple[Any, int]]:
    """The Food Collector model that ``rl_zoo3.train -params ...`` would train, and its number of steps."""
    options = {"seed": seed, "eval_freq": -1, "verbose": 0, "hyperparams": params, "device": "cpu"}
    with tempfile.TemporaryDirectory() as folder:
        with redirect_stdout(io.StringIO()):
            manager = ExperimentManager(argparse.Namespace(), algo, "FoodCollector-v0", folder, **options)
            model = manager.setup_experiment()[0]
        with closing(model.env):
            yield model, manager.n_timesteps
