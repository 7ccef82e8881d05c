"""Agent-steps per second of the simulator with views, on one core, and its share of the default training's time.

python benchmarks/simulator_speed.py
"""

import time

import numpy as np
from common import write_result

from sb3_foodcollector import FoodCollectorVecEnv, PPOTransformer
from sb3_foodcollector.evaluation.players import GreedyPlayer
from sb3_foodcollector.zoo.hyperparameters import find_config, read_entry


class TimedEnv(FoodCollectorVecEnv):
    seconds = 0.0

    def step(self, actions):
        start = time.perf_counter()
        result = super().step(actions)
        self.seconds += time.perf_counter() - start
        return result


def agent_steps_per_second(n_arenas: int, seed: int) -> int:
    """Over a whole episode of the scripted player, which keeps the pellets rolling."""
    env, player = TimedEnv(n_arenas, seed=seed, laser=False), GreedyPlayer()
    views = env.reset()
    for _ in range(1000):
        views = env.step(player.act(views, np.zeros(len(views), bool)))[0]
    return round(1000 * env.num_envs / env.seconds)


def share_of_training() -> float:
    entry = read_entry(find_config("ppo_transformer", None), "FoodCollector-v0") | {"learning_rate": 1e-3}
    del entry["n_timesteps"]
    env = TimedEnv(entry.pop("n_envs") // 3)
    model = PPOTransformer(env=env, seed=0, **entry).learn(1)
    env.seconds, start = 0.0, time.perf_counter()
    model.learn(1000 * env.num_envs)
    return round(env.seconds / (time.perf_counter() - start), 3)


if __name__ == "__main__":
    agent_steps_per_second(1, 0)  # Compiles.
    rates = {f"{3 * n} agents": [agent_steps_per_second(n, seed) for seed in range(3)] for n in (1, 4, 32, 250)}
    write_result("simulator_speed", {"agent_steps_per_second": rates, "share_of_training": share_of_training()})
