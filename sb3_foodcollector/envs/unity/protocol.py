"""The messages and side channels of ``mlagents-envs``, on any version of protobuf.

Its generated modules fail on protobuf 4 and later. Each embeds its own descriptor, so they are rebuilt from those and
take the place of the originals. Import this module before anything else from ``mlagents_envs``.
"""

import ast
import re
import sys
from importlib.resources import files
from importlib.util import find_spec
from types import ModuleType
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

if find_spec("mlagents_envs") is None:
    raise ModuleNotFoundError('This needs the unity extra. In the clone, run: pip install ".[unity]"')

VERSION = "1.5.0"
SERVICE, METHOD = "communicator_objects.UnityToExternalProto", "Exchange"
OK, CLOSING = 200, 400
EDITOR_PORT = 5004
PORT_ARGUMENT = "--mlagents-port"

# How an image declares its axes: 2 is an axis of the picture and 1 is that of the channels.
CHANNELS_FIRST, CHANNELS_LAST = (1, 2, 2), (2, 2, 1)

_PACKAGE = "mlagents_envs.communicator_objects"
_pool = descriptor_pool.DescriptorPool()
_rebuilt: dict[str, ModuleType] = {}


def _rebuild(name: str) -> Any:
    if name not in _rebuilt:
        source = files(_PACKAGE).joinpath(f"{name}_pb2.py").read_text(encoding="utf-8")
        (literal,) = re.findall(r"serialized_pb=_b\((.*)\)", source)
        serialized = ast.literal_eval(literal).encode("latin1")
        for dependency in descriptor_pb2.FileDescriptorProto.FromString(serialized).dependency:
            _rebuild(dependency.rpartition("/")[2].removesuffix(".proto"))
        file = _pool.AddSerializedFile(serialized)
        module = _rebuilt[name] = ModuleType(f"{_PACKAGE}.{name}_pb2")
        for message in file.message_types_by_name.values():
            setattr(module, message.name, message_factory.GetMessageClass(message))
        for enum in file.enum_types_by_name.values():
            vars(module).update({value.name: value.number for value in enum.values})
        sys.modules[module.__name__] = module
    return _rebuilt[name]


Message = _rebuild("unity_message").UnityMessageProto
Observation = _rebuild("observation").ObservationProto
BrainParameters = _rebuild("brain_parameters").BrainParametersProto
RecordingHeader = _rebuild("demonstration_meta").DemonstrationMetaProto
RecordedStep = _rebuild("agent_info_action_pair").AgentInfoActionPairProto
STEP, RESET = _rebuild("command").STEP, _rebuild("command").RESET
PNG = _rebuild("observation").PNG
CONTINUOUS = _rebuild("space_type").continuous
_rebuild("training_analytics")  # The side channels import it.

from mlagents_envs.side_channel import IncomingMessage, OutgoingMessage, SideChannel  # noqa: E402
from mlagents_envs.side_channel.engine_configuration_channel import EngineConfigurationChannel  # noqa: E402
from mlagents_envs.side_channel.environment_parameters_channel import EnvironmentParametersChannel  # noqa: E402
from mlagents_envs.side_channel.side_channel_manager import SideChannelManager  # noqa: E402
from mlagents_envs.side_channel.stats_side_channel import StatsAggregationMethod, StatsSideChannel  # noqa: E402

__all__ = [
    "EngineConfigurationChannel",
    "EnvironmentParametersChannel",
    "IncomingMessage",
    "OutgoingMessage",
    "SideChannel",
    "SideChannelManager",
    "StatsAggregationMethod",
    "StatsSideChannel",
]


def release(version: str) -> tuple[int, ...]:
    """The numbers of a version such as ``3.0.0-exp.1``: (3, 0, 0)."""
    return tuple(map(int, re.findall(r"\d+", version)[:3]))
