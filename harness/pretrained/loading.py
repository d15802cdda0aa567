"""Load a model or its tokenizer. Where transformers would make up what the files lack, refuse."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness.pretrained import hub, quiet
from harness.pretrained.folders import locate, weight_files
from harness.pretrained.tokens import token_limit
from harness.support.console import waiting
from harness.support.errors import UserError, some
from harness.support.files import read_json

TOKENIZER, TAGGER = "AutoTokenizer", "AutoModelForTokenClassification"
# Weights that no hidden state depends on: BERT's pooler, wav2vec 2.0's mask for pretraining, and T5's decoder.
UNUSED = re.compile(r"(^|\.)(pooler\.|masked_spec_embed$|num_batches_tracked$)|^decoder\.")
FILLED = 0.9  # of a model's table of tokens, at the least


class _FilesError(Exception):
    """Files are missing or damaged, which a download may mend."""


def load(name: str, kind: str = "AutoModel", **options: Any) -> Any:
    """`transformers.<kind>.from_pretrained`, from disk, checked, and without its chatter."""
    folder = locate(name)
    config = read_json(folder / "config.json")
    if "pretrained_cfg" in config:
        raise UserError(f"{name} is a timm model. Use one for transformers, such as microsoft/resnet-50.")
    with waiting(f"Loading {name}"), quiet.transformers():
        if kind == TOKENIZER:
            return _mended(name, lambda: _tokenizer(folder, config, options))
        loaded = _mended(name, lambda: _read(folder, kind, options))
    if not isinstance(loaded, tuple):
        return loaded
    model, report = loaded
    _check_model(name, kind, model, report["missing_keys"])
    return model


def preprocessor(name: str) -> dict[str, Any]:
    """How an image encoder wants its pictures."""
    path = locate(name) / "preprocessor_config.json"

    def read() -> dict[str, Any]:
        try:
            return read_json(path)
        except (OSError, ValueError) as error:
            raise _FilesError(f"its {path.name} is missing or damaged") from error

    return _mended(name, read)


def _mended[Loaded](name: str, read: Callable[[], Loaded]) -> Loaded:
    try:
        if not Path(name).is_dir():
            try:
                return read()
            except _FilesError as error:
                hub.complete(name, str(error))
        return read()
    except _FilesError as error:
        raise UserError(f"Cannot load {name!r}: {error}. Save or copy it again, whole, or choose another.") from error


def _read(folder: Path, kind: str, options: dict[str, Any]) -> Any:
    """What was loaded; for a model, together with a report on its weights."""
    import safetensors
    import transformers

    if "Model" in kind or "For" in kind:
        options = options | {"output_loading_info": True}
    try:
        return getattr(transformers, kind).from_pretrained(
            folder, local_files_only=True, trust_remote_code=False, **options
        )
    except MemoryError:
        raise
    except ImportError as error:
        raise UserError(f"Cannot load {folder}: {hub.first_line(error)}. Install that, or choose another.") from error
    except safetensors.SafetensorError as error:
        raise _FilesError(f"{some(path.name for path in weight_files(folder))} is truncated or damaged") from error
    except Exception as error:  # torch, tokenizers and SentencePiece each have their own for a damaged file
        part = "tokenizer" if kind == TOKENIZER else "model"
        raise _FilesError(f"its {part} cannot be read ({hub.first_line(error)})") from error


def _tokenizer(folder: Path, config: dict[str, Any], options: dict[str, Any]) -> Any:
    tokenizer = _read(folder, TOKENIZER, options)
    names = tokenizer.vocab_files_names
    needed = [names[key] for key in ("vocab_file", "merges_file") if key in names]
    lacks_files = not (folder / "tokenizer.json").exists() and not all((folder / file).exists() for file in needed)
    # Without its files a tokenizer is built all the same, and can be saved: it then knows no word.
    if lacks_files or len(tokenizer) - len({*tokenizer.added_tokens_decoder, *tokenizer.all_special_ids}) < 2:
        raise _FilesError("it lacks its tokenizer's vocabulary, so it could not tell one word from another")
    _check_vocabulary(tokenizer, folder, config.get("vocab_size"))
    if 0 < (positions := config.get("max_position_embeddings") or 0) < token_limit(tokenizer):
        tokenizer.model_max_length = positions - 2  # RoBERTa and its kin keep two for padding
    return tokenizer


def _check_vocabulary(tokenizer: Any, folder: Path, size: int | None) -> None:
    """`size` is that of the model's table, which may be padded."""
    special = set(tokenizer.all_special_ids)
    words = {word: number for word, number in tokenizer.get_vocab().items() if number not in special}
    if size and max(words.values()) >= size:
        raise _FilesError(f"its tokenizer has more tokens than the {size:,} that the model knows")
    is_plain_list = (folder / "vocab.txt").exists() and not (folder / "tokenizer.json").exists()
    if size and is_plain_list and len(tokenizer) < FILLED * size:
        raise _FilesError(f"its vocabulary is truncated: it has {len(tokenizer):,} of {size:,} tokens")
    assumes_lower = not (folder / "tokenizer_config.json").exists() and getattr(tokenizer, "do_lower_case", False)
    if assumes_lower and sum(word.istitle() for word in words) > (1 - FILLED) * len(words):
        raise _FilesError("it lacks tokenizer_config.json, so its cased vocabulary would be read in lower case")


def _check_model(name: str, kind: str, model: Any, missing: set[str]) -> None:
    lacking = sorted(key for key in missing if not UNUSED.search(key))
    # A classifier of whole sentences has weights that fit a tagger's head, but no tag for "outside any name".
    if kind == TAGGER and "O" not in model.config.id2label.values():
        raise UserError(f"{name} was not trained to tag names. Give --entity-model one such as dslim/bert-base-NER.")
    if lacking:
        raise UserError(
            f"{name} lacks the weights {some(lacking, 3)}, which would be random. Save it again, or choose another."
        )
