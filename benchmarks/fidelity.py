"""How the simulator compares with the same arena on PhysX. It needs the reference material and its own environment.

python benchmarks/fidelity.py MODEL.zip [MORE.zip] --reference ../shared --physx-python PHYSX_ENV/bin/python
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
from common import write_result

from sb3_foodcollector.evaluation.protocol import evaluate

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from traces import NAMES, load_trace, simulator_at


def agreement_with_traces(reference: Path) -> dict:
    """From each recorded state: the view, and the meals and freezes of the next decision."""
    cells, events = 0, {"meals": [0, 0], "freezes": [0, 0]}
    for name in NAMES:
        trace = load_trace(reference, name)
        simulator, recorded = simulator_at(trace), trace["view"].reshape(-1, 5, 40, 40)
        ours = simulator.observe()
        cells += np.array([views.sum(axis=(0, 2, 3)) for views in (ours & recorded, ours, recorded)])
        rewards, ate = simulator.advance(trace["action"]).reshape(trace["reward"].shape), trace["reward"] != 0
        froze = trace["agent_frozen"][1:] & ~trace["agent_frozen"][:-1]
        for kind, happened in (
            ("meals", (rewards == trace["reward"])[ate]),
            ("freezes", simulator.agents["frozen_ticks"][:-1][froze] > 0),
        ):
            events[kind] = [events[kind][0] + int(happened.sum()), events[kind][1] + len(happened)]
    agreed, in_ours, in_recorded = cells
    return {
        "precision": (agreed / in_ours).round(5).tolist(),
        "recall": (agreed / in_recorded).round(5).tolist(),
    } | events


def on_simulator(model: Path, agents: int) -> dict:
    result = evaluate(model, agents_per_arena=agents)
    figures = result.figures()
    return {
        "J_mean": round(figures["J_mean"], 1),
        "half_interval": round(result.intervals()["J_mean"][1] - figures["J_mean"], 1),
        "poison": round(figures["poison"], 1),
    }


def on_both(model: Path, agents: int, args: argparse.Namespace) -> dict:
    script = args.reference / "reference" / "physx_scene.py"
    # As many as the protocol's 20 episodes of four arenas.
    options = ["--episodes", "80", "--agents", str(agents), "--python", sys.executable, "--deterministic"]
    physx = json.loads(subprocess.check_output([args.physx_python, "-B", script, "score", model, *options]))
    return {"simulator": on_simulator(model, agents), "physx": physx}


def against(model: Path, opponent: Path) -> dict:
    """One seat of each arena against two."""
    result = evaluate(model, against=[opponent])
    ours, theirs = (each.figures() for each in (result, *result.opponents))
    return {
        "ours": round(ours["J_mean"], 1),
        "theirs": round(theirs["J_mean"], 1),
        "ours_frozen_share": round(ours["frozen_share"], 3),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--reference", type=Path, required=True)
    parser.add_argument("--physx-python", required=True)
    args = parser.parse_args()
    unity_policy = args.reference / "unity" / "GridFoodCollector.onnx"
    write_result(
        "fidelity",
        {
            "traces": agreement_with_traces(args.reference),
            "unity_policy_on_simulator": {f"{agents} agents": on_simulator(unity_policy, agents) for agents in (3, 5)},
            "models": [
                {f"{agents} agents": on_both(model, agents, args) for agents in (3, 5)}
                | {"against_unity_policy": against(model, unity_policy)}
                for model in args.models
            ],
        },
    )
