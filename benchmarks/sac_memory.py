"""The memory of a replay buffer that holds a million Food Collector transitions, as the process's growth.

    python benchmarks/sac_memory.py

The zoo's default model plays at random, with no updates, until its buffer is full. Stock SAC's figure is the size of
the arrays of a small buffer of its own, scaled to a million.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from common import write_result
from sac_common import from_the_zoo
from stable_baselines3.common.buffers import ReplayBuffer

TRANSITIONS = 1_000_000
SLOTS = 1_002_000  # A truncated episode's last frame takes a slot, one for each 1,000 steps.


def main() -> None:
    with from_the_zoo("sac_hybrid", 0, {"buffer_size": 1000, "gradient_steps": 0}) as (model, _):
        model.learn(1000)  # Loads the compiled code, which is not the buffer's.
    before = psutil.Process().memory_info().rss
    with from_the_zoo("sac_hybrid", 0, {"buffer_size": SLOTS, "gradient_steps": 0}) as (model, _):
        model.learn(1.01 * SLOTS)
    growth = psutil.Process().memory_info().rss - before
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        model.save_replay_buffer(path := Path(folder, "buffer.pkl"))
        saved = {"file_gb": round(path.stat().st_size / 1e9, 3), "save_seconds": round(time.perf_counter() - start, 1)}
    stock = ReplayBuffer(1000, model.observation_space, model.action_space)
    stock_bytes = sum(value.nbytes for value in vars(stock).values() if isinstance(value, np.ndarray))
    result = {
        "transitions": model.replay_buffer.size(),
        "process_growth_gb": round(growth / 1e9, 3),
        "declared_gb": round(model.replay_buffer.n_bytes / 1e9, 3),
        "stock_gb": round(stock_bytes / 1000 * TRANSITIONS / 1e9, 2),
    }
    write_result("sac_memory", result | saved)


if __name__ == "__main__":
    main()
