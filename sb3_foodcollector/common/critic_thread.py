"""Runs a separate critic beside the actor.

A small network's operations are too short to be split over threads, and torch's threads wait for each other by
spinning, which is ruinous when a core is busy. Two whole networks on a thread each have neither fault.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch as th


class CriticThread:
    def __init__(self) -> None:
        self._worker: ThreadPoolExecutor | None = None

    @contextmanager
    def running(self) -> Iterator[None]:
        """Within this, torch has one thread for each operation. With only one to begin with, nothing changes."""
        n_threads = th.get_num_threads()
        th.set_num_threads(1)
        try:
            with ThreadPoolExecutor(1) as worker:
                self._worker = worker if n_threads > 1 else None
                yield
        finally:
            self._worker = None
            th.set_num_threads(n_threads)

    def both[Actor, Critic](self, actor: Callable[[], Actor], critic: Callable[[], Critic]) -> tuple[Actor, Critic]:
        """The results of the two: side by side while running, else one after the other."""
        if self._worker is None:
            return actor(), critic()
        # Whether gradients are recorded is a setting of each thread.
        pending = self._worker.submit(th.set_grad_enabled(th.is_grad_enabled())(critic))
        return actor(), pending.result()
