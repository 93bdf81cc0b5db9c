"""Scores a model on labelled scenes that have been made hard in the ways that a robot makes them.

Training never uses these functions: it has its own, so that the scores say how well a model generalises.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from msn_core.data.sets import MASK, LabelledSet
from msn_core.evaluation.metrics import Scores
from msn_core.modalities import Subset, subsets_of
from msn_core.runtime.predictor import Predictor
from msn_core.sensors.depth import to_metres
from msn_core.sensors.view import Array

# A scene is its pictures by camera, and its mask under MASK. A change returns those that it replaces.
Scene = Mapping[str, Array]
Change = Callable[[Scene], Scene]

AS_RECORDED = "as recorded"
# In a picture 480 pixels high.
SMALL_HEIGHT, SHIFT = 30, 6


class Trial(NamedTuple):
    condition: str
    change: Change
    subsets: Sequence[Subset]


def trials(cameras: Subset) -> Iterator[Trial]:
    yield Trial(AS_RECORDED, lambda scene: {}, subsets_of(cameras))
    for quarters in (1, 2):
        yield Trial(f"turned {90 * quarters}°", partial(_turned, quarters), [cameras])
    if cameras[0] == "rgb" and (pairs := [("rgb", name) for name in cameras[1:]]):
        yield Trial("painted out of colour", _painted_out, pairs)
        for pair in pairs:
            yield Trial(f"{pair[1]} sends noise", partial(_noise, pair[1]), [pair])
            yield Trial(f"{pair[1]} is {SHIFT} px off", partial(_shifted, pair[1]), [pair])
    if "depth" in cameras:
        yield Trial("background out of range", _out_of_range, [("depth",)])
        yield Trial("lidar's lines", _lidar, [("depth",)])
        yield Trial("8 bits, near = dark", _near_dark, [("depth",)])


def score_hardships(
    predictor: Predictor, data: LabelledSet, scenes: Iterable[Mapping[str, Path]]
) -> list[dict[str, Any]]:
    """For each condition and subset: the mean S-measure and IoU, and the share of small objects that are found."""
    return [
        {"set": data.name, "condition": condition, "cameras": ",".join(subset)}
        | {name: round(float(np.mean(values)), 4) for name, values in found.items()}
        for (condition, subset), found in measure_scenes(predictor, data, scenes).items()
    ]


def measure_scenes(
    predictor: Predictor, data: LabelledSet, scenes: Iterable[Mapping[str, Path]]
) -> dict[tuple[str, Subset], dict[str, list[float]]]:
    """For each condition and subset, every scene's figures."""
    figures: dict[tuple[str, Subset], dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for files in scenes:
        scene = {role: data.read(role, files) for role in (MASK, *data.modalities)}
        recorded: dict[str, Any] = {}
        for condition, change, subsets in trials(data.modalities):
            changed = change(scene)
            pictures = {**scene, **changed}
            kept = (
                {name: features for name, features in recorded.items() if name not in changed} if changed else recorded
            )
            for subset in subsets:
                grid = predictor.infer(predictor.rig({name: pictures[name] for name in subset}), kept=kept)
                for name, value in _measure(grid, pictures[MASK] > 127):
                    figures[condition, subset][name].append(value)
    return figures


def marked_share(predictor: Predictor, ground: Array) -> float:
    """The most that is marked of a picture of bare ground, seen whole, from closer, and in two tints."""
    half = len(ground) // 2
    views = (ground, ground[:half, :half], ground[half // 2 :, half // 2 :])
    tints = ((1, 1, 1), (0.9, 0.75, 0.55), (0.55, 0.8, 0.45))
    return max(
        float((predictor(rgb=(view[..., None] * tint).astype(np.uint8)) > 0.5).mean())
        for view in views
        for tint in tints
    )


def _measure(grid: Array, truth: Array) -> Iterator[tuple[str, float]]:
    saliency = cv2.resize(grid, truth.shape[::-1])
    found = saliency > 0.5
    yield "S", Scores.of(cv2.convertScaleAbs(saliency, alpha=255), truth.astype(np.uint8) * 255).mean("S")
    yield "IoU", int((found & truth).sum()) / max(int((found | truth).sum()), 1)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(truth.astype(np.uint8))
    for label, (*_, height, area) in enumerate(stats[1:], 1):
        if SMALL_HEIGHT / 3 <= height * 480 / len(truth) <= SMALL_HEIGHT:
            yield "small found", found[labels == label].sum() > area / 2


def _turned(quarters: int, scene: Scene) -> Scene:
    return {role: np.ascontiguousarray(np.rot90(picture, quarters)) for role, picture in scene.items()}


def _painted_out(scene: Scene) -> Scene:
    """Filled in from around it, at half size, which is several times faster."""
    rgb = scene["rgb"]
    hidden = cv2.dilate(cv2.resize((scene[MASK] > 127).astype(np.uint8), rgb.shape[1::-1]), np.ones((15, 15), np.uint8))
    filled = cv2.inpaint(
        np.ascontiguousarray(rgb[::2, ::2]), np.ascontiguousarray(hidden[::2, ::2]), 3, cv2.INPAINT_TELEA
    )
    return {"rgb": cv2.copyTo(cv2.resize(filled, rgb.shape[1::-1]), hidden, rgb.copy())}


def _noise(camera: str, scene: Scene) -> Scene:
    pixels = scene[camera].reshape(-1, *scene[camera].shape[2:])
    return {camera: np.random.default_rng(0).permutation(pixels).reshape(scene[camera].shape)}


def _shifted(camera: str, scene: Scene) -> Scene:
    pixels = max(1, round(SHIFT * len(scene[camera]) / 480))
    return {camera: cv2.copyMakeBorder(scene[camera][:, :-pixels], 0, 0, pixels, 0, cv2.BORDER_REPLICATE)}


def _out_of_range(scene: Scene) -> Scene:
    depth = scene["depth"]
    own = depth[(cv2.resize(scene[MASK], depth.shape[::-1]) > 127) & (depth > 0)]
    low, high = np.quantile(own, (0.05, 0.95)) if own.size else (0, np.inf)
    # A set's 8-bit depth is bright where it is near.
    return {"depth": depth * (depth >= low / 1.05 if depth.dtype == np.uint8 else depth <= 1.05 * high)}


def _lidar(scene: Scene) -> Scene:
    depth = np.zeros_like(scene["depth"])
    depth[3::8, 1::3] = scene["depth"][3::8, 1::3]
    return {"depth": depth}


def _near_dark(scene: Scene) -> Scene:
    if scene["depth"].dtype == np.uint8:
        return {"depth": 255 - scene["depth"]}
    metres = to_metres(scene["depth"])
    distance = np.where(metres > 0, metres, metres.max())
    return {"depth": cv2.normalize(distance, distance, 0, 255, cv2.NORM_MINMAX).astype(np.uint8)}
