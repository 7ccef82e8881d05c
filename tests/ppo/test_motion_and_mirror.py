import numpy as np
import pytest
import torch as th

from sb3_foodcollector import FoodCollectorVecEnv, PPOTransformer
from sb3_foodcollector.common.dead_reckoning import DeadReckoning
from sb3_foodcollector.zoo.hyperparameters import find_config, read_entry

DEFAULT = read_entry(find_config("ppo_transformer", None), "FoodCollector-v0")["policy_kwargs"]
MIRRORED = np.array([1, -1, -1])


def test_dead_reckoning_follows_the_simulators_velocity_in_an_empty_arena():
    env = FoodCollectorVecEnv(200, 1, seed=0, n_food=0, n_poison=0, laser=False)
    reckon = DeadReckoning(env.action_space, DEFAULT["dead_reckoning"])
    env.reset()
    agents, random, estimates = env.group.agents[:, 0], np.random.default_rng(0), th.zeros(200, 2)
    agents["x"] = agents["z"] = 0
    for _ in range(10):
        actions = random.choice(np.float32([-1, 0, 1]), (200, 3))
        env.step(actions)
        estimates = reckon(estimates, th.tensor(actions))
    true = (agents["vz"] + 1j * agents["vx"]) * np.exp(-1j * agents["yaw"])
    true = np.stack([true.real, true.imag], axis=1)
    assert np.corrcoef(true.ravel(), estimates.ravel())[0, 1] > 0.99


def lopsidedness(model):
    """How far means and values are from their mirror images, over a few steps of play."""
    env, policy, worst = FoodCollectorVecEnv(8, seed=1), model.policy, 0.0
    views, states = env.reset(), [policy.initial_state(24)] * 2
    with th.no_grad():
        for _ in range(6):
            (plain, values, state), (mirrored, mirrored_values, mirrored_state) = (
                policy.step(th.tensor(frames.copy()), state)
                for frames, state in zip((views, views[:, :, ::-1]), states, strict=True)
            )
            gaps = plain.gaussian.mean * th.tensor(MIRRORED) - mirrored.gaussian.mean, values - mirrored_values
            worst = max(worst, *(gap.abs().max() for gap in (*gaps, plain.logits[0] - mirrored.logits[0])))
            samples = plain.sample()
            opposite = samples * th.tensor([*MIRRORED, 1])
            states = policy.after_action(state, samples), policy.after_action(mirrored_state, opposite)
            views = env.step(policy.action_codec.to_env(samples))[0]
    return worst


@pytest.mark.parametrize(
    ("network", "is_tied"),
    [
        ({}, True),
        ({"window": 0, "optimizer_class": "adam", "features_extractor_kwargs": {"channels": [8, 8]}}, True),
        ({"share_features_extractor": True, "n_layers": 2, "pooling": "mean", "dead_reckoning": None}, True),
        ({"mirror_axes": None}, False),
    ],
)
def test_a_tied_policy_plays_the_mirror_image_even_after_training_and_loading(tmp_path, network, is_tied):
    options = {"n_steps": 16, "batch_size": 64, "learning_rate": 3e-3, "warmup_steps": 0, "seed": 0}
    env = FoodCollectorVecEnv(n_food=300)
    PPOTransformer("CnnPolicy", env, policy_kwargs=DEFAULT | network, **options).learn(1).save(tmp_path / "model")
    model = PPOTransformer.load(tmp_path / "model", env).learn(400)
    assert lopsidedness(model) < 1e-3 if is_tied else lopsidedness(model) > 0.03


@pytest.mark.parametrize(
    ("network", "message"),
    [
        ({"mirror_axes": [3]}, "An entry of mirror_axes must be one of 0, 1, 2"),
        ({"mirror_axes": True}, "must be a list"),
        ({"net_arch": [7]}, "even size.*7"),
        ({"width": 6}, "even size.*3"),
        ({"critic_extractor_class": "linear"}, "1x1 kernels.*mirror_axes to None"),
        ({"dead_reckoning": {"kept": 0.7}}, "kept and turn_degrees"),
        ({"dead_reckoning": {"kept": 7, "turn_degrees": 1}}, "kept must be a number from 0"),
    ],
)
def test_a_network_that_cannot_have_them_is_refused(network, message):
    with pytest.raises(ValueError, match=message):
        PPOTransformer("CnnPolicy", FoodCollectorVecEnv(), policy_kwargs=DEFAULT | network)
