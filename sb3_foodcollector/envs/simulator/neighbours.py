"""Finds the few pairs of bodies that could meet within one decision."""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from sb3_foodcollector.envs.simulator import scene
from sb3_foodcollector.envs.simulator.contacts import CONTACT_GAP
from sb3_foodcollector.envs.simulator.scene import PELLET_RADIUS, TICK, TICKS_PER_DECISION, inlined, lean

BLOCK = 32
_DECISION = TICK * TICKS_PER_DECISION


@inlined
def _are_close(discs: np.ndarray, first: int, second: int) -> bool:
    dx, dz = discs[0, second] - discs[0, first], discs[1, second] - discs[1, first]
    reach = discs[2, second] + discs[2, first]
    return dx * dx + dz * dz < reach * reach


@lean
def measure_discs(agents: np.ndarray, pellets: np.ndarray, discs: np.ndarray) -> None:
    """The x, z and radius of the disc in which each body stays for one decision: the pellets, then the agents."""
    for index in range(len(pellets)):
        pellet = pellets[index]
        travel = _DECISION * math.sqrt(pellet.vx**2 + pellet.vz**2)
        discs[0, index], discs[1, index], discs[2, index] = pellet.x, pellet.z, PELLET_RADIUS + CONTACT_GAP + travel
    for index, agent in enumerate(agents, len(pellets)):
        fastest = math.sqrt(agent.vx**2 + agent.vz**2) + math.sqrt(2) * scene.PUSH_PER_TICK * TICKS_PER_DECISION
        radius = math.sqrt(2) * agent.half_size + _DECISION * fastest
        discs[0, index], discs[1, index], discs[2, index] = agent.x, agent.z, radius


@lean
def find_close_pairs(discs: np.ndarray, neighbours: np.ndarray, pairs: np.ndarray) -> int:
    """List the discs that overlap, and return their number. ``neighbours`` is room for a bit for each pair."""
    n_bodies, count = neighbours.shape[1], 0
    for first in range(n_bodies):
        for block in range(first // BLOCK + 1):
            close = np.uint32(0)
            for step in range(BLOCK):  # Of a fixed length and with no branch, so that it is vectorised.
                second = np.uint64(block * BLOCK + step)
                close = np.uint32(close | np.uint32(_are_close(discs, first, second)) << np.uint32(step))
            neighbours[block, first] = close & ((1 << min(first - block * BLOCK, BLOCK)) - 1)
    for first in range(n_bodies):
        for block in range(first // BLOCK + 1):
            close = neighbours[block, first]
            while close:
                pairs[count, 0], pairs[count, 1] = first, block * BLOCK + trailing_zeros(close)  # type: ignore[call-arg]
                count += 1
                close = np.uint32(close & (close - np.uint32(1)))
    return count
