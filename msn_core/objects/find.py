"""From a saliency map to separate, tracked objects in space."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from msn_core.objects.options import Options
from msn_core.objects.salient import SalientObject
from msn_core.objects.scene import Scene
from msn_core.objects.solid import position_within, surface
from msn_core.objects.split import split
from msn_core.objects.track import Evidence, Step, Track, Tracker
from msn_core.sensors.registration import grid_rays
from msn_core.sensors.view import Array


class Found(NamedTuple):
    objects: list[SalientObject]  # Oldest first, in the optical frame.
    ids: Array  # On the scene's grid.
    fading: Array  # The cells of objects that are kept for a moment though they are under the threshold.


def find_objects(raw: Array, steady: Array, scene: Scene, step: Step, tracker: Tracker, options: Options) -> Found:
    """`raw` and `steady` are the network's map before and after it was steadied."""
    side = len(scene.picture)
    raw, steady = (cv2.resize(saliency, (side, side)) for saliency in (raw, steady))
    evidence = Evidence(raw, steady, options.threshold, options.min_area * side**2, options.smoothing > 0)
    things, up = split(steady > options.threshold, scene, evidence.least)
    objects, ids = [], np.zeros((side, side), np.uint16)
    seconds = step.seconds if evidence.patient and step.motion.error is not None else math.inf
    for track in tracker([cells for cells in things if len(cells)], evidence, scene, step):
        found = _describe(track, steady, scene, up, seconds)
        track.anchor = None if scene.pose is None or not found.position else scene.to_fixed(np.array(found.position))
        if scene.metres is None or not scene.lens or options.workspace.holds(found):
            objects.append(found)
            ids.ravel()[track.seen.cells] = track.id
    return Found(objects, ids, (ids > 0) & (steady <= options.threshold))


def _describe(track: Track, saliency: Array, scene: Scene, up: Array | None, seconds: float) -> SalientObject:
    """`seconds` have passed since the last frame, or infinitely many if that is not to count."""
    side, cells = len(saliency), track.seen.cells
    shape = np.zeros((side, side), np.uint8)
    shape.ravel()[cells] = 1
    left, top, width, height = cv2.boundingRect(shape)
    box = np.array([left, top, width, height]) * (scene.window[2:] * 2) / side + (*scene.window[:2], 0, 0)
    known = track.id, float(saliency.take(cells).mean()), tuple(box.tolist())
    if scene.metres is None or not scene.lens or not len(seen := surface(cells, scene.metres)):
        return SalientObject(*known)
    rays = grid_rays(scene.lens, side)
    points = rays.take(seen, 0) * scene.metres.take(seen)[:, None]
    middle = np.ones(len(points), np.float32) @ points / len(points)
    held = track.mooring(scene.to_fixed(middle), math.sqrt(len(cells)) * scene.cell * float(middle[2]), seconds)
    position = tuple(position_within(scene.from_fixed(held), cells, seen, scene.metres, rays).tolist())
    return SalientObject(*known, position, position[2], points, up)
