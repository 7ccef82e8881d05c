"""Race Unity's trainer on Food Collector through the same stand-in player: 4 arenas of 5 agents, PNG observations.

    python benchmarks/unity_race.py stock RUNS --trainer STOCK_ENV/bin/mlagents-learn    # resumes if interrupted
    python benchmarks/unity_race.py ours RUNS
    python benchmarks/unity_race.py report RUNS

Times are CPU seconds of a trainer and all its players, from launch. Returns are those of training, so with sampled
actions, over the last five episodes of all agents. There are two races. Unity's trainer never resets, so its pellets
carry over and some get lost: "carry_over" is ours under those rules against its last returns. "fresh" is our bare
command against what its final model scores on fresh pellets.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from common import write_result
from unity_common import LOOPBACK_ONLY, PLAYER, train_command

AGENTS, EPISODE, WINDOW = 20, 1000, 5
RACES = ("carry_over", "fresh")


def cpu_seconds(process):
    """Of a process and all that it started."""
    return sum(sum(member.cpu_times()[:4]) for member in [process, *process.children(recursive=True)])


def run_stock(options):
    log = options.runs / "stock_0.jsonl"
    earlier = json.loads(log.read_text().splitlines()[-1]) if log.exists() else {"cpu": 0, "wall": 0}
    command = [options.trainer, Path(__file__).with_name("unity_trainer.yml"), "--env", PLAYER, "--no-graphics"]
    command += ["--seed", 0, "--results-dir", options.runs, "--run-id", "stock_0"]
    command += ["--resume" if log.exists() else "--force", "--env-args", "--agents", 5]
    start = time.monotonic()
    trainer = psutil.Popen(
        [*LOOPBACK_ONLY, *map(str, command)], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )
    for line in trainer.stdout:
        print(line, end="", flush=True)
        if found := re.search(r"Step: (\d+)\..*Mean Reward: (-?\d+\.\d+)", line):
            point = {"steps": int(found[1]), "return": float(found[2])}
            point["cpu"] = round(earlier["cpu"] + cpu_seconds(trainer), 1)
            point["wall"] = round(earlier["wall"] + time.monotonic() - start, 1)
            with log.open("a") as lines:
                print(json.dumps(point), file=lines)
    sys.exit(trainer.wait())


def summarize_stock(runs):
    points = map(json.loads, (runs / "stock_0.jsonl").read_text().splitlines())
    # These summaries hold 19 of an episode's 20 agents, and those between them hold the last one alone.
    curve = [point for point in points if point["steps"] % (AGENTS * EPISODE) == 0]
    returns = np.convolve([point["return"] for point in curve], np.ones(WINDOW) / WINDOW, "valid").round(1)
    curve = [point | {"return": mean} for point, mean in zip(curve[WINDOW - 1 :], returns.tolist(), strict=True)]
    first = next(point for point in curve if point["return"] >= curve[-1]["return"])
    fresh = score_on_fresh_pellets(runs / "stock_0" / "GridFoodCollector.onnx")
    return curve[-1] | {"first_at_that_return": first, "fresh": fresh, "returns_every_100k": returns[::WINDOW].tolist()}


def score_on_fresh_pellets(path):
    from sb3_foodcollector import FoodCollectorVecEnv
    from sb3_foodcollector.envs.unity.onnx_model import OnnxModel

    model, env = OnnxModel(path, seed=0), FoodCollectorVecEnv(20, 5, seed=0)
    views, returns = env.reset(), 0
    for _ in range(EPISODE):
        outputs = model.run([views], np.ones((env.num_envs, 2)))
        views, rewards, _, _ = env.step(np.hstack([outputs["continuous_actions"], outputs["discrete_actions"]]))
        returns += rewards.astype(float)
    arenas = returns.reshape(-1, 5).mean(1)
    return {"return": round(arenas.mean(), 1), "stderr": round(arenas.std(ddof=1) / np.sqrt(len(arenas)), 1)}


def our_curve(seed, carry_over, until):
    """The zoo's bare command, evaluation included, stopped once its return is ``until``."""
    with tempfile.TemporaryDirectory() as folder:
        options = {"player_args": ["--agents", "5"], "no_graphics": True, "carry_over": carry_over}
        command = train_command(sys.executable, "FoodCollector-v0", folder, seed, **options)
        start, trainer, curve = time.monotonic(), psutil.Popen(command, stdout=subprocess.DEVNULL), []
        while trainer.poll() is None and not (curve and curve[-1]["return"] >= until):
            rows = [row for file in Path(folder).rglob("*monitor.csv") for row in file.read_text().split("\n")[2:-1]]
            episodes = len(rows) // AGENTS
            if episodes >= WINDOW + len(curve):
                recent = [float(row.split(",")[0]) for row in rows[(episodes - WINDOW) * AGENTS : episodes * AGENTS]]
                point = {"steps": episodes * AGENTS * EPISODE, "return": round(np.mean(recent), 1)}
                curve.append(point | {"cpu": round(cpu_seconds(trainer), 1), "wall": round(time.monotonic() - start)})
                print(curve[-1], flush=True)
            time.sleep(0.5)
        trainer.terminate()
        trainer.wait()
    return curve


def run_ours(options):
    for seed in options.seeds:
        for race in options.races:
            curve = our_curve(seed, race == "carry_over", options.until)
            (options.runs / f"{race}_{seed}.json").write_text(json.dumps(curve))


def report(options):
    stock = summarize_stock(options.runs)
    results = {"stock": stock}
    for race, target in zip(RACES, (stock["return"], stock["fresh"]["return"]), strict=True):
        results[race] = {}
        for path in sorted(options.runs.glob(f"{race}_*.json")):
            there = next((point for point in json.loads(path.read_text()) if point["return"] >= target), None)
            sooner = there and there | {"times_sooner": round(stock["cpu"] / there["cpu"], 1)}
            results[race][f"seed {path.stem.rpartition('_')[2]}"] = sooner
    write_result("unity_race", results)


if __name__ == "__main__":
    STEPS = {"stock": run_stock, "ours": run_ours, "report": report}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("step", choices=STEPS)
    parser.add_argument("runs", type=Path)
    parser.add_argument("--trainer", default="mlagents-learn")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--races", nargs="+", choices=RACES, default=RACES)
    parser.add_argument("--until", type=float, default=75, help="the return at which our runs stop")
    options = parser.parse_args()
    options.runs.mkdir(parents=True, exist_ok=True)
    STEPS[options.step](options)
