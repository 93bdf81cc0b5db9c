"""Sends reports to /diagnostics, and their changes to the log."""

import math
import re
from collections.abc import Hashable, Mapping

from diagnostic_msgs import msg
from rclpy.node import Node

from amsod_ros.conditions import Finding, Level, Report
from amsod_ros.config.qos import qos_for
from amsod_ros.outputs.status_message import status_message

PUBLISH_EVERY = 1.0
# For each camera: no line twice, and no more than this many, in this many seconds.
MOST_LINES, REPEAT_NO_SOONER = 8, 5.0


def _state(finding: Finding) -> Hashable:
    """It stays the same while the numbers in a finding, or in the error that it quotes, drift."""
    return finding.condition, finding.facts.get("topic"), re.sub(r"\d+", "", finding.facts.get("cause", ""))


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(
            msg.DiagnosticArray, "/diagnostics", qos_for(node, "publisher", "/diagnostics", depth=10)
        )
        self._published_at = -math.inf
        self._states: dict[str, Hashable] = {}
        self._warned: set[str] = set()
        self._logged_at: dict[tuple[str, Hashable], float] = {}

    def update(self, reports: Mapping[str, Report], now: float) -> None:
        states = {name: _state(report.finding) for name, report in reports.items()}
        changed = [name for name in reports if states[name] != self._states.get(name)]
        self._states = states
        for name in changed:
            self._log(name, reports[name].finding, now)
        if changed or now - self._published_at > PUBLISH_EVERY - 0.05:
            self._published_at = now
            node = self._node.get_fully_qualified_name()
            statuses = [
                status_message(msg, f"{node.lstrip('/')}: {name}", finding.level, finding.sentence, values, node)
                for name, (finding, values) in reports.items()
            ]
            message = msg.DiagnosticArray(status=statuses)
            message.header.stamp = self._node.get_clock().now().to_msg()
            self._publisher.publish(message)

    def _log(self, name: str, finding: Finding, now: float) -> None:
        log, line = self._node.get_logger(), f"{name}: {finding.sentence}"
        if finding.level is Level.OK:
            if name in self._warned:
                self._warned.remove(name)
                log.info(line)
            return
        self._logged_at = {key: when for key, when in self._logged_at.items() if now - when < REPEAT_NO_SOONER}
        key = name, self._states[name]
        if key in self._logged_at or sum(logged == name for logged, _ in self._logged_at) >= MOST_LINES:
            return
        self._logged_at[key] = now
        self._warned.add(name)
        # rclpy lets one line of source log at one severity only.
        if finding.level is Level.ERROR:
            log.error(line)
        else:
            log.warning(line)
