"""Top-down pictures of an arena, with +z up and +x to the right."""

import numpy as np
from PIL import Image, ImageDraw

from sb3_foodcollector.envs.simulator import scene

PICTURE_SIZE = 416
COLOURS = {
    "floor": (30, 34, 42),
    "food": (80, 210, 110),
    "agent": (90, 160, 255),
    "wall": (150, 155, 165),
    "poison": (235, 80, 70),
    "frozen agent": (235, 240, 250),
    "laser": (255, 200, 60),
}
_HALF_SPAN = 52.0
_PIXELS_PER_METRE = PICTURE_SIZE / (2 * _HALF_SPAN)


def to_pixel(x: float, z: float) -> tuple[float, float]:
    return (_HALF_SPAN + x) * _PIXELS_PER_METRE, (_HALF_SPAN - z) * _PIXELS_PER_METRE


def _square(x: float, z: float, half: float) -> list[tuple[float, float]]:
    return [to_pixel(x - half, z + half), to_pixel(x + half, z - half)]


def _from_agent(agent: np.void, right: float, ahead: float) -> tuple[float, float]:
    sin, cos = agent["sin"], agent["cos"]
    return to_pixel(agent["x"] + right * cos + ahead * sin, agent["z"] - right * sin + ahead * cos)


def draw_arena(agents: np.ndarray, pellets: np.ndarray, laser_length: float) -> np.ndarray:
    """One arena as an RGB array. A pellet in the air, which no agent can see, is a ring."""
    picture = Image.new("RGB", (PICTURE_SIZE, PICTURE_SIZE), COLOURS["floor"])
    pen = ImageDraw.Draw(picture)
    pen.rectangle(_square(0, 0, scene.WALL_BACK), outline=COLOURS["wall"], width=round(_PIXELS_PER_METRE))
    for pellet in pellets[pellets["y"] > 0]:
        colour = COLOURS["poison" if pellet["poison"] else "food"]
        landed = pellet["y"] < scene.FLOOR + 2 * scene.PELLET_RADIUS
        pen.ellipse(
            _square(pellet["x"], pellet["z"], scene.PELLET_RADIUS), fill=colour if landed else None, outline=colour
        )
    for agent in agents[agents["firing"]]:
        pen.line(
            [_from_agent(agent, 0, 0), _from_agent(agent, 0, scene.LASER_RANGE * laser_length)], COLOURS["laser"], 2
        )
    for agent in agents:
        half = agent["half_size"] + 0.4  # Drawn a little large, and with a nose, to show the heading.
        outline = [(-half, -half), (-half, half), (0, 2.5 * half), (half, half), (half, -half)]
        colour = COLOURS["frozen agent" if agent["frozen_ticks"] else "agent"]
        pen.polygon([_from_agent(agent, *corner) for corner in outline], fill=colour)
    return np.array(picture)
