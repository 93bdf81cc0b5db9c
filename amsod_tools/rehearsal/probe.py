"""Watches and steers a running node from outside, as a user's program would."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.exceptions import InvalidHandle
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter

from amsod_ros.inputs.decode import stamp_seconds
from msn_core import AmsodError


class Status(NamedTuple):
    """One `saliency/status` message."""

    received: float  # On the wall clock, as stamps are.
    stamp: float
    modalities: str
    inference_ms: float
    latency_ms: float


def wait_for(condition: Callable[[], Any], timeout: float, what: str) -> Any:
    deadline = time.monotonic() + timeout
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise AmsodError(f"waited {timeout:g} s for {what}")
        time.sleep(0.01)
    return found


class Probe:
    """A node that spins in its own thread. Set the environment's domain and discovery range first."""

    def __init__(self, namespace: str = "") -> None:
        self.context = rclpy.Context()
        rclpy.init(args=[], context=self.context)
        self.node = rclpy.create_node(
            f"amsod_probe_{os.getpid()}", namespace=namespace, context=self.context, start_parameter_services=False
        )
        self.statuses: list[Status] = []
        self.diagnostics = self.listen(DiagnosticArray, "/diagnostics", keep=600)
        self.node.create_subscription(DiagnosticArray, "saliency/status", self._on_status, 100)
        self._clients: dict[str, Any] = {}
        self._open = True
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def listen(self, kind: Any, topic: str, keep: int = 100) -> deque[Any]:
        """The newest messages of a topic, from now on."""
        messages: deque[Any] = deque(maxlen=keep)
        self.node.create_subscription(kind, topic, lambda message: messages.append(message), 10)
        return messages

    def call(self, kind: Any, service: str, timeout: float = 10, **fields: Any) -> Any:
        if service not in self._clients:
            self._clients[service] = self.node.create_client(kind, f"amsod/{service}")
        wait_for(self._clients[service].service_is_ready, timeout, f"the service {service}")
        future = self._clients[service].call_async(kind.Request(**fields))
        wait_for(future.done, timeout, f"an answer from {service}")
        return future.result()

    def set(self, values: dict[str, Any]) -> Any:
        """Set parameters atomically, and return the result."""
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        return self.call(SetParametersAtomically, "set_parameters_atomically", parameters=parameters).result

    def next_status(self, modalities: str | None = None, timeout: float = 10) -> Status:
        """The first mask from now on, or the first from these cameras."""
        start = len(self.statuses)
        found = lambda: next((s for s in self.statuses[start:] if modalities in (None, s.modalities)), None)  # noqa: E731
        return wait_for(found, timeout, f"a mask from {modalities or 'any camera'}")

    def collect(self, seconds: float) -> list[Status]:
        start = len(self.statuses)
        time.sleep(seconds)
        return self.statuses[start:]

    def close(self) -> None:
        self._open = False
        self._thread.join()
        self.node.destroy_node()
        self.context.try_shutdown()

    def _on_status(self, message: DiagnosticArray) -> None:
        values = {pair.key: pair.value for pair in message.status[0].values}
        times = float(values["inference_ms"]), float(values["latency_ms"])
        self.statuses.append(Status(time.time(), stamp_seconds(message.header), values["modalities"], *times))

    def _spin(self) -> None:
        executor = SingleThreadedExecutor(context=self.context)
        executor.add_node(self.node)
        while self._open:
            with suppress(InvalidHandle):  # Another thread has destroyed what was about to be served.
                executor.spin_once(timeout_sec=0.05)
        executor.shutdown()
