"""A row's ablations: those its space declares, and every subset of its modalities."""

import itertools
from dataclasses import dataclass, replace

import torch

from harness.api import traits
from harness.api.data import Data
from harness.api.setup import Setup
from harness.data.loader import Loader
from harness.registry import Entry
from harness.registry.usercode import place_of
from harness.specs.inputs import MODALITIES, MODALITY_OF
from harness.specs.settings import Settings, check
from harness.specs.space import Ablation, Space
from harness.study.records import AblationRecord
from harness.support.errors import UnsupportedError, unknown
from harness.support.names import plain
from harness.tasks import TASKS
from harness.training import device
from harness.training.rehearsal import rehearse

CANNOT_RUN = "the model cannot run on these inputs"
LACKS = {"fusion": "one modality", "classes": "the labels are not classes", "gender": "no gender in the data"}
LACKS |= traits.LACKS


@dataclass
class Variant:
    record: AblationRecord
    ablation: Ablation


def _modalities(setup: Setup) -> list[str]:
    return [name for name in MODALITIES if any(MODALITY_OF.get(each) == name for each in setup.inputs - {"events"})]


def variants(setup: Setup) -> list[Variant]:
    has, dataset = _modalities(setup), setup.data.dataset
    subsets = [list(chosen) for size in range(1, len(has)) for chosen in itertools.combinations(has, size)]
    declared = {
        "+".join(chosen): Ablation(title=" + ".join(chosen).capitalize(), group="Modalities", modalities=chosen)
        for chosen in subsets
    } | setup.space.ablations
    facts = {
        "fusion": len(has) > 1,
        "classes": TASKS[dataset.info.task].has_classes,
        "gender": max(dataset.rows["gender"]) >= 0,
    }
    met = setup.inputs | traits.traits(dataset) | {name for name, true in facts.items() if true}
    found = []
    for position, (name, ablation) in enumerate(declared.items()):
        record = AblationRecord(name=name, title=ablation.title, group=ablation.group, position=position)
        lacking = [m for m in ablation.modalities or [] if m not in has] + [n for n in ablation.needs if n not in met]
        if lacking:
            record.skipped = LACKS.get(lacking[0], f"no {lacking[0]} input")
        elif ablation.set and ablation.modalities in subsets:  # a change to one branch is compared with that branch
            record.reference = "+".join(ablation.modalities or [])
        found.append(Variant(record, ablation))
    return found


def select(found: list[Variant], names: list[str]) -> list[Variant]:
    wanted = set(map(plain, names))
    chosen = [each.record for each in found if wanted & {plain(each.record.name), plain(each.record.group)}]
    needed = {name for record in chosen for name in (record.name, record.reference)}
    return [each for each in found if each.record.name in needed]


def check_names(found: list[Variant], names: list[str]) -> None:
    known = dict.fromkeys(name for each in found for name in (each.record.name, each.record.group.lower()))
    for name in names:
        if plain(name) not in map(plain, known):
            raise unknown("ablation or group", name, known)


def why_not(entry: Entry, data: Data, space: Space) -> str | None:
    """Why a model cannot run on some of the modalities. A user's own need not declare that, so it is tried."""
    try:
        setup = Setup.of(entry, data, space)
    except UnsupportedError:
        return CANNOT_RUN
    if entry.is_builtin:
        return None
    where = torch.device("cuda" if device.usable_gpus() else "cpu")
    loader = Loader(data.dataset, setup.job(seed=0, threads=1).features, where)
    try:
        model = entry.model(entry.config.model_validate(space.defaults), loader.schema).to(where)
        rehearse(model, loader)
    except UnsupportedError:
        return CANNOT_RUN
    except (OSError, MemoryError, torch.OutOfMemoryError):  # no fault of the inputs: the run will report it
        return None
    except Exception as error:
        return f"{CANNOT_RUN}: it raises {type(error).__name__}{place_of(error)}"
    return None


def apply(setup: Setup, variant: Variant, tuned: Settings) -> Setup | None:
    """The setup of a variant; or None, with the reason noted, if it cannot run or would change nothing."""
    if variant.record.skipped:
        return None
    config = check(setup.entry.config, tuned | variant.ablation.set, f"The ablation {variant.record.name}")
    data = replace(setup.data, modalities=variant.ablation.modalities or setup.data.modalities)
    space = Space(epochs=setup.space.epochs, defaults=config)
    # A model that fails with every modality too has a fault, which its runs will report.
    reason = variant.ablation.modalities and why_not(setup.entry, data, space)
    if reason and not why_not(setup.entry, setup.data, space):
        variant.record.skipped = reason
        return None
    try:
        changed = Setup.of(setup.entry, data, space)
    except UnsupportedError:
        variant.record.skipped = CANNOT_RUN
        return None
    if config == tuned and changed.inputs == setup.inputs:
        variant.record.skipped = "the tuned model is already so"
        return None
    variant.record.inputs = sorted(changed.inputs)
    return changed
