"""CPU seconds of training until J_mean 40 on the simulator: HybridSAC against stock SB3 SAC.

    python benchmarks/sac_time_to_score.py [--seeds 1 2 3] [--limit 300]
    python benchmarks/sac_time_to_score.py --only sac --seeds 100 --params tau:0.1   # one tuning trial

Each side is built by the zoo from its committed YAML, and runs on one thread. The clock is the process's CPU time
during ``learn``, and stops for scoring. The policy is scored at times that grow by 20%, on 2 episodes; a score of 40
there has to be confirmed on 8 others.
"""

import argparse
import time
from typing import Any

import torch as th
from sac_common import from_the_zoo
from time_to_score import Stopwatch, compare

FIRST_CHECK_SECONDS = {"sac_hybrid": 3, "sac": 30}


class CpuStopwatch(Stopwatch):
    target, episodes, confirming_episodes = 40, 2, 8
    clock = time.process_time


def race(algo: str, seed: int, args: argparse.Namespace) -> dict[str, Any]:
    with from_the_zoo(algo, seed, (args.params or {}) | {"learning_starts": 0}) as (model, _):
        model.learn(8 * model.n_envs)  # A few updates load the compiled code, for both sides alike.
    with from_the_zoo(algo, seed, args.params) as (model, steps):
        watch = CpuStopwatch(FIRST_CHECK_SECONDS[algo], args.limit, args.growth)
        model.learn(steps, watch)
    run = {"seed": seed, "reached": watch.reached, "cpu_seconds": round(watch.seconds, 1), "steps": model.num_timesteps}
    run |= {"updates": model._n_updates, "curve": str(watch.curve)}
    print(algo, args.params or "", run, flush=True)
    return run


if __name__ == "__main__":
    th.set_num_threads(1)
    compare("sac_time_to_score", __doc__, race, list(FIRST_CHECK_SECONDS), limit=300, growth=1.2, clock="cpu_seconds")
