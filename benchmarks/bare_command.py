"""The README's training command from start to exit: its time, peak memory and score, for each seed.

python benchmarks/bare_command.py [--seeds 4 5 6] [--keep FOLDER]
python benchmarks/bare_command.py --preset best --at-once    # all seeds side by side, on one thread each
"""

import argparse
import contextlib
import json
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
from common import write_result

from sb3_foodcollector import FoodCollectorVecEnv, load_model

TRAIN = [sys.executable, "-m", "rl_zoo3.train", "--algo", "ppo_transformer", "--env", "FoodCollector-v0"]


def stateless_score(path: Path) -> float:
    """J_mean on the protocol's episodes, for a script that calls ``model.predict(obs)`` and nothing more."""
    model = load_model(path)
    env = FoodCollectorVecEnv(80, seed=42, laser=model.env_settings["laser"])
    views, total = env.reset(), 0.0
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for _ in range(1000):
            views, rewards, _, _ = env.step(model.predict(views)[0])
            total += rewards.mean()
    return round(float(total), 2)


def measure(seed: int, folder: Path, options: list[str]) -> dict:
    folder.mkdir(parents=True)
    start, sizes, cpu_seconds = time.perf_counter(), [], 0.0
    with (folder / "output.txt").open("w") as output:
        run = psutil.Popen([*TRAIN, *options, "--seed", str(seed)], cwd=folder, stdout=output, stderr=subprocess.STDOUT)
        while run.poll() is None:
            with contextlib.suppress(psutil.Error):
                sizes.append(run.memory_info().rss)
                cpu_seconds = sum(run.cpu_times()[:2])
            time.sleep(0.25)
    seconds = time.perf_counter() - start
    (model,) = folder.glob("logs/*/*/FoodCollector-v0.zip")
    start = time.perf_counter()
    scores = json.loads(
        subprocess.check_output([sys.executable, "-m", "sb3_foodcollector", "evaluate", model, "--json"])
    )
    return {
        "seed": seed,
        "seconds": round(seconds),
        "cpu_seconds": round(cpu_seconds),
        "peak_gb": round(max(sizes) / 1e9, 2),
        "peak_gb_by_tenth": str([round(int(part.max()) / 1e9, 2) for part in np.array_split(sizes, 10)]),
        "evaluate_seconds": round(time.perf_counter() - start, 1),
        "stateless_J_mean": stateless_score(model),
        "doctor_was_silent": "TrainingWarning" not in (folder / "output.txt").read_text(),
    } | {name: round(value, 3) for name, value in scores.items() if isinstance(value, float)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, nargs="+", default=[4, 5, 6])
    parser.add_argument("--keep", type=Path, help="a new folder for the runs")
    parser.add_argument("--preset")
    parser.add_argument("--at-once", action="store_true")
    args = parser.parse_args()
    options = ["--conf-file", args.preset] * bool(args.preset) + ["--num-threads", "1"] * args.at_once
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(len(args.seeds) if args.at_once else 1) as pool:
        folder = (args.keep or Path(scratch)).resolve()
        runs = list(pool.map(lambda seed: measure(seed, folder / f"seed_{seed}", options), args.seeds))
    result = {"J_mean": round(float(np.mean([run["J_mean"] for run in runs])), 2), "runs": runs}
    write_result(f"preset_{args.preset}" if args.preset else "bare_command", result)
