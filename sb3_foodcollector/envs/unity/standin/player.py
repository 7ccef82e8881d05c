"""The player's side of the protocol."""

import itertools
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import grpc

from sb3_foodcollector.envs.unity import protocol
from sb3_foodcollector.envs.unity.behavior import Action
from sb3_foodcollector.envs.unity.standin.encoding import Dialect
from sb3_foodcollector.envs.unity.standin.scene import Report, Scene

_CONNECT_SECONDS = 60
_CHANNEL_OPTIONS = [
    ("grpc.enable_http_proxy", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.use_local_subchannel_pool", 1),
]


class Quit(Exception):
    """Raised by a scene to end the game as ``Application.Quit`` does, with a word to the client."""


class _Inbox(protocol.SideChannel):
    def __init__(self, counterpart: Any, read: Callable[[Any], None]) -> None:
        super().__init__(counterpart.channel_id)
        self._read = read

    def on_message_received(self, message: Any) -> None:
        self._read(message)


class StandIn:
    """Plays a scene for the client on a loopback port. ``engine`` keeps the engine settings that it was sent.

    :param make_scene: Takes the client's seed.
    """

    def __init__(self, make_scene: Callable[[int], Scene], dialect: Dialect | None = None) -> None:
        self._make_scene = make_scene
        self._dialect = dialect or Dialect()
        self.engine: dict[str, float] = {}
        self._announced: set[str] = set()
        self._statistics = protocol.StatsSideChannel()
        self._side_channels = protocol.SideChannelManager(
            [
                _Inbox(protocol.EngineConfigurationChannel(), self._read_engine_setting),
                _Inbox(protocol.EnvironmentParametersChannel(), self._read_parameter),
                self._statistics,
            ]
        )

    def play(self, port: int) -> None:
        """Serve until the client closes or goes away."""
        with grpc.insecure_channel(f"127.0.0.1:{port}", _CHANNEL_OPTIONS) as channel, suppress(grpc.RpcError):
            call = channel.unary_unary(
                f"/{protocol.SERVICE}/{protocol.METHOD}",
                protocol.Message.SerializeToString,
                protocol.Message.FromString,
            )
            grpc.channel_ready_future(channel).result(_CONNECT_SECONDS)
            try:
                self._converse(call)
            except Quit:
                call(protocol.Message(header={"status": protocol.CLOSING}))

    def _converse(self, call: Callable[[Any], Any]) -> None:
        answer = call(self._greeting())
        if answer.header.status != protocol.OK:
            return
        self.scene = self._make_scene(answer.unity_input.rl_initialization_input.seed)
        answer = call(protocol.Message(header={"status": protocol.OK}))
        reports: list[Report] = []
        for exchange in itertools.count():
            if answer.header.status != protocol.OK:
                return
            orders = answer.unity_input.rl_input
            self._side_channels.process_side_channel_message(orders.side_channel)
            if exchange == 0 or orders.command == protocol.RESET:
                reports = self.scene.reset()
            else:
                reports = self.scene.step(self._read_actions(orders, reports))
            while not reports:  # Unity calls only when it has something to say.
                reports = self.scene.step({})
            answer = call(self._write(reports))

    def _greeting(self) -> Any:
        message = protocol.Message(header={"status": protocol.OK})
        greeting = message.unity_output.rl_initialization_output
        greeting.name = "AcademySingleton"
        greeting.package_version = self._dialect.version
        greeting.communication_version = self._dialect.protocol_version
        greeting.capabilities.baseRLCapabilities = True
        return message

    def _read_actions(self, orders: Any, reports: list[Report]) -> dict[int, Action]:
        """Actions carry no ids: they come in the order in which the agents asked."""
        actions = {}
        for name, layout in self.scene.behaviors.items():
            asking = [report.agent for report in reports if report.behavior == name and not report.done]
            for agent, action in zip(asking, orders.agent_actions[name].value, strict=True):
                actions[agent] = self._dialect.read_action(action, layout)
        return actions

    def _write(self, reports: list[Report]) -> Any:
        message = protocol.Message(header={"status": protocol.OK})
        output = message.unity_output
        for report in reports:
            if report.behavior not in self._announced:
                self._announced.add(report.behavior)
                self._dialect.write_behavior(
                    output.rl_initialization_output.brain_parameters.add(),
                    report.behavior,
                    self.scene.behaviors[report.behavior],
                )
            info = output.rl_output.agentInfos[report.behavior].value.add(
                id=report.agent,
                reward=report.reward,
                group_reward=report.group_reward,
                done=report.done,
                max_step_reached=report.interrupted,
                action_mask=report.forbidden,
            )
            for values in report.observations:
                self._dialect.write_observation(info.observations.add(), values)
        for name, value in self.scene.statistics:
            statistic = protocol.OutgoingMessage()
            statistic.write_string(name)
            statistic.write_float32(value)
            statistic.write_int32(protocol.StatsAggregationMethod.AVERAGE.value)
            self._statistics.queue_message_to_send(statistic)
        self.scene.statistics.clear()
        output.rl_output.side_channel = bytes(self._side_channels.generate_side_channel_messages())
        return message

    def _read_engine_setting(self, message: Any) -> None:
        setting = protocol.EngineConfigurationChannel.ConfigurationType(message.read_int32()).name.lower()
        self.engine[setting] = message.read_float32() if setting == "time_scale" else message.read_int32()

    def _read_parameter(self, message: Any) -> None:
        name = message.read_string()
        if message.read_int32() == protocol.EnvironmentParametersChannel.EnvironmentDataTypes.FLOAT:
            self.scene.parameters[name] = message.read_float32()
