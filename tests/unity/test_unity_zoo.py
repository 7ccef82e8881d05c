"""The zoo's own commands on a player."""

import sys

import numpy as np
import pytest
from rl_zoo3.enjoy import enjoy
from rl_zoo3.train import train
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from sb3_foodcollector import load_model
from sb3_foodcollector.envs.unity import UnityError
from sb3_foodcollector.envs.unity.standin.food_collector import FoodCollector
from sb3_foodcollector.export import export_onnx


@pytest.fixture
def zoo(monkeypatch, tmp_path):
    def run(command, env_id, *arguments, **env_kwargs):
        words = ["zoo", "--algo", "ppo_transformer", "--env", env_id, "-f", tmp_path, "--seed", 0, *arguments]
        if env_kwargs:
            words += ["--env-kwargs", *(f"{name}:{value!r}" for name, value in env_kwargs.items())]
        monkeypatch.setattr(sys, "argv", list(map(str, words)))
        command()
        return tmp_path / "ppo_transformer" / f"{env_id}_1"

    return run


def test_the_defaults_solve_the_vector_scene_with_an_evaluation_player_of_its_own(zoo, build, tmp_path, capsys):
    options = ["-n", 24_000, "--eval-freq", 24_000, "--eval-episodes", 80, "-tb", tmp_path / "tb"]
    run = zoo(train, "UnityScene-v0", *options, file_name=build, player_args=["--scene", "reach"])
    assert np.load(run / "evaluations.npz")["results"].mean() > 0.85
    (events,) = (tmp_path / "tb").rglob("events.*")
    arrived = EventAccumulator(str(events)).Reload().Scalars("unity/Reach/Arrived")
    assert arrived[0].value < 0.6 < arrived[-1].value
    assert export_onnx(run / "UnityScene-v0.zip", tmp_path / "reach.onnx") < 1e-4

    capsys.readouterr()
    zoo(enjoy, "UnityScene-v0", "-n", 60)
    assert "Mean reward: 0." in capsys.readouterr().out


def test_the_bare_command_trains_in_the_editor(zoo, editors):
    run = zoo(train, "FoodCollector-v0", "-n", 100, editor=True, port=editors.play(FoodCollector))
    model = load_model(run / "FoodCollector-v0.zip")
    assert model.n_envs == 12
    assert not model.env_settings.keys() & {"editor", "port"}


def test_a_crash_keeps_the_model_so_far(zoo, build, tmp_path):
    with pytest.raises(UnityError, match="crashed"):
        zoo(
            train,
            "UnityScene-v0",
            file_name=build,
            player_args=["--scene", "cards", "--fault", "crash", "--fault-after", 300],
        )
    assert load_model(tmp_path / "ppo_transformer/UnityScene-v0_1/UnityScene-v0.zip").num_timesteps > 1024
