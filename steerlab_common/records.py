"""Frozen, checked records, and the YAML files that users write them in."""

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from steerlab_common.errors import UserError, match_name, suggestion
from steerlab_common.files import read_text
from steerlab_common.release import FORMAT_VERSION, check_format

YAML_LIMIT_MB = 1
YAML_LIMIT_DEPTH = 20
YAML_LIMIT_VALUES = 100_000
YAML_SUFFIXES = (".yaml", ".yml")

_CHARACTERS_A_VALUE = 100  # a long text counts as several values


class Record(BaseModel):
    """Settings that cannot change once made, with no unknown key and no NaN."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if isinstance(data, Mapping) and cls.model_config["extra"] == "forbid":
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in data:
                if key not in known:
                    raise ValueError(f"unknown key {key!r}. {suggestion(str(key), known)}")
        return data

    @classmethod
    def checked(cls, data: object, source: object, spell: Callable[[str], str] = str) -> Self:
        """The record for a user's `data`. An error names `source`, the key and the value."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            fault = error.errors()[0]
            where = "".join(f"{spell(str(part))}: " for part in fault["loc"])
            message = fault["msg"].removeprefix("Value error, ")
            if fault["type"] == "model_type":
                message = "expected keys with values"
            if fault["type"] not in ("value_error", "missing"):
                message += f", got {fault['input']!r:.60}"
            raise UserError(f"{source}: {where}{message}") from None

    @classmethod
    def by_name(cls, entries: Any, source: object, example: str) -> dict[str, Self]:
        """Records that have a `name`, from a user's names, each with its other keys below it."""
        if not isinstance(entries, Mapping) or not all(
            isinstance(entry, Mapping) for entry in entries.values()
        ):
            raise UserError(
                f"{source}: expected each {cls.__name__.lower()}'s name with its keys below it, "
                f"as in '{example}'."
            )
        records: dict[str, Self] = {}
        for given, entry in entries.items():
            if (name := str(given).strip().casefold()) in (*records, "all", "unlabelled"):
                raise UserError(f"{source}: the name {given!r} is taken. Choose another.")
            records[name] = cls.checked({**entry, "name": name}, f"{source}: {given}")
        return records

    @classmethod
    def from_yaml(cls, path: Path) -> Self:
        return cls.checked(load_yaml(path), path)


class OpenRecord(Record):
    """Keys that it does not name are kept."""

    model_config = ConfigDict(extra="allow")


class Stored(Record):
    """What steerlab writes beside its work. Format 1 has neither the release nor the commit."""

    format_version: int = FORMAT_VERSION
    release: str | None = None
    commit: str | None = None

    @classmethod
    def from_json(cls, path: Path, limit_mb: float, remedy: str = "") -> Self:
        try:
            data = json.loads(read_text(path, limit_mb))
            check_format(path, data["format_version"])
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise UserError(f"{path} is damaged: {error}. {remedy}".strip()) from None
        return cls.checked(data, path)


def is_yaml(name: str | Path) -> bool:
    return Path(name).suffix.lower() in YAML_SUFFIXES


def find_yaml(name: str | Path, shipped: Path, what: str) -> Path:
    """The user's own YAML file, or the one of that name in a folder of shipped files."""
    if is_yaml(name):
        return Path(name)
    return shipped / f"{match_name(str(name), yaml_names(shipped), what)}.yaml"


def yaml_names(folder: Path) -> list[str]:
    """Shorter names come first, which puts numbers in their order."""
    return sorted((path.stem for path in folder.glob("*.yaml")), key=lambda n: (len(n), n))


def load_yaml(path: Path) -> Any:
    text = read_text(path, YAML_LIMIT_MB)
    try:
        data = yaml.load(text, _StrictLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UserError(f"{path}{line}: {error.problem}.{_hint(text)}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise UserError(f"{path} is not YAML: {error}") from None
    if data is None:
        raise UserError(f"{path} is empty.")
    return data


def _hint(text: str) -> str:
    """The usual cause of a syntax error that the eye cannot find."""
    for number, line in enumerate(text.splitlines(), 1):
        if "\t" in line or "\N{NO-BREAK SPACE}" in line:
            return f" Line {number} has a tab or a no-break space: YAML needs plain spaces."
    return ""


class _StrictLoader(yaml.SafeLoader):
    """Refuses repeated keys, deep nesting, and aliases that expand without bound."""

    def __init__(self, stream: str) -> None:
        super().__init__(stream)
        self._depth = 0
        self._values = 0
        self._sizes: dict[yaml.Node | None, int] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        event, before = self.peek_event(), self._values
        if self._depth >= YAML_LIMIT_DEPTH:
            raise _refusal(f"nested deeper than {YAML_LIMIT_DEPTH} levels", event.start_mark)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        if isinstance(event, yaml.AliasEvent):
            # An alias with no size yet is inside its own anchor, so it never ends.
            self._values += self._sizes.get(node, YAML_LIMIT_VALUES + 1)
        else:
            self._values += 1 + len(getattr(event, "value", "")) // _CHARACTERS_A_VALUE
            self._sizes[node] = self._values - before
        if self._values > YAML_LIMIT_VALUES:
            raise _refusal(f"expands to more than {YAML_LIMIT_VALUES:,} values", event.start_mark)
        return node

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise _refusal(f"the key {key.value!r} is given twice", key.start_mark)
            seen.add(str(key.value))
        return node

    def construct_text(self, node: yaml.ScalarNode) -> str:
        """The record decides, so `yes` is a switch or a name, and never the number 1."""
        return self.construct_scalar(node)

    def construct_decimal(self, node: yaml.ScalarNode) -> int | str:
        """YAML 1.1 reads 045 as 37 and 1:30 as 90. As text, one is 45 and the other is refused."""
        text = self.construct_scalar(node)
        return int(text) if re.fullmatch(r"[-+]?(0|[1-9][0-9_]*)", text) else text


_StrictLoader.add_constructor("tag:yaml.org,2002:int", _StrictLoader.construct_decimal)
_StrictLoader.add_constructor("tag:yaml.org,2002:bool", _StrictLoader.construct_text)
_StrictLoader.add_constructor("tag:yaml.org,2002:timestamp", _StrictLoader.construct_text)


def _refusal(problem: str, mark: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=mark)
