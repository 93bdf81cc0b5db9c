"""Draws training scenes. A batch depends only on the seed and its number, so a run resumes exactly."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from msn_core.data import augment
from msn_core.data.framing import SMALL_OBJECT, object_share, random_framing, reframe
from msn_core.data.sets import MASK, LabelledSet, read_role
from msn_core.data.simulate import lone_shape, simulate_depth, simulate_thermal
from msn_core.modalities import Subset
from msn_core.sensors.colour import to_rgb8
from msn_core.sensors.depth import single_channel
from msn_core.sensors.prepare import check_picture, prepare
from msn_core.sensors.thermal import drop_telemetry
from msn_core.sensors.view import Array, View, shrink

SIMULATORS = {"depth": simulate_depth, "thermal": simulate_thermal}
EMPTY_SHARE = 0.03
RUINED_SHARE = 0.18
MISREGISTERED_SHARE = 0.3
# This share of draws looks for a scene with a small object.
SMALL_OBJECT_SHARE = 0.3
LONGEST_SIDE = 640
HINT_STRIDE = 16


class Scene(NamedTuple):
    views: dict[str, View]
    mask: Array  # side x side, uint8
    hint: Array | None = None  # A teacher's features of the colour picture, framed like the mask.


@dataclass(frozen=True)
class Source:
    """A set, and how often it is drawn for cameras that it has, or for ones that must be simulated."""

    data: LabelledSet
    weight: float
    simulated_weight: float

    def key(self, picture: Path) -> str:
        """Names one of its pictures, wherever the set is moved to."""
        return f"{self.data.name}/{os.path.relpath(picture, self.data.folder)}"

    def weight_for(self, subset: Subset) -> float:
        missing = set(subset) - set(self.data.modalities)
        if not missing:
            return self.weight
        return self.simulated_weight if "rgb" in self.data.modalities and missing <= SIMULATORS.keys() else 0.0


class Sampler:
    """Fills each slot of a batch with a scene seen by that slot's cameras.

    `plain` is the paper's way: only crops and flips, and one subset for the whole batch. `room` is the bytes
    that decoded pictures may take. `lone_shapes` is the share of scenes that are one drawn shape.

    Attributes:
        hints: A teacher's features, by the key of the colour picture that it saw.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        slots: Sequence[Subset],
        sizes: dict[str, int],
        *,
        seed: int,
        plain: bool,
        room: int = 0,
        lone_shapes: float = 0,
    ) -> None:
        self._sources, self._slots, self._sizes, self._seed, self._plain = sources, slots, sizes, seed, plain
        self._files = [list(source.data.scenes.values()) for source in sources]
        self._kept: dict[tuple[str, Path], Array] = {}
        self._room, self._lone_shapes = room, lone_shapes
        self.hints: Mapping[str, Array] = {}
        self._odds = {}
        for subset in slots:
            weights = np.array([source.weight_for(subset) for source in sources])
            self._odds[subset] = weights / weights.sum()

    def _load(self, role: str, path: Path, near_dark: bool) -> Array:
        """Pictures stay decoded until the room for them is full: all come round equally often, so none is evicted."""
        if (picture := self._kept.get((role, path))) is None:
            picture = _read(role, path, near_dark)
            if picture.nbytes <= self._room:
                self._kept[role, path], self._room = picture, self._room - picture.nbytes
        return picture

    def batch(self, number: int) -> list[Scene]:
        rng = np.random.default_rng([self._seed, number])
        count = len(self._slots)
        slots = [self._slots[int(rng.integers(count))]] * count if self._plain else self._slots
        return [self._scene(subset, number * count + slot, rng) for slot, subset in enumerate(slots)]

    def _scene(self, subset: Subset, serial: int, rng: Generator) -> Scene:
        side = max(self._sizes.values())
        if not self._plain and rng.random() < EMPTY_SHARE:
            pictures = {name: augment.blank(name, self._sizes[name], rng) for name in subset}
            return Scene(self._prepare(pictures), np.zeros((side, side), np.uint8))
        pictures, mask, hint = self._draw(subset, serial, side, rng)
        if self._plain:
            return Scene(self._prepare(pictures), mask, hint)
        pictures = {name: augment.add_flaws(name, picture, rng) for name, picture in pictures.items()}
        ruined = len(subset) > 1 and rng.random() < RUINED_SHARE
        if ruined:
            name = subset[0] if rng.random() < 0.4 else subset[rng.integers(len(subset))]
            pictures[name] = augment.ruin(name, pictures[name], rng)
            hint = None if name == "rgb" else hint
        views = self._prepare(pictures)
        for name in subset[1:]:
            if not ruined and rng.random() < MISREGISTERED_SHARE:
                views[name] = augment.misregister(views[name], rng)
        return Scene(views, mask, hint)

    def _draw(
        self, subset: Subset, serial: int, side: int, rng: Generator
    ) -> tuple[dict[str, Array], Array, Array | None]:
        """A reframed scene's pictures, mask and hint. The cameras that it lacks are simulated."""
        if self._lone_shapes and rng.random() < self._lone_shapes:
            drawn, mask = lone_shape(side, rng)
            return {name: shrink(drawn.get(name, drawn["rgb"]), self._sizes[name]) for name in subset}, mask, None
        source = rng.choice(len(self._sources), p=self._odds[subset])
        scenes, near_dark = self._files[source], self._sources[source].data.near_dark

        def load(role: str, files: dict[str, Path]) -> Array:
            return self._load(role, files[role], near_dark)

        lap, place = divmod(serial, len(scenes))
        files = scenes[_shuffled(len(scenes), self._seed, lap)[place]]
        if not self._plain and rng.random() < SMALL_OBJECT_SHARE:
            choices = (files, *(scenes[index] for index in rng.integers(len(scenes), size=4)))
            files = next((one for one in choices if object_share(load(MASK, one)) < SMALL_OBJECT), files)
        whole = load(MASK, files)
        framing = random_framing(whole, rng, plain=self._plain)
        wanted = {name if name in files else "rgb" for name in subset}
        real = {
            name: reframe(load(name, files), framing, self._sizes[name], nearest=name == "depth") for name in wanted
        }
        mask = reframe(whole, framing, side)
        hint = self.hints.get(self._sources[source].key(files["rgb"])) if "rgb" in subset else None
        if hint is not None:
            hint = reframe(hint.astype(np.float32), framing, side // HINT_STRIDE)
        pictures = {
            name: real[name] if name in real else SIMULATORS[name](real["rgb"], mask, self._sizes[name], rng)
            for name in subset
        }
        return pictures, mask, hint

    def _prepare(self, pictures: dict[str, Array]) -> dict[str, View]:
        return {name: prepare(name, check_picture(name, p), self._sizes[name]) for name, p in pictures.items()}


@lru_cache(maxsize=64)
def _shuffled(count: int, seed: int, lap: int) -> Array:
    return np.random.default_rng([seed, lap, count]).permutation(count)


def _read(role: str, path: Path, near_dark: bool) -> Array:
    picture = check_picture(role, read_role(role, path, near_dark))
    if role == "thermal":
        picture = drop_telemetry(picture)
    elif role == "depth":
        picture = single_channel(picture)
    elif role != MASK:
        picture = to_rgb8(picture)
    scale = LONGEST_SIDE / max(picture.shape[:2])
    method = cv2.INTER_NEAREST if role == "depth" else cv2.INTER_AREA
    return picture if scale >= 1 else cv2.resize(picture, None, fx=scale, fy=scale, interpolation=method)
