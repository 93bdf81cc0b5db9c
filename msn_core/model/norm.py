"""Batch norm for a backbone that several modalities share."""

from copy import deepcopy

from torch import Tensor, nn


class ModalityNorm(nn.Module):
    """One batch norm for each modality, of which `active` is used.

    The paper shares its batch norms. They would train on one modality's statistics at a time and infer
    on a blend of them. Separate ones cost nothing at inference, where they fold into the convolutions.
    """

    def __init__(self, norm: nn.Module, modalities: int) -> None:
        super().__init__()
        self.norms = nn.ModuleList(deepcopy(norm) for _ in range(modalities))
        self.active = 0

    def forward(self, features: Tensor) -> Tensor:
        return self.norms[self.active](features)


def split_norms(module: nn.Module, modalities: int) -> list[ModalityNorm]:
    """Replace every batch norm below `module` with a ModalityNorm, and return those."""
    found = []
    for name, child in module.named_children():
        if isinstance(child, nn.BatchNorm2d):
            found.append(ModalityNorm(child, modalities))
            setattr(module, name, found[-1])
        else:
            found += split_norms(child, modalities)
    return found
