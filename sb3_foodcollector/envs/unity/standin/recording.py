"""Replays a ``.demo`` file, in which a real player recorded the very messages that it sends."""

import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from google.protobuf.proto import parse_length_prefixed

from sb3_foodcollector.envs.unity import protocol
from sb3_foodcollector.envs.unity.behavior import Action, read_layout
from sb3_foodcollector.envs.unity.standin.scene import Report, Scene

_HEADER_BYTES = 33


def read_recording(path: str | Path) -> tuple[Any, list[Any]]:
    """The recording's brain parameters, and the agent's message at each step."""
    stream = io.BytesIO(Path(path).read_bytes())
    header: Any = parse_length_prefixed(protocol.RecordingHeader, stream)
    stream.seek(_HEADER_BYTES)
    brain = parse_length_prefixed(protocol.BrainParameters, stream)
    steps: list[Any] = [parse_length_prefixed(protocol.RecordedStep, stream) for _ in range(header.number_steps)]
    return brain, [step.agent_info for step in steps]


class Recording(Scene):
    """One agent that reports what was recorded, whatever its actions, and then starts over."""

    def __init__(self, seed: int, path: str | Path) -> None:
        super().__init__(seed)
        brain, self._steps = read_recording(path)
        self._name = brain.brain_name
        self.behaviors = {self._name: read_layout(brain)}

    def reset(self) -> list[Report]:
        self._position = -1
        return self.step({})

    def step(self, actions: Mapping[int, Action]) -> list[Report]:
        self._position += 1
        info = self._steps[self._position % len(self._steps)]
        return [
            Report(self._name, 0, info.observations, info.reward, info.done, info.max_step_reached, info.action_mask)
        ]
