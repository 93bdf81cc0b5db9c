"""The Predictor and the commands, on real pictures of each size. Each row is for one scene, once started."""

import math
import shutil
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from amsod_ros.config.settings import make_settings
from amsod_tools.bench.timing import Row, figures, time_in_turns
from amsod_tools.overwriting import Outputs
from amsod_tools.rehearsal.scene import clip, write_clip
from amsod_tools.stills import Still, write_masks
from msn_core import Lens, Placement, Predictor
from msn_core.data.folders import pair_folders
from msn_core.data.sets import MASK, LabelledSet
from msn_core.evaluation.scoring import score_model
from msn_core.modalities import CAMERAS, Subset, subsets_of
from msn_core.sensors.files import write_png

Size = tuple[int, int]
# Given a subset, returns a function that handles all the scenes that were set up.
Runner = Callable[[Subset], Callable[[], object]]
# Sets up this many scenes of one size in a folder.
Interface = Callable[[Predictor, Size, int, Path], Runner]


def measure(name: str, predictor: Predictor, sizes: Sequence[Size], seconds: float) -> Iterator[Row]:
    interface, most_scenes = INTERFACES[name]
    for size in sizes:
        scenes = min(most_scenes, max(4, 8_000_000 // math.prod(size)))
        with TemporaryDirectory() as folder:
            runner = interface(predictor, size, scenes, Path(folder))
            for subset in subsets_of([camera for camera in CAMERAS if camera in predictor.modalities]):
                timing = time_in_turns({name: runner(subset)}, seconds / 4)[name]
                yield {
                    "size": "x".join(map(str, size)),
                    "cameras": ",".join(subset),
                    **figures(timing, scenes),
                    "memory MB": psutil.Process().memory_info().rss >> 20,
                }


def _predictor(predictor: Predictor, size: Size, scenes: int, folder: Path, **options: Any) -> Runner:
    pictures: dict[str, Any] = clip(scenes, dict.fromkeys(CAMERAS, size))
    return lambda subset: partial(predictor, **{name: pictures[name][0] for name in subset}, **options)


def _registered(predictor: Predictor, size: Size, scenes: int, folder: Path) -> Runner:
    """The hardest rig: each camera in its own place, with its own distorted lens."""
    (width, height), calibration = size, {}
    for name, focal, across in (("rgb", 0.73, 0), ("depth", 0.53, -0.015), ("thermal", 0.92, 0.04)):
        lens = Lens(width, height, focal * width, focal * width, width / 2, height / 2, (-0.05, 0.06, 0, 0, -0.02))
        calibration[name] = Placement(lens, (across, 0, 0, 0, 0, 0) if across else ())
    return _predictor(predictor, size, scenes, folder, calibration=calibration)


def _predict(predictor: Predictor, size: Size, scenes: int, folder: Path) -> Runner:
    files = pair_folders(write_clip(folder, scenes, dict.fromkeys(CAMERAS, size))).scenes.values()
    settings = make_settings({})

    def run(subset: Subset) -> None:
        outputs = Outputs("bench")
        stills = [Still({name: scene[name] for name in subset}, outputs, folder / scene["rgb"].name) for scene in files]
        deque(write_masks(predictor, stills, settings), 0)

    return lambda subset: partial(run, subset)


def labelled_clip(size: Size, scenes: int, folder: Path) -> LabelledSet:
    """The clip with the warmer part of its thermal picture for a mask, which is enough to time with."""
    files = pair_folders(write_clip(folder, scenes, dict.fromkeys(CAMERAS, size))).scenes
    (folder / "GT").mkdir()
    for scene, heat in zip(files.values(), clip(scenes, {"thermal": size})["thermal"], strict=True):
        scene[MASK] = folder / "GT" / scene["rgb"].name
        write_png(scene[MASK], (heat > heat.mean()).astype("uint8") * 255)
    return LabelledSet(folder, "GT", CAMERAS, files)


def _evaluate(predictor: Predictor, size: Size, scenes: int, folder: Path) -> Runner:
    data = labelled_clip(size, scenes, folder)
    return lambda subset: partial(score_model, predictor, data, [subset], data.scenes.values())


def _bag(predictor: Predictor, size: Size, scenes: int, folder: Path) -> Runner:
    from amsod_tools.bags.playback import Playback, settings_for
    from amsod_tools.bags.reader import Bag
    from amsod_tools.bags.writers import BagWriter
    from amsod_tools.rehearsal.recording import record

    pictures = clip(scenes, dict.fromkeys(CAMERAS, size))
    frames = (
        (f"/{name}/image_raw", number / 30, pictures[name][number]) for number in range(scenes) for name in CAMERAS
    )
    bag, stream, runs = Bag(record(folder / "in", frames)), predictor.stream(), count()

    def run(subset: Subset) -> None:
        settings, output = settings_for(bag, {"active_modalities": subset}), folder / str(next(runs))
        with closing(BagWriter(output, sqlite=False)) as writer:
            for delivery in Playback(bag, settings).deliveries(stream, lambda: None, objects=False):
                writer.write(delivery)
        shutil.rmtree(output)

    return lambda subset: partial(run, subset)


# With the most scenes that one call handles.
INTERFACES: dict[str, tuple[Interface, int]] = {
    "predictor": (_predictor, 1),
    "registered": (_registered, 1),
    "predict": (_predict, 16),
    "bag": (_bag, 30),
    "evaluate": (_evaluate, 16),
}
