"""A player that sees the whole state and searches ahead in the simulator. Its score shows what the game allows.

At each decision an agent tries many plans on a copy of its surroundings, and takes the first action of the best. A plan
is a part of the last best one, perhaps a random action, and then a chase of pellets in a partly random order. The
planner doesn't know where pellets will respawn, and never fires.
"""

import math

import numpy as np

from sb3_foodcollector.envs.simulator import scene
from sb3_foodcollector.envs.simulator.contacts import Record
from sb3_foodcollector.envs.simulator.rules import play_decision
from sb3_foodcollector.envs.simulator.scene import TICK, TICKS_PER_DECISION, compiled, inlined
from sb3_foodcollector.envs.simulator.simulator import Simulator

HORIZON = 12
_DISCOUNT = 0.88
_NEAREST_PELLETS = 24
_FARTHEST_TICKS = 120
_TICKS_OF_NOISE = 12.0
_TOUCH = 0.8  # Metres: somewhat less than the distance at which a pellet is eaten.
_GONE = 1e4  # A place far outside the arena.
_KEPT = scene.SPEED_DAMPING * (1 - scene.AGENT_DRAG * TICK)
_TICKS = np.arange(_FARTHEST_TICKS + 1)
# The metres that an agent goes in so many ticks: for each m/s that it has now, and from rest at nearly full thrust.
_COAST = TICK * _KEPT * (1 - _KEPT**_TICKS) / (1 - _KEPT)
_REACH = 1.2 * scene.PUSH_PER_TICK * (TICK * _TICKS - _COAST) / (1 - _KEPT)


@inlined
def _intercept(agent: Record, pellet: Record, most_ticks: int) -> tuple[int, float, float]:
    """The ticks that steady thrust needs to reach a pellet, and how far coasting would then miss it."""
    ticks, miss_x, miss_z = 1, 0.0, 0.0
    while ticks <= most_ticks:
        miss_x = pellet.x + pellet.vx * TICK * ticks - agent.x - agent.vx * _COAST[ticks]
        miss_z = pellet.z + pellet.vz * TICK * ticks - agent.z - agent.vz * _COAST[ticks]
        if miss_x * miss_x + miss_z * miss_z < (_REACH[ticks] + _TOUCH) ** 2:
            break
        ticks += 1 + ticks // 12
    return ticks, miss_x, miss_z


@compiled
def _soonest_food(agent: Record, pellets: np.ndarray, handicaps: np.ndarray) -> tuple[int, float]:
    """The food that can be reached first, if ``handicaps`` are added to the ticks, and its ticks. -1 for none."""
    soonest, least = -1, float(_FARTHEST_TICKS)
    for index, pellet in enumerate(pellets):
        if not pellet.poison and pellet.y > 0 and pellet.x < scene.WALL_FACE:
            ticks = _intercept(agent, pellet, int(least - handicaps[index]))[0] + handicaps[index]
            if ticks < least:
                soonest, least = index, ticks
    return soonest, least


@compiled
def _chase(agent: Record, pellets: np.ndarray, handicaps: np.ndarray, action: np.ndarray) -> None:
    target = _soonest_food(agent, pellets, handicaps)[0]
    x, z = -agent.x, 1e-6 - agent.z
    if target >= 0:
        _, x, z = _intercept(agent, pellets[target], _FARTHEST_TICKS)
    forward, right = x * agent.sin + z * agent.cos, x * agent.cos - z * agent.sin
    largest = max(abs(forward), abs(right), 1e-9)
    # Thrust is greatest along a diagonal.
    off_diagonal = math.atan2(right, forward) % (math.pi / 2) - math.pi / 4
    turn = -np.sign(off_diagonal) * (abs(off_diagonal) > scene.TURN_PER_TICK * TICKS_PER_DECISION / 2)
    action[0], action[1], action[2] = forward / largest, right / largest, turn


@compiled
def _try(agent: np.ndarray, pellets: np.ndarray, plan: np.ndarray, n_fixed: int, handicaps: np.ndarray) -> float:
    """Play the first ``n_fixed`` actions of ``plan``, fill the rest by chasing, and return the plan's value."""
    agent, pellets, streams, value = agent.copy(), pellets.copy(), np.zeros(1, np.uint64), 0.0
    for step in range(HORIZON):
        if step >= n_fixed:
            _chase(agent[0, 0], pellets[0], handicaps, plan[step, 0, 0])
        drawn = streams[0]
        value += _DISCOUNT**step * play_decision(agent, pellets, streams, plan[step], False)[0, 0]
        if streams[0] != drawn:
            for pellet in pellets[0]:
                if pellet.y > scene.PELLET_RESPAWN_HEIGHT - 0.5:  # Its true new place can't be known.
                    pellet.x, pellet.y, pellet.moving = _GONE * (1 + np.random.random()), 0.0, False
    ticks = _soonest_food(agent[0, 0], pellets[0], 0 * handicaps)[1]
    return value + 2 * _DISCOUNT ** (HORIZON + ticks / TICKS_PER_DECISION)


@compiled
def _surroundings(me: int, agents: np.ndarray, pellets: np.ndarray) -> np.ndarray:
    """The nearest pellets, without those that another agent is about to eat first."""
    agent, distances = agents[me], np.empty(len(pellets))
    for index, pellet in enumerate(pellets):
        distance = math.hypot(pellet.x - agent.x - agent.vx / 3, pellet.z - agent.z - agent.vz / 3)
        distances[index] = distance * (1.5 if pellet.poison else 1.0)
    for other in range(len(agents)):
        target, ticks = _soonest_food(agents[other], pellets, np.zeros(len(pellets)))
        if other != me and target >= 0 and ticks < _intercept(agent, pellets[target], _FARTHEST_TICKS)[0]:
            distances[target] = np.inf
    return pellets[np.argsort(distances)[: min(_NEAREST_PELLETS, np.isfinite(distances).sum())]]


@compiled
def _improve(all_agents: np.ndarray, all_pellets: np.ndarray, plans: np.ndarray, n_plans: int, seed: int) -> None:
    np.random.seed(seed)
    for arena in range(len(all_agents)):
        for me in range(all_agents.shape[1]):
            agent = all_agents[arena, me : me + 1].copy().reshape(1, 1)
            pellets = _surroundings(me, all_agents[arena], all_pellets[arena])[np.newaxis]
            best = plans[arena, me]
            best[:-1] = best[1:].copy()
            best_value = _try(agent, pellets, best, HORIZON - 1, np.zeros(pellets.size))
            for _ in range(n_plans):
                plan, n_fixed = best.copy(), int(HORIZON * np.random.random() ** 3)
                if np.random.random() < 0.7:
                    action = plan[n_fixed, 0, 0]
                    action[:2] = (action[:2] + np.random.normal(0, 0.7, 2)).clip(-1, 1)
                    action[2] = np.random.randint(-1, 2)
                    n_fixed += 1
                handicaps = _TICKS_OF_NOISE * np.random.random() * np.random.random(pellets.size)
                value = _try(agent, pellets, plan, n_fixed, handicaps)
                if value > best_value:
                    best[:], best_value = plan, value


class Planner:
    """Plays all the agents of a simulator.

    :param n_plans: Plans that an agent tries for each decision.
    """

    def __init__(self, simulator: Simulator, n_plans: int = 32, seed: int | None = None) -> None:
        self._simulator, self._n_plans, self._random = simulator, n_plans, np.random.default_rng(seed)
        self._plans = np.zeros((*simulator.agents.shape, HORIZON, 1, 1, 3), np.float32)

    def act(self) -> np.ndarray:
        """Each agent's forward, right and turn for the present state."""
        simulator = self._simulator
        _improve(simulator.agents, simulator.pellets, self._plans, self._n_plans, self._random.integers(2**32))
        return self._plans[:, :, 0].reshape(-1, 3).copy()
