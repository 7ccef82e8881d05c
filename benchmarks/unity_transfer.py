"""One Food Collector model, three ways: on the simulator, through the stand-in player, and as an exported file.

python benchmarks/unity_transfer.py MODEL.zip
"""

import argparse
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
from common import write_result
from unity_common import PLAYER

from sb3_foodcollector import FoodCollectorVecEnv, UnityVecEnv, load_model
from sb3_foodcollector.envs.unity.onnx_model import OnnxModel
from sb3_foodcollector.export import export_onnx


def play(model, env, episodes):
    """Each decision's views, episode starts, deterministic actions and infos."""
    views, starts, state = env.reset(), np.ones(env.num_envs, bool), None
    for _ in range(episodes * env.group.settings.episode_length):
        actions, state = model.predict(views, state, starts, deterministic=True)
        next_views, _, dones, infos = env.step(actions)
        yield views, starts, actions, infos
        views, starts = next_views, dones


def score(model, env, episodes):
    with closing(env):
        returns = [
            info["episode"]["r"] for *_, infos in play(model, env, episodes) for info in infos if "episode" in info
        ]
    arenas = np.reshape(returns, (-1, env.group.settings.agents_per_arena)).mean(1)
    stderr = arenas.std(ddof=1) / np.sqrt(len(arenas))
    return {"return": round(arenas.mean(), 2), "stderr": round(stderr, 2), "arena_episodes": len(arenas)}


def compare_export(model, exported, env):
    """The file sees what the model sees, and keeps its own memory as a player would."""
    gaps, memory = [], None
    for views, starts, actions, _ in play(model, env, episodes=2):
        outputs = exported.run([views], np.ones((len(views), 2)), None if starts.any() else memory)
        memory = outputs.get("recurrent_out")
        continuous, fire = outputs["deterministic_continuous_actions"], outputs["deterministic_discrete_actions"]
        gaps.append(np.abs(np.hstack([continuous, 2 * fire - 1])[:, : actions.shape[1]] - actions).max(1))
    return {"agent_decisions": np.size(gaps), "largest_difference": float(np.max(gaps))}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("--episodes", type=int, default=10, help="in each of four arenas")
    options = parser.parse_args()
    model = load_model(options.model, device="cpu")
    laser = model.action_space.shape == (4,)
    with tempfile.TemporaryDirectory() as folder:
        export_onnx(model, Path(folder, "model.onnx"))
        exported = OnnxModel(Path(folder, "model.onnx"))
    results = {
        "trained_steps": model.num_timesteps,
        "export": compare_export(model, exported, FoodCollectorVecEnv(seed=3, laser=laser)),
        "simulator": score(model, FoodCollectorVecEnv(4 * options.episodes, seed=1, laser=laser), episodes=1),
        "stand_in": score(model, UnityVecEnv(PLAYER, seed=2, laser=laser), options.episodes),
    }
    write_result("unity_transfer", results)


if __name__ == "__main__":
    main()
