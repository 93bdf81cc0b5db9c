"""Turns frames into sets. It decides which cameras are in use and when time has jumped; a policy pairs them."""

import math
from collections import deque
from typing import Protocol

from amsod_ros.config.settings import Settings
from amsod_ros.inputs.approximate import ApproximatePolicy
from amsod_ros.inputs.feed import Feed, believable_lag
from amsod_ros.inputs.frames import Frame, FrameSet
from amsod_ros.inputs.health import DOUBTFUL, Health, State, silence_limit
from amsod_ros.inputs.nearest import NearestPolicy, by_arrival
from msn_core.modalities import Subset

# After a silence of all cameras, the first to send waits this long for the others.
START_GRACE = 0.04
# Seconds without a frame from any camera that count as a pause of them all.
PAUSE = 0.15
# A camera with a time_offset has the right clock, so it is waited for this long even if max_lag is less.
TRUSTED_LAG = 2.0
# A camera that has been in no set for this long is not in use, however well its frames come.
UNMATCHED_SECONDS = 1.0


class Policy(Protocol):
    deadline: float

    def restart(self) -> None: ...
    def match(self, cameras: Subset, now: float) -> list[dict[str, Frame]]: ...


class Matcher:
    """Call `add` for each frame, and `poll` at `deadline`. Both return the sets that are ready.

    Attributes:
        preferred: If set, only these are used while any of them is healthy.
        in_use: The cameras that sets are made from, the reference first.
    """

    def __init__(self, settings: Settings) -> None:
        self.feeds = {name: Feed() for name in settings.cameras}
        self.health = {name: Health(camera.kind) for name, camera in settings.cameras.items()}
        self.preferred: Subset = ()
        self.in_use: Subset = ()
        self.epoch = 0
        self._missed: dict[
            str, tuple[float, float]
        ] = {}  # The first and the last of the sets that a camera is missing from.
        self._reference = ""
        self._last_stamp = self._jumped_at = self._hold_until = -math.inf
        self._settings, self._policy = settings, self._make_policy(settings)

    @property
    def deadline(self) -> float:
        return self._hold_until if self._hold_until > -math.inf else self._policy.deadline if self.in_use else math.inf

    @property
    def fused(self) -> Subset:
        """Those of `in_use` whose frames do get into the sets."""
        lost = [name for name, (first, last) in self._missed.items() if last - first > UNMATCHED_SECONDS]
        return tuple(name for name in self.in_use if name not in lost)

    @property
    def usable(self) -> Subset:
        """The healthy active cameras or, failing any, the least doubtful one."""
        states = {name: self.health[name].state for name in self._settings.active_modalities}
        healthy = tuple(name for name, state in states.items() if state is State.OK)
        return healthy or tuple(name for doubt in DOUBTFUL for name, state in states.items() if state is doubt)[:1]

    def configure(self, settings: Settings) -> None:
        before = self._settings
        if settings.sync != before.sync:
            self._policy = self._make_policy(settings)
        for name, camera in settings.cameras.items():
            if name not in before.cameras or camera.source != before.cameras[name].source:
                self.feeds[name], self.health[name] = Feed(), Health(camera.kind)
                self._reference = "" if name == self._reference else self._reference
            elif name not in settings.active_modalities:
                self.feeds[name].stop(listening=False)
                self.health[name] = Health(camera.kind)
        self._settings = settings
        self._choose()

    def add(self, frame: Frame) -> list[FrameSet]:
        if frame.camera not in self._settings.active_modalities:
            return []
        feed, now = self.feeds[frame.camera], frame.arrival
        self._note_silences(frame.camera, now)
        sets = self._jump(frame) if feed.last and frame.stamp < feed.last.stamp else []
        self.health[frame.camera].add(frame, feed.last)
        feed.add(frame)
        witness = self.health[frame.camera]
        for name, health in self.health.items():
            if name != frame.camera and health.live and not witness.blank:
                vouched = any(self._still_together(name, other) for other in self.health.keys() - {name, frame.camera})
                health.watch(frame, witness.kind, self.feeds[name].arrival_period, vouched=vouched)
        self._choose()
        self._measure_offset(frame)
        sets += self.poll(now)
        self._forget_old(now)
        return sets

    def poll(self, now: float) -> list[FrameSet]:
        active = self._settings.active_modalities
        if now < self._hold_until and not all(self.feeds[name].last for name in active):
            return []
        self._hold_until = -math.inf
        sets = []
        for frames in self._policy.match(self.in_use, now) if self.in_use else ():
            reference = frames[self.in_use[0]]
            missing, arrival = [name for name in self.in_use if name not in frames], reference.arrival
            self._missed = {name: (self._missed.get(name, (arrival,))[0], arrival) for name in missing}
            repeats = self.feeds[reference.camera].unstamped and reference.stamp == self._last_stamp
            complete = len(frames) == len(active) and all(self.health[name].state is State.OK for name in active)
            if (reference.stamp > self._last_stamp or repeats) and (complete or not self._settings.require_all):
                self._last_stamp = reference.stamp
                sets.append(FrameSet(frames, self.epoch))
        return sets

    def _still_together(self, camera: str, other: str) -> bool:
        """Whether another camera that sees the scene repeats its picture too, and neither has seen the other change."""
        own, theirs = self.health[camera], self.health[other]
        sees = theirs.live and not (theirs.blank or theirs.dark)
        return sees and theirs.still_since is not None and camera not in theirs.moved and other not in own.moved

    def _make_policy(self, settings: Settings) -> Policy:
        if settings.sync.policy == "message_filters":
            return ApproximatePolicy(self.feeds, settings.sync.slop, settings.sync.queue_size)
        return NearestPolicy(self.feeds, settings.sync.max_lag)

    def _note_silences(self, sender: str, now: float) -> None:
        """A camera is silent only while another sends, so a paused bag or a stalled node drops none."""
        quiet = {name: now - (health.heard or 0) for name, health in self.health.items() if health.live}
        sender_paused = quiet.get(sender, math.inf) > 2 * self.feeds[sender].arrival_period
        if not quiet:
            self._hold_until = now + START_GRACE
        elif sender_paused and min(quiet.values()) > PAUSE:
            for name in quiet:
                self.health[name].heard = now
        else:
            for name, seconds in quiet.items():
                if name != sender and seconds > silence_limit(self.feeds[name].arrival_period):
                    self.health[name].silent = True
                    self.feeds[name].stop(listening=True)

    def _jump(self, frame: Frame) -> list[FrameSet]:
        """A camera's stamps went back. Finish what was waiting, and keep nothing from before."""
        is_reference = frame.camera == self._reference
        sets = self.poll(math.inf) if is_reference else []
        self.feeds[frame.camera].frames.clear()
        # An early camera jumps before the reference does. One that jumps all the time just has a wrong clock.
        if is_reference or frame.arrival - self._jumped_at > 2 * self._settings.sync.max_lag:
            self._jumped_at = frame.arrival
        if is_reference:
            for feed in self.feeds.values():
                feed.frames = deque(f for f in feed.frames if abs(f.stamp - frame.stamp) <= self._settings.sync.max_lag)
            self._new_epoch()
        return sets

    def _new_epoch(self) -> None:
        self.epoch += 1
        self._last_stamp = -math.inf
        self._policy.restart()

    def _choose(self) -> None:
        usable = self.usable
        self.in_use = tuple(name for name in usable if name in self.preferred) or usable
        if not self.in_use:
            self._reference = ""
        if not self.in_use or self.in_use[0] == self._reference:
            return
        self._reference = self.in_use[0]
        reference = self.feeds[self._reference]
        assert reference.last
        # A new reference whose clock is well behind would otherwise give no masks until it caught up.
        if self._last_stamp - reference.last.stamp > min(self._settings.sync.max_lag, 0.1 + reference.stamp_period):
            self._new_epoch()
        reference.forget_before(math.inf)
        for feed in self.feeds.values():
            feed.forget_clock()

    def _measure_offset(self, frame: Frame) -> None:
        if frame.camera == self._reference or not self.in_use:
            return
        feed, reference = self.feeds[frame.camera], self.feeds[self._reference]
        clock, max_lag = reference.clock_at(frame.arrival), self._settings.sync.max_lag
        if clock is not None:
            # Frames from before a jump are still on their way for a while, and look like a wrong clock.
            settled = frame.arrival - self._jumped_at > max_lag
            overridden = bool(self._settings.cameras[frame.camera].time_offset)
            max_lag = max(max_lag, TRUSTED_LAG) if overridden else believable_lag(max_lag, feed.age, reference.age)
            feed.measure(clock - frame.stamp, max_lag, may_distrust=settled and not overridden)

    def _forget_old(self, now: float) -> None:
        """Whatever the policy and the clocks, keep a frame only until the latest camera's partner for it is due."""
        feeds = [feed for feed in self.feeds.values() if feed.last]
        reference = self.feeds.get(self._reference)
        slowdown = reference.arrival_period / reference.stamp_period if reference else 1
        latest = max(max(feed.lag, 0) + feed.jitter for feed in feeds)
        longest = max(self._settings.sync.max_lag, *(abs(feed.lag) for feed in feeds))
        for feed in feeds:
            own = 0 if by_arrival(feed, reference or feed) else feed.least_lag
            wait = (latest - own) * slowdown
            keep = wait + 3 * max(feed.arrival_period, reference.arrival_period if reference else 0)
            feed.forget_before(now - min(keep, longest + 3 * feed.arrival_period) - START_GRACE)
