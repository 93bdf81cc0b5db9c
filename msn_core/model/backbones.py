"""timm networks, cut into the paper's five levels with a gate after each."""

from collections.abc import Callable
from typing import Any

import timm
import torch
import torch.nn.functional as F
from timm.layers import resample_abs_pos_embed
from torch import Tensor, nn

from msn_core.errors import InputError
from msn_core.model.config import ModelConfig
from msn_core.model.layers import conv_block
from msn_core.model.low_rank import LowRankChange

Gate = Callable[[Tensor], Tensor]


class ConvBackbone(nn.Module):
    """A convolutional network. Gated features feed the next stage; level 1 is the stem before pooling."""

    def __init__(self, name: str, *, pretrained: bool) -> None:
        super().__init__()
        net: Any = timm.create_model(name, pretrained=pretrained)
        if hasattr(net, "layer4"):
            stem = nn.Sequential(net.conv1, net.bn1, net.act1)
            stages = [stem, nn.Sequential(net.maxpool, net.layer1), net.layer2, net.layer3, net.layer4]
        elif hasattr(net, "conv_stem"):
            stages = _mobile_stages(net)
        else:
            raise InputError(f"backbone {name} is not supported; use a timm ResNet, MobileNet, EfficientNet or ViT")
        self.stages = nn.ModuleList(stages).eval()
        self.channels = []
        probe = torch.zeros(1, 3, 32, 32)
        with torch.no_grad():
            for stage in self.stages:
                probe = stage(probe)
                self.channels.append(probe.shape[1])
        self.train()

    def forward(self, image: Tensor, gate: Gate, tokens: Tensor | None = None) -> list[Tensor]:
        levels = []
        for stage in self.stages:
            image = gate(stage(image))
            levels.append(image)
        return levels


def _mobile_stages(net: Any) -> list[nn.Module]:
    """Start a new stage at each block that halves the picture."""
    stages = [[net.conv_stem, net.bn1]]
    for block in net.blocks:
        if any(isinstance(layer, nn.Conv2d) and layer.stride[0] == 2 for layer in block.modules()):
            stages.append([])
        stages[-1].append(block)
    if type(stages[-1][-1][0]).__name__ == "ConvBnAct":
        stages[-1].pop()  # The classifier's wide projection: fusion would only narrow it again.
    return [nn.Sequential(*stage) for stage in stages]


class VitBackbone(nn.Module):
    """A frozen ViT. Adapters on three of its layers give levels 3-5, and a trained stem levels 1-2."""

    def __init__(self, name: str, tuned_blocks: int) -> None:
        super().__init__()
        self.frozen: Any = timm.create_model(name, dynamic_img_size=True).requires_grad_(False)
        if self.frozen.num_prefix_tokens != 1 or self.frozen.no_embed_class:
            raise InputError(f"backbone {name} is not supported; use a ViT with one class token and no registers")
        depth = len(self.frozen.blocks)
        self.layers = [depth // 2 - 1, depth * 3 // 4 - 1, depth - 1]
        if tuned_blocks > depth:
            raise InputError(f"model.tuned_blocks is {tuned_blocks}, but {name} has {depth} blocks")
        tuned = self.frozen.blocks[depth - tuned_blocks :]
        self._tuned = [layer for layer in tuned.modules() if isinstance(layer, nn.Linear)]
        self.channels = [16, 32, 96, 192, 192]
        self.stem = nn.ModuleList([conv_block(3, 16, stride=2), conv_block(16, 32, stride=2)])
        width = self.frozen.embed_dim
        # Levels 4 and 5 read all three layers; level 3 reads the earliest, which keeps the most detail.
        self.adapters = nn.ModuleList(
            [
                conv_block(width, 96, kernel=1),
                conv_block(3 * width, 192, kernel=1),
                conv_block(3 * width, 192, kernel=1),
            ]
        )
        self.changes = nn.ModuleList(LowRankChange(layer) for layer in self._tuned)

    def fold_changes(self) -> None:
        for change, layer in zip(self.changes, self._tuned, strict=True):
            change.fold_into(layer)  # type: ignore[operator]

    def fit_positions(self, config: ModelConfig) -> None:
        """Fit the position embedding to each camera's grid. timm would on each call, with a filter that ONNX lacks."""
        for grid in {side // config.patch for side in config.sizes.values()}:
            positions = resample_abs_pos_embed(self.frozen.pos_embed, [grid, grid])
            self.register_buffer(f"positions_{grid}", positions, persistent=False)

    def tokens(self, image: Tensor) -> Tensor:
        """The three layers, stacked by channel. Training may compute them once and store them."""
        patches = self.frozen.patch_embed(image)
        count, grid = int(patches.shape[0]), int(patches.shape[1])
        tokens = torch.cat([self.frozen.cls_token.expand(count, -1, -1), patches.flatten(1, 2)], 1)
        tokens = tokens + self.get_buffer(f"positions_{grid}")
        kept = []
        for layer, block in enumerate(self.frozen.blocks):
            tokens = block(tokens)
            if layer in self.layers:
                kept.append(self.frozen.norm(tokens)[:, 1:])
        return torch.cat(kept, 2).reshape(count, grid, grid, -1).permute(0, 3, 1, 2)

    def forward(self, image: Tensor, gate: Gate, tokens: Tensor | None = None) -> list[Tensor]:
        tokens = self.tokens(image) if tokens is None else tokens
        first = gate(self.stem[0](image))
        second = gate(self.stem[1](first))
        sources = (tokens[:, : self.frozen.embed_dim], tokens, F.avg_pool2d(tokens, 2))
        return [first, second, *(gate(adapter(source)) for adapter, source in zip(self.adapters, sources, strict=True))]
