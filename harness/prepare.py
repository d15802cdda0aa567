"""The prepare command."""

from pathlib import Path
from typing import Annotated

import typer

from harness import cli


@cli.with_encoders
def command(
    encoders: cli.Encoders,
    source: Annotated[str, typer.Argument(help="demo, meld, emorynlp, or a source file or folder.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write a folder that needs no cache.")] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAMES", help="Extract what these models read.  [default: vectors]")
    ] = None,
    modalities: cli.Modalities = None,
    four_classes: Annotated[bool, typer.Option("--four-classes", help="IEMOCAP: hap+exc, sad, neu, ang.")] = False,
    leave_session_out: Annotated[bool, typer.Option("--leave-session-out", help="IEMOCAP: five folds.")] = False,
) -> None:
    """Check a dataset, extract its features, and summarise it.

    Example: python -m harness.prepare dialogues.csv --model dergcn --out prepared
    """
    from harness.ingest.locate import open_dataset
    from harness.workflows.preparing import prepare

    dataset = open_dataset(source, four_classes=four_classes, leave_session_out=leave_session_out)
    prepare(dataset, encoders, cli.split(modalities), model, out)


if __name__ == "__main__":
    cli.main(command, "prepare")
