"""The report's numbers unrounded, as tables whose first row is the header."""

from dataclasses import astuple
from typing import Any

from sb3_foodcollector.studies.curves import steps_to_reach
from sb3_foodcollector.studies.findings import Findings

Rows = list[list[Any]]


def spreadsheets(findings: Findings) -> dict[str, Rows]:
    return {
        "runs.csv": _runs(findings),
        "arms.csv": _arms(findings),
        "comparisons.csv": _comparisons(findings),
        "curves.csv": _curves(findings),
    }


def _runs(findings: Findings) -> Rows:
    targets, details = findings.outline.returns, ("steps", "seconds", "trained_on", "scored_on")
    measured = [*findings.figures, *(f"steps_to_{target}" for target in targets), *details, "model"]
    rows: Rows = [["arm", "run", "status", "seed", *measured]]
    for arm, run_id, result in findings.runs:
        figures = [result["figures"].get(name) for name in findings.figures]
        steps = [steps_to_reach(result["curve"], target) for target in targets]
        about = [*(result[name] for name in details), f"runs/{run_id}/{result['model']}"]
        rows.append([arm, run_id, "finished", result["config"]["seed"], *figures, *steps, *about])
    for arm, run_id, error in findings.missing:
        rows.append([arm, run_id, "unfinished" if error is None else "failed", *[None] * (len(measured) + 1)])
    return rows


def _arms(findings: Findings) -> Rows:
    return [["arm", "figure", "seeds", "mean", "sd", "low", "high"]] + [
        [arm, figure, *astuple(findings.summary(arm, figure))]
        for arm in findings.results
        for figure in findings.figures
    ]


def _comparisons(findings: Findings) -> Rows:
    return [["question", "figure", "arm", "reference", "verdict", "difference", "low", "high"]] + [
        [question.title, figure, arm, question.reference, *astuple(comparison)]
        for question in findings.outline.questions
        for figure, arm, comparison in findings.answers(question)
    ]


def _curves(findings: Findings) -> Rows:
    columns = ("steps", "seconds", "return", "episodes")
    return [["arm", "seed", *columns]] + [
        [arm, result["config"]["seed"], *point]
        for arm, _, result in findings.runs
        for point in zip(*(result["curve"][column] for column in columns), strict=True)
    ]
