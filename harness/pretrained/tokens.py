"""Token ids as an encoder takes them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

MAX_TOKENS = 512


def padded(sequences: Sequence[Sequence[int] | np.ndarray], tokenizer: Any) -> dict[str, np.ndarray]:
    lengths = np.array([len(sequence) for sequence in sequences])
    mask = np.arange(lengths.max(initial=1)) < lengths[:, None]
    ids = np.full(mask.shape, tokenizer.pad_token_id or 0)
    ids[mask] = [token for sequence in sequences for token in sequence]
    return {"input_ids": ids, "attention_mask": mask.astype(np.int64)}


def token_limit(tokenizer: Any) -> int:
    return int(min(tokenizer.model_max_length, MAX_TOKENS))  # a tokenizer with no stated limit reports 1e30
