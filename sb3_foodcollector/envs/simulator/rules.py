"""The game, tick by tick: driving, the laser, eating and respawning."""

import math

import numpy as np

from sb3_foodcollector.envs.simulator import scene
from sb3_foodcollector.envs.simulator.contacts import (
    CONTACT_GAP,
    Record,
    agent_on_agent,
    agent_on_arena,
    pellet_on_agent,
    pellet_on_arena,
    pellet_on_pellet,
    roll_freely,
)
from sb3_foodcollector.envs.simulator.neighbours import BLOCK, find_close_pairs, measure_discs
from sb3_foodcollector.envs.simulator.scene import PELLET_RADIUS, TICK, TICKS_PER_DECISION, compiled, inlined, lean

_REST_SPEED_SQUARED = 0.01  # PhysX puts a body to sleep below this.
_LOST_BELOW = -5.0
_AGENT_AS_LASER_TARGET = 1.2  # The laser sees an agent as a sphere of this many half sizes.


@lean
def _uniform(streams: np.ndarray, arena: int) -> float:
    """The next number in [0, 1) of an arena's own SplitMix64 stream, so that no arena's run depends on another's."""
    streams[arena] += np.uint64(0x9E3779B97F4A7C15)
    bits = streams[arena]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@inlined
def _spawn(body: Record, height: float, streams: np.ndarray, arena: int) -> None:
    body.x = scene.SPAWN_RANGE * (2 * _uniform(streams, arena) - 1)
    body.y = height
    body.z = scene.SPAWN_RANGE * (2 * _uniform(streams, arena) - 1)


@inlined
def _face(agent: Record, yaw: float) -> None:
    agent.yaw, agent.sin, agent.cos = yaw, math.sin(yaw), math.cos(yaw)


@compiled
def lay_out_pellets(pellets: np.ndarray, streams: np.ndarray) -> None:
    for arena in range(len(pellets)):
        for pellet in pellets[arena]:
            _spawn(pellet, scene.FLOOR + PELLET_RADIUS, streams, arena)
            pellet.vx = pellet.vy = pellet.vz = pellet.spin_x = pellet.spin_y = pellet.spin_z = 0.0
            pellet.moving = True  # Two may overlap, and then have to part.


@compiled
def place_agents(agents: np.ndarray, streams: np.ndarray) -> None:
    for arena in range(len(agents)):
        for agent in agents[arena]:
            _spawn(agent, scene.AGENT_SPAWN_HEIGHT, streams, arena)
            _face(agent, math.radians(math.floor(360 * _uniform(streams, arena))))
            agent.vx = agent.vy = agent.vz = 0.0
            agent.frozen_ticks = 0
            agent.firing = False


@inlined
def _laser_travel(shooter: Record, target: Record, radius: float) -> float:
    """How far the laser's sphere goes before it meets ``target``. Out of range for a miss, or an overlap at first."""
    dx, dy, dz = target.x - shooter.x, target.y - shooter.y, target.z - shooter.z
    ahead = dx * shooter.sin + dz * shooter.cos
    slack = (scene.LASER_RADIUS + radius) ** 2 - (dx * dx + dy * dy + dz * dz - ahead * ahead)
    if slack < 0 or ahead <= 0 or ahead * ahead <= slack:
        return 2 * scene.LASER_RANGE
    return ahead - math.sqrt(slack)


@lean
def _fire(shooter: Record, agents: np.ndarray, pellets: np.ndarray) -> None:
    nearest, target = scene.LASER_RANGE, -1
    for index in range(len(agents)):
        travel = _laser_travel(shooter, agents[index], _AGENT_AS_LASER_TARGET * agents[index].half_size)
        if travel <= nearest:
            nearest, target = travel, index
    if target < 0 or agents[target].frozen_ticks > 0:
        return
    for pellet in pellets:
        if _laser_travel(shooter, pellet, PELLET_RADIUS) < nearest:
            return
    agents[target].frozen_ticks = scene.FREEZE_TICKS + 1
    shooter.freezes += 1


@inlined
def _drive(agent: Record, forward: float, right: float, turn: float, fire: bool) -> None:
    """The agent's own script, for one tick."""
    push_x = push_z = 0.0
    agent.firing = fire and agent.frozen_ticks == 0
    if agent.frozen_ticks == 0:
        strength = scene.PUSH_PER_TICK / 2 if fire else scene.PUSH_PER_TICK
        push_x = strength * (forward * agent.sin + right * agent.cos)
        push_z = strength * (forward * agent.cos - right * agent.sin)
        if turn != 0:
            _face(agent, agent.yaw - scene.TURN_PER_TICK * turn)
    kept = scene.FIRING_DAMPING if agent.firing else 1.0
    if kept * kept * (agent.vx**2 + agent.vy**2 + agent.vz**2) > scene.DAMPED_ABOVE_SPEED**2:
        kept *= scene.SPEED_DAMPING
    drag = 1 - scene.AGENT_DRAG * TICK
    agent.vx = (kept * agent.vx + push_x) * drag
    agent.vy = (kept * agent.vy - scene.GRAVITY * TICK) * drag
    agent.vz = (kept * agent.vz + push_z) * drag


@inlined
def _accelerate(pellet: Record) -> None:
    pellet.vy -= scene.GRAVITY * TICK
    kept = 1 - scene.PELLET_ANGULAR_DRAG * TICK
    spin_squared = pellet.spin_x**2 + pellet.spin_y**2 + pellet.spin_z**2
    if spin_squared > scene.PELLET_MAX_SPIN**2:
        kept *= scene.PELLET_MAX_SPIN / math.sqrt(spin_squared)
    pellet.spin_x *= kept
    pellet.spin_y *= kept
    pellet.spin_z *= kept


@inlined
def _move(body: Record) -> None:
    body.x += body.vx * TICK
    body.y += body.vy * TICK
    body.z += body.vz * TICK


@inlined
def _stop_if_resting_or_lost(pellet: Record) -> None:
    spin_squared = pellet.spin_x**2 + pellet.spin_y**2 + pellet.spin_z**2
    slow = pellet.vx**2 + pellet.vy**2 + pellet.vz**2 + 0.4 * PELLET_RADIUS**2 * spin_squared < _REST_SPEED_SQUARED
    if (slow and abs(pellet.y - scene.FLOOR - PELLET_RADIUS) < CONTACT_GAP) or pellet.y < _LOST_BELOW:
        pellet.vx = pellet.vy = pellet.vz = pellet.spin_x = pellet.spin_y = pellet.spin_z = 0.0
        pellet.moving = False


@inlined
def _count_behaviour(agent: Record) -> None:
    frozen = agent.frozen_ticks > 0
    at_wall = max(abs(agent.x), abs(agent.z)) + agent.half_size > scene.WALL_FACE - scene.PINNED_WITHIN
    pinned = at_wall and not frozen and agent.vx**2 + agent.vz**2 < scene.PINNED_BELOW_SPEED**2
    agent.shots += agent.firing
    agent.frozen += frozen
    agent.pinned += pinned
    agent.pinned_spell = agent.pinned_spell + 1 if pinned else 0
    agent.longest_pinned_spell = max(agent.longest_pinned_spell, agent.pinned_spell)


@lean
def _collide(agents: np.ndarray, pellets: np.ndarray, first: int, second: int) -> None:
    n_pellets = len(pellets)
    if first < n_pellets:
        if pellets[first].moving or pellets[second].moving:
            pellet_on_pellet(pellets[first], pellets[second])
    elif second >= n_pellets:
        agent_on_agent(agents[first - n_pellets], agents[second - n_pellets])
    else:
        agent, pellet = agents[first - n_pellets], pellets[second]
        if pellet_on_agent(pellet, agent):
            pellet.eaten = pellet.moving = True
            agent.poison += pellet.poison
            agent.food += not pellet.poison


@lean
def _list_busy_pellets(pellets: np.ndarray, is_involved: np.ndarray, busy: np.ndarray) -> int:
    """List the pellets that need every tick of this decision. Those that only roll are moved to its end at once."""
    count = 0
    for index in range(len(pellets)):
        busy[count] = index
        count += is_involved[index] or (pellets[index].moving and not roll_freely(pellets[index]))
    return count


@lean
def _play_arena(
    agents: np.ndarray,
    pellets: np.ndarray,
    stream: np.ndarray,
    actions: np.ndarray,
    proportional_turn: bool,
    rewards: np.ndarray,
    scratch: tuple[np.ndarray, ...],
) -> None:
    discs, neighbours, pairs, is_involved, busy = scratch
    for index, agent in enumerate(agents):
        rewards[index] -= agent.food - agent.poison
    measure_discs(agents, pellets, discs)
    n_pairs = find_close_pairs(discs, neighbours, pairs)
    anyone_fires = False
    for index in range(len(agents)):
        anyone_fires |= actions.shape[1] > 3 and actions[index, 3] > 0
    for index in range(len(is_involved)):
        is_involved[index] = anyone_fires  # Any pellet may be in a laser's way at some tick.
    for pair in range(n_pairs):
        is_involved[pairs[pair, 0]] = is_involved[pairs[pair, 1]] = True
    n_busy = _list_busy_pellets(pellets, is_involved, busy)
    for _ in range(TICKS_PER_DECISION):
        for agent in agents:
            agent.frozen_ticks = max(agent.frozen_ticks - 1, 0)
        for index, agent in enumerate(agents):
            turn = actions[index, 2] if proportional_turn else np.sign(actions[index, 2])
            fire = actions.shape[1] > 3 and actions[index, 3] > 0
            _drive(agent, actions[index, 0], actions[index, 1], turn, fire)
            if agent.firing:
                _fire(agent, agents, pellets)
        for place in range(n_busy):
            pellet = pellets[busy[place]]
            if pellet.moving:
                _accelerate(pellet)
        for pair in range(n_pairs):
            _collide(agents, pellets, pairs[pair, 0], pairs[pair, 1])
        for agent in agents:
            agent_on_arena(agent)
            _move(agent)
        for place in range(n_busy):
            pellet = pellets[busy[place]]
            if pellet.moving:
                pellet_on_arena(pellet)
                _move(pellet)
                if pellet.eaten:
                    pellet.eaten = False
                    _spawn(pellet, scene.PELLET_RESPAWN_HEIGHT, stream, 0)
    for pellet in pellets:
        _stop_if_resting_or_lost(pellet)
    for index, agent in enumerate(agents):
        rewards[index] += agent.food - agent.poison
        _count_behaviour(agent)


@compiled
def play_decision(
    all_agents: np.ndarray, all_pellets: np.ndarray, streams: np.ndarray, actions: np.ndarray, proportional_turn: bool
) -> np.ndarray:
    """Hold ``actions`` for one decision in every arena, and return the rewards.

    :param actions: Shape (arenas, agents, 3 or 4), with entries in [-1, 1].
    """
    n_bodies = all_agents.shape[1] + all_pellets.shape[1]
    n_blocks = n_bodies // BLOCK + 1
    discs, neighbours = np.zeros((3, n_blocks * BLOCK), np.float32), np.empty((n_blocks, n_bodies), np.uint32)
    pairs = np.empty((n_bodies * n_bodies // 2 + 1, 2), np.int16)
    is_involved, busy = np.empty(n_bodies, np.bool_), np.empty(n_bodies, np.uint32)
    rewards = np.zeros(all_agents.shape, np.float32)
    scratch = discs, neighbours, pairs, is_involved, busy
    for arena in range(len(all_agents)):
        _play_arena(
            all_agents[arena],
            all_pellets[arena],
            streams[arena:],
            actions[arena],
            proportional_turn,
            rewards[arena],
            scratch,
        )
    return rewards
