"""Intervals for small samples."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit


def mean_interval(values: ArrayLike) -> tuple[float, float]:
    """Student's 95% interval for the mean. One value gives no bounds."""
    sample = np.asarray(values, float)
    if sample.size < 2:
        return -math.inf, math.inf
    half_width = stdtrit(sample.size - 1, 0.975) * sample.std(ddof=1) / math.sqrt(sample.size)
    return float(sample.mean() - half_width), float(sample.mean() + half_width)
