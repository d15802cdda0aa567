"""Bounded memory for a batch that is too large to hold at once.

Such a batch is computed a part at a time. In training only each part's result is kept, and the part is computed
again, with the same random draws, when its gradient is taken. A batch of ordinary size is one part, and pays nothing.
"""

import ctypes
import functools
import platform
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from harness.contract import Attention, Batch, Edges, Output

TURNS = 2000  # more than the authors' batches of IEMOCAP hold


def spans(sizes: np.ndarray, limit: int) -> list[slice]:
    """Runs of consecutive items whose sizes add up to at most `limit`. A larger item is a run by itself."""
    starts, total = [0], 0
    for index, size in enumerate(sizes.tolist()):
        if total and total + size > limit:
            starts.append(index)
            total = 0
        total += size
    return list(map(slice, starts, [*starts[1:], len(sizes)]))


def like_lengths(lengths: np.ndarray, limit: int) -> Iterator[np.ndarray]:
    """The indices of sequences, longest first, in groups that hold at most `limit` once padded."""
    remaining = np.argsort(-lengths, kind="stable")
    while len(remaining):
        chosen, remaining = np.split(remaining, [max(1, limit // lengths[remaining[0]])])
        yield chosen


def recomputed[Result](compute: Callable[[], Result], device: torch.device) -> Result:
    if not torch.is_grad_enabled():
        return compute()
    # torch repeats a GPU's random draws only if one of the arguments lies on it.
    return checkpoint(lambda _: compute(), torch.empty(0, device=device), use_reentrant=False)


def in_parts[Method: Callable[[Any, Batch], Output | Tensor]](turns: int = TURNS) -> Callable[[Method], Method]:
    """For a model's method from a batch to an `Output`, or to a row per turn: at most so many turns at once."""

    def decorate(method: Any) -> Any:
        @functools.wraps(method)
        def bounded(model: Any, batch: Batch) -> Output | Tensor:
            def compute(dialogues: slice) -> Any:
                if model.training:
                    _return_freed_memory()
                return method(model, batch.part(dialogues))

            if len(parts := spans(batch.layout.lengths, turns)) == 1:
                return method(model, batch)
            results = [recomputed(functools.partial(compute, part), batch.layout.device) for part in parts]
            return torch.cat(results) if isinstance(results[0], Tensor) else _joined(results, batch)

        return bounded

    return decorate


def _return_freed_memory() -> None:
    """glibc keeps the holes that a part leaves, too small for the next: gigabytes over a batch of long dialogues."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def _joined(outputs: list[Output], batch: Batch) -> Output:
    """A part's own losses count by its share of the labelled turns."""
    bounds = np.cumsum([0, *(len(output.logits) for output in outputs)])
    whole = Output(torch.cat([output.logits for output in outputs]))
    if embeddings := [output.embedding for output in outputs if output.embedding is not None]:
        whole.embedding = torch.cat(embeddings)
    if batch.targets is not None:
        labelled = batch.targets.host_rows
        shares = (np.diff(np.searchsorted(labelled, bounds)) / len(labelled)).tolist()
        for output, share in zip(outputs, shares, strict=True):
            for name, loss in output.losses.items():
                whole.losses[name] = whole.losses.get(name, 0) + share * loss
    elif attentions := [output.attention for output in outputs if output.attention is not None]:
        edges = [np.stack(each.edges) + start for each, start in zip(attentions, bounds[:-1], strict=True)]
        whole.attention = Attention(Edges(*np.hstack(edges)), torch.cat([each.weights for each in attentions]))
    return whole
