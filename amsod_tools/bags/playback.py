"""Feeds a bag through the node's own decoding and matching, with recording times for arrival times."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from amsod_ros.conditions import Condition, Finding
from amsod_ros.config.settings import Settings, base_topic, cameras_of, make_settings, specs_for
from amsod_ros.inputs.camera_info import info_topic
from amsod_ros.inputs.guess import Sighting, guess_topics
from amsod_ros.inputs.intake import Intake
from amsod_ros.inputs.job import Job
from amsod_ros.inputs.locator import Locator
from amsod_ros.inputs.transforms import TOPICS
from amsod_ros.scheduling.pipeline import Delivery, run_job
from amsod_ros.scheduling.placing import Placer
from amsod_tools.bags.reader import Bag, deserialise
from msn_core import InputError
from msn_core.parallel import in_background
from msn_core.stream import Stream

_IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")
_TF_TYPE = "tf2_msgs/msg/TFMessage"
# About as many messages as one set of frames comes with.
READ_AHEAD = 8


def settings_for(bag: Bag, values: dict[str, Any]) -> Settings:
    """Settings that name the bag's own topics. A camera that the user named no topic for gets a guess."""
    kinds = cameras_of(values)
    settings, specs = make_settings(values, kinds), specs_for(kinds)
    images = [topic for topic, (kind, count) in bag.topics.items() if kind in _IMAGE_TYPES and count]
    listing = f"its image topics are {', '.join(images)}" if images else "it has no image topics"
    named = [name for name, camera in settings.cameras.items() if camera.topic != specs[f"{name}.topic"].default]
    found = {}
    for name, camera in settings.cameras.items():
        twins = [topic for topic in images if base_topic(topic).lstrip("/") == camera.base_topic.lstrip("/")]
        if twins:
            found[name] = min(
                twins, key=lambda topic: (topic.lstrip("/") != camera.image_topic.lstrip("/"), len(topic))
            )
    for name in settings.active_modalities:
        camera = settings.cameras[name]
        # A namespaced node's dump has a default topic for every camera, also for those that the robot lacks.
        namespace = camera.topic.removesuffix(specs[f"{name}.topic"].default)
        is_default = namespace[1:].endswith("/") and any(topic.startswith(namespace) for topic in found.values())
        if name in named and name not in found and not is_default:
            raise InputError(f"{bag.path} has no {camera.image_topic}; {listing}")
    if not named:
        first = {one: next(map(deserialise, bag.records([one])), None) for one in images if one not in found.values()}
        found = guess_topics(Sighting.of(topic, message) for topic, message in first.items()) | found
    active = tuple(name for name in settings.active_modalities if name in found)
    if not active:
        raise InputError(
            f"found no camera in {bag.path}; {listing}. Name them with --rgb-topic, --depth-topic or --thermal-topic"
        )
    cameras = {name: replace(settings.cameras[name], topic=found[name], transport="raw") for name in active}
    return replace(settings, active_modalities=active, cameras=settings.cameras | cameras)


class Playback:
    """Runs a bag as the node would have run it live, but skips no frame.

    Attributes:
        unplaced: For how many results `target_frame` could not be reached.
        missing: The last transform of each kind that TF lacked.
    """

    def __init__(self, bag: Bag, settings: Settings) -> None:
        self.intake, self.unplaced = Intake(settings), 0
        self.missing: dict[Condition, Finding] = {}
        self._bag, self._locator = bag, Locator()
        self._placer = Placer(self._locator.tree)

    def jobs(self) -> Iterator[Job]:
        return (self._locator.locate(job) for _, jobs in self._jobs(lambda: None) for job in jobs)

    def deliveries(self, stream: Stream, on_image: Callable[[], None], *, objects: bool) -> Iterator[Delivery]:
        for now, jobs in self._jobs(on_image):
            for job in map(self._locator.locate, jobs):
                result = run_job(stream, job)
                if objects:
                    _ = result.seen  # Before the next frame, which may come while this one waits for TF.
                self._placer.add(Delivery(job, result), now)
            for delivery in self._placer.poll(now):
                if delivery.missing:
                    self.unplaced, self.missing[delivery.missing.condition] = self.unplaced + 1, delivery.missing
                yield delivery
        if finding := self._locator.finding:
            self.missing[finding.condition] = finding

    def _jobs(self, on_image: Callable[[], None]) -> Iterator[tuple[float, list[Job]]]:
        """The time and the jobs, if any, after each message."""
        intake, matcher, now = self.intake, self.intake.matcher, 0.0
        cameras = {name: intake.settings.cameras[name] for name in intake.settings.active_modalities}
        images = {camera.topic: name for name, camera in cameras.items()}
        infos = {name: info_topic(camera.base_topic) for name, camera in cameras.items()}
        transforms = [topic for topic in TOPICS if self._bag.topics.get(topic, ("", 0))[0] == _TF_TYPE]
        if latched := [topic for topic in transforms if TOPICS[topic]]:
            # A node gets these at once, but a recorder may find them after the first pictures. The earliest wins.
            for message in filter(None, reversed(list(map(deserialise, self._bag.records(latched))))):
                self._locator.tree.add(message, static=True)
        for record in in_background(self._bag.records({*images, *infos.values(), *transforms}), READ_AHEAD):
            now = max(now, record.nanoseconds / 1e9)
            while (deadline := matcher.deadline) <= now:
                yield deadline, intake.poll(deadline)
            message, jobs = deserialise(record), []
            if record.topic in images:
                on_image()
                if message is None:
                    matcher.health[images[record.topic]].reject("the message is corrupt", now)
                else:
                    jobs = intake.add_image(images[record.topic], message, now, ros_time=now)
            elif record.topic in transforms and message:
                self._locator.tree.add(message, TOPICS[record.topic])
            elif hasattr(message, "distortion_model"):
                for name in [name for name, topic in infos.items() if topic == record.topic]:
                    intake.add_info(name, message)
            yield now, jobs
        yield now, intake.poll(math.inf)
        yield math.inf, []
