"""Kills a zoo run at random moments and counts the times that its model still loads. Then stops a run halfway, resumes
it, and compares its score with an unbroken run's. POSIX only.

python benchmarks/crash_safety.py [--kills 50] [--steps 480000] [--seeds 1 2 3]
"""

import argparse
import contextlib
import io
import multiprocessing
import random
import signal
import sys
import tempfile
import time
from pathlib import Path

import torch as th
from common import write_result
from rl_zoo3.train import train

from sb3_foodcollector import load_model
from sb3_foodcollector.evaluation.protocol import evaluate
from sb3_foodcollector.zoo import safety

MODELS = "ppo_transformer/*/FoodCollector-v0.zip"


def zoo_train(folder: Path, *arguments: object) -> Path:
    sys.argv = [
        "train",
        "--algo",
        "ppo_transformer",
        "--env",
        "FoodCollector-v0",
        "-f",
        *map(str, (folder, *arguments)),
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        train()
    return max(folder.glob(MODELS))


def save_all_the_time(folder: Path) -> None:
    safety.CHECKPOINT_SECONDS, safety.LARGEST_SHARE_OF_TIME = 0, 1
    zoo_train(folder, "--eval-freq", -1, "-params", "n_envs:3", "n_steps:2", "batch_size:6", "n_epochs:1")


def kill_once(folder: Path, delay: float) -> tuple[bool, bool]:
    """Whether the model loads, and whether the kill came in the middle of a save."""
    run = multiprocessing.get_context("fork").Process(target=save_all_the_time, args=(folder,))
    run.start()
    while run.is_alive() and not any(folder.glob(MODELS)):
        time.sleep(0.01)
    time.sleep(delay)
    run.kill()
    run.join()
    in_mid_save = any(folder.rglob("*.partial"))
    try:
        load_model(max(folder.glob(MODELS)))
    except ValueError:
        return False, in_mid_save
    return True, in_mid_save


def score_after_resuming(folder: Path, steps: int, seed: int) -> float:
    on_step = safety.SafetyCallback._on_step

    def interrupt_halfway(callback: safety.SafetyCallback) -> bool:
        if callback.num_timesteps >= steps / 2:
            signal.raise_signal(signal.SIGINT)
        return on_step(callback)

    safety.SafetyCallback._on_step = interrupt_halfway
    half = zoo_train(folder, "-n", steps, "--seed", seed, "--eval-freq", -1)
    safety.SafetyCallback._on_step = on_step
    assert load_model(half).num_timesteps < 0.6 * steps
    return score(zoo_train(folder, "-i", half, "--seed", seed, "--eval-freq", -1))


def score(model: Path) -> float:
    return round(evaluate(model).figures()["J_mean"], 1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--steps", type=int, default=480_000)
    parser.add_argument("--seeds", type=int, nargs="*", default=[1, 2, 3])
    args = parser.parse_args()
    th.set_num_threads(1)  # A thread pool does not survive a fork.
    moments = random.Random(0)
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        zoo_train(root / "compile", "-n", 1)
        kills = [kill_once(root / f"kill_{index}", moments.uniform(0, 0.5)) for index in range(args.kills)]
        unbroken = [
            score(zoo_train(root / f"whole_{seed}", "-n", args.steps, "--seed", seed, "--eval-freq", -1))
            for seed in args.seeds
        ]
        resumed = [score_after_resuming(root / f"resumed_{seed}", args.steps, seed) for seed in args.seeds]
    counts = {
        "kills": len(kills),
        "loaded": sum(kill[0] for kill in kills),
        "in_mid_save": sum(kill[1] for kill in kills),
    }
    write_result(
        "crash_safety", counts | {"steps": args.steps, "seeds": args.seeds, "unbroken": unbroken, "resumed": resumed}
    )
