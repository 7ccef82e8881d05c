"""PPOTransformer on a task that needs memory: CartPole with its velocities hidden.

python examples/any_gymnasium_env.py [STEPS]
"""

import sys

import rl_zoo3.import_envs  # noqa: F401 - registers CartPoleNoVel-v1
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

from sb3_foodcollector import PPOTransformer

steps = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
env = make_vec_env("CartPoleNoVel-v1", n_envs=8, seed=0)
model = PPOTransformer("MlpPolicy", env, n_steps=64, seed=0, policy_kwargs={"window": 8}).learn(steps)
print("Mean return:", evaluate_policy(model, env, n_eval_episodes=8)[0])
