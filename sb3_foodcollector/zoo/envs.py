"""Gives the zoo all the agents of our envs as one VecEnv."""

import inspect
import time
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common import env_util
from stable_baselines3.common.monitor import ResultsWriter
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvObs, VecEnvStepReturn

from sb3_foodcollector.envs.food_collector import FoodCollectorVecEnv
from sb3_foodcollector.envs.registry import FOOD_COLLECTOR_ID, VEC_ENV_MAKERS
from sb3_foodcollector.envs.wrappers import with_behaviour_figures
from sb3_foodcollector.envs.wrappers.shaped_rewards import REPLAY_MARK


class MonitorFile(VecEnvWrapper):
    """Writes the episodes that an env reports to the file that ``Monitor`` would write, for the zoo's plots."""

    def __init__(self, venv: VecEnv, folder: str | None, env_id: str, info_keywords: tuple[str, ...]) -> None:
        super().__init__(venv)
        self._columns = ("r", "l", "t", *info_keywords)
        header: dict[str, Any] = {"t_start": time.time(), "env_id": env_id}
        self._writer = ResultsWriter(str(Path(folder, "0")), header, info_keywords) if folder else None

    def reset(self) -> VecEnvObs:
        return self.venv.reset()

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        if self._writer is not None:
            for env in np.flatnonzero(dones):
                self._writer.write_row({column: infos[env]["episode"][column] for column in self._columns})
        return observations, rewards, dones, infos

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()
        super().close()


class _FirstAgentDones(np.ndarray):
    def __bool__(self) -> bool:
        return bool(self[0])


class FollowFirstAgent(VecEnvWrapper):
    """``enjoy`` asks for one env and tests ``if done``. A player brings all its agents, so that follows the first."""

    def reset(self) -> VecEnvObs:
        return self.venv.reset()

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        return observations, rewards, dones.view(_FirstAgentDones), infos


def evaluation_seed(seed: int) -> int:
    """Env number i of a run has the run's seed plus i, so a small seed would replay levels from training."""
    return (seed + 1_000_000_007) % 2**31


def hand_out_sparse_views(env: VecEnv) -> None:
    """If ``env`` is the simulator with no wrapper of the user's, spare it unpacking views for PPO to pack again."""
    if isinstance(env, MonitorFile) and isinstance(env.venv, FoodCollectorVecEnv):
        env.venv.group.sparse_views = True


def make_replay_env(make_env: Any, n_envs: int = 1, **options: Any) -> VecEnv:
    env = make_vec_env(make_env, n_envs, **options)
    setattr(env, REPLAY_MARK, True)
    return FollowFirstAgent(env) if n_envs == 1 < env.num_envs else env


def make_vec_env(make_env: Any, n_envs: int = 1, **options: Any) -> VecEnv:
    """SB3's ``make_vec_env``, except for our ids. The zoo passes the id only inside the ``make_env`` closure."""
    spec = inspect.getclosurevars(make_env).nonlocals.get("spec") if inspect.isfunction(make_env) else None
    if spec is None or spec.id not in VEC_ENV_MAKERS:
        return env_util.make_vec_env(make_env, n_envs, **options)
    env_kwargs = dict(options.get("env_kwargs") or {})
    render_mode = env_kwargs.pop("render_mode", None)
    env: VecEnv = VEC_ENV_MAKERS[spec.id](n_envs, **{"seed": options.get("seed")} | env_kwargs)
    if render_mode in env.metadata["render_modes"]:
        env.render_mode = render_mode
    if env.num_envs == 1 and spec.id == FOOD_COLLECTOR_ID:
        print(
            "With one env, the agent is alone in its arena and scores more than in company. --n-envs 3 fills an arena."
        )
    if spec.id == FOOD_COLLECTOR_ID:
        env = with_behaviour_figures(env)
    # Even with no folder, because SB3 wants training and evaluation envs to be wrapped alike.
    keywords = (options.get("monitor_kwargs") or {}).get("info_keywords", ())
    return MonitorFile(env, options.get("monitor_dir"), spec.id, tuple(keywords))
