"""The robot's TF tree, from `/tf` and `/tf_static`. It needs no ROS, so the node and `amsod bag` share it."""

import bisect
import math
from functools import reduce
from typing import Any

import numpy as np
from pytransform3d.rotations import quaternion_slerp
from pytransform3d.transformations import transform_from_pq

from amsod_ros.inputs.decode import stamp_seconds
from msn_core.sensors.view import Array

TOPICS = {"/tf": False, "/tf_static": True}  # Whether each is static.
# As in tf2.
HISTORY_SECONDS = 10.0
# A link whose stamps go back this far has a new clock, as when a bag loops.
NEW_CLOCK_SECONDS = 1.0
SAME_STAMP_SECONDS = 1e-6


class NoTransformError(Exception):
    """Its text is the cause."""


class _Link:
    """A frame's recent poses in its parent. Between two, it moves as in tf2: straight, and turning evenly."""

    def __init__(self, parent: str, child: str, static: bool) -> None:
        self.parent, self.child, self.static = parent, child, static
        self._stamps: list[float] = []
        self._poses: list[tuple[float, ...]] = []

    def add(self, stamp: float, pose: tuple[float, ...]) -> None:
        if self.static or (self._stamps and stamp < self._stamps[-1] - NEW_CLOCK_SECONDS):
            self._stamps, self._poses = [], []
        index = bisect.bisect_left(self._stamps, stamp)
        if self._stamps[index : index + 1] != [stamp]:
            self._stamps.insert(index, stamp)
            self._poses.insert(index, pose)
        old = bisect.bisect_left(self._stamps, self._stamps[-1] - HISTORY_SECONDS)
        del self._stamps[:old], self._poses[:old]

    def at(self, stamp: float, stale: float) -> Array:
        first, last = self._stamps[0], self._stamps[-1]
        if self.static or not stamp or last - SAME_STAMP_SECONDS <= stamp <= last + stale + SAME_STAMP_SECONDS:
            return transform_from_pq(self._poses[-1])
        if not first - SAME_STAMP_SECONDS <= stamp < last:
            age = f"ends {stamp - last:.2f} s before" if stamp > last else f"starts {first - stamp:.2f} s after"
            raise NoTransformError(f"the link from {self.parent} to {self.child} {age} the picture's stamp")
        index = max(1, bisect.bisect_left(self._stamps, stamp))
        (start, end), (before, after) = (
            self._stamps[index - 1 : index + 1],
            np.array(self._poses[index - 1 : index + 1]),
        )
        share = max(0.0, (stamp - start) / (end - start))
        turn = quaternion_slerp(before[3:], after[3:], share, shortest_path=True)
        return transform_from_pq(np.concatenate([before[:3] + share * (after[:3] - before[:3]), turn]))


class TransformTree:
    """pytransform3d's own graph would load SciPy, which takes 20 MB and is not needed to walk up a tree."""

    def __init__(self) -> None:
        self._links: dict[str, _Link] = {}  # By child.

    def add(self, message: Any, static: bool) -> None:
        """Take in a `tf2_msgs/TFMessage`. As tf2 does, skip what cannot be a transform."""
        for stamped in message.transforms:
            parent, child = frame_name(stamped.header.frame_id), frame_name(stamped.child_frame_id)
            shift, turn = stamped.transform.translation, stamped.transform.rotation
            pose = shift.x, shift.y, shift.z, turn.w, turn.x, turn.y, turn.z
            if not (parent and child and math.isfinite(sum(pose)) and abs(math.hypot(*pose[3:]) - 1) < 0.01):
                continue
            link = self._links.get(child)
            if link is None or (link.parent, link.static) != (parent, static):
                if child in self._lineage(parent):
                    continue
                link = self._links[child] = _Link(parent, child, static)
            link.add(stamp_seconds(stamped.header), pose)

    def lookup(self, target: str, source: str, stamp: float, stale: float = 0.0) -> Array:
        """The 4 x 4 matrix that takes points in `source` to `target` at `stamp`, or at the latest time if that is 0.

        A link that has not reached `stamp` yet counts as standing still for up to `stale` seconds.

        Raises:
            NoTransformError: There is none.
        """
        target, source = frame_name(target), frame_name(source)
        if target == source:
            return np.eye(4)
        for frame in (source, target):
            if frame not in self._links and all(link.parent != frame for link in self._links.values()):
                raise NoTransformError(f"TF has no frame {frame!r}")
        lineages = self._lineage(source), self._lineage(target)
        if not (shared := {*lineages[0]} & {*lineages[1]}):
            raise NoTransformError("they are in separate TF trees")
        up, down = (
            reduce(
                np.matmul, [self._links[child].at(stamp, stale) for child in frames[: -len(shared)][::-1]], np.eye(4)
            )
            for frames in lineages
        )
        return np.linalg.solve(down, up)

    def fixed_frame(self, frame: str) -> str | None:
        """The frame that `frame` moves in: `odom`, which never jumps, or else the root. None if it cannot move."""
        lineage = self._lineage(frame_name(frame))
        if all(self._links[child].static for child in lineage[:-1]):
            return None
        return next((name for name in lineage if name.rpartition("/")[2] == "odom"), lineage[-1])

    def _lineage(self, frame: str) -> list[str]:
        lineage = [frame]
        while link := self._links.get(lineage[-1]):
            lineage.append(link.parent)
        return lineage


def frame_name(frame_id: str) -> str:
    """tf2 drops the leading slash that ROS 1 had."""
    return frame_id.removeprefix("/")
