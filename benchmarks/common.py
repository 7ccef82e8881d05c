"""What the benchmarks share."""

import json
import os
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch as th

RESULTS = Path(__file__).parent / "results"


def write_result(name: str, result: dict[str, Any]) -> None:
    """Print a result and keep it, with what it was measured on."""
    machine = {
        "platform": platform.machine(),
        "cores": os.process_cpu_count(),
        "python": platform.python_version(),
    } | {package: version(package) for package in ("torch", "numba", "stable_baselines3")}
    if th.cuda.is_available():
        machine["gpu"] = th.cuda.get_device_name()
    text = json.dumps(result | {"machine": machine}, indent=1)
    RESULTS.mkdir(exist_ok=True)
    (RESULTS / f"{name}.json").write_text(text + "\n")
    print(text)
