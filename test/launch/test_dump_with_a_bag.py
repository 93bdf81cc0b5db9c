import pytest

from amsod_ros.parameter_file import read_parameter_file
from amsod_tools.bags.playback import settings_for
from amsod_tools.bags.reader import Bag
from amsod_tools.rehearsal import recording
from msn_core import InputError
from support import bags


def test_a_dump_picks_its_own_rig_from_a_bag_though_a_camera_is_absent(tmp_path):
    shots = [(f"/{rig}/rgb/image_raw", 0.0, bags.scene("rgb", 0)) for rig in ("front", "rear")]
    recording.record(tmp_path / "bag", shots)

    def settings(node):
        topics = "{rgb: {topic: rgb/image_raw}, thermal: {topic: thermal/image_raw}}"
        (tmp_path / "dump.yaml").write_text(f"{node}: {{ros__parameters: {topics}}}")
        return settings_for(Bag(tmp_path / "bag"), read_parameter_file(tmp_path / "dump.yaml"))

    rear = settings("/rear/amsod")
    assert (rear.active_modalities, rear.cameras["rgb"].topic) == (("rgb",), "/rear/rgb/image_raw")
    with pytest.raises(InputError, match="has no /arm/rgb/image_raw"):
        settings("/arm/amsod")
