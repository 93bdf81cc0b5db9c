"""Puts objects in `target_frame`, waiting a little for a transform that is late."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace

from amsod_ros.conditions import Condition
from amsod_ros.inputs.job import frame_id
from amsod_ros.inputs.transforms import NoTransformError, TransformTree
from amsod_ros.scheduling.pipeline import Delivery

WAIT_SECONDS = 0.5


class Placer:
    """Deliveries leave in the order that they came. It takes time as an argument, so a bag gives what the node does."""

    def __init__(self, tree: TransformTree) -> None:
        self._tree = tree
        self._waiting: deque[tuple[Delivery, float]] = deque()

    def add(self, delivery: Delivery, now: float) -> None:
        self._waiting.append((delivery, now + WAIT_SECONDS))

    def poll(self, now: float) -> Iterator[Delivery]:
        """Those that have their transform by now, and those that have waited in vain, which say why."""
        while self._waiting:
            delivery, deadline = self._waiting[0]
            reference, target = delivery.job.reference, delivery.job.settings.target_frame
            try:
                if target:
                    placed = self._tree.lookup(target, frame_id(reference), reference.stamp)
                    delivery = replace(delivery, to_target=placed)
            except NoTransformError as error:
                if now < deadline:
                    return
                missing = Condition.NO_TRANSFORM.of(source=frame_id(reference), target=target, cause=str(error))
                delivery = replace(delivery, missing=missing)
            self._waiting.popleft()
            yield delivery
