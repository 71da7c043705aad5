"""The settings of `steerlab collect`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import model_validator

from scenarios.camera import Camera, load_camera
from scenarios.compositions import Composition
from scenarios.generated.names import TOWNS_HELP, Towns
from scenarios.traffic import Density, speed_setting, traffic_setting
from simulator.choice import SimulatorSettings
from steerlab_common.errors import UserError
from steerlab_common.settings import Many, Name, Seed, Settings, Switch, UserPath, or_text, setting

FRAMES = 3000
SURPLUS = 4


def town_shares_setting() -> Any:
    return setting(
        None,
        "with --size, each town's share of a maneuver's frames, as in Town01=60,random:0-19=40",
        metavar="TOWN=WEIGHT,...",
        otherwise="equal shares when recording, and the recorded ones when training",
    )


class Conditions(Settings):
    """Those settings of a recording that its episodes note down."""

    speed: float = speed_setting()
    traffic: Density = traffic_setting()
    vary_look: Switch = setting(
        "on",
        "give each episode other kerbs, paint and light in the embedded simulator",
        metavar="on|off",
    )
    keep_every: int = setting(
        1,
        "keep only every Nth tick as a frame, which is quicker; use it with --surplus 1",
        metavar="N",
        ge=1,
        le=15,
    )


class RecordingSettings(Conditions):
    """How frames are recorded, whatever the maneuver. These are a study's `collect` keys too."""

    town: Towns = setting(..., TOWNS_HELP, metavar="TOWN", also=("towns",))
    weather: Many[Name] = setting(
        ("train",), "presets, the sets train and new, or YAML files", metavar="NAME"
    )
    camera: Annotated[Any, or_text(Camera, Mapping)] = setting(
        None, "a size such as 320x240, or a YAML file", metavar="SIZE|FILE", otherwise="160x120"
    )
    side_cameras: bool = setting(False, "also record a left and a right view")
    surplus: int = setting(
        SURPLUS,
        "with --size, the frames to record for each one that training samples",
        metavar="N",
        ge=1,
        le=100,
    )
    town_shares: Annotated[Any, or_text(Mapping)] = town_shares_setting()
    seed: Seed = setting(0, "another seed gives other episodes", metavar="N")

    @property
    def chosen_camera(self) -> Camera | None:
        if isinstance(self.camera, Mapping):
            return Camera.checked(self.camera, "camera")
        return load_camera(self.camera) if isinstance(self.camera, str) else self.camera


class CollectSettings(RecordingSettings, SimulatorSettings):
    """Record driving maneuvers. Running it again records only what is still missing."""

    COMMAND = "collect"

    maneuver: Many[Name] | None = setting(
        None,
        "names, or YAML files of your own maneuvers",
        metavar="NAME|FILE",
        otherwise="all, the reference study's ten",
        also=("maneuvers",),
    )
    frames: int | None = setting(
        None,
        "at least this many of each maneuver in each town",
        metavar="N",
        otherwise=str(FRAMES),
        ge=1,
        le=10_000_000,
    )
    composition: Annotated[Any, or_text(Composition, Mapping)] = setting(
        None, "record what this mix needs: 0 to 15, a YAML file, or name=weight,...", metavar="MIX"
    )
    size: int | None = setting(
        None, "the composition's training frames", metavar="N", ge=1, le=10_000_000
    )
    driver: Any = setting(
        None,
        "DAgger: this model folder or agent drives, and the expert labels",
        metavar="MODEL|module:Class",
    )
    cross_simulator: bool = setting(False, "allow a driver that learnt in the other simulator")
    show: bool = setting(False, "watch in a window, with one worker")
    out: UserPath = setting(Path("data"), "the dataset's folder", metavar="DIR")

    @model_validator(mode="after")
    def _has_one_goal(self) -> Self:
        if (self.composition is None) != (self.size is None):
            raise UserError("Give --composition with --size, or else --maneuver with --frames.")
        if self.size:
            self.refuse(["frames"], "with --composition and --size, which say what to record")
        else:
            self.refuse(["surplus", "town_shares"], "without --composition and --size")
        if self.driver is None:
            self.refuse(["cross_simulator"], "without --driver")
        if self.show and self.workers != 1:
            self.refuse(["workers"], "with --show, which uses one worker")
        return self
