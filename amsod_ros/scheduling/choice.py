"""Picks the most accurate cameras that hold `target_fps`."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from statistics import median

from amsod_ros.conditions import Condition, Finding
from msn_core.modalities import Subset, subsets_of

# A camera that is meant to run at the target may measure a little under it.
RATE_SLACK = 0.93
# To add a camera there must be this much room for DWELL seconds; or plenty, for a shorter time.
ROOM, DWELL = 1.1, 60.0
PLENTY, BRIEF_DWELL = 1.5, 3.0
PATIENCE = 1.0
AROUND_SWITCH, LARGEST_BIAS = 5, 1.5


class CostModel:
    """Seconds for a mask. The warm-up gives the cameras' relative costs, and live masks give the scale."""

    def __init__(self, encode: Mapping[str, float], decode: list[float]) -> None:
        self._encode, self._decode = encode, decode
        self._loads: deque[tuple[float, int, float]] = deque(maxlen=60)  # When, cameras, and time over the warm-up's.
        self._bias = dict.fromkeys(range(1, len(decode) + 1), 1.0)

    def record(self, cameras: int, encoded: Iterable[str], seconds: float, now: float) -> None:
        unloaded = self._decode[cameras - 1] + sum(self._encode[name] for name in encoded)
        self._loads.append((now, cameras, seconds / unloaded))
        # The machine's load is the same on both sides of a switch, so a step there is the warm-up's error.
        # Left in, it would promise room for the cameras just dropped, and the choice would flap.
        last = list(self._loads)[-2 * AROUND_SWITCH :]
        before, after = last[:-AROUND_SWITCH], last[-AROUND_SWITCH:]
        if len(before) >= 3 and all(n != cameras for _, n, _ in before) and all(n == cameras for _, n, _ in after):
            step = median(load for *_, load in after) / median(load / self._bias[n] for _, n, load in before)
            self._bias[cameras] = min(max(step, 1 / LARGEST_BIAS), LARGEST_BIAS)

    @property
    def measured(self) -> bool:
        return len(self._loads) >= 3

    def seconds(self, subset: Subset, rates: Mapping[str, float], fps: float) -> float:
        """A camera slower than `fps` is encoded for only some of the masks."""
        newest = list(self._loads)[::-1]
        loads = [
            load / self._bias[n] for age, (when, n, load) in enumerate(newest) if age < 3 or when > newest[0][0] - 2
        ]
        encode = sum(self._encode[name] * (min(1.0, rates[name] / fps) if name != subset[0] else 1) for name in subset)
        return (encode + self._decode[len(subset) - 1]) * self._bias[len(subset)] * median(loads)


class Chooser:
    """Drops cameras soon when the rate fails, and adds them back only with room to spare.

    Attributes:
        choice: The cameras to use; empty for all of them.
        reason: Why; None while there is no choice to make.
    """

    def __init__(self, costs: CostModel, accuracy: Callable[[Subset], float | None]) -> None:
        self._costs, self._accuracy = costs, accuracy
        self.choice: Subset = ()
        self.reason: Finding | None = None
        self._situation: object = None
        self._changed_at = -math.inf
        self._wanted: tuple[Subset, float] = ((), 0.0)

    def update(
        self, rates: Mapping[str, float], target: float, now: float, *, dark: Subset, at_slowest: bool
    ) -> Subset:
        """`rates` has the usable cameras, some of which may be `dark`.

        With `at_slowest`, sets come at the slowest camera's rate.
        """
        if not target or not rates or not self._costs.measured:
            self.choice, self.reason, self._situation = (), None, None
            return self.choice

        def supply(subset: Subset) -> float:
            return min(rates[name] for name in subset) if at_slowest else rates[subset[0]]

        options = subsets_of(list(rates))
        # No choice can beat the cameras' own rates, so aim no higher.
        goal = min(target, max(map(supply, options)))
        capacity = {subset: 1 / self._costs.seconds(subset, rates, goal) for subset in options}

        def best(room: float) -> Subset:
            fed = [subset for subset in options if supply(subset) >= RATE_SLACK * goal]
            holding = [s for s in fed if capacity[s] >= goal * (1 if s == self.choice else room)]
            if holding:
                return max(holding, key=lambda subset: self._worth(subset, dark))
            return max(fed, key=lambda s: (not set(s) <= set(dark), capacity[s] * (ROOM if s == self.choice else 1)))

        situation = (tuple(rates), target, dark, at_slowest)
        if situation != self._situation:
            self._situation = situation
            self.choice = tuple(rates)
            self._change(best(ROOM), now)
        else:
            failing = capacity[self.choice] < goal or supply(self.choice) < RATE_SLACK * goal
            wanted = best(ROOM if failing or now - self._changed_at >= DWELL else PLENTY)
            if wanted != self._wanted[0]:
                self._wanted = wanted, now
            elif wanted != self.choice and now - self._wanted[1] >= (PATIENCE if failing else BRIEF_DWELL):
                self._change(wanted, now)
        fps = {subset: min(capacity[subset], supply(subset)) for subset in options}
        self.reason = self._explain(tuple(rates), fps, target, dark)
        return self.choice

    def _change(self, choice: Subset, now: float) -> None:
        self.choice, self._changed_at, self._wanted = choice, now, (choice, now)

    def _worth(self, subset: Subset, dark: Subset) -> tuple[float, int]:
        """More cameras never count for less, whatever noise the accuracy table holds."""
        seeing = [name for name in subset if name not in dark]
        return max((self._accuracy(part) or len(part) / 10 for part in subsets_of(seeing)), default=0.0), len(subset)

    def _explain(self, usable: Subset, fps: Mapping[Subset, float], target: float, dark: Subset) -> Finding:
        if fps[self.choice] < RATE_SLACK * target:
            return Condition.TOO_SLOW.of(target=target, cameras=self.choice, fps=fps[self.choice])
        condition = (
            Condition.ALL_HOLD if self.choice == usable else Condition.CHOSEN_IN_DARK if dark else Condition.CHOSEN
        )
        return condition.of(target=target, cameras=self.choice, usable=usable, fps=fps[usable], dark=dark)
