import shutil
import socket
import sysconfig
import threading
from contextlib import ExitStack, closing

import psutil
import pytest

from sb3_foodcollector import UnityVecEnv
from sb3_foodcollector.envs.unity.standin.encoding import Dialect
from sb3_foodcollector.envs.unity.standin.player import StandIn


class Editors(ExitStack):
    """Stand-ins in threads of this process. Like the Editor they aren't launched, but they still call over gRPC."""

    def play(self, make_scene, port=None, **dialect):
        """The port that a new stand-in is calling. ``standin`` is the latest."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = port or probe.getsockname()[1]
        self.standin = StandIn(make_scene, Dialect(**dialect))
        threading.Thread(target=self.standin.play, args=(port,), daemon=True).start()
        return port

    def env(self, make_scene, dialect=None, **options):
        port = self.play(make_scene, **dialect or {})
        return self.enter_context(closing(UnityVecEnv(port=port, **{"timeout": 30, "census": 4, "seed": 0} | options)))

    @property
    def scene(self):
        return self.standin.scene


@pytest.fixture
def editors():
    with Editors() as stack:
        yield stack


@pytest.fixture(scope="session")
def new_editors():
    """For a property test, which needs them afresh for each example."""
    return Editors


@pytest.fixture
def build():
    """The stand-in as an executable. The test fails if it leaves one running."""
    yield shutil.which("sb3-foodcollector-player", path=sysconfig.get_path("scripts"))
    assert not [child for child in psutil.Process().children(recursive=True) if "--mlagents-port" in _words(child)]


def _words(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []
