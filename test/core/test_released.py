"""What a release wrote must open in every later release."""

import json
import zlib

import pytest
from safetensors.numpy import save_file

from msn_core.data.sets import open_set
from msn_core.modalities import CAMERAS
from msn_core.model.checkpoint import Checkpoint
from msn_core.model.msn import MSN
from msn_core.model.weights import own_tensors

OPTIONS = {"switch": "full", "fusion": "channel", "attention_scale": "pixels", "multi_stream": False}
FAST = {
    "backbone": "mobilenetv4_conv_small.e2400_r224_in1k",
    "sizes": {"rgb": 224, "depth": 128, "thermal": 160},
    "widths": [8, 16, 32, 64, 96],
    "decoder_widths": [8, 16, 32, 64],
    "attention_grid": 7,
}
LARGER = {"sizes": {"rgb": 256, "depth": 160, "thermal": 224}, "attention_grid": 8, "largest_grid": 64}
ACCURATE = {
    "backbone": "vit_small_patch14_dinov2.lvd142m",
    "sizes": {"rgb": 336, "depth": 224, "thermal": 280},
    "widths": [8, 16, 48, 96, 64],
    "decoder_widths": [8, 16, 48, 96],
    "attention_grid": 12,
}


# The checksums are of the names and shapes in the files that each release shipped.
RELEASED = {
    "fast 0.1": (FAST, 2565127252),
    "accurate 0.1": (ACCURATE, 323054239),
    "fast 0.2": (FAST | {"context_blocks": 2}, 2156233118),
    "accurate 0.2": (ACCURATE | {"context_blocks": 2, "widths": [8, 16, 48, 96, 128]}, 2060936763),
    "fast 0.3": (FAST | LARGER | {"context_blocks": 4}, 1566776997),
    "fast 0.4": (
        FAST | {"sizes": {"rgb": 224, "depth": 160, "thermal": 224}, "largest_grid": 56, "context_blocks": 4},
        910330948,
    ),
    "accurate 0.3 and 0.4": (
        ACCURATE | {"context_blocks": 2, "widths": [8, 16, 48, 96, 128], "tuned_blocks": 6},
        1092825399,
    ),
}


@pytest.mark.parametrize(("config", "checksum"), RELEASED.values(), ids=RELEASED)
def test_a_checkpoints_description_gives_the_network_that_its_tensors_fit(tmp_path, config, checksum):
    about = {"format": 1, "preparation": 1, "config": config | OPTIONS, "accuracy": {}, "backbone_sha256": ""}
    save_file({}, tmp_path / "model.safetensors", {"amsod": json.dumps(about)})
    tensors = own_tensors(MSN(Checkpoint.open(tmp_path / "model.safetensors").config))
    assert zlib.crc32(repr(sorted((name, value.shape) for name, value in tensors.items())).encode()) == checksum


def test_a_manifest_opens(tmp_path):
    (tmp_path / "manifest.json").write_text(
        '{"format": 1, "depth_near": "dark", "scenes": {"a": {"depth": "D/a.bmp", "mask": "GT/a.png"}}}'
    )
    data = open_set(tmp_path, CAMERAS)
    assert data.near_dark
    assert data.scenes == {"a": {"depth": tmp_path / "D/a.bmp", "mask": tmp_path / "GT/a.png"}}
