"""Runs PPO Dash's studies that need no Unity player, and keeps each run's figures and each verdict.

    python benchmarks/dash_studies.py [STUDY ...] [--folder logs/studies] [--workers N]

Finished runs in the folder are not trained again. For MiniGrid it also counts the held-back layouts that no training
seed generates.
"""

import argparse
from dataclasses import asdict
from pathlib import Path
from typing import Any

import gymnasium as gym
from common import write_result

from sb3_foodcollector import cli
from sb3_foodcollector.envs.levels import Levels
from sb3_foodcollector.studies.findings import Findings
from sb3_foodcollector.studies.folder import StudyFolder

EXAMPLES = Path(__file__).parents[1] / "examples"
STUDIES = (
    "minigrid_actions",
    "minigrid_elements",
    "minigrid_incremental",
    "key_corridor",
    "cartpole",
    "food_collector",
)


def unseen_layouts(config: dict[str, Any]) -> str:
    (seeds,) = config["hyperparams"]["env_wrapper"][-1].values()
    levels, game = Levels(**seeds), gym.make(config["env"]).unwrapped

    def layout(seed: int) -> str:
        game.reset(seed=seed)
        return game.hash()

    seen = set(map(layout, levels.train))
    return f"{sum(layout(seed) not in seen for seed in levels.held_back)} of {len(levels.held_back)}"


def summary(findings: Findings) -> dict[str, Any]:
    names = [name for name in findings.figures if name.startswith(("J_", "return_", "mean_training"))]
    result: dict[str, Any] = {"arms": {}, "verdicts": []}
    for arm, runs in findings.results.items():
        result["arms"][arm] = {name: [round(value, 3) for value in findings.values(arm, name)] for name in names} | {
            "seeds": [run["config"]["seed"] for run in runs.values()],
            "training_cpu_seconds": [round(run["cpu_seconds"]) for run in runs.values()],
        }
    for question in findings.outline.questions:
        for figure, arm, comparison in findings.answers(question):
            numbers = {
                name: round(value, 3) if isinstance(value, float) else value
                for name, value in asdict(comparison).items()
            }
            result["verdicts"].append({"arm": arm, "reference": question.reference, "figure": figure} | numbers)
    config = findings.runs[0][2]["config"]
    if config["env"].startswith("MiniGrid"):
        result["held_back_layouts_unseen_in_training"] = unseen_layouts(config)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=STUDIES)
    parser.add_argument("--folder", type=Path, default=Path("logs/studies"))
    parser.add_argument("--workers")
    args = parser.parse_args()
    for name in args.studies:
        folder = args.folder / ("dash_minigrid" if name.startswith("minigrid") else f"dash_{name}")
        workers = ["--workers", args.workers] if args.workers else []
        if cli.main(["study", str(EXAMPLES / f"study_dash_{name}.yml"), "--folder", str(folder), *workers]):
            raise SystemExit(1)
        write_result(f"dash_{name}", summary(Findings(StudyFolder(folder))))


if __name__ == "__main__":
    main()
