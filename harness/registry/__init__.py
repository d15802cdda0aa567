"""From a name or a file to a model, loaded on first use."""

import functools
import importlib
import importlib.util
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple, get_type_hints

from pydantic_core import to_jsonable_python

from harness.registry import fingerprint, reads, usercode
from harness.registry.fingerprint import PACKAGE
from harness.registry.usercode import UserCode
from harness.specs.card import Card
from harness.support.errors import UserError, stop_if_debugger_quit, unknown
from harness.support.names import plain

if TYPE_CHECKING:
    from harness.contract import Config, Model


def bundled(folder: str) -> Path:
    """`baselines` or `search_spaces`: inside the package in a wheel, beside it in a checkout."""
    return PACKAGE / folder if (PACKAGE / folder).is_dir() else PACKAGE.parent / folder


def builtin() -> dict[str, Path]:
    architectures = {path.parent.name: path.parent for path in PACKAGE.glob("architectures/*/model.py")}
    baselines = {path.stem: path for path in bundled("baselines").glob("[a-z]*.py")}
    return dict(sorted(architectures.items()) + sorted(baselines.items()))


@dataclass(frozen=True)
class Entry:
    name: str
    path: Path  # a file, or an architecture's folder
    is_builtin: bool

    @property
    def reference(self) -> str:
        """What `find` takes to give this entry again, from any folder."""
        return self.name if self.is_builtin else str(self.path)

    @property
    def space_file(self) -> Path | None:
        if self.is_builtin:
            return bundled("search_spaces") / f"{self.name}.yaml"
        return next((path for end in (".yaml", ".yml") if (path := self.path.with_suffix(end)).exists()), None)

    def _loaded(self) -> "_Loaded":
        loaded = _load_builtin(self) if self.is_builtin else _load_own(self)
        if loaded.code:
            loaded.code.activate()
        return loaded

    @property
    def model(self) -> "type[Model]":
        return self._loaded().model

    @property
    def config(self) -> "type[Config]":
        return self._loaded().config

    @property
    def neutral(self) -> dict[str, Any]:
        """The settings that have a default in the code itself."""
        fields = self.config.model_fields.items()
        return to_jsonable_python(
            {k: f.get_default(call_default_factory=True) for k, f in fields if not f.is_required()}
        )

    @property
    def fingerprint(self) -> str:
        return fingerprint.of_model(self._loaded().texts, self.model, self.config)

    def keep(self, folder: Path) -> None:
        """Copy a user's model, as it was read and with its modules."""
        if code := self._loaded().code:
            code.save(folder, self.path.name)

    @property
    def card(self) -> Card:
        return self.model.card or Card(title=self.name)


def find(name: str) -> Entry:
    if name.endswith(".py"):
        path = Path(name).expanduser().resolve()
        if not path.is_file():
            raise UserError(f"There is no model file {name!r}.")
        return Entry(path.stem, path, is_builtin=False)
    known = builtin()
    key = {"lfm": "lmf"}.get(plain(name), plain(name))  # the DER-GCN paper's spelling
    if key not in known:
        if Path(f"{name}.py").expanduser().is_file():
            raise UserError(f"Unknown model {name!r}. A model of your own is named by its file: {name}.py.")
        raise unknown("model", name, known)
    return Entry(key, known[key], is_builtin=True)


def _listed(names: str | Iterable[str]) -> list[str]:
    return [name.strip() for name in names.split(",") if name.strip()] if isinstance(names, str) else list(names)


def names_all(names: str | Iterable[str]) -> bool:
    """Whether a list asks for every model, of which some may not suit the data."""
    return "all" in map(plain, _listed(names))


def find_all(names: str | Iterable[str]) -> list[Entry]:
    """`all` stands for every built-in model."""
    expanded = [each for name in _listed(names) for each in (builtin() if names_all([name]) else [name])]
    if not expanded:
        raise UserError(f"Name a model with --model: {', '.join(builtin())}, all, or a file of your own.")
    entries = list(dict.fromkeys(map(find, expanded)))
    if len({entry.name.casefold() for entry in entries}) < len(entries):
        raise UserError("Two of the models have the same name. Rename one file, or sweep it by itself with --as.")
    return entries


@contextmanager
def afresh() -> Iterator[None]:
    """Users' files are read once within the block, and again after it, by when they may have been edited."""
    try:
        with usercode.contained():
            yield
    finally:
        _load_own.cache_clear()


class _Loaded(NamedTuple):
    model: "type[Model]"
    config: "type[Config]"
    texts: dict[str, bytes]  # by module
    code: UserCode | None = None


@functools.cache
def _load_builtin(entry: Entry) -> _Loaded:
    if entry.path.is_dir():
        module = importlib.import_module(f"harness.architectures.{entry.name}.model")
    else:
        spec = importlib.util.spec_from_file_location(f"harness_baseline_{entry.name}", entry.path)
        assert spec is not None and spec.loader is not None
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    return _Loaded(*_classes(module, entry), {module.__name__: Path(str(module.__file__)).read_bytes()})


@functools.cache
def _load_own(entry: Entry) -> _Loaded:
    import harness.contract  # noqa: F401  (first, so that none of the user's modules can stand in for a library's)

    reads.watch()
    code = UserCode(entry.path)
    try:
        module = code.run()
    except (Exception, SystemExit) as error:
        stop_if_debugger_quit(error)
        own = {str(script.shown) for script in code.scripts()}
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in own]
        where = f"{frames[-1].filename}, line {frames[-1].lineno}" if frames else entry.path
        said = f"Cannot load {where}: {type(error).__name__}: {error}"
        if any(frame.line and frame.line.startswith("from .") for frame in frames[:1]):
            said += ". A model's file is run like a script, so import its neighbours without the dot."
        raise UserError(said) from error
    texts = {name: script.text for name, script in ({code.name: code.main} | code.modules).items()}
    return _Loaded(*_classes(module, entry), texts, code)


def _classes(module: ModuleType, entry: Entry) -> "tuple[type[Model], type[Config]]":
    from harness.contract import Model

    classes = [item for item in vars(module).values() if isinstance(item, type) and issubclass(item, Model)]
    own = {item for item in classes if item.__module__ == module.__name__}
    found = [item for item in own if not any(other is not item and issubclass(other, item) for other in own)]
    if len(found) != 1:
        raise UserError(f"{entry.path} must define one subclass of harness.contract.Model; it has {len(found)}.")
    return found[0], get_type_hints(found[0])["config"]
