"""Files that are written whole or not at all, and users' files read within limits."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO
from uuid import uuid4

from filelock import FileLock, Timeout

from steerlab_common.errors import UserError

confining: list[Path] = []
"""The folders that this process may not write out of. The executor hands them to its workers."""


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
    _make_folder(path.parent)
    # The suffix stays last, because writers choose their format by it.
    draft = path.with_name(f".draft-{uuid4().hex[:12]}{path.suffix}")
    try:
        yield draft
        if draft.is_file():
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
        draft.replace(path)
    finally:
        remove(draft)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8")


def open_log(path: Path) -> TextIO:
    """A file to append to."""
    return _unlinked(path).open("a", encoding="utf-8")


def remove(path: Path) -> None:
    """Delete a file or a folder if it is there. Of a link, only the link goes."""
    _check_confined(path.parent)
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def hand_over(folder: Path) -> None:
    """Make a folder for a user's own code to write in, with no link that leads out of it."""
    _make_folder(folder)
    for path in [*folder.rglob("*")]:
        if path.is_symlink() and not path.resolve().is_relative_to(folder.resolve()):
            path.unlink()


@contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Be the only command that writes in `folder`, and clear the drafts of a killed one."""
    try:
        lock = FileLock(_unlinked(folder / ".lock")).acquire(blocking=False)
    except Timeout:
        raise UserError(
            f"Another steerlab command is writing to {folder}. Wait for it, or use another folder."
        ) from None
    with lock, confined(folder):
        for draft in [*folder.glob(".draft-*"), *folder.glob("*/.draft-*")]:
            if draft.parent.resolve().is_relative_to(folder.resolve()):
                remove(draft)
        yield


@contextmanager
def confined(*folders: Path) -> Iterator[None]:
    """Refuse to write or delete through a link that leads out of these folders.

    A folder that came from someone else can hold links to anywhere. It may itself be a link.
    """
    roots = [root for folder in folders for root in {folder.absolute(), folder.resolve()}]
    confining.extend(roots)
    try:
        yield
    finally:
        for root in roots:
            confining.remove(root)


def _check_confined(folder: Path) -> None:
    folder = folder.absolute()
    for root in confining:
        if folder.is_relative_to(root) and ".." not in folder.relative_to(root).parts:
            inside = root.resolve()
            for link in (*reversed(folder.parents[: len(folder.parts) - len(root.parts)]), folder):
                if not link.resolve().is_relative_to(inside):
                    raise UserError(
                        f"{link} is a link to {link.resolve()}, and steerlab writes nothing "
                        f"outside {root}. Replace the link with the folder itself."
                    )


def _make_folder(folder: Path) -> None:
    _check_confined(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except (FileExistsError, NotADirectoryError):
        taken = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
        kind = "a file" if taken.exists() else "a link to nothing"
        raise UserError(
            f"{taken} is {kind}, where a folder is needed. Move it, or choose another --out."
        ) from None


def _unlinked(path: Path) -> Path:
    """For a file that is written in place, which would follow a link."""
    _make_folder(path.parent)
    if path.is_symlink():
        path.unlink()
    return path


def slug(text: str) -> str:
    """Users' text as a harmless part of a file name."""
    return re.sub(r"\W+", "_", text).strip("_")[:48] or "_"
