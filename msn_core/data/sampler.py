"""Draws training scenes. A batch depends only on the seed and its number, so a run resumes exactly."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from msn_core.data import augment
from msn_core.data.decoded import Decoded
from msn_core.data.framing import SMALL_OBJECT, Framing, framing_of, object_share, random_framing, reframe
from msn_core.data.sets import MASK, LabelledSet
from msn_core.data.simulate import lone_shape, simulate_depth, simulate_thermal
from msn_core.data.textures import bare_ground, texture, tiled
from msn_core.modalities import USUAL_KINDS, Kind, Subset
from msn_core.model.config import ModelConfig
from msn_core.sensors.prepare import check_picture, prepare
from msn_core.sensors.view import Array, View, shrink

SIMULATORS = {"depth": simulate_depth, "thermal": simulate_thermal}
EMPTY_SHARE = 0.03
RUINED_SHARE = 0.16
MISREGISTERED_SHARE = 0.3
# This share of draws looks for a scene with a small object.
SMALL_OBJECT_SHARE = 0.3


class Scene(NamedTuple):
    views: dict[str, View]
    mask: Array  # side x side, uint8


@dataclass(frozen=True)
class Source:
    """A set, and how often it is drawn for cameras that it has, or for ones that must be simulated."""

    data: LabelledSet
    weight: float
    simulated_weight: float
    kinds: Mapping[str, Kind] = field(default_factory=lambda: USUAL_KINDS)
    turned: float | None = None  # In place of the share for all sets.

    def weight_for(self, subset: Subset) -> float:
        missing = set(subset) - set(self.data.modalities)
        if not missing:
            return self.weight
        can_simulate = "rgb" in self.data.modalities and all(self.kinds.get(name) in SIMULATORS for name in missing)
        return self.simulated_weight if can_simulate else 0.0


@dataclass(frozen=True)
class Shares:
    """The shares of scenes that are made up or made harder. docs/training.md says what each is for."""

    lone_shapes: float = 0
    bare_ground: float = 0
    unlike_pairs: float = 0
    turned: float = 0


class _Drawn(NamedTuple):
    """A scene's raw pictures."""

    pictures: dict[str, Array]
    mask: Array


class _Pick(NamedTuple):
    source: int
    scene: int


class Sampler:
    """Fills each slot of a batch with a scene seen by that slot's cameras.

    `plain` is the paper's way: only crops and flips, and one subset for the whole batch.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        slots: Sequence[Subset],
        config: ModelConfig,
        *,
        seed: int,
        plain: bool,
        shares: Shares | None = None,
        decoded: Decoded | None = None,
    ) -> None:
        self.config = config
        self._sources, self._slots, self._seed, self._plain = sources, slots, seed, plain
        self._sizes, self._kinds, self._side = config.sizes, config.cameras, config.size
        self._files = [list(source.data.scenes.values()) for source in sources]
        self._shares, self._decoded = shares or Shares(), decoded or Decoded()

    def batch(self, number: int) -> list[Scene]:
        rng = np.random.default_rng([self._seed, number])
        count = len(self._slots)
        slots = [self._slots[int(rng.integers(count))]] * count if self._plain else self._slots
        return [self._scene(subset, number * count + slot, rng) for slot, subset in enumerate(slots)]

    def decode_all(self, threads: int) -> None:
        """Read every picture now, as far as there is room, so that processes forked later share one copy."""
        wanted = [
            (_Pick(source, scene), role)
            for source, scenes in enumerate(self._files)
            for scene, files in enumerate(scenes)
            for role in files
        ]
        with ThreadPoolExecutor(threads) as pool:
            for _ in pool.map(lambda entry: self._decoded.full or self._load(*entry), wanted):
                pass
        self._decoded.full = True

    def _scene(self, subset: Subset, serial: int, rng: Generator) -> Scene:
        kinds, shares = self._kinds, self._shares
        if self._plain:
            pick = self._pick(subset, serial, rng)
            pictures, mask = self._draw(subset, pick, random_framing(self._load(pick, MASK), rng, plain=True), rng)
            return Scene(self._prepare(pictures), mask)
        if rng.random() < EMPTY_SHARE:
            pictures = {name: augment.blank(kinds[name], self._sizes[name], rng) for name in subset}
            return Scene(self._prepare(pictures), np.zeros((self._side, self._side), np.uint8))
        # At most one thing goes wrong between the cameras of a scene.
        odds = rng.random() if len(subset) > 1 else 1
        unlike, ruined = odds < shares.unlike_pairs, 0 <= odds - shares.unlike_pairs < RUINED_SHARE
        pictures, mask = self._unlike(subset, serial, rng) if unlike else self._alike(subset, serial, ruined, rng)
        pictures = {name: augment.add_flaws(kinds[name], picture, mask, rng) for name, picture in pictures.items()}
        if ruined:
            name = subset[0] if rng.random() < 0.4 else subset[rng.integers(len(subset))]
            if shares.unlike_pairs and kinds[name] == "colour" and rng.random() < 0.5:
                pictures[name] = augment.obscure(pictures[name], mask, rng)
            else:
                pictures[name] = augment.ruin(kinds[name], pictures[name], rng)
        views = self._prepare(pictures)
        for name in subset[1:]:
            if not (ruined or unlike) and rng.random() < MISREGISTERED_SHARE:
                views[name] = augment.misregister(views[name], rng)
        return Scene(views, mask)

    def _alike(self, subset: Subset, serial: int, evident: bool, rng: Generator) -> _Drawn:
        """One scene, as all the cameras see it."""
        odds, shares = rng.random(), self._shares
        if odds < shares.lone_shapes:
            drawn, mask = lone_shape(self._side, rng)
            pictures = {name: drawn.get(self._kinds[name], drawn["rgb"]) for name in subset}
            return _Drawn({name: shrink(picture, self._sizes[name]) for name, picture in pictures.items()}, mask)
        pick = self._pick(subset, serial, rng)
        if odds < shares.lone_shapes + shares.bare_ground:
            return self._bare(subset, pick, rng)
        drawn_scene = self._draw(subset, pick, self._framing(pick, rng), rng, evident=evident)
        if subset == ("rgb",) and odds > 1 - shares.bare_ground / 2:  # Or texture alone would come to mean "nothing".
            inside = shrink(drawn_scene.mask, self._sizes["rgb"])[..., None] / np.float32(255)
            pasted = drawn_scene.pictures["rgb"] * inside + self._bare(subset, pick, rng).pictures["rgb"] * (1 - inside)
            return _Drawn({"rgb": pasted.astype(np.uint8)}, drawn_scene.mask)
        return drawn_scene

    def _unlike(self, subset: Subset, serial: int, rng: Generator) -> _Drawn:
        """Some cameras see one scene and the rest another, so an object counts if any camera sees it."""
        cut = int(rng.integers(1, len(subset)))
        pick = self._pick(subset, serial, rng)
        framing, scenes = self._framing(pick, rng), len(self._files[pick.source])
        # A neighbour often has the same background, as a camera that misses the object does.
        other = _Pick(
            pick.source, (pick.scene + int(rng.integers(1, 4 if rng.random() < 0.5 else scenes + 1))) % scenes
        )
        second = self._draw(subset[cut:], other, framing_of(self._load(other, MASK), framing.affine), rng, evident=True)
        if rng.random() < 0.15:
            first = self._bare(subset[:cut], pick, rng)
        else:
            first = self._draw(subset[:cut], pick, framing, rng, evident=True)
        return _Drawn(first.pictures | second.pictures, np.maximum(first.mask, second.mask))

    def _bare(self, subset: Subset, pick: _Pick, rng: Generator) -> _Drawn:
        """Drawn ground, or a patch of a photograph's background laid side by side."""
        ground, side = None, self._side
        if "rgb" in self._sources[pick.source].data.modalities and rng.random() < 0.5:
            rgb = self._load(pick, "rgb")
            mask, extent = cv2.resize(self._load(pick, MASK), rgb.shape[1::-1]), max(1, min(rgb.shape[:2]) // 4)
            top, left = rgb.shape[0] - extent, rng.integers(rgb.shape[1] - extent + 1)
            if not mask[top:, left : left + extent].any():
                ground = tiled(rgb[top:, left : left + extent], side, rng.uniform(2.5, 5), rng)
        ground = texture(side, rng) if ground is None else ground
        pictures = {name: bare_ground(self._kinds[name], self._sizes[name], rng, ground) for name in subset}
        return _Drawn(pictures, np.zeros((side, side), np.uint8))

    def _pick(self, subset: Subset, serial: int, rng: Generator) -> _Pick:
        weights = np.array([source.weight_for(subset) for source in self._sources])
        source = int(rng.choice(len(weights), p=weights / weights.sum()))
        count = len(self._files[source])
        lap, place = divmod(serial, count)
        pick = _Pick(source, int(_shuffled(count, self._seed, lap)[place]))
        if not self._plain and rng.random() < SMALL_OBJECT_SHARE:
            choices = (pick, *(_Pick(source, index) for index in rng.integers(count, size=4)))
            return next((one for one in choices if object_share(self._load(one, MASK)) < SMALL_OBJECT), pick)
        return pick

    def _load(self, pick: _Pick, role: str) -> Array:
        files, near_dark = self._files[pick.source][pick.scene], self._sources[pick.source].data.near_dark
        return self._decoded.load(self._kinds.get(role, role), files[role], files.values(), near_dark)

    def _framing(self, pick: _Pick, rng: Generator) -> Framing:
        own = self._sources[pick.source].turned
        turned = self._shares.turned if own is None else own
        return random_framing(self._load(pick, MASK), rng, plain=False, turned_share=turned)

    def _draw(self, subset: Subset, pick: _Pick, framing: Framing, rng: Generator, *, evident: bool = False) -> _Drawn:
        """A reframed scene. The cameras that it lacks are simulated; with `evident`, they surely show the object."""
        files, sizes, kinds = self._files[pick.source][pick.scene], self._sizes, self._kinds
        real = {
            name: reframe(self._load(pick, name), framing, sizes[name], nearest=kinds[name] == "depth")
            for name in {name if name in files else "rgb" for name in subset}
        }
        mask = reframe(self._load(pick, MASK), framing, self._side)
        pictures = {
            name: real[name]
            if name in real
            else SIMULATORS[kinds[name]](real["rgb"], mask, sizes[name], rng, evident=evident)
            for name in subset
        }
        return _Drawn(pictures, mask)

    def _prepare(self, pictures: dict[str, Array]) -> dict[str, View]:
        kinds = self._kinds
        return {
            name: prepare(kinds[name], check_picture(kinds[name], p), self._sizes[name]) for name, p in pictures.items()
        }


@lru_cache(maxsize=64)
def _shuffled(count: int, seed: int, lap: int) -> Array:
    return np.random.default_rng([seed, lap, count]).permutation(count)
