"""The thread that runs the network."""

import math
import threading
import time
from collections.abc import Callable

from amsod_ros.inputs.frames import FrameSet


class Worker:
    """Handles the newest set, so that a slow model skips frames instead of falling behind.

    Attributes:
        skipped: Sets that a newer one replaced.
        error: What the last failure was, at `error_at`. The worker goes on after one.
        busy_since: When the set in hand was taken; infinite while idle.
    """

    def __init__(self, handle: Callable[[FrameSet], None]) -> None:
        self.skipped = 0
        self.error, self.error_at = "", -math.inf
        self.busy_since = math.inf
        self._handle = handle
        self._newest: FrameSet | None = None
        self._stopping = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="amsod-worker", daemon=True)
        self._thread.start()

    def submit(self, matched: FrameSet) -> None:
        with self._changed:
            self.skipped += self._newest is not None
            self._newest = matched
            self._changed.notify()

    def discard(self) -> None:
        with self._changed:
            self._newest = None

    def stop(self, timeout: float) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()
        self._thread.join(timeout)

    def _run(self) -> None:
        while matched := self._take():
            self.busy_since = time.monotonic()
            try:
                self._handle(matched)
            except Exception as error:  # Such as the GPU running out of memory. The next set may well work.
                self.error = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
                self.error_at = time.monotonic()
            self.busy_since = math.inf

    def _take(self) -> FrameSet | None:
        with self._changed:
            self._changed.wait_for(lambda: self._newest or self._stopping)
            matched, self._newest = self._newest, None
            return None if self._stopping else matched
