"""Carries each result from the worker to the topics, and on to TF and the trigger where it needs them."""

import time
from collections import deque
from dataclasses import replace

from rclpy.node import Node

from amsod_ros.conditions import Condition, Finding, Report
from amsod_ros.inputs.job import Job
from amsod_ros.inputs.listener import TransformListener
from amsod_ros.inputs.locator import Locator
from amsod_ros.outputs.output import Needs
from amsod_ros.outputs.publishers import Publishers
from amsod_ros.outputs.trigger import Trigger
from amsod_ros.scheduling.pipeline import Delivery
from amsod_ros.scheduling.placing import Placer

REMEMBER_MISSING_SECONDS = 2.0


class Dispatch:
    """`publish` runs on the worker's thread. The rest, and so every use of TF, runs on the executor's."""

    def __init__(self, node: Node, outputs: Publishers, trigger: Trigger) -> None:
        self._locator = Locator()
        self._node, self._outputs, self._trigger = node, outputs, trigger
        self._placer = Placer(self._locator.tree)
        self._handed: deque[Delivery] = deque()
        self._missing: tuple[Finding, float] | None = None
        self._wake = node.create_guard_condition(self._place)
        self._listener = TransformListener(node, self._locator.tree, self._place)
        trigger.open()

    def prepare(self, job: Job) -> Job:
        """The job with what TF and the trigger have to add."""
        return replace(self._locator.locate(job), triggered=self._trigger.claims(job))

    def publish(self, delivery: Delivery) -> None:
        job = delivery.job
        self._outputs.publish(delivery, Needs.MASK)
        if job.triggered or self._outputs.wanted(Needs.OBJECTS):
            _ = delivery.result.seen  # For every frame, and on this thread, which the tracks belong to.
            self._outputs.publish(delivery, Needs.OBJECTS, *([] if job.settings.target_frame else [Needs.PLACES]))
        if job.triggered or job.settings.target_frame:
            self._handed.append(delivery)
            self._wake.trigger()

    def tick(self, now: float, target_frame: str) -> dict[str, Report]:
        """A report on the transforms, while one is missing or `target_frame` is set."""
        self._place()
        finding = self._locator.finding
        if target_frame and self._listener.absent:
            finding = Condition.NO_TF2.of(target=target_frame)
        elif target_frame and self._missing and now - self._missing[1] < REMEMBER_MISSING_SECONDS:
            finding = self._missing[0]
        elif target_frame and not finding:
            finding = Condition.PLACED.of(target=target_frame)
        return {"transforms": Report(finding)} if finding else {}

    def close(self) -> None:
        self._trigger.close()
        self._listener.close()
        self._node.destroy_guard_condition(self._wake)

    def _place(self) -> None:
        now = time.monotonic()
        while self._handed:
            self._placer.add(self._handed.popleft(), now)
        for delivery in self._placer.poll(now):
            if delivery.missing:
                self._missing = delivery.missing, now
            elif delivery.job.settings.target_frame and delivery.result.tracked:
                self._outputs.publish(delivery, Needs.PLACES)
            if delivery.job.triggered:
                self._trigger.deliver(delivery)
