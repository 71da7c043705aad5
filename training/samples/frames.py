"""The sampled frames in memory: a picture and a label for each camera that the recipe uses."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from tqdm import tqdm

from agents.model_card import Preprocessing
from recordings.episode import Episode, decode_image, picture_id
from scenarios.camera import Image
from scenarios.commands import Command
from scenarios.traffic import CRUISE_KMH, EMPTY
from scenarios.vehicle import CRUISE_MPS, FULL_LOCK_DEG, WHEELBASE_M
from simulator.world import TICK_S
from steerlab_common.errors import UserError
from training.recipes import Recipe
from training.samples import side_labels

COMMANDS = tuple(Command)

DECODED_LIMIT_BYTES = 1e9
"""Past this, pictures stay compressed and are decoded each time that they are drawn."""

DECISION_TURN_DEG = 30.0
"""Once the car has turned this far, the picture gives the turn away and teaches no command."""

# `camera` is set only where a label is our expert's own, so that the viewpoint can be moved.
# `frame` is the row of the sample, which a frame's cameras share.
_COLUMNS = (
    *("frame", "picture", "maneuver", "steer", "command"),
    *("near_zero", "decides", "offset_m", "camera", "segmented"),
)
SPEEDS = {"speed_mps": "speed_kmh", "target_mps": "target_speed_kmh"}
"""The further columns for a network with pedals, with those of an episode that they come from."""
_SIDES = {side_labels.LEFT: "left", side_labels.RIGHT: "right"}


@dataclass(frozen=True)
class Frames:
    """A row of `table` for each picture, with the columns of `_COLUMNS`."""

    table: pd.DataFrame
    stored: list[Image | bytes]
    preprocessing: Preprocessing

    def __len__(self) -> int:
        return len(self.stored)

    @property
    def has_speeds(self) -> bool:
        return "target_mps" in self.table

    def picture(self, row: int) -> Image:
        stored = self.stored[row]
        if isinstance(stored, bytes):
            return self.preprocessing.picture(decode_image(stored))
        return stored

    def thinned(self, limit: int) -> "Frames":
        """At most `limit` rows, evenly spaced."""
        rows = np.linspace(0, len(self) - 1, min(limit, len(self))).astype(int)
        table = self.table.iloc[rows].reset_index(drop=True)
        return Frames(table, [self.stored[row] for row in rows], self.preprocessing)


def load_frames(
    sample: pd.DataFrame,
    episodes: Mapping[str, Episode],
    recipe: Recipe,
    preprocessing: Preprocessing,
    full_lock_deg: float,
    with_speeds: bool = False,
) -> Frames:
    """The frames of `sample`, labelled as shares of `full_lock_deg`, an episode at a time."""
    columns: dict[str, list[object]] = {name: [] for name in _COLUMNS}
    columns |= {name: [] for name in SPEEDS if with_speeds}
    stored: list[Image | bytes] = []
    room_bytes = DECODED_LIMIT_BYTES
    by_episode = sample.groupby("episode")["frame"]
    for name, numbers in tqdm(by_episode, "Reading", unit="episode", leave=False, disable=None):
        episode, rows = episodes[str(name)], numbers.to_numpy()
        recording = _Recording.read(episode, recipe)
        centre = recording.label(recipe, rows)
        shared = {
            "frame": numbers.index.to_numpy(),
            "maneuver": np.full(len(rows), episode.info.maneuver, object),
            "command": recording.commands[rows],
            "near_zero": np.abs(centre) * episode.info.full_lock_deg < recipe.near_zero_deg,
            "decides": recording.decisions()[rows],
            "offset_m": recording.columns["lane_offset_m"][rows],
            "segmented": np.full(
                len(rows), getattr(episode.info.camera, "kind", "") == "segmentation"
            ),
        }
        shared |= recording.speeds(rows) if with_speeds else {}
        ours = not episode.info.imported and full_lock_deg == FULL_LOCK_DEG
        ours &= not np.isnan(shared["offset_m"]).any()  # the expert's law needs it
        camera = episode.info.camera if ours and recipe.label == "expert" else None
        for pictures, steer in recording.views(recipe, rows):
            present = np.array([encoded is not None for encoded in pictures])
            steer = steer.clip(-1, 1) * episode.info.full_lock_deg / full_lock_deg
            for column, values in (shared | {"steer": steer}).items():
                columns[column] += values[present].tolist()
            columns["camera"] += [camera] * present.sum()
            camera = None  # the centre comes first, and the side cameras stand aside already
            for encoded in pictures[present]:
                columns["picture"].append(picture_id(encoded))
                picture = preprocessing.picture(episode.decode(encoded))
                room_bytes -= picture.nbytes
                keep_decoded = room_bytes >= 0 or picture.nbytes <= len(encoded)
                stored.append(picture if keep_decoded else encoded)
    return Frames(pd.DataFrame(columns), stored, preprocessing)


@dataclass(frozen=True)
class _Recording:
    """The columns of one episode that training needs. What is null is None or NaN."""

    episode: Episode
    columns: Mapping[str, NDArray]

    @classmethod
    def read(cls, episode: Episode, recipe: Recipe) -> "_Recording":
        names = ["image", "steer", "applied_steer", "command", "time_s", "lane_offset_m"]
        names += SPEEDS.values()
        if episode.info.side_cameras and recipe.side_cameras != "none":
            names += [f"{kind}_{side}" for kind in ("image", "steer") for side in _SIDES.values()]
        table = episode.read(names)
        return cls(episode, {name: table[name].to_numpy() for name in names})

    @property
    def commands(self) -> NDArray[np.int64]:
        """Each frame's place in `COMMANDS`."""
        return np.array([COMMANDS.index(c or Command.FOLLOW) for c in self.columns["command"]])

    def label(self, recipe: Recipe, rows: NDArray[np.int64]) -> side_labels.Steering:
        column = "applied_steer" if recipe.label == "applied" else "steer"
        if np.isnan(steer := self.columns[column][rows]).any():
            raise UserError(
                f"{self.episode.path} has frames with no {column}, which the recipe's "
                f"'label: {recipe.label}' needs. Change that setting, or leave this data out."
            )
        return steer

    def speeds(self, rows: NDArray[np.int64]) -> dict[str, NDArray]:
        for column in (
            column for column in SPEEDS.values() if np.isnan(self.columns[column]).any()
        ):
            raise UserError(
                f"{self.episode.path} has frames with no {column}, which a network that works the "
                "pedals learns from. Leave this data out, or record it again."
            )
        return {name: self.columns[column][rows] / 3.6 for name, column in SPEEDS.items()}

    def views(
        self, recipe: Recipe, rows: NDArray[np.int64]
    ) -> Iterator[tuple[NDArray[np.object_], side_labels.Steering]]:
        """Each camera's encoded pictures and labels."""
        yield self.columns["image"][rows], self.label(recipe, rows)
        for side, name in _SIDES.items():
            if f"image_{name}" in self.columns:
                yield self.columns[f"image_{name}"][rows], self._side_label(recipe, rows, side)

    def _side_label(
        self, recipe: Recipe, rows: NDArray[np.int64], side: int
    ) -> side_labels.Steering:
        centre, lock_deg = self.label(recipe, rows), self.episode.info.full_lock_deg
        rule = recipe.side_cameras
        if rule == "constant":
            return side_labels.by_constant(centre, side, lock_deg, recipe.side_correction_deg)
        correction = (self.columns[f"steer_{_SIDES[side]}"] - self.columns["steer"])[rows]
        if rule in ("auto", "expert") and not np.isnan(correction).any():
            return centre + correction
        if rule == "expert":
            raise UserError(
                f"{self.episode.path} has no expert's labels for its side cameras. "
                "Set the recipe's side_cameras to auto, triangles, line or constant."
            )
        outer = side_labels.outer_by_line if rule == "line" else side_labels.outer_by_triangles
        return side_labels.by_geometry(centre, side, lock_deg, outer)

    def decisions(self) -> NDArray[np.bool_]:
        """The frames that have a turn command, up to where the turn is well under way."""
        commands, info = self.commands, self.episode.info
        seconds = np.nan_to_num(np.diff(self.columns["time_s"], prepend=np.nan), nan=TICK_S)
        # A bicycle's heading, since imported data need not hold a pose, nor even a speed.
        is_steady = info.imported or (info.speed, info.traffic) == (CRUISE_KMH, EMPTY)
        speed_mps = CRUISE_MPS if is_steady else self.columns["speed_kmh"] / 3.6
        wheel_deg = np.nan_to_num(self.columns["steer"]) * info.full_lock_deg
        heading_deg = np.cumsum(wheel_deg * seconds * speed_mps) / WHEELBASE_M
        changes = np.diff(commands, prepend=-1) != 0
        since = np.flatnonzero(changes)[np.cumsum(changes) - 1]
        early = np.abs(heading_deg - heading_deg[since]) < DECISION_TURN_DEG
        return early & (commands != COMMANDS.index(Command.FOLLOW))
