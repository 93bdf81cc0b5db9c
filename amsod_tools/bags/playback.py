"""Feeds a bag through the node's own decoding and matching, with recording times for arrival times."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from amsod_ros.config.settings import Settings, base_topic, cameras_of, make_settings, specs_for
from amsod_ros.inputs.camera_info import info_topic
from amsod_ros.inputs.guess import Sighting, guess_topics
from amsod_ros.inputs.intake import Intake
from amsod_ros.inputs.job import Job
from amsod_tools.bags.reader import Bag, deserialise
from msn_core import InputError

_IMAGE_TYPES = ("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage")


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
        found = guess_topics(_sightings(bag, [topic for topic in images if topic not in found.values()])) | found
    active = tuple(name for name in settings.active_modalities if name in found)
    if not active:
        raise InputError(
            f"found no camera in {bag.path}; {listing}. Name them with --rgb-topic, --depth-topic or --thermal-topic"
        )
    cameras = {name: replace(settings.cameras[name], topic=found[name], transport="raw") for name in active}
    return replace(settings, active_modalities=active, cameras=settings.cameras | cameras)


def _sightings(bag: Bag, topics: list[str]) -> Iterator[Sighting]:
    for topic in topics:
        yield Sighting.of(topic, next(map(deserialise, bag.records([topic])), None))


def jobs_of(bag: Bag, intake: Intake, on_image: Callable[[], None]) -> Iterator[Job]:
    cameras = {name: intake.settings.cameras[name] for name in intake.settings.active_modalities}
    images = {camera.topic: name for name, camera in cameras.items()}
    infos = {name: info_topic(camera.base_topic) for name, camera in cameras.items()}
    matcher, now = intake.matcher, 0.0
    for record in bag.records({*images, *infos.values()}):
        now = max(now, record.nanoseconds / 1e9)
        while matcher.deadline <= now:
            yield from intake.poll(matcher.deadline)
        message = deserialise(record)
        if record.topic in images:
            on_image()
            if message is None:
                matcher.health[images[record.topic]].reject("the message is corrupt", now)
            else:
                yield from intake.add_image(images[record.topic], message, now)
        elif hasattr(message, "distortion_model"):
            for name in [name for name, topic in infos.items() if topic == record.topic]:
                intake.add_info(name, message)
    yield from intake.poll(math.inf)
