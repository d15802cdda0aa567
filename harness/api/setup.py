"""A model made ready for a dataset: its space resolved, its inputs chosen and, on request, extracted."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness import pretrained
from harness.api.data import Data
from harness.contract import Config
from harness.data.columns import VECTORS
from harness.data.feature import is_whole
from harness.ingest import features
from harness.ingest.background import Wanted
from harness.registry import Entry, fingerprint
from harness.specs import space
from harness.specs.encoding import Encoding
from harness.specs.identity import Fingerprints
from harness.specs.inputs import STORED
from harness.specs.objective import Objective
from harness.specs.settings import Settings, is_declared_again
from harness.specs.space import Space
from harness.support.errors import UnsupportedError, UserError, some
from harness.tasks import TASKS
from harness.training.job import Job


@dataclass(frozen=True)
class Setup:
    entry: Entry
    data: Data
    space: Space
    inputs: frozenset[str]
    idle: frozenset[str] = frozenset()  # settings that change nothing on this data, and so are not searched

    @classmethod
    def of(cls, entry: Entry, data: Data, resolved: Space) -> "Setup":
        task = TASKS[data.dataset.info.task]
        try:
            if task.name not in entry.model.tasks:
                raise UnsupportedError(f"cannot learn {task.description} per turn")
            offered = data.offered
            configs = [entry.config.model_validate(settings) for settings in resolved.corners()]
            chosen = [frozenset(entry.model.reads(config, offered)) for config in configs]
            if missing := set().union(*chosen) - offered:
                raise UnsupportedError(f"reads {', '.join(sorted(missing))}, which this data does not give")
        except UnsupportedError as error:
            raise UnsupportedError(f"{entry.card.title} cannot run on {data.dataset.info.name}: it {error}.") from None
        inputs = frozenset().union(*chosen)
        if "text" not in inputs:  # the row's record then shows no context that it does not read
            data = replace(data, encoders=data.encoders.model_copy(update={"text_context": "none"}))
        facts = inputs | {task.name} | (set() if data.dataset.info.conversational else {"lone"})
        idle = task.idle_settings | set.intersection(*(set(entry.model.idle_settings(c, facts)) for c in configs))
        if not inputs & VECTORS and not is_declared_again(entry.config, "input_dropout"):
            idle = idle | {"input_dropout"}
        ranges = {key: values for key, values in resolved.ranges.items() if key not in idle}
        return cls(entry, data, resolved.model_copy(update={"ranges": ranges}), inputs, idle)

    @property
    def configs(self) -> list[Config]:
        return [self.entry.config.model_validate(settings) for settings in self.space.corners()]

    @property
    def pretrained(self) -> list[str]:
        return sorted({name for config in self.configs for name in self.entry.model.pretrained(config)})

    @property
    def sees_later_turns(self) -> bool:
        """The model itself, anywhere in its space. Its features may do so too."""
        return any(map(self.entry.model.sees_later_turns, self.configs))

    def _features(self) -> dict[Path, Wanted]:
        """By the folder that each has, or will have."""
        dataset, names = self.data.dataset, sorted(self.inputs & set(features.EXTRACTORS))
        origins = features.origins(dataset, self.data.encoders)
        return {
            features.location(dataset, name, origins[name]): (dataset.folder, name, origins[name]) for name in names
        }

    def feature_keys(self) -> dict[str, str]:
        """What identifies each input's content, without extracting it."""
        return {name: folder.name for folder, (_, name, _) in self._features().items()}

    def fingerprints(self) -> Fingerprints:
        return Fingerprints(
            code=self.entry.fingerprint,
            protocol=fingerprint.of_protocol(type(TASKS[self.data.dataset.info.task]), Config),
            pretrained={name: pretrained.fingerprint(name) for name in self.pretrained if Path(name).exists()},
            features=self.feature_keys(),
        )

    def missing(self) -> dict[Path, Wanted]:
        """The inputs that have yet to be extracted, by the folder that each will have."""
        return {folder: wanted for folder, wanted in self._features().items() if not is_whole(folder)}

    def needs_encoding(self) -> bool:
        return any(origin.encoder != STORED for _, _, origin in self.missing().values())

    def fetch(self) -> None:
        """Download every pretrained model that training or extraction will need."""
        for _, name, origin in self.missing().values():
            features.version(name, origin)
        for name in self.pretrained:
            pretrained.locate(name)

    def job(
        self, *, seed: int, threads: int, fold: int = 0, gpu: bool = False, objective: Objective | None = None
    ) -> Job:
        """A run of the defaults. Extracts and downloads whatever is still missing."""
        for name in self.pretrained:
            pretrained.locate(name)
        return Job(
            model=self.entry.reference,
            config=self.space.defaults,
            dataset=self.data.dataset.folder,
            features=features.ensure(self.data.dataset, self.data.encoders, self.inputs, gpu=gpu),
            objective=objective or Objective.choose(self.data.dataset.info),
            fold=fold,
            seed=seed,
            epochs=self.space.epochs,
            threads=threads,
        )


def resolve(
    entry: Entry,
    data: Data,
    fixed: Settings,
    *,
    gpu: bool,
    epochs: int | None = None,
    amendments: Sequence[Path | Space | None] = (),
) -> Space:
    written = space.load([entry.space_file, *amendments])
    dataset = data.dataset
    units = len(dataset.dialogues("train", 0)) if entry.model.unit == "dialogue" else dataset.in_split("train", 0).sum()
    resolved = space.resolve(
        written, entry.config, fixed, name=entry.name, family=dataset.info.family, gpu=gpu, units=int(units)
    )
    return resolved.model_copy(update={"epochs": epochs}) if epochs else resolved


def unheeded(asked: Encoding, setups: Sequence[Setup]) -> list[str]:
    """A model that fine-tunes an encoder reads no text vectors. Options for those are refused if no model does."""
    said = []
    for setup in setups:
        given = {"encoder": asked.text_encoder, "layers": asked.text_layers, "context": asked.text_context}
        defaults = setup.space.defaults
        other = [key for key, value in given.items() if value and str(value) != defaults.get(key)]
        if other and setup.pretrained and "text" not in setup.inputs:
            options = ", ".join(f"--text-{key}" for key in other)
            own = " ".join(f"--set {setup.entry.name}.{key}=..." for key in other if key in defaults)
            if len(setups) == 1:
                own = own.replace(f" {setup.entry.name}.", " ")
            said.append(
                f"{setup.entry.card.title} fine-tunes {some(setup.pretrained)}, and is not changed by {options}."
                + (f" Use {own} for that." if own else "")
            )
    if said and not any("text" in setup.inputs for setup in setups):
        raise UserError(said[0])
    return said
