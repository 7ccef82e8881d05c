"""Times every feature through every interface, at small and large sizes that nothing was tuned to.

    python benchmarks/interfaces.py [--only start env train window cores predict scaling commands unity]

Models come from each algorithm's Food Collector YAML, on the GPU if there is one. Commands are timed whole, start-up
included. A rate is of at least ``--seconds``, after a first pass that pays for loading and compiling.
"""

import argparse
import contextlib
import io
import os
import sys
import tempfile
import time
from pathlib import Path

import gymnasium as gym
import numpy as np
import psutil
import torch as th
from common import write_result
from rl_zoo3.exp_manager import ExperimentManager
from stable_baselines3.common.callbacks import BaseCallback
from unity_common import PLAYER

from sb3_foodcollector import FoodCollectorVecEnv
from sb3_foodcollector.loading import ALGORITHMS

ENV = "FoodCollector-v0"
AGENTS = (1, 30, 3000)
LEAST_SECONDS = 1.5


def run(*arguments, **variables) -> dict[str, float]:
    """The time and the peak memory of ``python ARGUMENTS``."""
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as log:
        command = [sys.executable, *map(str, arguments)]
        process = psutil.Popen(command, stdout=log, stderr=log, env=os.environ | variables)
        while process.poll() is None:  # The system's own figure for a child would include this process.
            with contextlib.suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.02)
        log.seek(0)
        if process.returncode:
            raise RuntimeError(f"{arguments} failed:\n{log.read().decode()[-2000:]}")
    return {"seconds": round(time.perf_counter() - start, 1), "peak_gb": round(peak / 1e9, 2)}


def zoo_train(algo: str, steps: int, *more) -> dict[str, float]:
    return run("-m", "rl_zoo3.train", "--algo", algo, "--env", ENV, "-n", steps, "--eval-freq", -1, "--seed", 0, *more)


def ours(*arguments) -> dict[str, float]:
    return run("-m", "sb3_foodcollector", *arguments)


def calls_per_second(call) -> float:
    call()
    count, start = 0, time.perf_counter()
    while time.perf_counter() - start < LEAST_SECONDS:
        call()
        count += 1
    return count / (time.perf_counter() - start)


def build(algo: str, env_kwargs=None, **hyperparams):
    with contextlib.redirect_stdout(io.StringIO()):
        options = {"eval_freq": -1, "verbose": 0, "hyperparams": hyperparams, "env_kwargs": env_kwargs}
        return ExperimentManager(argparse.Namespace(), algo, ENV, "built", **options).setup_experiment()[0]


class Speedometer(BaseCallback):
    """Counts whole rounds of collecting and learning, from the end of the first update."""

    start = rate = None

    def _on_rollout_start(self) -> None:
        now, steps = time.perf_counter(), self.model.num_timesteps
        if self.start is None and self.model._n_updates:
            self.start = now, steps
        elif self.start and now - self.start[0] > LEAST_SECONDS:
            self.rate = round((steps - self.start[1]) / (now - self.start[0]))

    def _on_step(self) -> bool:
        return self.rate is None


def training_rate(model) -> int:
    model.learn(10**9, speedometer := Speedometer()).env.close()
    return speedometer.rate


def start() -> dict:
    learn = "import sb3_foodcollector as s; s.PPOTransformer('CnnPolicy', s.FoodCollectorVecEnv(), n_steps=2).learn(1)"
    cache = {"NUMBA_CACHE_DIR": str(Path("numba").resolve())}
    return {
        "python": run("-c", "pass"),
        "import sb3_foodcollector": run("-c", "import sb3_foodcollector"),
        "import PPO from SB3": run("-c", "from stable_baselines3 import PPO"),
        "import PPOTransformer": run("-c", "from sb3_foodcollector import PPOTransformer"),
        "first update, compiling": run("-c", learn, **cache),
        "first update, compiled": run("-c", learn, **cache),
    }


def arenas_of(n_agents: int) -> dict[str, int]:
    return {"n_arenas": max(n_agents // 3, 1), "agents_per_arena": min(n_agents, 3)}


def env() -> dict:
    """Agent-steps per second, with random actions."""
    rates, random = {}, np.random.default_rng(0)
    for n in AGENTS:
        vec_env = FoodCollectorVecEnv(**arenas_of(n), seed=0)
        vec_env.reset()
        batches = random.uniform(-1, 1, (16, n, 4))
        rates[f"VecEnv of {n}"] = round(
            n * len(batches) * calls_per_second(lambda e=vec_env, b=batches: [e.step(each)[1] for each in b])
        )
    single, action = gym.make(ENV, episode_length=10**9), np.array([1, 0, 1, 0], np.float32)
    single.reset(seed=0)
    return rates | {"gymnasium.make": round(calls_per_second(lambda: single.step(action)))}


def train() -> dict:
    """Training steps per second."""
    return {f"{algo}, {n} agents": training_rate(build(algo, arenas_of(n))) for algo in ALGORITHMS for n in AGENTS}


def window() -> dict:
    return {size: training_rate(build("ppo_transformer", policy_kwargs={"window": size})) for size in (1, 8, 64)}


def cores() -> dict:
    """The default's training steps per second on one thread and on two, with rollouts of their full size."""
    rates, before = {1: [], 2: []}, th.get_num_threads()
    for threads in [*rates] * 3:
        th.set_num_threads(threads)
        rates[threads].append(training_rate(build("ppo_transformer", growth_timesteps=0)))
    th.set_num_threads(before)
    return {"one": str(rates[1]), "two": str(rates[2]), "ratio": round(sum(rates[2]) / sum(rates[1]), 2)}


def predict() -> dict:
    """Microseconds for one observation."""
    times = {}
    for algo in ALGORITHMS:
        model = build(algo, arenas_of(3))
        view = model.env.reset()[0]
        state = model.predict(view)[1]
        times[algo] = round(1e6 / calls_per_second(lambda m=model, v=view, s=state: m.predict(v, s, None, True)))
    return times


def scaling() -> dict:
    """Ten times the agents, for as many steps each, and ten times the steps."""
    return {
        f"{agents} agents, {steps} steps": zoo_train("ppo_transformer", steps, "-params", f"n_envs:{agents}")
        for agents, steps in ((300, 48_000), (3000, 480_000), (300, 480_000))
    }


def commands() -> dict:
    times = {}
    for algo in ALGORITHMS:
        model = f"runs/{algo}/{ENV}_1/{ENV}.zip"
        times[algo] = {
            "train 20,000 steps": zoo_train(algo, 20_000, "-f", "runs"),
            "enjoy 1,000 steps": run("-m", "rl_zoo3.enjoy", "--algo", algo, "--env", ENV, "-f", "runs", "--no-render"),
            "evaluate": ours("evaluate", model),
            "record": ours("record", model, f"{algo}.mp4"),
            "export": ours("export", model, f"{algo}.onnx"),
        }
    Path("study.yml").write_text(
        "seeds: 1\nhyperparams: {n_timesteps: 20000}\narms: {a: , b: {hyperparams: {gamma: 0.9}}}"
    )
    return times | {"study": ours("study", "study.yml", "--folder", "study"), "report": ours("report", "study")}


def unity() -> dict:
    """Through the stand-in player."""
    return {"check": ours("check", PLAYER)} | {
        f"{algo} training steps/s": training_rate(build(algo, {"file_name": PLAYER})) for algo in ALGORITHMS
    }


GROUPS = {group.__name__: group for group in (start, env, train, window, cores, predict, scaling, commands, unity)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--seconds", type=float, default=LEAST_SECONDS)
    args = parser.parse_args()
    LEAST_SECONDS, results = args.seconds, {}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in args.only:
            results[name] = GROUPS[name]()
            print(name, results[name], flush=True)
    write_result("interfaces_gpu" if th.cuda.is_available() else "interfaces", results)
