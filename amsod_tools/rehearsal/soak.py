"""Hours of a robot's bad luck in minutes: switches, camera deaths, clock jumps, corrupt frames and bad sensors."""

import random
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from statistics import median
from typing import Any

import numpy as np
import psutil
from geometry_msgs.msg import PoseArray

from amsod_tools.rehearsal.defects import DEFECTS, LENSES
from amsod_tools.rehearsal.player import Camera, Player
from amsod_tools.rehearsal.probe import Probe
from amsod_tools.rehearsal.processes import running, start_node
from amsod_tools.rehearsal.scene import clip
from amsod_tools.rehearsal.tour import longest_pause
from msn_core.modalities import CAMERAS, Subset, subsets_of
from msn_core.sensors.view import Array

LONGEST_GAP = 1.0
MEMORY_GROWTH = 0.05
SETTLED_AFTER = 120.0
ROOM_METRES = 10.0  # Nothing in the clip is this far away.
RATES = {"rgb": 30.0, "depth": 30.0, "thermal": 9.0}


class _Mischief:
    """Does one random thing at a time, and always leaves an active camera alive."""

    def __init__(self, probe: Probe, cameras: dict[str, Camera], seed: int) -> None:
        self._probe, self._cameras, self._random = probe, cameras, random.Random(seed)
        self._active: Subset = CAMERAS
        self._sound = {name: camera.picture for name, camera in cameras.items()}
        self.counts: Counter[str] = Counter()

    def strike(self) -> None:
        name, action = self._random.choice(
            [
                ("switches", self._switch),
                ("deaths and returns", self._kill),
                ("clock jumps", self._jump),
                ("corruptions", self._corrupt),
                ("sensor defects", self._spoil),
                ("calibrations", self._calibrate),
            ]
        )
        action(self._random.choice(CAMERAS))
        self.counts[name] += 1

    def _switch(self, _: str) -> None:
        self._active = self._random.choice(
            [s for s in subsets_of(CAMERAS) if any(self._cameras[name].on for name in s)]
        )
        self._probe.set({"active_modalities": list(self._active)})

    def _kill(self, name: str) -> None:
        others = any(self._cameras[other].on for other in self._active if other != name)
        self._cameras[name].on = not (self._cameras[name].on and others)

    def _jump(self, name: str) -> None:
        offset = self._random.choice([0, 0, 0, 0.3, -0.6, -4295, 12000])
        for camera in self._cameras.values() if self._random.random() < 0.6 else [self._cameras[name]]:
            camera.stamp = lambda seconds: seconds + offset

    def _corrupt(self, name: str) -> None:
        faults = [("encoding", "nonsense"), ("step", 1), ("height", 0), ("height", 4000), ("width", 9000)]
        pending = self._random.sample(faults, 3)

        def edit(message: Any) -> Any:
            if pending:
                setattr(message, *pending.pop())
            return message

        self._cameras[name].edit = edit

    def _spoil(self, name: str) -> None:
        defect, sound = self._random.choice([lambda picture: picture, *DEFECTS[name]]), self._sound[name]
        self._cameras[name].picture = lambda seconds: defect(np.asarray(sound(seconds)))

    def _calibrate(self, name: str) -> None:
        self._cameras[name].lens = self._random.choice(LENSES)


def _looping(pictures: list[Array]) -> Callable[[float], Array]:
    return lambda seconds: pictures[round(seconds * 30) % len(pictures)]


def _farthest(messages: list[Any]) -> float:
    places = [(pose.position.x, pose.position.y, pose.position.z) for message in messages for pose in message.poses]
    return float(np.linalg.norm(np.nan_to_num(places, nan=1e9), axis=1).max()) if places else 0.0


def soak(minutes: float, model: str, seed: int, progress: Callable[[float], None]) -> dict[str, Any]:
    """Returns the figures, with `failures` listing each promise that was broken."""
    pictures = clip(60)
    cameras = {
        name: Camera(f"{name}/image_raw", _looping(pictures[name]), rate, lens=LENSES[0])
        for name, rate in RATES.items()
    }
    with running(start_node({"model": model})) as node, closing(Probe()) as probe:
        with closing(Player(probe.node, list(cameras.values()))):
            probe.next_status(",".join(CAMERAS), timeout=120)
            # A subscriber makes the node find and place objects, which is where geometry is used.
            poses = probe.listen(PoseArray, "saliency/poses", keep=100)
            mischief, watched, farthest = _Mischief(probe, cameras, seed), psutil.Process(node.child.pid), 0.0
            start, memory = time.monotonic(), []
            while (elapsed := time.monotonic() - start) < minutes * 60 and node.child.poll() is None:
                # Less its mapped files, which the kernel may page out and so hide a leak.
                usage = watched.memory_info()
                memory.append((elapsed, (usage.rss - usage.shared) / 2**20))
                mischief.strike()
                farthest = max(farthest, _farthest(list(poses.copy())))
                progress(elapsed)
                time.sleep(1.2)
            gap = max(longest_pause(probe.statuses), time.time() - probe.statuses[-1].received)
        crashed = node.child.poll() is not None or "Traceback" in node.log or "inference failed" in node.log
    settled = min(SETTLED_AFTER, minutes * 30)
    level = median([size for when, size in memory if when <= settled][-10:])
    peak = max([size for when, size in memory if when >= settled], default=level)
    broken = {"crash": crashed, "gap": gap > LONGEST_GAP, "memory": peak > level * (1 + MEMORY_GROWTH)}
    broken["position"] = farthest > ROOM_METRES
    return {
        "masks": len(probe.statuses),
        **mischief.counts,
        "longest gap, s": round(gap, 2),
        "farthest object, m": round(farthest, 1),
        "settled private memory, MB": round(level, 1),
        "peak memory after, MB": round(peak, 1),
        "failures": [name for name, failed in broken.items() if failed],
    }
