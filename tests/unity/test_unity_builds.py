"""Launched players: ports, seeds and failures. The ``build`` fixture fails a test that leaves one running."""

import os
import socket
import subprocess
import sys
import threading
from contextlib import closing
from functools import partial

import numpy as np
import psutil
import pytest

from sb3_foodcollector import UnityVecEnv
from sb3_foodcollector.envs.unity import UnityError
from sb3_foodcollector.envs.unity.build import find_executable
from sb3_foodcollector.envs.unity.standin.encoding import Dialect
from sb3_foodcollector.envs.unity.standin.quirks import Quirky
from sb3_foodcollector.envs.unity.standin.small_scenes import Reach

REACH = ["--scene", "reach"]
STILL = np.zeros((8, 2))


@pytest.mark.parametrize(
    ("given", "program"),
    [
        ("win/Food.exe", "win/Food.exe"),
        ("win/Food", "win/Food.exe"),
        ("win", "win/Food.exe"),
        ("Food.app", "Food.app/Contents/MacOS/Food Collector"),
        ("Food", "Food.app/Contents/MacOS/Food Collector"),
        ("my.apps [v1.2]/Food", "my.apps [v1.2]/Food.x86_64"),
    ],
)
def test_a_build_is_found_as_each_platform_lays_it_out(tmp_path, given, program):
    for name in (program, "win/UnityCrashHandler64.exe", "win/Food_Data/level0"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert find_executable(tmp_path / given) == tmp_path / program


def test_a_missing_build_is_shown_as_it_was_received():
    with pytest.raises(FileNotFoundError, match=r"'D:\\x08uilds\\x0cood.exe'.*forward slashes"):
        UnityVecEnv("D:\builds\food.exe")


@pytest.mark.parametrize(("mode", "remedy"), [(0o644, "chmod"), (0o755, "this operating system")])
def test_a_file_that_cannot_be_run_says_why(tmp_path, mode, remedy):
    path = tmp_path / "Food.x86_64"
    path.write_bytes(b"not a program")
    path.chmod(mode)
    with pytest.raises(UnityError, match=remedy if os.name == "posix" else "Cannot run"):
        UnityVecEnv(path)


def test_a_busy_port_is_named(build):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        port = holder.getsockname()[1]
        with pytest.raises(UnityError, match=f"{port}: the port is in use"):
            UnityVecEnv(build, port=port)


def test_players_and_envs_take_free_loopback_ports_and_differ(build):
    def listening():
        return {c.laddr for c in psutil.Process().net_connections() if c.status == psutil.CONN_LISTEN}

    before = listening()
    make = partial(UnityVecEnv, build, player_args=REACH, census=0)
    with closing(make(n_players=2, seed=0)) as pair, closing(make(seed=1)) as single:
        opened = listening() - before
        assert len(opened) == 3
        assert {address.ip.removeprefix("::ffff:") for address in opened} == {"127.0.0.1"}
        start = pair.reset()
        assert len(np.unique(np.vstack([start, single.reset()]), axis=0)) == 24
        moved = pair.step(np.vstack([STILL + 1, STILL]))[0][:, 0] > start[:, 0]
        assert moved.tolist() == [True] * 8 + [False] * 8
    assert listening() == before
    pair.close()
    with pytest.raises(UnityError, match="closed"):
        single.step(STILL)


def test_players_work_at_the_same_time(new_editors, monkeypatch):
    """Each player's step waits for the other's, so stepping them in turn would never end."""
    meeting = threading.Barrier(2, timeout=20)

    class Meeting(Reach):
        def step(self, actions):
            meeting.wait()
            return super().step(actions)

    class InThread:
        def __init__(self, executable, arguments):
            new_editors().play(Meeting, port=int(arguments[arguments.index("--mlagents-port") + 1]))

        exit_code = last_words = stop = lambda *arguments, **options: None

    monkeypatch.setattr("sb3_foodcollector.envs.unity.player.Process", InThread)
    with closing(UnityVecEnv(sys.executable, n_players=2, census=0, timeout=20, seed=0)) as env:
        env.reset()
        assert env.step(np.zeros((16, 2)))[0].shape == (16, 4)


def test_a_seed_gives_the_same_run_at_launch_and_later(build):
    with closing(UnityVecEnv(build, player_args=REACH, seed=3, census=2)) as env:
        launched = env.group.players.sessions[0]
        env.seed(3)
        first = env.reset()
        assert env.group.players.sessions[0] is launched
        assert not np.array_equal(env.reset(), first)
        env.seed(3)
        np.testing.assert_array_equal(env.reset(), first)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("crash", r"crashed with exit code 3\. Its log ends with:\n.*told to"),
        ("quit", r"quit\."),
        ("hang", "nothing for 0.5 s"),
    ],
)
def test_a_player_that_fails_gives_one_error_and_is_gone(build, fault, message):
    env = UnityVecEnv(build, player_args=[*REACH, "--fault", fault], census=0)
    env.reset()
    env.group.players.sessions[0].player._timeout = 0.5 if fault == "hang" else 30  # Starting may take longer.
    with pytest.raises(UnityError, match=message):
        env.step(STILL)


def test_a_player_that_dies_at_start_shows_its_log(build):
    with pytest.raises(UnityError, match=r"(?s)exit code 2.*no_graphics.*unrecognized arguments: --level"):
        UnityVecEnv(build, player_args=["--level"])


def test_a_player_that_never_connects_is_stopped(build):
    with (
        socket.create_server(("127.0.0.1", 0)) as elsewhere,
        pytest.raises(UnityError, match=r"did not connect in 0\.3 s"),
    ):
        UnityVecEnv(build, player_args=["--mlagents-port", elsewhere.getsockname()[1]], timeout=0.3)


def test_leaving_play_mode_is_named(editors):
    env = editors.env(lambda seed: Quirky(Reach(seed), fault="quit"), census=0)
    env.reset()
    with pytest.raises(UnityError, match="left Play mode"):
        env.step(STILL)


def test_another_protocol_is_refused(editors, monkeypatch):
    monkeypatch.setattr(Dialect, "protocol_version", "0.15.0")
    with pytest.raises(UnityError, match=r"speaks protocol '0\.15\.0'"):
        editors.env(Reach)


def test_an_env_works_in_a_subprocess_that_exits_without_closing_it(build, tmp_path):
    script = tmp_path / "worker.py"
    script.write_text(
        "import multiprocessing, sys, psutil\n"
        "def work():\n"
        "    from sb3_foodcollector import UnityVecEnv\n"
        "    global env\n"
        "    env = UnityVecEnv(sys.argv[1], player_args=['--scene', 'reach'], census=0)\n"
        "    print(len(env.reset()), psutil.Process().children()[0].pid)\n"
        "if __name__ == '__main__':\n"
        "    worker = multiprocessing.get_context('spawn').Process(target=work, daemon=True)\n"
        "    worker.start()\n"
        "    worker.join()\n"
    )
    result = subprocess.run([sys.executable, script, build], capture_output=True, text=True, timeout=120, check=True)
    n_agents, player = map(int, result.stdout.split())
    assert n_agents == 8
    if psutil.pid_exists(player):
        assert not psutil.wait_procs([psutil.Process(player)], timeout=10)[1]


def test_without_the_extra_the_error_says_how_to_install_it():
    code = "import sys; sys.modules['mlagents_envs'] = None; import sb3_foodcollector as s; print('ok'); s.UnityVecEnv"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.stdout == "ok\n"
    assert 'pip install ".[unity]"' in result.stderr


def test_export_needs_no_extra(tmp_path):
    code = "import sys; sys.modules['mlagents_envs'] = None; from sb3_foodcollector.cli import main; main()"
    subprocess.run([sys.executable, "-c", code, "export", "pretrained", tmp_path / "model.onnx"], check=True)
    assert (tmp_path / "model.onnx").is_file()
