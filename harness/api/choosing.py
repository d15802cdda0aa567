"""From a sweep's options to the rows that it will enter. Everything is checked, and nothing is extracted or written."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import registry
from harness.api.data import Data
from harness.api.setup import Setup, resolve, unheeded
from harness.api.traits import traits
from harness.data.dataset import SPLITS, Dataset
from harness.registry import Entry
from harness.specs.configuration import Configuration
from harness.specs.identity import Identity
from harness.specs.objective import Objective
from harness.specs.requests import Sweeping
from harness.specs.settings import Settings
from harness.specs.space import Space, load
from harness.study.folder import Study
from harness.study.records import StudyRecord
from harness.support import console
from harness.support.errors import UnsupportedError, UserError, some, unknown
from harness.support.names import plain

BUDGET, DEMO_BUDGET = (40, 2, 5), (6, 1, 2)  # trials, seeds of each finalist, and final seeds


@dataclass(frozen=True)
class Candidate:
    """A row, as it is asked for."""

    name: str
    setup: Setup
    identity: Identity
    trials: int
    confirm: int
    seeds: int
    notes: list[str]
    changes: list[str]


@dataclass(frozen=True)
class Choice:
    study: StudyRecord
    dataset: Dataset
    candidates: list[Candidate]
    warnings: list[str]  # of models that `all` leaves out, spaces that are used up, and options that a model ignores


def choose(asked: Sweeping, stored: Configuration, *, gpu: bool) -> Choice:
    entries = registry.find_all(asked.model)
    if asked.as_ and len(entries) > 1:
        raise UserError("--as names one row. Sweep one model with it.")
    names = [(asked.as_ or entry.name).strip() for entry in entries]
    for name in names:
        if name.startswith("_") or name.casefold() == "study.json":
            raise UserError(f"A study keeps the name {name!r} for its own files. Give the row another with --as.")
    data = Data.open(asked, stored)
    trials, confirm, seeds = DEMO_BUDGET if data.dataset.info.synthetic else BUDGET
    if asked.trials is not None or asked.config:
        trials = asked.trials or 0
    confirm = confirm if asked.confirm is None else asked.confirm
    candidates, warnings, has = [], [], traits(data.dataset)
    if "dialogues" in has and not any(data.dataset.rows["speaker"]):
        warnings.append("The data names no speakers, so every model takes each dialogue for one person's.")
    with console.waiting("Loading the models"):
        for name, entry, fixed in zip(names, entries, _fixed_for(entries, asked.set), strict=True):
            amendments = Path(asked.space) if asked.space else None, Space(defaults=stored.settings(entry.neutral))
            space = resolve(entry, data, fixed, gpu=gpu, epochs=asked.epochs, amendments=amendments)
            try:
                setup = Setup.of(entry, data, space)
            except UnsupportedError as error:
                if not registry.names_all(asked.model):
                    raise
                warnings.append(f"Skipped: {error}")
                continue
            identity = Identity(
                fingerprints=setup.fingerprints(),
                space=setup.space,
                inputs=sorted(setup.inputs),
                seed=asked.seed,
                sampler=asked.sampler,
                prune=not asked.no_prune,
            )
            notes = list(entry.model.notes(entry.config.model_validate(setup.space.defaults), setup.inputs | has))
            changes = _changes(setup, resolve(entry, data, {}, gpu=gpu), fixed, stored)
            possible = int(min(trials, setup.space.size()))
            if possible < trials:
                warnings.append(f"{name}: its space is used up after {possible} trials, so no more are run.")
            candidates.append(Candidate(name, setup, identity, possible, confirm, asked.seeds or seeds, notes, changes))
    warnings += unheeded(asked, [candidate.setup for candidate in candidates])
    return Choice(_study(asked, data.dataset), data.dataset, candidates, warnings)


def _fixed_for(entries: Sequence[Entry], fixed: Settings) -> list[Settings]:
    """Among several models, a setting goes to those that have it; `MODEL.KEY` goes to one alone."""
    shares: list[Settings] = [{} for _ in entries]
    for key in sorted(fixed, key=lambda key: "." in key):
        model, _, field = key.rpartition(".")
        named = [k for k, entry in enumerate(entries) if not model or plain(entry.name) == plain(model)]
        if not named:
            raise unknown("model in --set", model, [entry.name for entry in entries])
        for index in [k for k in named if field in entries[k].config.model_fields] or named:
            shares[index][field] = fixed[key]
    return shares


def _changes(setup: Setup, usual: Space, fixed: Settings, stored: Configuration) -> list[str]:
    """Each way in which the model was not given its usual chance."""
    entry, space, changes = setup.entry, setup.space, []
    changed = [
        f"{key} = {str(value).lower() if isinstance(value, bool) else value}"
        for key, value in space.defaults.items()
        if (key in fixed and key in usual.ranges)
        or (value != usual.defaults[key] and (key in fixed or key not in stored.config))
    ]
    if changed:
        changes.append(f"was set to {some(changed, 8)}")
    if any(space.defaults[key] != usual.defaults[key] for key in stored.config if key not in fixed):
        elsewhere = stored.trial is not None and setup.data.dataset.info.folds > 1
        changes.append(
            "started from settings tuned outside these folds" if elsewhere else "started from given settings"
        )
    if space.ranges != {key: values for key, values in usual.ranges.items() if key not in {*fixed, *setup.idle}}:
        changes.append("was searched over other ranges than its own")
    if space.epochs != load([entry.space_file]).epochs:
        changes.append(f"had a limit of {space.epochs} {'epoch' if space.epochs == 1 else 'epochs'}")
    return changes


def _study(asked: Sweeping, dataset: Dataset) -> StudyRecord:
    info, name = dataset.info, (asked.name or dataset.info.name).strip()
    objective = Objective.choose(info, asked.metric, asked.ignore_class)
    if existing := Study.existing(name, info):
        if (asked.metric or asked.ignore_class) and objective != existing.record.objective:
            metric, ignored = existing.record.objective.options(info)
            raise UserError(
                f"The study {name!r} is tuned for {metric}{' without ' + some(ignored) if ignored else ''}, and all of "
                "its rows share that objective. Leave --metric and --ignore-class out, or start another with --name."
            )
        objective = existing.record.objective
    folds = range(info.folds)
    sizes = [{split: len(dataset.scored_rows(split, k)) for split in SPLITS} for k in folds]
    shares = [(dataset.class_totals("train", k) / sizes[k]["train"]).tolist() for k in folds]
    return StudyRecord(name=name, dataset=info, objective=objective, sizes=sizes, train_shares=shares)
