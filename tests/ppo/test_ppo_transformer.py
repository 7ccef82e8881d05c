import threading
from typing import TYPE_CHECKING

import gymnasium as gym
import numpy as np
import popgym  # noqa: F401
import pytest
import torch as th
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn
from toy_envs import NoiseEnv

from sb3_foodcollector import FoodCollectorVecEnv, PPOTransformer
from sb3_foodcollector.common.packed_grids import PackedGrids
from sb3_foodcollector.spaces import ACTION_MASK_KEY, ActionLayout, HybridBox
from sb3_foodcollector.zoo.hyperparameters import find_config, read_entry

if TYPE_CHECKING:
    from numbers import Real

TINY = {"n_steps": 8, "batch_size": 8, "n_epochs": 1, "seed": 0}
ON_CPU = TINY | {"device": "cpu"}
VECTOR, IMAGE = spaces.Box(-1, 1, (3,)), spaces.Box(0, 255, (36, 36, 3), np.uint8)


def noise(n_envs=2, **options):
    return make_vec_env(NoiseEnv, n_envs, seed=0, env_kwargs=options)


class Spy(BaseCallback):
    """Keeps what ``look`` returns at each step."""

    def __init__(self, look):
        super().__init__()
        self.look, self.seen = look, []

    def _on_step(self):
        self.seen.append(self.look(self.locals))
        return True


def stock_weights(stock):
    """A stock policy's weights under our names."""
    weights = {
        name.replace("mlp_extractor.policy_net", "actor_mlp").replace("mlp_extractor.value_net", "critic_mlp"): value
        for name, value in stock.policy.state_dict().items()
    }
    for kind in ("weight", "bias"):
        head = weights.pop(f"action_net.{kind}")
        if branches := ActionLayout.of(stock.action_space).branches:
            weights |= {f"logit_nets.{index}.{kind}": part for index, part in enumerate(head.split(branches))}
        else:
            weights[f"mean_net.{kind}"] = head
    return {"log_std": th.zeros(0)} | weights


@pytest.mark.parametrize(
    ("action_space", "extra"),
    [
        (spaces.Box(-1, 1, (2,)), {}),
        (spaces.Discrete(3), {"clip_range_vf": 0.01}),
        (spaces.MultiDiscrete([2, 4]), {"target_kl": 2e-4}),
    ],
)
def test_with_the_additions_off_training_equals_stock_ppo(action_space, extra):
    shared = {
        "learning_rate": 3e-3,
        "n_steps": 32,
        "batch_size": 16,
        "n_epochs": 3,
        "gamma": 0.9,
        "gae_lambda": 0.8,
        "ent_coef": 0.01,
        "device": "cpu",  # On a GPU, stock PPO draws its discrete actions in another way.
    } | extra
    network = {"window": 0, "features_extractor_class": "flatten", "net_arch": [64, 64], "activation_fn": nn.Tanh}
    off = {"warmup_steps": 0, "min_learning_rate": None, "max_log_ratio": None, "policy_kwargs": network}
    stock = PPO("MlpPolicy", noise(action_space=action_space), **shared)
    ours = PPOTransformer("MlpPolicy", noise(action_space=action_space), **shared, **off)
    ours.policy.load_state_dict(stock_weights(stock))
    before = ours.policy.value_net.weight.clone()
    for model in (stock, ours):
        model.set_random_seed(1)
        model.learn(128)
    assert (ours.policy.value_net.weight - before).abs().max() > 1e-3
    assert ours._n_updates == stock._n_updates
    th.testing.assert_close(dict(ours.policy.state_dict()), stock_weights(stock), atol=2e-5, rtol=0)


@pytest.mark.parametrize(
    ("policy", "observation_space", "action_space"),
    [
        ("MlpPolicy", VECTOR, spaces.Box(-3, 5, (2, 2))),
        ("MlpPolicy", spaces.Discrete(5), spaces.Discrete(3, start=-1)),
        ("MlpPolicy", spaces.MultiDiscrete([2, 3]), spaces.MultiBinary(3)),
        ("MlpPolicy", spaces.Box(-1, 1, (2, 3), np.float64), HybridBox(ActionLayout(2, (3, 2), (1,)))),
        ("CnnPolicy", IMAGE, spaces.MultiDiscrete([3, 2])),
        ("MultiInputPolicy", spaces.Dict(camera=IMAGE, speed=VECTOR, room=spaces.Discrete(4)), spaces.Discrete(2)),
    ],
)
def test_any_spaces_learn_save_load_and_predict(tmp_path, policy, observation_space, action_space):
    model = PPOTransformer(policy, noise(observation_space=observation_space, action_space=action_space), **TINY).learn(
        48
    )
    model.save(tmp_path / "model")
    observation = observation_space.sample()
    action, _ = model.predict(observation, deterministic=True)
    assert action in action_space
    assert np.array_equal(action, PPOTransformer.load(tmp_path / "model").predict(observation, deterministic=True)[0])


@pytest.mark.parametrize("minibatch_by", ["step", "agent"])
@pytest.mark.parametrize(
    "network",
    [
        {"window": 3, "critic_window": 12},
        {"window": 5, "share_features_extractor": True, "n_layers": 2, "pooling": "mean"},
        {"window": 1, "critic_window": 0, "squash_output": True},
    ],
)
def test_a_replay_gives_what_was_collected_across_episodes_and_rollouts(minibatch_by, network):
    model = PPOTransformer(
        "MlpPolicy",
        noise(3),
        **TINY,
        learning_rate=0.01,
        warmup_steps=0,
        forget_probability=0.05,
        policy_kwargs=network,
    )
    checked = []

    class Replay(BaseCallback):
        def _on_step(self):
            return True

        def _on_rollout_end(self):
            for batch in model.rollout_buffer.minibatches(7, minibatch_by == "agent"):
                distribution, values, _ = model.policy.replay(batch.history)
                th.testing.assert_close(distribution.log_prob(batch.actions), batch.old_log_prob)
                th.testing.assert_close(values.flatten(), batch.old_values)
                checked.append(len(values))

    model.learn(5 * 24, Replay())
    assert sum(checked) == 5 * 24


def test_rollouts_and_minibatches_grow_from_a_quarter_and_a_short_one_is_an_ordinary_one():
    options = {"n_epochs": 1, "seed": 0, "min_learning_rate": None}
    growing = PPOTransformer("MlpPolicy", noise(), n_steps=16, batch_size=16, growth_timesteps=32, **options)
    growing.learn(90, spy := Spy(lambda step: step["n_steps"]))
    assert spy.seen == [step for length in (4, 7, 12, 16, 16) for step in range(length)]
    assert growing.optimizer_steps == 2 * 5

    short = PPOTransformer("MlpPolicy", noise(), n_steps=16, batch_size=16, growth_timesteps=1e9, **options).learn(24)
    plain = PPOTransformer("MlpPolicy", noise(), n_steps=4, batch_size=4, **options).learn(24)
    th.testing.assert_close(short.policy.state_dict(), plain.policy.state_dict())


def test_the_window_starts_as_copies_of_the_first_frame_and_holds_only_the_last_frames():
    model = PPOTransformer("MlpPolicy", noise(), policy_kwargs={"window": 3, "previous_action": False}, seed=0)

    def last_action(frames, starts=()):
        state = None
        for index, frame in enumerate(frames):
            action, state = model.predict(np.full(3, frame, np.float32), state, np.array([index in starts]), True)
        return action.tolist()

    assert last_action([0.1, 0.5]) == last_action([0.1, 0.1, 0.5]) == last_action([0.9, 0.1, 0.1, 0.5])
    assert last_action([0.1, 0.5]) == last_action([0.9, 0.9, 0.1, 0.5], starts=[2])
    assert last_action([0.1, 0.5]) != last_action([0.9, 0.1, 0.5])


def test_a_truncated_episode_is_bootstrapped_from_the_window_that_ends_in_its_last_view():
    model = PPOTransformer("CnnPolicy", FoodCollectorVecEnv(1, episode_length=8), **ON_CPU, learning_rate=0, gamma=0.5)
    spy = Spy(lambda step: (step["frames"].dense(), step["samples"], step["rewards"], step["infos"]))
    model.learn(24, spy)
    state = model.policy.initial_state(3)
    for frames, samples, _, _ in spy.seen:
        state = model.policy.after_action(model.policy.step(frames, state)[2], samples)
    *_, rewards, infos = spy.seen[-1]
    final = th.tensor(np.stack([info["terminal_observation"] for info in infos]))
    expected = rewards + 0.5 * model.policy.step(final, state)[1].flatten().detach().numpy()
    np.testing.assert_allclose(model.rollout_buffer.rewards[-1].numpy(), expected, atol=1e-5)


@pytest.mark.parametrize(("window", "solved"), [(4, True), (1, False)])
def test_the_window_is_real(window, solved):
    env_id = "popgym-RepeatPreviousEasy-v0"
    entry = read_entry(find_config("ppo_transformer", None), env_id) | {"policy_kwargs": {"window": window}}
    steps, env = entry.pop("n_timesteps"), make_vec_env(lambda: gym.make(env_id), entry.pop("n_envs"))
    score, _ = evaluate_policy(PPOTransformer(env=env, seed=0, device="cpu", **entry).learn(steps), env, 32)
    assert score > 0.95 if solved else score < 0


def test_the_constructors_defaults_learn_cartpole():
    model = PPOTransformer("MlpPolicy", make_vec_env("CartPole-v1", 4), seed=0).learn(20_000)
    assert evaluate_policy(model, model.env, 8)[0] > 150


def test_the_critic_shares_no_weights_with_the_actor():
    policy = PPOTransformer("CnnPolicy", FoodCollectorVecEnv(1), **ON_CPU).policy
    actions, values, _ = policy(th.tensor(FoodCollectorVecEnv(1, seed=0).reset()))
    actor, critic = (
        th.autograd.grad(output.sum(), policy.parameters(), allow_unused=True) for output in (actions, values)
    )
    assert not any(one is not None and other is not None for one, other in zip(actor, critic, strict=True))


def test_the_rate_warms_up_by_minibatch_then_follows_a_cosine_to_its_floor():
    model = PPOTransformer("MlpPolicy", noise(), **TINY, learning_rate=1.0e-3, warmup_steps=4, min_learning_rate=1e-4)
    rates = []
    model.policy.optimizer.register_step_pre_hook(lambda optimizer, *_: rates.append(optimizer.param_groups[0]["lr"]))
    model.learn(10 * 16)
    assert rates[:4] == pytest.approx([2.5e-4, 5e-4, 7.5e-4, 1e-3])
    assert rates[4:] == pytest.approx(1e-4 + 9e-4 * (1 + np.cos(np.pi * np.arange(1, 17) / 16)) / 2)


def test_log_std_and_the_log_ratio_are_clamped():
    model = PPOTransformer("MlpPolicy", noise(), **ON_CPU).learn(16)
    model.policy.log_std.data[:] = th.tensor([-50.0, 50.0])
    assert model.policy.get_distribution(th.zeros(1, 3)).gaussian.stddev.log()[0].tolist() == pytest.approx([-5, 2])
    model.rollout_buffer.log_probs[:] = -1e9
    model.train()
    assert model.logger.name_to_value["train/approx_kl"] == pytest.approx(np.exp(10) - 11)


def test_batchnorm_uses_its_running_statistics_while_collecting_and_predicting():
    network = {"features_extractor_kwargs": {"channels": [4], "features_dim": 4, "norm": "batch"}}
    model = PPOTransformer("CnnPolicy", FoodCollectorVecEnv(1), **TINY, policy_kwargs=network)
    norm = next(module for module in model.policy.modules() if isinstance(module, nn.BatchNorm2d))
    model.learn(48)
    model.predict(model.env.reset())
    assert norm.num_batches_tracked == model.optimizer_steps == 6


def test_a_wrapper_that_changes_the_grids_selects_the_dense_path():
    for wrap, packed in ((lambda env: env, True), (VecNormalize, False)):
        spy = Spy(lambda step: isinstance(step["frames"], PackedGrids))
        PPOTransformer("CnnPolicy", wrap(FoodCollectorVecEnv(1)), **TINY).learn(24, spy)
        assert set(spy.seen) == {packed}


def test_the_turn_has_a_dead_zone_and_the_laser_starts_off():
    model = PPOTransformer("CnnPolicy", FoodCollectorVecEnv(), **ON_CPU)
    samples = th.tensor([[0.2, -3, 0.29, 0], [0, 0, 0.31, 1], [0, 0, -2, 0]])
    np.testing.assert_allclose(
        model.policy.action_codec.to_env(samples), [[0.2, -1, 0, -1], [0, 0, 1, 1], [0, 0, -1, -1]]
    )
    assert (model.predict(np.zeros((500, 5, 40, 40), np.uint8))[0][:, 3] > 0).mean() < 0.05


def test_masks_in_the_observation_are_obeyed():
    space = spaces.Dict({"speed": VECTOR, ACTION_MASK_KEY: spaces.MultiBinary(5)})
    model = PPOTransformer(
        "MultiInputPolicy", noise(observation_space=space, action_space=spaces.MultiDiscrete([2, 3])), **TINY
    ).learn(32)
    actions, _ = model.predict(
        {"speed": np.zeros((50, 3), np.float32), ACTION_MASK_KEY: np.tile([0, 1, 1, 0, 1], (50, 1))}
    )
    assert set(map(tuple, actions)) == {(1, 0), (1, 2)}


def test_a_loop_that_drops_the_state_gets_one_hint():
    model = PPOTransformer("MlpPolicy", noise())
    with pytest.warns(UserWarning, match="without its state") as caught:
        actions = [model.predict(np.ones(3), deterministic=True)[0].tolist() for _ in range(50)]
    assert len(caught) == 1
    assert caught[0].filename == __file__
    assert actions == actions[:1] * 50


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"warmup_step": 3}, "Did you mean 'warmup_steps'"),
        ({"gamma": 1.5}, "gamma must be"),
        ({"learning_rate": "5e-5"}, "learning_rate must be a number"),
        ({"n_steps": 10**12}, "GB of memory"),
        ({"use_sde": True}, "use_sde"),
        ({"policy_kwargs": {"windw": 3}}, "Did you mean 'window'"),
        ({"policy_kwargs": {"window": 10**9}}, "window must be"),
        ({"policy_kwargs": {"width": 30, "n_heads": 4}}, "must divide"),
        ({"policy_kwargs": {"features_extractor_kwargs": {"features": 3}}}, "Did you mean 'features_dim'"),
        ({"policy_kwargs": {"features_extractor_class": "resnet"}}, "Use MlpPolicy"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        PPOTransformer("MlpPolicy", noise(), **options)


def test_a_subclass_may_be_annotated_with_names_that_are_never_imported():
    class Own(PPOTransformer):
        def __init__(self, *args, patience: Real = 1, **kwargs):
            super().__init__(*args, **kwargs)

    with pytest.raises(ValueError, match="Did you mean 'patience'"):
        Own("MlpPolicy", noise(), patiense=2)


def test_a_loss_that_is_not_finite_stops_training_and_leaves_the_weights_as_they_were():
    network = {"features_extractor_kwargs": {"norm": "batch"}}
    model = PPOTransformer(
        "CnnPolicy", noise(observation_space=IMAGE, reward=lambda _: np.nan), **TINY, policy_kwargs=network
    )
    before = {name: value.clone() for name, value in model.policy.state_dict().items()}
    with pytest.raises(FloatingPointError, match="not finite"):
        model.learn(16)
    th.testing.assert_close(dict(model.policy.state_dict()), before, atol=0, rtol=0)


DEVICES = ["cpu", *["cuda"] * th.cuda.is_available()]
DENSE = {"features_extractor_kwargs": {"channels": [4], "features_dim": 8, "pooling": "flatten"}}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("network", [{}, DENSE, {"features_extractor_class": "linear"}], ids=["table", "dense", "sum"])
@pytest.mark.parametrize("option", ["mixed_precision", "torch_compile", "cuda_graph"])
def test_faster_settings_train_as_the_plain_ones_do(tmp_path, device, network, option):
    models, seen = [], []
    for on in (False, True):
        env = FoodCollectorVecEnv(1, episode_length=5)
        options = {"device": device, "policy_kwargs": network, "learning_rate": 1e-5, option: on}
        models.append(PPOTransformer("CnnPolicy", env, **TINY | {"batch_size": 24}, **options))
        models[-1].policy.actor_memory.projection.register_forward_hook(lambda *call: seen.append(call[2].dtype))
        with th.compiler.set_stance(force_backend="aot_eager"):  # Traces everything, and needs no C++ compiler.
            models[-1].learn(24)
    plain, fast = (model.rollout_buffer for model in models)
    assert fast.returns.device.type == fast._frames.read(th.arange(1, device=device)).bits.device.type == device
    assert (th.bfloat16 in seen) == (option == "mixed_precision")
    th.testing.assert_close(fast.values[0], plain.values[0], atol=0.02, rtol=0)
    assert models[1].logger.name_to_value["train/approx_kl"] < 1e-4
    models[1].save(tmp_path / "model")
    PPOTransformer.load(tmp_path / "model", device="cpu").predict(env.reset())


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("network", [{"window": 3}, DENSE], ids=["table", "dense"])
def test_a_cuda_graph_follows_the_weights_and_draws_new_actions(device, network):
    env = FoodCollectorVecEnv(1, episode_length=5)
    options = {"learning_rate": 1e-2, "policy_kwargs": network, "device": device, "cuda_graph": True}
    model = PPOTransformer("CnnPolicy", env, **TINY, **options).learn(96)
    model.collect_rollouts(env, model._init_callback(None), model.rollout_buffer, model.n_steps)
    (batch,) = model.rollout_buffer.minibatches(1000, by_agent=False)
    distribution, values, _ = model.policy.replay(batch.history)
    th.testing.assert_close(distribution.log_prob(batch.actions), batch.old_log_prob, atol=5e-3, rtol=0)
    th.testing.assert_close(values.flatten(), batch.old_values, atol=5e-3, rtol=0)
    noise = (batch.actions[:, 0] - distribution.gaussian.mean[:, 0]).round(decimals=2)
    assert len(noise.unique()) > len(noise) / 2


def test_rollout_memory_does_not_grow_with_the_window():
    sizes = []
    for window in (1, 32):
        options = {"n_steps": 853, "batch_size": 853, "policy_kwargs": {"window": window, "width": 8}}
        model = PPOTransformer("MlpPolicy", FoodCollectorVecEnv(1), **options)
        model.learn(1, callback=lambda *_: False)
        sizes.append(model.rollout_buffer._frames._frames.bits.nbytes)
    assert sizes[0] < sizes[1] < 1.04 * sizes[0] < 1100 * 3 * 853  # Only the frames before the rollout are added.


def test_a_parallel_critic_gives_the_weights_of_one_thread_and_restores_the_thread_count():
    weights, original = [], th.get_num_threads()
    for n_threads in (1, 2):
        th.set_num_threads(n_threads)
        model, threads = PPOTransformer("CnnPolicy", FoodCollectorVecEnv(2), **ON_CPU, parallel_critic=True), set()
        model.policy.critic_memory.projection.register_forward_hook(
            lambda *_, seen=threads: seen.add(threading.get_ident())
        )
        weights.append(model.learn(96).policy.state_dict())
        assert len(threads) == th.get_num_threads() == n_threads
    th.set_num_threads(original)
    th.testing.assert_close(*weights, atol=0, rtol=0)
