"""Which drives an evaluation is made of, and what a reader of their scores must be told."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from typing import NamedTuple

import numpy as np

from agents.choice import EXPERT, STRAIGHT, AgentSpec
from evaluate.driving.drive import DriveJob
from evaluate.folder import DriveInfo, Evaluation, EvaluationInfo
from evaluate.report.drives import DRIVES_SHOWN
from evaluate.scoring.rules import RULES
from evaluate.settings import DEFAULT_WEATHER, DriveSettings
from scenarios.looks import look_of
from scenarios.route_files import UndrivableRoute, read_routes
from scenarios.routes import Route, Weathers, generate_routes
from scenarios.towns import Town
from scenarios.traffic import EMPTY
from scenarios.weather import Weather, load_weather, load_weathers
from simulator.traffic.model import counts_in
from steerlab_common.errors import UserError
from steerlab_common.files import slug
from steerlab_common.identity import identity

DRIVES_LIMIT = 200_000
_SEEN_NOTES = {
    "seen": "{} was in the training data, so it is not an unseen town.",
    "unknown": "Whether {} is an unseen town is unknown: the model does not name all its towns.",
}


class _Scheduled(NamedTuple):
    drive: DriveInfo
    route: Route | UndrivableRoute
    weathers: Weathers


@dataclass(frozen=True)
class Schedule:
    """It needs no driver, so a study can count and name its drives before it has a model."""

    settings: DriveSettings
    simulator: str
    towns: tuple[Town, ...]
    routes: tuple[Route, ...]
    undrivable: tuple[UndrivableRoute, ...]
    route_notes: tuple[str, ...]  # on the routes of a file that cannot be driven, or that stray
    weathers: tuple[Weather, ...]  # with none, each route has its own

    @cached_property
    def identity(self) -> str:
        return identity(self.settings, self.inputs)

    @property
    def drives(self) -> tuple[DriveInfo, ...]:
        return tuple(each.drive for each in self._scheduled)

    @property
    def metres(self) -> float:
        return sum(s.route.path.length_m for s in self._scheduled if isinstance(s.route, Route))

    @property
    def notes(self) -> tuple[str, ...]:
        """What holds whoever drives."""
        return (*self._drive_notes(), *self.route_notes)

    def info(self, driver: AgentSpec) -> EvaluationInfo:
        return EvaluationInfo.of(
            self,
            driver,
            self._driver_notes(driver),
            has_camera=driver.agent is not None,
            drives=self.drives,
            expert_drives=tuple(each.drive for each in self._for_reference(EXPERT, driver)),
            straight_drives=tuple(each.drive for each in self._for_reference(STRAIGHT, driver)),
        )

    def jobs(
        self, driver: AgentSpec, evaluation: Evaluation, show: bool, report: bool
    ) -> Iterator[DriveJob]:
        """The drives of one town come together, since a server loads a town slowly."""
        settings = evaluation.info.settings
        drivers = [(driver, self._scheduled)]
        drivers += [(each, self._for_reference(each, driver)) for each in (EXPERT, STRAIGHT)]
        for town in self.towns:
            for who, scheduled in drivers:
                tested = who is driver
                filmed = tested and (settings.video or settings.relied_on)
                for drive, route, weathers in scheduled:
                    if drive.town != town.name or not isinstance(route, Route):
                        continue
                    rng = np.random.default_rng([settings.seed, drive.repeat, *route.path.place(0)])
                    yield DriveJob(
                        settings,
                        who,
                        town,
                        route.path,
                        weathers,
                        seed=int(rng.integers(2**31)),
                        trace=evaluation.trace_path(drive.name),
                        # Drives with no pictures are many times quicker.
                        pictured=filmed or (tested and (show or who != EXPERT)),
                        video=evaluation.video_path(drive.name) if filmed else None,
                        show=tested and show,
                        reported=tested and report and len(scheduled) <= DRIVES_SHOWN,
                    )

    @property
    def _all_routes(self) -> list[Route | UndrivableRoute]:
        return [*self.routes, *self.undrivable]

    @cached_property
    def inputs(self) -> dict[str, str]:
        """What the settings only name, by its contents."""
        return {
            "simulator": self.simulator,
            "town": identity([(town.name, town.map, town.map_hash) for town in self.towns]),
            "looks": identity([look_of(town) for town in self.towns]),
            "routes": identity([(r.name, r.path.checksum) for r in self.routes], self.undrivable),
            "weather": identity(self.weathers or [route.weathers for route in self.routes]),
        }

    @cached_property
    def _scheduled(self) -> list[_Scheduled]:
        scheduled: list[_Scheduled] = []
        chosen: list[Weathers] = [((0.0, weather),) for weather in self.weathers]
        # Each town starts a round of its own, so it is dealt the same with or without the others.
        rounds = {town.name: cycle(chosen) for town in self.towns}
        for route in self._all_routes:
            dealt = [next(rounds[route.town])] if chosen and self.settings.deal_weather else chosen
            for weathers in dealt or [route.weathers or _default_weather()]:
                for repeat in range(self.settings.repeats):
                    # The number keeps apart names that differ only in what a file name leaves out.
                    words = map(slug, [route.town, route.name, weathers[0][1].name])
                    name = "-".join([f"{len(scheduled):04}", *words])
                    scheduled.append(_schedule(name, route, weathers, repeat))
        return scheduled

    def _for_reference(self, reference: AgentSpec, driver: AgentSpec) -> list[_Scheduled]:
        """One drive a route is enough, since weather changes only the picture."""
        wanted = self.settings.baseline and reference != driver
        return [
            _schedule(f"{reference.name}-{number:04}", route, _default_weather())
            for number, route in enumerate(self._all_routes if wanted else ())
        ]

    def _driver_notes(self, driver: AgentSpec) -> Iterator[str]:
        settings = self.settings
        yield from model_notes(driver, self.towns, self.simulator, settings.speed)
        helped = {"lights": settings.lights == "cycle" and any(map(_has_lights, self.towns))}
        helped["traffic"] = settings.traffic != EMPTY
        if any(helped.values()) and not driver.uses_pedals:
            stops = " and ".join(what for what, is_helped in helped.items() if is_helped)
            yield f"The harness stops for {stops}: that is not the driver's doing."
        if self.settings.junctions == "planned" and not driver.uses_command:
            yield (
                "This driver takes no command, so it cannot know which way a planned route turns. "
                "--junctions any accepts any legal exit."
            )
        if self.settings.junctions == "any" and driver != EXPERT:
            yield "Any legal exit from a junction is accepted: wrong turns cost nothing."

    def _drive_notes(self) -> Iterator[str]:
        if self.settings.autonomy:
            yield (
                "The car was put back whenever it strayed 1 m. That would finish any route, so "
                "autonomy_pct and interventions take the place of the driving and lane scores."
            )
        for town in self.towns if self.settings.lights == "cycle" else ():
            if not _has_lights(town):
                yield f"{town.name} has no traffic lights, so --lights cycle changes nothing there."
        for town in self.towns if self.settings.traffic != EMPTY else ():
            vehicles, pedestrians = counts_in(town, self.settings.traffic)
            yield f"Traffic in {town.name}: {vehicles} vehicles and {pedestrians} pedestrians."
        reach_m = RULES[self.settings.rules].time_limit_s * self.settings.speed / 3.6
        if too_long := sum(route.path.length_m > reach_m for route in self.routes):
            yield (
                f"The {self.settings.rules} rules end a drive before the car has covered "
                f"{reach_m:.0f} m, so no driver can finish {too_long} of the routes."
            )
        if self.undrivable:
            yield (
                f"{len(self.undrivable)} of the {len(self._all_routes)} routes "
                "cannot be driven. The means are over the rest; results.json counts each as 0, as "
                "the Leaderboard counts a missing route."
            )
        if hazards := sum(route.hazards for route in self.routes):
            yield f"The route file's {hazards} scripted hazards were left out."
        weathers_each = Counter((d.town, d.route) for d in self.drives if d.repeat == 0)
        if min(weathers_each.values()) < len({drive.weather for drive in self.drives}):
            yield (
                "The weathers were driven on different routes, so a gap between them may be due "
                "to the routes."
            )


def _has_lights(town: Town) -> bool:
    return any(signal.is_light for signal in town.roads.signals)


def model_notes(
    driver: AgentSpec, towns: Sequence[Town], simulator: str, speed_kmh: float
) -> Iterator[str]:
    if card := driver.card:
        for town in towns:
            if (seen := card.data.seen(town.name, town.map_hash)) != "unseen":
                yield _SEEN_NOTES[seen].format(town.name)
        yield from card.data.notes()
        if (learnt_at := card.data.speeds_kmh) and speed_kmh not in learnt_at:
            speeds = " and ".join(f"{kmh:g}" for kmh in learnt_at)
            kept = ", and keeps to that" if card.uses_pedals else ""
            yield f"The model learnt at {speeds} km/h{kept}. This test's --speed is {speed_kmh:g}."
        if (learnt_in := card.data.simulators) and simulator not in learnt_in:
            yield f"The model learnt from another simulator ({', '.join(learnt_in)})."


def check_names(towns: Sequence[Town]) -> None:
    if len({town.name.casefold() for town in towns}) < len(towns):
        raise UserError("Two of these maps have the same name. Rename one, or evaluate them apart.")


def make_schedule(settings: DriveSettings, towns: Sequence[Town], simulator: str) -> Schedule:
    """Read and check all that the settings name. `simulator` is the label of a `Session`."""
    check_names(towns)
    weathers = load_weathers(settings.weather or ())
    if settings.deal_weather and len(weathers) < 2:
        raise UserError("--deal-weather has no effect with fewer than two weathers. Leave it out.")
    files = [read_routes(settings.routes, town) for town in towns] if settings.routes else []
    counts = [len(file.routes) for file in files] or [settings.route_count] * len(towns)
    drives = sum(counts) * settings.repeats * (1 if settings.deal_weather else len(weathers) or 1)
    if drives > DRIVES_LIMIT:
        raise UserError(f"That makes {drives:,} drives, and the limit is {DRIVES_LIMIT:,}.")
    if settings.deal_weather and (fewest := min(counts)) < len(weathers):
        raise UserError(
            f"{len(weathers)} weathers cannot be dealt to {towns[counts.index(fewest)].name}'s "
            f"{fewest} routes without leaving some out. Drive more routes, name fewer weathers, or "
            "drive every route in each."
        )
    by_town = [file.routes for file in files] or [
        generate_routes(town, settings.route_count, settings.route_seed, settings.route_length)
        for town in towns
    ]
    routes = tuple(route for of_town in by_town for route in of_town)
    used = weathers or [weather for route in routes for _, weather in route.weathers]
    is_seeded = settings.traffic != EMPTY or any(weather.precipitation for weather in used)
    if settings.seed and simulator == "embedded" and not is_seeded:
        raise UserError(
            "--seed has no effect here: it varies only traffic and the embedded simulator's "
            "raindrops, and these drives have none. For other routes, give --route-seed."
        )
    for town in towns:
        counts_in(town, settings.traffic)  # refuses more than fit, before any work
    return Schedule(
        settings.model_copy(update={"junctions": settings.junction_rule}),
        simulator,
        tuple(towns),
        routes,
        tuple(route for file in files for route in file.undrivable),
        tuple(note for file in files for note in file.notes),
        weathers,
    )


def _schedule(
    name: str, route: Route | UndrivableRoute, weathers: Weathers, repeat: int = 0
) -> _Scheduled:
    labels = {"town": route.town, "route": route.name, "weather": weathers[0][1].name}
    reason = "" if isinstance(route, Route) else route.reason
    drive = DriveInfo(name=name, repeat=repeat, undrivable=reason, **labels)
    return _Scheduled(drive, route, weathers)


def _default_weather() -> Weathers:
    return ((0.0, load_weather(DEFAULT_WEATHER)),)
