"""The one name for a piece of work: equal identities mean equal results."""

import hashlib
import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from pydantic import BaseModel

from steerlab_common import release
from steerlab_common.errors import UserError
from steerlab_common.settings import usage


def identity(*parts: object) -> str:
    """Twelve hex digits for these settings and inputs, under this release.

    A record counts by the settings that differ from their defaults, so a new setting renames
    nothing. A `Path` counts by its contents, and an object by its own `identity` if it has one.
    """
    text = json.dumps([release.RELEASE, _plain(parts)], sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def changed_settings(record: BaseModel) -> dict[str, object]:
    """Those that bear on results and are not at their defaults."""
    values = ((name, getattr(record, name), usual) for name, usual in _defaults(type(record)))
    return {name: value for name, value, usual in values if value != usual}


@cache
def _defaults(kind: type[BaseModel]) -> list[tuple[str, object]]:
    """Kept, since planning a study identifies records by the hundred thousand."""
    counted = ((name, field) for name, field in kind.model_fields.items() if usage(field).identity)
    return [
        (name, field.get_default(call_default_factory=True, validated_data={}))
        for name, field in counted
    ]


def checksum(path: Path) -> str:
    """The SHA-256 of a file, or of the names and contents of all that is in a folder."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file())
        listing = [
            (str(file.relative_to(path)), checksum(file))
            for file in files
            if "__pycache__" not in file.parts
        ]
        return hashlib.sha256(json.dumps(listing).encode()).hexdigest()
    if not path.is_file():
        raise UserError(f"{path}: there is no such file.")
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _plain(value: object) -> object:
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(own := getattr(value, "identity", None), str):
        return own
    if isinstance(value, BaseModel):
        return _plain(changed_settings(value))
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, Path):
        return checksum(value)
    if isinstance(value, bytes):
        return hashlib.sha256(value).hexdigest()
    if hasattr(value, "as_integer_ratio"):  # a Fraction
        return str(value)
    if hasattr(value, "tolist"):  # NumPy's
        return value.tolist()
    raise TypeError(f"A {type(value).__name__} has no identity.")
