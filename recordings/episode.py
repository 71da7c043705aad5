"""One episode: its columns, its description, and the checked Parquet file that holds them."""

import hashlib
import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import Field

from scenarios.camera import Camera, Image
from scenarios.traffic import CRUISE_KMH, EMPTY
from scenarios.vehicle import FULL_LOCK_DEG
from steerlab_common.errors import UserError
from steerlab_common.records import Record, Stored
from steerlab_common.release import check_format

UNLABELLED = "unlabelled"
"""The maneuver of imported frames that name none. Their `maneuver` column is null."""

IMAGES = ("image", "image_left", "image_right")
NUMBERS = (
    *("steer", "steer_left", "steer_right", "applied_steer", "throttle", "brake"),
    *("speed_kmh", "x_m", "y_m", "yaw_deg", "lane_offset_m", "target_speed_kmh"),
)
LABELS = ("maneuver", "command", "town", "weather", "simulator")
SCHEMA = pa.schema(
    [
        ("episode", pa.string()),
        ("frame", pa.int32()),
        ("time_s", pa.float64()),
        *((name, pa.binary()) for name in IMAGES),
        *((name, pa.float64()) for name in NUMBERS),
        *((name, pa.string()) for name in LABELS),
    ]
)

# Lane markings are a pixel wide at 160 × 120, so colour is kept at full resolution.
_JPEG = (
    *(cv2.IMWRITE_JPEG_QUALITY, 90),
    *(cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444),
)
# A file holds its own SHA-256, which is taken with these zeros in its place.
_BLANK_CHECKSUM = b"0" * 64


class DamagedEpisode(UserError):
    @classmethod
    def at(cls, path: Path, fault: str) -> "DamagedEpisode":
        return cls(
            f"{path} is damaged: {fault}. Restore it from a copy, "
            "or delete it and run the collect or import command that made it."
        )


class Mark(NamedTuple):
    """What tells a frame wherever else it turns up."""

    pictures: str  # each camera's `picture_id`, with spaces between
    steer: float
    name: str  # its numbers put the frames of a run in order

    @property
    def centre(self) -> str:
        return self.pictures.partition(" ")[0]


class Origin(Record):
    """Where an imported episode was cut from."""

    log: str  # stands for all of the log's frames
    folder: str  # the end of the pictures' path
    gap_frames: int = Field(ge=0, le=1000)  # frames this far apart are neighbours
    marks: tuple[Mark, ...]

    def within(self, earlier: "Origin | None") -> "Origin":
        """These frames under the names that they had in an earlier import."""
        if earlier is None:
            return self
        names = {mark.centre: mark.name for mark in earlier.marks}
        marks = tuple(mark._replace(name=names.get(mark.centre, mark.name)) for mark in self.marks)
        return earlier.model_copy(update={"marks": marks})


class EpisodeInfo(Stored):
    """What is true of a whole episode. What an import could not tell is None."""

    name: str = Field(pattern=r"^[^._/\\][^/\\]*$")  # Parquet readers skip a leading . or _
    maneuver: str
    town: str | None = None
    weather: str | None = None
    simulator: str | None = None
    map: str | None = None
    map_hash: str | None = None
    camera: Camera | None = None
    image_size: tuple[int, int] | None = None  # width and height, known even if the camera is not
    side_cameras: bool = False
    full_lock_deg: float = Field(FULL_LOCK_DEG, gt=0, le=90)  # the wheel angle at steer = 1
    has_commands: bool = False
    seed: int | None = None
    number: int | None = None
    frames: int = Field(0, ge=0)
    # Frames at the start and the end that lie close to another episode of the same drive.
    margins: tuple[int, int] = (0, 0)
    origin: Origin | None = None
    settings: dict[str, Any] = Field(default_factory=dict)

    @property
    def flags(self) -> dict[str, str]:
        """The paths and addresses that collect was given, by flag."""
        return self.settings.get("flags", {})

    @property
    def speed(self) -> float | None:
        """The cruising speed in km/h, which an import does not know."""
        return None if self.imported else float(self.settings.get("speed", CRUISE_KMH))

    @property
    def traffic(self) -> str | None:
        return None if self.imported else str(self.settings.get("traffic", EMPTY))

    @property
    def imported(self) -> bool:
        return "imported_from" in self.settings


@dataclass(frozen=True)
class Episode:
    path: Path
    info: EpisodeInfo
    checksum: str  # of the whole file, so it also identifies the content

    def read(
        self, columns: Sequence[str] | None = None, frames: Sequence[int] | None = None
    ) -> pa.Table:
        """These columns of these frames (default: all), once the whole file has proved intact."""
        file = pq.ParquetFile(pa.BufferReader(self.content()))
        names, stored = list(SCHEMA.names if columns is None else columns), file.schema_arrow.names
        table = file.read([name for name in names if name in stored], use_threads=False)
        # Format 1 has no target speed.
        for name in (name for name in names if name not in stored):
            field = SCHEMA.field(name)
            table = table.add_column(names.index(name), field, pa.nulls(len(table), field.type))
        return table if frames is None else table.take(pa.array(frames, pa.int64()))

    def content(self) -> bytes:
        content = self.path.read_bytes()
        if _checksum(content, self.checksum.encode()) != self.checksum:
            raise DamagedEpisode.at(self.path, "it does not match its checksum")
        return content

    def marks(self) -> Sequence[Mark]:
        if self.info.origin:
            return self.info.origin.marks
        rows = zip(*self.read(["steer", *IMAGES]).to_pydict().values(), strict=True)
        return [
            Mark(" ".join(map(picture_id, filter(None, pictures))), steer or 0.0, str(frame))
            for frame, (steer, *pictures) in enumerate(rows)
        ]

    def decode(self, encoded: bytes) -> Image:
        """One of its pictures."""
        try:
            return decode_image(encoded)
        except ValueError:
            raise DamagedEpisode.at(self.path, "one of its pictures cannot be decoded") from None


def picture_id(encoded: bytes) -> str:
    return hashlib.sha256(encoded).hexdigest()[:16]


def encode_image(rgb: Image, kind: str = "rgb") -> bytes:
    """JPEG, or PNG for a segmentation camera, whose colours are classes and must stay exact."""
    suffix, options = (".png", ()) if kind == "segmentation" else (".jpg", _JPEG)
    return cv2.imencode(suffix, cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), options)[1].tobytes()


def decode_image(encoded: bytes) -> Image:
    """A stored picture: JPEG or PNG."""
    flags = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION
    rgb = cv2.imdecode(np.frombuffer(encoded, np.uint8), flags)
    if rgb is None:
        raise ValueError("not a picture that can be decoded")
    return np.asarray(rgb, np.uint8)


def to_parquet(info: EpisodeInfo, table: pa.Table) -> bytes:
    """An episode file's bytes."""
    description = info.model_dump_json().encode()
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink,
        SCHEMA,
        compression="none",  # the pictures are nearly all of it, and are compressed already
        use_dictionary=["episode", *LABELS],
        write_statistics=False,
        store_schema=False,
    ) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata(
            {
                "steerlab": description,
                "steerlab_crc32": str(zlib.crc32(description)),
                "steerlab_sha256": _BLANK_CHECKSUM,
            }
        )
    content = sink.getvalue().to_pybytes()
    before, _, after = content.rpartition(_BLANK_CHECKSUM)
    return b"".join((before, _checksum(content, _BLANK_CHECKSUM).encode(), after))


def open_episode(path: Path) -> Episode:
    """Reads only the file's footer, whose description has a small checksum of its own."""
    if not path.is_file():
        raise UserError(f"{path}: there is no such episode.")
    try:
        metadata = pq.read_metadata(path).metadata or {}
        description = metadata[b"steerlab"]
        fields = json.loads(description)
        check_format(path, fields["format_version"])
        if zlib.crc32(description) != int(metadata[b"steerlab_crc32"]):
            raise DamagedEpisode.at(path, "its description does not match its checksum")
        checksum = metadata[b"steerlab_sha256"].decode()
    except PermissionError:
        raise
    except (KeyError, TypeError):
        raise DamagedEpisode.at(path, "it lacks an episode's description") from None
    except (pa.ArrowException, OSError, ValueError):
        raise DamagedEpisode.at(path, "it is cut short, or is not Parquet") from None
    return Episode(path, EpisodeInfo.checked(fields, path), checksum)


def _checksum(content: bytes, stored: bytes) -> str:
    at, view = content.rfind(stored), memoryview(content)
    digest = hashlib.sha256(view[:at])
    digest.update(_BLANK_CHECKSUM)
    digest.update(view[at + len(_BLANK_CHECKSUM) :])
    return digest.hexdigest()
