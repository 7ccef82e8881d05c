"""Seconds of training until J_mean 87 on the simulator: our default against stock SB3 PPO with CnnPolicy.

    python benchmarks/time_to_score.py [--seeds 1 2 3] [--limit 1200]
    python benchmarks/time_to_score.py --only ppo --seeds 0 --params learning_rate:1e-3   # one tuning trial

Each side is built by the zoo from its committed YAML, and they run in turn on the same cores. The clock runs
during ``learn`` and stops for scoring. The policy is scored at times that grow by 15%, on 4 episodes; a score of 87
there has to be confirmed on 20 others.
"""

import argparse
import contextlib
import io
import tempfile
import time
from collections.abc import Callable
from statistics import mean
from typing import Any

from common import write_result
from rl_zoo3.exp_manager import ExperimentManager
from rl_zoo3.utils import StoreDict
from stable_baselines3.common.callbacks import BaseCallback

from sb3_foodcollector.evaluation.protocol import evaluate

TARGET = 87
FIRST_CHECK_SECONDS = {"ppo_transformer": 3, "ppo": 40}


class Stopwatch(BaseCallback):
    """Stops training once a score on a few episodes reaches the target, and one on more confirms it."""

    target, episodes, confirming_episodes = TARGET, 4, 20
    clock = time.perf_counter

    def __init__(self, first_check: float, limit: float, growth: float) -> None:
        super().__init__()
        self.next_check, self.limit, self.growth = first_check, limit, growth
        self.seconds, self.reached = 0.0, False
        self.curve: list[tuple[float, int, float]] = []

    def _on_training_start(self) -> None:
        self.resumed = self.clock()

    def _on_rollout_start(self) -> None:
        self.seconds += self.clock() - self.resumed
        if self.seconds >= min(self.next_check, self.limit):
            self.next_check = self.seconds * self.growth
            score = evaluate(self.model, self.episodes, seed=1000 + len(self.curve)).figures()["J_mean"]
            if score >= self.target:
                score = evaluate(self.model, self.confirming_episodes).figures()["J_mean"]
            self.reached = score >= self.target
            self.curve.append((round(self.seconds, 1), self.model.num_timesteps, round(score, 1)))
        self.resumed = self.clock()

    def _on_step(self) -> bool:
        return not self.reached and self.seconds < self.limit


def race(algo: str, seed: int, args: argparse.Namespace) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):

        def build() -> Any:
            options = {"seed": seed, "eval_freq": -1, "verbose": 0, "hyperparams": args.params, "device": "cpu"}
            manager = ExperimentManager(argparse.Namespace(), algo, "FoodCollector-v0", folder, **options)
            return manager.setup_experiment()[0], manager.n_timesteps

        model, _ = build()  # One rollout and update load the compiled code, for both sides alike.
        model.learn(model.n_steps * model.n_envs).env.close()
        model, steps = build()
        watch = Stopwatch(FIRST_CHECK_SECONDS[algo], args.limit, args.growth)
        model.learn(steps, watch).env.close()
    run = {"seed": seed, "reached": watch.reached, "seconds": round(watch.seconds, 1), "steps": model.num_timesteps}
    run |= {"steps_per_second": round(model.num_timesteps / watch.seconds), "curve": str(watch.curve)}
    print(algo, args.params or "", run, flush=True)
    return run


def compare(
    name: str, description: str, race: Callable, algos: list[str], limit: float, growth: float, clock: str = "seconds"
) -> None:
    """A race's command line. ``algos`` are ours and the stock one, and ``clock`` is the key of a run's time."""
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--limit", type=float, default=limit, help="seconds after which a run is given up")
    parser.add_argument("--growth", type=float, default=growth)
    parser.add_argument("--only", choices=algos)
    parser.add_argument("--params", nargs="+", action=StoreDict)
    args = parser.parse_args()
    runs = {algo: [race(algo, seed, args) for seed in args.seeds] for algo in ([args.only] if args.only else algos)}
    if not args.only:
        ours, stock = (mean(run[clock] for run in runs[algo]) for algo in algos)
        is_lower_bound = not all(run["reached"] for run in runs[algos[1]])
        write_result(name, {"times_sooner": round(stock / ours, 1), "is_lower_bound": is_lower_bound} | runs)


if __name__ == "__main__":
    compare("time_to_score", __doc__, race, list(FIRST_CHECK_SECONDS), limit=1200, growth=1.15)
