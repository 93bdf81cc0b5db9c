"""The lifecycle node. Configuring loads the model; activating subscribes."""

import gc
import math
import time
import weakref
from dataclasses import replace
from functools import partial
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from amsod_ros.conditions import Condition, Finding, Report
from amsod_ros.config.parameters import Parameters
from amsod_ros.inputs.cameras import Cameras
from amsod_ros.inputs.intake import Intake
from amsod_ros.inputs.job import Job
from amsod_ros.outputs.diagnostics import Diagnostics
from amsod_ros.outputs.dispatch import Dispatch
from amsod_ros.outputs.publishers import Publishers
from amsod_ros.outputs.trigger import Trigger
from amsod_ros.scheduling.models import BackgroundLoad, Model, Request, try_loading
from amsod_ros.scheduling.scheduler import Scheduler
from amsod_ros.scheduling.worker import Worker
from msn_core import Predictor
from msn_core.allocator import Reserve
from msn_core.runtime.select import free_device_memory
from msn_core.stream import Stream

TICK_SECONDS = 0.2
# The frames that pile up during one stall would otherwise keep their memory for good.
RELEASE_MEMORY_SECONDS = 10.0
# Enough for 640x480 colour and depth to queue up, and for one to wait out the other's lag.
RESERVE_MEGABYTES = 48
REMEMBER_REFUSAL_SECONDS = 30.0
SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE


class AmsodNode(LifecycleNode):
    """Spin it on a single-threaded executor.

    Raises:
        AmsodError: A parameter given at the start is not valid.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__("amsod", **options)
        self._model: Model | None = None
        self._outputs: Publishers | None = None
        self._stream: Stream | None = None
        self._cameras: Cameras | None = None
        self._scheduler: Scheduler | None = None
        self._dispatch: Dispatch | None = None
        self._retired: weakref.ref[Predictor] | None = None
        self._loading: BackgroundLoad | None = None
        self._refusal: tuple[Finding, float] | None = None
        self._reserve = Reserve(RESERVE_MEGABYTES)
        self._changed = self.create_guard_condition(self._apply)
        self._settings_source = Parameters(self, self._changed.trigger)
        self._settings = self._settings_source.read()
        self._diagnostics = Diagnostics(self)
        self._trigger = Trigger(self)
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        self.create_timer(TICK_SECONDS, self._tick, clock=steady)
        self.create_timer(RELEASE_MEMORY_SECONDS, self._reserve.trim, clock=steady)
        service = next(service for service in self.services if service.srv_type is ChangeState)
        service.callback = partial(self._refuse_invalid_transitions, service.callback)

    @property
    def _request(self) -> Request:
        return Request.of(self._settings)

    def start(self) -> bool:
        """Configure and activate, unless that is left to a lifecycle manager. False if it fails."""
        if not self._settings.autostart:
            self.get_logger().info("autostart is false: waiting to be configured and activated")
            return True
        return self.trigger_configure() == SUCCESS and self.trigger_activate() == SUCCESS

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._reserve.unplug()
        outcome = try_loading(self._request)
        if isinstance(outcome, str):
            self.get_logger().error(outcome)
            return FAILURE
        self._adopt(outcome)
        self._stream, self._outputs = outcome.predictor.stream(), Publishers(self)
        self._free_memory()
        return SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._model and self._stream and self._outputs
        try:
            self._dispatch = Dispatch(self, self._outputs, self._trigger)
            intake, worker = Intake(self._settings), Worker(self._stream, self._dispatch.publish)
            self._scheduler = Scheduler(intake, worker, self._model, self.get_logger().info, time.monotonic())
            self._cameras = Cameras(self, intake, self._submit, on_fault=self._tick)
            self._reconfigure()
        except Exception as error:  # rclpy would swallow it without a word.
            self.get_logger().error(f"cannot activate: {error}")
            self.stop()
            return FAILURE
        return SUCCESS

    def stop(self) -> None:
        """Unsubscribe and end the worker, in any state."""
        if self._cameras:
            self._cameras.close()
        if self._scheduler:
            self._scheduler.close()
        if self._dispatch:
            self._dispatch.close()
        self._cameras = self._scheduler = self._dispatch = None

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.stop()
        return SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.stop()
        if self._outputs:
            self._outputs.close()
        self._model = self._stream = self._outputs = self._loading = None
        self._free_memory()
        return SUCCESS

    on_shutdown = on_error = on_cleanup

    def _refuse_invalid_transitions(self, change_state: Any, request: Any, response: Any) -> Any:
        """Before Kilted, rclpy raises out of `spin` instead, and the caller gets no answer."""
        try:
            return change_state(request, response)
        except RuntimeError as error:
            self.get_logger().warning(f"refused a lifecycle request: {error}")
            response.success = False
            return response

    def _submit(self, job: Job, now: float) -> None:
        assert self._scheduler and self._dispatch and self._outputs
        self._scheduler.submit(self._dispatch.prepare(job), now, wanted=self._outputs.wanted())

    def _apply(self) -> None:
        """Bring everything in line with the committed parameters, and with a load that has finished."""
        self._settings = self._settings_source.read()
        if not self._model:
            return
        if self._loading and (outcome := self._loading.outcome) is not None:
            still_wanted, self._loading = self._loading.request.parameters == self._request.parameters, None
            if still_wanted and isinstance(outcome, str):
                running = self._model.request
                self._refusal = Condition.REFUSED.of(cause=outcome, model=self._model.predictor.name), time.monotonic()
                self._settings_source.restore(**running.parameters)
                self._settings = replace(self._settings, **running.parameters)
                self._model = replace(self._model, rates=(0.0, math.inf))  # Or a new rate would be tried for ever.
            elif still_wanted and isinstance(outcome, Model):
                self._adopt(outcome)
            del outcome  # It may be a model that is no longer wanted.
            self._free_memory()
        if not self._model.serves(self._request) and not self._loading:
            self._reserve.unplug()
            self._loading = BackgroundLoad(self._request, self._changed.trigger)
        self._reconfigure()

    def _reconfigure(self) -> None:
        if self._model and self._scheduler and self._cameras:
            self._scheduler.configure(self._model, self._settings, time.monotonic())
            self._cameras.subscribe()

    def _adopt(self, model: Model) -> None:
        self._retired = weakref.ref(self._model.predictor) if self._model else None
        self._model, self._refusal = model, None
        if self._stream and not self._scheduler:
            self._stream.use(model.predictor)
        why = f": {model.reason}" if model.reason else ""
        self.get_logger().info(f"running {model.predictor.name} on {model.predictor.device}{why}")

    def _free_memory(self) -> None:
        gc.collect()
        free_device_memory()
        self._reserve.rest()

    def _tick(self) -> None:
        self._reserve.hold_level()
        now = time.monotonic()
        reports = {"model": Report((Condition.INACTIVE if self._model else Condition.UNCONFIGURED).of())}
        if self._scheduler and self._cameras and self._dispatch:
            reports = {"model": self._scheduler.tick(now), **self._cameras.tick(now)}
            reports |= self._dispatch.tick(now, self._settings.target_frame)
        self._trigger.expire(now, reports["model"].finding.sentence)
        if self._refusal and now - self._refusal[1] < REMEMBER_REFUSAL_SECONDS:
            reports["model"] = reports["model"]._replace(finding=self._refusal[0])
        self._diagnostics.update(reports, now)
        if self._outputs:
            self._outputs.explain_missing()
        if self._retired and not self._retired():  # The worker lets go of the last model with its next job.
            self._retired = None
            self._free_memory()
