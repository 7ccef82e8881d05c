"""Our client beside stock mlagents-envs 1.1.0, on the stand-in: do they read the same, and at what cost?

    python benchmarks/unity_client.py STOCK_ENV/bin/python [RECORDING.demo ...]

The same file runs the stock side, in the stock interpreter. Speed counts the client's CPU time alone.
"""

import argparse
import json
import pickle
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
from unity_common import LOOPBACK_ONLY, PLAYER

SEED, TIMED_STEPS, REPEATS = 7, 500, 5
SCENES = {
    "food": ([], 1010),
    "reach, staggered, new ids": (["--scene", "reach-staggered", "--quirk", "new-ids", "--quirk", "shuffled"], 300),
    "cards": (["--scene", "cards"], 50),
    "medley": (["--scene", "medley"], 20),
    "medley, uncompressed": (["--scene", "medley", "--uncompressed"], 20),
}


def scripted(message, allowed, continuous, branches):
    """Actions that both sides can make for themselves, within the masks."""
    rng = np.random.default_rng(message)
    axes = rng.uniform(-1, 1, (len(allowed), continuous)).astype(np.float32)
    scores = np.split(rng.random(allowed.shape) + allowed, np.cumsum(branches, dtype=int), axis=1)[:-1]
    return axes, np.array([branch.argmax(1) for branch in scores], np.int32).reshape(len(branches), len(allowed)).T


def stock_messages(player, arguments, n_messages):
    from mlagents_envs.base_env import ActionTuple
    from mlagents_envs.environment import UnityEnvironment
    from mlagents_envs.side_channel.stats_side_channel import StatsSideChannel

    env = UnityEnvironment(player, seed=SEED, additional_args=arguments, side_channels=[StatsSideChannel()])
    env.reset()
    for message in range(n_messages):
        read = {}
        for name, spec in env.behavior_specs.items():
            asking, ended = env.get_steps(name)
            allowed = ~np.hstack(asking.action_mask or [np.empty((len(asking), 0), bool)])
            for done, steps, flags in ((False, asking, allowed), (True, ended, ended.interrupted)):
                if len(steps):
                    read[name, done] = [steps.agent_id, steps.reward, steps.group_reward, flags, *steps.obs]
            if len(asking):
                env.set_actions(name, ActionTuple(*scripted(message, allowed, *spec.action_spec)))
        yield read
        env.step()
    env.close()


def our_messages(arguments, n_messages):
    from sb3_foodcollector.envs.unity.behavior import Action
    from sb3_foodcollector.envs.unity.options import Options
    from sb3_foodcollector.envs.unity.player import Player
    from sb3_foodcollector.envs.unity.statistics import Statistics

    with closing(Player(Options(PLAYER, player_args=arguments), 0, Statistics())) as player:
        player.greet(SEED)
        player.send_reset()
        for message in range(n_messages):
            player.receive()
            read, actions = {}, {}
            for name, everyone in player.reports.items():
                behavior = player.behaviors[name]
                for done in {report.done for report in everyone}:
                    reports = [report for report in everyone if report.done == done]
                    fields = [
                        [getattr(report, field) for report in reports] for field in ("id", "reward", "group_reward")
                    ]
                    flags = [report.max_step_reached for report in reports] if done else behavior.allowed(reports)
                    arrays = [
                        rows / np.float32(255) if rows.dtype == np.uint8 else rows
                        for rows in behavior.read_sensors(reports)
                    ]
                    read[name, done] = [*fields, flags, *arrays]
                    if not done:
                        rows = scripted(message, flags, behavior.layout.continuous, behavior.layout.branches)
                        actions[name] = list(map(Action, *(part.tolist() for part in rows), strict=True))
            yield read
            player.send_actions(actions)


def stock_speed(player, agents):
    from mlagents_envs.base_env import ActionTuple
    from mlagents_envs.environment import UnityEnvironment
    from mlagents_envs.side_channel.stats_side_channel import StatsSideChannel

    env = UnityEnvironment(
        player, seed=SEED, additional_args=["--agents", str(agents)], side_channels=[StatsSideChannel()]
    )
    env.reset()
    (name,) = env.behavior_specs
    actions = [ActionTuple(*scripted(step, np.ones((4 * agents, 2)), 3, (2,))) for step in range(TIMED_STEPS)]
    start = time.process_time()
    for action in actions:
        env.set_actions(name, action)
        env.step()
        env.get_steps(name)
    yield 4 * agents * TIMED_STEPS / (time.process_time() - start)
    env.close()


def our_speed(agents):
    from sb3_foodcollector import UnityVecEnv

    with closing(UnityVecEnv(PLAYER, seed=SEED, player_args=["--agents", agents], census=0)) as env:
        env.reset()
        actions = [
            env.action_space.join(*scripted(step, np.ones((4 * agents, 2)), 3, (2,))) for step in range(TIMED_STEPS)
        ]
        start = time.process_time()
        for action in actions:
            env.step(action)
        return env.num_envs * TIMED_STEPS / (time.process_time() - start)


def from_stock(python, function, *arguments):
    """What one of this file's generators yields in the stock interpreter."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "items")
        job = json.dumps([str(path), function.__name__, PLAYER, *arguments])
        subprocess.run([*LOOPBACK_ONLY, python, __file__, "--serve", job], check=True, timeout=300)
        with path.open("rb") as file:
            while file.tell() < path.stat().st_size:
                yield pickle.load(file)


def serve(path, name, *arguments):
    with Path(path).open("wb") as file:
        for item in globals()[name](*arguments):
            pickle.dump(item, file)


def compare(python, arguments, n_messages):
    reports, largest = 0, 0.0
    stock = from_stock(python, stock_messages, arguments, n_messages)
    for theirs, ours in zip(stock, our_messages(arguments, n_messages), strict=True):
        assert theirs.keys() == ours.keys()
        for key in theirs:
            reports += len(theirs[key][0])
            for their_rows, our_rows in zip(theirs[key], map(np.asarray, ours[key]), strict=True):
                if their_rows.ndim == 4 and "--recording" in arguments:  # Stock leaves an old player's channels last.
                    their_rows = their_rows.transpose(0, 3, 1, 2)
                assert their_rows.shape == our_rows.shape
                largest = max(largest, np.abs(their_rows.astype(float) - our_rows).max(initial=0))
    return {"messages": n_messages, "agent_reports": reports, "largest_difference": float(largest)}


def main():
    from common import write_result

    from sb3_foodcollector.envs.unity.standin.recording import read_recording

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("stock_python")
    parser.add_argument("recordings", nargs="*", type=Path)
    options = parser.parse_args()
    replays = {path.name: (["--recording", str(path)], len(read_recording(path)[1])) for path in options.recordings}
    results = {"same_arrays": {name: compare(options.stock_python, *case) for name, case in (SCENES | replays).items()}}
    for agents in (3, 5):
        pairs = np.array(
            [[our_speed(agents), *from_stock(options.stock_python, stock_speed, agents)] for _ in range(REPEATS)]
        )
        results[f"agent_steps_per_cpu_second, {4 * agents} agents"] = {
            "ours": pairs[:, 0].round().tolist(),
            "stock": pairs[:, 1].round().tolist(),
            "ratio": (pairs[:, 0] / pairs[:, 1]).round(2).tolist(),
        }
    write_result("unity_client", results)


if __name__ == "__main__":
    serve(*json.loads(sys.argv[2])) if sys.argv[1:2] == ["--serve"] else main()
