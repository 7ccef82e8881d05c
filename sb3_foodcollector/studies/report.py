"""What a report says, section by section."""

import json
import math
import statistics
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sb3_foodcollector.common.saving import atomic_write
from sb3_foodcollector.studies.charts import MAX_ARMS_IN_A_CHART, draw_arms
from sb3_foodcollector.studies.comparisons import FALSE_CLAIM_RATE, fewest_seeds
from sb3_foodcollector.studies.curves import CURVE_FIGURES
from sb3_foodcollector.studies.documents import Chart, Section, to_csv, to_html, to_markdown
from sb3_foodcollector.studies.findings import Findings
from sb3_foodcollector.studies.folder import StudyFolder
from sb3_foodcollector.studies.plan import MAIN_FIGURE, Question
from sb3_foodcollector.studies.spreadsheets import spreadsheets

_NOTHING = "n/a"


def write_report(folder: StudyFolder, out: Path) -> None:
    findings = Findings(folder)
    sections = [
        _introduction(findings),
        *_missing_runs(findings),
        _scores(findings),
        *(_answer(findings, question, number) for number, question in enumerate(findings.outline.questions, 1)),
        *_other_figures(findings),
        *_steps_to_returns(findings),
        _settings(findings),
        _software(findings),
    ]
    files = {"report.html": to_html(sections).encode(), "report.md": to_markdown(sections).encode()}
    files |= {chart.file_name: chart.png for section in sections for chart in section.charts}
    files |= {name: to_csv(rows) for name, rows in spreadsheets(findings).items()}
    for name, content in files.items():
        with atomic_write(out / name) as file:
            file.write(content)


def _introduction(findings: Findings) -> Section:
    paragraphs = [f"{len(findings.runs)} of {len(findings.runs) + len(findings.missing)} runs are finished."]
    sources: dict[str, dict[str, None]] = {}
    for arm, _, result in findings.runs:
        source = f"Trained on {result['trained_on']}. The final model was scored on {result['scored_on']}."
        sources.setdefault(source, {})[arm] = None
    paragraphs += [text + (f" Arms: {', '.join(arms)}." if len(sources) > 1 else "") for text, arms in sources.items()]
    if len(_setups(findings)) > 1:
        paragraphs.append(
            "The runs were not all made with the same software and kind of machine, which may itself cause "
            "differences. The last table lists them."
        )
    if findings.n_comparisons:
        paragraphs.append(
            f"The report makes {findings.n_comparisons} comparison(s). Their intervals are widened so that, if no arms "
            f"differ, at most {FALSE_CLAIM_RATE:.0%} of such reports call any arm higher or lower. That takes "
            f'{fewest_seeds(findings.n_comparisons)} seeds an arm or more. "The seeds can\'t tell" does not mean that '
            "two arms are equal."
        )
    return Section(findings.outline.title, paragraphs)


def _missing_runs(findings: Findings) -> list[Section]:
    if not findings.missing:
        return []
    rows = [
        [arm, run_id, "Not finished" if error is None else f"Failed. {error}"]
        for arm, run_id, error in findings.missing
    ]
    note = "These are left out of every figure, which flatters an arm whose worst runs are the ones that failed."
    return [Section("Runs without a result", [note], [["Arm", "Run", "Why"], *rows])]


def _is_score(figure: str) -> bool:
    return figure.startswith("J_") or figure in CURVE_FIGURES


def _scores(findings: Findings) -> Section:
    figures = list(filter(_is_score, findings.figures))
    table = [["Arm", "Seeds", *figures, f"SD of {MAIN_FIGURE}", "Steps", "Seconds"]]
    for arm, results in findings.results.items():
        spread = _number(findings.summary(arm, MAIN_FIGURE).sd)
        cost = [_number(_median([result[name] for result in results.values()])) for name in ("steps", "seconds")]
        table.append([arm, str(len(results)), *(_mean(findings, arm, name) for name in figures), spread, *cost])
    note = (
        f"Means over seeds, with 95% intervals (Student's t). {MAIN_FIGURE} is the mean return in evaluation. The "
        "training return is smoothed over the last 100 episodes. Steps and seconds are a run's median."
    )
    charted = {arm for question in findings.outline.questions for arm in (question.reference, *question.arms)}
    charts = _charts(findings, [], [arm for arm in findings.results if arm not in charted], MAIN_FIGURE, "arms")
    return Section("Scores", [note], table, charts)


def _answer(findings: Findings, question: Question, number: int) -> Section:
    table = [["Figure", "Arm", "Arm's mean", "Reference's mean", "Difference", "Verdict"]]
    for figure, arm, comparison in findings.answers(question):
        means = [_number(findings.summary(name, figure).mean) for name in (arm, question.reference)]
        difference = _with_interval(comparison.difference, comparison.low, comparison.high)
        table.append([figure, arm, *means, difference, comparison.verdict])
    charts = _charts(findings, [question.reference], question.arms, question.figures[0], f"question-{number}")
    return Section(question.title, [f"The reference is {question.reference}."], table, charts)


def _charts(findings: Findings, reference: list[str], arms: list[str], figure: str, stem: str) -> list[Chart]:
    room = MAX_ARMS_IN_A_CHART - len(reference)
    groups = [reference + arms[start : start + room] for start in range(0, len(arms), room)]
    return [
        Chart(f"{stem}-{number}.png", f"{figure} and learning curves", draw_arms(findings, group, figure))
        for number, group in enumerate(groups, 1)
    ]


def _other_figures(findings: Findings) -> list[Section]:
    figures = [name for name in findings.figures if not _is_score(name)]
    rows = [[arm, *(_mean(findings, arm, name) for name in figures)] for arm in findings.results]
    note = "In evaluation, for one agent and episode. Means over seeds, with 95% intervals."
    return [Section("Behaviour", [note], [["Arm", *figures], *rows])] if figures else []


def _steps_to_returns(findings: Findings) -> list[Section]:
    targets = findings.outline.returns
    rows = [[arm, *(_steps(findings.steps_to(arm, target)) for target in targets)] for arm in findings.results]
    note = (
        "When the smoothed training return first reached each value: the median seed, and the range. "
        "A seed that never did counts as the slowest."
    )
    return [Section("Steps to a return", [note], [["Arm", *map(str, targets)], *rows])] if targets else []


def _steps(by_seed: list[float | None]) -> str:
    if not by_seed:
        return _NOTHING
    steps = [math.inf if each is None else each for each in by_seed]
    median, low, high = (
        "never" if each == math.inf else f"{each:,.0f}" for each in (_median(steps), min(steps), max(steps))
    )
    return "never" if low == "never" else f"{median} ({low} to {high})"


def _settings(findings: Findings) -> Section:
    configs = {arm: dict(_flattened(result["config"] | {"seed": {}})) for arm, _, result in findings.runs}
    shared = set.intersection(*(set(config.items()) for config in configs.values())) if configs else set()
    rows = [["All arms", _listed(sorted(shared))]]
    rows += [[arm, _listed(each for each in config.items() if each not in shared)] for arm, config in configs.items()]
    return Section("Settings", table=[["Arm", "Settings"], *rows])


def _flattened(options: dict[str, Any], prefix: str = "") -> Iterable[tuple[str, str]]:
    for name, value in options.items():
        if isinstance(value, dict):
            yield from _flattened(value, prefix if name == "hyperparams" else f"{prefix}{name}.")
        else:
            yield prefix + name, json.dumps(value, ensure_ascii=False)


def _setups(findings: Findings) -> Counter[tuple[str, str]]:
    return Counter((_listed(run["versions"].items()), _listed(run["machine"].items())) for *_, run in findings.runs)


def _software(findings: Findings) -> Section:
    rows = [[str(count), *setup] for setup, count in _setups(findings).items()]
    return Section("Software and machines", table=[["Runs", "Versions", "Machine"], *rows])


def _listed(items: Iterable[tuple[str, Any]]) -> str:
    return ", ".join(f"{name}: {value}" for name, value in items)


def _median(values: list[float]) -> float | None:
    return statistics.median(values) if values else None


def _mean(findings: Findings, arm: str, figure: str) -> str:
    summary = findings.summary(arm, figure)
    return _with_interval(summary.mean, summary.low, summary.high)


def _with_interval(value: float | None, low: float | None, high: float | None) -> str:
    return _number(value) + ("" if low is None else f" ({_number(low)} to {_number(high)})")


def _number(value: float | None) -> str:
    if value is None:
        return _NOTHING
    if abs(value) >= 1000 or isinstance(value, int):
        return f"{value:,.0f}"
    return f"{value:.1f}" if abs(value) >= 10 else f"{value:.3g}"
