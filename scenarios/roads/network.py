"""A town's lanes, how they join, and which one lies under a point."""

import math
import pickle
import subprocess
import sys
from collections import OrderedDict
from functools import cached_property, partial
from multiprocessing import parent_process
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenarios.commands import Command
from scenarios.geometry import Floats, Pose, wrap
from scenarios.roads.junctions import junction_commands
from scenarios.roads.lanes import Lane, Place, Signal, Survey, predecessors_of
from steerlab_common.cache import Cache
from steerlab_common.cli import log
from steerlab_common.errors import UserError

Indices = NDArray[np.intp]
DRIVING = ("driving",)

_SURVEY_LIMIT_S = 120
_NETWORKS_KEPT = 6
_JUMPS_NAMED = 5

_cached = Cache("scenarios/roads/*.py")


class RoadNetwork:
    """Every lane's points are also laid end to end, so that a path is an array of indices."""

    def __init__(self, opendrive: str, map_hash: str, origin: str) -> None:
        self._source = (opendrive, map_hash, origin)
        self.lanes, self.signals, jumps = _cached(partial(_survey, opendrive, origin), map_hash)
        if jumps and parent_process() is None:
            log.warning(
                "%s jumps sideways at the end of %s%s. Nothing is driven across such a joint.",
                origin,
                ", ".join(jumps[:_JUMPS_NAMED]),
                f" and {len(jumps) - _JUMPS_NAMED} more" if len(jumps) > _JUMPS_NAMED else "",
            )
        self.driving = tuple(lane for lane in self.lanes if lane.is_driving)
        sizes = [len(lane.points) for lane in self.lanes]
        self.first_index: Indices = np.cumsum([0, *sizes[:-1]])
        self.lane_of: Indices = np.repeat(np.arange(len(sizes)), sizes)
        self.points: Floats = np.concatenate([lane.points for lane in self.lanes])
        self.yaw_rad: Floats = np.concatenate([lane.yaw_rad for lane in self.lanes])
        self.width_m: Floats = np.concatenate([lane.width_m for lane in self.lanes])
        self._trees: dict[tuple[tuple[str, ...], int], tuple[Any, Indices]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker has the network already, or reads it from the cache.
        return load_network, self._source

    def pose(self, place: Place) -> Pose:
        return self.lanes[place.lane].pose(place.point)

    def place(self, index: int) -> Place:
        lane = int(self.lane_of[index])
        return Place(lane, int(index - self.first_index[lane]))

    def neighbour(self, lane: Lane, side: int) -> Lane | None:
        """The driving lane on the left (−1) or right (1) that runs the same way."""
        other = self._driving(lane.left if side < 0 else lane.right)
        return other if other and other.runs_with(lane) else None

    def oncoming(self, lane: Lane) -> Lane | None:
        """The lane on the left, if its traffic comes the other way."""
        other = self._driving(lane.left)
        return other if other and not other.runs_with(lane) else None

    @cached_property
    def two_way(self) -> frozenset[int]:
        """The lanes of open road that have oncoming traffic next to them on the left."""
        return frozenset(
            lane.id
            for lane in self.driving
            if lane.junction is None and (self.oncoming(lane) or self._meets_another_road(lane))
        )

    def _meets_another_road(self, lane: Lane) -> bool:
        """SUMO writes the two directions of a street as two roads, back to back."""
        if lane.left is not None:
            return False
        spots = np.linspace(0, len(lane.points) - 1, 5).astype(int)[1:-1].tolist()
        # A metre past the left edge lies inside the other lane, if the two touch.
        beyond = [lane.pose(i).moved(right_m=-lane.width_m[i] / 2 - 1) for i in spots]
        places = (self.nearest(*pose[:3]) for pose in beyond)
        return all(
            math.dist(pose[:3], self.pose(place)[:3])
            < self.lanes[place.lane].width_m[place.point] / 2
            and math.cos(pose.yaw_rad - self.pose(place).yaw_rad) < -0.9
            for pose, place in zip(beyond, places, strict=True)
        )

    def _driving(self, lane_id: int | None) -> Lane | None:
        return (
            None if lane_id is None or not self.lanes[lane_id].is_driving else self.lanes[lane_id]
        )

    @cached_property
    def commands(self) -> dict[int, Command]:
        """For each lane in a junction, what a driver is told in order to take it."""
        return junction_commands(self.lanes)

    @cached_property
    def predecessors(self) -> dict[int, list[Lane]]:
        return predecessors_of(self.lanes)

    @cached_property
    def signal_at(self) -> dict[Place, Signal]:
        return {line: signal for signal in self.signals for line in signal.stop_lines}

    def nearest(
        self, x: float, y: float, z: float | None = None, yaw_rad: float | None = None
    ) -> Place:
        """A height chooses the level, and a heading prefers lanes that run that way."""
        return next(iter(self.nearby(x, y, z, yaw_rad)))

    def nearby(
        self, x: float, y: float, z: float | None = None, yaw_rad: float | None = None
    ) -> dict[Place, float]:
        """The best point of each lane near a spot, with its misfit in metres, best first."""
        spot = (x, y) if z is None else (x, y, z)
        tree, indices = self._tree(DRIVING, len(spot))
        misfit_m, found = tree.query(spot, k=range(1, min(64, len(indices)) + 1))
        found = indices[found]
        if yaw_rad is not None:
            # Facing the other way weighs as much as lying two lanes away.
            misfit_m = misfit_m + 2.5 * np.abs(wrap(self.yaw_rad[found] - yaw_rad))
        order = np.argsort(misfit_m, kind="stable")
        _, firsts = np.unique(self.lane_of[found[order]], return_index=True)
        return {self.place(found[i]): float(misfit_m[i]) for i in order[np.sort(firsts)]}

    def nearest_many(
        self, xyz: Floats, kinds: tuple[str, ...] = DRIVING
    ) -> tuple[Indices, Indices]:
        """The lane and the point nearest to each row, of two or three columns."""
        tree, indices = self._tree(kinds, xyz.shape[1])
        found = indices[tree.query(xyz)[1]]
        lanes = self.lane_of[found]
        return lanes, found - self.first_index[lanes]

    def _tree(self, kinds: tuple[str, ...], dimensions: int) -> tuple[Any, Indices]:
        if (kinds, dimensions) not in self._trees:
            from scipy.spatial import KDTree

            wanted = np.array([lane.kind in kinds for lane in self.lanes])
            indices = np.flatnonzero(wanted[self.lane_of])
            self._trees[kinds, dimensions] = KDTree(self.points[indices, :dimensions]), indices
        return self._trees[kinds, dimensions]


_networks: OrderedDict[str, RoadNetwork] = OrderedDict()


def load_network(opendrive: str, map_hash: str, origin: str) -> RoadNetwork:
    """Kept by hash, so that a look-up never compares megabytes of text."""
    if map_hash not in _networks:
        _networks[map_hash] = RoadNetwork(opendrive, map_hash, origin)
        if len(_networks) > _NETWORKS_KEPT:
            _networks.popitem(last=False)
    _networks.move_to_end(map_hash)
    return _networks[map_hash]


def _survey(opendrive: str, origin: str) -> Survey:
    try:
        child = subprocess.run(
            [sys.executable, "-m", "scenarios.roads.survey"],
            cwd=Path(__file__).parents[2],
            input=opendrive.encode(),
            capture_output=True,
            timeout=_SURVEY_LIMIT_S,
            check=True,
        )
        return pickle.loads(child.stdout)
    except subprocess.TimeoutExpired:
        fault = f"CARLA had not read it after {_SURVEY_LIMIT_S} s"
    except subprocess.CalledProcessError as error:
        fault = error.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        if error.returncode < 0:
            fault = "it crashes CARLA's parser, as a lane with no width or a broken link does"
    raise UserError(f"{origin} is not a usable OpenDRIVE map: {fault}.")
