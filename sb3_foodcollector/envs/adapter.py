"""The one adapter from a group of agents to an SB3 VecEnv."""

import time
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvObs, VecEnvStepReturn

from sb3_foodcollector.envs.agent_group import AgentGroup, GroupStep, checked_actions, select_agent
from sb3_foodcollector.envs.window import Window
from sb3_foodcollector.validation import check_choice


class AgentVecEnv(VecEnv):
    """One SB3 env for each agent of a group.

    An episode's last ``info`` has ``terminal_observation`` and, as ``Monitor`` would give it, ``episode``: the return
    ``r``, the length ``l``, the time ``t`` and the group's own statistics.

    The agents share one world. So ``get_attr`` and ``env_method`` reach the group, a method is called once however
    many envs are named, and a value from ``set_attr`` is a label on the named envs that leaves the world alone.

    :param group: The agents.
    :param render_mode: ``"rgb_array"``, ``"human"`` or None.
    """

    def __init__(self, group: AgentGroup, render_mode: str | None = None) -> None:
        check_choice("render_mode", render_mode, (None, *group.render_modes))
        self.group = group
        self.render_mode = render_mode
        self._labels: dict[str, dict[int, Any]] = {}
        super().__init__(group.n_agents, group.observation_space, group.action_space)
        self.metadata: dict[str, Any] = {
            "render_modes": list(group.render_modes),
            "render_fps": group.decisions_per_second,
        }
        self._window = Window(group.decisions_per_second)
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, int)
        self._start_time = time.time()
        self._has_been_reset = False

    def reset(self) -> VecEnvObs:
        if any(self._options):
            options = self._options[0]
            self._reset_options()
            raise ValueError(f"This env takes no reset options, and got {options}. Give options to its constructor.")
        observations = self.group.reset(self._seeds[0])
        self._reset_seeds()
        self._returns[:] = self._lengths[:] = 0
        self._has_been_reset = True
        return observations

    def step_async(self, actions: np.ndarray) -> None:
        if not self._has_been_reset:
            raise gym.error.ResetNeeded("Call reset() before step().")
        self._actions = checked_actions(actions, (self.num_envs, *(self.action_space.shape or ())))

    def step_wait(self) -> VecEnvStepReturn:
        step = self.group.step(self._actions)
        self._returns += step.rewards
        self._lengths += 1
        dones = step.terminated | step.truncated
        infos: list[dict[str, Any]] = [{"TimeLimit.truncated": False} for _ in range(self.num_envs)]
        for agent in np.flatnonzero(dones):
            infos[agent] = self._end_episode(step, int(agent))
        for name, values in step.infos.items():
            for info, value in zip(infos, values.tolist(), strict=True):
                info[name] = value
        return step.observations, step.rewards, dones, infos

    def _end_episode(self, step: GroupStep, agent: int) -> dict[str, Any]:
        assert step.final_observations is not None
        episode = {
            "r": float(self._returns[agent]),
            "l": int(self._lengths[agent]),
            "t": round(time.time() - self._start_time, 6),
        } | {name: totals[agent].item() for name, totals in step.statistics.items()}
        self._returns[agent] = self._lengths[agent] = 0
        return {
            "TimeLimit.truncated": bool(step.truncated[agent] and not step.terminated[agent]),
            "terminal_observation": select_agent(step.final_observations, agent),
            "episode": episode,
        }

    def get_images(self) -> Sequence[np.ndarray]:
        return [self.group.draw(agent) for agent in range(self.num_envs)]

    def render(self, mode: str | None = None) -> np.ndarray | None:
        """Return the whole scene as one picture, or with mode ``"human"`` show it in a window."""
        mode = mode or self.render_mode
        check_choice("render_mode", mode, self.group.render_modes)
        if mode == "rgb_array":
            return self.group.draw_scene()
        self._window.show(self.group.draw_scene)
        return None

    def close(self) -> None:
        self._window.close()
        self.group.close()

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        labels = self._labels.get(attr_name, {})
        owner = self if attr_name in ("render_mode", "metadata") else self.group
        return [labels[agent] if agent in labels else getattr(owner, attr_name) for agent in self._agents(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if hasattr(self.group, attr_name) or attr_name in self.group.env_settings:
            raise AttributeError(
                f"{attr_name!r} cannot be changed in a running scene. Give it to the env's constructor."
            )
        self._labels.setdefault(attr_name, {}).update(dict.fromkeys(self._agents(indices), value))

    def env_method(
        self, method_name: str, *method_args: Any, indices: VecEnvIndices = None, **method_kwargs: Any
    ) -> list[Any]:
        agents = self._agents(indices)
        if method_name == "render":
            return [self.group.draw(agent) for agent in agents]
        if method_name in ("reset", "step"):
            raise ValueError(
                f"The agents share one world and cannot {method_name} alone. Call the VecEnv's {method_name}()."
            )
        result = getattr(self.group, method_name)(*method_args, **method_kwargs)
        return [result[agent] if method_name == "action_masks" else result for agent in agents]

    def env_is_wrapped(self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        # SB3 asks this to learn whether infos hold episode statistics.
        return [wrapper_class is Monitor] * len(self._agents(indices))

    def _agents(self, indices: VecEnvIndices) -> list[int]:
        return [range(self.num_envs)[index] for index in self._get_indices(indices)]
