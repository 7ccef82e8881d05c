"""The grid sensor. Each object marks the few cells that it overlaps, instead of each cell testing every object.

Cell (i, j) is ``i - 19.5`` m to the agent's right and ``j - 19.5`` m ahead, and is ``view[channel, 39 - i, j]``.
The cells of one row are the bits of one integer.
"""

import math

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from sb3_foodcollector.envs.simulator import scene
from sb3_foodcollector.envs.simulator.contacts import Record, Vector
from sb3_foodcollector.envs.simulator.scene import GRID, PELLET_RADIUS, compiled, inlined, lean

VIEW_SHAPE = (len(scene.CHANNELS), GRID, GRID)
_WORDS = math.prod(VIEW_SHAPE) // 64
_CENTRE = (GRID - 1) / 2
_CELL_HALF_HEIGHT = 0.01
_PELLET_ROWS = 3  # The most that a pellet can overlap.
_PELLET_BOUNDS = (PELLET_RADIUS, PELLET_RADIUS, PELLET_RADIUS)
_ONE = np.uint64(1)

# One view while it is drawn. ``taken`` has the cells of all but walls, and ``box`` those of the box in hand.
_CANVAS_RECORD = np.dtype(
    [
        ("rows", np.uint64, (len(scene.CHANNELS), GRID)),
        ("taken", np.uint64, GRID),
        ("box", np.uint64, GRID),
        ("n_spans", np.uint64),
    ]
)
# The cells of one row that an object overlaps, with the centre and the half sizes of the object's bounds.
_SPAN_RECORD = np.dtype(
    [("i", np.int64), ("cells", np.uint64), *[(name, np.float64) for name in ("x", "y", "z", "rx", "ry", "rz")]]
)


@inlined
def _cell_range(middle: float, reach: float) -> tuple[int, int]:
    """Along one axis, the cells whose centres lie within ``reach`` of ``middle``."""
    first, end = math.ceil(middle + _CENTRE - reach), math.floor(middle + _CENTRE + reach) + 1
    return min(max(first, 0), GRID), min(max(end, 0), GRID)


@inlined
def _cells(middle: float, reach: float) -> np.uint64:
    first, end = _cell_range(middle, reach)
    return ((_ONE << np.uint64(end)) - _ONE) >> np.uint64(first) << np.uint64(first)


@inlined
def _distance(eye: Record, span: Record, j: int) -> float:
    """Squared, from the eye to the point of an object's bounds that is nearest a cell."""
    right, ahead = span.i - _CENTRE, j - _CENTRE
    x = min(max(right * eye.cos + ahead * eye.sin, span.x - span.rx), span.x + span.rx)
    y = max(abs(span.y) - span.ry, 0.0)
    z = min(max(ahead * eye.cos - right * eye.sin, span.z - span.rz), span.z + span.rz)
    return x * x + y * y + z * z


@lean
def _contest(canvas: Record, spans: np.ndarray, eye: Record, channel: int, cells: np.uint64) -> None:
    """Give the span in hand each of these cells in which no earlier object is as near."""
    span, won = spans[canvas.n_spans], cells
    for index in range(canvas.n_spans):
        shared = cells & spans[index].cells if spans[index].i == span.i else np.uint64(0)
        while shared:
            j: int = trailing_zeros(shared)  # type: ignore[call-arg]
            won &= ~(np.uint64(_distance(eye, spans[index], j) <= _distance(eye, span, j)) << j)
            shared &= shared - _ONE
    for each in range(len(scene.CHANNELS)):
        canvas.rows[each, span.i] &= ~won
    canvas.rows[channel, span.i] |= won


@lean
def _mark(
    canvas: Record, spans: np.ndarray, eye: Record, i: int, cells: np.uint64, channel: int, offset: Vector, size: Vector
) -> None:
    """Show an object in some cells of one row, except where a nearer one is. Walls come last, and leave no span."""
    span, row = spans[canvas.n_spans], np.uint64(i)
    span.i, span.cells = i, cells
    span.x, span.y, span.z = offset
    span.rx, span.ry, span.rz = size
    contested = cells & canvas.taken[row]
    canvas.rows[np.uint64(channel), row] |= cells ^ contested
    if contested:
        _contest(canvas, spans, eye, channel, contested)
    if channel != scene.WALL:
        canvas.taken[row] |= cells
        canvas.n_spans += np.uint64(cells != 0)


@lean
def _see_pellets(canvas: Record, spans: np.ndarray, eye: Record, pellets: np.ndarray, in_view: np.ndarray) -> None:
    count = 0
    for index in range(len(pellets)):  # Listing them first saves a branch that a processor can't predict.
        dx, dz = pellets[index].x - eye.x, pellets[index].z - eye.z
        in_view[np.uint64(count)] = index
        count += max(abs(dx * eye.cos - dz * eye.sin), abs(dx * eye.sin + dz * eye.cos)) <= GRID / 2 + PELLET_RADIUS
    for place in range(count):
        pellet = pellets[in_view[place]]
        dx, dy, dz = pellet.x - eye.x, pellet.y - eye.y, pellet.z - eye.z
        right, ahead = dx * eye.cos - dz * eye.sin, dx * eye.sin + dz * eye.cos
        slice_squared = PELLET_RADIUS**2 - max(abs(dy) - _CELL_HALF_HEIGHT, 0.0) ** 2
        if slice_squared < 0:
            continue
        channel = scene.FOOD + pellet.poison * (scene.POISON - scene.FOOD)
        first_i, end_i = _cell_range(right, math.sqrt(slice_squared) + 0.5)
        for step in range(_PELLET_ROWS):
            i = first_i + step
            chord_squared = slice_squared - max(abs(i - _CENTRE - right) - 0.5, 0.0) ** 2
            cells = _cells(ahead, math.sqrt(max(chord_squared, 0.0)) + 0.5) * np.uint64(i < end_i)
            _mark(canvas, spans, eye, min(i, GRID - 1), cells, channel, (dx, dy, dz), _PELLET_BOUNDS)


@inlined
def _narrow(low: float, high: float, middle: float, slope: float, reach: float) -> tuple[float, float]:
    """The part of [low, high] in which ``abs(middle + slope * t) <= reach``."""
    inverse = 1 / (slope if abs(slope) > 1e-9 else 1e-9)
    centre, spread = -middle * inverse, reach * abs(inverse)
    return max(low, centre - spread), min(high, centre + spread)


@lean
def _see_box(
    canvas: Record,
    spans: np.ndarray,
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
    rows_to_mark = np.uint64(0)
    for i in range(GRID):  # All rows and no branch, so that the loop is vectorised.
        across = i - _CENTRE - right
        low, high = _narrow(-depth, depth, across * cos, -sin, half_width + cell_reach)
        low, high = _narrow(low, high, across * sin, cos, half_length + cell_reach)
        overlaps = (low <= high) & (first_i <= i) & (i < end_i)
        cells = canvas.box[i] = _cells(ahead + (low + high) / 2, (high - low) / 2) * np.uint64(overlaps)
        needs_care = (cells & canvas.taken[i] if channel == scene.WALL else cells) != 0
        canvas.rows[channel, i] |= cells & ~canvas.taken[i]
        rows_to_mark |= np.uint64(needs_care) << np.uint64(i)
    while rows_to_mark:
        row = np.int64(trailing_zeros(rows_to_mark))  # type: ignore[call-arg]
        _mark(canvas, spans, eye, row, canvas.box[row], channel, offset, bounds)
        rows_to_mark &= rows_to_mark - _ONE


@lean
def _see_agents_and_walls(canvas: Record, spans: np.ndarray, me: int, agents: np.ndarray) -> None:
    eye = agents[me]
    for index, other in enumerate(agents):
        offset, half = (other.x - eye.x, other.y - eye.y, other.z - eye.z), other.half_size
        if index != me and abs(offset[1]) <= half + _CELL_HALF_HEIGHT:
            channel = scene.FROZEN_AGENT if other.frozen_ticks > 0 else scene.AGENT
            _see_box(canvas, spans, eye, channel, offset, (half, half, half), other.sin, other.cos)
    if eye.y <= scene.WALL_TOP:
        middle = (scene.WALL_FACE + scene.WALL_BACK) / 2
        half_sizes = scene.WALL_BACK, 1.0, (scene.WALL_BACK - scene.WALL_FACE) / 2
        for sin, cos in ((1.0, 0.0), (-1.0, 0.0), (0.0, 1.0), (0.0, -1.0)):
            offset = middle * sin - eye.x, 0.0, middle * cos - eye.z
            _see_box(canvas, spans, eye, scene.WALL, offset, half_sizes, sin, cos)


@lean
def _hand_over(canvas: Record, view: np.ndarray) -> None:
    """Lay the rows end to end in the view's words, and clear the canvas."""
    for channel in range(len(scene.CHANNELS)):
        for group in range(GRID // 8):  # Eight rows fill five words.
            word, carry, filled = np.uint64((channel * GRID // 8 + group) * 5), np.uint64(0), 0
            for step in range(8):
                row = canvas.rows[channel, GRID - 1 - 8 * group - step]
                carry |= row << np.uint64(filled)
                if filled + GRID >= 64:
                    view[word] = carry
                    word, carry = word + _ONE, row >> np.uint64(64 - filled)
                filled = (filled + GRID) % 64
        for i in range(GRID):
            canvas.rows[channel, i] = canvas.taken[i] = 0
    canvas.n_spans = 0


@compiled
def observe(all_agents: np.ndarray, all_pellets: np.ndarray, views: np.ndarray) -> None:
    """Write every agent's view into ``views``, which :func:`empty_views` made."""
    spans = np.empty(_PELLET_ROWS * all_pellets.shape[1] + GRID * all_agents.shape[1], _SPAN_RECORD)
    canvases, in_view = np.zeros(1, _CANVAS_RECORD), np.empty(all_pellets.shape[1] + 1, np.uint32)
    _see_all(all_agents, all_pellets, views, canvases, spans, in_view)


@lean
def _see_all(
    all_agents: np.ndarray,
    all_pellets: np.ndarray,
    views: np.ndarray,
    canvases: np.ndarray,
    spans: np.ndarray,
    in_view: np.ndarray,
) -> None:
    for arena in range(len(all_agents)):
        for me in range(all_agents.shape[1]):
            _see_pellets(canvases[0], spans, all_agents[arena, me], all_pellets[arena], in_view)
            _see_agents_and_walls(canvases[0], spans, me, all_agents[arena])
            _hand_over(canvases[0], views[arena, me])


def empty_views(agents: np.ndarray) -> np.ndarray:
    """Room for each agent's view, as bits in 64-bit words."""
    return np.empty((*agents.shape, _WORDS), np.uint64)
