"""The simulated arenas as a group of agents."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import tile_images

from sb3_foodcollector.bit_grids import BitGrids
from sb3_foodcollector.envs.agent_group import AgentGroup, GroupStep, as_json_values
from sb3_foodcollector.envs.behaviour import behaviour_figures
from sb3_foodcollector.envs.simulator import rules, scene, sensor
from sb3_foodcollector.envs.simulator.render import draw_arena
from sb3_foodcollector.envs.simulator.settings import MAX_AGENTS, Settings
from sb3_foodcollector.spaces import ActionLayout, HybridBox, OneHotGrid
from sb3_foodcollector.validation import check_count, check_flag

_ARENAS_IN_A_PICTURE = 4
_AGENTS_WORTH_A_THREAD = 500


def food_collector_spaces(laser: bool, turn_mode: str = "sign") -> tuple[OneHotGrid, HybridBox]:
    """The observation and action spaces of one agent, whatever simulates it."""
    layout = ActionLayout(continuous=3, branches=(2,) if laser else (), sign_axes=(2,) if turn_mode == "sign" else ())
    return OneHotGrid(sensor.VIEW_SHAPE), HybridBox(layout)


class Simulator(AgentGroup):
    """Arenas that run in step. ``agents`` and ``pellets`` hold the whole state, as records with one row per arena."""

    render_modes = ("rgb_array", "human")

    def __init__(self, n_arenas: int, settings: Settings, seed: int | None = None, sparse_views: bool = False) -> None:
        check_flag("sparse_views", sparse_views)
        check_count(
            f"n_arenas, with {settings.agents_per_arena} agents in each,",
            n_arenas,
            1,
            MAX_AGENTS // settings.agents_per_arena,
        )
        self.n_arenas = n_arenas
        self.settings, self.sparse_views = settings, sparse_views
        self.n_agents = n_arenas * settings.agents_per_arena
        self.observation_space, self.action_space = food_collector_spaces(settings.laser, settings.turn_mode)
        self.agents = np.zeros((n_arenas, settings.agents_per_arena), scene.AGENT_RECORD)
        self.agents["half_size"] = settings.agent_scale / 2
        self.pellets = np.zeros((n_arenas, settings.n_food + settings.n_poison), scene.PELLET_RECORD)
        self.pellets["poison"][:, settings.n_food :] = True
        self.decisions, self._has_pellets = 0, False
        self._seed(seed)

    @property
    def env_settings(self) -> dict[str, Any]:
        return as_json_values(self.settings)

    def _seed(self, seed: int | None) -> None:
        if seed is not None:
            check_count("seed", seed, 0)
        self._streams = np.random.SeedSequence(seed).generate_state(self.n_arenas, np.uint64)

    def reset(self, seed: int | None = None) -> np.ndarray:
        if seed is not None:
            self._seed(seed)
        return self.begin_episode(fresh_pellets=True)

    @property
    def keeps_pellets(self) -> bool:
        return self.settings.carry_over and self._has_pellets

    def next_episode(self) -> np.ndarray:
        """Like :meth:`reset`, but with ``carry_over`` the pellets stay."""
        return self.begin_episode(fresh_pellets=not self.keeps_pellets)

    def begin_episode(self, fresh_pellets: bool) -> np.ndarray:
        if fresh_pellets:
            rules.lay_out_pellets(self.pellets, self._streams)
            self._has_pellets = True
        rules.place_agents(self.agents, self._streams)
        for name in scene.EPISODE_TOTALS:
            self.agents[name] = 0
        self.decisions = 0
        return self.observe()

    def observe(self) -> np.ndarray:
        words = sensor.empty_views(self.agents)
        sensor.observe(self.agents, self.pellets, words)
        return self._as_views(words)

    def _as_views(self, words: np.ndarray) -> Any:
        views = BitGrids(words.view(np.uint8).reshape(self.n_agents, -1), sensor.VIEW_SHAPE)
        return views if self.sparse_views else np.asarray(views)

    def advance(self, actions: np.ndarray, words: np.ndarray | None = None) -> np.ndarray:
        """Hold ``actions`` for one decision, and return each agent's reward. ``words`` get the views that follow."""
        actions = np.ascontiguousarray(actions.clip(-1, 1), np.float32).reshape(*self.agents.shape, -1)
        proportional_turn = self.settings.turn_mode == "proportional"
        self.decisions += 1

        def play(arenas: slice) -> np.ndarray:
            agents, pellets = self.agents[arenas], self.pellets[arenas]
            rewards = rules.play_decision(agents, pellets, self._streams[arenas], actions[arenas], proportional_turn)
            if words is not None:
                sensor.observe(agents, pellets, words[arenas])
            return rewards.ravel()

        # No arena depends on another, so threads change no result.
        n_threads = min(numba.config.NUMBA_NUM_THREADS, self.n_agents // _AGENTS_WORTH_A_THREAD)  # type: ignore[attr-defined]
        if n_threads < 2:
            return play(slice(None))
        share = -(-self.n_arenas // n_threads)
        with ThreadPoolExecutor(n_threads - 1) as pool:
            others = pool.map(play, [slice(start, start + share) for start in range(share, self.n_arenas, share)])
            return np.concatenate([play(slice(share)), *others])

    @property
    def episode_is_over(self) -> bool:
        return self.decisions >= self.settings.episode_length

    def episode_totals(self) -> dict[str, np.ndarray]:
        totals = {name: self.agents[name].flatten() for name in scene.EPISODE_TOTALS}
        return behaviour_figures(totals, self.decisions)

    def step(self, actions: np.ndarray) -> GroupStep:
        words = sensor.empty_views(self.agents)
        rewards = self.advance(actions, words)
        step = GroupStep(
            self._as_views(words), rewards, np.zeros(self.n_agents, bool), np.full(self.n_agents, self.episode_is_over)
        )
        if self.episode_is_over:
            step.statistics = self.episode_totals()
            step.final_observations = step.observations
            step.observations = self.next_episode()
        return step

    def draw(self, agent: int) -> np.ndarray:
        return self._draw_arena(agent // self.settings.agents_per_arena)

    def draw_scene(self) -> np.ndarray:
        """The first four arenas, as in Unity's scene."""
        return tile_images([self._draw_arena(arena) for arena in range(min(self.n_arenas, _ARENAS_IN_A_PICTURE))])

    def _draw_arena(self, arena: int) -> np.ndarray:
        return draw_arena(self.agents[arena], self.pellets[arena], self.settings.laser_length)
