"""Fine-tuning that fits a small file (LoRA; Hu et al., ICLR 2022)."""

import torch
from torch import Tensor, nn

RANK = 16


class LowRankChange(nn.Module):
    """Adds a trained product of two thin matrices to a frozen linear layer. It starts at zero."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.down = nn.Linear(layer.in_features, RANK, bias=False)
        self.up = nn.Linear(RANK, layer.out_features, bias=False)
        nn.init.zeros_(self.up.weight)
        self._hook = layer.register_forward_hook(self._add)

    def _add(self, layer: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
        return output + self.up(self.down(inputs[0]))

    @torch.no_grad()
    def fold_into(self, layer: nn.Linear) -> None:
        """Make the change part of the layer's own weights, where it costs nothing to run."""
        layer.weight += self.up.weight @ self.down.weight
        self._hook.remove()
