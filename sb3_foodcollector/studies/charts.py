"""The picture of some arms: their scores seed by seed, and their learning curves."""

import io
import textwrap

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from sb3_foodcollector.studies.curves import MAX_POINTS, Curve
from sb3_foodcollector.studies.findings import Findings

MAX_ARMS_IN_A_CHART = 10
_STYLE = {"text.parse_math": False, "text.usetex": False, "axes.spines.top": False, "axes.spines.right": False}


def draw_arms(findings: Findings, arms: list[str], figure: str) -> bytes:
    """A PNG. The first panel's rows are the key to the colours."""
    with mpl.rc_context(_STYLE):  # type: ignore[arg-type]
        picture = Figure(figsize=(13, max(3.6, 0.5 * len(arms))), layout="constrained")
        scores, by_steps, by_time = picture.subplots(1, 3, width_ratios=(3, 4, 4))
        by_time.sharey(by_steps)
        colours = [mpl.colormaps["tab10"](row) for row in range(len(arms))]
        for row, (arm, colour) in enumerate(zip(arms, colours, strict=True)):
            values, summary = findings.values(arm, figure), findings.summary(arm, figure)
            heights = row - np.linspace(0, 0.15, len(values))  # So that equal scores don't hide each other.
            scores.plot(values, heights, "o", color=colour, alpha=0.6, markeredgewidth=0)
            if summary.low is not None:
                scores.plot([summary.low, summary.mean, summary.high], [row + 0.2] * 3, "|-", color=colour)
            curves = [result["curve"] for result in findings.results[arm].values() if result["curve"]["steps"]]
            _draw_curves(by_steps, curves, "steps", colour)
            _draw_curves(by_time, curves, "seconds", colour)
        scores.set_yticks(range(len(arms)), [textwrap.fill(arm, 24, max_lines=2, placeholder="…") for arm in arms])
        for label, colour in zip(scores.get_yticklabels(), colours, strict=True):
            label.set(color=colour, fontweight="bold")
        scores.set(ylim=(len(arms) - 0.4, -0.5), xlabel=figure, title="Seeds, mean and 95% interval")
        by_steps.set(xlabel="steps", ylabel="smoothed training return", title="By steps: mean and each seed")
        by_steps.xaxis.set_major_formatter(EngFormatter(sep=""))
        by_time.set(xlabel="seconds of training", title="By time")
        for axes in (scores, by_steps, by_time):
            axes.grid(alpha=0.2)
        png = io.BytesIO()
        picture.savefig(png, format="png", dpi=100, metadata={"Software": None})
    return png.getvalue()


def _draw_curves(axes: Axes, curves: list[Curve], column: str, colour: tuple[float, ...]) -> None:
    for curve in curves:
        marker = "." if len(curve[column]) == 1 else ""
        axes.plot(curve[column], curve["return"], color=colour, alpha=0.35, linewidth=0.8, marker=marker)
    if curves:
        # The mean is drawn only where every seed has a curve.
        start, end = max(curve[column][0] for curve in curves), min(curve[column][-1] for curve in curves)
        grid = np.linspace(start, end, MAX_POINTS if start < end else 0)
        mean = np.mean([np.interp(grid, curve[column], curve["return"]) for curve in curves], axis=0)
        axes.plot(grid, mean, color=colour, linewidth=2.2, zorder=3)
