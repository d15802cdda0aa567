"""Event relations: which turns of a dialogue share an entity, a location or a keyword."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse

KINDS = ("entity", "location", "keyword")
KEYWORDS_PER_TURN = 5
COMMON_SHARE, COMMON_FLOOR = 0.01, 5  # a word in more training turns than both of these is no keyword


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]{3,}(?:['’]\w+)?", text.casefold())


def keyword_weights(texts: Sequence[str]) -> dict[str, float]:
    """Inverse document frequencies, 0 for common words. The key "" holds the weight of an unseen word."""
    counts = Counter(word for text in texts for word in set(_words(text)))
    limit = max(COMMON_FLOOR, COMMON_SHARE * len(texts))
    return {
        word: float(np.log((1 + len(texts)) / (1 + count))) if count <= limit else 0.0
        for word, count in sorted((dict(counts) | {"": 0}).items())
    }


def keywords(text: str, weights: dict[str, float]) -> list[str]:
    """The turn's words of highest tf-idf, as events."""
    scores = {word: count * weights.get(word, weights[""]) for word, count in Counter(_words(text)).items()}
    ranked = sorted((word for word in scores if scores[word]), key=lambda word: -scores[word])
    return [f"keyword:{word}" for word in ranked[:KEYWORDS_PER_TURN]]


def shared_elements(events: Sequence[Iterable[str]], dialogue: np.ndarray) -> list[sparse.csr_array]:
    """Per kind, A·Aᵀ without its diagonal, where A is the incidence of turns and a dialogue's elements."""
    elements: dict[tuple[int, str], int] = {}
    incidences: dict[str, list[tuple[int, int]]] = {kind: [] for kind in KINDS}
    for row, (items, owner) in enumerate(zip(events, dialogue.tolist(), strict=True)):
        for item in items:
            column = elements.setdefault((owner, item), len(elements))
            incidences[item.partition(":")[0]].append((row, column))
    graphs = []
    for pairs in incidences.values():
        rows, columns = np.array(pairs, dtype=np.int64).reshape(-1, 2).T
        ones = np.ones(len(rows), dtype=np.float32)
        incidence = sparse.csr_array((ones, (rows, columns)), shape=(len(events), len(elements) + 1))
        product = incidence @ incidence.T
        graph = sparse.csr_array(sparse.triu(product, 1) + sparse.tril(product, -1))
        graph.sort_indices()
        graphs.append(graph)
    return graphs
