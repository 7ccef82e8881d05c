"""UnityScene-v0's defaults on the stand-in's two small scenes, beside a script that plays each perfectly or nearly so.

python benchmarks/unity_scenes.py [--steps N] [--seeds 3]
"""

import argparse
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from common import write_result
from stable_baselines3.common.evaluation import evaluate_policy
from unity_common import PLAYER, train_command

from sb3_foodcollector import UnityVecEnv, load_model


def head_for_the_target(observations):
    gap = observations["obs_0"][:, 2:] - observations["obs_0"][:, :2]
    return np.clip(gap * 10, -1, 1)


def take_the_highest(observations):
    worth = np.where(observations["action_mask"], observations["obs_0"], -np.inf)
    return np.stack([worth[:, :4].argmax(1), worth[:, 4:].argmax(1)], axis=1)


def score(model, scene):
    with closing(UnityVecEnv(PLAYER, seed=99, player_args=["--scene", scene], dict_observations=True)) as env:
        return round(evaluate_policy(model, env, n_eval_episodes=400)[0], 3)


def scripted(choose):
    return SimpleNamespace(predict=lambda observations, **_: (choose(observations), None))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--steps", type=int, default=-1, help="by default the YAML's")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    results = {}
    for scene, script in (("reach", head_for_the_target), ("cards", take_the_highest)):
        results[scene] = {"script": score(scripted(script), scene), "trained": []}
        for seed in range(options.seeds):
            with tempfile.TemporaryDirectory() as folder:
                arguments = sys.executable, "UnityScene-v0", folder, seed, "-n", options.steps
                subprocess.run(
                    train_command(*arguments, player_args=["--scene", scene]), check=True, stdout=subprocess.DEVNULL
                )
                model = load_model(next(Path(folder).rglob("UnityScene-v0.zip")))
            results[scene]["trained"].append(
                {"seed": seed, "steps": model.num_timesteps, "return": score(model, scene)}
            )
    write_result("unity_scenes" if options.steps < 0 else f"unity_scenes_{options.steps}", results)


if __name__ == "__main__":
    main()
