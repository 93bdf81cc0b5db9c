"""The labels as the user has left them: which remain, how they look, and how well a model agrees with them."""

from pathlib import Path

import cv2
import numpy as np

from msn_core import InputError, Predictor
from msn_core.data.folders import pair_folders
from msn_core.data.sets import MASK, LabelledSet, camera_folders
from msn_core.evaluation.metrics import iou
from msn_core.modalities import Subset, subsets_of
from msn_core.model.config import ModelConfig
from msn_core.objects.overlay import colour_of, tiled
from msn_core.sensors.colour import to_rgb8
from msn_core.sensors.prepare import prepare
from msn_core.sensors.view import Array

TILE, COLUMNS = (160, 120), 12


def remaining(folder: Path, config: ModelConfig) -> LabelledSet:
    """A split, less the scenes of which any file has been deleted."""
    cameras = camera_folders(folder, config.modalities)
    scenes, problems = pair_folders({**cameras, MASK: folder / "GT"})
    # A label saved again under another ending is a correction, which must not be dropped without a word.
    if twins := [problem for problem in problems if problem.endswith("keep one")]:
        raise InputError(twins[0])
    return LabelledSet(folder, "GT", tuple(cameras), scenes)


def contact_sheet(splits: list[LabelledSet], config: ModelConfig) -> Array:
    """Every scene, tinted where its label is, with the split and stem of that label's file."""
    tiles = []
    for data in splits:
        first = data.modalities[0]
        for stem, files in data.scenes.items():
            pixels = prepare(config.cameras[first], data.read(first, files), TILE[0]).pixels
            tile = cv2.resize(to_rgb8(pixels[..., 0]) if config.cameras[first] == "depth" else pixels, TILE)
            inside = cv2.resize(data.read(MASK, files), TILE) > 127
            tile[inside] = tile[inside] // 2 + np.array(colour_of(0), np.uint8) // 2
            tile[:14] = tile[:14] // 3
            cv2.putText(tile, f"{data.folder.name} {stem}", (2, 11), 0, 0.38, (255, 255, 255), 1, cv2.LINE_AA)
            tiles.append(tile)
    return tiled(tiles, COLUMNS)


def agreement(predictor: Predictor, data: LabelledSet) -> dict[Subset, float]:
    """Each subset's mean IoU with the labels."""
    scores: dict[Subset, list[float]] = {subset: [] for subset in subsets_of(data.modalities)}
    for files in data.scenes.values():
        truth, pictures = data.read(MASK, files) > 127, {name: data.read(name, files) for name in data.modalities}
        for subset, ious in scores.items():
            grid = predictor.infer(predictor.rig({name: pictures[name] for name in subset}))
            ious.append(iou(cv2.resize(grid, truth.shape[::-1]) > 0.5, truth))
    return {subset: float(np.mean(ious)) for subset, ious in scores.items()}
