"""The thread that runs the network."""

import math
import threading
import time
from collections.abc import Callable

from amsod_ros.inputs.job import Job
from amsod_ros.scheduling.models import Model
from amsod_ros.scheduling.pipeline import Delivery, run_job
from amsod_ros.scheduling.rate import Meter
from msn_core.stream import Stream


class Worker:
    """Runs the newest job, so that a slow model skips frames instead of falling behind.

    Only its thread touches the stream, and it reads nothing of the executor's but what `submit` gives it.

    Attributes:
        skipped: Jobs that a newer one replaced.
        latency, inference: Milliseconds for each recent mask.
        error: What the last failure was, at `error_at`. The worker goes on after one.
        strays: The reference of the last result, and the cameras that did not line up with it.
        busy_since: When the job in hand was taken; infinite while idle.
    """

    def __init__(self, stream: Stream, publish: Callable[[Delivery], None]) -> None:
        self.skipped = 0
        self.error, self.error_at = "", -math.inf
        self.busy_since = math.inf
        self.strays: tuple[str, tuple[str, ...]] = "", ()
        self.latency, self.inference = Meter(), Meter()
        self._stream, self._publish = stream, publish
        self._newest: tuple[Job, Model] | None = None
        self._stopping = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._run, name="amsod-worker", daemon=True)
        self._thread.start()

    def submit(self, job: Job, model: Model) -> None:
        with self._changed:
            self.skipped += self._newest is not None
            self._newest = job, model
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
        while task := self._take():
            self.busy_since = time.monotonic()
            try:
                self._process(*task)
            except Exception as error:  # Such as the GPU running out of memory. The next job may well work.
                self.error = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
                self.error_at = time.monotonic()
            self.busy_since = math.inf

    def _take(self) -> tuple[Job, Model] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._newest or self._stopping)
            task, self._newest = self._newest, None
            return None if self._stopping else task

    def _process(self, job: Job, model: Model) -> None:
        self._stream.use(model.predictor)
        result = run_job(self._stream, job)
        self.strays = result.rig.reference, result.rig.strays
        self._publish(Delivery(job, result, self.latency.rate(self.busy_since)))
        now = time.monotonic()
        self.latency.add(now, (now - job.reference.arrival) * 1000)
        self.inference.add(now, result.inference_ms)
        model.costs.record(len(result.cameras), result.encoded, now - self.busy_since, now)
