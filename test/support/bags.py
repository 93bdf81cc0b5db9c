"""Records drawn scenes as a rosbag2."""

import numpy as np

from amsod_tools.rehearsal import recording
from support import scenes

TOPICS = {
    "rgb": "/camera/color/image_raw",
    "depth": "/camera/aligned_depth_to_color/image_raw",
    "thermal": "/lepton/image_raw",
}


def scene(camera, number, size=(160, 120)):
    return scenes.picture(camera, scenes.disc(size, (0.5 + 0.2 * np.sin(number / 9), 0.5)), number)


def record(path, frames, *, size=(160, 120), **options):
    """Colour and depth at 30 Hz, and thermal at 10 Hz."""
    cameras = ["thermal", "rgb", "depth"]
    shots = ((TOPICS[name], n / 30, scene(name, n, size)) for n in range(frames) for name in cameras[n % 3 > 0 :])
    return recording.record(path, shots, **options)
