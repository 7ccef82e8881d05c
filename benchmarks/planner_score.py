"""The score of the planner, which sees the whole state, on the episodes of the study's protocol.

python benchmarks/planner_score.py [--plans 32] [--episodes 20]
"""

import argparse
import time

from common import write_result

from sb3_foodcollector.envs.simulator.planner import Planner
from sb3_foodcollector.envs.simulator.settings import Settings
from sb3_foodcollector.envs.simulator.simulator import Simulator
from sb3_foodcollector.evaluation.protocol import Evaluation

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--plans", type=int, default=32, help="plans that an agent tries for each decision")
    parser.add_argument("--episodes", type=int, default=20)
    args = parser.parse_args()
    simulator = Simulator(4 * args.episodes, Settings(), seed=42)
    simulator.reset()
    planner = Planner(simulator, args.plans, seed=42)
    while not simulator.episode_is_over:
        simulator.advance(planner.act())
    totals = {name: simulator.agents[name].reshape(args.episodes, -1) for name in ("food", "poison")}
    per_agent = {"return": totals["food"] - totals["poison"]} | totals
    evaluation = Evaluation("planner", per_agent, False, "simulator", simulator.env_settings)
    write_result(
        "planner_score", {"plans": args.plans, "cpu_seconds": round(time.process_time())} | evaluation.to_json()
    )
