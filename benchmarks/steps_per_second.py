"""Training steps per second against stock SB3 PPO with the same network, agents, epochs and minibatch size.

    python benchmarks/steps_per_second.py [PRESET ...]

Stock PPO gets our modules as its feature extractors, on dense frames, and ``VecFrameStack`` where there is a window.
It has one Gaussian over all the actions. Each side is timed over whole rollouts and updates, with no KL stop.
"""

import argparse
import copy
import time

import torch as th
from common import write_result
from stable_baselines3 import PPO
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecFrameStack

from sb3_foodcollector import FoodCollectorVecEnv, PPOTransformer
from sb3_foodcollector.zoo.hyperparameters import find_config, read_entry


class StackedFramesExtractor(BaseFeaturesExtractor):
    """One of our encoders and memories, run as a stock policy would run them: on every frame of every stack."""

    def __init__(self, observation_space, encoder, memory, n_action_features):
        super().__init__(observation_space, memory.output_size)
        self.encoder, self.memory = copy.deepcopy(encoder), copy.deepcopy(memory)
        self.n_action_features = n_action_features

    def forward(self, stacks):
        frames = stacks[:, -5 * self.memory.window :].reshape(-1, 5, 40, 40)
        tokens = self.memory.tokenize(self.encoder(frames), frames.new_zeros(len(frames), self.n_action_features))
        return self.memory.replay(tokens, th.arange(len(frames), device=frames.device).reshape(len(stacks), -1))


def stock_twin(ours: PPOTransformer) -> PPO:
    original, env = ours.policy, ours.env
    streams = iter(
        [
            (original.pi_features_extractor, original.actor_memory),
            (original.vf_features_extractor, original.critic_memory),
        ]
    )

    class Policy(ActorCriticPolicy):
        def make_features_extractor(self):
            return StackedFramesExtractor(self.observation_space, *next(streams), original.previous_action_size)

        def _build_mlp_extractor(self):
            super()._build_mlp_extractor()
            self.mlp_extractor.policy_net, self.mlp_extractor.value_net = copy.deepcopy(
                (original.actor_mlp, original.critic_mlp)
            )
            self.mlp_extractor.latent_dim_pi = original.mean_net.in_features
            self.mlp_extractor.latent_dim_vf = original.value_net.in_features

    return PPO(
        Policy,
        VecFrameStack(env, original.window, "first") if original.window > 1 else env,
        learning_rate=1e-5,
        n_steps=ours.n_steps,
        batch_size=ours.batch_size,
        n_epochs=ours.n_epochs,
        policy_kwargs={"share_features_extractor": original.share_features_extractor, "ortho_init": False},
    )


def steps_per_second(model: PPO, least_seconds: float) -> float:
    steps, start = 0, time.perf_counter()
    while time.perf_counter() - start < least_seconds:
        steps += model.learn(1).num_timesteps
    return round(steps / (time.perf_counter() - start), 1)


def from_preset(preset: str, most_steps: int, **changes) -> PPOTransformer:
    entry = read_entry(find_config("ppo_transformer", preset), "FoodCollector-v0")
    del entry["n_timesteps"]
    env = FoodCollectorVecEnv(entry.pop("n_envs") // 3, **entry.pop("env_kwargs", {}))
    entry |= {"target_kl": None, "learning_rate": 1e-5, "n_steps": min(entry["n_steps"], most_steps)}
    return PPOTransformer(env=env, **entry | changes)


def compare(preset: str, args: argparse.Namespace) -> dict[str, float]:
    from_preset(preset, 2, batch_size=6, n_epochs=1).learn(1)  # Compiles.
    ours = from_preset(preset, args.most_steps)
    stock = stock_twin(ours)
    ours_rate, stock_rate = (steps_per_second(model, args.seconds) for model in (ours, stock))
    return {"ours": ours_rate, "stock": stock_rate, "ratio": round(ours_rate / stock_rate, 1)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("presets", nargs="*", default=["baseline_001", "v3", "shared-compact"])
    parser.add_argument("--seconds", type=float, default=5, help="the least time to measure each side for")
    parser.add_argument("--most-steps", type=int, default=128, help="shortens longer rollouts, for both sides")
    arguments = parser.parse_args()
    write_result("steps_per_second", {preset: compare(preset, arguments) for preset in arguments.presets})
