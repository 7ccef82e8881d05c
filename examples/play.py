"""Load any saved model and play one episode in one arena, carrying each agent's memory.

python examples/play.py MODEL.zip
"""

import sys

import numpy as np

from sb3_foodcollector import FoodCollectorVecEnv, load_model

model = load_model(sys.argv[1])
env = FoodCollectorVecEnv(n_arenas=1, seed=0, laser=model.action_space.shape == (4,))
views, state, dones = env.reset(), None, np.zeros(env.num_envs, bool)
while not dones.any():
    actions, state = model.predict(views, state, episode_start=dones, deterministic=True)
    views, rewards, dones, infos = env.step(actions)
print("Returns:", [info["episode"]["r"] for info in infos])
