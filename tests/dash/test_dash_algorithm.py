from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
import torch as th
from gymnasium import spaces
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from torch import nn
from toy_envs import NoiseEnv

from sb3_foodcollector import FoodCollectorVecEnv, PPODash, load_model
from sb3_foodcollector.envs.wrappers import ActionSet, ReducedFrameStack
from sb3_foodcollector.networks.gru import GRU
from sb3_foodcollector.ppo_dash import DashExtractor, MeasurePictures
from sb3_foodcollector.ppo_dash.normalization import PixelNormalizer
from sb3_foodcollector.spaces import ACTION_MASK_KEY, ActionLayout, HybridBox

DEVICES = ["cpu", *["cuda"] * th.cuda.is_available()]
FIXTURES = Path(__file__).parents[1] / "fixtures"
TINY = {"n_steps": 8, "batch_size": 8, "n_epochs": 1, "seed": 0, "normalization_steps": 8}
SMALL = {"features_dim": 8, "convolutions": [[4, 3, 2]]}
PICTURE, VECTOR = spaces.Box(0, 255, (3, 8, 8), np.uint8), spaces.Box(-1, 1, (3,))
BOTH = spaces.Dict(obs_0=PICTURE, obs_1=VECTOR)


def noise(observations=None, actions=None, n_envs=3):
    return make_vec_env(NoiseEnv, n_envs, 0, env_kwargs={"observation_space": observations, "action_space": actions})


def small(env, policy="MultiInputPolicy", policy_kwargs=None, **options):
    policy_kwargs = {"features_extractor_kwargs": SMALL} | (policy_kwargs or {})
    return PPODash(policy, env, **TINY | options, policy_kwargs=policy_kwargs)


def normalizers(model):
    return [part for part in model.policy.modules() if isinstance(part, PixelNormalizer)]


@pytest.mark.parametrize("device", DEVICES)
def test_the_gru_has_the_outputs_and_gradients_of_torchs_across_restarts(device):
    th.manual_seed(0)
    ours, torchs = GRU(4, 5).to(device, th.float64), nn.GRU(4, 5).to(device, th.float64)
    own_weights = [ours.input_gates.weight, ours.hidden_gates.weight, ours.input_gates.bias, ours.hidden_gates.bias]
    for own, other in zip(own_weights, torchs.parameters(), strict=True):
        own.data.copy_(other)
    inputs, first, weights = (
        th.randn(shape, dtype=th.float64, device=device) for shape in [(9, 3, 4), (3, 5), (9, 3, 5)]
    )
    sources = [inputs.requires_grad_(), first.requires_grad_()]
    kept = (th.rand(9, 3, 1, device=device) > 0.3).double()

    expected, stepped = [first], [first]
    for row, keep in zip(inputs, kept, strict=True):
        expected.append(torchs(row[None], (expected[-1] * keep)[None])[0][0])
        stepped.append(ours.step(ours.input_gates(row), stepped[-1] * keep))
    unrolled, expected = ours.unroll(ours.input_gates(inputs), first, kept), th.stack(expected[1:])

    th.testing.assert_close([unrolled, th.stack(stepped[1:])], [expected, expected])
    th.testing.assert_close(
        th.autograd.grad((unrolled * weights).sum(), sources + own_weights),
        th.autograd.grad((expected * weights).sum(), sources + list(torchs.parameters())),
    )


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("options", "network"),
    [
        ({"sequence_length": 20, "batch_size": 20}, {}),
        ({"sequence_length": 7}, {}),
        ({"sequence_length": 5, "forget_probability": 0.2}, {"share_features_extractor": False}),
        ({}, {"recurrent": False}),
        ({"sequence_length": 7, "growth_timesteps": 40}, {}),
    ],
    ids=["whole", "uneven", "own-critic", "no-memory", "growing"],
)
def test_a_replay_across_episode_ends_gives_what_was_collected(device, options, network):
    observations = spaces.Dict({**BOTH, ACTION_MASK_KEY: spaces.MultiBinary(3)})
    env = noise(observations, HybridBox(ActionLayout(1, (3,))))
    model = small(env, policy_kwargs=network, n_steps=20, learning_rate=0.01, device=device, **options)
    for parameter in model.policy.parameters():  # A new policy's outputs hardly depend on its memory.
        parameter.data += 0.2 * th.randn_like(parameter)
    update, checked = model.train, []

    def check_then_update():
        buffer, replayed = model.rollout_buffer, []
        assert buffer.dones[:-1].any()
        for batch in buffer.minibatches(model.batch_size, False):
            distribution, values, _ = model.policy.replay(batch.history)
            tolerance = {"atol": 1e-4 if device == "cpu" else 1e-2, "rtol": 0}  # A GPU convolves in TF32.
            th.testing.assert_close(distribution.log_prob(batch.actions), batch.old_log_prob, **tolerance)
            th.testing.assert_close(values.flatten(), batch.old_values, **tolerance)
            replayed += batch.returns.tolist()
        assert sorted(replayed) == sorted(buffer.returns[: buffer.pos].flatten().tolist())
        checked.append(len(replayed))
        update()

    model.train = check_then_update
    model.learn(180)
    assert checked == ([15, 30, 60, 60, 60] if "growth_timesteps" in options else [60] * 3)


class Cue(gym.Env):
    """Shows a side, then nothing for three steps, and pays for naming that side."""

    observation_space, action_space = spaces.Box(-1, 1, (1,)), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.side, self.steps = self.np_random.integers(2), 0
        return np.float32([2 * self.side - 1]), {}

    def step(self, action):
        self.steps += 1
        return np.float32([0]), float(self.steps == 4 and action == self.side), self.steps == 4, False, {}


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("recurrent", "low", "high"), [(True, 1, 1), (False, 0.3, 0.7)])
def test_only_the_gru_remembers_a_cue(device, recurrent, low, high):
    network = {"recurrent": recurrent, "previous_action": False, "share_features_extractor": True}
    model = PPODash("MlpPolicy", make_vec_env(Cue, 32), 3e-3, 8, 128, 4, seed=0, device=device, policy_kwargs=network)
    assert low <= evaluate_policy(model.learn(4000), make_vec_env(Cue, 25, seed=100), 100)[0] <= high


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("options", [{}, {"mixed_precision": True}, {"cuda_graph": True}], ids=str)
def test_the_default_policy_trains_on_food_collector(device, options):
    model = PPODash("CnnPolicy", FoodCollectorVecEnv(1), **TINY, **options, device=device)
    before = model.policy.actor_memory.gru.hidden_gates.weight.clone()
    assert not th.equal(model.learn(24).policy.actor_memory.gru.hidden_gates.weight, before)


def test_the_default_network_is_the_papers():
    observations = spaces.Dict(obs_0=spaces.Box(0, 255, (4, 84, 84), np.uint8), obs_1=spaces.Box(0, 1, (6,)))
    policy = PPODash("MultiInputPolicy", noise(observations, spaces.Discrete(8), 1)).policy
    papers = [
        *(nn.Conv2d(4, 32, 8, 4), nn.Conv2d(32, 64, 4, 2), nn.Conv2d(64, 32, 3), nn.Linear(32 * 7 * 7, 512)),
        *(nn.GRU(512 + 6 + 8, 512), nn.Linear(512, 8), nn.Linear(512, 1)),
    ]
    assert sorted(each.shape for each in policy.parameters() if each.numel()) == sorted(
        each.shape for layer in papers for each in layer.parameters()
    )


@pytest.mark.parametrize(
    ("policy", "side", "n_layers"),
    [("CnnPolicy", 36, 3), ("CnnPolicy", 35, 2), ("CnnPolicy", 6, 0), ("MlpPolicy", 36, 0)],
)
def test_the_default_convolutions_suit_the_picture(policy, side, n_layers):
    env = noise(spaces.Box(0, 255, (side, side, 3), np.uint8), n_envs=1)
    model = PPODash(policy, env, **TINY, policy_kwargs={"features_extractor_kwargs": {"features_dim": 8}}).learn(8)
    assert sum(isinstance(layer, nn.Conv2d) for layer in model.policy.modules()) == n_layers


def test_updates_drop_to_one_epoch_and_stay_there_after_loading(tmp_path):
    model = small(noise(n_envs=1), n_epochs=3, single_epoch_after=16).learn(24)
    assert model.optimizer_steps == 3 + 3 + 1
    model.save(tmp_path / "model")
    model = PPODash.load(tmp_path / "model", noise(n_envs=1)).learn(8, reset_num_timesteps=False)
    assert (model.optimizer_steps, model.n_epochs) == (8, 3)


class Recorded(gym.ObservationWrapper):
    def __init__(self, env):
        super().__init__(env)
        self.pictures = []

    def observation(self, observation):
        self.pictures.append(observation)
        return observation

    def step(self, action):
        return *super().step(action)[:2], False, False, {}


@pytest.mark.parametrize("device", DEVICES)
def test_pictures_are_normalised_by_statistics_of_random_steps_that_travel_with_the_model(tmp_path, device):
    env = Recorded(NoiseEnv(PICTURE))
    model = small(env, "CnnPolicy", normalization_steps=50, device=device).learn(8)
    seen = np.array(env.pictures[1:51]) / 255
    (normalizer,) = normalizers(model)
    expected = (seen - seen.mean(axis=0)) / seen.std(axis=0).mean()
    np.testing.assert_allclose(normalizer(th.tensor(seen, device=device)).cpu(), expected, atol=1e-4)
    assert model.num_timesteps == 8

    model.save(tmp_path / "model")
    other = Recorded(NoiseEnv(PICTURE))
    loaded = load_model(tmp_path / "model", env=other, device=device).learn(8)
    assert len(other.pictures) == 9
    th.testing.assert_close(normalizers(loaded)[0].state_dict(), normalizer.state_dict(), atol=0, rtol=0)


@pytest.mark.parametrize(("algorithm", "options"), [(PPO, {"n_steps": 8, "batch_size": 8}), (DQN, {"buffer_size": 99})])
def test_a_stock_algorithm_gets_the_normalising_from_a_callback(algorithm, options):
    network = {"features_extractor_class": DashExtractor, "features_extractor_kwargs": SMALL}
    model = algorithm("CnnPolicy", noise(PICTURE, spaces.Discrete(2)), policy_kwargs=network, **options)
    model.learn(8, MeasurePictures(300))
    assert [each.std.item() for each in normalizers(model)] == [pytest.approx(12**-0.5, abs=0.01)] * (
        1 + (algorithm is DQN)
    )


def test_a_policy_is_saved_alone_with_its_options(tmp_path):
    policy = small(noise(BOTH), policy_kwargs={"gru_size": 5, "previous_action": False}).learn(8).policy
    policy.save(tmp_path / "policy")
    th.testing.assert_close(type(policy).load(tmp_path / "policy", policy.device).state_dict(), policy.state_dict())


def fixture_env():
    return ReducedFrameStack(ActionSet(noise(BOTH, spaces.MultiDiscrete([3, 3, 2, 3])), 8))


def test_a_model_of_format_1_acts_as_it_did_and_trains_on():
    model, recorded = (
        load_model(FIXTURES / "ppo_dash_v1.zip", env=fixture_env(), device="cpu"),
        np.load(FIXTURES / "ppo_dash_v1.npz"),
    )
    state = None
    for picture, vector, actions, memory in zip(
        *map(recorded.get, ("obs_0", "obs_1", "actions", "memory")), strict=True
    ):
        chosen, state = model.predict({"obs_0": picture, "obs_1": vector}, state, deterministic=True)
        np.testing.assert_array_equal(chosen, actions)
        np.testing.assert_allclose(state[0], memory, atol=1e-4)
    assert model.learn(1, reset_num_timesteps=False).num_timesteps == 72


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sequence_length": 0}, "sequence_length must be"),
        ({"single_epoch_after": "late"}, "single_epoch_after must be"),
        ({"sequence_lenght": 4}, "Did you mean 'sequence_length'"),
        ({"policy_kwargs": {"recurrent": "no"}}, "recurrent must be"),
        ({"policy_kwargs": {"gru_size": 10**6}}, "gru_size must be"),
        ({"policy_kwargs": {"features_extractor_kwargs": {"normalise": False}}}, "Did you mean 'normalize'"),
        ({"policy_kwargs": {"features_extractor_kwargs": {"convolutions": [4, 3, 2]}}}, "channels, kernel, stride"),
        (
            {"policy_kwargs": {"features_extractor_kwargs": {"convolutions": [[4, 9, 1]]}}},
            "too small for the convolutions",
        ),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        PPODash("CnnPolicy", noise(PICTURE, n_envs=1), **options)
