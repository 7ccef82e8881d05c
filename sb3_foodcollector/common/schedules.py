"""The learning-rate schedule."""

import math


def warmup_cosine(peak: float, floor: float | None, warmup: float, decay: float) -> float:
    """A linear rise to ``peak``, then half a cosine down to ``floor``.

    :param floor: None keeps the rate at its peak.
    :param warmup: The share of the warm-up that is done.
    :param decay: The share of the decay that is done.
    """
    if warmup < 1:
        return peak * warmup
    if floor is None:
        return peak
    return floor + max(peak - floor, 0) * (1 + math.cos(math.pi * min(max(decay, 0), 1))) / 2
