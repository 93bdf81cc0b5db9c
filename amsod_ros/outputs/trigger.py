"""`saliency/trigger`: one result on request, from a frame that arrives after the request."""

import time
from dataclasses import dataclass

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future
from std_srvs import srv

from amsod_ros.inputs.job import Job
from amsod_ros.outputs.record import as_json
from amsod_ros.scheduling.pipeline import Delivery

PATIENCE_SECONDS = 5.0


@dataclass(eq=False)
class _Request:
    asked_at: float
    answer: Future
    claimed: bool = False


class Trigger:
    """It runs on the executor's thread, which goes on with other callbacks while a request waits."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._open = False
        self._requests: list[_Request] = []
        node.create_service(srv.Trigger, "saliency/trigger", self._serve, callback_group=ReentrantCallbackGroup())

    def open(self) -> None:
        self._open = True

    def close(self) -> None:
        self._open = False
        self._answer(self._requests, False, "the node was deactivated")

    def claims(self, job: Job) -> bool:
        """Whether a request needs this job. With continuous output, a newer job may replace the one it had."""
        waiting = [one for one in self._due(job) if job.settings.continuous or not one.claimed]
        for request in waiting:
            request.claimed = True
        return bool(waiting)

    def deliver(self, delivery: Delivery) -> None:
        if due := self._due(delivery.job):
            self._answer(
                due, not delivery.missing, delivery.missing.sentence if delivery.missing else as_json(delivery)
            )

    def expire(self, now: float, state: str) -> None:
        late = [request for request in self._requests if now - request.asked_at > PATIENCE_SECONDS]
        self._answer(late, False, f"no result within {PATIENCE_SECONDS:g} s ({state})")

    async def _serve(self, request: srv.Trigger.Request, response: srv.Trigger.Response) -> srv.Trigger.Response:
        if not self._open:
            return srv.Trigger.Response(success=False, message="the node is not active")
        answer = Future(executor=self._node.executor)
        self._requests.append(_Request(time.monotonic(), answer))
        return await answer

    def _due(self, job: Job) -> list[_Request]:
        return [request for request in self._requests if request.asked_at <= job.reference.arrival]

    def _answer(self, requests: list[_Request], success: bool, message: str) -> None:
        for request in requests:
            request.answer.set_result(srv.Trigger.Response(success=success, message=message))
        self._requests = [request for request in self._requests if request not in requests]
