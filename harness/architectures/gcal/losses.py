"""Balanced cross-entropy (eq. 9), the adversary (eq. 7-8), and the KL term on β (eq. 17)."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def label_weights(shares: Tensor, power: float) -> Tensor:
    """Normalised 1/ω, scaled to a mean of 1. A label that training never shows weighs nothing."""
    inverse = torch.where(shares > 0, shares**-power, 0.0)
    return inverse / inverse.mean()


def balanced_binary_loss(logits: Tensor, flags: Tensor, shares: Tensor, power: float) -> Tensor:
    """Within a label, positives weigh 1 - ω and negatives ω."""
    within = torch.where(flags > 0, 1 - shares, shares) ** power
    return F.binary_cross_entropy_with_logits(logits, flags, weight=within * label_weights(shares, power))


def beta_loss(log_beta: Tensor, labels: Tensor) -> Tensor:
    """KL(normalised labels ‖ β). A sample with no label at all adds nothing."""
    return F.kl_div(log_beta, F.normalize(labels, p=1), reduction="batchmean")


class Discriminator(nn.Module):
    """Sees label vectors alone, and gives the logit of their being true ones."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.mlp = nn.Sequential(nn.Linear(classes, 64), nn.LeakyReLU(0.2), nn.Linear(64, 1))

    def loss(self, true: Tensor, predicted: Tensor) -> Tensor:
        """-log D(true) - log(1 - D(predicted))."""
        return F.softplus(-self.mlp(true)).mean() + F.softplus(self.mlp(predicted.detach())).mean()

    def generator_loss(self, predicted: Tensor) -> Tensor:
        """-log D(predicted)."""
        return F.softplus(-self.mlp(predicted)).mean()
