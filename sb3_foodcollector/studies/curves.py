"""A run's learning curve: the mean return of its last 100 episodes, as SB3 logs it."""

import math
import time

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

MAX_POINTS = 500

Curve = dict[str, list[float]]
"""The columns ``steps``, ``seconds``, ``return``, and ``episodes``: how many the mean is over."""


class CurveRecorder(BaseCallback):
    def __init__(self, total_steps: int) -> None:
        super().__init__()
        self.curve: Curve = {"steps": [], "seconds": [], "return": [], "episodes": []}
        self._spacing = total_steps / MAX_POINTS
        self._next_step = 0.0
        self._newest_episode: object = None

    def _on_training_start(self) -> None:
        self._start = time.perf_counter()

    def _on_step(self) -> bool:
        if self.model.num_timesteps >= self._next_step:
            self.record()
        return True

    def record(self) -> None:
        """Adds a point, if an episode has ended since the last."""
        episodes, steps = self.model.ep_info_buffer, self.model.num_timesteps
        if not episodes or episodes[-1] is self._newest_episode:
            return
        self._newest_episode, self._next_step = episodes[-1], steps + self._spacing
        mean_return = float(np.mean([episode["r"] for episode in episodes]))
        if math.isfinite(mean_return):
            point = (steps, round(time.perf_counter() - self._start, 3), mean_return, len(episodes))
            for column, value in zip(self.curve.values(), point, strict=True):
                column.append(value)


def peak_return(curve: Curve) -> float | None:
    return max((value for _, value in _smoothed_points(curve)), default=None)


def mean_return(curve: Curve) -> float | None:
    """The curve's height, averaged over steps. Of two arms that end alike, the one that learns sooner has more."""
    if not (points := _smoothed_points(curve)):
        return None
    steps, returns = zip(*points, strict=True)
    return float(np.average(returns, weights=np.diff([0, *steps])))


CURVE_FIGURES = {"peak_training_return": peak_return, "mean_training_return": mean_return}
"""Every run has these."""


def steps_to_reach(curve: Curve, target: float) -> float | None:
    return next((steps for steps, value in _smoothed_points(curve) if value >= target), None)


def _smoothed_points(curve: Curve) -> list[tuple[float, float]]:
    """Without the first points, where one lucky episode would make a peak."""
    full = max(curve["episodes"], default=0)
    points = zip(curve["steps"], curve["return"], curve["episodes"], strict=True)
    return [(steps, value) for steps, value, episodes in points if episodes == full]
