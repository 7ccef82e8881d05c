"""Training steps per second against sb3-contrib's RecurrentPPO at the same sizes, on vector observations.

    python benchmarks/dash_speed.py

Both have one recurrent layer that the actor and the critic share, the same heads, and the same envs, rollouts, epochs
and minibatches. Both send gradients through whole rollouts. Ours has a linear layer before its GRU, and so slightly
more weights than the LSTM's policy. Times are the process's CPU time on one thread, in alternating turns.
"""

import argparse
import statistics
import time

import rl_zoo3.import_envs  # noqa: F401  It registers the env.
import torch as th
from common import write_result
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.env_util import make_vec_env

from sb3_foodcollector import PPODash

ENV = "CartPoleNoVel-v1"
SIZES = {
    "ppo_dash.yml": (32, 64, {"n_steps": 32, "batch_size": 256, "n_epochs": 4}),
    "the zoo's ppo_lstm.yml": (8, 64, {"n_steps": 32, "batch_size": 256, "n_epochs": 20}),
    "RecurrentPPO's defaults": (8, 256, {"n_steps": 128, "batch_size": 128, "n_epochs": 10}),
}
"""Envs, the recurrent layer's width, and the options of both."""


def measure(n_envs: int, width: int, options: dict[str, int], turns: int) -> dict[str, object]:
    shared = options | {"seed": 0, "device": "cpu", "learning_rate": 3e-4}
    gru = {"gru_size": width, "share_features_extractor": True, "net_arch": [64]}
    lstm = {"lstm_hidden_size": width, "shared_lstm": True, "enable_critic_lstm": False, "net_arch": [64]}
    models = {
        "ours": PPODash(
            "MlpPolicy", make_vec_env(ENV, n_envs), policy_kwargs=gru, sequence_length=options["n_steps"], **shared
        ),
        "RecurrentPPO": RecurrentPPO("MlpLstmPolicy", make_vec_env(ENV, n_envs), policy_kwargs=lstm, **shared),
    }
    rates: dict[str, list[float]] = {name: [] for name in models}
    for turn in range(turns + 1):
        for name, model in models.items():
            start, steps = time.process_time(), model.num_timesteps
            model.learn(1024, reset_num_timesteps=False)
            if turn:  # The first pays for setting up.
                rates[name].append((model.num_timesteps - steps) / (time.process_time() - start))
    ratios = [ours / theirs for ours, theirs in zip(*rates.values(), strict=True)]
    return {"n_envs": n_envs, "width": width, **options} | {
        "weights": {name: sum(each.numel() for each in model.policy.parameters()) for name, model in models.items()},
        "steps_per_second": {name: round(statistics.median(values)) for name, values in rates.items()},
        "ratio": round(statistics.median(ratios), 2),
        "ratio_range": [round(min(ratios), 2), round(max(ratios), 2)],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=5)
    turns = parser.parse_args().turns
    th.set_num_threads(1)
    write_result(
        "dash_speed", {"env": ENV, "turns": turns} | {name: measure(*size, turns) for name, size in SIZES.items()}
    )


if __name__ == "__main__":
    main()
