"""The settings of `steerlab recordings import`, `show`, `verify` and `export`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from scenarios.camera import Camera
from simulator.choice import MapSettings
from steerlab_common.settings import Name, Settings, UserPath, or_text, setting

DATA = Path("data")


def _pairs(given: Any) -> Any:
    """A mapping, or its entries as a command line gives them."""
    if isinstance(given, Mapping):
        return given
    pairs: dict[str, str] = {}
    for text in [given] if isinstance(given, str) else given:
        key, _, value = (part.strip() for part in str(text).rpartition("="))
        if not (key and value):
            raise ValueError(f"expected two names with = between them, got {text!r}")
        if pairs.setdefault(key, value) != value:
            raise ValueError(f"{key!r} is given twice")
    return pairs


Pairs = Annotated[dict[str, Name], BeforeValidator(_pairs)]


class Source(Settings):
    """What the user says of the data. It comes before anything that the logs say."""

    camera: Annotated[Any, or_text(Camera, Mapping)] = setting(
        None, "a YAML file that describes the camera, which driving a model needs", metavar="FILE"
    )
    town: Name | None = setting(None, "where the data was recorded", metavar="NAME")
    weather: Name | None = setting(None, "the weather that it was recorded in", metavar="NAME")
    simulator: Name | None = setting(
        None, "carla, udacity, embedded or another name", metavar="NAME"
    )
    full_lock: float | None = setting(
        None,
        "the wheel's angle at a steering of 1",
        metavar="DEGREES",
        otherwise="25 for Udacity's simulator, and 70 for others",
        also=("full_lock_deg",),
        ge=1,
        le=90,
    )
    maneuver: Name | None = setting(None, "the maneuver of every frame", metavar="NAME")
    map: Pairs | None = setting(
        None,
        "store their maneuvers under our names, as in recta=forward",
        metavar="THEIRS=OURS",
        also=("rename",),
    )

    @model_validator(mode="after")
    def _renames_something(self) -> Self:
        if self.maneuver:
            self.refuse(["map"], "with --maneuver, which names every frame")
        return self


class _Importing(Source):
    columns: Pairs | None = setting(
        None,
        "which column is which, by name or by position from 1, as in image=cam_path steer=2",
        metavar="OURS=THEIRS",
    )
    out: UserPath = setting(DATA, "the dataset's folder", metavar="DIR")
    source: Source | None = setting(None, "several of these settings in one record", flag=False)

    @model_validator(mode="before")
    @classmethod
    def _unpack_source(cls, data: Any) -> Any:
        if isinstance(data, Mapping) and isinstance(source := data.get("source"), Source):
            return {name: getattr(source, name) for name in source.given} | dict(data)
        return data


class ImportSettings(_Importing):
    """Add driving logs and their pictures to a dataset."""

    COMMAND = "recordings import"

    path: UserPath = setting(
        ..., "a log, or a folder with logs or Leaderboard routes in or below it", positional=True
    )
    pictures: Name | None = setting(
        None,
        "each row's picture, for a log that names none, as in 'rgb/{row:05d}.png'",
        metavar="PATTERN",
    )


class TableSettings(_Importing):
    table: Any = setting(
        ..., "a pandas DataFrame; a picture in it is a path, a file's bytes, or an RGB array"
    )
    folder: UserPath = setting(Path(), "where the pictures' paths start from")


class DatasetSettings(Settings):
    data: UserPath = setting(DATA, "the dataset's folder", positional=True)


class ShowSettings(MapSettings, DatasetSettings):
    """Count a dataset's frames, and write a page that shows them."""

    COMMAND = "recordings show"

    out: UserPath | None = setting(
        None, "the page to write", metavar="PAGE", otherwise="DATA/overview.html"
    )


class VerifySettings(DatasetSettings):
    """Check every episode against its checksum, and for a camera that froze."""

    COMMAND = "recordings verify"


class ExportSettings(DatasetSettings):
    """Write a dataset as a folder of pictures with a table."""

    COMMAND = "recordings export"

    out: UserPath = setting(Path("export"), "a new or empty folder", metavar="DIR")
