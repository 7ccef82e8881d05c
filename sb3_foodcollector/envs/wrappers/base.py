"""What our VecEnv wrappers share."""

from stable_baselines3.common.vec_env import VecEnv


def check_is_vec_env(env: object, wrapper: str) -> None:
    if not isinstance(env, VecEnv):
        raise ValueError(
            f"{wrapper} wraps a VecEnv. In a zoo YAML list it under vec_env_wrapper, and in Python use make_vec_env."
        )
