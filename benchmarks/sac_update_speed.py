"""Updates per CPU second on Food Collector: HybridSAC against stock SB3 SAC, with the same network and batch.

    python benchmarks/sac_update_speed.py

Both have twin one-step critics, one extractor for actor and critics, MLPs of 2 x 128, Adam, batches of 256 and one
thread. An update includes its sampling. The two sides take turns, and each figure is the median of the rounds.
"""

import time
from statistics import median
from typing import Any

import torch as th
from common import write_result
from stable_baselines3 import SAC
from stable_baselines3.common.torch_layers import NatureCNN

from sb3_foodcollector import FoodCollectorVecEnv, HybridSAC
from sb3_foodcollector.common.extractors import ResNetExtractor

ENCODERS = {
    "default": (ResNetExtractor, {"channels": [32], "features_dim": 64}),
    "nature_cnn": (NatureCNN, {"normalized_image": True}),
}
BATCH_SIZE, STEPS, ROUNDS, ROUND_SECONDS = 256, 12_000, 5, 1.0


def filled(algorithm: Any, encoder: str) -> Any:
    extractor, options = ENCODERS[encoder]
    network = {
        "features_extractor_class": extractor,
        "features_extractor_kwargs": options,
        "share_features_extractor": True,
        "normalize_images": False,
        "net_arch": [128, 128],
    }
    env = FoodCollectorVecEnv(20, seed=0)
    model = algorithm("CnnPolicy", env, buffer_size=STEPS, learning_starts=STEPS, policy_kwargs=network, device="cpu")
    model.learn(STEPS).train(1, BATCH_SIZE)
    return model


def updates_per_second(model: Any, at_once: int) -> float:
    before, start = model._n_updates, time.process_time()
    while (seconds := time.process_time() - start) < ROUND_SECONDS:
        model.train(at_once, BATCH_SIZE)
    return (model._n_updates - before) / seconds


def compare(encoder: str) -> dict[str, Any]:
    models = filled(HybridSAC, encoder), filled(SAC, encoder)
    rounds = [[updates_per_second(model, at_once=2) for model in models] for _ in range(ROUNDS)]
    ratios = [ours / stock for ours, stock in rounds]
    return {
        "ours": round(median(ours for ours, _ in rounds), 2),
        "stock": round(median(stock for _, stock in rounds), 2),
        "ratio": round(median(ratios), 2),
        "ratio_range": [round(min(ratios), 2), round(max(ratios), 2)],
    }


if __name__ == "__main__":
    th.set_num_threads(1)
    write_result("sac_update_speed", {encoder: compare(encoder) for encoder in ENCODERS})
