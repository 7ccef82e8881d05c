"""A GIF or MP4 of one arena, with the scores, one agent's view and its attention over the window."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import imageio_ffmpeg
import numpy as np
import torch as th
from PIL import Image, ImageDraw, ImageFont

from sb3_foodcollector.common.saving import atomic_write
from sb3_foodcollector.envs.food_collector import FoodCollectorVecEnv
from sb3_foodcollector.envs.simulator import scene
from sb3_foodcollector.envs.simulator.render import COLOURS, PICTURE_SIZE, to_pixel
from sb3_foodcollector.envs.simulator.simulator import Simulator
from sb3_foodcollector.evaluation.players import ModelPlayer, Player, PlayerSource
from sb3_foodcollector.evaluation.seating import Seating
from sb3_foodcollector.networks.transformer import SelfAttention
from sb3_foodcollector.validation import check_choice, check_count

MAX_STEPS = {".gif": 3_000, ".mp4": 100_000}  # A GIF is held in memory until it is written.
_CELL, _MARGIN, _LINE = 4, 16, 16
_PANEL = scene.GRID * _CELL
_LEFT = PICTURE_SIZE + _MARGIN
_SIZE = (_LEFT + _PANEL + _MARGIN, PICTURE_SIZE)
_SCORE_LINES = 6
_TEXT, _BACKGROUND = (225, 228, 235), (16, 18, 24)
_VIEW_COLOURS = np.array([COLOURS[channel] for channel in scene.CHANNELS], np.uint8)


class _AttentionProbe:
    """Keeps the weights with which the newest token attended, in the actor's last layer, averaged over its heads."""

    def __init__(self, player: Player) -> None:
        self.weights: np.ndarray | None = None
        memory = getattr(player.model.policy, "actor_memory", None) if isinstance(player, ModelPlayer) else None
        layers = [module for module in memory.modules() if isinstance(module, SelfAttention)] if memory else []
        self._hooks = [layer.register_forward_pre_hook(self._keep) for layer in layers[-1:]]

    def _keep(self, attention: Any, arguments: tuple[Any, ...]) -> None:
        self.weights = attention.weights(*arguments)[0, :, -1].mean(dim=0).cpu().numpy()

    def close(self) -> None:
        for hook in self._hooks:
            hook.remove()


def record(
    model: PlayerSource,
    path: str | Path,
    steps: int = 300,
    seed: int = 42,
    against: Sequence[PlayerSource] = (),
    deterministic: bool = True,
    **settings: Any,
) -> None:
    """Write ``steps`` decisions in one arena of the simulator, at 10 a second. The view shown is the first agent's.

    :param path: Ends in ``.gif`` or ``.mp4``.
    """
    suffix = Path(path).suffix.lower()
    check_choice("The video's file ending", suffix, MAX_STEPS)
    check_count(f"steps, for a {suffix} file,", steps, 1, MAX_STEPS[suffix])
    seating = Seating(model, against, deterministic, seed, settings)
    options: dict[str, Any] = seating.env_options | {"n_arenas": 1}
    env = FoodCollectorVecEnv(seed=seed, **options)
    with th.random.fork_rng(), atomic_write(Path(path)) as file:
        th.manual_seed(seed)
        pictures = _pictures(env, seating, steps)
        if suffix == ".gif":
            next(pictures).save(
                file,
                "GIF",
                save_all=True,
                append_images=pictures,
                duration=1000 // Simulator.decisions_per_second,
                loop=0,
            )
        else:
            file.write(_encode_mp4(pictures))


def _encode_mp4(pictures: Iterator[Image.Image]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "video.mp4")
        writer = imageio_ffmpeg.write_frames(str(path), _SIZE, fps=Simulator.decisions_per_second, quality=7)
        writer.send(None)
        try:
            for picture in pictures:
                writer.send(picture.tobytes())
        finally:
            writer.close()
        return path.read_bytes()


def _pictures(env: FoodCollectorVecEnv, seating: Seating, steps: int) -> Iterator[Image.Image]:
    seating.take_seats(env.group)
    probe, font = _AttentionProbe(seating.players[0]), ImageFont.load_default(12)
    names = [Path(seating.players[index].name).stem[:14] for index in seating.player_of(env.num_envs)]
    views, dones = np.asarray(env.reset()), np.ones(env.num_envs, bool)
    try:
        for _ in range(steps):
            actions = seating.act(views, dones, 4 if env.group.settings.laser else 3)
            picture = Image.new("RGB", _SIZE, _BACKGROUND)
            picture.paste(Image.fromarray(env.group.draw(0)))
            pen = ImageDraw.Draw(picture)
            pen.font, pen.fontmode = font, "1"  # Unsmoothed text keeps a GIF's palette small.
            _draw_scores(pen, env.group, names)
            _draw_view(picture, pen, views[0])
            if probe.weights is not None:
                _draw_attention(pen, probe.weights)
            yield picture
            next_views, _, dones, _ = env.step(actions)
            views = np.asarray(next_views)
    finally:
        probe.close()


def _draw_scores(pen: ImageDraw.ImageDraw, simulator: Simulator, names: list[str]) -> None:
    pen.text((_LEFT, 8), f"{simulator.decisions / simulator.decisions_per_second:.1f} s", _TEXT)
    for number, (agent, name) in enumerate(zip(simulator.agents[0], names, strict=True), 1):
        x, y = to_pixel(agent["x"], agent["z"])
        pen.text((x + 7, y + 3), str(number), _TEXT)
        if number <= _SCORE_LINES:
            colour = COLOURS["frozen agent" if agent["frozen_ticks"] else "agent"]
            pen.text((_LEFT, 12 + number * _LINE), f"{number}  {name}", colour)
            pen.text((_LEFT + _PANEL, 12 + number * _LINE), str(agent["food"] - agent["poison"]), colour, anchor="ra")


def _draw_view(picture: Image.Image, pen: ImageDraw.ImageDraw, view: np.ndarray) -> None:
    top = 150
    upright = view.transpose(2, 1, 0)[::-1, ::-1]  # Ahead is up, and the agent's right is right.
    cells = np.where(upright.any(axis=2, keepdims=True), upright @ _VIEW_COLOURS, np.array(COLOURS["floor"], np.uint8))
    picture.paste(Image.fromarray(cells.repeat(_CELL, axis=0).repeat(_CELL, axis=1)), (_LEFT, top))
    pen.regular_polygon((_LEFT + _PANEL / 2, top + _PANEL / 2, 4), 3, fill=COLOURS["agent"])
    pen.text((_LEFT, top - _LINE - 2), "What agent 1 sees", _TEXT)


def _draw_attention(pen: ImageDraw.ImageDraw, weights: np.ndarray) -> None:
    top, bottom, width = 340, 392, _PANEL / len(weights)
    pen.text((_LEFT, top - _LINE - 2), "Its attention", _TEXT)
    pen.rectangle((_LEFT, top, _LEFT + _PANEL, bottom), COLOURS["floor"])
    for place, weight in enumerate(weights):
        left = _LEFT + place * width
        pen.rectangle(
            (left + width / 10, bottom - weight * (bottom - top), left + width * 0.9, bottom), COLOURS["laser"]
        )
    pen.text((_LEFT, bottom + 3), "oldest", _TEXT)
    pen.text((_LEFT + _PANEL, bottom + 3), "now", _TEXT, anchor="ra")
