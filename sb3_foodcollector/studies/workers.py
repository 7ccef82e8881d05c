"""Where runs happen: on this machine, or on a Dask cluster."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sb3_foodcollector.studies.plan import Outcome, Run
from sb3_foodcollector.studies.processes import execute

_CONNECT_SECONDS = 10


@dataclass(frozen=True)
class Workers:
    """``executor.submit(execute, run)`` trains a run."""

    executor: Executor
    execute: Callable[[Run], Outcome]
    description: str


@contextmanager
def local_workers(count: int, device: str, threads: int, scratch: Path) -> Iterator[Workers]:
    """Each thread only waits for a run's process."""
    stopped, executor = threading.Event(), ThreadPoolExecutor(count)
    task = partial(execute, device=device, threads=threads, scratch=scratch, is_abandoned=stopped.is_set)
    try:
        yield Workers(executor, task, f"on this machine, {count} at a time")
    finally:
        stopped.set()
        executor.shutdown(cancel_futures=True)


@contextmanager
def cluster_workers(scheduler: str, device: str, threads: int) -> Iterator[Workers]:
    """Dask itself hands the runs of a lost worker to another."""
    if not scheduler.rpartition(":")[2].isdigit():
        raise ValueError(f"--scheduler must be an address with a port, such as tcp://HOST:8786, not {scheduler!r}.")
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise ModuleNotFoundError('--scheduler needs Dask. In the clone, run: pip install ".[dask]"') from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except OSError as error:
        raise OSError(f"No Dask scheduler answers at {scheduler}. Start one with 'dask scheduler'. ({error})") from None
    with client:
        slots = sum(client.nthreads().values())
        task = partial(execute, device=device, threads=threads, scratch=None, is_abandoned=_task_was_cancelled)
        pace = f"{slots} at a time" if slots else "once a worker joins"
        yield Workers(client.get_executor(pure=False), task, f"on the cluster at {scheduler}, {pace}")


def _task_was_cancelled() -> bool:
    """Dask cannot interrupt a task whose client has gone, but it marks it."""
    from distributed import get_worker

    worker = get_worker()
    return worker.state.tasks[worker.get_current_task()].state == "cancelled"
