from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from sb3_foodcollector.studies.comparisons import HIGHER, LOWER, TOO_FEW_SEEDS, UNDECIDED, compare, fewest_seeds
from sb3_foodcollector.studies.findings import Findings
from sb3_foodcollector.studies.plan import Outline, Question

SCORES = {
    "normal": lambda random, shape: random.normal(50, 5, shape),
    "learns or not": lambda random, shape: 100 * random.integers(2, size=shape) + random.normal(0, 3, shape),
}


def claims_a_difference(scores):
    """Whether a report on scores of shape (arms, seeds, figures), with a question for each arm, does."""
    arms, figures = [f"arm {n}" for n in range(len(scores))], [f"figure {n}" for n in range(scores.shape[2])]
    outline = Outline(
        "",
        {arm: [(row, seed) for seed in range(scores.shape[1])] for row, arm in enumerate(arms)},
        [Question(arm, arms[0], [arm], figures) for arm in arms[1:]],
        [],
    )
    curve = {"steps": [], "return": [], "episodes": []}
    findings = Findings(
        SimpleNamespace(
            read_outline=lambda: outline,
            read_result=lambda run: {"figures": dict(zip(figures, scores[run], strict=True)), "curve": curve},
        )
    )
    answers = [answer for question in outline.questions for *_, answer in findings.answers(question)]
    return any(answer.verdict in (HIGHER, LOWER) for answer in answers)


@pytest.mark.parametrize("kind", SCORES)
@pytest.mark.parametrize("shape", [(2, 3, 1), (4, 3, 1), (5, 5, 3)], ids=str)
def test_at_most_one_report_in_twenty_separates_arms_that_do_not_differ(kind, shape):
    random = np.random.default_rng(0)
    assert np.mean([claims_a_difference(SCORES[kind](random, shape)) for _ in range(600)]) <= 0.05


def test_a_large_difference_is_nearly_always_found():
    random = np.random.default_rng(0)
    scores = random.normal(0, 1, (100, 5, 5, 3))
    scores[:, 1, :, 0] += 5
    assert np.mean([claims_a_difference(each) for each in scores]) >= 0.9


@pytest.mark.parametrize("kind", SCORES)
def test_an_arm_that_lacks_seeds_makes_no_more_false_claims(kind):
    samples = SCORES[kind](np.random.default_rng(0), (600, 13))
    assert np.mean([compare(each[:3], each[3:], 1).verdict != UNDECIDED for each in samples]) <= 0.05


@given(st.lists(st.integers(-500, 500), min_size=10, max_size=24, unique=True), st.integers(1, 20))
def test_the_interval_is_scipys_welch_interval(scores, n_comparisons):
    seeds = len(scores) // 2
    arm, reference = scores[:seeds], scores[-seeds:]
    low, high = stats.ttest_ind(arm, reference, equal_var=False).confidence_interval(1 - 0.02 / n_comparisons)
    found = compare(arm, reference, n_comparisons)
    assert (found.low, found.high) == pytest.approx((low, high))
    assert found.verdict == (HIGHER if low > 0 else LOWER if high < 0 else UNDECIDED)


@pytest.mark.parametrize(
    ("arm", "reference", "verdict"),
    [
        ([500] * 3, [9] * 3, HIGHER),
        ([9, 10, 11], [500] * 3, LOWER),
        ([0.1] * 3, [0.1] * 7, UNDECIDED),
        ([500, 501], [9, 10], TOO_FEW_SEEDS),
        ([500], list(range(50)), TOO_FEW_SEEDS),
        ([], [1, 2, 3], TOO_FEW_SEEDS),
    ],
)
def test_verdicts_at_the_edges(arm, reference, verdict):
    assert compare(arm, reference, 1).verdict == verdict


def test_the_seeds_needed_are_those_in_the_manual():
    assert [fewest_seeds(n) for n in (1, 2, 6, 7, 25, 26, 102, 103)] == [3, 4, 4, 5, 5, 6, 6, 7]
