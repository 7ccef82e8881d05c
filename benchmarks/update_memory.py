"""Peak memory of one rollout and one update of a preset, at its real size. On a CPU, v6.2 takes a long time.

python benchmarks/update_memory.py [PRESET]
"""

import resource
import sys
import time

from common import write_result
from steps_per_second import from_preset

if __name__ == "__main__":
    preset = sys.argv[1] if sys.argv[1:] else "v6.2"
    model = from_preset(preset, sys.maxsize, device="cpu").learn(1)
    result = {
        "preset": preset,
        "steps": model.num_timesteps,
        "optimizer_steps": model.optimizer_steps,
        "cpu_seconds": round(time.process_time()),
        "peak_gb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9, 2),
    }
    write_result("update_memory", result)
