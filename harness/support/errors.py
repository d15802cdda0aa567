"""Failures that end a command with one plain message instead of a traceback."""

import bdb
import difflib
import traceback
from collections.abc import Iterable


class UserError(Exception):
    """A mistake in what the user gave. The message holds the cause and the remedy."""

    status = 2


class UnsupportedError(UserError):
    """A model cannot run on a dataset. The message completes the sentence "The model ..."."""


class RunError(UserError):
    """The request was sound, but the work failed."""

    status = 1


def stop_if_debugger_quit(error: BaseException) -> None:
    """Leaving a debugger is the user's interruption, and no failure of their model. pdb leaves by `sys.exit`."""
    modules = [frame.f_globals.get("__name__") for frame, _ in traceback.walk_tb(error.__traceback__)]
    if isinstance(error, bdb.BdbQuit) or (isinstance(error, SystemExit) and "pdb" in modules):
        raise KeyboardInterrupt from None


def unknown(kind: str, name: str, known: Iterable[str]) -> UserError:
    options = list(known)
    close = difflib.get_close_matches(name, options, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return UserError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(options) or 'none'}.")


def some(items: Iterable[object], limit: int = 5) -> str:
    """The first few items, for a message."""
    listed = [str(item) for item in items]
    more = f" and {len(listed) - limit} more" if len(listed) > limit else ""
    return ", ".join(listed[:limit]) + more
