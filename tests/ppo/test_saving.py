import errno
import io
import json
import os
import zipfile

import numpy as np
import pytest
import sb3_contrib
import stable_baselines3
import torch as th

from sb3_foodcollector import FoodCollectorVecEnv, PPOTransformer, load_model
from sb3_foodcollector.common.saving import read_model_data


@pytest.fixture(scope="module")
def model():
    network = {
        "window": 3,
        "critic_window": 0,
        "critic_extractor_class": "linear",
        "critic_extractor_kwargs": {"features_dim": 4},
    }
    env = FoodCollectorVecEnv(1, n_food=7)
    return PPOTransformer("CnnPolicy", env, n_steps=8, batch_size=12, seed=0, policy_kwargs=network).learn(24)


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "model")
    return tmp_path / "model.zip"


def actions_of(player):
    env, state, result = FoodCollectorVecEnv(1, seed=0), None, []
    views = env.reset()
    for _ in range(12):
        actions, state = player.predict(views, state, deterministic=True)
        views = env.step(actions)[0]
        result.append(actions)
    return np.array(result)


def test_a_save_describes_itself(path):
    data = read_model_data(path)
    assert data["format_version"] == 1
    assert data["action_layout"] == {"continuous": 3, "branches": [2], "sign_axes": [2]}
    assert data["env_settings"]["n_food"] == 7


def test_every_way_of_saving_gives_the_same_actions(model, path):
    stream = io.BytesIO()
    model.save(stream)
    model.policy.save(path.with_suffix(".pth"))
    copies = (
        load_model(path),
        PPOTransformer.load(path.with_suffix("")),
        PPOTransformer.load(stream),
        type(model.policy).load(path.with_suffix(".pth")),
    )
    for copy in copies:
        assert np.array_equal(actions_of(copy), actions_of(model))


def test_a_loaded_model_keeps_its_env_settings_and_trains_on_with_more_agents(path):
    load_model(path).save(path)
    assert load_model(path).env_settings["n_food"] == 7
    loaded = load_model(path, env=FoodCollectorVecEnv(2)).learn(48, reset_num_timesteps=False)
    assert (loaded.num_timesteps, loaded.optimizer_steps) == (72, 8 + 16)


def test_a_full_disk_leaves_the_last_good_file(model, path, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="No space"):
        model.save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_weights_that_are_not_finite_are_never_saved(path):
    before, broken = path.read_bytes(), load_model(path)
    broken.policy.log_std.data[0] = th.nan
    with pytest.raises(FloatingPointError, match="log_std"):
        broken.save(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    "spoil",
    [lambda good: good[: len(good) // 2], lambda good: b"", lambda good: good[:-9000] + bytes(99) + good[-8901:]],
)
@pytest.mark.parametrize("load", [load_model, PPOTransformer.load])
def test_a_spoilt_file_is_named(path, spoil, load):
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(ValueError, match=r"model\.zip.* is cut off"):
        load(path)


def test_a_file_from_a_later_release_is_refused(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("data", json.dumps({"format_version": 99}))
    with pytest.raises(ValueError, match="Upgrade"):
        load_model(path)


def test_other_mistakes_in_loading_are_named(path):
    with pytest.raises(FileNotFoundError, match="folder"):
        load_model(path.parent)
    with pytest.raises(ValueError, match="Did you mean 'gamma'"):
        load_model(path, gama=0.9)
    with pytest.raises(ValueError, match="Observation spaces do not match"):
        load_model(path, env=stable_baselines3.common.env_util.make_vec_env("Pendulum-v1"))
    with pytest.raises(ValueError, match="Unexpected observation shape"):
        load_model(path).predict(np.zeros((4, 40, 40)))


@pytest.mark.parametrize(
    "name", ["PPO", "A2C", "SAC", "TD3", "DQN", "RecurrentPPO", "MaskablePPO", "TRPO", "TQC", "QRDQN", "ARS", "CrossQ"]
)
def test_load_model_finds_a_stock_class(tmp_path, name):
    algorithm = getattr(stable_baselines3, name, None) or getattr(sb3_contrib, name)
    env_id = "CartPole-v1" if name in ("DQN", "QRDQN", "MaskablePPO") else "Pendulum-v1"
    algorithm("MlpLstmPolicy" if name == "RecurrentPPO" else "MlpPolicy", env_id).save(tmp_path / "stock")
    assert type(load_model(tmp_path / "stock")) is algorithm
    with pytest.raises(ValueError, match="load_model"):
        PPOTransformer.load(tmp_path / "stock")
