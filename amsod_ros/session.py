"""What runs while the node is active: subscriptions, matching and the worker."""

import math
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from amsod_ros.config.settings import Settings
from amsod_ros.inputs.frames import FrameSet
from amsod_ros.inputs.intake import Intake
from amsod_ros.inputs.report import FIRST_FRAME_SECONDS, Level, Report, camera_report
from amsod_ros.inputs.subscriptions import Subscriptions
from amsod_ros.outputs.output import Delivery
from amsod_ros.outputs.publishers import Publishers
from amsod_ros.scheduling.models import Model
from amsod_ros.scheduling.rate import Meter, RateLimit
from amsod_ros.scheduling.worker import Worker

STUCK_SECONDS = 10.0
REMEMBER_ERROR_SECONDS = 3.0


class Session:
    """Everything but `_process`, which is the worker's, runs on the executor's thread."""

    def __init__(
        self, node: Node, publishers: Publishers, model: Model, settings: Settings, on_fault: Callable[[], None]
    ) -> None:
        self._node, self._publishers, self._model, self._on_fault = node, publishers, model, on_fault
        self._intake = Intake(settings)
        self._limit, self._latency, self._inference = RateLimit(), Meter(), Meter()
        self._last_frames: dict[str, int] = {}
        self._reference = ""
        self._fed_at = time.monotonic()
        self._worker = Worker(self._process)
        # Steady, so that it also fires on simulated time with no clock.
        self._alarm = node.create_timer(1.0, self._on_alarm, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self._alarm.cancel()
        self._subscriptions = Subscriptions(node, self._on_image, self._intake.add_info)
        self._requested = settings.active_modalities
        self.configure(model, settings)

    def configure(self, model: Model, settings: Settings) -> None:
        self._requested = settings.active_modalities
        active = tuple(name for name in self._requested if name in model.predictor.modalities)
        if active != self._intake.settings.active_modalities:
            self._fed_at = time.monotonic()
            if set(self._intake.settings.active_modalities) - set(active):
                self._worker.discard()
        self._model = model
        self._intake.configure(replace(settings, active_modalities=active))
        self._subscriptions.configure(self._intake.settings)
        self._choose_cameras(time.monotonic())

    def close(self) -> None:
        self._subscriptions.close()
        self._node.destroy_timer(self._alarm)
        self._worker.stop(timeout=1.0)

    def tick(self, now: float) -> dict[str, Report]:
        """Do the housekeeping, and report on the model and on each active camera."""
        self._subscriptions.refresh()
        self._choose_cameras(now)
        cameras = {
            name: camera_report(self._intake, name, self._subscriptions.link(name, now), now)
            for name in self._intake.settings.active_modalities
        }
        return {"model": Report(*self._condition(now), self._figures(now)), **cameras}

    def _on_image(self, camera: str, message: Any) -> None:
        health = self._intake.matcher.health[camera]
        error = health.error
        self._submit(self._intake.add_image(camera, message, time.monotonic()))
        if health.error != error:  # At once, before the next frame's cause replaces it.
            self._on_fault()

    def _on_alarm(self) -> None:
        self._submit(self._intake.matcher.poll(time.monotonic()))

    def _submit(self, sets: list[FrameSet]) -> None:
        now = time.monotonic()
        for matched in sets:
            self._fed_at = now
            if self._limit.allows(now, self._intake.settings.max_fps):
                self._worker.submit(matched)
            if matched.reference.camera != self._reference:
                self._reference = matched.reference.camera
                self._node.get_logger().info(
                    f"the reference is now {self._reference}: masks take its size, frame and stamp"
                )
        deadline = self._intake.matcher.deadline
        if deadline == math.inf:
            self._alarm.cancel()
        else:
            self._alarm.timer_period_ns = int(max(deadline - now, 1e-3) * 1e9)
            self._alarm.reset()

    def _process(self, matched: FrameSet) -> None:
        model, start = self._model, time.monotonic()
        result = model.pipeline.process(matched, self._intake.settings, self._intake.lenses)
        reference = matched.reference
        self._publishers.publish(Delivery(result, reference.header, reference.arrival, self._latency.rate(start)))
        now = time.monotonic()
        self._latency.add(now, (now - reference.arrival) * 1000)
        self._inference.add(now, result.inference_ms)
        frames = {name: frame.serial for name, frame in matched.frames.items()}
        encoded = [name for name, serial in frames.items() if self._last_frames.get(name) != serial]
        self._last_frames = frames
        model.costs.record(len(frames), encoded, now - start, now)

    def _choose_cameras(self, now: float) -> None:
        matcher, settings, chooser = self._intake.matcher, self._intake.settings, self._model.chooser
        rates = {name: 1 / matcher.feeds[name].arrival_period for name in matcher.usable}
        target = 0.0 if settings.require_all else min(settings.target_fps, settings.max_fps or math.inf)
        before, at_slowest = chooser.choice, settings.sync.policy == "message_filters"
        matcher.preferred = chooser.update(rates, target, now, dark=matcher.health["rgb"].dark, at_slowest=at_slowest)
        if chooser.choice not in (before, ()):
            self._node.get_logger().info(f"target_fps: {chooser.reason}")

    def _condition(self, now: float) -> tuple[Level, str, str]:
        settings, matcher = self._intake.settings, self._intake.matcher
        if now - self._worker.error_at < REMEMBER_ERROR_SECONDS:
            return Level.ERROR, "inference error", f"inference failed, and will be tried again: {self._worker.error}"
        if now - self._worker.busy_since > STUCK_SECONDS:
            return Level.ERROR, "stuck", f"one inference has taken over {STUCK_SECONDS:g} s; check the device"
        if unknown := [name for name in self._requested if name not in settings.active_modalities]:
            return Level.WARN, "not in model", f"this model was not trained for {','.join(unknown)}, which is left out"
        if not settings.active_modalities:
            return Level.OK, "paused", "paused: active_modalities is empty"
        if settings.require_all and now - self._fed_at > FIRST_FRAME_SECONDS:
            return Level.ERROR, "no masks", "no masks: require_all is set, and not every camera is in step"
        if now - self._fed_at > 2 * FIRST_FRAME_SECONDS:
            return Level.ERROR, "no masks", "no masks: no camera is usable"
        if self._model.chooser.reason.startswith("no cameras hold"):
            return Level.WARN, "too slow", self._model.chooser.reason
        return Level.OK, "ok", f"using {','.join(matcher.in_use)}" if matcher.in_use else "waiting for cameras"

    def _figures(self, now: float) -> dict[str, str]:
        used, predictor = self._intake.matcher.in_use, self._model.predictor
        accuracy = predictor.checkpoint.expected_accuracy(used)
        return {
            "model": self._model.request.model,
            "device": predictor.device,
            "requested": ",".join(self._requested),
            "used": ",".join(used),
            "expected_s_measure": "unknown" if accuracy is None else f"{accuracy:.3f}",
            "choice": self._model.chooser.reason or "all usable cameras",
            "rate_hz": f"{self._latency.rate(now):.1f}",
            **{f"latency_p{p}_ms": f"{self._latency.percentile(now, p):.1f}" for p in (50, 95, 99)},
            "inference_p50_ms": f"{self._inference.percentile(now, 50):.1f}",
            "skipped_frames": str(self._worker.skipped),
        }
