"""Collisions between pellets, agents, walls and the floor: inelastic impulses with Coulomb friction.

As in PhysX, a contact is found once two bodies overlap, and they are moved apart without gaining speed.
A normal (nx, ny, nz) points toward the first body that a function takes.
"""

import math
from typing import Any

from sb3_foodcollector.envs.simulator.scene import (
    AGENT_MASS,
    FLOOR,
    FRICTION,
    GRAVITY,
    PELLET_ANGULAR_DRAG,
    PELLET_MASS,
    PELLET_MAX_SPIN,
    PELLET_RADIUS,
    TICK,
    TICKS_PER_DECISION,
    WALL_BACK,
    WALL_FACE,
    WALL_TOP,
    compiled,
    inlined,
)

Record = Any
Vector = tuple[float, float, float]

CONTACT_GAP = 0.02
"""Bodies this close are touching."""

_SEPARATION_RATE = 0.8  # The share of an overlap that one tick removes.
_SPIN_RESPONSE = 2.5  # For a solid sphere, mass * radius**2 / moment of inertia.
_PELLET_SHARE = AGENT_MASS / (AGENT_MASS + PELLET_MASS)  # Of a change in closing speed, the part that is the pellet's.
_WALL_MIDDLE = (WALL_FACE + WALL_BACK) / 2
_TOUCHING_WALL = WALL_FACE - PELLET_RADIUS
_CLEAR_OF_WALLS = _TOUCHING_WALL - CONTACT_GAP
_SPIN_KEPT = 1 - PELLET_ANGULAR_DRAG * TICK
_ROLL_KEPT = (_SPIN_RESPONSE + _SPIN_KEPT) / (_SPIN_RESPONSE + 1)  # The speed that a tick of pure rolling leaves.
_ROLL_SECONDS = TICK * sum(_ROLL_KEPT**tick for tick in range(TICKS_PER_DECISION))


@inlined
def _velocity_change(relative: Vector, normal: Vector, overlap: float, slip_response: float) -> Vector:
    """How a contact changes the relative velocity of two bodies' centres.

    :param relative: The relative velocity of the two surfaces where they touch.
    :param slip_response: How much slip a unit of that change removes. It is over 1 where a body can spin.
    """
    (vx, vy, vz), (nx, ny, nz) = relative, normal
    parting = vx * nx + vy * ny + vz * nz
    push = max(-parting + min(overlap, 0.0) / TICK, 0.0)
    slip_x, slip_y, slip_z = vx - parting * nx, vy - parting * ny, vz - parting * nz
    grip = 1 / slip_response
    slip_squared = slip_x * slip_x + slip_y * slip_y + slip_z * slip_z
    if slip_squared * grip * grip > (FRICTION * push) ** 2:
        grip = FRICTION * push / math.sqrt(slip_squared)
    return push * nx - grip * slip_x, push * ny - grip * slip_y, push * nz - grip * slip_z


@inlined
def _surface_velocity(pellet: Record, normal: Vector) -> Vector:
    nx, ny, nz = normal
    return (
        pellet.vx - PELLET_RADIUS * (pellet.spin_y * nz - pellet.spin_z * ny),
        pellet.vy - PELLET_RADIUS * (pellet.spin_z * nx - pellet.spin_x * nz),
        pellet.vz - PELLET_RADIUS * (pellet.spin_x * ny - pellet.spin_y * nx),
    )


@inlined
def _push(body: Record, change: Vector, normal: Vector, overlap: float, share: float) -> None:
    """Give ``body`` its share of a contact's velocity change and separation. The second body's share is negative."""
    body.vx += share * change[0]
    body.vy += share * change[1]
    body.vz += share * change[2]
    shift = share * _SEPARATION_RATE * max(overlap, 0.0)
    body.x += shift * normal[0]
    body.y += shift * normal[1]
    body.z += shift * normal[2]


@inlined
def _twist(pellet: Record, change: Vector, normal: Vector, share: float) -> None:
    (dx, dy, dz), (nx, ny, nz) = change, normal
    scale = share * _SPIN_RESPONSE / PELLET_RADIUS
    pellet.spin_x -= scale * (ny * dz - nz * dy)
    pellet.spin_y -= scale * (nz * dx - nx * dz)
    pellet.spin_z -= scale * (nx * dy - ny * dx)


@inlined
def _pellet_on_fixed_surface(pellet: Record, normal: Vector, overlap: float) -> None:
    change = _velocity_change(_surface_velocity(pellet, normal), normal, overlap, 1 + _SPIN_RESPONSE)
    _push(pellet, change, normal, overlap, 1.0)
    _twist(pellet, change, normal, 1.0)


@inlined
def _agent_on_fixed_surface(agent: Record, normal: Vector, overlap: float) -> None:
    if overlap > -CONTACT_GAP:
        _push(agent, _velocity_change((agent.vx, agent.vy, agent.vz), normal, overlap, 1.0), normal, overlap, 1.0)


@compiled
def _sphere_on_box(offset: Vector, half_sizes: Vector) -> tuple[Vector, float]:
    """The normal and the overlap of a pellet whose centre is ``offset`` from the centre of an upright box."""
    x, y, z = offset
    gap_x, gap_y, gap_z = abs(x) - half_sizes[0], abs(y) - half_sizes[1], abs(z) - half_sizes[2]
    widest = max(gap_x, gap_y, gap_z)
    if widest <= 0:  # The centre is inside, and leaves by the nearest face.
        nx, ny, nz, distance = 1.0 * (gap_x == widest), 1.0 * (gap_y == widest), 1.0 * (gap_z == widest), widest
    else:
        nx, ny, nz = max(gap_x, 0.0), max(gap_y, 0.0), max(gap_z, 0.0)
        distance = math.sqrt(nx * nx + ny * ny + nz * nz)
    scale = 1 / math.sqrt(nx * nx + ny * ny + nz * nz)
    normal = math.copysign(nx * scale, x), math.copysign(ny * scale, y), math.copysign(nz * scale, z)
    return normal, PELLET_RADIUS - distance


@compiled
def _pellet_on_wall(pellet: Record, offset: Vector, half_sizes: Vector) -> None:
    normal, overlap = _sphere_on_box(offset, half_sizes)
    if overlap > -CONTACT_GAP:
        _pellet_on_fixed_surface(pellet, normal, overlap)


@inlined
def pellet_on_arena(pellet: Record) -> None:
    """The floor ends at the walls' backs, so a pellet that gets over one falls."""
    half_height, half_thickness = WALL_TOP / 2, (WALL_BACK - WALL_FACE) / 2
    is_low = 0 < pellet.y < WALL_TOP  # It then meets a face, whose plain normal makes for half the arithmetic.
    if is_low and _CLEAR_OF_WALLS < abs(pellet.x) < WALL_FACE and abs(pellet.z) < WALL_BACK:
        _pellet_on_fixed_surface(pellet, (-math.copysign(1.0, pellet.x), 0.0, 0.0), abs(pellet.x) - _TOUCHING_WALL)
    elif abs(pellet.x) > _CLEAR_OF_WALLS:
        offset = pellet.x - math.copysign(_WALL_MIDDLE, pellet.x), pellet.y - half_height, pellet.z
        _pellet_on_wall(pellet, offset, (half_thickness, half_height, WALL_BACK))
    if is_low and _CLEAR_OF_WALLS < abs(pellet.z) < WALL_FACE and abs(pellet.x) < WALL_BACK:
        _pellet_on_fixed_surface(pellet, (0.0, 0.0, -math.copysign(1.0, pellet.z)), abs(pellet.z) - _TOUCHING_WALL)
    elif abs(pellet.z) > _CLEAR_OF_WALLS:
        offset = pellet.x, pellet.y - half_height, pellet.z - math.copysign(_WALL_MIDDLE, pellet.z)
        _pellet_on_wall(pellet, offset, (WALL_BACK, half_height, half_thickness))
    overlap = FLOOR + PELLET_RADIUS - pellet.y
    if overlap > -CONTACT_GAP and max(abs(pellet.x), abs(pellet.z)) < WALL_BACK:
        _pellet_on_fixed_surface(pellet, (0.0, 1.0, 0.0), overlap)


@inlined
def roll_freely(pellet: Record) -> bool:
    """If a lone pellet will roll on the open floor without sliding, play its whole decision in closed form."""
    slip_x = pellet.vx + _SPIN_KEPT * PELLET_RADIUS * pellet.spin_z
    slip_z = pellet.vz - _SPIN_KEPT * PELLET_RADIUS * pellet.spin_x
    vx, vz = pellet.vx - slip_x / (1 + _SPIN_RESPONSE), pellet.vz - slip_z / (1 + _SPIN_RESPONSE)
    x, z = pellet.x + vx * _ROLL_SECONDS, pellet.z + vz * _ROLL_SECONDS
    fastest_spin = max(pellet.spin_x**2 + pellet.spin_z**2, (vx * vx + vz * vz) / PELLET_RADIUS**2) + pellet.spin_y**2
    if not (
        (abs(pellet.y - FLOOR - PELLET_RADIUS) + abs(pellet.vy) < 1e-9)
        & (slip_x * slip_x + slip_z * slip_z < ((1 + _SPIN_RESPONSE) * FRICTION * GRAVITY * TICK) ** 2)
        & (fastest_spin < PELLET_MAX_SPIN**2)
        & (max(abs(x), abs(z), abs(pellet.x), abs(pellet.z)) < _CLEAR_OF_WALLS)
    ):
        return False
    kept = _ROLL_KEPT ** (TICKS_PER_DECISION - 1)
    pellet.x, pellet.z, pellet.vx, pellet.vz = x, z, kept * vx, kept * vz
    pellet.spin_x, pellet.spin_z = pellet.vz / PELLET_RADIUS, -pellet.vx / PELLET_RADIUS
    pellet.spin_y *= _SPIN_KEPT**TICKS_PER_DECISION
    return True


@inlined
def agent_on_arena(agent: Record) -> None:
    reach = agent.half_size * (abs(agent.sin) + abs(agent.cos))
    _agent_on_fixed_surface(agent, (-math.copysign(1.0, agent.x), 0.0, 0.0), abs(agent.x) + reach - WALL_FACE)
    _agent_on_fixed_surface(agent, (0.0, 0.0, -math.copysign(1.0, agent.z)), abs(agent.z) + reach - WALL_FACE)
    _agent_on_fixed_surface(agent, (0.0, 1.0, 0.0), FLOOR + agent.half_size - agent.y)


@compiled
def pellet_on_pellet(first: Record, second: Record) -> None:
    dx, dy, dz = first.x - second.x, first.y - second.y, first.z - second.z
    distance = math.sqrt(dx * dx + dy * dy + dz * dz)
    overlap = 2 * PELLET_RADIUS - distance
    if overlap <= -CONTACT_GAP or distance == 0:
        return
    normal = dx / distance, dy / distance, dz / distance
    ax, ay, az = _surface_velocity(first, normal)
    bx, by, bz = _surface_velocity(second, (-normal[0], -normal[1], -normal[2]))
    change = _velocity_change((ax - bx, ay - by, az - bz), normal, overlap, 1 + _SPIN_RESPONSE)
    _push(first, change, normal, overlap, 0.5)
    _push(second, change, normal, overlap, -0.5)
    _twist(first, change, normal, 0.5)
    _twist(second, change, normal, 0.5)
    first.moving = second.moving = True


@compiled
def pellet_on_agent(pellet: Record, agent: Record) -> bool:
    """Collide the two, and say whether they touch."""
    dx, dz, half = pellet.x - agent.x, pellet.z - agent.z, agent.half_size
    offset = dx * agent.cos - dz * agent.sin, pellet.y - agent.y, dx * agent.sin + dz * agent.cos
    (right, up, forward), overlap = _sphere_on_box(offset, (half, half, half))
    if overlap <= -CONTACT_GAP:
        return False
    normal = right * agent.cos + forward * agent.sin, up, forward * agent.cos - right * agent.sin
    vx, vy, vz = _surface_velocity(pellet, normal)
    relative = vx - agent.vx, vy - agent.vy, vz - agent.vz
    change = _velocity_change(relative, normal, overlap, 1 + _SPIN_RESPONSE * _PELLET_SHARE)
    _push(pellet, change, normal, overlap, _PELLET_SHARE)
    _push(agent, change, normal, overlap, _PELLET_SHARE - 1)
    _twist(pellet, change, normal, _PELLET_SHARE)
    return True


@compiled
def agent_on_agent(first: Record, second: Record) -> None:
    """Two cubes part along whichever face normal they overlap least on."""
    dx, dy, dz = first.x - second.x, first.y - second.y, first.z - second.z
    alignment = abs(first.sin * second.sin + first.cos * second.cos) + abs(
        first.sin * second.cos - first.cos * second.sin
    )
    normal, overlap = (0.0, math.copysign(1.0, dy), 0.0), 2 * first.half_size - abs(dy)
    for nx, nz in (
        (first.sin, first.cos),
        (first.cos, -first.sin),
        (second.sin, second.cos),
        (second.cos, -second.sin),
    ):
        along = dx * nx + dz * nz
        depth = first.half_size * (1 + alignment) - abs(along)
        if depth < overlap:
            side = math.copysign(1.0, along)
            normal, overlap = (side * nx, 0.0, side * nz), depth
    if overlap > -CONTACT_GAP:
        change = _velocity_change(
            (first.vx - second.vx, first.vy - second.vy, first.vz - second.vz), normal, overlap, 1.0
        )
        _push(first, change, normal, overlap, 0.5)
        _push(second, change, normal, overlap, -0.5)
