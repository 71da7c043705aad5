"""Which drives an evaluation is made of, and what a reader of their scores must be told."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle
from typing import NamedTuple

import numpy as np

from agents.choice import EXPERT, AgentSpec
from evaluate.drive import DriveJob
from evaluate.folder import Drive, Evaluation, EvaluationInfo, Settings, TownInfo
from evaluate.rules import RULES
from scenarios.looks import look_of
from scenarios.routes import Route
from scenarios.towns import Town
from scenarios.weather import Weather, load_weather
from steerlab_common.errors import UserError
from steerlab_common.files import digest, slug

DEFAULT_WEATHER = "ClearNoon"


class _Booking(NamedTuple):
    drive: Drive
    route: Route
    weathers: tuple[tuple[float, Weather], ...]  # by route percentage


@dataclass(frozen=True)
class Schedule:
    entrant: AgentSpec
    settings: Settings
    simulator: str
    towns: tuple[Town, ...]
    routes: tuple[Route, ...]
    route_notes: tuple[str, ...]  # on the routes of a file that were left out or moved
    weathers: tuple[Weather, ...]  # with none, each route has its own
    deal_weather: bool  # a route gets one of the weathers, in turn, and not all of them

    def info(self) -> EvaluationInfo:
        weathers = dict.fromkeys(booking.weathers for booking in self._bookings)
        return EvaluationInfo(
            **self.settings.model_dump(),
            driver=self.entrant.name,
            driver_hash=self.entrant.identity,
            has_camera=self.entrant.agent is not None,
            simulator=self.simulator,
            towns=tuple(TownInfo(name=t.name, map=t.map, map_hash=t.map_hash) for t in self.towns),
            looks_hash=digest([look_of(town).model_dump() for town in self.towns]),
            routes_hash=digest([route.path.checksum for route in self.routes]),
            weather_hash=digest([[(at, w.model_dump()) for at, w in along] for along in weathers]),
            notes=(*self._model_notes(), *self._drive_notes(), *self.route_notes),
            drives=tuple(booking.drive for booking in self._bookings),
            expert_drives=tuple(booking.drive for booking in self._expert_bookings),
        )

    def jobs(self, evaluation: Evaluation, show: bool) -> Iterator[DriveJob]:
        """The drives of one town come together, since a server loads a town slowly."""
        settings = self.settings
        for town in self.towns:
            for bookings, entrant in (
                (self._bookings, self.entrant),
                (self._expert_bookings, EXPERT),
            ):
                watched = bookings is self._bookings
                for drive, route, weathers in (b for b in bookings if b.route.town == town.name):
                    rng = np.random.default_rng([settings.seed, drive.repeat, *route.path.place(0)])
                    yield DriveJob(
                        entrant,
                        town,
                        route.path,
                        weathers,
                        any_exit=settings.junctions == "any",
                        cycle_lights=settings.lights == "cycle",
                        rules=RULES[settings.rules],
                        seed=int(rng.integers(2**31)),
                        trace=evaluation.trace_path(drive.name),
                        video=evaluation.video_stem(drive.name)
                        if watched and settings.video
                        else None,
                        relied_on=settings.relied_on,
                        show=watched and show,
                    )

    @cached_property
    def _bookings(self) -> list[_Booking]:
        bookings: list[_Booking] = []
        chosen = [_throughout(weather) for weather in self.weathers]
        default = _throughout(load_weather(DEFAULT_WEATHER))
        # Each town starts a round of its own, so it is dealt the same with or without the others.
        rounds = {town.name: cycle(chosen) for town in self.towns}
        for route in self.routes:
            dealt = [next(rounds[route.town])] if chosen and self.deal_weather else chosen
            for weathers in dealt or [route.weathers or default]:
                labels = {"town": route.town, "route": route.name, "weather": weathers[0][1].name}
                for repeat in range(self.settings.repeats):
                    # The number keeps apart names that differ only in what a file name leaves out.
                    name = "-".join([f"{len(bookings):04}", *map(slug, labels.values())])
                    drive = Drive(name=name, repeat=repeat, **labels)
                    bookings.append(_Booking(drive, route, weathers))
        return bookings

    @cached_property
    def _expert_bookings(self) -> list[_Booking]:
        """One drive a route is enough, since weather changes only the picture."""
        wanted = self.settings.baseline and self.entrant != EXPERT
        drives = (
            Drive(
                name=f"expert-{n:04}", town=r.town, route=r.name, weather=DEFAULT_WEATHER, repeat=0
            )
            for n, r in enumerate(self.routes if wanted else ())
        )
        weathers = _throughout(load_weather(DEFAULT_WEATHER))
        return [_Booking(*pair, weathers) for pair in zip(drives, self.routes, strict=False)]

    def _model_notes(self) -> Iterator[str]:
        if (card := self.entrant.card) is None:
            return
        trained_in = {name.casefold() for name in card.data.towns}
        for town in self.towns:
            if town.name.casefold() in trained_in or town.map_hash in card.data.map_hashes:
                yield f"{town.name} was in the training data, so it is not an unseen town."
        if not trained_in:
            yield "The model does not say where it was trained, so no town is known to be unseen."
        if card.data.simulators and self.simulator not in card.data.simulators:
            yield f"The model learnt from another simulator ({', '.join(card.data.simulators)})."

    def _drive_notes(self) -> Iterator[str]:
        if self.settings.junctions == "planned" and not self.entrant.uses_command:
            yield (
                "This driver takes no command, so it cannot know which way a planned route turns. "
                "--junctions any accepts any legal exit."
            )
        if self.settings.junctions == "any" and self.entrant != EXPERT:
            yield "Any legal exit from a junction is accepted: wrong turns cost nothing."
        if self.settings.lights == "cycle":
            yield "The harness stops for lights and signs, so the driver gets no credit for that."
        if hazards := sum(route.hazards for route in self.routes):
            yield f"The route file's {hazards} scripted hazards were left out: the roads are empty."


def check_deal(town: str, routes: int, weathers: int) -> None:
    if routes < weathers:
        raise UserError(
            f"{weathers} weathers cannot be dealt to {town}'s {routes} routes without leaving some "
            "out. Drive more routes, name fewer weathers, or drive every route in each."
        )


def _throughout(weather: Weather) -> tuple[tuple[float, Weather], ...]:
    return ((0.0, weather),)
