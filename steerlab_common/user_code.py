"""A user's own function or class: found without running it, identified, and loaded anywhere."""

import ast
import importlib
import importlib.util
import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import reduce
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any
from uuid import uuid4

from steerlab_common.errors import UserError
from steerlab_common.identity import checksum, identity
from steerlab_common.shadowing import PACKAGES

_INSTALLED = {"site-packages", "dist-packages"}
# Each user's module that this process has imported, with the file and checksum that it had then.
_imported: dict[str, tuple[Path, str]] = {}


@dataclass(frozen=True)
class UserCode:
    """Small enough to send with a job. Two are equal if they have the same name and source."""

    name: str  # of the function or class
    identity: str
    spec: str = field(compare=False)  # module:name, for messages
    folder: Path | None = field(default=None, compare=False)  # where the module is, if no object
    sources: dict[str, tuple[Path, str]] = field(default_factory=dict, compare=False, repr=False)
    given: Any = field(default=None, compare=False, repr=False)  # an object that Python passed

    def load(self) -> Any:
        """The function or class, as its source was when it was found."""
        if self.folder is None:
            return self.given
        module, _, name = self.spec.rpartition(":")
        try:
            return reduce(getattr, name.split("."), self._import(module))
        except (Exception, SystemExit) as error:
            raise UserError(f"Cannot load {self.spec}: {describe_error(error)}") from error

    def _import(self, module: str) -> Any:
        if any(_imported.get(name) != source for name, source in self.sources.items()):
            for path, content in self.sources.values():
                if checksum(path) != content:
                    raise UserError(f"{path} was edited while the command ran. Run it again.")
                # Python trusts its compiled copy of a file edited within the same second.
                with suppress(OSError):
                    Path(importlib.util.cache_from_source(str(path))).unlink()
            _imported.update(self.sources)
            for name in map(_import_name, self.sources):
                # A package keeps its modules as attributes, which `from . import` would find.
                package, _, child = name.rpartition(".")
                getattr(sys.modules.get(package), "__dict__", {}).pop(child, None)
                sys.modules.pop(name, None)
            importlib.invalidate_caches()
        with _as_a_script(self.folder, self.sources[module][0]):
            top = module.partition(".")[0]
            if (alias := _import_name(top)) != top and alias not in sys.modules:
                _import_as(alias, top)
            return importlib.import_module(_import_name(module))


def find_code(given: Any, what: str, folder: Path = Path()) -> UserCode:
    """`module:name` or `file.py:name`, looked for first in `folder`, or a Python object.

    The identity covers the module and each of the user's modules that it imports. An object, or
    a name in a notebook, has no source to go by, so it is never taken for an earlier one.
    """
    if isinstance(given, UserCode):
        return given
    if not isinstance(given, str):
        name = getattr(given, "__name__", type(given).__name__)
        return UserCode(name, uuid4().hex[:12], name, given=given)
    module, _, name = (part.strip() for part in given.rpartition(":"))
    if not (module and name):
        raise UserError(f"Unknown {what} {given!r}. Give your own as module:name.")
    if module == "__main__" and hasattr(sys.modules[module], name):
        return find_code(getattr(sys.modules[module], name), what)
    if module.endswith(".py"):
        file = folder / Path(module).expanduser()
        folder, module = file.parent, file.stem
    folder = folder.resolve()
    importlib.invalidate_caches()
    if not (sources := _sources(module, folder)):
        raise UserError(
            f"Cannot find the {what} {given}: there is no module {module} in {folder}, on "
            "PYTHONPATH or among the installed packages."
        )
    contents = {name: content for name, (_, content) in sources.items()}
    return UserCode(name, identity(name, contents), f"{module}:{name}", folder, sources)


def find_function(given: Any, what: str, folder: Path = Path()) -> UserCode:
    """As `find_code`, but loaded now to check it, and identified by its `files` too."""
    code = find_code(given, what, folder)
    if code is given:
        return code
    if not callable(function := code.load()):
        raise UserError(f"The {what} {code.spec} must be a function.")
    files = declared_files(function, code.spec)
    return replace(code, identity=identity(code.identity, [folder / file for file in files or ()]))


def declared_files(part: Any, spec: str) -> list[Path] | None:
    """The files and folders, other than Python source, that a user's part says it reads."""
    files = getattr(part, "files", None)
    try:
        listed = [files] if isinstance(files, str | os.PathLike) else files
        return None if files is None else [Path(file).expanduser() for file in listed]  # type: ignore[union-attr]
    except TypeError:
        raise UserError(f"The `files` of {spec} must be a list of paths.") from None


def describe_error(error: BaseException) -> str:
    if isinstance(error, SystemExit):
        return (
            f"it called sys.exit({error.code!r}), as parse_args does when it lacks arguments. "
            'A script\'s own work belongs under `if __name__ == "__main__":`.'
        )
    return str(error) if isinstance(error, UserError) else f"{type(error).__name__}: {error}"


def _sources(module: str, folder: Path) -> dict[str, tuple[Path, str]]:
    """The files of a module, and of all that it imports but for steerlab and libraries."""
    found: dict[str, tuple[Path, str]] = {}
    waiting, seen = [module], {module}
    while waiting:
        for spec in _specs(name := waiting.pop(), folder):
            if not spec.has_location or spec.name in found:
                continue
            path = Path(str(spec.origin))
            if _is_library(spec) and name.partition(".")[0] != module.partition(".")[0]:
                break
            found[spec.name] = path, checksum(path)
            new = set(_imports(path, spec.parent or "")) - seen
            seen |= new
            waiting += new
    return found if module in found else {}


def _specs(module: str, folder: Path) -> Iterator[ModuleSpec]:
    """Where a module and each package above it would be imported from."""
    top, *parts = module.split(".")
    spec = PathFinder.find_spec(top, [str(folder)])
    if spec is None or not spec.has_location:
        # As in Python, a bare folder such as data/ gives way to a real package of its name.
        with suppress(ValueError, ImportError):
            other = PathFinder.find_spec(top) or importlib.util.find_spec(top)
            spec = other if other and (other.has_location or spec is None) else spec
    while spec:
        yield spec
        if not (parts and spec.submodule_search_locations is not None):
            return
        # Asked for by its last part, since a dotted name needs its package to be imported.
        name, places = f"{spec.name}.{parts[0]}", _places(spec)
        if spec := PathFinder.find_spec(parts.pop(0), places):
            spec.name = name


def _places(package: ModuleSpec) -> list[str]:
    places: Any = package.submodule_search_locations
    # Iterating a namespace's path would search sys.path again, which lacks the user's folder.
    return list(getattr(places, "_path", places))


def _is_library(spec: ModuleSpec) -> bool:
    path = Path(str(spec.origin))
    ours = (Path(__file__).parents[1] / package for package in PACKAGES)
    homes = [Path(sysconfig.get_path("stdlib")), *ours]
    return bool(_INSTALLED & set(path.parts)) or any(map(path.is_relative_to, homes))


def _imports(path: Path, package: str) -> Iterator[str]:
    # Importing the file will report its syntax error better than this could.
    with suppress(SyntaxError, ValueError, ImportError):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in node.names)


def _import_name(module: str) -> str:
    """A user's training.py or agents.py must not take the place of our package of that name."""
    ours = Path(__file__).parents[1] / module.partition(".")[0]
    path, _ = _imported.get(module.partition(".")[0], (ours, ""))
    return f"user_{module}" if ours.name in PACKAGES and not path.is_relative_to(ours) else module


def _import_as(alias: str, top: str) -> None:
    spec: Any = importlib.util.spec_from_file_location(alias, _imported[top][0])
    module = sys.modules[alias] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[alias]
        raise


@contextmanager
def _as_a_script(folder: Path | None, file: Path) -> Iterator[None]:
    """The user's folder comes first while their module loads, and our flags are not its own.

    Afterwards the folder stays at the end of the path, for imports inside their functions.
    """
    for package in PACKAGES:
        importlib.import_module(package)
    flags, sys.argv = sys.argv, [str(file)]
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.argv = flags
        sys.path.remove(str(folder))
        if str(folder) not in sys.path:
            sys.path.append(str(folder))
