"""All that moves in a scene but the car under test. It is the same on either simulator.

It decides ten times a second, and moves evenly in between.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import NDArray

from scenarios.geometry import Floats, Pose, wrap
from scenarios.roads.lanes import Light
from scenarios.roads.network import Indices
from scenarios.roads.path import LanePath
from scenarios.towns import Town, town_key
from scenarios.traffic import EMPTY, VEHICLE_SHAPES, WALKER_SHAPES, Hazard, counts_of, is_named
from scenarios.vehicle import NOSE_M, SHORT_OF_LINE_M
from simulator.actors import SIZES_M, Actors, Car, seen_from, spots_of
from simulator.traffic.clearance import BEHIND_CHANGE_M, next_change, stop_for_actors_m
from simulator.traffic.footways import footways_of
from simulator.traffic.hazards import Jaywalker, Lead
from simulator.traffic.rails import Passage, rails_of
from simulator.traffic.vehicles import GO, RED, SIGN, YELLOW, Turn, Vehicles, parking_places
from simulator.traffic.walkers import APART_CELLS, Walkers
from simulator.world import TICK_S, Scene
from steerlab_common.errors import UserError

FIRST_ID = 100_001
"""Above those of a town's parked cars."""

_TICKS = 3
_STEP_S = _TICKS * TICK_S
_STREAM = 0  # of the scene's seed
_WARM_UP_S = 12  # so that a scene begins with queues, and with vehicles in its junctions
_SPEED_LIMIT_MPS = 30 / 3.6
_FULLEST = 0.45  # of the places to stand. Fuller streets would lock solid.
# A rail this near to the car's axis is closed: half of each vehicle's width, and a little more.
_CAR_DISCS_M, _CAR_RADIUS_M = (-1.3, 0.0, 1.3), 2.3
_LAPSES_S = 10  # a car that stands this long before a junction loses its turn
_TOLD = {Light.GREEN: GO, Light.YELLOW: YELLOW, Light.RED: RED}
_PAINTS = np.array(
    [
        *((235, 235, 232), (190, 194, 198), (120, 124, 130), (62, 65, 70), (28, 28, 32)),
        *((160, 28, 28), (30, 58, 130), (70, 120, 170), (36, 84, 56), (214, 170, 40)),
        *((196, 180, 150), (110, 66, 40)),
    ],
    np.uint8,
)


def counts_in(town: Town, density: str) -> tuple[int, int]:
    """Vehicles and pedestrians. A named density gets what fits, and a count that does not fails."""
    if density == EMPTY:
        return 0, 0
    rails = rails_of(town.roads)
    asked = counts_of(density, town_key(town.name), rails.street_m.sum())
    room = (
        int(_FULLEST * len(parking_places(rails)[0])),
        asked[1] and int(_FULLEST * footways_of(town).ring_cells / APART_CELLS),
    )
    for count, most, who in zip(asked, room, ("vehicles", "pedestrians"), strict=True):
        if count > most and not is_named(density):
            raise UserError(f"{town.name} has room for {most} {who}, not {count}. Ask for fewer.")
    return min(asked[0], room[0]), min(asked[1], room[1])


class Traffic:
    def __init__(self, scene: Scene, path: LanePath, sight_m: float) -> None:
        """`sight_m` is how far ahead the car's driver needs to know of a stop."""
        self._rails, self._signals = rails_of(scene.town.roads), scene.town.roads.signals
        self._sight_m, self._passages = sight_m, cache(self._rails.passages)
        self._turn: Passage | None = None  # the junction in which the car has its turn
        self._waited_s = self._stood_s = 0.0
        self._ticks = 0
        rng = np.random.default_rng([scene.seed, _STREAM])
        shapes = self._populate(scene, path, rng)
        colours = _PAINTS[rng.integers(len(_PAINTS), size=len(shapes))]
        self._who = FIRST_ID + np.arange(len(shapes)), shapes, colours

        def light(number: int, before_s: float) -> Light:
            at_s = (scene.lights_at_s or 0) - before_s
            return self._signals[number].light_at(at_s) if scene.cycle_lights else Light.GREEN

        car = Car(scene.start, scene.cruise_mps, path, 0.0, 0.0)
        for before_s in np.arange(_WARM_UP_S, 0, -_STEP_S) if len(shapes) > 1 else ():
            self._advance(car, [light(n, before_s) for n in range(len(self._signals))], math.inf)
        self.actors = self._next = self._gathered()
        self.stop_m = self._stop_for_actors_m(path, 0.0)
        """Where on its path the car must stop with its middle, or infinity."""

    def notice(self, car: Car, light: Callable[[str], Light]) -> None:
        """Call it once a tick, before `moved`."""
        if self._ticks % _TICKS:
            return
        actors_m = self._stop_for_actors_m(car.path, car.s_m)
        junction_m = self._advance(car, [light(signal.id) for signal in self._signals], actors_m)
        self.stop_m = min(actors_m, junction_m)
        if self._staged:
            self._staged.advance(_STEP_S, car.pose, self._stop_for_lead_m())
        self._before, self._next = self._next.poses, self._gathered()
        self._change = self._next.poses - self._before
        self._change[:, 3] = wrap(self._change[:, 3])

    def moved(self) -> Actors:
        """A tick later."""
        poses = self._before + self._change * ((self._ticks % _TICKS + 1) / _TICKS)
        self._ticks += 1
        self.actors = self._next._replace(poses=poses)
        return self.actors

    def _populate(self, scene: Scene, path: LanePath, rng: np.random.Generator) -> Indices:
        """The shapes of the vehicles, the pedestrians and whoever is staged, in that order."""
        rails, (vehicles, pedestrians) = self._rails, counts_in(scene.town, scene.traffic)
        self._staged: Lead | Jaywalker | None = None
        self._path, staged = path, []
        if scene.hazard is Hazard.PEDESTRIAN:
            staged, self._staged = [rng.choice(WALKER_SHAPES)], Jaywalker(scene, path, rng)
        elif scene.hazard and not scene.hazard.needs_light:
            staged = [rng.choice(VEHICLE_SHAPES)]
            self._staged = Lead(scene, path, SIZES_M[staged[0], 0], rng)

        ways, points = parking_places(rails)
        free = _clear_of(rails.points[points], self._kept_clear(scene.start), 2 * NOSE_M + 2)
        places = rng.permutation(np.flatnonzero(free))[:vehicles]
        shapes = rng.choice(VEHICLE_SHAPES, len(places))
        cruise_mps = max(scene.cruise_mps, _SPEED_LIMIT_MPS) * rng.uniform(0.75, 1, len(places))
        self._vehicles = Vehicles(
            rails, ways[places], points[places], SIZES_M[shapes, 0], cruise_mps, rng
        )
        self._walkers, cells = None, np.empty(0, int)
        if pedestrians:
            footways = footways_of(scene.town)
            cells = np.flatnonzero(footways.following == np.arange(len(footways.points)) + 1)
            cells = cells[(cells < footways.ring_cells - APART_CELLS) & (cells % APART_CELLS == 0)]
            cells = cells[footways.watched[cells, 2] == cells + 3]  # not at the seam of a ring
            free = _clear_of(footways.points[cells], [scene.start], 2 * NOSE_M)
            cells = rng.permutation(cells[free])[:pedestrians]
            self._walkers = Walkers(footways, cells, rng)
        return np.r_[shapes, rng.choice(WALKER_SHAPES, len(cells)), staged].astype(int)

    def _kept_clear(self, car: Pose) -> list[Pose]:
        """The car and whoever is staged. Nobody else stands between them."""
        if self._staged is None:
            return [car]
        return [Pose(*pose) for pose in np.linspace(car, self._staged.pose()[:4], 8)]

    def _advance(self, car: Car, lights: list[Light], actors_m: float) -> float:
        """One step for vehicles and pedestrians. Gives where the car must wait for its turn."""
        rails, walkers = self._rails, self._walkers
        taken = np.zeros(rails.slot_count, bool)
        taken[rails.slots_near(self._discs(car), _CAR_RADIUS_M)] = True
        if walkers:
            walkers.advance(_STEP_S, car.pose, lambda slots: self._is_clear(slots, car))
            for slots in walkers.claimed_slots():
                taken[slots] = True
        signals = zip(self._signals, lights, strict=True)
        told = np.array([*(_TOLD[shown] if one.is_light else SIGN for one, shown in signals), GO])

        passages = self._passages(car.path)
        passage = next((one for one in passages if one.end_m > car.s_m - NOSE_M), None)
        line_m = passage.start_m - SHORT_OF_LINE_M if passage else math.inf
        turn = self._cars_turn(car, passage, line_m, actors_m) if passage else None
        has_turn = self._vehicles.advance(_STEP_S, taken, told, turn)
        self._turn = passage if has_turn else None
        return math.inf if has_turn or line_m - car.s_m > self._sight_m else line_m

    def _cars_turn(self, car: Car, passage: Passage, line_m: float, actors_m: float) -> Turn | None:
        """It asks as any vehicle does, but if it drives in without its turn, it has it."""
        is_inside = car.s_m + NOSE_M > passage.start_m + 0.5
        has_it = self._turn == passage
        self._stood_s = self._stood_s + _STEP_S if has_it and car.speed_mps < 0.1 else 0.0
        is_first = has_it or actors_m > line_m - 2
        may_go = car.signal_m > passage.start_m and self._stood_s < _LAPSES_S
        if not (is_inside or (is_first and may_go and line_m - car.s_m <= self._sight_m)):
            self._waited_s = 0.0
            return None
        self._waited_s += _STEP_S
        return Turn(passage.way, car.s_m - passage.start_m, self._waited_s, has_it or is_inside)

    def _discs(self, car: Car) -> Floats:
        """Points of the car, of whoever is staged, and of a lane that the car is to change to."""
        points = [car.pose.moved(ahead_m)[:3] for ahead_m in _CAR_DISCS_M]
        if isinstance(self._staged, Lead) or (self._staged and self._staged.on_road):
            pose = Pose(*self._staged.pose()[:4])
            points += [pose.moved(ahead_m)[:3] for ahead_m in _CAR_DISCS_M]
        path = car.path
        first, last = (
            path.index_at(car.s_m - BEHIND_CHANGE_M),
            path.index_at(car.s_m + self._sight_m),
        )
        if (change := next_change(path, first, last)) is not None:
            points.append(path.pose(change).moved(-BEHIND_CHANGE_M - _CAR_RADIUS_M)[:3])
        return np.array(points)

    def _is_clear(self, slots: Indices, car: Car) -> bool:
        """Whether a pedestrian may step out: the car, too, must be able to stop."""
        reach_m = NOSE_M + 0.6 * car.speed_mps + car.speed_mps**2 / 8 + 3
        ahead = [car.path.points[car.path.index_at(car.s_m + m)] for m in np.arange(0, reach_m, 2)]
        near_car = self._rails.slots_near(np.array([*self._discs(car), *ahead]), _CAR_RADIUS_M)
        return not np.isin(slots, np.r_[self._vehicles.claimed_slots(), near_car]).any()

    def _stop_for_actors_m(self, path: LanePath, s_m: float) -> float:
        return stop_for_actors_m(path, s_m, self._sight_m, self._next, self._crossing)

    def _stop_for_lead_m(self) -> float:
        if not isinstance(self._staged, Lead):
            return math.inf
        others = self._next.only(np.arange(len(self._crossing) - 1))
        return stop_for_actors_m(
            self._path, self._staged.s_m, self._sight_m, others, self._crossing
        )

    def _gathered(self) -> Actors:
        vehicles, walkers, staged = self._vehicles, self._walkers, self._staged
        none = np.zeros_like(vehicles.braking)
        groups = [(vehicles.poses(), vehicles.speeds_mps, vehicles.braking, none)]
        if walkers:
            on_road = walkers.on_road()
            groups.append((walkers.poses(), walkers.speeds_mps, np.zeros_like(on_road), on_road))
        if staged:
            own = staged.pose(), staged.speed_mps, staged.braking, staged.on_road
            groups.append(tuple(np.array([value]) for value in own))  # type: ignore[arg-type]
        poses, speeds_mps, braking, on_road = map(np.concatenate, zip(*groups, strict=True))
        # One who has halted beside the car is waiting for it to go.
        self._crossing: NDArray[np.bool_] = on_road & (speeds_mps > 0)
        return Actors(*self._who, poses, speeds_mps, braking)


def _clear_of(points: Floats, poses: list[Pose], reach_m: float) -> NDArray[np.bool_]:
    return np.all([np.abs(seen_from(pose, spots_of(points))) > reach_m for pose in poses], axis=0)
