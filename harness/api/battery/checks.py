"""The checks in their order, and how each ends."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from harness.api.battery import devices, learning, predictions
from harness.api.battery.subject import DoubtError, FaultError, Subject
from harness.contract import Targets
from harness.registry.usercode import place_of
from harness.support.errors import UserError, stop_if_debugger_quit


class Check(NamedTuple):
    claim: str
    run: Callable[[Subject], None]


CHECKS = {
    "runs": Check("It trains and predicts", learning.runs),
    "gradients": Check("Every parameter gets a gradient", learning.every_parameter_learns),
    "repeats": Check("A seed decides its run", learning.repeats),
    "learns": Check("It learns the demo", learning.learns),
    "steady": Check("The same batch gives the same predictions", predictions.steady),
    "batch_mates": Check("Predictions ignore batch mates", predictions.ignores_batch_mates),
    "awkward": Check(
        "It takes 1 to 120 turns, 1 to 14 speakers, and missing labels and inputs", learning.takes_awkward_dialogues
    ),
    "padding": Check("Predictions ignore padding", predictions.ignores_padding),
    "labels": Check("Predictions ignore labels", predictions.ignores_labels),
    "later_turns": Check("It says truly whether it sees later turns", predictions.tells_of_later_turns),
    "inputs": Check("Every input that it reads is used", predictions.uses_its_inputs),
    "checkpoint": Check("Its checkpoint restores it", predictions.reloads),
    "lone": Check("It takes samples that stand alone", learning.takes_lone_samples),
    "tasks": Check("It takes each kind of label in its `tasks`", learning.learns_its_other_tasks),
    "settings": Check("Every searched setting changes training", learning.searched_settings_matter),
    "ablations": Check("The ends of the ranges train, and every ablation changes training", learning.ablations_matter),
    "device": Check("Its tensors stay on one device", devices.stays_on_the_device),
}


class Finding(NamedTuple):
    check: str
    claim: str
    verdict: Literal["ok", "warning", "failed"]
    explanation: str = ""


def findings(subject: Subject) -> Iterator[Finding]:
    """A model that does not run at all is checked no further."""
    for name, (claim, run) in CHECKS.items():
        try:
            run(subject)
        except FaultError as fault:
            yield Finding(name, claim, "warning" if isinstance(fault, DoubtError) else "failed", str(fault))
        except (Exception, SystemExit) as error:  # whatever a model raises is a finding
            stop_if_debugger_quit(error)
            yield Finding(name, claim, "failed", _explain(error))
            if name == "runs":
                return
        else:
            yield Finding(name, claim, "ok")


def _explain(error: BaseException) -> str:
    said = str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}{place_of(error)}."
    is_label = isinstance(error, AttributeError) and error.obj is None and error.name in Targets._fields
    hints = ["batch.targets is None in evaluation: a prediction cannot depend on labels."] if is_label else []
    return " ".join([said, *getattr(error, "__notes__", []), *hints])
