"""What speeds training up on a CPU must not change its results."""

from copy import deepcopy

import pytest
import torch

from msn_core.model.config import ModelConfig
from msn_core.model.decoder import Decoder
from msn_core.training.cpu import WIDE, mix_before_upsampling


@pytest.mark.parametrize("size", [64, 96])
def test_mixing_before_upsampling_gives_the_same_maps_and_gradients(size):
    torch.manual_seed(0)
    widths = {"widths": (4, 4, 8, 8, WIDE), "decoder_widths": (4, WIDE, 8, WIDE)}
    config = ModelConfig(backbone="resnet18", sizes={"rgb": size}, **widths)
    fused = [torch.randn(3, width, side, side) for width, side in zip(config.widths, config.grids, strict=True)]
    plain = Decoder(config)
    mix_before_upsampling(quick := deepcopy(plain))

    def results(decoder):
        maps = decoder(fused)
        return maps, torch.autograd.grad(sum(one.square().mean() for one in maps), list(decoder.parameters()))

    torch.testing.assert_close(results(quick), results(plain), atol=1e-4, rtol=1e-3)
