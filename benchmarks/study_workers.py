"""The throughput of a study with two local workers against one. It needs two idle cores.

python benchmarks/study_workers.py

Each time is the whole command's: its start, its check of the arms, and each run's start, training and evaluation.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import write_result


def timed_study(file, folder, workers):
    """The seconds that it took, and each run's figures."""
    command = [sys.executable, "-m", "sb3_foodcollector", "study", file, "-f", folder, "--workers", str(workers)]
    start = time.perf_counter()
    subprocess.run(command, check=True)
    seconds = time.perf_counter() - start
    return seconds, {
        path.parent.name: json.loads(path.read_bytes())["figures"] for path in folder.glob("runs/*/result.json")
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_200_000, help="of each run of the default model")
    parser.add_argument("--seeds", type=int, default=2)
    args = parser.parse_args()
    study = {"seeds": args.seeds, "hyperparams": {"n_timesteps": args.steps}, "evaluation": {"episodes": 2}}
    with tempfile.TemporaryDirectory() as name:
        file = Path(name, "study.yml")
        file.write_text(json.dumps(study | {"arms": {"default": None}}))
        # Fills numba's cache, so that neither side pays for compiling.
        subprocess.run([sys.executable, "-m", "sb3_foodcollector", "study", file, "-f", name, "--check"], check=True)
        (one, figures), (two, other_figures) = (timed_study(file, Path(name, str(n)), n) for n in (1, 2))
    result = {
        "study": study,
        "seconds": {"one worker": round(one, 1), "two workers": round(two, 1)},
        "throughput_ratio": round(one / two, 3),
        "same_figures": figures == other_figures,
    }
    write_result("study_workers", result)


if __name__ == "__main__":
    main()
