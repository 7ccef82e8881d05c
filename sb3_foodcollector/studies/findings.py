"""The numbers of a report."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sb3_foodcollector.evaluation.statistics import mean_interval
from sb3_foodcollector.studies.comparisons import Comparison, compare
from sb3_foodcollector.studies.curves import CURVE_FIGURES, steps_to_reach
from sb3_foodcollector.studies.folder import StudyFolder
from sb3_foodcollector.studies.plan import Question


@dataclass(frozen=True)
class Summary:
    """One figure over an arm's seeds. The interval is Student's t, at 95%."""

    seeds: int
    mean: float | None = None
    sd: float | None = None
    low: float | None = None
    high: float | None = None

    @classmethod
    def of(cls, values: list[float]) -> Summary:
        if len(values) < 2:
            return cls(len(values), *values)
        return cls(len(values), float(np.mean(values)), float(np.std(values, ddof=1)), *mean_interval(values))


class Findings:
    """The finished runs of each arm, and why the others are missing."""

    def __init__(self, folder: StudyFolder) -> None:
        self.outline = folder.read_outline()
        self.results: dict[str, dict[str, dict[str, Any]]] = {arm: {} for arm in self.outline.arms}
        self.missing: list[tuple[str, str, str | None]] = []
        """The arm, the run's id, and its error if it failed."""
        for arm, run_ids in self.outline.arms.items():
            for run_id in run_ids:
                if (result := folder.read_result(run_id)) is None:
                    self.missing.append((arm, run_id, folder.read_error(run_id)))
                else:
                    result["figures"] |= {name: figure(result["curve"]) for name, figure in CURVE_FIGURES.items()}
                    self.results[arm][run_id] = result
        self.runs = [(arm, run_id, result) for arm, runs in self.results.items() for run_id, result in runs.items()]
        self.figures = list(dict.fromkeys(name for *_, result in self.runs for name in result["figures"]))
        self.n_comparisons = self.outline.n_comparisons

    def values(self, arm: str, figure: str) -> list[float]:
        found = (result["figures"].get(figure) for result in self.results[arm].values())
        return [value for value in found if value is not None]

    def summary(self, arm: str, figure: str) -> Summary:
        return Summary.of(self.values(arm, figure))

    def steps_to(self, arm: str, target: float) -> list[float | None]:
        return [steps_to_reach(result["curve"], target) for result in self.results[arm].values()]

    def answers(self, question: Question) -> list[tuple[str, str, Comparison]]:
        """Each figure and arm, with its comparison to the reference."""
        return [
            (
                figure,
                arm,
                compare(self.values(arm, figure), self.values(question.reference, figure), self.n_comparisons),
            )
            for figure in question.figures
            for arm in question.arms
        ]
