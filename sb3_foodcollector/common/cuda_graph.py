"""Replays a policy's decision as one CUDA graph.

With few agents, launching a decision's hundreds of kernels from Python takes longer than the GPU takes to run them.
"""

from collections.abc import Callable

import torch as th
from torch import Tensor

from sb3_foodcollector.common.frames import Frames, copy_frames, map_frames
from sb3_foodcollector.common.policies import AgentState

_WARM_UP_CALLS = 3  # Libraries allocate and compile in their first calls, which a recording can't hold.

Decide = Callable[[Frames, AgentState], tuple[Tensor, ...]]


class RecordedDecision:
    """Stands in for ``decide``, whose inputs keep their shapes and whose weights change only in place."""

    def __init__(self, decide: Decide) -> None:
        self._decide = decide
        self._frames: Frames | None = None

    def __call__(self, frames: Frames, state: AgentState) -> tuple[Tensor, ...]:
        with th.cuda.device(state.started.device):
            if type(frames) is not type(self._frames):  # Frames stop being packed if a wrapper changes them.
                self._record(frames, state)
            assert self._frames is not None
            copy_frames(self._frames, frames)
            for recorded, part in zip(self._state, state, strict=True):
                recorded.copy_(part)
            self._graph.replay()
        return tuple(output.clone() for output in self._outputs)

    def _record(self, frames: Frames, state: AgentState) -> None:
        self._frames, self._state = map_frames(th.clone, frames), AgentState(*map(th.clone, state))
        stream = th.cuda.Stream()
        stream.wait_stream(th.cuda.current_stream())
        with th.cuda.stream(stream):
            for _ in range(_WARM_UP_CALLS):
                self._decide(self._frames, self._state)
        self._graph = th.cuda.CUDAGraph()
        with th.cuda.graph(self._graph, stream=stream):
            self._outputs = self._decide(self._frames, self._state)
