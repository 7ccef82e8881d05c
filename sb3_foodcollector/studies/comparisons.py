"""Which differences between arms the seeds support."""

from __future__ import annotations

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
    if not (len(arm) and len(reference)):
        return Comparison(TOO_FEW_SEEDS)
    difference = float(np.mean(arm) - np.mean(reference))
    if min(len(arm), len(reference)) < 2 or not _rules_out_luck(len(arm), len(reference), n_comparisons):
        return Comparison(TOO_FEW_SEEDS, difference)
    margin = _welch_margin(arm, reference, _NOMINAL_RATE / n_comparisons)
    # Means of equal values can differ by rounding, and have no spread to cover that.
    if abs(difference) <= margin or math.isclose(np.mean(arm), np.mean(reference)):
        verdict = UNDECIDED
    else:
        verdict = HIGHER if difference > 0 else LOWER
    return Comparison(verdict, difference, difference - margin, difference + margin)


def fewest_seeds(n_comparisons: int) -> int:
    return next(seeds for seeds in itertools.count(2) if _rules_out_luck(seeds, seeds, n_comparisons))


def _welch_margin(first: Sequence[float], second: Sequence[float], error_rate: float) -> float:
    sizes = np.array([len(first), len(second)])
    variances = np.array([np.var(first, ddof=1), np.var(second, ddof=1)]) / sizes
    if not variances.any():
        return 0.0
    degrees_of_freedom = 1 / ((variances / variances.sum()) ** 2 / (sizes - 1)).sum()
    return float(stdtrit(degrees_of_freedom, 1 - error_rate / 2) * np.sqrt(variances.sum()))


def _rules_out_luck(n_first: int, n_second: int, n_comparisons: int) -> bool:
    """Runs often either learn or don't. If by luck all of one arm's do and none of the other's, any t-test is sure.

    This bounds the chance of that, at the rate of success that makes it likeliest.
    """
    success = n_first / (n_first + n_second)
    chance = 2 * success**n_first * (1 - success) ** n_second
    return chance * n_comparisons <= FALSE_CLAIM_RATE
