"""A node in its own process, cameras to feed it, and a probe to watch it."""

import json
import os
import time
from functools import cache
from pathlib import Path

import psutil
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import GetParameters
from rclpy.parameter import parameter_value_to_python
from sensor_msgs.msg import Image

from amsod_ros.config.settings import SPECS
from amsod_ros.inputs.decode import decode_raw, stamp_seconds
from amsod_tools.rehearsal.player import Camera, Player
from amsod_tools.rehearsal.probe import Probe, wait_for
from amsod_tools.rehearsal.processes import Process
from support import scenes

OK, WARN, ERROR = b"\x00", b"\x01", b"\x02"


@cache
def _noisy(name, variant):
    return scenes.picture(name, scenes.disc((160, 120) if name == "thermal" else scenes.SIZE), variant)


def camera(name, rate=30, **options):
    """A camera on its default topic that shows a disc, with new noise in each frame."""
    options.setdefault("picture", lambda seconds: _noisy(name, round(seconds * rate) % 7))
    return Camera(options.pop("topic", f"{name}/image_raw"), rate=rate, **options)


def three_cameras(thermal_rate=9):
    return camera("rgb"), camera("depth"), camera("thermal", thermal_rate)


class Robot:
    def __init__(self, folder, *arguments, namespace="", **control):
        self._control = folder / "control.json"
        self.control(**control)
        environment = {
            "AMSOD_TEST_CONTROL": str(self._control),
            "PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")]),
        }
        remap = ["-r", f"__ns:=/{namespace}"]
        self.probe = Probe(namespace)
        self.masks = self.probe.listen(Image, "saliency/mask", keep=60)
        self._name = f"{namespace}/amsod".lstrip("/")
        self._players, self._log_start = [], 0
        self._own_subscriptions = list(self.probe.node.subscriptions)
        self.process = Process("support.instrumented_node", ["--ros-args", *remap, *arguments], environment)
        try:
            self.get("model", timeout=120)
        except BaseException:
            print(self.log)
            self.close()
            raise

    def reset(self):
        """As it was at the start, without loading the model again."""
        self.stop_cameras()
        self.control()
        for subscription in list(self.probe.node.subscriptions):
            if subscription not in self._own_subscriptions:
                self.probe.node.destroy_subscription(subscription)
        assert self.transition("deactivate")
        self.set({name: spec.default for name, spec in SPECS.items()} | {"use_sim_time": False})
        self._control.with_suffix(".sets").write_text("")
        self._log_start = len(self.process.log)
        assert self.transition("activate")
        for seen in (self.probe.statuses, self.probe.diagnostics, self.masks):
            seen.clear()

    def close(self):
        self.stop_cameras()
        self.probe.close()
        self.process.stop()

    def play(self, *cameras):
        self._players.append(Player(self.probe.node, cameras))
        return self._players[-1]

    def stop_cameras(self):
        while self._players:
            player = self._players.pop()
            player.close()
            assert player.error is None

    def control(self, **control):
        self._control.with_suffix(".new").write_text(json.dumps(control))
        self._control.with_suffix(".new").replace(self._control)

    def set(self, values):
        result = self.probe.set(values)
        assert result.successful, result.reason

    def get(self, name, timeout=10):
        return parameter_value_to_python(
            self.probe.call(GetParameters, "get_parameters", timeout, names=[name]).values[0]
        )

    def transition(self, label):
        number = getattr(Transition, f"TRANSITION_{label.upper()}")
        return self.probe.call(ChangeState, "change_state", 60, transition=Transition(id=number)).success

    def next_mask(self):
        """The first mask of a frame taken from now on."""
        now = time.time()
        fresh = lambda: next((m for m in self.masks.copy() if stamp_seconds(m.header) > now), None)  # noqa: E731
        return decode_raw(wait_for(fresh, 5, "a new mask"))

    def report(self, part, level=None, containing="", timeout=5):
        """Wait until the newest diagnostics of a camera, or of the model, are as described."""

        def newest():
            statuses = (s for message in reversed(self.probe.diagnostics.copy()) for s in message.status)
            status = next((s for s in statuses if s.name == f"{self._name}: {part}"), None)
            return status if status and level in (None, status.level) and containing in status.message else None

        return wait_for(newest, timeout, f"{part} to report {containing!r}")

    def figures(self, part):
        self.probe.diagnostics.clear()
        return {pair.key: pair.value for pair in self.report(part).values}

    @property
    def log(self):
        return self.process.log[self._log_start :]

    @property
    def sets(self):
        return [json.loads(line) for line in self._control.with_suffix(".sets").read_text().split("\n")[:-1]]

    @property
    def megabytes(self):
        return psutil.Process(self.process.child.pid).memory_info().rss / 2**20
