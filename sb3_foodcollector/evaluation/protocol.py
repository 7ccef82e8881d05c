"""The study's evaluation protocol."""

import math
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch as th
from stable_baselines3.common.vec_env import VecEnv

from sb3_foodcollector.envs.registry import make_food_collector
from sb3_foodcollector.envs.wrappers import with_behaviour_figures
from sb3_foodcollector.evaluation.players import PlayerSource
from sb3_foodcollector.evaluation.seating import Seating
from sb3_foodcollector.evaluation.statistics import mean_interval
from sb3_foodcollector.validation import check_count

MAX_EPISODES = 100_000
_ARENAS_IN_A_SCENE = 4
_AGENTS_AT_ONCE = 600


@dataclass
class Evaluation:
    """One player's results.

    :param per_agent: The ``return`` and each behaviour figure, with shape (episodes, the player's agents).
    :param source: ``"simulator"`` or ``"Unity player"``.
    :param opponents: The results of the others in the arena.
    """

    name: str
    per_agent: dict[str, np.ndarray]
    deterministic: bool
    source: str
    settings: dict[str, Any]
    opponents: list[Evaluation] = field(default_factory=list)

    def _scores(self) -> dict[str, np.ndarray]:
        returns = self.per_agent["return"]
        return {"J_mean": returns.mean(axis=1), "J_min": returns.min(axis=1), "J_max": returns.max(axis=1)}

    def figures(self) -> dict[str, float]:
        """The mean over episodes of the mean, worst and best agent's return, then the behaviour of the mean agent."""
        behaviour = {name: values for name, values in self.per_agent.items() if name != "return"}
        return {name: float(values.mean()) for name, values in (self._scores() | behaviour).items()}

    def intervals(self) -> dict[str, tuple[float, float]]:
        """95% intervals of the J figures, over episodes: the agents of one episode are not independent."""
        return {name: mean_interval(values) for name, values in self._scores().items() if len(values) > 1}

    def to_json(self) -> dict[str, Any]:
        episodes, agents = self.per_agent["return"].shape
        about = {"model": self.name, "source": self.source, "episodes": episodes, "agents": agents}
        details = {"intervals": self.intervals(), "deterministic": self.deterministic, "settings": self.settings}
        return about | self.figures() | details | {"opponents": [opponent.to_json() for opponent in self.opponents]}


def evaluate(
    model: PlayerSource,
    episodes: int = 20,
    seed: int = 42,
    against: Sequence[PlayerSource] = (),
    deterministic: bool = True,
    wrapper: Callable[[VecEnv], VecEnv] | None = None,
    **settings: Any,
) -> Evaluation:
    """Play ``episodes`` of the whole scene, by default 4 arenas of 3 agents, each from fresh pellets.

    The rules are the study's, whatever the model was trained under, so that scores can be compared. Only its turn mode
    is kept, since that is what its actions mean.

    :param model: A model, the path of a model or an ONNX file, ``"random"``, ``"greedy"`` or ``"planner"``.
    :param against: Players that take the other seats of each arena.
    :param wrapper: What the model's env was wrapped in, if it changed the observations. An action set needs none.
    :param settings: Env options to change. ``file_name`` or ``editor`` selects a Unity player.
    """
    check_count("episodes", episodes, 1, MAX_EPISODES)
    check_count("seed", seed, 0)
    on_unity = settings.get("file_name") is not None or bool(settings.get("editor"))
    if on_unity and against:
        raise ValueError("A Unity player doesn't say which agents share an arena. Play opponents on the simulator.")
    seating = Seating(model, against, deterministic, seed, settings, behind_wrapper=wrapper is not None)
    options, scenes = settings, 1
    if not on_unity:
        options = {"n_arenas": _ARENAS_IN_A_SCENE} | seating.env_options
        check_count("n_arenas", options["n_arenas"], 1)
        if not options.get("carry_over"):  # Episodes are then independent, so many scenes play side by side.
            scenes = min(episodes, max(_AGENTS_AT_ONCE // (options["n_arenas"] * options["agents_per_arena"]), 1))
        options["n_arenas"] *= scenes
    with closing(with_behaviour_figures(make_food_collector(2, seed, **options))) as env, th.random.fork_rng():
        th.manual_seed(seed)
        seating.take_seats(env.unwrapped.group)  # type: ignore[attr-defined]
        played = _play(env if wrapper is None else wrapper(env), seating, math.ceil(episodes / scenes))
        env_settings = env.get_attr("env_settings", 0)[0]
    by_scene = {name: values.reshape(-1, values.shape[1] // scenes)[:episodes] for name, values in played.items()}
    player_of = seating.player_of(by_scene["return"].shape[1])
    first, *others = (
        Evaluation(
            player.name,
            {name: values[:, player_of == index] for name, values in by_scene.items()},
            player.deterministic,
            "Unity player" if on_unity else "simulator",
            env_settings,
        )
        for index, player in enumerate(seating.players)
    )
    first.opponents = others
    return first


def _play(env: VecEnv, seating: Seating, rounds: int) -> dict[str, np.ndarray]:
    """Each figure of each agent's first ``rounds`` episodes, with shape (rounds, agents)."""
    results: dict[str, np.ndarray] = {}
    finished = np.zeros(env.num_envs, int)
    views, dones = env.reset(), np.ones(env.num_envs, bool)
    while finished.min() < rounds:
        views, _, dones, infos = env.step(seating.act(views, dones, math.prod(env.action_space.shape or ())))
        for agent in np.flatnonzero(dones & (finished < rounds)):
            for name, value in infos[agent]["episode"].items():
                if name not in ("l", "t"):
                    key = "return" if name == "r" else name
                    if key not in results:
                        results[key] = np.zeros((rounds, env.num_envs))
                    results[key][finished[agent], agent] = value
        finished += dones
    return results
