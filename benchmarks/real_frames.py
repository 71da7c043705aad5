"""python -m benchmarks.real_frames: what a network learns here, tested on real CARLA frames."""

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

import steerlab
from agents.choice import AgentSpec
from agents.loop import drive
from agents.navigator import Navigator
from recordings.imports import import_logs
from scenarios.looks import load_look
from scenarios.roads.path import LanePath
from scenarios.towns import load_town
from scenarios.vehicle import WIDTH_M
from scenarios.weather import load_weathers
from simulator.embedded.world import EmbeddedWorld
from simulator.world import Scene
from steerlab_common import cli, flags
from steerlab_common.settings import Many, Settings, UserPath, setting
from steerlab_common.tables import show_table

MIX: dict[str, Any] = {"composition": 10, "size": 8000}
HIDDEN: dict[str, dict[str, float]] = {"nothing": {}, "kerb": {"kerb_m": 0}, "line": {"paint": 0}}
DRIVES, DRIVE_M = 10, 40
START_OFF_M, START_OFF_DEG = 0.4, 3


class RealFramesSettings(Settings):
    """Train on embedded frames through each folder's camera, and test on its real frames."""

    folders: Many[UserPath] = setting(..., "each with a log.csv and a camera.yaml", positional=True)
    seeds: int = setting(3, "networks for each folder", ge=1)
    out: UserPath = setting(Path("real-frames"), "for the work, which is resumed")
    workers: int | None = setting(None, "processes", ge=1)


def main() -> None:
    settings = flags.parse(RealFramesSettings)
    cli.log.setLevel("WARNING")
    rows = pd.DataFrame(row for folder in settings.folders for row in _rows(folder, settings))
    print(show_table(rows, 2))
    print(show_table(rows.drop(columns="seed").groupby("frames").mean().reset_index(), 2))


def _rows(folder: Path, settings: RealFramesSettings) -> Iterator[dict[str, object]]:
    work, workers = settings.out / folder.name, settings.workers
    recording = {"camera": folder / "camera.yaml", "workers": workers}
    import_logs(folder, camera=folder / "camera.yaml", out=work / "real")
    steerlab.collect("Town01", **MIX, **recording, out=work / "training")
    # Another seed gives other places and other looks than training saw.
    steerlab.collect("Town01", "forward", frames=3000, seed=1, **recording, out=work / "embedded")
    for seed in range(settings.seeds):
        model = work / f"model-{seed}"
        steerlab.fit(work / "training", **MIX, seed=seed, workers=workers, out=model)
        row: dict[str, object] = {"frames": folder.name, "seed": seed}
        for kind in ("real", "embedded"):
            out = work / f"{kind}-{seed}"
            test = steerlab.evaluate(model=model, on=work / kind, workers=workers, out=out)
            row |= {f"{kind} holds": test.holds_pct, f"{kind} answers": test.answers_pct}
        for cue in HIDDEN:
            kept, offset_m = lane_keeping(model, cue, work)
            row |= {f"no {cue}: kept": kept, f"no {cue}: m": offset_m}
        yield row


def lane_keeping(model: Path, hidden: str, work: Path) -> tuple[float, float]:
    """Of drives down straight streets, the percentage that stay in lane, and their mean offset."""
    look = work / f"no-{hidden}.yaml"
    look.write_text(yaml.safe_dump(load_look("Town01").model_dump(mode="json") | HIDDEN[hidden]))
    town, agent = replace(load_town("Town01"), look=str(look)), AgentSpec.of_model(model)
    weathers = load_weathers(["train"])
    streets = [
        s for s in town.roads.driving if s.length_m > DRIVE_M + 30 and abs(s.turn_rad) < 0.01
    ]
    drives = []
    with closing(EmbeddedWorld()) as world:
        for number, lane in enumerate(streets[:DRIVES]):
            path = LanePath(town.roads, [(lane.id, point) for point in range(10, len(lane.points))])
            side = (-1) ** number
            start = path.pose(0).moved(0, side * START_OFF_M, side * math.radians(START_OFF_DEG))
            scene = Scene(town, weathers[number % len(weathers)], start, (agent.camera,))
            ticks = drive(world, scene, Navigator(path), agent.new_driver(), obey_signals=False)
            driven = takewhile(lambda t: t.guidance.s_m < DRIVE_M and t.state.time_s < 30, ticks)
            offsets_m = pd.Series([abs(tick.guidance.offset_m) for tick in driven])
            drives.append((offsets_m.max() < (lane.width_m[0] - WIDTH_M) / 2, offsets_m.mean()))
    kept, offset_m = pd.DataFrame(drives).mean()
    return 100 * kept, offset_m


if __name__ == "__main__":
    cli.run(main)
