"""The settings of `steerlab fit` and `steerlab export`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from collect.settings import town_shares_setting
from scenarios.compositions import Composition
from scenarios.generated.names import TownNames
from steerlab_common.records import Record
from steerlab_common.settings import Many, Names, Seed, Settings, UserPath, or_text, setting


class TrainingSettings(Settings):
    """How any network is trained. These are a study's `fit` keys too."""

    epochs: int | None = setting(
        None,
        "train for N whole epochs",
        metavar="N",
        otherwise="as long as the recipe says",
        ge=1,
        le=10_000,
    )
    steps: int | None = setting(
        None,
        "train for N batches in all, however many frames there are; the epochs share them",
        metavar="N",
        ge=1,
        le=100_000_000,
    )
    allow_mixed: bool = setting(False, "accept frames from different cameras or simulators")
    town_shares: Annotated[Any, or_text(Mapping)] = town_shares_setting()


class SampleSettings(TrainingSettings):
    """All that decides which pictures a network is shown."""

    data: Many[UserPath] = setting((Path("data"),), "the datasets to draw on", metavar="DIR")
    episodes: Many[Any] | None = setting(None, "episodes, in place of `data`", flag=False)
    town: TownNames | None = setting(
        None, "use only these towns' episodes", metavar="NAME", also=("towns",)
    )
    weather: Names | None = setting(None, "use only these weathers or sets of them", metavar="NAME")
    composition: Annotated[Any, or_text(Composition, Mapping)] = setting(
        None,
        "the mix: 0 to 15, a YAML file, or forward=60,turn_left=40",
        metavar="MIX",
        otherwise="the recorded shares",
    )
    size: int | None = setting(
        None,
        "distinct training frames",
        metavar="N",
        otherwise="as many as the data allows",
        ge=1,
        le=100_000_000,
    )
    network: Any = setting(
        None,
        "pilotnet, pilotnet-command, nvidia-64, comma, or a function that returns a Keras model",
        metavar="NAME|module:function",
        otherwise="pilotnet",
    )
    recipe: Annotated[Any, or_text(Record, Mapping)] = setting(
        "default", "default, reference, udacity or a YAML file", metavar="NAME|FILE"
    )
    start_from: UserPath | None = setting(
        None,
        "fine-tune this model, with its network, camera and crop",
        metavar="MODEL",
        otherwise="new weights",
    )
    seed: Seed = setting(0, "another seed gives other frames and other weights", metavar="N")


class FitSettings(SampleSettings):
    """Train a steering network on recorded frames. Running it again finishes a stopped fit."""

    COMMAND = "fit"

    workers: int | None = setting(
        None,
        "threads, which do not change the result",
        metavar="N",
        otherwise="one per core",
        ge=1,
        le=256,
    )
    out: UserPath | None = setting(
        None, "the model's folder", metavar="DIR", otherwise="in models/, named after the settings"
    )


class ExportSettings(Settings):
    """Turn your own steering network into a model folder that steerlab evaluate can drive."""

    COMMAND = "export"

    model: UserPath = setting(..., "a .keras, .h5 or .onnx file", metavar="FILE", positional=True)
    describe: UserPath = setting(
        ...,
        "YAML with the network's camera, crop, colour and scaling, such as: {camera: {width: 160, "
        "height: 120, fov_deg: 90, x_m: 1.6, z_m: 1.6, pitch_deg: -10}, crop: {top: 0.35}, "
        "colour: rgb, scaling: [0, 1]}",
        metavar="FILE",
    )
    skip_lambda: bool = setting(
        False, "leave out a Keras network's opening Lambda layer; the description does its work"
    )
    out: UserPath | None = setting(
        None, "the model's folder", metavar="DIR", otherwise="in models/, named after the file"
    )
