from pathlib import Path

import pytest

from amsod_ros.config.settings import SPECS, make_settings
from amsod_ros.inputs.guess import Sighting, guess_topics
from amsod_ros.parameter_file import read_parameter_file
from msn_core import InputError

ROOT = Path(__file__).parents[2]


def test_the_shipped_file_and_the_manual_list_every_parameter():
    shipped, defaults = ROOT / "config/msn.yaml", {name: spec.default for name, spec in SPECS.items()}
    assert f"# active_modalities: [{', '.join(defaults.pop('active_modalities'))}]" in shipped.read_text()
    assert read_parameter_file(shipped) == defaults
    manual = (ROOT / "docs/reference.md").read_text()
    for name in SPECS:
        camera, _, rest = name.partition(".")
        assert f"`{name}`" in manual or (camera != "sync" and f"`<camera>.{rest}`" in manual), name


@pytest.mark.parametrize("preset", sorted((ROOT / "config/presets").glob("*.yaml")), ids=lambda path: path.stem)
def test_each_preset_is_valid_and_its_topics_are_recognised(preset):
    values = {name: value for name, value in read_parameter_file(preset).items() if name != "use_sim_time"}
    topics = {name.partition(".")[0]: topic for name, topic in values.items() if name.endswith(".topic")}
    assert all(make_settings(values).cameras[name].topic == topic for name, topic in topics.items())
    assert guess_topics(map(Sighting, topics.values())) == topics


def test_guessing_prefers_raw_and_aligned_and_leaves_out_infrared():
    seen = [
        Sighting("/depth_camera/color/image_raw/compressed", "jpeg"),
        Sighting("/depth_camera/color/image_raw", "rgb8"),
        Sighting("/depth_camera/infra1/image_rect_raw", "mono8"),
        Sighting("/depth_camera/depth/image_rect_raw", "16UC1"),
        Sighting("/depth_camera/aligned_depth_to_color/image_raw", "16UC1"),
        Sighting("/image_raw", "mono16", (160, 122)),
    ]
    assert guess_topics(seen) == {"rgb": seen[1].topic, "depth": seen[4].topic, "thermal": seen[5].topic}


@pytest.mark.parametrize(
    "text",
    [
        "/**:\n  ros__parameters:\n    thermal: {pose: [0, 0.5, 0, 0, 0, 0]}\n",
        "\ufeffamsod:\r\n  ros__parameters:\r\n    thermal.pose: '0 0.5 0 0 0 0'\r\n",
        "/amsod:\n  ros__parameters: {thermal.pose: [0, 5e-1, 0, 0, 0, 0]}\n"
        "/**:\n  ros__parameters: {thermal.pose: []}\n",
        "/**:\n  ros__parameters:\n    thermal: {pose: [0, 0.5, 0, 0, 0, 0]}\n    thermal: {topic: heat}\n",
        "/**/amsod:\n  ros__parameters: {thermal.pose: [0, .5, 0, 0, 0, 0]}\nother:\n  ros__parameters: {speed: 1}\n",
    ],
)
def test_files_as_people_write_them(tmp_path, text):
    (tmp_path / "p.yaml").write_bytes(text.encode())
    assert make_settings(read_parameter_file(tmp_path / "p.yaml")).placements["thermal"].pose == (0, 0.5, 0, 0, 0, 0)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"treshold": 0.5}, "did you mean threshold"),
        ({"threshold": float("nan")}, "from 0 to 1"),
        ({"sync.queue_size": 2.5}, "whole number"),
        ({"sync.policy": "exact"}, "nearest, message_filters"),
        ({"rgb.topic": "my camera"}, "topic name"),
        ({"device": "gpu"}, "auto, cpu, cuda"),
        ({"thermal.pose": [1.0, 2.0]}, "x, y, z, roll"),
        ({"thermal.info_file": "none.yaml"}, "cannot read none.yaml"),
    ],
)
def test_bad_values_name_the_cause(values, cause):
    with pytest.raises(InputError, match=cause):
        make_settings(values)
