"""Fast DDS settings for large images. Apply them before `rclpy.init()`."""

import importlib.metadata
import os
from pathlib import Path

PROFILES = Path(__file__).parent / "dds"
# Kilted reads the first, and Humble and Jazzy the second.
PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
_OWN_FILES = ("DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml")


def use_large_image_transport() -> None:
    """Stock settings take several times longer over a 720p frame, and lose best-effort ones. A user's own win."""
    if any(map(os.environ.get, (*PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS"))) or any(
        map(os.path.exists, _OWN_FILES)
    ):
        return
    # Our UDP transport is added to ROS's own, so it must keep to loopback when ROS is told to.
    local = os.environ.get("ROS_LOCALHOST_ONLY") == "1" or (
        os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE") in ("LOCALHOST", "OFF")
        and not os.environ.get("ROS_STATIC_PEERS")
    )
    profile = PROFILES / ("large_images_loopback.xml" if local else "large_images.xml")
    os.environ[PROFILE_VARIABLES[_before_kilted()]] = str(profile)  # Only one, as Kilted warns of the old name.


def _before_kilted() -> bool:
    wheels = any(importlib.metadata.distributions(name="ros-jazzy-rclpy"))
    return wheels or os.environ.get("ROS_DISTRO") in ("humble", "iron", "jazzy")
