"""Tokens and frozen word vectors. In both, id 0 is padding."""

import re
from collections.abc import Collection
from pathlib import Path

import numpy as np

from harness import pretrained
from harness.data.dataset import Dataset
from harness.data.feature import save_arrays
from harness.ingest.features import Origin
from harness.support.errors import UserError

MAX_TOKENS = 256  # per turn
WORD = re.compile(r"\w+(?=n't)|n't|'\w+|\w+|[^\w\s]")  # as GloVe's corpus was split: do n't, it 's


def _matrix(sequences: list[list[int]]) -> np.ndarray:
    ids = np.zeros((len(sequences), min(MAX_TOKENS, max(1, *map(len, sequences)))), dtype=np.int32)
    for row, sequence in zip(ids, sequences, strict=True):
        row[: len(sequence)] = sequence[:MAX_TOKENS]
    return ids


def _tokenise(dataset: Dataset, encoder: str) -> np.ndarray:
    tokenizer = pretrained.load(encoder, pretrained.TOKENIZER)
    found = tokenizer(dataset.rows["text"], add_special_tokens=False, split_special_tokens=True)["input_ids"]
    return _matrix([[token + 1 for token in tokens] for tokens in found])


def token_ids(dataset: Dataset, origin: Origin, folder: Path, device: str) -> None:
    ids = _tokenise(dataset, origin.encoder)
    save_arrays(folder, values=ids, present=ids[:, 0] > 0)


def word_vectors(dataset: Dataset, origin: Origin, folder: Path, device: str) -> None:
    """Only the vectors of words that occur are kept. A word that GloVe lacks is a vector of zeros."""
    if Path(origin.encoder).is_file():
        turns = [WORD.findall(text.casefold().replace("’", "'")) for text in dataset.rows["text"]]
        words = {word: index for index, word in enumerate(dict.fromkeys(w for turn in turns for w in turn), 1)}
        ids, table = _matrix([[words[word] for word in turn] for turn in turns]), read_glove(origin.encoder, words)
    else:
        tokens = _tokenise(dataset, origin.encoder)
        used = np.setdiff1d(tokens, [0])
        vectors = pretrained.load(origin.encoder).get_input_embeddings().weight.detach().float().numpy()
        # A transformer normalises its small token vectors itself; here they are given GloVe's scale.
        ids, table = (
            np.searchsorted(used, tokens, side="right").astype(np.int32),
            0.4 * vectors[used - 1] / vectors.std(),
        )
    save_arrays(folder, values=ids, present=ids[:, 0] > 0, table=np.pad(table, ((1, 0), (0, 0))))


def label_vectors(dataset: Dataset, origin: Origin, folder: Path, device: str) -> None:
    """The mean vector of the words in each class's name; zeros if GloVe has none of them."""
    names = [re.findall(r"[^\W_]+", name.casefold()) or [""] for name in dataset.info.classes]
    words = list(dict.fromkeys(word for name in names for word in name))
    table = read_glove(origin.encoder, words)
    values = np.stack([table[[words.index(word) for word in name]].mean(0) for name in names])
    save_arrays(folder, values=values, present=np.ones(len(dataset), dtype=bool))


def read_glove(path: str, words: Collection[str]) -> np.ndarray:
    rows = {word: index for index, word in enumerate(words)}
    table, width = np.zeros((len(rows), 0), dtype=np.float32), 0
    with Path(path).open(encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            word, _, rest = line.strip().partition(" ")
            if not rest or (width and word not in rows) or (number == 1 and rest.isdigit()):  # word2vec's counts
                continue
            cells = rest.split()
            if width and len(cells) > width:  # a few of GloVe's words hold spaces
                continue
            if not width:
                table = np.zeros((len(rows), width := len(cells)), dtype=np.float32)
            try:
                vector = np.array(cells, dtype=np.float32).reshape(width)
            except ValueError:
                vector = np.array([np.nan], dtype=np.float32)
            if not np.isfinite(vector).all():
                raise UserError(f"{path}, line {number}: expected a word and {width} numbers, as in a GloVe file.")
            if word in rows:
                table[rows[word]] = vector
    if not width:
        raise UserError(f"{path} holds no word vectors. Give a GloVe text file.")
    return table
