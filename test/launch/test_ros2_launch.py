"""These run the real `ros2 launch`, so they need amsod_ros built with colcon and sourced."""

import os
import re
import signal
import subprocess
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import psutil
import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import GetParameters

from amsod_ros.parameter_file import parameters_for_node
from amsod_tools.rehearsal.player import Player
from amsod_tools.rehearsal.probe import Probe, wait_for
from support.robot import camera

pytestmark = pytest.mark.ros_package("launch_ros")

ROOT = Path(__file__).parents[2]
OURS = "$(find-pkg-share amsod_ros)/launch/msn.launch.py"
TOP = ("amsod_ros", "msn.launch.py")
# Each has values of its own under our names, includes us twice, and then prints those values.
PARENTS = {
    "xml": f"""<launch>
  <arg name="model" default="waffle"/> <arg name="params_file" default="nav2.yaml"/> <arg name="name" default="bot"/>
  <arg name="use_sim_time" default="true"/>
  <include file="{OURS}"><arg name="namespace" value="front"/><arg name="model" value="accurate"/>
    <arg name="preset" value="oak"/></include>
  <group><push-ros-namespace namespace="rear"/><include file="{OURS}"/></group>
  <arg name="preset" default="mine"/>
  <executable cmd="echo parent $(var model) $(var params_file) $(var preset)" output="screen"/>
</launch>""",
    "yaml": f"""launch:
- arg: {{name: model, default: waffle}}
- arg: {{name: params_file, default: nav2.yaml}}
- arg: {{name: use_sim_time, default: "true"}}
- include:
    file: {OURS}
    arg: [{{name: namespace, value: front}}, {{name: model, value: accurate}}, {{name: preset, value: oak}}]
- include: {{file: "{OURS}", arg: [{{name: namespace, value: rear}}]}}
- arg: {{name: preset, default: mine}}
- executable: {{cmd: "echo parent $(var model) $(var params_file) $(var preset)", output: screen}}
""",
    "py": """
from launch import LaunchDescription
from launch.actions import *
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration as Value
from launch_ros.actions import PushRosNamespace
from launch_ros.substitutions import FindPackageShare

def generate_launch_description():
    ours = PythonLaunchDescriptionSource([FindPackageShare("amsod_ros"), "/launch/msn.launch.py"])
    mine = {"model": "waffle", "params_file": "nav2.yaml", "namespace": "rear", "use_sim_time": "true"}
    front = {"namespace": "front", "model": "accurate", "preset": "oak"}
    return LaunchDescription([
        *(DeclareLaunchArgument(name, default_value=value) for name, value in mine.items()),
        OpaqueFunction(function=lambda _: [IncludeLaunchDescription(ours, launch_arguments=front.items())]),
        DeclareLaunchArgument("preset", default_value="mine"),
        ExecuteProcess(cmd=["echo", "parent", *map(Value, ["model", "params_file", "preset"])], output="screen"),
        PushRosNamespace(Value("namespace")),
        TimerAction(period=0.1, actions=[IncludeLaunchDescription(ours)]),
    ])
""",
}


class Launch:
    def __init__(self, log, arguments):
        self._log = log
        with log.open("w") as output:
            command = ["ros2", "launch", *map(str, arguments)]
            self.child = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True)

    @property
    def log(self):
        return self._log.read_text()

    def process(self, argument):
        """The running child with this argument."""
        for child in psutil.Process(self.child.pid).children():
            with suppress(psutil.NoSuchProcess):
                if argument in child.cmdline():
                    return child
        return None

    def close(self):
        if self.child.poll() is None:
            os.killpg(self.child.pid, signal.SIGINT)
        self.child.wait(20)
        print(self.log)


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.fixture
def launch(tmp_path, cleanup):
    from ament_index_python.packages import get_packages_with_prefixes

    if "amsod_ros" not in get_packages_with_prefixes():
        pytest.skip("amsod_ros is not built with colcon and sourced")
    return lambda *arguments: cleanup(Launch(tmp_path / "launch.log", arguments))


@pytest.fixture
def rig(cleanup):
    """A probe in a namespace, with cameras on these topics."""

    def start(namespace, **topics):
        probe = cleanup(Probe(namespace))
        cleanup(Player(probe.node, [camera(name, 10, topic=topic) for name, topic in topics.items()]))
        return probe

    return start


@pytest.mark.parametrize("kind", PARENTS)
def test_each_include_gets_its_own_settings_and_the_parent_keeps_its_own(launch, tmp_path, kind):
    (tmp_path / f"robot.launch.{kind}").write_text(PARENTS[kind])
    # With this prefix, each node's command is printed instead of run.
    run = launch("--launch-prefix", "echo", tmp_path / f"robot.launch.{kind}")
    assert run.child.wait(60) == 0
    commands = re.findall(r"__node:=amsod -r __ns:=(\S+) --params-file (\S+)", run.log)
    nodes = {namespace: parameters_for_node(Path(path), f"{namespace}/amsod") for namespace, path in commands}
    defaults = parameters_for_node(ROOT / "config/msn.yaml", "/amsod")
    assert {name: (values["model"], values["rgb.topic"], values["use_sim_time"]) for name, values in nodes.items()} == {
        "/front": ("accurate", "oak/rgb/image_raw", True),
        "/rear": (defaults["model"], "rgb/image_raw", True),
    }
    assert "parent waffle nav2.yaml mine" in run.log
    assert re.search("not using the parent's .*params_file, model", run.log)


def test_a_bad_argument_ends_the_top_launch_file_but_not_a_parent(launch, tmp_path):
    top = launch(*TOP, "preset:=kinect")
    assert top.child.wait(60) == 1 and top.log.count("preset:=kinect is not known") == 1
    (tmp_path / "robot.launch.xml").write_text(PARENTS["xml"].replace("oak", "kinect"))
    parent = launch("--launch-prefix", "echo", tmp_path / "robot.launch.xml")
    assert parent.child.wait(60) == 0 and "not started: preset:=kinect" in parent.log and "__ns:=/rear" in parent.log


def test_the_top_launch_file_fails_with_its_node(launch):
    run = launch(*TOP, "model:=none.safetensors")
    assert run.child.wait(60) == 1 and "none.safetensors" in run.log and "Traceback" not in run.log


def test_presets_a_file_and_arguments_reach_the_node(launch, rig, tmp_path):
    (tmp_path / "mine.yaml").write_text("/**/amsod:\n  ros__parameters: {threshold: 0.7, active_modalities: [depth]}")
    probe = rig("arm", rgb="camera/camera/color/image_raw", thermal="/heat/image_raw")
    arguments = ["preset:=realsense,lepton@/heat", f"params_file:={tmp_path}/mine.yaml", "namespace:=arm"]
    run = launch(*TOP, *arguments, "active_modalities:=[rgb,thermal]", "model:=fast")
    probe.next_status("rgb,thermal", timeout=60)
    assert probe.call(GetParameters, "get_parameters", names=["threshold"]).values[0].double_value == 0.7
    command = [
        "ros2",
        "param",
        "set",
        "--no-daemon",
        "--spin-time",
        "3",
        "/arm/amsod",
        "active_modalities",
        "[thermal]",
    ]
    subprocess.run(command, check=True)
    probe.next_status("thermal")
    run.close()
    assert run.child.returncode == 0


def test_a_lifecycle_manager_drives_a_node_that_respawns(launch, rig):
    probe = rig("", rgb="rgb/image_raw")
    run = launch(*TOP, "autostart:=false", "respawn:=true", "model:=fast", "log_level:=warn")
    assert probe.call(GetState, "get_state", 60).current_state.label == "unconfigured"
    for step in (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE):
        assert probe.call(ChangeState, "change_state", 60, transition=Transition(id=step)).success
    probe.next_status("rgb")
    assert not re.search(r"\[INFO\] \[[\d.]+\] \[amsod\]", run.log)
    first = run.process("__node:=amsod")
    first.kill()
    wait_for(lambda: run.process("__node:=amsod") not in (None, first), 10, "a new node")


def test_the_manuals_two_camera_robot_outlives_one_of_its_nodes(launch, rig, tmp_path):
    manual = (ROOT / "docs/robot.md").read_text()
    (tmp_path / "robot.launch.xml").write_text(re.search(r"```xml\n(.*?)```", manual, re.S)[1])
    (tmp_path / "robot.yaml").write_text(re.search(r"```yaml\n(.*?)```", manual, re.S)[1])
    front, rear = rig("front", rgb="camera/color/image_raw"), rig("rear", rgb="oak/rgb/image_raw")
    run = launch(tmp_path / "robot.launch.xml")
    for probe, threshold in ((front, 0.6), (rear, 0.5)):
        probe.next_status("rgb", timeout=120)
        assert probe.call(GetParameters, "get_parameters", names=["threshold"]).values[0].double_value == threshold
    run.process("__ns:=/front").kill()
    wait_for(lambda: "process has died" in run.log, 10, "launch to notice")
    rear.collect(2)
    rear.next_status("rgb")
    assert run.child.poll() is None
