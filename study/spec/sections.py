"""The sections of a study file: how it records, what it sweeps, and its tests."""

from collect.settings import RecordingSettings
from evaluate.scoring.metrics import DRILL_METRICS, METRICS, UNAIDED
from evaluate.settings import DEFAULT_WEATHER, DRILL_WEATHER, DriveSettings
from scenarios.generated.names import TownNames, Towns
from steerlab_common.records import Record
from steerlab_common.settings import Many, Name, Names, Seed, setting
from study.spec.cells import NEW, Mixes, Rounds, Size, Speed, Start
from study.spec.metric import AUTONOMY_METRICS

STEPS_TIMES = "steps_times"


class Collect(RecordingSettings):
    """How a study records. A sweep may name the towns instead."""

    town: Towns | None = setting(None, "where to record", also=("towns",))  # type: ignore[assignment]
    dagger_pct: float = setting(20, "the share of a mix after a DAgger round", gt=0, lt=100)
    dagger_fine_tunes: bool = setting(False, "after a DAgger round, train on from its driver")


class Sweep(Record):
    """Every combination of these values is a cell."""

    composition: Mixes | None = None
    size: Many[Size] | None = None
    network: Names = ("pilotnet",)
    recipe: Names = ("default",)
    train_towns: Many[TownNames] | None = None
    train_weather: Many[Names] | None = None
    dagger_rounds: Many[Rounds] = (0,)
    start_from: Many[Start] = (NEW,)
    speed: Many[Speed] | None = None
    seed: Many[Seed] = (0,)


class Test(DriveSettings):
    """The drives that every model makes."""

    name: Name = setting("main", "needed where there are several tests", identity=False)
    baseline: bool = setting(False, "show the expert in each model's own report too")

    @property
    def weathers(self) -> tuple[str, ...]:
        """As the file names them. None are named where a route file brings its own."""
        usual = DRILL_WEATHER if self.drills else () if self.routes else (DEFAULT_WEATHER,)
        return self.weather or usual

    def measures(self, metric: str) -> bool:
        """A user's own metric takes any drive."""
        if metric in AUTONOMY_METRICS:
            return self.autonomy
        if self.autonomy and metric in UNAIDED:
            return False
        return metric not in (METRICS if self.drills else DRILL_METRICS)


class Lengthening(Record):
    """The key that a recipe has only in a study, where all sizes share one number of steps."""

    steps_times: float = setting(1, "train for this many times the steps", gt=0, le=1000)
