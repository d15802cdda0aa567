"""Run ablations around each row's winner, over its own seeds."""

from contextlib import ExitStack

from harness import registry
from harness.api import reporting, running, variants
from harness.api.data import Data
from harness.api.setup import Setup
from harness.api.whereabouts import dataset_of
from harness.execution.executors import Executor
from harness.execution.resources import divide
from harness.protocol.phases import Ablations
from harness.protocol.plan import Plan
from harness.specs.requests import Ablating
from harness.study.folder import Study
from harness.study.row import Row
from harness.support.console import err, warn
from harness.support.errors import UserError
from harness.training import device


def _reopen(row: Row, asked: Ablating) -> Setup:
    """The setup that the row was swept with, provided that data, features and code are still the same."""
    record = row.record
    if not row.is_finished():
        raise UserError(f"{record.name} has not finished. Continue its sweep first.")
    if asked.seeds and asked.seeds > record.seeds:
        raise UserError(f"{record.name} has {record.seeds} seeds. Extend its sweep with --seeds {asked.seeds} first.")
    row.check_files()
    data = Data(dataset_of(row, asked.dataset), row.encoders, record.modalities)
    setup = Setup.of(registry.find(row.model), data, record.space)
    if changed := record.model_copy(update={"fingerprints": setup.fingerprints()}).differences(record, {}):
        raise UserError(
            f"{record.name} now differs in its {', '.join(changed)}, so a variant would not compare with its runs. "
            "Sweep it again with --as NAME or --redo; --config with its best.yaml spares the search."
        )
    return setup


def _plans(row: Row, setup: Setup, variant: variants.Variant, asked: Ablating, *, gpu: bool) -> dict[Plan, Setup]:
    test = not asked.no_test and any(run.test for run in row.finals(0))  # never ahead of the row itself
    changes = [(fold, winner) for fold in row.study.folds if (winner := row.winner(fold))]
    setups = [variants.apply(setup, variant, winner.config) for _, winner in changes]
    row.save_ablation(variant.record)
    if variant.record.skipped:
        warn(f"Skipped {row.record.name}, {variant.record.name}: {variant.record.skipped}.")
        return {}
    plans, seeds, name = {}, row.record.final_seeds[: asked.seeds], variant.record.name
    for (fold, winner), changed in zip(changes, setups, strict=True):
        assert changed is not None
        job = changed.job(seed=0, threads=winner.threads, fold=fold, gpu=gpu, objective=row.study.record.objective)
        plans[Plan([Ablations(row, job, seeds, name, winner.trial, test=test)], name)] = changed
    return plans


def ablate(study: Study, asked: Ablating, executor: Executor) -> None:
    named = [] if registry.names_all(asked.model) else [study.choose(name) for name in asked.model]
    rows = named or [row for row in study.rows() if row.is_finished()]
    reporting.check(study)
    with ExitStack() as stack:
        gpu = executor.capacity.uses_gpu(asked) and device.usable_gpus() > 0
        for row in rows:
            stack.enter_context(study.claim(row.record.name))
        setups = [_reopen(row, asked) for row in rows]
        declared = [variants.variants(setup) for setup in setups]
        variants.check_names([each for found in declared for each in found], asked.only)
        plans: dict[Plan, Setup] = {}
        for row, setup, found in zip(rows, setups, declared, strict=True):
            for variant in variants.select(found, asked.only) if asked.only else found:
                plans |= _plans(row, setup, variant, asked, gpu=gpu)
        if not plans:
            raise UserError(
                "There is no ablation to run: no finished row declares one that this data supports. "
                "Add `ablations` to a model's search space, and run its sweep again."
            )
        if not (left := sum(plan.left for plan in plans)):
            err.print("Every run has finished already.")
        resources = divide(executor.capacity, asked, 0, left, max(plan.job.threads for plan in plans))
        running.run(plans, executor, resources, asked, lambda: dataset_of(rows[0], asked.dataset))
    prefix = f"ablation-{rows[0].folder.name}-" if len(rows) == 1 else "ablation"
    reporting.quick(study, "Ablations", prefix)
    running.raise_failures((error for plan in plans for error in plan.errors), executor)
