"""One player, a build or the Editor: the handshake, and then one message at a time."""

import sys
import time
import weakref
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any, NoReturn

from sb3_foodcollector.envs.unity import UnityError, protocol
from sb3_foodcollector.envs.unity.behavior import Action, Behavior
from sb3_foodcollector.envs.unity.build import Process, find_executable
from sb3_foodcollector.envs.unity.connection import Connection
from sb3_foodcollector.envs.unity.conventions import first_allowed
from sb3_foodcollector.envs.unity.options import Options
from sb3_foodcollector.envs.unity.statistics import Statistics

_POLL_SECONDS = 0.1
_SECONDS_TO_QUIT = 5.0
_CAPABILITIES = dict.fromkeys(
    (
        "baseRLCapabilities",
        "concatenatedPngObservations",
        "compressedChannelMapping",
        "hybridActions",
        "variableLengthObservation",
        "multiAgentGroups",
    ),
    True,
)


class Player:
    """Starts a build, or listens for the Editor. After :meth:`greet`, each ``send_`` is followed by :meth:`receive`.

    ``reports`` holds the last message's agents by behaviour, and ``behaviors`` all that have been seen.

    :param index: Which of ``options.n_players`` this is.
    """

    def __init__(self, options: Options, index: int, statistics: Statistics) -> None:
        self.behaviors: dict[str, Behavior] = {}
        self.reports: dict[str, Sequence[Any]] = {}
        self.package_version = self.protocol_version = ""
        self._options, self._statistics = options, statistics
        self._process: Process | None = None
        self._awaited = True

        self._engine, self._parameters = protocol.EngineConfigurationChannel(), protocol.EnvironmentParametersChannel()
        self._recorded = protocol.StatsSideChannel()
        self._side_channels = protocol.SideChannelManager(
            [self._engine, self._parameters, self._recorded, *options.side_channels]
        )
        self._configure_engine(options.time_scale)

        executable = None if options.file_name is None else find_executable(options.file_name)
        self._name = "The Unity Editor" if executable is None else f"The player {executable}"
        self._timeout = options.timeout or (60 if executable else 600)
        default_port = 0 if executable else protocol.EDITOR_PORT
        self._connection = Connection(options.host, options.port + index if options.port else default_port)
        self._processes: list[Process] = []
        self._release = weakref.finalize(self, _release, self._connection, self._processes)
        if executable is None:
            print(f"Listening on port {self._connection.port}. Press Play in the Unity Editor.", file=sys.stderr)
            return
        try:
            self._process = Process(executable, self._arguments())
        except UnityError:
            self.close()
            raise
        self._processes.append(self._process)

    def _arguments(self) -> list[str]:
        own = [str(argument) for argument in self._options.player_args]
        graphics = ["-nographics", "-batchmode"] if self._options.no_graphics else []
        log = [] if "-logfile" in map(str.lower, own) else ["-logFile", "-"]
        return [*graphics, protocol.PORT_ARGUMENT, str(self._connection.port), *log, *own]

    def _configure_engine(self, time_scale: float) -> None:
        self._engine.set_configuration_parameters(time_scale=time_scale)
        if time_scale > 1:  # As Unity's trainer: a small window, and game time that doesn't wait for the clock.
            self._engine.set_configuration_parameters(84, 84, target_frame_rate=-1, capture_frame_rate=60)

    def set_parameters(self, parameters: Mapping[str, float]) -> None:
        """They go out with the next message."""
        for name, value in parameters.items():
            self._parameters.set_float_parameter(name, value)

    def greet(self, seed: int) -> None:
        greeting = self._next_output().rl_initialization_output
        self.package_version, self.protocol_version = greeting.package_version, greeting.communication_version
        if protocol.release(self.protocol_version)[:1] != protocol.release(protocol.VERSION)[:1]:
            self._fail(
                f"speaks protocol {self.protocol_version!r} and this client {protocol.VERSION}. "
                "Use com.unity.ml-agents 1.0 or later."
            )
        terms = {
            "seed": seed,
            "num_areas": self._options.n_areas,
            "communication_version": protocol.VERSION,
            "package_version": version("mlagents-envs"),
            "capabilities": _CAPABILITIES,
        }
        self._answer(protocol.Message(unity_input={"rl_initialization_input": terms}))
        self._next_output()

    def asking(self, behavior: str) -> list[Any]:
        """The reports that wait for an action, in the order in which the player expects those."""
        return [report for report in self.reports[behavior] if not report.done]

    def send_reset(self) -> None:
        if self._awaited:  # An interrupt left a step half done.
            self.receive()
        self._send(protocol.Message(unity_input={"rl_input": {"command": protocol.RESET}}))

    def send_actions(self, actions: Mapping[str, Sequence[Action]]) -> None:
        """One action for each of :meth:`asking`. A behaviour that isn't named idles."""
        message = protocol.Message()
        for name in self.reports:
            behavior, reports = self.behaviors[name], self.asking(name)
            add = message.unity_input.rl_input.agent_actions[name].value.add
            answers = actions.get(name, [behavior.idle] * len(reports))
            for (continuous, wishes), report in zip(answers, reports, strict=True):
                discrete = first_allowed(wishes, report.action_mask[:], behavior.layout.branches)
                add(
                    continuous_actions=continuous,
                    discrete_actions=discrete,
                    vector_actions_deprecated=[*continuous, *discrete],
                )
        self._send(message)

    def _send(self, message: Any) -> None:
        message.unity_input.rl_input.side_channel = bytes(self._side_channels.generate_side_channel_messages())
        self._answer(message)

    def _answer(self, message: Any) -> None:
        if not self._release.alive:
            raise UnityError(f"{self._name} has been closed. Make a new env.")
        self._awaited = True
        self._connection.answer(message)

    def receive(self) -> None:
        output = self._next_output()
        self.reports = {name: listed.value[:] for name, listed in output.rl_output.agentInfos.items() if listed.value}
        for brain in output.rl_initialization_output.brain_parameters:
            if brain.brain_name in self.reports:
                example = self.reports[brain.brain_name][0]
                self.behaviors[brain.brain_name] = Behavior(brain, example, self.package_version)
        self._side_channels.process_side_channel_message(output.rl_output.side_channel)
        for name, entries in self._recorded.get_and_reset_stats().items():
            for value, method in entries:
                self._statistics.add(name, value, method)

    def _next_output(self) -> Any:
        if not self._release.alive:
            raise UnityError(f"{self._name} has been closed. Make a new env.")
        deadline = time.monotonic() + self._timeout
        while (message := self._connection.receive(_POLL_SECONDS)) is None:
            if self._process and (code := self._process.exit_code()) is not None:
                self._fail(f"{'crashed' if code else 'quit'} with exit code {code}.{self._hint()}")
            if time.monotonic() > deadline:
                self._fail(
                    f"{'sent nothing for' if self.package_version else 'did not connect in'} {self._timeout:g} s."
                    f"{self._hint()} If it is only slow, raise timeout."
                )
        self._awaited = False
        if message.header.status != protocol.OK:
            self._fail("quit." if self._process else "left Play mode.")
        return message.unity_output

    def _hint(self) -> str:
        if self.behaviors:
            return ""
        start = "On a machine with no display, set no_graphics=True." if self._process else "Press Play after starting."
        return f" The scene needs an agent of Behavior Type Default that requests decisions. {start}"

    def _fail(self, what_happened: str) -> NoReturn:
        log = self._process.last_words() if self._process else ""
        if self._processes:
            self._processes.pop().stop(patience=0)
        self.close()
        raise UnityError(f"{self._name} {what_happened}" + (f" Its log ends with:\n{log}" if log else ""))

    def close(self) -> None:
        self._release()


def _release(connection: Connection, processes: list[Process]) -> None:
    """Also runs when a player is forgotten, and when Python exits."""
    connection.close()
    for process in processes:
        process.stop(_SECONDS_TO_QUIT)
