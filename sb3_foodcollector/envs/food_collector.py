"""Food Collector on the built-in simulator: all agents as a VecEnv, or one as a Gymnasium env."""

from typing import Any

import gymnasium as gym
import numpy as np

from sb3_foodcollector.envs.adapter import AgentVecEnv
from sb3_foodcollector.envs.agent_group import checked_actions
from sb3_foodcollector.envs.simulator.settings import Settings
from sb3_foodcollector.envs.simulator.simulator import Simulator
from sb3_foodcollector.envs.window import Window
from sb3_foodcollector.validation import check_choice


class FoodCollectorVecEnv(AgentVecEnv):
    """Unity's Food Collector, with one SB3 env for each agent, arena by arena.

    **Observation**: ``Box(0, 1, (5, 40, 40), uint8)``, a grid of 1 m cells that is centred on the agent and turns
    with it. The channels are food, agent, wall, poison and frozen agent.

    **Action**: ``Box(-1, 1, (4,))``: forward, right, turn left, and fire above 0. ``laser=False`` drops the last.

    **Reward**: +1 for food and -1 for poison.

    **Episode**: truncated for all agents at once after 1,000 decisions. Its ``info["episode"]`` also counts the
    ``food`` and ``poison`` eaten.

    :param n_arenas: Number of arenas.
    :param agents_per_arena: Agents that compete in each.
    :param seed: The same seed and actions give the same run.
    :param render_mode: ``"rgb_array"`` or ``"human"``.
    :param sparse_views: Hand out :class:`~sb3_foodcollector.bit_grids.BitGrids`, an eighth of the size, for arrays.
    :param options: The other fields of :class:`~sb3_foodcollector.envs.simulator.settings.Settings`.
    """

    group: Simulator

    def __init__(
        self,
        n_arenas: int = 4,
        agents_per_arena: int = 3,
        seed: int | None = None,
        render_mode: str | None = "rgb_array",
        sparse_views: bool = False,
        **options: Any,
    ) -> None:
        settings = Settings.from_options({"agents_per_arena": agents_per_arena, **options})
        super().__init__(Simulator(n_arenas, settings, seed, sparse_views), render_mode)


class FoodCollectorEnv(gym.Env):
    """One agent alone in an arena, for tools that expect a Gymnasium env. It scores more than it would in company.

    Spaces, rewards and options are those of :class:`FoodCollectorVecEnv`.
    """

    metadata = {"render_modes": list(Simulator.render_modes), "render_fps": Simulator.decisions_per_second}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        check_choice("render_mode", render_mode, (None, *Simulator.render_modes))
        for name in ("n_arenas", "agents_per_arena"):
            if options.pop(name, 1) != 1:
                raise ValueError(
                    f"A Gymnasium env has one agent, so {name} must be 1. Use FoodCollectorVecEnv for more."
                )
        self._first_seed = options.pop("seed", None)
        self.simulator = Simulator(1, Settings.from_options({"agents_per_arena": 1, **options}))
        self.observation_space = self.simulator.observation_space
        self.action_space = self.simulator.action_space
        self.render_mode = render_mode
        self._window = Window(Simulator.decisions_per_second)

    @property
    def env_settings(self) -> dict[str, Any]:
        return self.simulator.env_settings

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        seed, self._first_seed = self._first_seed if seed is None else seed, None
        super().reset(seed=seed)
        if seed is None and self.simulator.keeps_pellets:
            views = self.simulator.next_episode()
        else:  # Gymnasium lets a caller replace np_random, so that is what an episode is drawn from.
            views = self.simulator.reset(int(self.np_random.integers(2**63)))
        self._show()
        return views[0], {}

    def step(self, action: np.ndarray) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        rewards = self.simulator.advance(checked_actions(action, self.action_space.shape or ()))
        self._show()
        over = self.simulator.episode_is_over
        info = {name: totals.item() for name, totals in self.simulator.episode_totals().items()} if over else {}
        return self.simulator.observe()[0], float(rewards[0]), False, over, info

    def render(self) -> Any:
        self._show()
        return self.simulator.draw_scene() if self.render_mode == "rgb_array" else None

    def _show(self) -> None:
        if self.render_mode == "human":
            self._window.show(self.simulator.draw_scene)

    def close(self) -> None:
        self._window.close()
