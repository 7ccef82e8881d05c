import json
from pathlib import Path

import numpy as np
import pytest

from sb3_foodcollector import FoodCollectorVecEnv, load_model
from sb3_foodcollector.cli import main
from sb3_foodcollector.common.saving import PRETRAINED
from sb3_foodcollector.zoo.hyperparameters import find_config, read_entry


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_it_is_small_and_was_made_by_the_preset():
    preset, model = read_entry(find_config("ppo_transformer", "best"), "FoodCollector-v0"), load_model("pretrained")
    assert PRETRAINED.stat().st_size < 5e6
    assert model.policy_kwargs == preset["policy_kwargs"]
    assert model.num_timesteps == pytest.approx(preset["n_timesteps"], rel=0.01)


def test_it_plays_the_default_env_far_above_the_studys_best():
    model, env = load_model("pretrained"), FoodCollectorVecEnv(seed=0)
    views, state, total = env.reset(), None, 0
    for _ in range(1000):
        actions, state = model.predict(views, state, deterministic=True)
        views, rewards, _, _ = env.step(actions)
        total += rewards
    assert np.mean(total) > 135


def test_the_commands_take_it_by_name(capsys):
    assert main(["evaluate", "pretrained", "--episodes", "1", "--json", "--env-kwargs", "episode_length:100"]) == 0
    assert json.loads(capsys.readouterr().out)["J_mean"] > 5
    assert main(["record", "pretrained", "play.gif", "--steps", "2"]) == 0
    assert main(["export", "pretrained", "model.onnx"]) == 0
    assert {path.name for path in Path().iterdir()} == {"play.gif", "model.onnx"}


def test_a_folder_of_that_name_is_not_mistaken_for_it():
    Path("pretrained").mkdir()
    with pytest.raises(FileNotFoundError, match="It is a folder"):
        load_model("pretrained")
