import numpy as np
import pytest
import torch as th

from sb3_foodcollector import FoodCollectorVecEnv, PPOTransformer
from sb3_foodcollector.common.dead_reckoning import DeadReckoning
from sb3_foodcollector.zoo.hyperparameters import find_config, read_entry

DEFAULT = read_entry(find_config("ppo_transformer", None), "FoodCollector-v0")["policy_kwargs"]
TURNING = {"quarter_turns": True}


def mirror(views, actions):
    return views[:, :, ::-1], actions * th.tensor([1, -1, -1, 1])[: actions.shape[1]]


def quarter_turn(views, actions):
    """As if the agent faced a quarter turn further left."""
    return np.rot90(views, axes=(2, 3)), th.cat([-actions[:, 1:2], actions[:, :1], actions[:, 2:]], dim=1)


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


def test_an_agent_that_faces_a_quarter_turn_further_left_sees_and_moves_as_quarter_turn_says():
    envs = [FoodCollectorVecEnv(50, 1, seed=0, laser=False) for _ in range(2)]
    for env in envs:
        env.reset()
    turned = envs[1].group.agents
    turned["yaw"], turned["sin"], turned["cos"] = turned["yaw"] - np.pi / 2, -turned["cos"], turned["sin"].copy()
    for actions in th.rand(10, 50, 3, generator=th.Generator().manual_seed(0)) * 2 - 1:
        expected, moved = quarter_turn(envs[0].step(actions.numpy())[0], actions)
        views = envs[1].step(moved.numpy())[0]
    assert expected.sum() > 1000
    assert (views != expected).sum() < 10


def lopsidedness(model, move):
    """How far the policy's answer to a moved game is from its moved answer, over a few steps of play."""
    env, policy, worst = FoodCollectorVecEnv(8, seed=1), model.policy, 0.0
    views, states = env.reset(), [policy.initial_state(24)] * 2
    with th.no_grad():
        for _ in range(6):
            plain, values, state = policy.step(th.tensor(views), states[0])
            moved_views, moved_means = move(views, plain.gaussian.mean)
            other, other_values, other_state = policy.step(th.tensor(moved_views.copy()), states[1])
            samples = plain.sample()
            moved_samples = move(views, samples)[1]
            gaps = moved_means - other.gaussian.mean, values - other_values, plain.logits[0] - other.logits[0]
            gaps += (plain.log_prob(samples) - other.log_prob(moved_samples),)
            worst = max(worst, *(gap.abs().max() for gap in gaps))
            states = policy.after_action(state, samples), policy.after_action(other_state, moved_samples)
            views = env.step(policy.action_codec.to_env(samples))[0]
    return worst


@pytest.mark.parametrize(
    ("network", "symmetries"),
    [
        ({}, [mirror]),
        ({"window": 0, "optimizer_class": "adam", "features_extractor_kwargs": {"channels": [8, 8]}}, [mirror]),
        ({"share_features_extractor": True, "n_layers": 2, "pooling": "mean", "dead_reckoning": None}, [mirror]),
        (TURNING, [mirror, quarter_turn]),
        (TURNING | {"dead_reckoning": None, "features_extractor_kwargs": {"radial": False}}, [mirror, quarter_turn]),
        ({"mirror_axes": None}, []),
    ],
)
def test_a_tied_policy_plays_each_image_alike_even_after_training_and_loading(tmp_path, network, symmetries):
    options = {"n_steps": 16, "batch_size": 64, "learning_rate": 3e-3, "warmup_steps": 0, "seed": 0}
    env = FoodCollectorVecEnv(n_food=300)
    PPOTransformer("CnnPolicy", env, policy_kwargs=DEFAULT | network, **options).learn(1).save(tmp_path / "model")
    model = PPOTransformer.load(tmp_path / "model", env, device="cpu").learn(400)
    for move in (mirror, quarter_turn):
        assert lopsidedness(model, move) < 1e-3 if move in symmetries else lopsidedness(model, move) > 0.03


@pytest.mark.parametrize(
    ("network", "message"),
    [
        ({"mirror_axes": [3]}, "An entry of mirror_axes must be one of 0, 1, 2"),
        ({"mirror_axes": True}, "must be a list"),
        ({"net_arch": [7]}, "divide by 2, and one has 7"),
        ({"width": 6}, "divide by 2, and one has 3"),
        (TURNING | {"net_arch": [12]}, "quarter_turns needs .* divide by 8, and one has 12"),
        (TURNING | {"mirror_axes": [0, 2]}, "begin forward and right"),
        (TURNING | {"mirror_axes": None}, "quarter_turns needs mirror_axes"),
        ({"critic_extractor_class": "linear"}, "1x1 kernels.*mirror_axes to None"),
        ({"dead_reckoning": {"kept": 0.7}}, "kept and turn_degrees"),
        ({"dead_reckoning": {"kept": 7, "turn_degrees": 1}}, "kept must be a number from 0"),
    ],
)
def test_a_network_that_cannot_have_them_is_refused(network, message):
    with pytest.raises(ValueError, match=message):
        PPOTransformer("CnnPolicy", FoodCollectorVecEnv(), policy_kwargs=DEFAULT | network)
