from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch as th
from gymnasium import spaces
from stable_baselines3 import SAC
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn
from toy_envs import NoiseEnv, PickAndAim

from sb3_foodcollector import FoodCollectorVecEnv, HybridSAC, load_model
from sb3_foodcollector.common.extractors import LinearExtractor
from sb3_foodcollector.common.frames import unpacked
from sb3_foodcollector.export import export_onnx
from sb3_foodcollector.networks.transformer import ChunkTransformer
from sb3_foodcollector.spaces import ACTION_MASK_KEY, ActionLayout, HybridBox

TINY = {"learning_starts": 16, "batch_size": 8, "buffer_size": 100, "seed": 0}
VECTOR, IMAGE = spaces.Box(-1, 1, (3,)), spaces.Box(0, 255, (36, 36, 3), np.uint8)
CRITICS = ["one_step", "transformer"]
DEVICES = ["cpu", *["cuda"] * th.cuda.is_available()]
FIXTURES = Path(__file__).parents[1] / "fixtures"


def noise(n_envs=2, **options):
    return make_vec_env(NoiseEnv, n_envs, seed=0, env_kwargs=options)


class Spy(BaseCallback):
    """Calls ``look`` at each step, and stops training if it returns False."""

    def __init__(self, look):
        super().__init__()
        self.look = look

    def _on_step(self):
        return self.look(self.locals) is not False


def stock_weights(stock):
    """A stock policy's weights under our names."""
    return {
        name.replace(".qf0.", ".q_networks.0.mlp.").replace(".qf1.", ".q_networks.1.mlp."): value
        for name, value in stock.policy.state_dict().items()
    }


@pytest.mark.parametrize(
    ("ent_coef", "n_steps", "extractor", "normalized"),
    [("auto_0.5", 1, {}, False), (0.2, 3, {}, False), ("auto", 1, {"features_extractor_class": LinearExtractor}, True)],
)
def test_with_continuous_actions_and_one_step_critics_updates_equal_stock_sacs(
    monkeypatch, ent_coef, n_steps, extractor, normalized
):
    env = noise(1, action_space=spaces.Box(-3, 5, (2,)))
    env = VecNormalize(env) if normalized else env
    options = {"learning_rate": 3e-3, "tau": 0.1, "ent_coef": ent_coef, "n_steps": n_steps, "device": "cpu", "seed": 0}
    network = {"net_arch": [16, 16], "optimizer_kwargs": {"eps": 1e-4}} | extractor
    stock, ours = (
        algorithm("MlpPolicy", env, buffer_size=500, policy_kwargs=dict(network), **options)
        for algorithm in (SAC, HybridSAC)
    )
    ours.policy.load_state_dict(stock_weights(stock))
    ours.set_logger(stock.learn(0).logger)
    add = stock.replay_buffer.add
    monkeypatch.setattr(stock.replay_buffer, "add", lambda *step: (add(*step), ours.replay_buffer.add(*step)))
    stock.learn(100)  # No update comes before learning_starts.

    our_rows = np.flatnonzero(ours.replay_buffer._slots["has_step"])
    picks = np.random.default_rng(0).integers(100, size=(5, 32))
    stock_picks, our_picks = iter(picks), iter(our_rows[picks])
    monkeypatch.setattr(
        stock.replay_buffer, "sample", lambda _, env: stock.replay_buffer._get_samples(next(stock_picks), env)
    )
    monkeypatch.setattr(ours.replay_buffer, "draw", lambda _: next(our_picks))
    before = ours.actor.mu.weight.clone()
    for model in (stock, ours):
        th.manual_seed(1)
        model.train(gradient_steps=5, batch_size=32)
    assert (ours.actor.mu.weight - before).abs().max() > 5e-3
    th.testing.assert_close(dict(ours.policy.state_dict()), stock_weights(stock), atol=2e-5, rtol=0)
    temperature = ent_coef if stock.log_ent_coef is None else stock.log_ent_coef.exp().item()
    assert ours.temperatures()[0].item() == pytest.approx(temperature, rel=1e-5)


@pytest.mark.parametrize("n_layers", [1, 2])
def test_a_later_action_never_changes_an_earlier_prefixs_value(n_layers):
    network = {"critic": "transformer", "chunk_length": 40, "n_layers": n_layers, "width": 16}
    critic = HybridSAC("MlpPolicy", noise(), policy_kwargs=network, seed=0, device="cpu").critic
    states, actions = th.randn(7, 3), th.randn(7, 40, 2)
    values = critic(states, actions)
    for length in (1, 2, 5, 39):
        changed = critic(states, th.cat([actions[:, :length], th.randn(7, 40 - length, 2)], dim=1))
        assert th.equal(changed[..., :length], values[..., :length])
        assert (changed[..., length] != values[..., length]).all()
        th.testing.assert_close(critic(states, actions[:, :length]), values[..., :length])
    actions[:, 0] += 1
    assert (critic(states, actions)[..., 3] != values[..., 3]).all()


def test_a_causal_layer_equals_torchs_under_its_mask():
    th.manual_seed(0)
    ours = ChunkTransformer(3, 2, chunk_length=5, width=8, n_layers=1, n_heads=2).layers[0]
    plain = nn.TransformerEncoderLayer(8, 2, 16, dropout=0, batch_first=True, norm_first=True)
    plain.linear1, plain.linear2 = ours.feedforward[0], ours.feedforward[-1]
    parts = ours.attention.query, ours.attention.key, ours.attention.value
    plain.self_attn.in_proj_weight.data = th.cat([part.weight for part in parts])
    plain.self_attn.in_proj_bias.data = th.cat([part.bias for part in parts])
    plain.self_attn.out_proj.load_state_dict(ours.attention.output.state_dict())
    tokens = th.randn(4, 6, 8)
    expected = plain(tokens, nn.Transformer.generate_square_subsequent_mask(6))
    for n_queries in (1, 5, 6):
        th.testing.assert_close(ours(tokens, n_queries), expected[:, -n_queries:])


# One door earns a third at most. The transformer critic beats that, but finds the best policy only on some seeds.
@pytest.mark.parametrize(("critic", "share_of_best"), [("one_step", 0.9), ("transformer", 0.4)])
def test_a_task_that_needs_the_discrete_action_is_learnt(critic, share_of_best):
    network = {"critic": critic, "net_arch": [64, 64], "width": 32, "chunk_length": 2}
    env = make_vec_env(PickAndAim, 8, seed=0)
    model = HybridSAC("MlpPolicy", env, 3e-3, batch_size=64, gamma=0.5, policy_kwargs=network, seed=0, device="cpu")
    assert evaluate_policy(model, env, 40)[0] < 0.35 * PickAndAim.best_return
    assert evaluate_policy(model.learn(3200), env, 40)[0] > share_of_best * PickAndAim.best_return


@pytest.mark.parametrize(("continuous", "discrete", "signs"), [(1.38, 0.0, [1, -1]), (-20, 1.09, [-1, 1])])
def test_each_temperature_follows_its_own_entropy(continuous, discrete, signs):
    env = noise(action_space=HybridBox(ActionLayout(2, (3,))))
    model = HybridSAC("MlpPolicy", env, target_entropy=continuous, discrete_target_entropy=discrete, **TINY).learn(40)
    assert (model.temperatures() - model.temperatures.initial).sign().tolist() == signs


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("policy", "observation_space", "action_space", "critic"),
    [
        ("MlpPolicy", VECTOR, spaces.Box(-3, 5, (2, 2)), "transformer"),
        ("MlpPolicy", spaces.Discrete(5), spaces.Discrete(3, start=-1), "one_step"),
        ("MlpPolicy", spaces.MultiDiscrete([2, 3]), spaces.MultiBinary(3), "transformer"),
        ("MlpPolicy", spaces.Box(-1, 1, (2, 3), np.float64), HybridBox(ActionLayout(2, (3, 2), (1,))), "one_step"),
        ("CnnPolicy", IMAGE, spaces.MultiDiscrete([3, 2]), "one_step"),
        ("MultiInputPolicy", spaces.Dict(camera=IMAGE, speed=VECTOR, room=spaces.Discrete(4)), VECTOR, "transformer"),
    ],
)
def test_any_spaces_learn_save_load_and_predict(tmp_path, device, policy, observation_space, action_space, critic):
    env = noise(observation_space=observation_space, action_space=action_space)
    network = {"critic": critic, "previous_actions": 2, "net_arch": [16]}
    model = HybridSAC(policy, env, policy_kwargs=network, device=device, **TINY).learn(24)
    model.save(tmp_path / "model")
    model.policy.save(tmp_path / "policy")
    observation = observation_space.sample()
    action, _ = model.predict(observation, deterministic=True)
    assert action in action_space
    for loaded in (load_model(tmp_path / "model", device=device), model.policy_class.load(tmp_path / "policy", device)):
        assert np.array_equal(action, loaded.predict(observation, deterministic=True)[0])


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("critic", CRITICS)
def test_food_collector_trains_exports_and_goes_on_from_its_files(tmp_path, device, critic):
    network = {"critic": critic, "previous_actions": 2, "share_features_extractor": True, "optimizer_class": "muon"}
    network |= {"net_arch": [16], "features_extractor_kwargs": {"channels": [8], "features_dim": 8}}
    model = HybridSAC("CnnPolicy", FoodCollectorVecEnv(1), policy_kwargs=network, device=device, **TINY).learn(30)
    model.save(tmp_path / "model")
    model.save_replay_buffer(tmp_path / "buffer")
    assert export_onnx(tmp_path / "model.zip", tmp_path / "model.onnx") < 1e-4
    resumed = HybridSAC.load(tmp_path / "model", FoodCollectorVecEnv(1), device=device)
    resumed.load_replay_buffer(tmp_path / "buffer")
    th.testing.assert_close(resumed.temperatures(), model.temperatures())
    resumed.learn(6, reset_num_timesteps=False)
    assert (resumed._n_updates, resumed.replay_buffer.size()) == (model._n_updates + 2, 36)


@pytest.mark.parametrize("device", DEVICES)
def test_values_and_gradients_from_packed_frames_are_the_plain_modules_on_a_cpu(device):
    results = []
    for where, form in (("cpu", unpacked), (device, lambda frames: frames)):
        network = {"critic": "transformer", "previous_actions": 2}
        model = HybridSAC("CnnPolicy", FoodCollectorVecEnv(1, seed=0), policy_kwargs=network, device=where, **TINY)
        if not results:
            buffer = model.learn(15).replay_buffer
        buffer.device = model.device
        chunks = buffer.chunks(np.arange(12), 3, 0.9)
        starts = chunks.starts._replace(frames=form(chunks.starts.frames))
        values = model.critic(model.policy.encode(model.critic.features_extractor, starts), chunks.actions)
        values.square().mean().backward()
        results.append([values, *(each.grad for each in model.critic.parameters())])
    th.testing.assert_close(*results, atol=2e-4, rtol=2e-2, check_device=False)


def test_predict_remembers_what_training_does():
    env = noise(3, action_space=HybridBox(ActionLayout(2, (3,), (1,))))
    model = HybridSAC("MlpPolicy", env, gradient_steps=0, learning_starts=0, policy_kwargs={"previous_actions": 2})
    sample_action, state, starts, played = model._sample_action, None, None, []

    def both(*arguments):
        nonlocal state
        with th.random.fork_rng():
            predicted, state = model.predict(model._last_obs, state, starts)
        actions = sample_action(*arguments)
        played.append((predicted, actions[0]))
        return actions

    def note_ends(step):
        nonlocal starts
        starts = step["dones"]

    model._sample_action = both
    model.learn(90, Spy(note_ends))
    np.testing.assert_allclose(*zip(*played, strict=True), atol=1e-6)
    observation = model._last_obs
    assert not np.allclose(*(model.predict(observation, each, deterministic=True)[0] for each in (state, None)))


def test_masked_choices_are_never_made():
    class Masked(NoiseEnv):
        def _observe(self):
            self.mask = self.np_random.permutation(np.array([0, 0, 1], np.int8))
            return {ACTION_MASK_KEY: self.mask}

        def step(self, action):
            assert self.mask[action]
            return super().step(action)

    env = Masked(spaces.Dict({ACTION_MASK_KEY: spaces.MultiBinary(3)}), spaces.Discrete(3))
    model = HybridSAC("MultiInputPolicy", env, **TINY).learn(40, log_interval=None)
    assert model.logger.name_to_value["train/discrete_entropy"] == 0


@pytest.mark.parametrize("stopped", [False, True])
def test_no_chunk_runs_from_one_learn_call_into_the_next(stopped):
    model = HybridSAC("MlpPolicy", "Pendulum-v1", device="cpu", **TINY)
    model.learn(6 if stopped else 5, Spy(lambda step: model.num_timesteps < 6))
    model.learn(5, reset_num_timesteps=not stopped)
    assert model.replay_buffer.chunks(np.array([0]), 8, 0.9).exists.sum() == 5


def test_a_model_that_only_plays_needs_no_buffer(tmp_path):
    HybridSAC("MlpPolicy", noise(), **TINY).save(tmp_path / "model")
    assert load_model(tmp_path / "model", buffer_size=10**13).predict(VECTOR.sample())[0].shape == (2,)
    with pytest.raises(ValueError, match="Lower buffer_size"):
        load_model(tmp_path / "model", buffer_size=10**13, env=noise())


def test_a_buffer_that_is_not_this_models_is_refused(tmp_path):
    path, model = tmp_path / "buffer.pkl", HybridSAC("MlpPolicy", noise(), **TINY).learn(8)
    for other, message in (
        (HybridSAC("MlpPolicy", noise(3)), "n_envs 3"),
        (SAC("MlpPolicy", noise(), **TINY), "class"),
    ):
        other.save_replay_buffer(path)
        with pytest.raises(ValueError, match=message):
            model.load_replay_buffer(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(ValueError, match="cut off"):
        model.load_replay_buffer(path)
    assert model.replay_buffer.size() == 8


def test_the_learning_rate_warms_up_and_ends_at_its_floor():
    model, rates = HybridSAC("MlpPolicy", noise(), 0.01, warmup_steps=4, min_learning_rate=1e-4, **TINY), []
    model.learn(60, Spy(lambda step: model._n_updates and rates.append(model.critic.optimizer.param_groups[0]["lr"])))
    assert rates[:3] == pytest.approx([0.0025, 0.005, 0.0075])
    assert rates[3:] == sorted(rates[3:], reverse=True)
    assert model.actor.optimizer.param_groups[0]["lr"] == pytest.approx(1e-4)


def test_a_reward_that_is_not_finite_stops_training_before_it_reaches_the_weights():
    model = HybridSAC("MlpPolicy", noise(reward=lambda action: np.nan), **TINY)
    with pytest.raises(FloatingPointError, match="critic's loss is not finite"):
        model.learn(40)
    assert all(each.isfinite().all() for each in model.policy.parameters())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gama": 0.9}, "Did you mean 'gamma'"),
        ({"tau": 2}, "tau must be"),
        ({"train_freq": 0}, "train_freq must be"),
        ({"use_sde": True}, "takes no use_sde"),
        ({"ent_coef": "auto0.1"}, "like 'auto_0.1'"),
        ({"discrete_ent_coef": -1}, "discrete_ent_coef must be"),
        ({"target_entropy": 5}, "target_entropy"),
        ({"policy_kwargs": {"critic": "lstm"}}, "'one_step', 'transformer'"),
        ({"policy_kwargs": {"chunk_lenght": 4}}, "Did you mean 'chunk_length'"),
        ({"policy_kwargs": {"chunk_length": 10**9}}, "from 1 to 256"),
        ({"policy_kwargs": {"n_heads": 3}}, "must divide"),
        ({"policy_kwargs": {"net_arch": {"vf": [8]}}}, "pi, qf"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        HybridSAC("MlpPolicy", noise(), **options)


@pytest.mark.parametrize(("policy", "env"), [("MlpPolicy", "Pendulum-v1"), ("CnnPolicy", "FoodCollector-v0")])
def test_the_constructors_defaults_train(policy, env):
    assert HybridSAC(policy, gym.make(env), buffer_size=1000).learn(102)._n_updates == 2


def test_files_of_format_1_still_play_and_train():
    env = FoodCollectorVecEnv(1, seed=0)
    model, recorded = load_model(FIXTURES / "sac_hybrid_v1.zip", env=env), np.load(FIXTURES / "sac_hybrid_v1.npz")
    state = None
    for views, expected in zip(recorded["views"], recorded["actions"], strict=True):
        actions, state = model.predict(views, state, deterministic=True)
        np.testing.assert_allclose(actions, expected, atol=1e-4)
    model.load_replay_buffer(FIXTURES / "sac_hybrid_v1_buffer.pkl")
    n_updates = model._n_updates
    assert model.learn(3, reset_num_timesteps=False)._n_updates == n_updates + 1
