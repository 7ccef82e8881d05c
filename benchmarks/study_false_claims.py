"""How often a report claims a difference between arms that don't differ, and how often it finds one that is there.

python benchmarks/study_false_claims.py
"""

import argparse

import numpy as np
from common import write_result
from scipy.stats import binomtest

from sb3_foodcollector.studies.comparisons import HIGHER, LOWER, compare

SEED = 1
# Seeds an arm and comparisons a report. These include the most comparisons that 3, 4 and 5 seeds are allowed.
DESIGNS = [(3, 1), (4, 6), (5, 1), (5, 13), (5, 25), (10, 13)]
SHIFTS = (2, 3, 4)
# Each gives scores of shape (reports, arms, seeds), with one mean for all arms. The first arm is the reference.
SCORES = {
    "normal": lambda random, shape: random.normal(size=shape),
    "uniform": lambda random, shape: random.random(shape),
    "log-normal": lambda random, shape: random.lognormal(size=shape),
    "half at a ceiling": lambda random, shape: np.minimum(random.normal(size=shape), 0),
    "half of the runs learn": lambda random, shape: random.integers(2, size=shape) + random.normal(0, 0.03, shape),
    "five times the reference's spread": lambda random, shape: (
        random.normal(size=shape) * np.where(np.arange(shape[1]) > 0, 5, 1)[:, None]
    ),
}


def claims_a_difference(scores):
    reference, *arms = scores
    return any(compare(arm, reference, len(arms)).verdict in (HIGHER, LOWER) for arm in arms)


def measure(seeds, comparisons, reports, random):
    false_claims = {}
    for kind, draw in SCORES.items():
        count = sum(map(claims_a_difference, draw(random, (reports, comparisons + 1, seeds))))
        interval = binomtest(count, reports).proportion_ci()
        false_claims[kind] = {"rate": count / reports, "interval": [round(float(end), 4) for end in interval]}
    pairs = random.normal(size=(reports, 2, seeds))
    found = {
        f"{shift} sd": float(np.mean([compare(a + shift, b, comparisons).verdict == HIGHER for a, b in pairs]))
        for shift in SHIFTS
    }
    worst = max(false_claims, key=lambda kind: false_claims[kind]["rate"])
    print(f"{seeds} seeds, {comparisons} comparisons: worst {false_claims[worst]} ({worst}); found {found}", flush=True)
    return {"seeds": seeds, "comparisons": comparisons, "false_claims": false_claims, "found": found}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reports", type=int, default=4000, help="simulated reports for each design and kind of score")
    args = parser.parse_args()
    random = np.random.default_rng(SEED)
    designs = [measure(seeds, comparisons, args.reports, random) for seeds, comparisons in DESIGNS]
    write_result("study_false_claims", {"seed": SEED, "reports": args.reports, "designs": designs})


if __name__ == "__main__":
    main()
