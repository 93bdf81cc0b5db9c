import pytest

from amsod_ros.parameter_file import parameters_for_node, read_parameter_file
from msn_core import InputError

DUMP = """\
{node}:
  ros__parameters:
    depth:
      topic: /d435/depth
    qos_overrides:
      /parameter_events:
        publisher:
          depth: 1000
    rgb:
      topic: camera/image
    start_type_description_service: true
    threshold: 0.7
    use_sim_time: false

"""


@pytest.fixture
def file(tmp_path):
    """A file whose sections each set `threshold` to their own number, counting from 1."""

    def write(*keys):
        sections = (f"{key}:\n    ros__parameters: {{threshold: {number}}}\n" for number, key in enumerate(keys, 1))
        (tmp_path / "p.yaml").write_text("".join(sections))
        return tmp_path / "p.yaml"

    return write


@pytest.mark.parametrize(
    ("node", "topic"),
    [("/amsod", "camera/image"), ("/robot/front/amsod", "/robot/front/camera/image"), ("/a/eyes", "/a/camera/image")],
)
def test_a_dump_gives_the_nodes_settings_and_its_real_topics(tmp_path, node, topic):
    (tmp_path / "dump.yaml").write_text(DUMP.format(node=node))
    expected = {"depth.topic": "/d435/depth", "rgb.topic": topic, "threshold": 0.7}
    assert read_parameter_file(tmp_path / "dump.yaml") == expected
    assert "qos_overrides./parameter_events.publisher.depth" in parameters_for_node(tmp_path / "dump.yaml", node)


@pytest.mark.parametrize(
    ("keys", "winner"),
    [
        (["/front/amsod", "/**", "/front/amcl"], 1),
        (["/**", "amcl"], 1),
        (["amcl", "front:\n  amsod"], 2),
        (["/**/amsod", "/front/amsod"], 2),
        (["/*/amsod", "amcl"], 1),
        (["/front/**"], 1),
    ],
)
def test_a_command_finds_amsod_in_a_robots_file(file, keys, winner):
    assert read_parameter_file(file(*keys)) == {"threshold": winner}


@pytest.mark.parametrize("first", ["/front/amsod", "/amsod"])
def test_a_command_does_not_choose_between_two_nodes(file, first):
    with pytest.raises(InputError, match=f"{first} and /rear/amsod"):
        read_parameter_file(file(first, "/rear/amsod"))


@pytest.mark.parametrize(
    ("keys", "winner"),
    [
        (["/robot/front/amsod", "/**/amsod", "/robot/rear/amsod"], 1),
        (["/**", "/*/amsod", "/*"], 1),
        (["/robot/*/amsod", "/amsod"], 1),
        (["amsod", "/**"], 1),
        (["robot/front/amsod", "amsod"], 1),
    ],
)
def test_a_node_takes_the_section_that_names_it_best(file, keys, winner):
    assert parameters_for_node(file(*keys), "/robot/front/amsod") == {"threshold": winner}
