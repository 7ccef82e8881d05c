"""Real processes, killed for real. Each imports torch, so there are few."""

import ipaddress
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from distributed import LocalCluster

from sb3_foodcollector.studies import processes, workers
from sb3_foodcollector.studies.study_file import read_study

STUDY = {
    "env": "CartPole-v1",
    "seeds": 3,
    "hyperparams": {"n_timesteps": 256, "n_envs": 2, "n_steps": 32, "batch_size": 32, "n_epochs": 2},
    "evaluation": {"episodes": 3},
    "arms": {"ours": None, "stock": {"algo": "ppo"}},
}
LOOPBACK = "127.0.0.1"


def numbers(bench):
    """All but the clock."""
    return {
        run_id: (result["figures"], result["steps"], result["curve"] | {"seconds": None})
        for run_id, result in bench.results().items()
    }


@pytest.fixture(scope="module")
def undisturbed(new_bench):
    bench = new_bench()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(processes, "_run_process", lambda folder, *_: processes._do_job(folder))
        assert bench.study(STUDY) == 0
    assert len({repr(each) for each in numbers(bench).values()}) == 6
    return numbers(bench)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def runs_of(pid):
    return [child for child in psutil.Process(pid).children() if processes.__name__ in command_of(child)]


def command_of(process):
    try:
        return process.cmdline()
    except psutil.NoSuchProcess:
        return []


def test_a_killed_local_process_changes_no_number(bench, undisturbed):
    with ThreadPoolExecutor(1) as background:
        status = background.submit(bench.study, STUDY | {"seeds": [1], "arms": {"ours": None}})
        wait_for(lambda: runs_of(os.getpid()))[0].kill()
        assert status.result() == 0
    ((run_id, found),) = numbers(bench).items()
    assert found == undisturbed[run_id]
    assert not (bench.folder / "runs" / "in-progress").exists()


def test_leaving_the_local_workers_ends_their_processes(bench, tmp_path):
    run = next(iter(read_study(bench.write(STUDY)).runs.values()))
    with workers.local_workers(1, "cpu", 1, tmp_path) as local:
        started, queued = (local.executor.submit(local.execute, run) for _ in range(2))
        (process,) = wait_for(lambda: runs_of(os.getpid()))
    assert (process.is_running(), started.result().error, queued.cancelled()) == (False, "The study was stopped.", True)


@pytest.fixture
def cluster(tmp_path):
    """Two workers, each with a disk of its own as far as it knows."""
    quiet = {"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"}
    with LocalCluster(n_workers=0, host=LOOPBACK, protocol="tcp", dashboard_address=None, scheduler_kwargs=quiet) as c:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", c.scheduler_address, "--host", LOOPBACK]
        command += ["--nthreads", "1", "--no-nanny", "--no-dashboard", "--dashboard-address", f"{LOOPBACK}:0"]
        members = []
        try:
            for name in ("first", "second"):
                (tmp_path / name).mkdir()
                environment = os.environ | {"TMPDIR": str(tmp_path / name)}
                members.append(subprocess.Popen(command, cwd=tmp_path / name, env=environment))
            wait_for(lambda: len(c.scheduler.workers) == 2)
            yield c.scheduler_address, members
        finally:
            for member in members:
                member.kill()
                member.wait()


def test_six_runs_on_a_cluster_that_loses_a_worker_give_the_local_numbers(bench, cluster, undisturbed, tmp_path):
    address, (victim, survivor) = cluster
    with ThreadPoolExecutor(1) as background:
        status = background.submit(bench.study, STUDY, "--scheduler", address)
        (orphan,) = wait_for(lambda: runs_of(victim.pid))
        for pid in (os.getpid(), victim.pid, survivor.pid):
            listening = [each for each in psutil.Process(pid).net_connections() if each.status == psutil.CONN_LISTEN]
            assert all(ipaddress.ip_address(each.laddr.ip).is_loopback for each in listening)
        victim.kill()
        victim.wait()
        wait_for(lambda: not command_of(orphan))
        assert status.result() == 0
    assert numbers(bench) == undisturbed
    assert len(list(bench.folder.glob("runs/*/*/*/CartPole-v1.zip"))) == 6
    assert not list(tmp_path.glob("first/seed*"))

    # A run whose client leaves is ended, long before it would finish.
    endless = STUDY | {"hyperparams": {"n_timesteps": 10**9}}
    with workers.cluster_workers(address, "cpu", 1) as remote:
        left = remote.executor.submit(remote.execute, next(iter(read_study(bench.write(endless)).runs.values())))
        wait_for(lambda: runs_of(survivor.pid))
        assert not left.done()
    wait_for(lambda: not runs_of(survivor.pid))
