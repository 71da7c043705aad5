"""A command's settings, each declared once.

The flag, the Python keyword, the study key, the help and the identity of stored work all come from
a field of a `Settings` record. Keep the imports of such a record light, for the sake of --help.
"""

import inspect
import os
import shlex
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.fields import FieldInfo

from steerlab_common.errors import UserError, match_name
from steerlab_common.records import Record

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Usage:
    """How a setting is given, and what it bears on."""

    metavar: str | None = None  # its value, in --help
    otherwise: str | None = None  # what a default of None stands for, in --help
    also: tuple[str, ...] = ()  # released spellings of its keyword and key
    flag: bool = True  # False where only Python or a study file can give it
    positional: bool = False  # on the command line
    group: str = ""  # its heading in --help
    # False where it changes no result (`out`), or only names an input whose contents count.
    identity: bool = True


def setting(default: Any, help: str, **options: Any) -> Any:
    """A field. `options` are those of `Usage` and pydantic's limits, and `...` is no default."""
    ours = {key: options.pop(key) for key in options.keys() & Usage.__annotations__}
    field = Field(default, description=help, **options)
    field.metadata.append(Usage(**ours))
    return field


def usage(field: FieldInfo) -> Usage:
    return next((entry for entry in field.metadata if isinstance(entry, Usage)), Usage())


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


class Settings(Record):
    """One command's settings. A subclass's docstring opens that command's --help."""

    model_config = ConfigDict(arbitrary_types_allowed=True)

    COMMAND: ClassVar[str] = ""

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if isinstance(data, Mapping):
            names = {
                old: name for name, field in cls.model_fields.items() for old in usage(field).also
            }
            if twice := [old for old in names if old in data and names[old] in data]:
                raise ValueError(f"{twice[0]} and {names[twice[0]]} are one setting. Give one.")
            data = {names.get(key, key): value for key, value in data.items()}
        return super()._refuse_unknown_keys(data)  # type: ignore[operator]

    @property
    def given(self) -> set[str]:
        """The settings that the user gave. None and an unset switch count as not given."""
        values = {name: getattr(self, name) for name in self.model_fields_set}
        return {name for name, value in values.items() if value is not None and value is not False}

    def refuse(self, names: Iterable[str], why: str) -> None:
        """Refuse those of these settings that were given, as in "--size has no effect `why`"."""
        if unused := [name for name in names if name in self.given]:
            raise UserError(f"{flag(unused[0])} has no effect {why}. Leave it out.")


def command_line(command: str, *positional: object, **settings: object) -> str:
    """A command that a user can paste, such as `steerlab fit --size 8000`. None is left out."""
    words = ["steerlab", *command.split(), *map(str, positional)]
    for name, value in settings.items():
        if value is True:
            words.append(flag(name))
        elif value is not False and value is not None and (values := _listed(value)):
            words += [flag(name), *map(str, values)]
    return shlex.join(words)


def takes(
    record: type[Settings], *positional: str
) -> Callable[[Callable[[Any], Result]], Callable[..., Result]]:
    """Give a function of a record that record's settings as its arguments, each one documented.

    The settings named in `positional` may come without their keyword. A record may be passed whole.
    """

    def decorate(run: Callable[[Any], Result]) -> Callable[..., Result]:
        @wraps(run)
        def call(*values: Any, **given: Any) -> Result:
            if len(values) == 1 and isinstance(values[0], record) and not given:
                return run(values[0])
            if len(values) > len(positional) or given.keys() & set(positional[: len(values)]):
                raise TypeError(
                    f"{run.__name__}() takes each setting once, and all but "
                    f"({', '.join(positional)}) by keyword."
                )
            given |= dict(zip(positional, values, strict=False))
            return run(record.checked(given, run.__name__))

        fields = {name: record.model_fields[name] for name in (*positional, *record.model_fields)}
        call.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
            [_parameter(name, field, name in positional) for name, field in fields.items()],
            return_annotation=inspect.signature(run).return_annotation,
        )
        lines = (f"    {name}: {help_text(field)}" for name, field in fields.items())
        call.__doc__ = "\n".join([inspect.cleandoc(run.__doc__ or ""), "", "Args:", *lines])
        return call

    return decorate


def help_text(field: FieldInfo) -> str:
    default = usage(field).otherwise
    if not (default or field.is_required() or field.default is None or field.default is False):
        default = " ".join(f"{v:g}" if type(v) is float else str(v) for v in _listed(field.default))
    return f"{field.description} (default: {default})" if default else str(field.description)


def _parameter(name: str, field: FieldInfo, positional: bool) -> inspect.Parameter:
    kinds = inspect.Parameter
    kind = kinds.POSITIONAL_OR_KEYWORD if positional else kinds.KEYWORD_ONLY
    return kinds(name, kind, default=kinds.empty if field.is_required() else field.default)


def _listed(given: Any) -> Any:
    if isinstance(given, Set):
        return sorted(given, key=str)
    # A NumPy array and a range are lists too, but a record or a mapping is one value.
    is_list = isinstance(given, list | tuple | range) or getattr(given, "ndim", 0) == 1
    return list(given) if is_list else [given]


def _text(given: Any) -> Any:
    """YAML reads the names 10 and 1.0 as numbers, and Python gives files as paths."""
    return str(given) if type(given) in (int, float) or isinstance(given, os.PathLike) else given


def _distinct(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple({name.casefold(): name for name in names}.values())


def one_of(known: Iterable[str], what: str) -> AfterValidator:
    """A name in its known spelling, whatever its letter case."""

    def spelt(name: str) -> str:
        try:
            return match_name(name, known, what)
        except UserError as error:
            raise ValueError(str(error)) from None

    return AfterValidator(spelt)


def in_order(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] > ends[1]:
        raise ValueError(f"expected [least, most], got {list(ends)}")
    return ends


def or_text(*kinds: type) -> BeforeValidator:
    """For an `Any` setting that is text in flags and files, and in Python may be one of `kinds`."""

    def check(given: Any) -> Any:
        if not isinstance(given := _text(given), (str, type(None), *kinds)):
            raise ValueError(f"expected a name or a path, got {given!r:.60}")
        return given

    return BeforeValidator(check)


Many = Annotated[tuple[Item, ...], Field(min_length=1), BeforeValidator(_listed)]
"""Wherever a list is expected, one value will do."""
Name = Annotated[str, Field(min_length=1, max_length=1000), BeforeValidator(_text)]
"""A name, or a path as text."""
Names = Annotated[Many[Name], AfterValidator(_distinct)]
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]
Share = Annotated[float, Field(ge=0, le=1)]
Seed = Annotated[int, Field(ge=0, le=2**31 - 1)]


_SWITCHED = {"true": "on", "yes": "on", "false": "off", "no": "off"}
Switch = Annotated[
    Name,
    one_of(("on", "off"), "switch"),
    BeforeValidator(lambda given: _SWITCHED.get(str(given).lower(), given)),
]
