"""The Multiple Information Transformer (eq. 21-23): attention among one node's relation embeddings."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class MIT(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        bound = width**-0.5
        self.linear = nn.Parameter(torch.empty(3, width, width).uniform_(-bound, bound))  # W_Q, W_K, W_V
        self.kernels = nn.Parameter(torch.tensor([0.0, 1.0, 0.0]) + 0.1 * torch.randn(3, 3))

    def matrices(self) -> Tensor:
        """A convolution along the features is linear, so it is applied once to each matrix, not to every node."""
        return (F.pad(self.linear, (1, 1)).unfold(2, 3, 1) * self.kernels[:, None, None]).sum(-1)

    def forward(self, embeddings: Tensor) -> Tensor:
        """[relation, N, d] to [N, d]: the mean over the relations, each having read the others."""
        relations, _, width = embeddings.shape
        w_query, w_key, w_value = self.matrices()
        nodes = embeddings.transpose(0, 1).contiguous()
        scores = nodes @ (w_query @ w_key.T * width**-0.5) @ nodes.mT  # Q Kᵀ / √d
        itself = torch.eye(relations, dtype=torch.bool, device=nodes.device)
        attention = scores.masked_fill(itself, -torch.inf).softmax(-1)
        # The mean of attention·V is the mean attention times the embeddings, times W_V.
        return embeddings.mean(0) + (attention.mean(1)[..., None] * nodes).sum(1) @ w_value
