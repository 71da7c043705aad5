"""Files that are written whole or not at all, and users' files read within limits."""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout
from platformdirs import user_cache_path

from steerlab_common.errors import UserError


def read_bytes(path: Path, limit_mb: float) -> bytes:
    """A user's file, refused at once if it is missing or larger than the limit."""
    if not path.is_file():
        raise UserError(f"{path}: there is no such file.")
    if (size_mb := path.stat().st_size / 1e6) > limit_mb:
        raise UserError(f"{path} is {size_mb:.1f} MB, and the limit is {limit_mb:g} MB.")
    return path.read_bytes()


def read_text(path: Path, limit_mb: float) -> str:
    try:
        return read_bytes(path, limit_mb).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A hidden path to write a file or folder at, renamed to `path` once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # The suffix stays last, because writers choose their format by it.
    draft = path.with_name(f".draft-{uuid4().hex[:12]}{path.suffix}")
    try:
        yield draft
        if draft.is_file():
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
        draft.replace(path)
    finally:
        _remove(draft)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8")


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Be the only command that writes in `folder`, and clear the drafts of a killed one."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise UserError(
            f"Another steerlab command is writing to {folder}. Wait for it, or use another folder."
        ) from None
    with lock:
        for draft in [*folder.glob(".draft-*"), *folder.glob("*/.draft-*")]:
            _remove(draft)
        yield


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def digest(*values: object) -> str:
    """A short, stable name for JSON-like values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:12]


def slug(text: str) -> str:
    """Users' text as a harmless part of a file name."""
    return re.sub(r"\W+", "_", text).strip("_")[:48] or "_"


def cache_dir() -> Path:
    """Where work derived from a map is kept. It can be deleted at any time."""
    return user_cache_path("steerlab", ensure_exists=True)
