"""What happened in one drive: all that is needed, with the map, to judge it."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from scenarios.geometry import Floats
from scenarios.roads.lanes import Light
from simulator.world import TICK_HZ
from steerlab_common.errors import UserError
from steerlab_common.files import atomic
from steerlab_common.release import FORMAT_VERSION, check_format, stamp

FRAME_TICKS = TICK_HZ // 2
"""How far apart the frames are from which those that led to a failure are kept."""
ACTOR_TICKS = TICK_HZ // 5
"""How often the other actors are noted."""

_NUMBERS = ("time_s", "x_m", "y_m", "z_m", "yaw_rad", "speed_mps", "steer", "throttle", "brake")
COLUMNS = {
    **dict.fromkeys((*_NUMBERS, "expert_steer"), "float64"),
    "command": "str",
    "waiting": "bool",
    "target_mps": "float64",
}

Places = NDArray[np.int64]
"""A lane path's places: (n, 2) of lane and point."""


class Contact(NamedTuple):
    """The car touches something in this tick."""

    tick: int
    actor_id: int
    type_id: str


class LightChange(NamedTuple):
    """What a light near the car shows from this tick on."""

    tick: int
    signal_id: str
    light: Light


@dataclass(frozen=True, eq=False)
class Trace:
    ticks: pd.DataFrame  # COLUMNS: a row's control acts after its state
    plans: tuple[Places, ...]  # the route asked for, then each new plan after another exit
    replanned_at: tuple[int, ...] = ()  # the tick at which each new plan began
    contacts: tuple[Contact, ...] = ()
    lights: tuple[LightChange, ...] = ()
    frames: Mapping[int, bytes] = field(default_factory=dict)  # JPEGs by tick
    error: str | None = None  # how the agent failed
    wall_s: float = 0.0
    format_version: int = FORMAT_VERSION
    interventions: tuple[int, ...] | None = None  # where the car was put back, if it could be
    corrections: Sequence[int] | None = None  # where lane guidance began, if it was on
    # In traffic: a row for each actor near the car, every `ACTOR_TICKS` and at each contact, and
    # the mean speed of all the town's vehicles, every `ACTOR_TICKS`.
    actors: pd.DataFrame | None = None
    traffic_mps: tuple[float, ...] = ()

    def __len__(self) -> int:
        return len(self.ticks)

    def __getitem__(self, column: str) -> Floats:
        if column not in self._columns:
            self._columns[column] = self.ticks[column].to_numpy()
        return self._columns[column]

    @cached_property
    def _columns(self) -> dict[str, Floats]:
        """Those asked for so far. Scoring asks often, and pandas is slow to hand one over."""
        return {}

    @cached_property
    def xyz(self) -> Floats:
        return np.column_stack([self["x_m"], self["y_m"], self["z_m"]])

    @cached_property
    def steps_m(self) -> Floats:
        """How far the car moved to reach each tick."""
        xy = self.xyz[:, :2]
        return np.linalg.norm(np.diff(xy, axis=0, prepend=xy[:1]), axis=1)

    @cached_property
    def travelled_m(self) -> Floats:
        return np.cumsum(self.steps_m)

    def first(self, ticks: int) -> Self:
        contacts = tuple(contact for contact in self.contacts if contact.tick < ticks)
        return replace(self, ticks=self.ticks.iloc[:ticks], contacts=contacts)


def tick_table(rows: list[tuple[object, ...]]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)


def write_trace(path: Path, trace: Trace) -> None:
    about = {
        "format_version": FORMAT_VERSION,
        **stamp(),
        "plans": [plan.tolist() for plan in trace.plans],
        "replanned_at": trace.replanned_at,
        "contacts": trace.contacts,
        "lights": trace.lights,
        "error": trace.error,
        "wall_s": trace.wall_s,
        "interventions": trace.interventions,
        "corrections": trace.corrections,
        "traffic_mps": trace.traffic_mps,
    }
    images = pa.array(map(trace.frames.get, range(len(trace))), pa.binary())
    table = pa.Table.from_pandas(trace.ticks, preserve_index=False, nthreads=1)
    table = table.append_column("image", images).replace_schema_metadata(None)
    if trace.actors is not None:
        table = table.append_column("actors", _by_tick(trace.actors, len(trace)))
    with (
        atomic(path) as draft,
        pq.ParquetWriter(
            draft,
            table.schema,
            compression="zstd",
            use_dictionary=["command", "actors.list.element.type_id"],
            write_page_checksum=True,
        ) as writer,
    ):
        writer.write_table(table)
        writer.add_key_value_metadata({"steerlab": json.dumps(about, separators=(",", ":"))})


def _by_tick(actors: pd.DataFrame, ticks: int) -> pa.ListArray:
    rows = pa.RecordBatch.from_pandas(actors.drop(columns="tick"), nthreads=1).to_struct_array()
    return pa.ListArray.from_arrays(actors["tick"].searchsorted(np.arange(ticks + 1)), rows)


def _in_rows(by_tick: pa.ListArray) -> pd.DataFrame:
    actors = pa.Table.from_struct_array(by_tick.flatten()).to_pandas(use_threads=False)
    actors.insert(0, "tick", by_tick.value_parent_indices())
    return actors


def read_trace(path: Path) -> Trace:
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as stored:
            about = json.loads(stored.metadata.metadata[b"steerlab"])
            check_format(path, about["format_version"])
            table = stored.read(use_threads=False)
        pictured = np.flatnonzero(table["image"].is_valid())
        ticks = table.select([name for name in COLUMNS if name in table.schema.names])
        has_actors = "actors" in table.schema.names
        return Trace(
            ticks.to_pandas(use_threads=False).reindex(columns=list(COLUMNS)),
            tuple(np.array(plan, dtype=np.int64) for plan in about["plans"]),
            tuple(about["replanned_at"]),
            tuple(Contact(*contact) for contact in about["contacts"]),
            tuple(LightChange(tick, name, Light(light)) for tick, name, light in about["lights"]),
            dict(zip(pictured.tolist(), table["image"].drop_null().to_pylist(), strict=True)),
            about["error"],
            about["wall_s"],
            about["format_version"],
            None if about.get("interventions") is None else tuple(about["interventions"]),
            about.get("corrections"),
            _in_rows(table["actors"].combine_chunks()) if has_actors else None,
            tuple(about.get("traffic_mps", ())),
        )
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise UserError(
            f"{path} is damaged ({error}). Delete it, and evaluate will drive it again."
        ) from None
