"""The scene's fixed quantities, and the records that hold its state.

Units are metres, seconds and kilograms. As in Unity, y is up and a growing yaw turns +z toward +x.
"""

import math
from typing import Any

import numba
import numpy as np

# These let the compiler drop terms that are multiplied by 0. None of them changes how a number is rounded.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"nnan", "ninf", "nsz"}}
compiled = numba.njit(cache=True, nogil=True, **_OPTIONS)
inlined = numba.njit(inline="always", **_OPTIONS)
# For a function that makes no array. It then skips counting references to its arguments, which would cost as much.
lean = numba.njit(cache=True, nogil=True, forceinline=True, _nrt=False, **_OPTIONS)  # type: ignore[call-overload]

TICK = 0.02
TICKS_PER_DECISION = 5
GRAVITY = 9.81
FRICTION = 0.6

FLOOR = 0.5
WALL_FACE = 50.0
WALL_BACK = 51.0
WALL_TOP = 3.0
SPAWN_RANGE = 45.0

AGENT_MASS = 10.0
AGENT_DRAG = 0.5
AGENT_SPAWN_HEIGHT = 2.0
PUSH_PER_TICK = 2.0
TURN_PER_TICK = math.radians(6)
DAMPED_ABOVE_SPEED = 5.0
SPEED_DAMPING = 0.95
FIRING_DAMPING = 0.75

LASER_RADIUS = 2.0
LASER_RANGE = 25.0
FREEZE_TICKS = round(4 / TICK)

PELLET_MASS = 5.0
PELLET_RADIUS = 0.75
PELLET_ANGULAR_DRAG = 0.05
PELLET_MAX_SPIN = 7.0
PELLET_RESPAWN_HEIGHT = 3.0

GRID = 40
CHANNELS = ("food", "agent", "wall", "poison", "frozen agent")
FOOD, AGENT, WALL, POISON, FROZEN_AGENT = range(len(CHANNELS))

_MOTION = [(name, np.float64) for name in ("x", "y", "z", "vx", "vy", "vz")]

PELLET_RECORD = np.dtype(
    [
        *_MOTION,
        *[(name, np.float64) for name in ("spin_x", "spin_y", "spin_z")],
        ("poison", bool),
        ("moving", bool),
        ("eaten", bool),
    ],
    align=True,
)

PINNED_WITHIN = 1.0
PINNED_BELOW_SPEED = 1.0

# All but the first three count decisions.
EPISODE_TOTALS = ("food", "poison", "freezes", "shots", "frozen", "pinned", "pinned_spell", "longest_pinned_spell")

AGENT_RECORD = np.dtype(
    [
        *_MOTION,
        *[(name, np.float64) for name in ("yaw", "sin", "cos", "half_size")],
        *[(name, np.int64) for name in EPISODE_TOTALS],
        ("frozen_ticks", np.int64),  # Ticks until it thaws; 0 when it isn't frozen.
        ("firing", bool),
    ],
    align=True,
)
