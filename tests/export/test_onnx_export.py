"""Exported files are run here with onnxruntime alone, as a player would run them."""

import gymnasium as gym
import numpy as np
import onnx
import onnxruntime
import pytest
import torch as th
from gymnasium import spaces
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

from sb3_foodcollector import FoodCollectorVecEnv, PPOTransformer
from sb3_foodcollector.export import export_onnx
from sb3_foodcollector.loading import ALGORITHMS

VECTOR, STICK = spaces.Box(-np.inf, np.inf, (3,)), spaces.Box(-1, 1, (2,))
MASKED = spaces.Dict({"obs_0": VECTOR, "action_mask": spaces.MultiBinary(5)})


class Noise(gym.Env):
    def __init__(self, observation_space=VECTOR, action_space=STICK):
        self.observation_space, self.action_space = observation_space, action_space

    def reset(self, *, seed=None, options=None):
        return self.observation_space.sample(), {}

    def step(self, action):
        return self.observation_space.sample(), 0.0, False, False, {}


def stirred(model, scale=0.1):
    """A new policy's actions are all near zero, where any two would agree."""
    th.manual_seed(0)
    for parameter in model.policy.parameters():
        parameter.data += scale * th.randn(parameter.shape).to(parameter.device)  # The same on any device.
    return model


class File:
    def __init__(self, model, folder, **options):
        self.path = folder / "model.onnx"
        export_onnx(model, self.path, **options)
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = 1
        self.session = onnxruntime.InferenceSession(self.path, settings)
        self.inputs = {node.name: node.shape for node in self.session.get_inputs()}

    def __call__(self, obs_0, **given):
        blank = {name: np.full((len(obs_0), *shape[1:]), name == "action_masks") for name, shape in self.inputs.items()}
        feed = {name: np.float32(rows) for name, rows in (blank | given | {"obs_0": obs_0}).items()}
        names = [node.name for node in self.session.get_outputs()]
        return dict(zip(names, self.session.run(None, feed), strict=True))


@pytest.fixture(scope="module")
def default(tmp_path_factory):
    model = stirred(
        PPOTransformer("CnnPolicy", FoodCollectorVecEnv(1), seed=0, policy_kwargs={"first_choice_logit": 0})
    )
    return model, File(model, tmp_path_factory.mktemp("default"))


def assert_plays_alike(model, file, decisions, laser=True):
    env = FoodCollectorVecEnv(1, seed=1, episode_length=decisions // 2 - 1, laser=laser)
    views, starts, state, memory, played = env.reset(), np.ones(3, bool), None, {}, []
    for _ in range(decisions):
        actions, state = model.predict(views, state, starts, deterministic=True)
        outputs = file(views, **{} if starts.any() else memory)
        memory = {"recurrent_in": outputs["recurrent_out"]} if "recurrent_out" in outputs else {}
        np.testing.assert_allclose(outputs["deterministic_continuous_actions"], actions[:, :3], atol=1e-4)
        np.testing.assert_array_equal(outputs["deterministic_discrete_actions"][:, 0], (actions[:, 3:] > 0).any(1))
        views, _, starts, _ = env.step(actions)
        played.append(actions)
    assert np.ptp(played, axis=0).max() > 0.01


def test_the_default_policy_matches_torch_over_whole_episodes(default):
    assert_plays_alike(*default, decisions=120)


@pytest.mark.parametrize("name", ALGORITHMS)
@pytest.mark.parametrize("laser", [True, False])
def test_each_of_our_algorithms_exports_and_has_the_scenes_laser(tmp_path, name, laser):
    model = stirred(ALGORITHMS[name]("MlpPolicy", FoodCollectorVecEnv(1, laser=laser), seed=0), 0.05)
    assert_plays_alike(model, File(model, tmp_path), 12, laser)


@pytest.mark.parametrize(
    "policy_kwargs",
    [
        {"window": 0, "squash_output": True},
        {"window": 1, "dead_zone": None},
        {"window": 3, "n_layers": 2, "pooling": "mean", "norm_first": False, "previous_action": False, "dropout": 0.1},
        {"features_extractor_kwargs": {"pooling": "flatten", "channels": [4], "norm": "group"}},
    ],
)
def test_the_policys_options_export(tmp_path, policy_kwargs):
    model = stirred(PPOTransformer("CnnPolicy", FoodCollectorVecEnv(1), seed=0, policy_kwargs=policy_kwargs), 0.03)
    assert_plays_alike(model, File(model, tmp_path), 12)


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [(PPO, {}), (PPO, {"use_sde": True}), (SAC, {"buffer_size": 9}), (SAC, {"buffer_size": 9, "use_sde": True})],
)
def test_stock_models_export_from_their_files(tmp_path, algorithm, options):
    model = stirred(algorithm("MlpPolicy", FoodCollectorVecEnv(1), policy_kwargs={"net_arch": [16]}, seed=0, **options))
    model.save(tmp_path / "stock")
    assert_plays_alike(model, File(tmp_path / "stock", tmp_path), 12)


def test_names_types_and_shapes_are_those_that_unitys_loader_reads(default):
    _, file = default
    outputs = file(np.ones((7, 5, 40, 40)))
    size = int(outputs["memory_size"][0])
    assert file.inputs == {
        "obs_0": ["batch", 5, 40, 40],
        "action_masks": ["batch", 2],
        "recurrent_in": ["batch", 1, size],
    }
    assert {node.type for node in file.session.get_inputs()} == {"tensor(float)"}
    assert {name: (rows.shape, rows.dtype.name) for name, rows in outputs.items()} == {
        "version_number": ((1,), "float32"),
        "memory_size": ((1,), "float32"),
        "continuous_action_output_shape": ((1,), "float32"),
        "discrete_action_output_shape": ((1, 1), "float32"),
        "continuous_actions": ((7, 3), "float32"),
        "deterministic_continuous_actions": ((7, 3), "float32"),
        "discrete_actions": ((7, 1), "int64"),
        "deterministic_discrete_actions": ((7, 1), "int64"),
        "recurrent_out": ((7, 1, size), "float32"),
    }
    constants = ("version_number", "continuous_action_output_shape", "discrete_action_output_shape")
    assert [outputs[name].item() for name in constants] == [3, 3, 2]
    proto = onnx.load(file.path)
    assert [(entry.domain, entry.version) for entry in proto.opset_import] == [("", 9)]
    # Barracuda takes a convolution's weights only as constants. One encoder serves both kinds of output.
    convolutions = [node for node in proto.graph.node if node.op_type == "Conv"]
    assert len({node.input[1] for node in convolutions} & {entry.name for entry in proto.graph.initializer}) == len(
        convolutions
    )


def test_a_finished_agents_row_gives_a_fresh_memory(default):
    views = FoodCollectorVecEnv(1, seed=0).reset()
    views[0] = 0
    memory = default[1](views)["recurrent_out"]
    assert memory.any(axis=(1, 2)).tolist() == [False, True, True]
    assert default[1](views * 0, recurrent_in=memory)["recurrent_out"].any(axis=(1, 2)).tolist() == [False, True, True]


def test_sampled_outputs_follow_the_policys_distribution_and_are_remembered(default):
    model, file = default
    views = FoodCollectorVecEnv(1, seed=0).reset()[:1].repeat(300, axis=0)
    onnxruntime.set_seed(0)
    outputs = file(views)
    ours = np.hstack([outputs["continuous_actions"], outputs["discrete_actions"] * 2 - 1])
    theirs = model.predict(views[:1].repeat(3000, axis=0), episode_start=np.ones(3000))[0]
    np.testing.assert_allclose(ours.mean(0), theirs.mean(0), atol=0.25)
    np.testing.assert_allclose(ours.std(0), theirs.std(0), atol=0.2)
    assert set(ours[:, 2]) == {-1, 0, 1}
    np.testing.assert_array_equal(outputs["recurrent_out"][:, 0, 1:4], outputs["continuous_actions"])


@pytest.mark.parametrize("algorithm", [PPOTransformer, PPO, MaskablePPO])
def test_no_output_is_a_forbidden_choice(tmp_path, algorithm):
    file = File(stirred(algorithm("MultiInputPolicy", Noise(MASKED, spaces.MultiDiscrete([3, 2])), seed=0)), tmp_path)
    outputs = file(np.random.default_rng(0).normal(size=(200, 3)), action_masks=np.tile([0, 1, 1, 1, 0], (200, 1)))
    assert outputs["discrete_action_output_shape"].tolist() == [[3, 2]]
    assert "continuous_actions" not in outputs
    assert set(map(tuple, outputs["discrete_actions"].tolist())) == {(1, 0), (2, 0)}
    assert set(map(tuple, outputs["deterministic_discrete_actions"].tolist())) <= {(1, 0), (2, 0)}


@pytest.mark.parametrize("normalized", [False, True])
def test_a_camera_is_taken_from_0_to_1(tmp_path, normalized):
    env = DummyVecEnv([lambda: Noise(spaces.Box(0, 255, (3, 36, 36), np.uint8))])
    env = VecNormalize(env) if normalized else env
    model = stirred(PPO("CnnPolicy", env, policy_kwargs={"normalize_images": not normalized}, seed=0), 0.005)
    for _ in range(5):
        seen = env.reset()
    expected, _ = model.predict(seen, deterministic=True)
    outputs = File(model, tmp_path)((env.get_original_obs() if normalized else seen) / 255)
    np.testing.assert_allclose(outputs["deterministic_continuous_actions"], expected, atol=1e-4)


@pytest.mark.parametrize("algorithm", [PPO, PPOTransformer])
def test_a_runs_normalisation_is_found_and_a_missing_one_refused(tmp_path, algorithm):
    env = VecNormalize(DummyVecEnv([lambda: Noise(spaces.Box(50, 60, (3,)))]), clip_obs=1)
    model = stirred(algorithm("MlpPolicy", env, n_steps=16, batch_size=16, n_epochs=1, seed=0).learn(16))
    model.save(tmp_path / "Scene.zip")
    with pytest.raises(FileNotFoundError, match="trained under VecNormalize"):
        File(tmp_path / "Scene.zip", tmp_path)
    (tmp_path / "Scene").mkdir()
    env.save(tmp_path / "Scene" / "vecnormalize.pkl")
    raw = np.random.default_rng(0).uniform(50, 60, (20, 3))
    expected, _ = model.predict(env.normalize_obs(raw), deterministic=True)
    np.testing.assert_allclose(
        File(tmp_path / "Scene.zip", tmp_path)(raw)["deterministic_continuous_actions"], expected, atol=1e-4
    )


def test_batch_norm_is_not_in_training_mode_in_predict_or_in_the_file(tmp_path):
    options = {"features_extractor_kwargs": {"norm": "batch", "channels": [4]}}
    model = stirred(PPOTransformer("CnnPolicy", FoodCollectorVecEnv(1), policy_kwargs=options, seed=0))
    model.policy.set_training_mode(True)
    file = File(model, tmp_path)
    assert model.policy.training
    views = FoodCollectorVecEnv(1, seed=0).reset()
    together, alone = (model.predict(rows, deterministic=True)[0][0, :3] for rows in (views, views[:1]))
    np.testing.assert_allclose(together, alone, atol=1e-5)
    np.testing.assert_allclose(file(views)["deterministic_continuous_actions"][0], alone, atol=1e-4)


def with_features(function):
    class Custom(FlattenExtractor):
        def forward(self, observations):
            return function(observations)

    return stirred(PPO("MlpPolicy", Noise(), policy_kwargs={"features_extractor_class": Custom}, seed=0))


@pytest.mark.parametrize(
    ("make_model", "reason"),
    [
        (lambda: with_features(lambda rows: rows if rows.min() > 0 else -rows), "differ from the model's"),
        (lambda: with_features(lambda rows: rows / rows.logsumexp(1, keepdim=True)), "Unity lacks: ReduceLogSumExp"),
        (lambda: with_features(lambda rows: rows.cumsum(1)), "opset 9 cannot express"),
        (lambda: RecurrentPPO("MlpLstmPolicy", Noise()), "cannot be exported"),
        (lambda: PPO("MlpPolicy", Noise(spaces.Discrete(3))), "Unity cannot give"),
    ],
)
def test_a_failed_export_says_why_and_leaves_the_old_file(tmp_path, make_model, reason):
    path = tmp_path / "model.onnx"
    path.write_bytes(b"the last good one")
    with pytest.raises(ValueError, match=reason):
        export_onnx(make_model(), path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"the last good one"]


def test_the_model_file_cannot_be_named_as_the_output(tmp_path):
    with pytest.raises(ValueError, match=r"ends in \.onnx"):
        export_onnx(tmp_path / "model.zip", tmp_path / "model.zip")
