"""Which differences between arms the seeds support."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

FALSE_CLAIM_RATE = 0.05
"""The most often that a whole report claims any difference between arms that don't differ."""

# Welch's test at 5% errs up to twice as often as that, on few seeds with unequal spreads.
_NOMINAL_RATE = 0.02

HIGHER, LOWER, UNDECIDED, TOO_FEW_SEEDS = "higher", "lower", "the seeds can't tell", "too few seeds"


@dataclass(frozen=True)
class Comparison:
    """An arm's mean less the reference's, with an interval that holds together with the report's others."""

    verdict: str
    difference: float | None = None
    low: float | None = None
    high: float | None = None


def compare(arm: Sequence[float], reference: Sequence[float], n_comparisons: int) -> Comparison:
    """Welch's interval, with Bonferroni's correction for a report that makes ``n_comparisons``."""
    # Both count as the smaller, since Welch's test is far too sure when few alike seeds meet many.
    seeds = min(len(arm), len(reference))
    if seeds == 0:
        return Comparison(TOO_FEW_SEEDS)
    mean, reference_mean = float(np.mean(arm)), float(np.mean(reference))
    difference = mean - reference_mean
    if seeds < fewest_seeds(n_comparisons):
        return Comparison(TOO_FEW_SEEDS, difference)
    variances = np.array([np.var(arm, ddof=1), np.var(reference, ddof=1)])
    margin = _welch_margin(variances, seeds, _NOMINAL_RATE / n_comparisons)
    # Means of equal values can differ by rounding, and have no spread to cover that.
    if abs(difference) <= margin or math.isclose(mean, reference_mean):
        verdict = UNDECIDED
    else:
        verdict = HIGHER if difference > 0 else LOWER
    return Comparison(verdict, difference, difference - margin, difference + margin)


def fewest_seeds(n_comparisons: int) -> int:
    """Runs often either learn or don't. If by luck all of one arm's do and none of the other's, any t-test is sure.

    The chance of that is largest when half of all runs learn. This many seeds make it rare enough.
    """
    return next(seeds for seeds in itertools.count(2) if n_comparisons * 2 / 4**seeds <= FALSE_CLAIM_RATE)


def _welch_margin(variances: np.ndarray, seeds: int, error_rate: float) -> float:
    if not variances.any():
        return 0.0
    degrees_of_freedom = (seeds - 1) / ((variances / variances.sum()) ** 2).sum()
    return float(stdtrit(degrees_of_freedom, 1 - error_rate / 2) * np.sqrt(variances.sum() / seeds))
