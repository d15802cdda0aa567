"""Where each part of a study lies, and what has been finished.

    study.json
    ROW/row.json
    ROW/trials/N.json
    ROW/best.yaml
    ROW/seed-N/run.json, with the checkpoint, predictions and embeddings; run.json is written last
    _tested/ROW/...                   an empty file for each time that the test split was scored
    _ablations/ROW/NAME/seed-N/

Under cross-validation, what follows ROW or NAME lies in a folder per fold, such as ROW/fold-0/best.yaml.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from harness import registry
from harness.errors import UserError, unknown
from harness.files import digest, folder_name, read_json, remove, write_text
from harness.metrics import objective_metric
from harness.registry import plain
from harness.study.records import FORMAT, AblationRecord, RowRecord, RunRecord, StudyRecord

RUNS, REPORTS = Path("runs"), Path("reports")
Record = TypeVar("Record", bound=BaseModel)


def read(path: Path, kind: type[Record]) -> Record:
    try:
        return kind.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise UserError(f"{path} is damaged. Restore it from a copy, or delete it and sweep again.") from error


def write(path: Path, record: BaseModel) -> None:
    write_text(path, record.model_dump_json(indent=1))


class Study:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.record = read(self.folder / "study.json", StudyRecord)
        self.metric = objective_metric(self.record.dataset.task)
        self.folds = range(self.record.dataset.folds)

    @classmethod
    def find(cls, name: str) -> "Study":
        """By its folder, or by its name under runs/."""
        for folder in (Path(name).expanduser(), RUNS / folder_name(name)):
            if (folder / "study.json").is_file():
                _check_format(folder)
                return cls(folder)
        raise unknown("study", name, sorted(path.parent.name for path in RUNS.glob("*/study.json")))

    @classmethod
    def existing(cls, record: StudyRecord) -> "Study | None":
        """The study of this name, provided that it is about the same data."""
        folder = RUNS / folder_name(record.name)
        if not (folder / "study.json").exists():
            return None
        study = cls.find(str(folder))
        if study.record.dataset.hash != record.dataset.hash:
            raise UserError(
                f"The study {record.name!r} was run on other rows, labels or splits, so the results would not "
                f"compare. Start another study with --name, or delete {folder}."
            )
        return study

    @classmethod
    def create(cls, record: StudyRecord) -> "Study":
        folder = RUNS / folder_name(record.name)
        with FileLock(folder / "_locks" / "_study"):
            if cls.existing(record) is None:
                write(folder / "study.json", record)
        return cls(folder)

    @property
    def reports(self) -> Path:
        return REPORTS / folder_name(self.record.name)

    def row_folder(self, label: str) -> Path:
        return self.folder / folder_name(label)

    def row(self, label: str) -> "Row | None":
        return Row(self, self.row_folder(label)) if (self.row_folder(label) / "row.json").exists() else None

    def rows(self) -> list["Row"]:
        found = [Row(self, path.parent) for path in self.folder.glob("[!_.]*/row.json")]
        return sorted(found, key=lambda row: row.record.created)

    def choose(self, name: str) -> "Row":
        rows = {row.record.label: row for row in self.rows()}
        wanted = plain(Path(name).stem if name.endswith(".py") else name)
        alike = [row for label, row in rows.items() if wanted in (plain(label), plain(row.record.title))]
        if name not in rows and len(alike) != 1:
            raise unknown("row", name, rows)
        return rows.get(name) or alike[0]

    def lock(self, name: str) -> FileLock:
        return FileLock(self.folder / "_locks" / name)

    @contextmanager
    def claim(self, label: str) -> Iterator[None]:
        """Hold a row for this process. The system lets go of it when the process dies."""
        try:
            held = self.lock(folder_name(label)).acquire(blocking=False)
        except Timeout:
            raise UserError(
                f"{label} is already running in the study {self.record.name!r}. Wait for it, or use --as or --name."
            ) from None
        with held:
            yield


def _check_format(folder: Path) -> None:
    try:
        newer = read_json(folder / "study.json")["format"] > FORMAT
    except (ValueError, KeyError, TypeError):
        return  # damage is named when the file is read
    if newer:
        raise UserError(f"{folder} was written by a newer emotion-harness. Upgrade to read it.")


class Row:
    def __init__(self, study: Study, folder: Path) -> None:
        self.study, self.folder = study, folder
        self.record = read(folder / "row.json", RowRecord)
        self._ablations = study.folder / "_ablations" / folder.name
        self._tested = study.folder / "_tested" / folder.name
        self._trials: dict[Path, RunRecord] = {}  # a trial's file never changes

    def entry(self) -> registry.Entry:
        """The model; a user's own is loaded from the study's copy of its file."""
        name = self.record.model
        return registry.find(str(self.folder / name) if name.endswith(".py") else name)

    def place(self, fold: int, ablation: str | None = None) -> Path:
        base = self._ablations / folder_name(ablation) if ablation else self.folder
        return base / f"fold-{fold}" if len(self.study.folds) > 1 else base

    def trials(self, fold: int) -> list[RunRecord]:
        paths = list(self.place(fold).glob("trials/[0-9]*.json"))
        self._trials |= {path: read(path, RunRecord) for path in paths if path not in self._trials}
        return sorted((self._trials[path] for path in paths), key=lambda trial: trial.trial)

    def save_trial(self, trial: RunRecord) -> None:
        write(self.place(trial.fold) / "trials" / f"{trial.trial}.json", trial)

    def winner(self, fold: int) -> RunRecord | None:
        """The best complete trial, once all have ended. The earliest wins a tie."""
        trials = self.trials(fold)
        complete = [trial for trial in trials if trial.state == "complete" and len(trials) >= self.record.trials]
        return max(complete, key=lambda trial: self.study.metric.gain(trial.val_score or 0), default=None)

    def run_folder(self, fold: int, seed: int, ablation: str | None = None) -> Path:
        return self.place(fold, ablation) / f"seed-{seed}"

    def finals(self, fold: int, ablation: str | None = None) -> list[RunRecord]:
        """The runs of the present winner. Those of an earlier one are stale."""
        winner = self.winner(fold)
        paths = (self.run_folder(fold, seed, ablation) / "run.json" for seed in self.record.final_seeds)
        runs = [read(path, RunRecord) for path in paths if path.exists()]
        return [run for run in runs if winner and run.trial == winner.trial]

    def is_finished(self) -> bool:
        for fold in self.study.folds:
            runs = self.finals(fold)
            scored = [run for run in runs if run.state == "complete"]
            untested = self.record.test and any(run.test is None for run in scored)
            if len(runs) < self.record.seeds or not scored or untested:
                return False
        return True

    def val_score(self) -> float:
        """The mean over the final runs of a finished row."""
        scores = [run.val_score for fold in self.study.folds for run in self.finals(fold) if run.val_score is not None]
        return sum(scores) / len(scores)

    def note_test(self, run: RunRecord) -> None:
        """Kept outside the row's folder, so that the count outlives --redo."""
        write_text(self._tested / f"{run.fold}-{digest(self.record.id, run.trial)}", "")

    def times_tested(self) -> int:
        """How many different winners of this row were scored on the test split."""
        return max(len(list(self._tested.glob(f"{fold}-*"))) for fold in self.study.folds)

    def ablations(self) -> list[AblationRecord]:
        found = [read(path, AblationRecord) for path in self._ablations.glob("*/ablation.json")]
        return sorted(found, key=lambda ablation: ablation.position)

    def save_ablation(self, ablation: AblationRecord) -> None:
        write(self._ablations / folder_name(ablation.name) / "ablation.json", ablation)

    def discard(self) -> None:
        (self.folder / "row.json").unlink()  # first, so that half a row is never taken for one
        remove(self._ablations)
        remove(self.folder)
