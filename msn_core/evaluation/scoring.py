"""Runs a model, or reads another model's maps, over a labelled set."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import cv2

from msn_core.data.sets import MASK, open_set
from msn_core.evaluation.metrics import Scores
from msn_core.modalities import Subset, subsets_of
from msn_core.runtime.predictor import Predictor, to_mask
from msn_core.sensors.files import read_mask, read_picture
from msn_core.sensors.view import Array

Files = Mapping[str, Path]


def score_model(
    predictor: Predictor,
    scenes: Iterable[Files],
    subsets: Sequence[Subset],
    read: Callable[[str, Path], Array] = lambda _, path: read_picture(path),
) -> dict[str, dict[str, float]]:
    """Scores for each subset (as `rgb,thermal`) on the same scenes, at the masks' full size."""
    scores = {subset: Scores() for subset in subsets}
    for files in scenes:
        pictures = {name: read(name, files[name]) for name in {name for subset in subsets for name in subset}}
        truth = read_mask(files[MASK])
        frame_ids = {name: object() for name in pictures}
        for subset in subsets:
            saliency = predictor.infer(predictor.rig({name: pictures[name] for name in subset}), frame_ids)
            scores[subset].add(to_mask(saliency, (truth.shape[1], truth.shape[0])), truth)
    return {",".join(subset): found.result() for subset, found in scores.items()}


def validation_accuracy(predictor: Predictor, root: Path, sets: Iterable[str]) -> dict[str, dict[str, float]]:
    """The S-measure of each subset on each set's validation cut, for a checkpoint's description."""
    accuracy = {}
    for name in sets:
        data = open_set(root, name, "val", predictor.modalities)
        if data.scenes:
            scores = score_model(predictor, data.scenes.values(), subsets_of(data.modalities))
            accuracy[name] = {subset: found["S"] for subset, found in scores.items()}
    return accuracy


def score_maps(scenes: Iterable[Files]) -> dict[str, float]:
    """Scores for scenes that each have a `map` and a mask."""
    scores = Scores()
    for files in scenes:
        truth = read_mask(files[MASK])
        scores.add(cv2.resize(read_mask(files["map"]), (truth.shape[1], truth.shape[0])), truth)
    return scores.result()
