"""The fixtures were saved under Python 3.11, with the actions that they gave there."""

from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from torch import nn

from sb3_foodcollector import PPOTransformer, load_model

FIXTURES = Path(__file__).parent / "fixtures"


def action(model):
    return model.predict(np.ones(3), deterministic=True)[0].item()


@pytest.mark.parametrize(
    ("name", "load", "schedule", "recorded"),
    [
        ("ours", PPOTransformer.load, "learning_rate", -0.00158273),
        ("ours", load_model, "learning_rate", -0.00158273),
        ("stock", load_model, "clip_range", 0.01364973),
    ],
)
def test_a_model_with_another_pythons_schedule_plays_and_trains_once_given_it(name, load, schedule, recorded):
    file, options = FIXTURES / f"lambda_{name}_python311.zip", {"env": gym.make("Pendulum-v1"), "device": "cpu"}
    model = load(file, **options)
    with pytest.raises(ValueError, match=f"{schedule} holds code that only Python 3.11"):
        model.learn(16)
    assert action(model) == pytest.approx(recorded, abs=1e-6)
    trained = load(file, **options, custom_objects={schedule: lambda _: 0.01}).learn(16)
    assert action(trained) != pytest.approx(recorded, abs=1e-6)


def test_another_pythons_code_in_a_network_is_refused_until_it_is_given():
    file = FIXTURES / "lambda_network_python311.zip"
    with pytest.raises(ValueError, match=r"custom_objects=.*'policy_kwargs'"):
        load_model(file)
    model = load_model(
        file, device="cpu", custom_objects={"policy_kwargs": {"net_arch": [4], "activation_fn": nn.Tanh}}
    )
    assert action(model) == pytest.approx(-0.00781567, abs=1e-6)


def test_this_pythons_lambda_is_kept(tmp_path):
    PPOTransformer("MlpPolicy", "Pendulum-v1", learning_rate=lambda progress: progress / 8).save(tmp_path / "model")
    assert load_model(tmp_path / "model").lr_schedule(0.5) == 1 / 16
