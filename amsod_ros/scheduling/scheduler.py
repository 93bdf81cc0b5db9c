"""Decides which jobs reach the worker, and from which cameras, and says how that is going."""

import math
from collections.abc import Callable
from dataclasses import replace

from amsod_ros.conditions import Condition, Finding, Report
from amsod_ros.config.settings import Settings
from amsod_ros.inputs.findings import FIRST_FRAME_SECONDS
from amsod_ros.inputs.intake import Intake
from amsod_ros.inputs.job import Job
from amsod_ros.scheduling.models import Model
from amsod_ros.scheduling.rate import RateLimit
from amsod_ros.scheduling.worker import Worker

STUCK_SECONDS = 10.0
REMEMBER_ERROR_SECONDS = 3.0


class Scheduler:
    """It runs on the executor's thread, and takes time as an argument."""

    def __init__(self, intake: Intake, worker: Worker, model: Model, log: Callable[[str], None], now: float) -> None:
        self._intake, self._worker, self._model, self._log = intake, worker, model, log
        self._requested = intake.settings.active_modalities
        self._limit, self._reference, self._fed_at = RateLimit(), "", now
        self._wanted = True

    def configure(self, model: Model, settings: Settings, now: float) -> None:
        """The intake gets only the cameras that the model knows."""
        self._model, self._requested = model, settings.active_modalities
        active = tuple(name for name in self._requested if name in model.predictor.modalities)
        if active != self._intake.settings.active_modalities:
            self._fed_at = now
            if set(self._intake.settings.active_modalities) - set(active):
                self._worker.discard()
        self._intake.configure(replace(settings, active_modalities=active))
        self._choose_cameras(now)

    def submit(self, job: Job, now: float, *, wanted: bool = True) -> None:
        """`wanted` says whether anyone subscribes to an output."""
        self._fed_at, self._wanted = now, wanted
        if job.triggered or (wanted and job.settings.continuous and self._limit.allows(now, job.settings.max_fps)):
            self._worker.submit(job, self._model)
        if job.reference.camera != self._reference:
            self._reference = job.reference.camera
            self._log(f"the reference is now {self._reference}: masks take its size, frame and stamp")

    def tick(self, now: float) -> Report:
        """Choose the cameras anew, and report on the model."""
        self._choose_cameras(now)
        return Report(self._finding(now), self._figures(now))

    def close(self) -> None:
        self._worker.stop(timeout=1.0)

    @property
    def _used(self) -> tuple[str, ...]:
        fused = self._intake.matcher.fused
        return fused[:1] + tuple(name for name in fused[1:] if name not in self._worker.strays[1])

    def _choose_cameras(self, now: float) -> None:
        matcher, settings, chooser = self._intake.matcher, self._intake.settings, self._model.chooser
        rates = {name: 1 / matcher.feeds[name].arrival_period for name in matcher.usable}
        dark = tuple(name for name in rates if matcher.health[name].dark)
        target = 0.0 if settings.require_all else min(settings.target_fps, settings.max_fps or math.inf)
        before, at_slowest = chooser.choice, settings.sync.policy == "message_filters"
        matcher.preferred = chooser.update(rates, target, now, dark=dark, at_slowest=at_slowest)
        if chooser.reason and chooser.choice != before:
            self._log(f"target_fps: {chooser.reason.sentence}")

    def _finding(self, now: float) -> Finding:
        settings, in_use, choice = self._intake.settings, self._used, self._model.chooser.reason
        if now - self._worker.error_at < REMEMBER_ERROR_SECONDS:
            return Condition.FAILED.of(cause=self._worker.error)
        if now - self._worker.busy_since > STUCK_SECONDS:
            return Condition.STUCK.of(seconds=STUCK_SECONDS)
        if unknown := tuple(name for name in self._requested if name not in settings.active_modalities):
            return Condition.NOT_IN_MODEL.of(cameras=unknown)
        if not settings.active_modalities:
            return Condition.PAUSED.of()
        if settings.require_all and now - self._fed_at > FIRST_FRAME_SECONDS:
            return Condition.INCOMPLETE.of()
        if now - self._fed_at > 2 * FIRST_FRAME_SECONDS:
            return Condition.NO_CAMERA.of()
        if in_use and not (settings.continuous and self._wanted):
            return Condition.IDLE.of(when="once an output has a subscriber" if settings.continuous else "on a trigger")
        reference, strays = self._worker.strays
        if strays := tuple(name for name in strays if name in self._intake.matcher.fused):
            return Condition.STRAYS.of(cameras=strays, reference=reference)
        if choice and choice.condition is Condition.TOO_SLOW:
            return choice
        return Condition.RUNNING.of(cameras=in_use) if in_use else Condition.STARTING.of()

    def _figures(self, now: float) -> dict[str, str]:
        used, predictor, choice = self._used, self._model.predictor, self._model.chooser.reason
        accuracy, worker = predictor.checkpoint.expected_accuracy(used), self._worker
        return {
            "model": predictor.name,
            "device": predictor.device,
            "requested": ",".join(self._requested),
            "used": ",".join(used),
            "expected_s_measure": "unknown" if accuracy is None else f"{accuracy:.3f}",
            "choice": choice.sentence if choice else "all usable cameras",
            "rate_hz": f"{worker.latency.rate(now):.1f}",
            **{f"latency_p{p}_ms": f"{worker.latency.percentile(now, p):.1f}" for p in (50, 95, 99)},
            "inference_p50_ms": f"{worker.inference.percentile(now, 50):.1f}",
            "skipped_frames": str(worker.skipped),
        }
