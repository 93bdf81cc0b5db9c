"""Plain PyTorch in fp32: the reference for the other engines, and the fallback where they cannot run."""

from collections.abc import Callable, Sequence

import torch

from msn_core.model.fusion import Projected
from msn_core.model.layers import resize
from msn_core.model.msn import MSN
from msn_core.sensors.view import Array, View


class EagerEngine:
    def __init__(self, network: MSN, device: str) -> None:
        self._network, self._device = network.eval().to(device), device
        self.description = f"{device} (PyTorch eager, fp32)"

    def encode(self, cameras: Sequence[str], view_of: Callable[[str], View]) -> list[list[Projected]]:
        return [self._encode(name, view_of(name)) for name in cameras]

    @torch.inference_mode()
    def _encode(self, modality: str, view: View) -> list[Projected]:
        pixels = torch.tensor(view.pixels[None], device=self._device)
        coverage = None if view.coverage is None else torch.tensor(view.coverage[None, None], device=self._device)
        return self._network.encode(modality, pixels, coverage)[0]

    @torch.inference_mode()
    def decode(self, features: Sequence[list[Projected]]) -> Array:
        logits = self._network.decode(features)[0]
        return resize(logits, self._network.config.size).sigmoid()[0, 0].cpu().numpy()
