"""The pictures that a log names: found inside its folder, never outside, and checked."""

import hashlib
import io
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import PIL.Image

from recordings.logs.remarks import BadRow

PICTURE_LIMIT_MB = 64
PICTURE_LIMIT_PIXELS = 4096
_USUAL_FOLDERS = ("IMG", "images", "imgs", "rgb", "frames")
_JPEG_END = b"\xff\xd9"
_ABSOLUTE = re.compile(r"[/\\~]|[A-Za-z]:")


@dataclass(frozen=True, slots=True)
class Picture:
    path: str
    size: tuple[int, int]  # width, height
    weight: int  # in bytes
    digest: bytes


class PictureFolder:
    """A log's folder. Names match whatever their letter case or the form of their accents."""

    def __init__(self, folder: Path, *, unique_names: bool = False) -> None:
        """With `unique_names`, as in Udacity's layout, the folders in a path may be any."""
        self.root = str(folder.resolve())
        self._unique_names = unique_names
        self._listings: dict[str, dict[str, os.DirEntry[str]]] = {}

    def find(self, written: str) -> str:
        parts = [part for part in re.split(r"[/\\]", written) if part not in ("", ".")]
        for candidate in self._candidates(parts, bool(_ABSOLUTE.match(written))):
            if (path := self._walk(candidate, written)) is not None:
                return path
        if ".." in parts:
            raise BadRow("the picture is outside the log's folder", written)
        raise BadRow("the picture is not in the log's folder", written)

    def _candidates(self, parts: list[str], absolute: bool) -> Iterator[Sequence[str]]:
        """Logs hold paths from another machine or another working folder, so tails count too."""
        if not parts:
            return
        yield parts
        for start in range(1, len(parts)):
            if absolute or self._unique_names or parts[start - 1] == Path(self.root).name:
                yield parts[start:]
        if len(parts) == 1 or self._unique_names:
            yield from ([folder, parts[-1]] for folder in _USUAL_FOLDERS)
        if len(parts) == 1 and "." not in parts[0]:
            for suffix in (".png", ".jpg"):
                yield from self._candidates([parts[0] + suffix], absolute)

    def _walk(self, parts: Sequence[str], written: str) -> str | None:
        """Steps only through names that a folder lists, so '..' leads nowhere."""
        path, is_file = self.root, False
        for part in parts:
            listing = {} if is_file else self._listing(path)
            entry = listing.get(part) or listing.get(_folded(part))
            if entry is None:
                return None
            if entry.is_symlink() and not Path(os.path.realpath(entry)).is_relative_to(self.root):
                raise BadRow("a link leads outside the log's folder", written)
            if not (entry.is_dir() or entry.is_file()):
                return None
            path, is_file = entry.path, entry.is_file()
        return path if is_file else None

    def _listing(self, folder: str) -> dict[str, os.DirEntry[str]]:
        if folder not in self._listings:
            with os.scandir(folder) as found:
                entries = {entry.name: entry for entry in found}
            self._listings[folder] = {_folded(n): e for n, e in sorted(entries.items())} | entries
        return self._listings[folder]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def read_picture(path: str) -> bytes:
    with open(path, "rb") as file:  # noqa: PTH123 (making a Path costs as much as the read)
        if os.fstat(file.fileno()).st_size > PICTURE_LIMIT_MB * 1e6:
            raise BadRow(f"the picture is larger than {PICTURE_LIMIT_MB} MB", path)
        return file.read()


def check_picture(path: str) -> Picture:
    """Reads the header and looks for a file cut short, which takes a fraction of decoding."""
    content = read_picture(path)
    too_large = BadRow(f"the picture is over {PICTURE_LIMIT_PIXELS} pixels wide or high", path)
    try:
        with PIL.Image.open(io.BytesIO(content), formats=("JPEG", "PNG")) as picture:
            size = picture.size
            if max(size) > PICTURE_LIMIT_PIXELS:
                raise too_large
            if picture.format == "PNG":
                picture.verify()
            elif not content.endswith(_JPEG_END):
                picture.load()
    except PIL.Image.DecompressionBombError:
        raise too_large from None
    except BadRow:
        raise
    except (OSError, SyntaxError, ValueError, IndexError):
        raise BadRow("the picture is damaged, or is neither JPEG nor PNG", path) from None
    return Picture(path, size, len(content), hashlib.sha256(content).digest())
