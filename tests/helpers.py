"""Small models and hand-made batches."""

import os

import numpy as np
import torch

from harness import registry
from harness.api.data import Data
from harness.api.setup import Setup, resolve
from harness.contract import Batch, Schema, Targets
from harness.contract.batch import Turns
from harness.data.events import shared_elements
from harness.data.loader import Loader
from harness.ingest import features
from harness.specs import space
from harness.training import device
from harness.training.loop import Run

GPU = os.environ.get("HARNESS_TEST_GPU") == "1"
CPU = torch.device("cpu")

SMALL = {
    "dergcn": {"width": 32, "graph_width": 16},
    "mulmgat": {"cells": 8, "tokens": 10, "token_width": 8, "text_cells": 8, "emotion_width": 16},
    "gcal": {"width": 32},
    "textcnn": {"filters": 16, "hidden": 16},
    "bclstm": {"hidden": 24},
    "dialoguernn": {"state": 24, "emotion": 24},
    "cmn": {"hidden": 24, "dropout": 0.2},
    "admn": {"hidden": 16, "passes": 2},
    "dialoguegcn": {"hidden": 24, "bases": 4, "window": 2, "batch_size": 4},
    "rgat": {"heads": 2, "head_width": 8, "layers": 2},
    "lrgcn": {"width": 32, "bases": 4},
    "lmf": {"text": 16, "audio": 16, "factor_lr": 0.01},
    "compm": {"context_tokens": 12, "memory": "tuned"},
    "emoberta": {"context_tokens": 28, "lr": 0.005, "batch_size": 16},
    "cogmen": {"feed_forward": 32, "hidden": 24, "dropout": 0.1},
    "mmgcn": {"hidden": 12, "layers": 2, "dropout": 0.1},
    "mmdfn": {"hidden": 12, "layers": 2, "dropout": 0.1},
    "m3net": {"width": 16, "hidden": 16, "hypergraph_layers": 2, "frequency_layers": 2, "dropout": 0.1},
    "sdt": {"width": 16, "dropout": 0.1},
    "graphsmile": {"width": 16, "layers": 2},
    "dagerc": {"width": 16, "layers": 2},
    "linear": {},
    "finetuned": {"lr": 0.005, "output_lr": 0.01, "frozen": 0},
}


def small_setup(name, dataset, encoder, modalities=None, **settings):
    entry = registry.find(name)
    fixed = {"lr": 0.01, "batch_size": 64 if entry.model.unit == "turn" else 10} | SMALL[name]
    fixed |= {"encoder": encoder} if "encoder" in entry.config.model_fields else {}
    data = Data(dataset, features.choose_encoders(dataset, {"words": encoder, "entities": encoder}), modalities)
    return Setup.of(entry, data, resolve(entry, data, fixed | settings, gpu=False))


def start(setup, epochs=1, seed=0, snapshot=None):
    job = setup.job(seed=seed, threads=1).model_copy(update={"epochs": epochs})
    return Run(job, Loader(setup.data.dataset, job.features, device.setup(1, GPU)), snapshot)


def train(setup, epochs=1, seed=0):
    run = start(setup, epochs, seed)
    list(run.epochs())
    return run


def build(name, shapes=None, classes=3, speakers=3, small=True, facts=None, **settings):
    """A model with no dataset behind it, in evaluation mode."""
    entry = registry.find(name)
    config = space.load([entry.space_file]).defaults | (SMALL[name] if small else {}) | settings
    known = {"task": "single", "class_shares": [1 / classes] * classes} | (facts or {})
    schema = Schema(classes=classes, shapes={"text": (6,)} if shapes is None else shapes, speakers=speakers, **known)
    torch.manual_seed(0)
    return entry.model(entry.config.model_validate(config), schema).eval()


class Column:
    def __init__(self, values):
        self.values, self.present = values, np.ones(len(values), dtype=bool)

    def take(self, rows):
        return self.values[rows]


def make_batch(speakers, labels=None, texts=None, names=None, events=None, **inputs):
    """`speakers` holds a list per dialogue; the rest have an entry per turn."""
    lengths = np.array([len(dialogue) for dialogue in speakers])
    dialogue = np.repeat(np.arange(len(lengths)), lengths)
    speaker = np.concatenate(speakers).astype(np.int64)
    rows, stops = np.arange(len(speaker)), lengths.cumsum()
    same = (dialogue[:, None] == dialogue) & (speaker[:, None] == speaker) & (rows < rows[:, None])
    turns = Turns(
        {name: values if hasattr(values, "present") else Column(values) for name, values in inputs.items()},
        speaker,
        np.where(same, rows, -1).max(1),
        (stops - lengths)[dialogue],
        stops[dialogue],
        texts or [""] * len(rows),
        names or [""] * len(rows),
        shared_elements(events, dialogue) if events else [],
        CPU,
    )
    targets = None
    if labels is not None:
        labels = torch.as_tensor(labels)
        targets = Targets(torch.from_numpy(rows), labels, rows, labels.numpy(), torch.from_numpy(speaker % 2))
    return Batch(turns, rows, lengths, targets)


def randn(*shape, seed=0):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))


def changed(values, row):
    other = values.clone()
    other[row] += 1
    return other


def moved(before, after):
    """The rows that differ."""
    return ((before - after).abs().flatten(1).amax(1) > 1e-7).nonzero()[:, 0].tolist()


def assert_same_with_gradients(fast, plain, tensors):
    """Outputs agree, and so do the gradients of one random projection of them."""
    torch.testing.assert_close(fast, plain, atol=1e-5, rtol=1e-4)
    tensors, probe = list(tensors), randn(*fast.shape, seed=1).to(fast)
    gradients = [torch.autograd.grad((out * probe).sum(), tensors, materialize_grads=True) for out in (fast, plain)]
    assert any(gradient.any() for gradient in gradients[1])
    torch.testing.assert_close(*gradients, atol=5e-5, rtol=1e-3)
