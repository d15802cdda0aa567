"""What each row was given and what befell it, and the table that lists it all."""

import statistics
from enum import StrEnum

from harness.analysis.results import Result, Results
from harness.analysis.tables.table import Table, cells
from harness.analysis.wording import counted, listing, sentence
from harness.data.feature import Recipe
from harness.specs.inputs import STORED
from harness.study.records import RowRecord
from harness.study.selection import RANDOM_TRIALS

INPUT_NAMES = {
    "words": "word vectors",
    "maps": "feature maps",
    "label_vectors": "label vectors",
    "transcript": "the transcript",
}
NO_SEARCH = "no search"
LAYERS = {"mean": "mean of layers", "last": "last layer"}
CONTEXTS = {"none": "no context", "past": "earlier turns as context", "dialogue": "whole dialogue as context"}


class Kind(StrEnum):
    """Of a fact about a row. Its value stands for all facts of the kind, and like them completes "The model ..."."""

    LATER = "sees later turns"
    SEARCH = "had another search budget"
    INPUTS = "read other inputs"
    CHANGED = "ran with other settings or epochs"
    FORM = "ran in a limited or special form"
    TUNED = "read a text encoder that was fine-tuned once, whose variance the spread leaves out"
    STORED = "read the file's stored text features, which may have been fitted to training labels"
    REBUILT = "was reconstructed without the authors' code"
    PROTOCOL = "ran under another version of the harness's protocol"
    GAPS = "lacked an input for some samples"
    FAILED = "failed in some runs"
    COLLAPSED = "gave one answer to every sample in some runs"
    UNVARIED = "gave the very same outputs on every seed"
    FORGETS = "could not be restored from a checkpoint"
    UNTESTED = "had too few seeds or samples for a significance test"


def short(name: str) -> str:
    """A pretrained model or a file, without its owner or folder."""
    return name.rstrip("/").rpartition("/")[2]


def _without_folders(note: str) -> str:
    return " ".join(short(word) if "/" in word else word for word in note.split())


def budget(record: RowRecord) -> str:
    if not record.trials:
        return NO_SEARCH
    guided = record.sampler == "tpe" and record.trials - record.lag >= RANDOM_TRIALS  # as many as the last trial knew
    trials = counted(record.trials, "TPE trial" if guided else "random trial")
    trials += "" if record.prune else " without pruning"
    confirming = record.confirmation_runs
    return f"{trials} and up to {counted(confirming, 'confirmation run')}" if confirming else trials


def encoder_name(recipe: Recipe) -> str:
    if recipe.tuned_from:
        return f"fine-tuned {short(recipe.tuned_from)}"
    return "as given" if recipe.encoder == STORED else short(recipe.encoder).replace(",", ", ")


def _source(recipe: Recipe, results: Results) -> str:
    parts = [encoder_name(recipe)]
    if recipe.name == "text" and recipe.encoder != STORED:
        parts.append(LAYERS.get(recipe.layers, f"layer {recipe.layers}"))
        parts += [CONTEXTS[recipe.context]] if results.info.conversational else []
    return ", ".join(parts)


def inputs(record: RowRecord, results: Results) -> str:
    by_source: dict[str, list[str]] = {}
    for name in record.inputs:
        source = _source(record.features[name], results) if name in record.features else ""
        # Two sets of features can go by one name, as when a table's feature columns were changed between sweeps.
        readers = [r.row.record for r in results.finished if name in r.row.record.features]
        namesakes = [other for other in readers if source == _source(other.features[name], results)]
        if len({other.features[name].precision for other in namesakes}) > 1:
            precision = record.features[name].precision
            source += f", {precision}"
            namesakes = [other for other in namesakes if other.features[name].precision == precision]
        if len({other.feature_keys[name] for other in namesakes}) > 1:
            source += f", version {record.feature_keys[name][-6:]}"
        by_source.setdefault(source, []).append(INPUT_NAMES.get(name, name))
    return listing([listing(names) + (f" ({source})" if source else "") for source, names in by_source.items()])


def _later_turns(results: Results, record: RowRecord) -> list[str]:
    """Through what the row sees them."""
    ways = {
        "model": record.card.sees_later_turns,
        "features": any(recipe.context == "dialogue" for recipe in record.features.values()),
    }
    return [way for way, sees in ways.items() if sees and results.info.conversational]


def _gaps(result: Result) -> list[str]:
    lacking = result.finals[0].curve.lacking
    if lacking is not None:
        return [f"lacked {modality} for {counted(count, 'sample')}" for modality, count in lacking.items()]
    problems = {problem for recipe in result.row.record.features.values() for problem in recipe.problems}
    return [f"had {counted(len(problems), 'unreadable or odd clip')}"] if problems else []


def _failures(result: Result) -> list[str]:
    seeds, found = result.row.record.seeds, []
    for noun, runs in {"trial": result.row.all_trials(), "confirmation run": result.row.all_confirmations()}.items():
        if failed := sum(run.state == "failed" for run in runs):
            found.append(f"failed in {failed} of {counted(len(runs), noun)}")
    if failed := seeds - len(result.runs):
        found.append(f"failed on {failed} of {seeds} seeds")
    return found


def facts(results: Results, result: Result) -> dict[Kind, list[str]]:
    record, scored = result.row.record, result.scored.values()
    latest = max((each.row.record for each in results.finished), key=lambda each: each.created)
    stored_text = "text" in record.features and record.features["text"].encoder == STORED
    flags = {
        Kind.LATER: _later_turns(results, record),
        Kind.TUNED: any(recipe.tuned_from for recipe in record.features.values()),
        # A pickle's own text features flatter any validation split that is cut from training.
        Kind.STORED: stored_text and results.info.encoders.text != STORED,
        Kind.REBUILT: record.card.reconstruction,
        Kind.PROTOCOL: record.fingerprints.protocol != latest.fingerprints.protocol,
        Kind.UNVARIED: len(scored) > 1 and len({each.outputs.tobytes() for each in scored}) == 1,
        Kind.FORGETS: not all(run.reloads for run in result.finals),
        Kind.UNTESTED: scored and len(results.family) > 1 and result.name not in results.row_draws,
    }
    found = {kind: [kind.value] if flags.get(kind) else [] for kind in Kind}
    reads_less = any(set(record.inputs) < set(each.row.record.inputs) for each in results.finished)
    if collapsed := result.collapsed_runs:
        found[Kind.COLLAPSED] = [f"{results.task.collapse} in {collapsed} of {counted(len(result.finals), 'run')}"]
    return found | {
        Kind.SEARCH: [f"had {budget(record)}"],
        Kind.INPUTS: [f"read {'only ' * reads_less}{inputs(record, results)}"],
        Kind.CHANGED: list(map(_without_folders, record.changes)),
        Kind.FORM: list(map(_without_folders, record.notes)),
        Kind.GAPS: _gaps(result),
        Kind.FAILED: _failures(result),
    }


def _remarks(results: Results, result: Result) -> list[str]:
    found = facts(results, result)
    return [fact for kind in Kind if kind not in (Kind.LATER, Kind.SEARCH, Kind.INPUTS) for fact in found[kind]]


def setups(results: Results) -> Table:
    """The commonest inputs and search, and what holds for every row, are given once: twenty rows fit on a page."""
    in_dialogues, lines = results.info.conversational, {}
    given = {r.name: (inputs(r.row.record, results), budget(r.row.record)) for r in results.rows}
    usual = [statistics.mode(column) for column in zip(*given.values(), strict=True)]
    remarks = {result.name: _remarks(results, result) for result in results.rows}
    shared = [fact for fact in remarks[results.rows[0].name] if all(fact in each for each in remarks.values())]
    for result in results.rows:
        rest = [fact for fact in remarks[result.name] if fact not in shared]
        own = ["" if value == common else value for value, common in zip(given[result.name], usual, strict=True)]
        later = [", ".join(_later_turns(results, result.row.record)) or "no"] if in_dialogues else []
        lines[result.name] = cells(result.title, *later, *own, " ".join(map(sentence, rest)))
    caption = f"Each model's set-up on {results.name}: what it read, how it was searched, and what else is known of it."
    if in_dialogues:
        caption += " “Later turns” says whether they can change a prediction, and through what."
    header = ["Model", *(["Later turns"] if in_dialogues else []), "Inputs", "Search", "Remarks"]
    first = cells("Unless stated", *([""] if in_dialogues else []), *usual, "")
    sections, titles = results.divided(lines)
    return Table(
        "setups",
        caption,
        header,
        [[first], *sections],
        notes=[f"Every model {listing(shared, comma=True)}."] if shared else [],
        align="l" * len(header),
        wide=True,
        titles=["", *titles],
        wrapped=dict(enumerate((0.24, 0.14, 0.36), header.index("Inputs"))),
    )
