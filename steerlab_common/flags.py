"""A command's flags, made from its record of settings."""

import inspect
import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, NotRequired, TypedDict, TypeVar, Union, get_args, get_origin

import tyro
from pydantic.fields import FieldInfo

from steerlab_common.errors import UserError
from steerlab_common.settings import Settings, flag, help_text, usage

Parsed = TypeVar("Parsed", bound=Settings)


def parse(record: type[Parsed], words: Sequence[str] | None = None) -> Parsed:
    """tyro sorts the words by flag. The record checks them, as it does for Python and studies."""
    words = sys.argv[1:] if words is None else words
    command = f"steerlab {record.COMMAND}"
    flags = Counter(flag(word[2:].partition("=")[0]) for word in words if word.startswith("--"))
    if repeated := [name for name, count in flags.items() if count > 1]:
        raise UserError(
            f"{repeated[0]} is given twice. Give it once, followed by all its values if it takes "
            "several."
        )
    fields = {name: field for name, field in record.model_fields.items() if usage(field).flag}
    groups: dict[str, dict[str, Any]] = defaultdict(dict)
    switches: dict[str, Any] = defaultdict(dict)
    for name, field in fields.items():
        group = usage(field).group
        group += " " if group in fields else ""  # a heading may be a setting's name too
        groups[group][name] = _argument(name, field)
        switches[group] |= {name: False} if field.annotation is bool else {}
    ungrouped = groups.pop("", {})
    given = tyro.cli(
        _keys(ungrouped | {title: _keys(group) for title, group in groups.items()}),
        prog=command,
        description=inspect.cleandoc(record.__doc__ or ""),
        args=words,
        default=switches.pop("", {}) | switches,
        config=(tyro.conf.OmitArgPrefixes, tyro.conf.FlagCreatePairsOff),
    )
    for title in groups:
        given |= given.pop(title)
    if empty := [name for name, value in given.items() if value in ((), "")]:
        raise UserError(f"{flag(empty[0])} needs a value. See {command} --help.")
    given = {name: value for name, value in given.items() if value is not False}
    return record.checked(given, command, lambda key: flag(key) if key in fields else key)


def _keys(types: dict[str, Any]) -> Any:
    return TypedDict("Flags", types)  # type: ignore[operator]


def _argument(name: str, field: FieldInfo) -> Any:
    how, several = usage(field), _takes_several(field.annotation)
    value = how.metavar or name.upper()
    argument = tyro.conf.arg(
        help=help_text(field),
        metavar=None
        if field.annotation is bool
        else f"{value} [{value} ...]"
        if several
        else value,
        help_behavior_hint=None if field.is_required() else "",
    )
    kind: Any = bool if field.annotation is bool else tuple[str, ...] if several else str
    kind = Annotated[kind, tyro.conf.Positional] if how.positional else kind
    kind = Annotated[kind, argument]
    return kind if field.is_required() else NotRequired[kind]


def _takes_several(annotation: Any) -> bool:
    if (origin := get_origin(annotation)) in (Union, UnionType, Annotated):
        return _takes_several(next(kind for kind in get_args(annotation) if kind is not NoneType))
    return origin in (tuple, dict)
