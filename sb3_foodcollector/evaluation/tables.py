"""An evaluation as a table for the terminal."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from sb3_foodcollector.evaluation.generalisation import SIDES, LevelEvaluation
from sb3_foodcollector.evaluation.protocol import Evaluation

_LABELS = {
    "food": "food",
    "poison": "poison",
    "poison_rate": "poison, of all eaten",
    "pinned_share": "time pinned at a wall",
    "longest_pinned_s": "longest pinned spell, s",
    "shots": "decisions firing",
    "freezes": "freezes dealt",
    "frozen_share": "time frozen",
}


def print_evaluation(evaluation: Evaluation) -> None:
    players = [evaluation, *evaluation.opponents]
    table = Table("per agent and episode", box=None, pad_edge=False)
    for player in players:
        table.add_column(
            Text(player.name + ("" if player.deterministic else " (sampled)")), justify="right", overflow="fold"
        )
    for name in ("J_mean", "J_min", "J_max", *(name for name in _LABELS if name in evaluation.per_agent)):
        table.add_row(_LABELS.get(name, name), *(_cell(player, name) for player in players))
    agents = sum(player.per_agent["return"].shape[1] for player in players)
    console = Console(highlight=False, markup=False)
    episodes = len(evaluation.per_agent["return"])
    console.print(f"{episodes} episodes of {agents} agents on the {evaluation.source}, with 95% intervals")
    console.print(table)


def print_level_evaluation(evaluation: LevelEvaluation) -> None:
    means, intervals = evaluation.means(), evaluation.intervals()
    table = Table("per episode", box=None, pad_edge=False)
    for side in SIDES:
        table.add_column(f"{side.replace('_', ' ')} ({len(evaluation.seeds[side])} levels)", justify="right")
    for name in evaluation.names:
        keys = [f"{name}_{side}" for side in SIDES]
        spreads = [f" +/- {intervals[key][1] - means[key]:.3f}" if key in intervals else "" for key in keys]
        table.add_row(name, *(f"{means[key]:.3f}{spread}" for key, spread in zip(keys, spreads, strict=True)))
    console = Console(highlight=False, markup=False)
    actions = "deterministic" if evaluation.deterministic else "sampled"
    console.print(f"{evaluation.episodes} episodes on each level, {actions} actions, with 95% intervals")
    console.print(table)


def _cell(player: Evaluation, name: str) -> str:
    value, intervals = player.figures()[name], player.intervals()
    if name in intervals:
        return f"{value:.2f} +/- {intervals[name][1] - value:.2f}"
    return f"{value:.1%}" if name.endswith(("_share", "_rate")) else f"{value:.2f}"
