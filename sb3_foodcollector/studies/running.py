"""Brings a study's folder up to date with its file."""

import sys
from concurrent.futures import as_completed
from typing import Any

from sb3_foodcollector.studies.comparisons import fewest_seeds
from sb3_foodcollector.studies.curves import CURVE_FIGURES
from sb3_foodcollector.studies.folder import StudyFolder
from sb3_foodcollector.studies.plan import MAIN_FIGURE, Outcome, Study
from sb3_foodcollector.studies.processes import LOG_NAME, describe_error
from sb3_foodcollector.studies.training import rehearse, software_versions
from sb3_foodcollector.studies.workers import Workers
from sb3_foodcollector.validation import check_names


def check_study(study: Study, folder: StudyFolder, workers: Workers) -> list[str]:
    """Refuses what would fail later, and returns the ids of the runs that are still to do."""
    results = {run_id: result for run_id in study.runs if (result := folder.read_result(run_id)) is not None}
    pending = [run_id for run_id in study.runs if run_id not in results]
    _say(f"{len(results)} of {len(study.runs)} runs are finished in {folder.path}")
    if pending:
        _say(f"The others run {workers.description}.")
    figures = {arm: _figures_of(arm, study, results, workers) for arm in study.outline.arms}
    for question in study.outline.questions:
        for arm in (question.reference, *question.arms):
            check_names(question.figures, figures[arm], f"Question {question.title!r}: 'figures', for arm {arm!r},")
    _warn(study, results)
    return pending


def _figures_of(arm: str, study: Study, results: dict[str, Any], workers: Workers) -> list[str]:
    run_ids = study.outline.arms[arm]
    if all(run_id in results for run_id in run_ids):
        return [*results[run_ids[0]]["figures"], *CURVE_FIGURES]
    try:
        # On a worker, whose packages, Unity builds and memory are the ones that count.
        return [*workers.executor.submit(rehearse, study.runs[run_ids[0]]).result(), *CURVE_FIGURES]
    except Exception as error:
        raise ValueError(f"Arm {arm!r}: {error if type(error) is ValueError else describe_error(error)}") from error


def _warn(study: Study, results: dict[str, Any]) -> None:
    seeds, comparisons = len(next(iter(study.outline.arms.values()))), study.outline.n_comparisons
    if comparisons and seeds < (needed := fewest_seeds(comparisons)):
        _say(f"Note: with {comparisons} comparison(s), the report can support none with fewer than {needed} seeds.")
    versions = software_versions()
    if older := sum(result["versions"] != versions for result in results.values()):
        _say(f"Note: {older} finished run(s) come from other code or versions than these. A new --folder redoes them.")


def train_runs(study: Study, pending: list[str], folder: StudyFolder, workers: Workers) -> int:
    """Stores each outcome as it arrives. Returns the number of runs that failed."""
    arm_of = {run_id: arm for arm, run_ids in reversed(study.outline.arms.items()) for run_id in run_ids}
    futures = {workers.executor.submit(workers.execute, study.runs[run_id]): study.runs[run_id] for run_id in pending}
    failures = 0
    for number, future in enumerate(as_completed(futures), 1):
        run = futures.pop(future)
        try:
            outcome = future.result()
        except Exception as error:  # Dask gave the run up, or a worker's disk is full.
            outcome = Outcome(error=describe_error(error))
        folder.write_outcome(run, outcome)
        label = f"[{number}/{len(pending)}] {arm_of[run.id]}, seed {run.seed}"
        if outcome.result is None:
            failures += 1
            log = f" See {folder.run_folder(run.id) / LOG_NAME}" if LOG_NAME in outcome.files else ""
            _say(f"{label} FAILED. {outcome.error}{log}")
        else:
            score = outcome.result["figures"][MAIN_FIGURE]
            shown = "is not finite" if score is None else f"{score:.4g}"
            _say(f"{label}: {MAIN_FIGURE} {shown} after {outcome.result['seconds']:,.0f} s")
    return failures


def _say(line: str) -> None:
    """A name that the console cannot show must not end the study."""
    encoding = sys.stdout.encoding or "utf-8"
    print(line.encode(encoding, "backslashreplace").decode(encoding), flush=True)
