"""What Food Collector agents did in an episode, beside their return."""

import numpy as np

_DECISION_SECONDS = 0.1


def behaviour_figures(totals: dict[str, np.ndarray], decisions: int | np.ndarray) -> dict[str, np.ndarray]:
    """The reported figures, from the counts that a back end can keep. A Unity player doesn't show freezing."""
    decisions = np.maximum(decisions, 1)
    figures: dict[str, np.ndarray] = {
        name: totals[name] for name in ("food", "poison", "shots", "freezes") if name in totals
    }
    figures["poison_rate"] = totals["poison"] / np.maximum(totals["food"] + totals["poison"], 1)
    figures["pinned_share"] = totals["pinned"] / decisions
    figures["longest_pinned_s"] = totals["longest_pinned_spell"] * _DECISION_SECONDS
    if "frozen" in totals:
        figures["frozen_share"] = totals["frozen"] / decisions
    return figures
