"""Agent-steps per second of the simulator with views, and its share of the default training's time.

python benchmarks/simulator_speed.py
"""

import time

import numba
import numpy as np
from common import write_result

from sb3_foodcollector import FoodCollectorVecEnv, PPOTransformer
from sb3_foodcollector.evaluation.players import make_player
from sb3_foodcollector.zoo.hyperparameters import find_config, read_entry


class TimedEnv(FoodCollectorVecEnv):
    seconds = 0.0

    def step(self, actions):
        start = time.perf_counter()
        result = super().step(actions)
        self.seconds += time.perf_counter() - start
        return result


def agent_steps_per_second(n_arenas: int, seed: int, sparse_views: bool = False, player: str = "greedy") -> int:
    """Over a whole episode. The scripted player keeps four pellets in five rolling, and the random one few."""
    env, player = TimedEnv(n_arenas, seed=seed, sparse_views=sparse_views), make_player(player, True, seed)
    views, actions = env.reset(), np.zeros((env.num_envs, 4))
    for _ in range(1000):
        chosen = player.act(np.asarray(views), np.zeros(len(views), bool))
        actions[:, : chosen.shape[1]] = chosen
        views = env.step(actions)[0]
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
    numba.config.NUMBA_NUM_THREADS = 1
    rates = {
        f"{player}, {'sparse' if sparse else 'dense'}, {3 * n} agents": [
            agent_steps_per_second(n, seed, sparse, player) for seed in range(3)
        ]
        for player, sparse in (("greedy", False), ("greedy", True), ("random", True))
        for n in (1, 4, 32, 250)
    }
    for n_threads in (1, 2):
        numba.config.NUMBA_NUM_THREADS = n_threads
        rates[f"greedy, sparse, 3000 agents, {n_threads} threads"] = [agent_steps_per_second(1000, 0, True)]
    write_result("simulator_speed", {"agent_steps_per_second": rates, "share_of_training": share_of_training()})
