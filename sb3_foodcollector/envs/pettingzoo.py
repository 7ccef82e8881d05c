"""PettingZoo both ways: the simulator as a ``ParallelEnv``, and a ``ParallelEnv`` as a VecEnv."""

import copy
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from gymnasium.vector.utils import concatenate, create_empty_array

from sb3_foodcollector.envs.adapter import AgentVecEnv
from sb3_foodcollector.envs.agent_group import AgentGroup, GroupStep, Observations, checked_actions
from sb3_foodcollector.envs.simulator.settings import Settings
from sb3_foodcollector.envs.simulator.simulator import Simulator
from sb3_foodcollector.envs.window import Window
from sb3_foodcollector.spaces import ACTION_MASK_KEY
from sb3_foodcollector.validation import check_choice

try:
    from pettingzoo import ParallelEnv
except ModuleNotFoundError as error:
    raise ModuleNotFoundError('This needs PettingZoo. In the clone, run: pip install ".[pettingzoo]"') from error


class FoodCollectorParallelEnv(ParallelEnv):
    """The simulator's agents, ``agent_0`` and on, arena by arena.

    Spaces, rewards and options are those of :class:`~sb3_foodcollector.FoodCollectorVecEnv`, but it has one arena
    unless told otherwise. An episode's last infos count the ``food`` and ``poison`` eaten.
    """

    metadata = {  # noqa: RUF012
        "name": "food_collector_v0",
        "render_modes": list(Simulator.render_modes),
        "render_fps": Simulator.decisions_per_second,
    }

    def __init__(
        self, n_arenas: int = 1, seed: int | None = None, render_mode: str | None = None, **options: Any
    ) -> None:
        check_choice("render_mode", render_mode, (None, *Simulator.render_modes))
        self.simulator = Simulator(n_arenas, Settings.from_options(options), seed)
        self.render_mode = render_mode
        self.possible_agents = [f"agent_{index}" for index in range(self.simulator.n_agents)]
        self.agents: list[str] = []
        # Each agent has spaces of its own, so that seeding one leaves the others alone.
        both = self.simulator.observation_space, self.simulator.action_space
        self._spaces: dict[str, Any] = {agent: copy.deepcopy(both) for agent in self.possible_agents}
        self._window = Window(Simulator.decisions_per_second)

    def observation_space(self, agent: str) -> spaces.Box:
        return self._spaces[agent][0]

    def action_space(self, agent: str) -> spaces.Box:
        return self._spaces[agent][1]

    def reset(self, seed: int | None = None, options: dict | None = None) -> tuple[dict, dict]:
        views = self.simulator.next_episode() if seed is None else self.simulator.reset(seed)
        self.agents = list(self.possible_agents)
        return self._by_agent(views), {agent: {} for agent in self.agents}

    def step(self, actions: dict) -> tuple[dict, dict, dict, dict, dict]:
        if not self.agents:
            raise ResetNeeded("No episode is running. Call reset().")
        if actions.keys() != set(self.agents):
            raise ValueError(f"step() needs one action for each of {self.agents}, and got those of {list(actions)}.")
        shape = self.simulator.action_space.shape or ()
        rewards = self.simulator.advance(np.stack([checked_actions(actions[agent], shape) for agent in self.agents]))
        over = self.simulator.episode_is_over
        totals = self.simulator.episode_totals() if over else {}
        infos = [{name: counts[row].item() for name, counts in totals.items()} for row in range(len(rewards))]
        if over:
            self.agents = []
        if self.render_mode == "human":
            self.render()
        return (
            self._by_agent(self.simulator.observe()),
            self._by_agent(rewards.tolist()),
            dict.fromkeys(self.possible_agents, False),
            dict.fromkeys(self.possible_agents, over),
            self._by_agent(infos),
        )

    def _by_agent(self, rows: Any) -> dict[str, Any]:
        return dict(zip(self.possible_agents, rows, strict=True))

    def render(self) -> np.ndarray | None:
        if self.render_mode == "human":
            self._window.show(self.simulator.draw_scene)
        return self.simulator.draw_scene() if self.render_mode == "rgb_array" else None

    def close(self) -> None:
        self._window.close()


class PettingZooVecEnv(AgentVecEnv):
    """One SB3 env for each agent of a ``ParallelEnv`` whose agents have the same spaces and all start together.

    :param envs: One env, or several that are stepped in turn.
    :param early_end: A ``ParallelEnv`` restarts only as a whole, so when some agents end before the rest:
        ``"truncate"`` cuts the others' episodes short there, and every step is a real one. ``"wait"`` plays on, and
        gives those that ended their last observation and no reward until the rest end too.
    """

    def __init__(self, envs: ParallelEnv | Sequence[ParallelEnv], early_end: str = "truncate") -> None:
        check_choice("early_end", early_end, ("truncate", "wait"))
        group = _ParallelGroup(list(envs) if isinstance(envs, Sequence) else [envs], early_end == "wait")
        super().__init__(group, next(iter(group.render_modes), None))


class _Game:
    """One env, with the last that was heard of each of its agents."""

    def __init__(self, env: ParallelEnv, wait: bool) -> None:
        self.env, self._wait = env, wait
        self.agents = list(env.possible_agents)

    def reset(self, seed: int | None = None) -> None:
        self.observations = dict(self.env.reset(seed=seed)[0])
        self.terminated = dict.fromkeys(self.agents, False)
        if absent := [agent for agent in self.agents if agent not in self.env.agents]:
            raise ValueError(f"{absent} are not there when an episode starts, but an SB3 env has fixed agents.")

    def step(self, actions: dict[Any, Any]) -> tuple[list[float], bool]:
        """Each agent's reward, and whether the episode is over."""
        playing = {agent: actions[agent] for agent in self.env.agents}
        observations, rewards, terminated, _, _ = self.env.step(playing)
        self.observations |= {agent: observations[agent] for agent in playing if agent in observations}
        self.terminated |= {agent: terminated[agent] for agent in playing}
        cut_short = 0 < len(self.env.agents) < len(self.agents) and not self._wait
        if cut_short:
            warnings.warn(
                "An agent ended before the others, whose episodes are cut short there. early_end='wait' plays on.",
                stacklevel=1,
            )
        return [rewards.get(agent, 0.0) for agent in self.agents], cut_short or not self.env.agents


class _ParallelGroup(AgentGroup):
    def __init__(self, envs: list[ParallelEnv], wait: bool) -> None:
        if not envs or not all(isinstance(env, ParallelEnv) for env in envs) or len(set(map(id, envs))) < len(envs):
            raise ValueError(f"Give one or more separate ParallelEnvs, as from a module's parallel_env(), not {envs}.")
        self._games = [_Game(env, wait) for env in envs]
        self._members = [(game, agent) for game in self._games for agent in game.agents]
        self.n_agents = len(self._members)
        first, *others = [
            (game.env.observation_space(name), game.env.action_space(name)) for game, name in self._members
        ]
        for (_, agent), own in zip(self._members[1:], others, strict=True):
            if own != first:
                raise ValueError(f"One policy needs like agents, but {agent!r} has spaces {own} and the first {first}.")
        self.observation_space, self.action_space = first
        self.render_modes = ("rgb_array", "human") if getattr(envs[0], "render_mode", None) == "rgb_array" else ()

    def reset(self, seed: int | None = None) -> Observations:
        for index, game in enumerate(self._games):
            game.reset(None if seed is None else seed + index)
        return self._observe()

    def step(self, actions: np.ndarray) -> GroupStep:
        rows = iter(actions)
        outcomes = [game.step({agent: next(rows) for agent in game.agents}) for game in self._games]
        rewards = np.concatenate([own for own, _ in outcomes], dtype=np.float32)
        over = np.concatenate([np.full(len(own), ended) for own, ended in outcomes])
        terminated = over & np.array([game.terminated[agent] for game, agent in self._members], bool)
        step = GroupStep(self._observe(), rewards, terminated, over & ~terminated)
        if over.any():
            for game, (_, ended) in zip(self._games, outcomes, strict=True):
                if ended:
                    game.reset()
            step.final_observations, step.observations = step.observations, self._observe()
        return step

    def _observe(self) -> Any:
        rows = [game.observations[agent] for game, agent in self._members]
        batch: Any = create_empty_array(self.observation_space, self.n_agents)
        return concatenate(self.observation_space, rows, batch)

    def action_masks(self) -> np.ndarray:
        """For observations that have an ``action_mask`` entry, as PettingZoo's own games do."""
        return np.array([game.observations[agent][ACTION_MASK_KEY] for game, agent in self._members], bool)

    def draw(self, agent: int) -> Any:
        return self._members[agent][0].env.render()

    def close(self) -> None:
        for game in self._games:
            game.env.close()
