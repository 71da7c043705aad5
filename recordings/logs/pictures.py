"""The pictures that a log names: found inside its folder, never outside, and checked."""

import io
import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import simplejpeg
from PIL.PngImagePlugin import PngImageFile

from recordings.episode import decode_image, picture_id
from recordings.logs.remarks import BadRow
from scenarios.camera import Camera
from scenarios.segmentation import COLOURS
from steerlab_common.errors import UserError

PICTURE_LIMIT_MB = 64
PICTURE_LIMIT_PIXELS = 4096
_USUAL_FOLDERS = ("IMG", "images", "imgs", "rgb", "frames")
_PADDING = re.compile(r"\b(\d|[1-5]\d) extraneous bytes before marker 0xd9")
_ABSOLUTE = re.compile(r"[/\\~]|[A-Za-z]:")


@dataclass(frozen=True, slots=True)
class Picture:
    path: str
    size: tuple[int, int]  # width, height
    weight: int  # in bytes
    id: str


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
    content = read_picture(path)
    try:
        size = _whole_png(content) if content.startswith(b"\x89PNG") else _whole_jpeg(content)
    except (OSError, SyntaxError, ValueError, IndexError):
        raise BadRow("the picture is damaged, or is neither JPEG nor PNG", path) from None
    if max(size) > PICTURE_LIMIT_PIXELS:
        raise BadRow(f"the picture is over {PICTURE_LIMIT_PIXELS} pixels wide or high", path)
    return Picture(path, size, len(content), picture_id(content))


def _whole_png(content: bytes) -> tuple[int, int]:
    with PngImageFile(io.BytesIO(content)) as picture:
        picture.verify()
        return picture.size


def _whole_jpeg(content: bytes) -> tuple[int, int]:
    """Pillow and OpenCV fill what is missing with grey. This decodes it at an eighth the size."""
    height, width, *_ = simplejpeg.decode_jpeg_header(content, strict=False)
    try:
        if max(height, width) <= PICTURE_LIMIT_PIXELS:
            simplejpeg.decode_jpeg(content, "GRAY", min_height=1, min_width=1, strict=True)
    except ValueError as fault:
        if not _PADDING.search(str(fault)):  # webcams pad whole pictures with a few bytes
            raise
    return width, height


def check_camera_kind(camera: Camera, picture: Picture) -> None:
    """A network that learnt from one kind of picture would be driven on the other."""
    off_road_colour = np.abs(decode_image(read_picture(picture.path)) - np.array(COLOURS["road"]))
    road = (off_road_colour.max(axis=2) <= 4).mean()
    if camera.kind == "rgb" and road > 0.1:
        raise UserError(
            f"{picture.path} is in the colours of a segmentation camera. "
            "Add 'kind: segmentation' to the camera's file."
        )
    if camera.kind == "segmentation" and road == 0:
        raise UserError(
            f"The camera's kind is segmentation, but {picture.path} shows no road in CARLA's "
            "CityScapes colours. Convert class numbers to those colours, or change the kind."
        )
