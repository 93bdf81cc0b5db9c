"""Runs a model, or reads another model's maps, over a labelled set."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import cv2

from msn_core.data.sets import MASK, LabelledSet, open_set
from msn_core.evaluation.metrics import Scores
from msn_core.modalities import Subset, subsets_of
from msn_core.objects.result import to_mask
from msn_core.parallel import in_parallel
from msn_core.runtime.predictor import Encoded, Predictor
from msn_core.sensors.files import read_map, read_mask
from msn_core.sensors.view import Array

Files = Mapping[str, Path]


def score_model(
    predictor: Predictor, data: LabelledSet, subsets: Sequence[Subset], scenes: Iterable[Files]
) -> dict[Subset, Scores]:
    """Scores for each subset on the same scenes of `data`, at the masks' full size."""
    roles = {MASK, *(name for subset in subsets for name in subset)}

    def predictions() -> Iterator[tuple[Subset, Array, Array]]:
        for pictures in in_parallel(lambda files: {role: data.read(role, files) for role in roles}, scenes):
            kept: dict[str, Encoded] = {}  # With no calibration, a camera's view is the same in every subset.
            for subset in subsets:
                rig = predictor.rig({name: pictures[name] for name in subset})
                yield subset, predictor.infer(rig, kept=kept), pictures[MASK]

    def score(prediction: tuple[Subset, Array, Array]) -> tuple[Subset, Scores]:
        subset, saliency, truth = prediction
        return subset, Scores.of(to_mask(saliency, (truth.shape[1], truth.shape[0])), truth)

    totals = {subset: Scores() for subset in subsets}
    for subset, found in in_parallel(score, predictions()):
        totals[subset].merge(found)
    return totals


def validation_accuracy(predictor: Predictor, folders: Iterable[Path]) -> dict[str, dict[str, float]]:
    """The S-measure of each subset on each set's validation cut, for a checkpoint's description."""
    accuracy = {}
    for folder in folders:
        data = open_set(folder, predictor.modalities, cut="val")
        if data.scenes:
            scores = score_model(predictor, data, subsets_of(data.modalities), data.scenes.values())
            accuracy[data.name] = {",".join(subset): found.result()["S"] for subset, found in scores.items()}
    return accuracy


def score_maps(scenes: Iterable[Files]) -> Scores:
    """Scores for scenes that each have a `map` and a mask."""

    def score(files: Files) -> Scores:
        truth = read_mask(files[MASK])
        return Scores.of(cv2.resize(read_map(files["map"]), (truth.shape[1], truth.shape[0])), truth)

    total = Scores()
    for found in in_parallel(score, scenes):
        total.merge(found)
    return total
