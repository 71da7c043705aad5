"""The settings of `steerlab evaluate` and `steerlab rescore`."""

from typing import Annotated, Any, Self

from pydantic import model_validator

from evaluate.scoring.rules import RULES
from scenarios.generated.names import TOWNS_HELP, Towns
from scenarios.traffic import EMPTY, Density, speed_setting, traffic_setting
from simulator.choice import SimulatorSettings
from steerlab_common.errors import UserError
from steerlab_common.records import YAML_SUFFIXES
from steerlab_common.settings import Many, Name, Seed, Settings, Switch, UserPath, one_of, setting

DEFAULT_WEATHER = "ClearNoon"
DRILL_WEATHER = ("train", "new")

RulesName = Annotated[Name, one_of(RULES, "rules")]
JunctionRule = Annotated[Name, one_of(("any", "planned"), "junction rule")]
Lights = Annotated[Name, one_of(("green", "cycle"), "light setting")]
_RULES_HELP = f"the CARLA Leaderboard's rules, or a benchmark's: {', '.join(RULES)}"


def _town_setting(default: Any) -> Any:
    return setting(default, TOWNS_HELP, metavar="TOWN", also=("towns",), identity=False)


def _metric_setting() -> Any:
    # Scores are worked out afresh from the traces, so a metric names no other evaluation.
    return setting(
        None,
        "your own metrics: functions from a drive's DataFrame to a number, each a new column",
        metavar="module:function",
        group="scoring",
        identity=False,
    )


class DriveSettings(Settings):
    """The drives to make, whoever drives. These are the keys of a study's test too."""

    town: Towns = _town_setting(...)
    weather: Many[Name] | None = setting(
        None,
        "presets, the sets train and new, or YAML files",
        metavar="NAME",
        otherwise=f"a route's own, or {DEFAULT_WEATHER}; for drills, {' '.join(DRILL_WEATHER)}",
        identity=False,
    )
    deal_weather: bool = setting(
        False, "give each route one of the weathers, in turn, in place of all of them"
    )
    drills: int | None = setting(
        None,
        "in place of routes, this many drives of a few seconds in each town, each testing a skill",
        metavar="N",
        group="drill",
        ge=1,
        le=20_000,
    )
    skill: Many[Name] | None = setting(
        None,
        "the skills to test: names, or YAML files of your own",
        metavar="NAME|FILE",
        otherwise="all",
        group="drill",
        identity=False,
    )
    routes: UserPath | None = setting(
        None,
        "Leaderboard routes or NoCrash pairs",
        metavar="FILE.xml",
        otherwise="generated routes",
        group="route",
        identity=False,
    )
    route_count: int = setting(
        10, "routes to generate in each town", metavar="N", group="route", ge=1, le=10_000
    )
    route_seed: Seed = setting(0, "another seed gives other routes", metavar="N", group="route")
    route_length: float = setting(
        400.0,
        "the length of a generated route",
        metavar="METRES",
        group="route",
        also=("route_length_m",),
        ge=20,
        le=20_000,
    )
    junctions: JunctionRule | None = setting(
        None,
        "accept any legal exit, or only the planned one",
        metavar="any|planned",
        otherwise="any, or planned with --routes",
        group="route",
    )
    lane_guidance: Switch = setting(
        "on",
        "tell a driver with commands to change back once it is in another lane that runs its way",
        metavar="on|off",
        group="route",
    )
    autonomy: bool = setting(
        False,
        "put the car back whenever it strays 1 m, and give NVIDIA's autonomy figure",
        group="route",
    )
    decide_every: int = setting(
        1,
        "ask a model or an agent only on every Nth tick; 3 is 10 Hz, which is quicker",
        metavar="N",
        group="route",
        ge=1,
        le=15,
    )
    speed: float = speed_setting()
    traffic: Density = traffic_setting(group="route")
    rules: RulesName = setting("1.0", _RULES_HELP, metavar="NAME", group="scoring")
    lights: Lights = setting(
        "green",
        "hold lights green, or let them cycle; the harness stops a driver that only steers",
        metavar="green|cycle",
    )
    repeats: int = setting(1, "drives of each route in each weather", metavar="N", ge=1, le=1000)
    seed: Seed = setting(0, "another seed gives other drills, traffic and raindrops", metavar="N")
    baseline: bool = setting(
        True, "drive the same routes with the expert and with straight", flag=False
    )
    cross_simulator: bool = setting(
        False, "allow a model that learnt in the other simulator", group="driver", identity=False
    )

    @property
    def junction_rule(self) -> str:
        return self.junctions or ("planned" if self.routes else "any")

    def for_references(self) -> Self:
        """The same routes, once each: all that the expert and `straight` need, being blind."""
        once: dict[str, Any] = {"weather": None, "deal_weather": False, "repeats": 1}
        once |= {"seed": 0} if self.traffic == EMPTY else {}
        once = {} if self.drills else once
        return self.model_copy(update=once | {"baseline": True})

    @model_validator(mode="after")
    def _has_one_kind_of_drive(self) -> Self:
        generating = ["route_count", "route_seed", "route_length"]
        if self.drills:
            others = [
                "routes",
                "junctions",
                "lane_guidance",
                "autonomy",
                "rules",
                "lights",
                "traffic",
                "decide_every",
                "repeats",
            ]
            self.refuse([*generating, *others], "with --drills")
            self.refuse(["deal_weather"], "with --drills, whose weathers are always dealt")
        else:
            self.refuse(["skill"], "without --drills N")
        if self.routes:
            self.refuse(generating, "with --routes")
        if self.autonomy and (self.lights == "cycle" or self.traffic != EMPTY):
            raise UserError(
                "--autonomy counts time, so waiting for lights or traffic would flatter it. "
                f"Leave out {'--lights cycle' if self.lights == 'cycle' else '--traffic'}."
            )
        return self


class EvaluateSettings(DriveSettings, SimulatorSettings):
    """Score a model or an agent on routes, as the CARLA Leaderboard does, or on drills.

    Several are compared. Running it again does only the drives that are still missing.
    """

    COMMAND = "evaluate"

    town: Towns = _town_setting(())
    on: UserPath | None = setting(
        None,
        "in place of a town, test on a dataset's recorded frames, with nothing driven",
        metavar="DATASET",
        identity=False,
    )
    model: Many[UserPath] | None = setting(
        None,
        "a model's folder, or several to compare",
        metavar="DIR",
        otherwise="the newest in models/",
        group="driver",
        identity=False,
    )
    agent: Many[Any] | None = setting(
        None,
        "expert, straight, or your own; in Python also a class or an object",
        metavar="NAME|module:Class",
        group="driver",
        identity=False,
    )
    metric: Many[Any] | None = _metric_setting()
    out: UserPath | None = setting(
        None,
        "the evaluation's folder",
        metavar="DIR",
        otherwise="in results/, named by the settings",
        group="output",
        identity=False,
    )
    video: bool = setting(False, "write a clip of each drive", group="output")
    relied_on: bool = setting(
        False, "write clips that also show the pixels that the network relied on", group="output"
    )
    show: bool = setting(
        False, "watch in a window, with one worker", group="output", identity=False
    )
    report: bool = setting(True, "write report.html", flag=False, identity=False)

    @classmethod
    def of(cls, drives: DriveSettings, **others: Any) -> "EvaluateSettings":
        """For drives that are checked already, such as a study's test."""
        shared = {name: getattr(drives, name) for name in DriveSettings.model_fields}
        return cls.model_construct(**shared | others)

    @model_validator(mode="after")
    def _each_has_an_effect(self) -> Self:
        if self.on:
            driving = self.given - {"on", "model", "agent", "out", "workers", "report"}
            self.refuse(sorted(driving), "with --on, where nothing is driven")
        elif not self.town:
            raise UserError(
                "Give a --town to drive in, or --on DATASET to test on recorded frames."
            )
        if self.on and len([*(self.model or ()), *(self.agent or ())]) > 1:
            raise UserError("--on tests one --model or --agent at a time.")
        if self.drills:
            self.refuse(["video", "relied_on", "show"], "with --drills, whose report has frames")
        if self.agent:
            self.refuse(["relied_on"], "with --agent: it needs a --model")
        if self.agent and not self.model:
            self.refuse(["cross_simulator"], "with --agent: it needs a --model")
        if self.show and self.workers != 1:
            self.refuse(["workers"], "with --show, which uses one worker")
        if all(town.lower().endswith((".xodr", *YAML_SUFFIXES)) for town in self.town):
            self.refuse(["maps"], "where each --town is a file")
        return self


class RescoreSettings(Settings):
    """Score an evaluation or a Leaderboard result file again, by any rules, without driving."""

    COMMAND = "rescore"

    results: UserPath = setting(
        ..., "an evaluation's folder, or a Leaderboard result file", positional=True
    )
    out: UserPath = setting(..., "the folder for results.json and routes.csv", metavar="DIR")
    rules: RulesName | None = setting(
        None, _RULES_HELP, metavar="NAME", otherwise="an evaluation's own, and 1.0 for a file"
    )
    metric: Many[Any] | None = _metric_setting()
