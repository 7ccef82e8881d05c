import os
import runpy
import sys
from pathlib import Path

import pytest
from hypothesis import settings

# Set before torch is imported. Its threads wait by spinning, which makes tiny networks crawl on a busy machine.
os.environ["OMP_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of reference material beside the project. Users don't have it."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("needs the reference material in ../shared")
    return folder


@pytest.fixture
def zoo(tmp_path, monkeypatch):
    """Runs one of the zoo's commands in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(command, *arguments, algo="ppo_transformer", env="FoodCollector-v0"):
        monkeypatch.setattr(sys, "argv", [command, "--algo", algo, "--env", env, *map(str, arguments)])
        monkeypatch.delitem(sys.modules, f"rl_zoo3.{command}", raising=False)
        runpy.run_module(f"rl_zoo3.{command}", run_name="__main__")

    return run
