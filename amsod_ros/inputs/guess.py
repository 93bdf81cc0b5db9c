"""Guesses which image topic is which camera."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from msn_core.modalities import CAMERAS

_THERMAL = re.compile(r"therm|lepton|boson|lwir|optris|seek|temperature")
# Near-infrared pictures and by-products of stereo, which look like a camera that they are not.
_NEITHER = re.compile(r"infra\d|/ir/|_ir/|confidence|disparity|saliency")
_THERMAL_SIZES = {(80, 60), (80, 63), (160, 120), (160, 122), (320, 256), (640, 512), (382, 288), (256, 192)}
_PREFERRED = ("aligned", "registered", "color", "rgb", "left")


class Sighting(NamedTuple):
    topic: str
    encoding: str = ""  # Or a compressed message's format. Empty if unknown.
    size: tuple[int, int] | None = None

    @classmethod
    def of(cls, topic: str, message: Any) -> "Sighting":
        """From an Image, a CompressedImage or None."""
        if hasattr(message, "encoding"):
            return cls(topic, message.encoding, (message.width, message.height))
        return cls(topic, getattr(message, "format", ""))


def role_of(sighting: Sighting) -> str | None:
    topic, encoding = sighting.topic.lower(), sighting.encoding.lower().partition(";")[0]
    if _THERMAL.search(topic):
        return "thermal"
    if _NEITHER.search(topic):
        return None
    # A colour topic may sit under a name such as /depth_camera, so its end says more than its start.
    words = re.findall(r"depth|colou?r|rgb(?!d)", re.sub(r"depth_to_\w+|/stereo/image", "/depth/", topic))
    if words[-1:] == ["depth"] and encoding in ("", "png", "tiff", "mono16", "16uc1", "32fc1"):
        return "depth"
    if "depth" in topic.split("/") or "depth_to_" in topic:
        return "depth"  # Even in colour, so that the colouriser gets the blame.
    if sighting.size in _THERMAL_SIZES and not words:
        return "thermal"
    return "depth" if encoding in ("16uc1", "32fc1") else "rgb"


def guess_topics(sightings: Iterable[Sighting]) -> dict[str, str]:
    """The best topic for each camera: raw before compressed, and aligned depth before unaligned."""

    def merit(sighting: Sighting) -> tuple[object, ...]:
        topic = sighting.topic.lower()
        named = ("aligned" in topic or "registered" in topic, "/compressed" not in topic)
        return *named, *(word in topic for word in _PREFERRED), "mono" not in sighting.encoding, -len(topic)

    ranked = sorted(sightings, key=merit, reverse=True)
    best = {camera: next((s.topic for s in ranked if role_of(s) == camera), None) for camera in CAMERAS}
    return {camera: topic for camera, topic in best.items() if topic}
