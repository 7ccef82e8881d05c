import runpy
import sys

import pytest


@pytest.fixture
def zoo(tmp_path, monkeypatch):
    """Runs one of the zoo's commands in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(command, *arguments, algo="ppo_transformer", env="FoodCollector-v0"):
        monkeypatch.setattr(sys, "argv", [command, "--algo", algo, "--env", env, *map(str, arguments)])
        monkeypatch.delitem(sys.modules, f"rl_zoo3.{command}", raising=False)
        runpy.run_module(f"rl_zoo3.{command}", run_name="__main__")

    return run
