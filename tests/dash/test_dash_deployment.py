"""Models that were trained behind wrappers, away from those wrappers."""

import numpy as np
import onnxruntime
import pytest
import torch as th
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize
from toy_envs import NoiseEnv

from sb3_foodcollector import FoodCollectorVecEnv, PPODash, load_model
from sb3_foodcollector.cli import main
from sb3_foodcollector.envs.wrappers import ActionSet, ReducedFrameStack
from sb3_foodcollector.evaluation.protocol import evaluate
from sb3_foodcollector.export import export_onnx
from sb3_foodcollector.spaces import ACTION_MASK_KEY

PICTURE, VECTOR = spaces.Box(0, 255, (3, 12, 12), np.uint8), spaces.Box(-1, 1, (3,))
SMALL = {"features_extractor_kwargs": {"features_dim": 8, "convolutions": [[4, 3, 2]]}}
TINY = {"n_steps": 8, "batch_size": 8, "n_epochs": 1, "seed": 0, "device": "cpu"}
MOVES = [[1, 0, 0, 0], [0.5, 0, 1, 1], [1, 0, -1, 0]]


def noise(observations, actions=None):
    return make_vec_env(NoiseEnv, 4, 0, env_kwargs={"observation_space": observations, "action_space": actions})


def stirred(model):
    """A new policy's outputs are all near zero, where any two would agree."""
    for parameter in model.policy.parameters():
        parameter.data += 0.3 * th.randn_like(parameter)
    return model


def play_both(model, path, env, plain, to_unity=lambda actions: actions):
    """The model plays ``env``, while the file sees its unwrapped twin. Returns the actions, which have to agree."""
    session = onnxruntime.InferenceSession(path)
    shapes = {node.name: (env.num_envs, *node.shape[1:]) for node in session.get_inputs()}
    kind = "continuous" if isinstance(plain.action_space, spaces.Box) else "discrete"
    env.seed(1), plain.seed(1)
    seen, raw, state, dones, played = env.reset(), plain.reset(), None, np.ones(env.num_envs, bool), []
    feed = {name: np.full(shape, name == "action_masks", np.float32) for name, shape in shapes.items()}
    for _ in range(25):
        for name, rows in (raw if isinstance(raw, dict) else {"obs_0": raw}).items():
            is_picture = rows.shape[1:] == PICTURE.shape
            feed[name.replace(ACTION_MASK_KEY, "action_masks")] = np.float32(rows / 255 if is_picture else rows)
        actions, state = model.predict(seen, state, dones, deterministic=True)
        outputs, memory = session.run([f"deterministic_{kind}_actions", "recurrent_out"], feed)
        np.testing.assert_allclose(outputs, to_unity(actions)[:, : outputs.shape[1]], atol=1e-4)
        (seen, _, dones, _), raw = env.step(actions), plain.step(to_unity(actions))[0]
        feed["recurrent_in"] = memory * ~dones[:, None, None]
        played.append(outputs)
    assert len(np.unique(np.concatenate(played), axis=0)) > 1


def test_the_file_holds_the_reduced_stack_the_statistics_and_the_gru(tmp_path):
    space = spaces.Dict(obs_0=PICTURE, obs_1=VECTOR)
    env = ReducedFrameStack(noise(space))
    model = stirred(PPODash("MultiInputPolicy", env, **TINY, normalization_steps=40, policy_kwargs=SMALL).learn(8))
    model.save(tmp_path / "model.zip")
    export_onnx(tmp_path / "model.zip", tmp_path / "model.onnx")
    play_both(model, tmp_path / "model.onnx", env, noise(space))


def test_the_file_of_an_action_set_gives_the_scenes_own_branches(tmp_path):
    tower = spaces.MultiDiscrete([3, 3, 2, 3])
    env = ActionSet(noise(VECTOR, tower), 8)
    model = stirred(PPODash("MlpPolicy", env, **TINY))
    export_onnx(model, tmp_path / "model.onnx")
    play_both(model, tmp_path / "model.onnx", env, noise(VECTOR, tower), env.action_space.table.__getitem__)


def test_the_file_of_an_action_set_obeys_the_scenes_masks(tmp_path):
    space = spaces.Dict({"obs_0": VECTOR, ACTION_MASK_KEY: spaces.MultiBinary(4)})
    env = ActionSet(noise(space, spaces.MultiDiscrete([2, 2])), [[0, 0], [1, 0], [1, 1]])
    export_onnx(
        PPODash(
            "MultiInputPolicy",
            env,
            **TINY,
            policy_kwargs=SMALL | {"recurrent": False},
        ),
        tmp_path / "model.onnx",
    )
    feed = {"obs_0": np.ones((50, 3)), "action_masks": [[1, 1, 0, 1]] * 50, "recurrent_in": np.zeros((50, 1, 8))}
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    assert session.run(["discrete_actions"], {name: np.float32(rows) for name, rows in feed.items()})[0].all()


@pytest.mark.parametrize(("space", "normalized"), [(VECTOR, False), (VECTOR, True), (PICTURE, False)])
def test_the_file_holds_a_frame_stack(tmp_path, space, normalized):
    env = VecFrameStack(VecNormalize(noise(space)) if normalized else noise(space), 3)
    model = stirred(PPO("MlpPolicy", env, **TINY).learn(8))
    if normalized:
        env.venv.training = False
    export_onnx(model, tmp_path / "model.onnx")
    play_both(model, tmp_path / "model.onnx", env, noise(space))


@pytest.mark.parametrize("algo", ["ppo", "ppo_dash"])
def test_the_zoos_frame_stack_is_found_from_the_saved_model(zoo, tmp_path, algo):
    settings = ["frame_stack:3", "n_envs:1", "n_steps:8", "batch_size:8", "n_epochs:1"]
    zoo("train", "-n", 8, "--eval-freq", -1, "-params", *settings, algo=algo, env="CartPole-v1")
    model = tmp_path / f"logs/{algo}/CartPole-v1_1/CartPole-v1.zip"
    if algo == "ppo_dash":  # Ours need no run folder.
        model = model.rename(tmp_path / "moved.zip")
    export_onnx(model, "model.onnx")
    assert onnxruntime.InferenceSession("model.onnx").get_inputs()[0].shape == ["batch", 4]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda env: VecNormalize(VecFrameStack(env, 2)),
        lambda env: VecNormalize(ReducedFrameStack(env)),
        lambda env: VecFrameStack(ReducedFrameStack(env), 2),
    ],
)
def test_a_stack_beneath_another_wrapper_is_refused(tmp_path, wrap):
    with pytest.raises(ValueError, match="cannot be exported"):
        export_onnx(PPO("MlpPolicy", wrap(noise(PICTURE)), **TINY), tmp_path / "model.onnx")


@pytest.mark.parametrize(("algorithm", "laser"), [(PPODash, True), (PPO, False)])
def test_a_food_collector_model_with_an_action_set_is_scored_recorded_and_exported(tmp_path, algorithm, laser):
    def wrap(env):
        return ActionSet(env, [move[: 3 + laser] for move in MOVES])

    path = tmp_path / "model.zip"
    stirred(algorithm("MlpPolicy", wrap(FoodCollectorVecEnv(1, laser=laser)), **TINY)).save(path)
    assert main(["export", str(path), str(path.with_suffix(".onnx"))]) == 0
    assert main(["record", str(path), str(path.with_suffix(".gif")), "--steps", "2", "--against", "greedy"]) == 0
    short = {"episodes": 1, "episode_length": 40, "n_arenas": 2}
    behind_the_wrapper = evaluate(path, wrapper=wrap, laser=laser, **short).figures()
    assert behind_the_wrapper["food"] > 0
    assert (
        evaluate(path, **short).figures()
        == evaluate(path.with_suffix(".onnx"), **short).figures()
        == behind_the_wrapper
    )


def test_the_food_collector_preset_trains_and_is_scored(zoo):
    zoo(
        "train",
        "--conf-file",
        "dash-set-27",
        "-n",
        6,
        "--eval-freq",
        -1,
        "-params",
        "n_envs:3",
        "n_steps:2",
        "batch_size:6",
    )
    model = "logs/ppo_transformer/FoodCollector-v0_1/FoodCollector-v0.zip"
    assert len(np.unique(load_model(model).action_space.table, axis=0)) == 27
    assert main(["evaluate", model, "--episodes", "1", "--env-kwargs", "episode_length:5"]) == 0
