"""Puts the simulator into the states that were recorded on PhysX, one arena for each row."""

import numpy as np

from sb3_foodcollector.envs.simulator.settings import Settings
from sb3_foodcollector.envs.simulator.simulator import Simulator

NAMES = ("fast_policy", "lasers", "unity_policy")


def load_trace(shared, name):
    return dict(np.load(shared / "reference" / f"trace_{name}.npz"))


def simulator_at(trace):
    rows, agents_per_arena = trace["agent_yaw"].shape
    simulator = Simulator(rows, Settings(agents_per_arena=agents_per_arena), seed=0)
    agents, pellets = simulator.agents, simulator.pellets
    for index, axis in enumerate("xyz"):
        for bodies, kind in ((agents, "agent"), (pellets, "pellet")):
            bodies[axis] = trace[f"{kind}_position"][..., index]
            bodies[f"v{axis}"] = trace[f"{kind}_velocity"][..., index]
        pellets[f"spin_{axis}"] = trace["pellet_spin"][..., index]
    pellets["moving"] = True
    agents["yaw"], agents["sin"], agents["cos"] = (
        trace["agent_yaw"],
        np.sin(trace["agent_yaw"]),
        np.cos(trace["agent_yaw"]),
    )
    agents["frozen_ticks"] = 100 * trace["agent_frozen"]  # The traces don't say when an agent thaws.
    return simulator
