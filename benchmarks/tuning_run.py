"""Twenty trials of the zoo's tuning on Food Collector, from two processes that share one Optuna storage.

python benchmarks/tuning_run.py
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import Counter

import optuna
from common import write_result

SEARCH = (
    "-m rl_zoo3.train --algo ppo_transformer --env FoodCollector-v0 -optimize -n 46080 --n-trials 10 --n-evaluations 3 "
    "--n-startup-trials 4 --pruner median --no-optim-plots --storage tuning.log --study-name bench --uuid "
    "--env-kwargs episode_length:300"
)

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        start, one_thread = time.perf_counter(), os.environ | {"OMP_NUM_THREADS": "1"}
        command = [sys.executable, *SEARCH.split(), "--seed"]
        workers = [
            subprocess.Popen([*command, seed], cwd=folder, env=one_thread, stdout=subprocess.DEVNULL)
            for seed in ("1", "1001")
        ]
        exit_codes = [worker.wait() for worker in workers]
        storage = optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(f"{folder}/tuning.log"))
        trials = optuna.load_study(study_name="bench", storage=storage).trials
    write_result(
        "tuning_run",
        {
            "seconds": round(time.perf_counter() - start),
            "exit_codes": exit_codes,
            "states": Counter(trial.state.name for trial in trials),
            "pruned_without_a_score": sum(
                trial.state.name == "PRUNED" and not trial.intermediate_values for trial in trials
            ),
        },
    )
