"""Drives an intake from live topics and the steady clock, on the executor's thread."""

import math
import time
from collections.abc import Callable
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from amsod_ros.conditions import Report
from amsod_ros.inputs.findings import camera_report, positions_finding
from amsod_ros.inputs.intake import Intake
from amsod_ros.inputs.job import Job
from amsod_ros.inputs.subscriptions import Subscriptions


class Cameras:
    def __init__(
        self, node: Node, intake: Intake, on_job: Callable[[Job, float], None], on_fault: Callable[[], None]
    ) -> None:
        self._node, self._intake, self._on_job, self._on_fault = node, intake, on_job, on_fault
        # Steady, so that it also fires on simulated time with no clock.
        self._alarm = node.create_timer(1.0, self._on_alarm, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self._alarm.cancel()
        self._subscriptions = Subscriptions(node, self._on_image, intake.add_info)

    def subscribe(self) -> None:
        """To the cameras that are active in the intake's settings, and to no others."""
        topics = [camera.base_topic for camera in self._intake.settings.cameras.values()]
        self._intake.resolved = {topic: self._node.resolve_topic_name(topic) for topic in topics}
        self._subscriptions.configure(self._intake.settings)

    def tick(self, now: float) -> dict[str, Report]:
        """Follow the publishers' changes, and report on each active camera."""
        self._subscriptions.refresh()
        reports = {
            name: camera_report(self._intake, name, self._subscriptions.link(name, now), now)
            for name in self._intake.settings.active_modalities
        }
        return reports | ({"positions": Report(finding)} if (finding := positions_finding(self._intake)) else {})

    def close(self) -> None:
        self._subscriptions.close()
        self._node.destroy_timer(self._alarm)

    def _on_image(self, camera: str, message: Any) -> None:
        health = self._intake.matcher.health[camera]
        error = health.error
        ros_time = self._node.get_clock().now().nanoseconds / 1e9
        self._hand_on(self._intake.add_image(camera, message, time.monotonic(), ros_time))
        if health.error != error:  # At once, before the next frame's cause replaces it.
            self._on_fault()

    def _on_alarm(self) -> None:
        self._hand_on(self._intake.poll(time.monotonic()))

    def _hand_on(self, jobs: list[Job]) -> None:
        now, deadline = time.monotonic(), self._intake.matcher.deadline
        for job in jobs:
            self._on_job(job, now)
        if deadline == math.inf:
            self._alarm.cancel()
        else:
            self._alarm.timer_period_ns = int(max(deadline - now, 1e-3) * 1e9)
            self._alarm.reset()
