"""A model's predictions for some rows."""

from dataclasses import dataclass

import numpy as np
import torch

from harness.contract import Model
from harness.data.loader import Loader


@dataclass
class Predictions:
    rows: np.ndarray
    probabilities: np.ndarray
    embeddings: np.ndarray | None = None
    inputs: np.ndarray | None = None  # the vectors that the model read
    attention: dict[int, float] | None = None  # mean weight by distance: the attended turn minus the attending


@torch.inference_mode()
def predict(model: Model, loader: Loader, rows: np.ndarray, *, details: bool = False) -> Predictions:
    model.eval()
    probabilities, embeddings, inputs, distances, weights, masks = [], [], [], [], [], []
    for batch, wanted in loader.evaluation(model.unit, rows):
        output = model(batch)
        if output.logits.shape != (len(batch), model.schema.classes):
            raise ValueError(
                f"the model gave logits of shape {tuple(output.logits.shape)} "
                f"for {len(batch)} turns and {model.schema.classes} classes"
            )
        masks.append(wanted)
        probabilities.append(model.probabilities(output.logits.float()))
        if details and output.embedding is not None:
            embeddings.append(output.embedding.float().cpu())
        if details and batch.vectors:
            inputs.append(batch.features.cpu())
        if details and output.attention is not None:
            distances.append(output.attention.edges.source - output.attention.edges.target)
            weights.append(output.attention.weights.float().cpu().numpy())
    mask = np.concatenate(masks)
    found = [torch.cat(parts).cpu().numpy()[mask] if parts else None for parts in (embeddings, inputs)]
    attention = _mean_by(np.concatenate(distances), np.concatenate(weights)) if weights else None
    return Predictions(rows, torch.cat(probabilities).cpu().numpy()[mask], found[0], found[1], attention)


def _mean_by(keys: np.ndarray, values: np.ndarray) -> dict[int, float]:
    distinct, index = np.unique(keys, return_inverse=True)
    return dict(zip(distinct.tolist(), (np.bincount(index, values) / np.bincount(index)).tolist(), strict=True))
