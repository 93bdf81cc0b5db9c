"""How steady, separate and lasting a stream's objects are, on public data. docs/objects.md defines each figure."""

import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from statistics import fmean

import cv2
import numpy as np

from amsod_tools.bench.timing import Row
from msn_core import InputError, Lens, Placement, Predictor
from msn_core.data.sets import FOLDERS
from msn_core.evaluation.metrics import Scores
from msn_core.objects.motion import move
from msn_core.objects.options import Options
from msn_core.objects.result import to_mask
from msn_core.sensors.files import read_mask, read_picture
from msn_core.sensors.view import Array

VIDEO_SIZE, VIDEO_RATE = (427, 240), 24
KINECT, KINECT_RATE = Lens(640, 480, 585, 585, 320, 240), 30
# A track's scatter counts once it has this many positions.
LEAST_POSITIONS = 5


def measure(predictor: Predictor, data: Path, split: str = "test") -> Iterator[Row]:
    """Each set that `data` has is measured."""
    sets = {
        f"videos/{split}": _videos,
        "sequences/kinect": _kinect,
        f"MM5/{split}": _mm5,
        f"NLPR/{split}": _nlpr,
    }
    if not (found := [name for name in sets if (data / name).is_dir()]):
        raise InputError(f"{data} has none of {', '.join(sets)}")
    for name in found:
        for what, figure in sets[name](predictor, data, data / name).items():
            yield {"set": name, "measure": what, "figure": round(float(figure), 4)}


def _frames(folder: Path, *cameras: str) -> Iterator[tuple[str, dict[str, Array]]]:
    files = {name: {path.stem: path for path in (folder / FOLDERS[name]).iterdir()} for name in cameras}
    for stem in sorted(files[cameras[0]]):
        yield stem, {name: read_picture(paths[stem]) for name, paths in files.items()}


def _videos(predictor: Predictor, data: Path, folder: Path) -> dict[str, float]:
    figures: dict[str, list[float]] = defaultdict(list)
    changes = 0
    for video in sorted(folder.iterdir()):
        stream, greys, truths, mains = predictor.stream(), [], [], []
        masks: dict[str, list[Array]] = {"single frames": [], "steadied": []}
        for number, (stem, pictures) in enumerate(_frames(video, "rgb")):
            rgb, truth = (
                cv2.resize(picture, VIDEO_SIZE, interpolation=cv2.INTER_AREA)
                for picture in (pictures["rgb"], read_mask(video / "GT" / f"{stem}.png"))
            )
            result = stream(rgb=rgb, stamp=number / VIDEO_RATE)
            masks["single frames"].append(to_mask(result.raw, VIDEO_SIZE))
            masks["steadied"].append(result.mask)
            greys.append(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY))
            truths.append(truth)
            if (covered := np.bincount(result.instances[truth > 127])[1:]).any():
                mains.append(covered.argmax())
        changes += sum(one != other for one, other in pairwise(mains))
        flow, cells = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST), np.indices(VIDEO_SIZE).T
        moves = [(flow.calc(now, last, None) + cells).astype(np.float32) for last, now in pairwise(greys)]  # type: ignore[call-overload]
        for name, series in masks.items():
            figures[f"flicker, {name}"].append(fmean(map(_flicker, pairwise(series), pairwise(truths), moves)))
            figures[f"S, {name}"].append(fmean(Scores.of(*pair).mean("S") for pair in zip(series, truths, strict=True)))
    means = {name: fmean(values) for name, values in sorted(figures.items())}
    ratio = means["flicker, steadied"] / max(means["flicker, single frames"], 1e-9)
    return means | {"flicker, steadied over single frames": ratio, "changes of the main object's id": changes}


def _flicker(masks: tuple[Array, Array], truths: tuple[Array, Array], cells: Array) -> float:
    """The share of a mask that flips from the last one, moved by the flow, where the true mask does not."""
    (was, now), (true_was, true_now) = (
        (move(last, cells, cv2.INTER_NEAREST) > 127, new > 127) for last, new in (masks, truths)
    )
    return ((was != now) & (true_was == true_now)).sum() / max(1, (was | now).sum())


def _kinect(predictor: Predictor, data: Path, folder: Path) -> dict[str, float]:
    stream, counts, added = predictor.stream({"rgb": Placement(KINECT)}), [], []
    places: dict[int, list[tuple[float, ...]]] = defaultdict(list)
    for number, (stem, pictures) in enumerate(_frames(folder, "rgb", "depth")):
        pose, start = np.loadtxt(data / "extras/kinect/POSES" / f"{stem}.txt"), time.perf_counter()
        result = stream(stamp=number / KINECT_RATE, pose=pose, **pictures)
        added.append((time.perf_counter() - start) * 1000 - result.inference_ms)
        counts.append(len(result.objects))
        for found in result.objects:
            places[found.id] += [found.position] if found.position else []
    scatters = [np.sqrt(np.var(track, 0).sum()) for track in places.values() if len(track) >= LEAST_POSITIONS]
    return {
        "share of frames in which the number of objects changes": np.mean(np.diff(counts) != 0),
        "median scatter of a track's position, m": np.median(scatters or [np.nan]),
        "objects in a frame": fmean(counts),
        "tracks": len(places),
        "median ms added to the network's": np.median(added),
    }


def _regions(classes: Array) -> list[Array]:
    """Each connected region of one class that is large enough to be an object."""
    regions = []
    for value in np.unique(classes[classes > 0]):
        count, labels = cv2.connectedComponents((classes == value).view(np.uint8))
        regions += [labels == label for label in range(1, count)]
    return [region for region in regions if region.mean() >= Options.min_area]


def _overlaps(region: Array, instances: Array) -> tuple[Array, Array]:
    """For each object, its pixels in the region and its pixels in all."""
    areas = np.bincount(instances.ravel())
    return np.bincount(instances[region], minlength=len(areas))[1:], areas[1:]


def _mm5(predictor: Predictor, data: Path, folder: Path) -> dict[str, float]:
    by_one, by_several = [], []
    for stem, pictures in _frames(folder, "rgb", "depth", "thermal"):
        instances = predictor.stream()(stamp=0, pose=None, **pictures).instances
        for region in _regions(read_picture(data / "extras/MM5" / folder.name / "CLASSES" / f"{stem}.png")):
            shared, areas = _overlaps(region, instances)
            own = shared > areas / 2
            by_one.append((shared / (region.sum() + areas - shared) > 0.5).any())
            by_several.append(shared[own].sum() / (region.sum() + (areas - shared)[own].sum()) > 0.5)
    return {
        "class regions": len(by_one),
        "share with an object of their own": fmean(by_one),
        "share with one or more objects of their own": fmean(np.logical_or(by_one, by_several)),
    }


def _nlpr(predictor: Predictor, data: Path, folder: Path) -> dict[str, float]:
    cut = []
    for stem, pictures in _frames(folder, "rgb", "depth"):
        if len(regions := _regions(read_mask(folder / "GT" / f"{stem}.png") > 127)) == 1:
            shared, areas = _overlaps(regions[0], predictor.stream()(stamp=0, pose=None, **pictures).instances)
            cut.append((shared > areas / 2).sum() > 1)
    return {"single objects": len(cut), "share cut in pieces": fmean(cut)}
