"""Each of the study's four failures, provoked for real."""

import warnings

import pytest
from stable_baselines3.common.env_util import make_vec_env
from toy_envs import aim_at_zero

from sb3_foodcollector import FoodCollectorVecEnv, PPOTransformer
from sb3_foodcollector.common.doctor import TrainingWarning

SMALL = {
    "n_steps": 32,
    "batch_size": 32,
    "n_epochs": 4,
    "seed": 0,
    "warmup_steps": 0,
    "min_learning_rate": None,
    "gamma": 0,
}


def complaints(model, steps):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.learn(steps)
    return [str(each.message) for each in caught if each.category is TrainingWarning]


@pytest.mark.parametrize(
    ("options", "steps", "fault"),
    [
        (
            {"learning_rate": 0.03, "policy_kwargs": {"window": 0, "net_arch": []}},
            5000,
            "Sigma has collapsed",
        ),
        ({"target_kl": 1e-6}, 640, "The KL stop is freezing the actor"),
        ({"learning_rate": 0.3}, 384, "The trust region has blown up"),
        ({"policy_kwargs": {"dropout": 0.5, "log_std_init": -3}}, 1024, "Collection and update disagree"),
    ],
)
def test_a_fault_is_named_once(options, steps, fault):
    model = PPOTransformer("MlpPolicy", make_vec_env(aim_at_zero, 4), **SMALL | options)
    assert sum(message.startswith(fault) for message in complaints(model, steps)) == 1


def test_batchnorm_is_found_out_too():
    network = {"log_std_init": -3, "features_extractor_kwargs": {"channels": [4], "features_dim": 8, "norm": "batch"}}
    model = PPOTransformer(
        "CnnPolicy", FoodCollectorVecEnv(1), **SMALL | {"n_steps": 8, "batch_size": 24}, policy_kwargs=network
    )
    assert any("BatchNorm" in message for message in complaints(model, 240))


def test_a_healthy_run_is_silent_and_logs_its_kl_against_the_target():
    model = PPOTransformer("MlpPolicy", make_vec_env(aim_at_zero, 4), **SMALL, target_kl=0.05)
    assert complaints(model, 1500) == []
    assert 0 < model.logger.name_to_value["train/kl_over_target"] < 1.5
    assert model.logger.name_to_value["train/epochs_completed"] == 4
