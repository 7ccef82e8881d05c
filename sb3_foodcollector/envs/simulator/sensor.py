"""The grid sensor. Each object marks the few cells that it overlaps, instead of each cell testing every object.

Cell (i, j) is ``i - 19.5`` m to the agent's right and ``j - 19.5`` m ahead, and is ``view[channel, 39 - i, j]``.
"""

import math

import numpy as np

from sb3_foodcollector.envs.simulator import scene
from sb3_foodcollector.envs.simulator.contacts import Record, Vector
from sb3_foodcollector.envs.simulator.scene import GRID, PELLET_RADIUS, compiled, inlined

_CENTRE = (GRID - 1) / 2
_CELL_HALF_HEIGHT = 0.01
_CELLS = GRID * GRID
_MARK_RECORD = np.dtype([("viewer", np.int32), ("channel", np.int32), ("distance", np.float64)])


@inlined
def _cell_range(middle: float, reach: float) -> tuple[int, int]:
    """Along one axis, the cells whose centres lie within ``reach`` of ``middle``."""
    return max(math.ceil(middle + _CENTRE - reach), 0), min(math.floor(middle + _CENTRE + reach) + 1, GRID)


@inlined
def _mark(
    view: np.ndarray,
    marks: np.ndarray,
    viewer: int,
    eye: Record,
    i: int,
    j: int,
    channel: int,
    offset: Vector,
    bounds: Vector,
) -> None:
    """Show an object in a cell unless a nearer one is there, going by the point of its bounds nearest the cell."""
    right, ahead = i - _CENTRE, j - _CENTRE
    x = min(max(right * eye.cos + ahead * eye.sin, offset[0] - bounds[0]), offset[0] + bounds[0])
    y = max(abs(offset[1]) - bounds[1], 0.0)
    z = min(max(ahead * eye.cos - right * eye.sin, offset[2] - bounds[2]), offset[2] + bounds[2])
    distance = x * x + y * y + z * z
    cell = (GRID - 1 - i) * GRID + j
    mark = marks[np.uint32(cell)]
    if mark.viewer == viewer:
        if mark.distance <= distance:
            return
        view[np.uint32(mark.channel * _CELLS + cell)] = 0
    mark.viewer, mark.channel, mark.distance = viewer, channel, distance
    view[np.uint32(channel * _CELLS + cell)] = 1


@compiled
def _see_pellets(view: np.ndarray, marks: np.ndarray, viewer: int, eye: Record, pellets: np.ndarray) -> None:
    for pellet in pellets:
        dx, dy, dz = pellet.x - eye.x, pellet.y - eye.y, pellet.z - eye.z
        right, ahead = dx * eye.cos - dz * eye.sin, dx * eye.sin + dz * eye.cos
        if max(abs(right), abs(ahead)) > GRID / 2 + PELLET_RADIUS:
            continue
        slice_squared = PELLET_RADIUS**2 - max(abs(dy) - _CELL_HALF_HEIGHT, 0.0) ** 2
        if slice_squared < 0:
            continue
        channel = scene.POISON if pellet.poison else scene.FOOD
        first_i, end_i = _cell_range(right, math.sqrt(slice_squared) + 0.5)
        for i in range(first_i, end_i):
            chord_squared = slice_squared - max(abs(i - _CENTRE - right) - 0.5, 0.0) ** 2
            first_j, end_j = _cell_range(ahead, math.sqrt(max(chord_squared, 0.0)) + 0.5)
            for j in range(first_j, end_j):
                _mark(
                    view, marks, viewer, eye, i, j, channel, (dx, dy, dz), (PELLET_RADIUS, PELLET_RADIUS, PELLET_RADIUS)
                )


@inlined
def _narrow(low: float, high: float, middle: float, slope: float, reach: float) -> tuple[float, float]:
    """The part of [low, high] in which ``abs(middle + slope * t) <= reach``."""
    inverse = 1 / (slope if abs(slope) > 1e-9 else 1e-9)
    centre, spread = -middle * inverse, reach * abs(inverse)
    return max(low, centre - spread), min(high, centre + spread)


@compiled
def _see_box(
    view: np.ndarray,
    marks: np.ndarray,
    viewer: int,
    eye: Record,
    channel: int,
    offset: Vector,
    half_sizes: Vector,
    box_sin: float,
    box_cos: float,
) -> None:
    """Mark the cells that an upright box overlaps: those that no side of the box or of the cell separates from it."""
    (dx, _, dz), (half_width, half_height, half_length) = offset, half_sizes
    right, ahead = dx * eye.cos - dz * eye.sin, dx * eye.sin + dz * eye.cos
    sin, cos = box_sin * eye.cos - box_cos * eye.sin, box_cos * eye.cos + box_sin * eye.sin
    cell_reach = (abs(sin) + abs(cos)) / 2
    if (
        abs(right * cos - ahead * sin) > half_width + GRID * cell_reach
        or abs(right * sin + ahead * cos) > half_length + GRID * cell_reach
    ):
        return
    first_i, end_i = _cell_range(right, half_width * abs(cos) + half_length * abs(sin) + 0.5)
    depth = half_width * abs(sin) + half_length * abs(cos) + 0.5
    bounds = (
        half_width * abs(box_cos) + half_length * abs(box_sin),
        half_height,
        half_width * abs(box_sin) + half_length * abs(box_cos),
    )
    for i in range(first_i, end_i):
        across = i - _CENTRE - right
        low, high = _narrow(-depth, depth, across * cos, -sin, half_width + cell_reach)
        low, high = _narrow(low, high, across * sin, cos, half_length + cell_reach)
        if low <= high:
            first_j, end_j = _cell_range(ahead + (low + high) / 2, (high - low) / 2)
            for j in range(first_j, end_j):
                _mark(view, marks, viewer, eye, i, j, channel, offset, bounds)


@compiled
def _see_agents_and_walls(view: np.ndarray, marks: np.ndarray, viewer: int, me: int, agents: np.ndarray) -> None:
    eye = agents[me]
    for index, other in enumerate(agents):
        offset, half = (other.x - eye.x, other.y - eye.y, other.z - eye.z), other.half_size
        if index != me and abs(offset[1]) <= half + _CELL_HALF_HEIGHT:
            channel = scene.FROZEN_AGENT if other.frozen_ticks > 0 else scene.AGENT
            _see_box(view, marks, viewer, eye, channel, offset, (half, half, half), other.sin, other.cos)
    if eye.y <= scene.WALL_TOP:
        middle = (scene.WALL_FACE + scene.WALL_BACK) / 2
        half_sizes = scene.WALL_BACK, 1.0, (scene.WALL_BACK - scene.WALL_FACE) / 2
        for sin, cos in ((1.0, 0.0), (-1.0, 0.0), (0.0, 1.0), (0.0, -1.0)):
            offset = middle * sin - eye.x, 0.0, middle * cos - eye.z
            _see_box(view, marks, viewer, eye, scene.WALL, offset, half_sizes, sin, cos)


@compiled
def _see_all(all_agents: np.ndarray, all_pellets: np.ndarray, views: np.ndarray, marks: np.ndarray) -> None:
    viewer = 0
    for arena in range(len(all_agents)):
        agents, pellets = all_agents[arena], all_pellets[arena]
        for me in range(len(agents)):
            view = views[viewer]
            viewer += 1  # A mark of an earlier viewer counts as no mark, so the marks are never cleared.
            _see_pellets(view, marks, viewer, agents[me], pellets)
            _see_agents_and_walls(view, marks, viewer, me, agents)


def observe(agents: np.ndarray, pellets: np.ndarray) -> np.ndarray:
    """Every agent's view, arena by arena, in a new array of shape (agents, 5, 40, 40)."""
    views = np.zeros((agents.size, len(scene.CHANNELS) * _CELLS), np.uint8)
    _see_all(agents, pellets, views, np.zeros(_CELLS, _MARK_RECORD))
    return views.reshape(agents.size, len(scene.CHANNELS), GRID, GRID)
