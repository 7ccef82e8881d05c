"""``sb3-foodcollector``: what the zoo's commands lack. Each command imports what it needs, so that help is instant."""

import argparse
import ast
import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sb3_foodcollector import __version__
from sb3_foodcollector.envs.registry import FOOD_COLLECTOR_ID, UNITY_SCENE_ID
from sb3_foodcollector.studies.commands import add_report_arguments, add_study_arguments, run_report, run_study

if TYPE_CHECKING:
    from sb3_foodcollector.common.run_folder import RunFolder

_PLAYER_HELP = "a saved model, an ONNX file, 'pretrained', 'random', 'greedy' or 'planner'"


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="sb3-foodcollector",
        description="Train with: python -m rl_zoo3.train --algo ppo_transformer --env FoodCollector-v0",
    )
    parser.add_argument("--version", action="version", version=__version__)
    subparsers = parser.add_subparsers(dest="command", required=True)
    for name, (summary, add_arguments, run) in _COMMANDS.items():
        command = subparsers.add_parser(name, help=summary, description=summary)
        add_arguments(command)
        command.set_defaults(run=run)
    args = parser.parse_args(argv)
    try:
        return args.run(args)
    except (ValueError, OSError, ModuleNotFoundError, RuntimeError) as error:
        print(f"sb3-foodcollector {args.command}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


def _env_option(text: str) -> tuple[str, Any]:
    """``name:value`` as in the zoo, except that a value that is no Python literal, such as a path, is taken as text."""
    name, colon, value = text.partition(":")
    if not colon:
        raise argparse.ArgumentTypeError(f"'{text}' must have the form name:value, such as agents_per_arena:5")
    if name == "file_name":  # Never as a literal, in which a backslash would be an escape.
        return name, value.strip("'\"")
    try:
        return name, ast.literal_eval(value)
    except ValueError, SyntaxError:
        return name, value


def _add_play_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=_PLAYER_HELP)
    parser.add_argument(
        "--against", nargs="+", default=[], metavar="MODEL", help="players for the other seats of each arena"
    )
    parser.add_argument("--seed", type=int, default=42, help="default: %(default)s")
    parser.add_argument("--stochastic", action="store_true", help="sample the actions")
    parser.add_argument(
        "--env-kwargs",
        nargs="+",
        type=_env_option,
        default=[],
        metavar="NAME:VALUE",
        help="env options, such as agents_per_arena:5",
    )


def _play_options(args: argparse.Namespace) -> dict[str, Any]:
    return {"seed": args.seed, "against": args.against, "deterministic": not args.stochastic} | dict(args.env_kwargs)


def _add_evaluate_arguments(parser: argparse.ArgumentParser) -> None:
    _add_play_arguments(parser)
    parser.add_argument("--episodes", type=int, help="default: 20, or 5 on each level where levels are held back")
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def _evaluate(args: argparse.Namespace) -> int:
    from sb3_foodcollector.evaluation.protocol import evaluate
    from sb3_foodcollector.evaluation.tables import print_evaluation

    length = {} if args.episodes is None else {"episodes": args.episodes}
    if (elsewhere := _run_in_another_env(args.model)) is not None:
        return _evaluate_levels(args, *elsewhere, length)
    evaluation = evaluate(args.model, **length | _play_options(args))
    if args.json:
        print(json.dumps(evaluation.to_json()))
    else:
        print_evaluation(evaluation)
    return 0


def _run_in_another_env(model: str) -> tuple[Path, RunFolder] | None:
    """A model's file and its zoo run, unless that run was one of Food Collector or of an unknown Unity scene."""
    from sb3_foodcollector.common.run_folder import RunFolder
    from sb3_foodcollector.common.saving import with_zip_suffix

    file = with_zip_suffix(model)
    run = RunFolder.beside(file) if file.suffix == ".zip" and file.is_file() else None
    return None if run is None or run.arguments["env"] in (FOOD_COLLECTOR_ID, UNITY_SCENE_ID) else (file, run)


def _evaluate_levels(args: argparse.Namespace, file: Path, run: RunFolder, length: dict[str, int]) -> int:
    from sb3_foodcollector.evaluation.tables import print_level_evaluation
    from sb3_foodcollector.zoo.levels import evaluate_run

    if args.against:
        raise ValueError(f"--against is for Food Collector, and this model was trained on {run.arguments['env']}.")
    evaluation = evaluate_run(file, run, dict(args.env_kwargs), seed=args.seed, **length)
    if args.json:
        print(json.dumps({"model": args.model, "source": run.arguments["env"]} | evaluation.to_json()))
    else:
        print_level_evaluation(evaluation)
    return 0


def _add_record_arguments(parser: argparse.ArgumentParser) -> None:
    _add_play_arguments(parser)
    parser.add_argument("out", metavar="OUT", help="a .gif or .mp4 file to write")
    parser.add_argument("--steps", type=int, default=300, help="decisions, 10 to a second (default: %(default)s)")


def _record(args: argparse.Namespace) -> int:
    from sb3_foodcollector.evaluation.video import record

    record(args.model, args.out, **{"steps": args.steps} | _play_options(args))
    print(f"Wrote {args.out}")
    return 0


def _add_export_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a saved model, or 'pretrained'")
    parser.add_argument("out", metavar="OUT.onnx")


def _export(args: argparse.Namespace) -> int:
    from sb3_foodcollector.export import export_onnx

    difference = export_onnx(args.model, args.out)
    print(f"Wrote {args.out}. Its actions are within {difference:.1g} of the model's.")
    return 0


def _add_check_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("player", metavar="PLAYER", help="a Unity build, or 'editor'")
    parser.add_argument("--behavior", help="the behaviour to look at, if there are several")


def _check(args: argparse.Namespace) -> int:
    from sb3_foodcollector.envs.unity.check import check_player

    return 0 if check_player(None if args.player == "editor" else args.player, args.behavior) else 1


_COMMANDS: dict[str, tuple[str, Callable[[argparse.ArgumentParser], None], Callable[[argparse.Namespace], int]]] = {
    "evaluate": (
        "Score a model by the study's protocol, or on its held-back levels.",
        _add_evaluate_arguments,
        _evaluate,
    ),
    "record": ("Write a GIF or MP4 of a model playing.", _add_record_arguments, _record),
    "export": ("Write a model as an ONNX file for Unity.", _add_export_arguments, _export),
    "check": (
        "Describe a Unity player, and compare a Food Collector one with the simulator.",
        _add_check_arguments,
        _check,
    ),
    "study": ("Train arms over seeds, here or on a Dask cluster.", add_study_arguments, run_study),
    "report": ("Write a study's results as HTML, Markdown and CSV.", add_report_arguments, run_report),
}
