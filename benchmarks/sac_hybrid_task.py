"""Both critics on a small hybrid task whose best return is known: ``PickAndAim`` in tests/toy_envs.py.

python benchmarks/sac_hybrid_task.py
"""

import runpy
from pathlib import Path

import torch as th
from common import write_result
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

from sb3_foodcollector import HybridSAC

PickAndAim = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "toy_envs.py"))["PickAndAim"]
SEEDS, STEPS, EPISODES = (1, 2, 3), 6400, 200


def score(critic: str, seed: int) -> float:
    network = {"critic": critic, "net_arch": [64, 64], "width": 32, "chunk_length": 2}
    options = {"batch_size": 64, "gamma": 0.5, "min_learning_rate": 1e-4, "seed": seed, "device": "cpu"}
    model = HybridSAC("MlpPolicy", make_vec_env(PickAndAim, 8), 3e-3, policy_kwargs=network, **options).learn(STEPS)
    return round(float(evaluate_policy(model, make_vec_env(PickAndAim, 8, seed=1000), EPISODES)[0]), 3)


if __name__ == "__main__":
    th.set_num_threads(1)
    scores = {critic: [score(critic, seed) for seed in SEEDS] for critic in ("one_step", "transformer")}
    write_result("sac_hybrid_task", {"best_return": PickAndAim.best_return, "steps": STEPS} | scores)
