"""What a reviewer asks for: the protocol, the ranges and chosen values, and the setting."""

from collections.abc import Iterable
from typing import Any

from harness.analysis import bootstrap
from harness.analysis.results import Result, Results
from harness.analysis.tables import notes, setups
from harness.analysis.tables.table import DASH, Table, cells
from harness.analysis.wording import counted, listing
from harness.specs.space import Range, Span
from harness.study.migrations import FORMAT_1_PROTOCOL
from harness.support.files import folder_name

PRUNING = (
    "neither its validation score nor its validation loss had improved for two epochs "
    "and its best score was below the median of the complete trials at the same epoch"
)
FORMAT_1_PRUNING = (
    "it was below the upper quartile of the complete trials at the same epoch "
    "and repeating its recent gain would have left it below the best of them"
)


def _value(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.3g}"
    return str(value).lower() if isinstance(value, bool) else setups.short(str(value))


def _range(values: Range) -> str:
    if isinstance(values, Span):
        span = f"{values.low:g} to {values.high:g}"
        return f"{span}, log" if values.log else span
    return ", ".join(map(_value, values))


def settings(results: Results, result: Result) -> Table:
    record, folds = result.row.record, results.study.folds
    winners, ranges = next(iter(result.runs.values())), record.space.ranges if record.trials else {}
    rows = [
        cells(key, _range(values), _value(record.space.defaults[key]), *(_value(run.config[key]) for run in winners))
        for key, values in ranges.items()
    ]
    fixed = [f"{key} = {_value(value)}" for key, value in record.space.defaults.items() if key not in ranges]
    said = [f"Fixed: {', '.join(fixed)}."]
    if record.card.departures:
        said += ["Departures from the paper:", *record.card.departures]
    tried = f"0 to {record.trials - 1}" if record.trials else "no search"
    return Table(
        f"settings-{folder_name(record.name)}",
        f"{result.title} on {results.name}: the searched settings, their defaults (trial 0), and the chosen values.",
        ["Setting", "Range", "Default", *([f"Fold {fold}" for fold in folds] if len(folds) > 1 else ["Chosen"])],
        [rows, [cells("trial", tried, DASH, *(run.trial if record.trials else DASH for run in winners))]],
        notes=said,
        align="ll" + "r" * (1 + len(folds)),
        wide=len(folds) > 1,
    )


def _search(results: Results) -> str:
    searched = [result.row.record for result in results.rows if result.row.record.trials]
    given = [result.title for result in results.rows if not result.row.record.trials]
    said = f"There was no search for {listing(given)}. " if given else ""
    if searched:
        budgets = listing(list(dict.fromkeys(map(setups.budget, searched))), "or")
        each = "Each other model" if given else "Each model"
        said += f"{each} was tuned with {budgets}, the first trial being its default setting. "
    rules: dict[str, list[str]] = {}
    for result in results.rows:
        if (record := result.row.record).trials and record.prune:
            rule = FORMAT_1_PRUNING if record.fingerprints.protocol == FORMAT_1_PROTOCOL else PRUNING
            rules.setdefault(rule, []).append(result.title)
    for rule, titles in rules.items():
        said += f"A trial{f' of {listing(titles)}' if len(rules) > 1 else ''} was pruned once {rule}. "
    if confirmed := [record for record in searched if record.confirmation_runs]:
        count = _either(record.finalists for record in confirmed)
        best = "the best" if count == "1" else f"the best {count}"
        start = (
            "The confirmation runs" if len(confirmed) == len(searched) else "Where there were any, confirmation runs"
        )
        said += (
            f"{start} repeated the default setting and {best} of the other trials on "
            f"{_either((record.confirm for record in confirmed), 'further seed')}, and the setting with the best mean "
            "validation score over all its runs was chosen. "
        )
    for result in results.rows:
        if earlier := len(result.row.superseded_confirmations()):
            said += (
                f"Before its budget was raised, {result.title} had {counted(earlier, 'more confirmation run')}, "
                "which played no part in the choice. "
            )
    return said


def _averaging(results: Results) -> list[str]:
    averaged = [r.title for r in results.rows if any(run.config.get("weight_averaging") for run in r.finals)]
    if not averaged:
        return []
    which = "Every model" if len(averaged) == len(results.rows) else listing(averaged)
    return [f"{which} used a moving average of the weights for validation and testing."]


def _either(counts: Iterable[int], noun: str = "") -> str:
    *fewer, most = sorted(set(counts))
    return listing([*map(str, fewer), counted(most, noun) if noun else str(most)], "or")


def _testing(results: Results) -> list[str]:
    more = [*notes.further_tests(results), *notes.hidden(results)]
    if results.split != "test":
        return [notes.untested(results), *more]
    untested = [result.title for result in results.rows if not result.scored]
    others = f", except for those of {listing(untested)}" if untested else ""
    return [f"Each of these runs was scored once on the test split{others}.", *more]


def protocol(results: Results) -> str:
    sizes, records = results.study.record.sizes[0], [result.row.record for result in results.rows]
    seeds = _either((record.seeds for record in records), "fresh seed")
    folds = f" in the first of {results.info.folds} folds, each tuned by itself" if results.info.folds > 1 else ""
    labels = "the targets' standardisation" if results.task.standardised else "class weights"
    sentences = [
        f"We used {results.name}, with {sizes['train']:,} training, {sizes['val']:,} validation and {sizes['test']:,} "
        f"test samples{folds}.",
        *results.info.method(),
        f"Scaling, vocabularies, keywords and {labels} were fitted on the training split alone.",
        f"Every choice was made by validation {results.objective_name}.",
        *_averaging(results),
        f"{_search(results)}Each model's configuration was then trained on {seeds}, "
        "each run keeping its best validation epoch.",
        *_testing(results),
        "Standard deviations are over these seeds, and leave out the variance of the search.",
    ]
    if results.p_values:
        corrected = f", and p has Holm's correction over {notes.family(results)}" if len(results.p_values) > 1 else ""
        sentences.append(
            f"Tests and intervals come from {bootstrap.DRAWS:,} bootstrap draws of {results.unit} and seeds{corrected}."
        )
    return " ".join(sentences)


def environment(results: Results) -> list[tuple[str, str]]:
    records = [result.row.record for result in results.rows]
    runs = [run for result in results.rows for run in result.finals]
    confirming = [r.confirmation_seeds for r in records if r.confirmation_runs]
    facts = {
        "Data hash": [results.info.hash],
        "Seeds": [f"{r.seed} for trials, {r.final_seeds[0]} to {r.final_seeds[-1]} for final runs" for r in records]
        + [f"{seeds[0]} to {seeds[-1]} for confirmations" for seeds in confirming],
        "Hardware": [record.hardware for record in records],
        "Final runs": [
            ", ".join(filter(None, [run.device, counted(run.threads, "thread"), run.curve.precision])) for run in runs
        ],
        "Software": [", ".join(f"{name} {version}" for name, version in r.versions.items()) for r in records],
        "Encoders": [
            f"{setups.encoder_name(recipe)} at {recipe.version[:10]}, in {recipe.precision}"
            for record in records
            for recipe in record.features.values()
            if recipe.version
        ],
    }
    return [(title, "; ".join(dict.fromkeys(values))) for title, values in facts.items() if values]
