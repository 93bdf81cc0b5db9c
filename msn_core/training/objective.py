"""The loss (Eq. 8, 17 and 18)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from msn_core.model.layers import resize
from msn_core.model.msn import MSN
from msn_core.training.batches import Batch
from msn_core.training.recipe import Recipe
from msn_core.training.teacher import HintLoss


class Objective(nn.Module):
    """The network and its loss as one module, so that they compile together.

    Eq. 16 gets its missing sigmoid, and Eq. 17 its minus sign. Departure, outside the paper's method:
    each map also has an IoU loss, which keeps small objects from being outweighed by their background.
    """

    def __init__(self, network: MSN, recipe: Recipe, hint_channels: int = 0) -> None:
        super().__init__()
        self.network = network
        self.with_iou = recipe.iou_loss and recipe.method == "tuned"
        self.modality_loss = recipe.modality_loss
        self.hint_loss = HintLoss(recipe.model, hint_channels) if hint_channels else None

    def forward(self, batch: Batch) -> Tensor:
        maps, fused, modality_logits = self.network(batch.cameras, batch.shared)
        losses = []
        for level, logits in enumerate(maps):
            logits = logits.float()
            truth = resize(batch.masks, logits.shape[-1])
            loss = F.binary_cross_entropy_with_logits(logits, truth)
            if self.with_iou:
                # The coarser maps only guide the finest, which is the output.
                loss = (loss + _iou_loss(logits.sigmoid(), truth)) * (0.4 if level else 1)
            losses.append(loss)
        for name, logits in modality_logits.items():
            truth = torch.full((len(logits),), self.network.config.modalities.index(name), device=logits.device)
            losses.append(F.cross_entropy(logits.float(), truth) * self.modality_loss / len(modality_logits))
        if self.hint_loss and batch.hints is not None:
            losses.append(self.hint_loss([level[batch.alone("rgb")] for level in fused], batch.hints))
        return torch.stack(losses).sum()


def _iou_loss(predicted: Tensor, truth: Tensor) -> Tensor:
    both, total = (predicted * truth).mean((1, 2, 3)), (predicted + truth).mean((1, 2, 3))
    slack = 1e-3  # Lets an empty prediction of an empty scene score well.
    return (1 - (both + slack) / (total - both + slack)).mean()
