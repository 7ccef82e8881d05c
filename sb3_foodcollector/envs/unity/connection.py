"""The gRPC server that a player calls. Each call brings its news and waits for our answer."""

import queue
import threading
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any

import grpc

from sb3_foodcollector.envs.unity import UnityError, protocol

MAX_MESSAGE_BYTES = 2**30
_FAREWELL = protocol.Message(header={"status": protocol.CLOSING}).SerializeToString()


class _DaemonExecutor(Executor):
    """A call waits for as long as nobody steps the env. In a thread pool it would keep Python from exiting."""

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue = queue.SimpleQueue()
        threading.Thread(target=self._work, daemon=True).start()

    def _work(self) -> None:
        for future, function, arguments in iter(self._jobs.get, None):
            future.set_result(function(*arguments))

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **_: Any) -> Future:
        future: Future = Future()
        self._jobs.put((future, function, arguments))
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._jobs.put(None)


class Connection:
    """Listens for one player. Nothing is authenticated, so ``host`` should be a loopback address.

    :param port: 0 takes a free one.
    """

    def __init__(self, host: str, port: int) -> None:
        self._calls: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._executor = _DaemonExecutor()
        handler = grpc.method_handlers_generic_handler(
            protocol.SERVICE, {protocol.METHOD: grpc.unary_unary_rpc_method_handler(self._exchange)}
        )
        options = [("grpc.so_reuseport", 0), ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES)]
        self._server = grpc.server(self._executor, [handler], options=options)
        try:
            self.port: int = self._server.add_insecure_port(f"{host}:{port}")
        except RuntimeError:
            self._executor.shutdown()
            raise UnityError(
                f"Cannot listen on {host}:{port}: the port is in use, or the address is not this machine's. Stop the "
                "run that holds it, or give another port. A build gets a free port when none is given."
            ) from None
        self._server.start()

    def _exchange(self, request: bytes, context: Any) -> bytes:
        self._calls.put(request)
        return self._answers.get()

    def receive(self, seconds: float) -> Any | None:
        """The player's next message, or None if it hasn't come in time."""
        try:
            return protocol.Message.FromString(self._calls.get(timeout=seconds))
        except queue.Empty:
            return None

    def answer(self, message: Any) -> None:
        message.header.status = protocol.OK
        self._answers.put(message.SerializeToString())

    def close(self) -> None:
        """Tell the player to quit, and free the port."""
        self._answers.put(_FAREWELL)
        self._server.stop(grace=0.2).wait(2)
        self._executor.shutdown()
