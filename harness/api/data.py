"""A dataset, with the encoders and modalities that a request reads it by."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from harness.data.dataset import Dataset
from harness.ingest import features
from harness.ingest.locate import open_dataset
from harness.specs import option
from harness.specs.configuration import Configuration
from harness.specs.inputs import FASTEST, Encoders
from harness.specs.reading import Reading
from harness.specs.requests import Sweeping, Training
from harness.study.folder import Study
from harness.support import console

Wish = Mapping[str, str | None]  # for fields of `Encoders`


def _shared_by(study: Study) -> Wish:
    """A further row reads its encoders as the study began to, on any machine, so that the rows compare."""
    first = next(iter(study.rows()), None)
    began = study.record.dataset.encoders
    precision = first.record.encoders.precision if first and began.precision == FASTEST else began.precision
    return {"text_layers": began.text_layers, "precision": precision}


@dataclass(frozen=True)
class Data:
    dataset: Dataset
    encoders: Encoders
    modalities: list[str] | None

    @classmethod
    def open(cls, asked: Sweeping | Training, stored: Configuration) -> "Data":
        with console.waiting("Reading the data"):
            dataset = open_dataset(asked.dataset, option.part(Reading, asked))
        earlier: list[Wish] = [stored.encoding()]
        if isinstance(asked, Sweeping) and (
            study := Study.existing((asked.name or dataset.info.name).strip(), dataset.info)
        ):
            earlier.insert(0, _shared_by(study))
        return cls.of(dataset, asked.encoders(), [name.casefold() for name in asked.modalities] or None, earlier)

    @classmethod
    def of(cls, dataset: Dataset, asked: Wish, modalities: list[str] | None, earlier: Sequence[Wish] = ()) -> "Data":
        """What is `asked` overrules the `earlier` wishes, and a later one of those an earlier."""
        wishes = [{key: name for key, name in wish.items() if name} for wish in (*earlier, asked)]
        for wish in [wish for wish in wishes if "text" in wish][-1:]:
            from harness.api import finetuned  # it loads torch

            wish["text"] = finetuned.as_encoder(wish["text"])
        return cls(dataset, features.choose_encoders(dataset, *wishes), modalities)

    @property
    def offered(self) -> frozenset[str]:
        return features.offered(self.dataset, self.encoders, self.modalities)
