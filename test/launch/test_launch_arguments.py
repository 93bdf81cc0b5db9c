from pathlib import Path

import pytest

from amsod_ros.config.settings import make_settings
from amsod_ros.launching.arguments import ARGUMENTS, make_plan
from msn_core import InputError
from msn_core.modalities import USUAL_KINDS

ROOT = Path(__file__).parents[2]


def plan(pushed="/", included=False, **passed):
    return make_plan({name: str(value) for name, value in passed.items()}, ROOT / "config", pushed, included)


def test_later_sources_win(tmp_path):
    (tmp_path / "p.yaml").write_text("/**: {ros__parameters: {model: accurate, depth.topic: mine, threshold: 0.7}}")
    values = plan(
        preset="realsense,lepton", params_file=tmp_path / "p.yaml", model="fast", autostart="False"
    ).parameters
    assert [values[name] for name in ("min_area", "thermal.topic", "depth.topic", "model", "autostart")] == [
        0.001,
        "lepton/image_raw",
        "mine",
        "fast",
        False,
    ]


def test_a_models_further_camera_is_active_unless_the_user_lists_others():
    kinds = USUAL_KINDS | {"nir": "other"}
    assert make_settings(plan().parameters, kinds).active_modalities == ("rgb", "depth", "thermal", "nir")
    assert make_settings(plan(active_modalities="[rgb]").parameters, kinds).active_modalities == ("rgb",)


@pytest.mark.parametrize("model", ["auto", "fast", "balanced", "accurate", "/runs/my kitchen/model.safetensors"])
def test_a_model_goes_to_the_node_as_typed(model):
    assert plan(model=model).parameters["model"] == model


@pytest.mark.parametrize(
    ("pushed", "namespace", "expected"),
    [("/", "", "/"), ("/robot", "", "/robot"), ("/robot", "front/", "/robot/front"), ("/robot", "/front", "/front")],
)
def test_a_file_is_read_for_the_nodes_full_name(tmp_path, pushed, namespace, expected):
    (tmp_path / "p.yaml").write_text(
        f"{expected.rstrip('/')}/eyes: {{ros__parameters: {{threshold: 0.7}}}}\n"
        "/rear/eyes: {ros__parameters: {threshold: 0.9}}"
    )
    made = plan(pushed, namespace=namespace, name="eyes", params_file=tmp_path / "p.yaml")
    assert (made.namespace, made.name, made.parameters["threshold"]) == (expected, "eyes", 0.7)


@pytest.mark.parametrize(
    ("preset", "name", "topic"),
    [
        ("realsense", "rgb.topic", "camera/camera/color/image_raw"),
        ("[Realsense, lepton]", "thermal.topic", "lepton/image_raw"),
        ("realsense@/front/d435", "depth.topic", "/front/d435/aligned_depth_to_color/image_raw"),
        ("zed@zed2/node/", "rgb.topic", "zed2/node/rgb/color/rect/image"),
        ("oak@/a,boson@/", "thermal.topic", "/image_raw"),
        ("gazebo@/sim", "depth.topic", "/sim/depth_image"),
    ],
)
def test_presets_follow_the_namespace_unless_the_drivers_is_named(preset, name, topic):
    assert plan(namespace="front", preset=preset).parameters[name] == topic


def test_a_robots_file_with_nothing_for_amsod_is_refused_only_on_the_command_line(tmp_path):
    (tmp_path / "nav2.yaml").write_text("amcl: {ros__parameters: {model: differential}}")
    made = plan(included=True, params_file=tmp_path / "nav2.yaml")
    assert made.parameters == plan().parameters
    assert "sets nothing for /amsod, only for amcl" in made.warnings[0]
    with pytest.raises(InputError, match="sets nothing for /amsod"):
        plan(params_file=tmp_path / "nav2.yaml")


@pytest.mark.parametrize(
    ("name", "value", "fix"),
    [
        ("preset", "kinect", "realsense"),
        ("preset", "realsense@front-left", "letters"),
        ("params_file", "none.yaml", "cannot read none.yaml"),
        ("name", "front/amsod", "letters"),
        ("namespace", "3d", "letters"),
        ("respawn", "maybe", "true, false"),
        ("autostart", "later", "true, false"),
        ("log_level", "loud", "debug, info"),
        ("rviz", "2d", "true, 3d, false"),
    ],
)
def test_a_bad_argument_gets_one_line_with_its_name_and_the_fix(name, value, fix):
    with pytest.raises(InputError, match=rf"^.*{name}.*{fix}.*\Z"):
        make_plan({name: value}, ROOT / "config")


def test_a_misspelt_argument_is_named():
    assert plan(param_file="x", emulate_tty="true").warnings == [
        "ignoring the argument param_file; did you mean params_file?"
    ]


def test_the_log_level_is_for_the_nodes_own_logger():
    assert plan("/robot", log_level="WARNING").ros_arguments == ["--log-level", "robot.amsod:=warn"]


def test_the_manual_lists_every_argument():
    section = (ROOT / "docs/reference.md").read_text().partition("## Launch arguments")[2].partition("\n## ")[0]
    assert [name for name in ARGUMENTS if f"`{name}`" not in section] == []


def test_a_parents_file_that_cannot_be_read_is_refused_and_not_passed_over(tmp_path):
    (tmp_path / "broken.yaml").write_text("/**: {ros__parameters: [")
    for name, cause in (("broken.yaml", "not valid YAML"), ("missing.yaml", "cannot read")):
        with pytest.raises(InputError, match=cause):
            plan(included=True, params_file=tmp_path / name)
