"""Train on a Unity scene and export the model. This uses the stand-in player: put your build in its place."""

from contextlib import closing

from stable_baselines3.common.evaluation import evaluate_policy

from sb3_foodcollector import PPOTransformer, UnityVecEnv
from sb3_foodcollector.export import export_onnx

with closing(UnityVecEnv("sb3-foodcollector-player", player_args=["--scene", "reach"], seed=0)) as env:
    print(f"{env.num_envs} agents observe {env.observation_space} and act in {env.action_space}")
    model = PPOTransformer("MlpPolicy", env, n_steps=128, seed=0).learn(30_000)
    print(f"Mean return: {evaluate_policy(model, env, n_eval_episodes=80)[0]:.2f}")

export_onnx(model, "reach.onnx")
