"""Keeps a recent model on disk, and turns Ctrl-C and SIGTERM into an orderly stop."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback

CHECKPOINT_SECONDS = 30.0
LARGEST_SHARE_OF_TIME = 0.02


class SafetyCallback(BaseCallback):
    """Calls ``saves`` between rollouts now and then, and stops training at the first step after a signal.

    Each has its own clock, so that a large replay buffer doesn't make the model's file any older.
    """

    def __init__(self, *saves: Callable[[], None]) -> None:
        super().__init__()
        self._due = dict.fromkeys(saves, time.monotonic() + CHECKPOINT_SECONDS)
        self.signal: int | None = None

    def _on_rollout_start(self) -> None:
        for save, due in self._due.items():
            if (start := time.monotonic()) >= due:
                save()
                self._due[save] = start + max(CHECKPOINT_SECONDS, (time.monotonic() - start) / LARGEST_SHARE_OF_TIME)

    def _on_step(self) -> bool:
        return self.signal is None

    @contextmanager
    def catching_signals(self) -> Iterator[None]:
        """The first signal lets the update in hand finish. A second one interrupts it."""

        def handle(number: int, frame: Any) -> None:
            if self.signal is not None:
                raise KeyboardInterrupt
            self.signal = number

        in_main_thread = threading.current_thread() is threading.main_thread()  # No other may set handlers.
        previous = {
            number: signal.signal(number, handle) for number in (signal.SIGINT, signal.SIGTERM) if in_main_thread
        }
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)
