"""`harness COMMAND`: the same commands as `python -m harness.COMMAND`."""

import importlib
import sys

import typer

from harness import __version__, cli

COMMANDS = ("sweep", "train", "prepare", "predict", "ablate", "report", "submit")


def application() -> typer.Typer:
    app = cli.application()
    app.info.help = "From an emotion dataset to a tuned, multi-seed comparison table."
    for verb in COMMANDS:
        app.command(verb)(cli.guarded(importlib.import_module(f"harness.{verb}").command, verb))
    return app


def main() -> None:
    if sys.argv[1:] == ["--version"]:
        print(__version__)
    else:
        application()(sys.argv[1:] or ["--help"], prog_name="harness")


if __name__ == "__main__":
    main()
