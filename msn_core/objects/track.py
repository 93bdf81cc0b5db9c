"""Gives each object an id that lasts.

An object is the one that it overlaps in the last frame, moved by the flow. One that overlaps none is compared with
those out of sight, by place, size and colour.
"""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from msn_core.objects.mooring import Mooring
from msn_core.objects.motion import Motion, move
from msn_core.objects.scene import Scene
from msn_core.sensors.registration import grid
from msn_core.sensors.view import Array

MOST_OBJECTS = 64
LAST_ID = 65535
# An id is kept for this many seconds out of sight. Time between frames counts only up to the longest step, so a pause
# costs no ids.
MEMORY = 1.0
LONGEST_STEP = 0.25
# How many seconds a doubtful change must last before it shows: a faint object that comes or fades, and objects that
# come apart or run together.
COMING, FADING, PARTING, JOINING = 0.3, 0.3, 0.4, 0.4
# One that has been out of sight for this many seconds must prove itself again, as a new one does.
AWAY = 0.15
# A new object shows at once if the network is this sure of a quarter of it and of this many times the least area, or
# if the picture has changed this much there.
SURE, SURE_AREA = 0.95, 2
CHANGED_LEVELS = 35
# One that is showing may shrink to this share of the least area, and fade to this share of the threshold.
KEPT_AREA = 0.4
FADED = 0.6
LEAST_OVERLAP = 0.1
# How far a lost object may be from where it is expected, beyond its own width, as a share of the picture.
LEEWAY = 0.05
OTHER_COLOUR = 70
OTHER_AREA = 20


class Sighting(NamedTuple):
    """A thing in one frame. `cells` index the flattened grid. `centre` and the area in `look` are fractions."""

    cells: Array
    centre: Array
    look: Array


@dataclass(eq=False)
class Track:
    """Times are in seconds, and say for how long it has been so."""

    seen: Sighting
    look: Array  # Its area, then its colour, over its last few frames.
    expected: Array  # Its centre now, had it stood still.
    id: int = 0  # Given when it is first shown.
    showing: bool = False
    age: float = 0.0
    coming: float = 0.0  # In sight without a break.
    hidden: float = 0.0
    fading: float = 0.0
    parting: float = 0.0
    joining: float = 0.0
    velocity: Array = field(default_factory=lambda: np.zeros(2))  # Against the scene, in pictures a second.
    anchor: Array | None = None  # Its position in the fixed frame.
    mooring: Mooring = field(default_factory=Mooring)

    def see(self, seen: Sighting, seconds: float, *, continuous: bool, lingering: bool) -> None:
        """A mask may linger for a frame where its object has gone, and then says nothing of the object."""
        if not lingering:
            self.look = self.look + (seen.look - self.look) * (0.25 if continuous else 1)
            if self.hidden and continuous:
                self.velocity += ((seen.centre - self.expected) / self.hidden - self.velocity) / 4
        self.coming += seconds
        self.seen, self.expected, self.hidden, self.age = seen, seen.centre, 0.0, self.age + seconds


class Step(NamedTuple):
    """What leads from the last frame to this one.

    Attributes:
        same_look: Whether colours can be compared, as they cannot between two cameras.
        posed: Whether `motion` follows from two poses, so that anchors can be trusted.
    """

    motion: Motion
    seconds: float
    same_look: bool = True
    posed: bool = False


class Evidence(NamedTuple):
    """One frame's probabilities, from the network alone and steadied, and what makes an object of them."""

    raw: Array
    steady: Array
    threshold: float
    least: float  # In cells.
    patient: bool  # Whether doubtful changes wait.


class Tracker:
    def __init__(self) -> None:
        self._tracks: list[Track] = []
        self._owners: Array = np.zeros((1, 1), np.uint8)  # For each cell, 1 + the index of its track.
        self._last_id = 0

    def forget(self) -> None:
        """Drop every track. Their ids are not given again."""
        self._tracks, self._owners = [], np.zeros((1, 1), np.uint8)

    def __call__(self, things: list[Array], evidence: Evidence, scene: Scene, step: Step) -> list[Track]:
        """Match each thing's cells to a track, and return the tracks to show, oldest first."""
        seconds, continuous = min(step.seconds, LONGEST_STEP), step.motion.error is not None
        patient = evidence.patient and continuous
        self._follow(scene, step)
        things = sorted((cells for cells in things if len(cells) >= KEPT_AREA * evidence.least), key=len, reverse=True)
        things = things[:MOST_OBJECTS]
        if patient and self._tracks:
            things = self._keep_apart(self._keep_together(things, step.motion, seconds), seconds)
            things = (things + self._fading(things, evidence, seconds))[:MOST_OBJECTS]
        sightings = [_sight(cells, scene.picture) for cells in things]
        matches = self._match(sightings, seconds, continuous, step.same_look)

        for track in self._tracks:
            if track.hidden > AWAY:
                track.showing, track.coming = False, 0.0
            track.hidden += seconds
        visible = []
        for index, seen in enumerate(sightings):
            track = self._tracks[matches[index]] if index in matches else Track(seen, seen.look, seen.centre)
            if len(seen.cells) < evidence.least and not (track.showing and patient):
                continue
            strength = float(evidence.raw.take(seen.cells).mean())
            track.see(seen, seconds, continuous=continuous, lingering=strength < FADED * evidence.threshold)
            proven = track.coming > COMING and strength > evidence.threshold
            if not track.showing and (not patient or proven or _is_sure(seen.cells, evidence, step.motion)):
                track.id, track.showing = track.id or self._new_id(), True
            visible.append(track)
        lost = [track for track in self._tracks if track.id and track not in visible and track.hidden <= MEMORY]
        self._tracks = visible + sorted(lost, key=lambda track: track.hidden)[:MOST_OBJECTS]
        self._owners = np.zeros(evidence.raw.shape, np.uint8)
        for number, track in enumerate(visible, 1):
            self._owners.ravel()[track.seen.cells] = number
        return sorted((track for track in visible if track.showing), key=lambda track: track.id)

    def _new_id(self) -> int:
        self._last_id = self._last_id % LAST_ID + 1
        return self._new_id() if any(track.id == self._last_id for track in self._tracks) else self._last_id

    def _follow(self, scene: Scene, step: Step) -> None:
        """Move each track with the scene: by the camera's pose where that is known, else by the usual flow."""
        cells = step.motion.cells(len(scene.picture))
        self._owners = move(self._owners, cells, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
        shift = step.motion.usual_shift()
        for track in self._tracks:
            anchor = track.anchor if step.posed else None
            track.expected = track.expected + shift if anchor is None else scene.project(anchor)

    def _shared(self, things: list[Array]) -> Array:
        """How many cells each thing shares with each track."""
        count = len(self._tracks) + 1
        shared = [np.bincount(self._owners.take(cells), minlength=count) for cells in things]
        return np.reshape(shared, (-1, count))[:, 1:]

    def _areas(self) -> Array:
        return cv2.calcHist([self._owners], [0], None, [256], [0, 256]).ravel()[1 : len(self._tracks) + 1]

    def _keep_together(self, things: list[Array], motion: Motion, seconds: float) -> list[Array]:
        """A track's parts stay one thing for a while, unless the picture shows that one has just arrived."""
        within = self._shared(things) > np.array([len(cells) for cells in things])[:, None] / 2
        wholes, held, side = [], set(), len(self._owners)
        for track, inside in zip(self._tracks, within.T, strict=True):
            parts = np.flatnonzero(inside).tolist()
            track.parting = track.parting + seconds if len(parts) > 1 else 0
            if 0 < track.parting <= PARTING and not any(_has_changed(things[part], side, motion) for part in parts):
                held.update(parts)
                wholes.append(np.concatenate([things[part] for part in parts]))
        return wholes + [cells for index, cells in enumerate(things) if index not in held]

    def _keep_apart(self, things: list[Array], seconds: float) -> list[Array]:
        """A thing that has swallowed several tracks is shared out among them for a while."""
        within = (self._shared(things) > self._areas() / 2) & [track.showing for track in self._tracks]
        within &= within.sum(1, keepdims=True) > 1
        for track, joined in zip(self._tracks, within.sum(0).tolist(), strict=True):
            track.joining = track.joining + seconds if joined else 0
        within &= [track.joining <= JOINING for track in self._tracks]
        apart = []
        for cells, inside in zip(things, within, strict=True):
            apart += _share_out(cells, self._owners, np.flatnonzero(inside) + 1) if inside.sum() > 1 else [cells]
        return apart

    def _fading(self, things: list[Array], evidence: Evidence, seconds: float) -> list[Array]:
        """What is left of the tracks that have only just fallen under the threshold."""
        faint = []
        found = self._shared(things).sum(0) > LEAST_OVERLAP * self._areas()
        for number, track in enumerate(self._tracks, 1):
            track.fading = 0 if found[number - 1] else track.fading + seconds
            if track.showing and not track.hidden and 0 < track.fading <= FADING:
                cells = np.setdiff1d(np.flatnonzero(self._owners == number), np.concatenate([[], *things]))
                faint.append(cells[evidence.steady.take(cells) > FADED * evidence.threshold])
        return [cells for cells in faint if len(cells) > KEPT_AREA * evidence.least]

    def _match(self, sightings: list[Sighting], seconds: float, continuous: bool, same_look: bool) -> dict[int, int]:
        """The index of the track that each sighting goes on from, if any."""
        if not sightings or not self._tracks:
            return {}
        now, then = np.array([seen.look for seen in sightings]), np.array([track.look for track in self._tracks])
        shared = self._shared([seen.cells for seen in sightings])
        overlap = shared / (now[:, :1] * self._owners.size + self._areas() - shared)
        # It may have stopped, or gone on. While it slid out of sight, its centre moved at half its speed.
        paths = [
            track.expected + np.outer((0, 1, 2), track.velocity * (track.hidden + seconds)) for track in self._tracks
        ]
        centres = np.array([seen.centre for seen in sightings])
        distance = np.linalg.norm(centres[:, None, None] - np.array(paths), axis=3).min(2)
        growth = np.abs(np.log(now[:, :1] / then[:, 0])) / math.log(OTHER_AREA)
        recoloured = np.linalg.norm(now[:, None, 1:] - then[:, 1:], axis=2) / OTHER_COLOUR * same_look
        likeness = (
            (1 - distance / (np.sqrt(then[:, 0]) + LEEWAY)).clip(0) * (1 - growth).clip(0) * (1 - recoloured).clip(0)
        )
        overlaps = (overlap > LEAST_OVERLAP) & (continuous | (recoloured < 1))
        # Between two that fit about as well, the one that has been there longer wins.
        standing = np.array([1 + min(track.age, 1) for track in self._tracks]) / 2
        return _pair_off(np.where(overlaps, 1 + overlap * standing, likeness * standing))


def _sight(cells: Array, picture: Array) -> Sighting:
    side, sample = len(picture), cells[:: 1 + len(cells) // 200]
    centre, colour = (
        np.ones(len(sample)) @ values.take(sample, 0) / len(sample) for values in (grid(side), picture.reshape(-1, 3))
    )
    return Sighting(cells, centre, np.array([len(cells) / side**2, *colour]))


def _is_sure(cells: Array, evidence: Evidence, motion: Motion) -> bool:
    sure = int(np.count_nonzero(evidence.raw.take(cells) > SURE))
    return sure > max(len(cells) / 4, SURE_AREA * evidence.least) or _has_changed(cells, len(evidence.raw), motion)


def _has_changed(cells: Array, side: int, motion: Motion) -> bool:
    return motion.error is None or float(cv2.resize(motion.error, (side, side)).take(cells).mean()) > CHANGED_LEVELS


def _share_out(cells: Array, owners: Array, numbers: Array) -> list[Array]:
    """Give each cell to the nearest of some tracks."""
    rows, columns = np.divmod(cells, len(owners))
    window = owners[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    places = rows - rows.min(), columns - columns.min()
    distances = [cv2.distanceTransform((window != number).view(np.uint8), cv2.DIST_L1, 3)[places] for number in numbers]
    nearest = np.argmin(distances, 0)
    return [cells[nearest == index] for index in range(len(numbers))]


def _pair_off(scores: Array) -> dict[int, int]:
    """Match rows to columns, best score first, while scores are above 0."""
    pairs: dict[int, int] = {}
    rows, columns = np.nonzero(scores > 0)
    for index in np.argsort(-scores[rows, columns], kind="stable"):
        if rows[index] not in pairs and columns[index] not in pairs.values():
            pairs[int(rows[index])] = int(columns[index])
    return pairs
