"""Sends reports to /diagnostics, and their changes to the log."""

import math
import re
from collections.abc import Mapping

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node

from amsod_ros.config.qos import qos_for
from amsod_ros.inputs.report import Level, Report
from amsod_ros.outputs.status import status_message

PUBLISH_EVERY = 1.0
# For each camera: no line twice, and no more than this many, in this many seconds.
MOST_LINES, REPEAT_NO_SOONER = 8, 5.0
# These may hold another cause each time.
_BY_MESSAGE = ("undecodable", "inference error", "model refused")


def _condition(report: Report) -> str:
    return re.sub(r"\d+", "", report.message) if report.kind in _BY_MESSAGE else report.kind


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(
            DiagnosticArray, "/diagnostics", qos_for(node, "publisher", "/diagnostics", depth=10)
        )
        self._published_at = -math.inf
        self._states: dict[str, tuple[Level, str]] = {}
        self._warned: set[str] = set()
        self._logged_at: dict[tuple[str, str], float] = {}

    def update(self, reports: Mapping[str, Report], now: float) -> None:
        states = {name: (report.level, _condition(report)) for name, report in reports.items()}
        changed = [name for name in reports if states[name] != self._states.get(name)]
        self._states = states
        for name in changed:
            self._log(name, reports[name], now)
        if changed or now - self._published_at > PUBLISH_EVERY - 0.05:
            self._published_at = now
            node = self._node.get_fully_qualified_name()
            statuses = [
                status_message(f"{node.lstrip('/')}: {name}", report.level, report.message, report.values, node)
                for name, report in reports.items()
            ]
            message = DiagnosticArray(status=statuses)
            message.header.stamp = self._node.get_clock().now().to_msg()
            self._publisher.publish(message)

    def _log(self, name: str, report: Report, now: float) -> None:
        log, line = self._node.get_logger(), f"{name}: {report.message}"
        if report.level is Level.OK:
            if name in self._warned:
                self._warned.remove(name)
                log.info(line)
            return
        self._logged_at = {key: when for key, when in self._logged_at.items() if now - when < REPEAT_NO_SOONER}
        key = name, self._states[name][1]
        if key in self._logged_at or sum(logged == name for logged, _ in self._logged_at) >= MOST_LINES:
            return
        self._logged_at[key] = now
        self._warned.add(name)
        # rclpy lets one line of source log at one severity only.
        if report.level is Level.ERROR:
            log.error(line)
        else:
            log.warning(line)
