"""A desktop window for the ``human`` render mode."""

import os
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

_INVISIBLE_DRIVERS = ("dummy", "offscreen")


class Window:
    """Shows pictures in real time. It opens with the first, and once closed, or with no display, it does nothing."""

    def __init__(self, frames_per_second: int) -> None:
        self._frames_per_second = frames_per_second
        self._clock: Any = None
        self._closed = False

    def show(self, draw: Callable[[], np.ndarray]) -> None:
        if self._closed:
            return
        os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
        import pygame

        picture = pygame.surfarray.make_surface(draw().swapaxes(0, 1))
        if self._clock is None and not self._open(picture.get_size()):
            warnings.warn("There is no display, so nothing is shown. Record a video instead.", stacklevel=2)
            self.close()
            return
        screen = pygame.display.get_surface()
        assert screen is not None
        screen.blit(picture, (0, 0))
        pygame.display.flip()
        self._clock.tick(self._frames_per_second)
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            self.close()

    def _open(self, size: tuple[int, int]) -> bool:
        import pygame

        try:
            pygame.display.init()
        except pygame.error:
            return False
        self._clock = pygame.time.Clock()
        # SDL falls back to an invisible driver by itself. One that the user chose is kept.
        if pygame.display.get_driver() in _INVISIBLE_DRIVERS and "SDL_VIDEODRIVER" not in os.environ:
            return False
        pygame.display.set_caption("sb3_foodcollector")
        pygame.display.set_mode(size)
        return True

    def close(self) -> None:
        if self._clock is not None:
            import pygame

            pygame.display.quit()
        self._clock, self._closed = None, True
