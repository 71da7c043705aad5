"""Driving speed. Our figures are for the whole call, with its start-up, judging and report."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from agents.loop import Moment, drive
from agents.model import NetworkAgent
from agents.model_card import load_card
from agents.navigator import Navigator
from benchmarks.limits import render_and
from benchmarks.timing import Row, alone, per_second
from evaluate.folder import load_evaluation
from evaluate.run import evaluate
from scenarios.commands import Command
from scenarios.geometry import Pose
from scenarios.routes import generate_routes
from scenarios.towns import load_town
from scenarios.weather import load_weather
from simulator.embedded.world import EmbeddedWorld
from simulator.world import Scene

TOWN = "Town02"


def rows(scratch: Path, model: Path) -> Iterator[Row]:
    ours = alone(_ours, model, 10, None, scratch / "all-workers")
    yield Row("Evaluation, ticks/s", ours, alone(_plain_loop, model, False), "tf.function", 2)
    yield Row("Evaluation, ticks/s", ours, alone(_plain_loop, model, True), "model.predict", 20)
    ours = alone(_ours, model, 4, 1, scratch / "one-worker", one_thread=True)
    limit = alone(_limit, model, scratch / "one-worker", one_thread=True)
    yield Row("Evaluation, one worker, ticks/s", ours, limit, "render + ONNX", 0.75)
    dense, empty = (
        alone(_ours, model, 2, 1, scratch / traffic, traffic, one_thread=True)
        for traffic in ("dense", "empty")
    )
    yield Row("Evaluation in dense traffic, ticks/s", dense, empty, "empty roads", 0.6)


def _ours(
    model: Path, routes: int, workers: int | None, out: Path, traffic: str = "empty"
) -> float:
    def ticks() -> int:
        done = evaluate(
            [TOWN], model=model, route_count=routes, workers=workers, out=out, traffic=traffic
        )
        return sum(len(done.trace(drive)) for drive in done.routes.drive)

    return per_second(ticks)


def _limit(model: Path, evaluation: Path) -> float:
    done, agent = load_evaluation(evaluation), NetworkAgent(model)
    poses = [
        Pose(*row)
        for drive in done.routes.drive
        for row in done.trace(drive).ticks[list(Pose._fields)].to_numpy().tolist()
    ]
    return render_and(lambda image: agent.steer(image, Command.FOLLOW), load_town(TOWN), poses)


def _plain_loop(folder: Path, predict: bool) -> float:
    """One process, free to use every core. Its start-up is left out, and it scores nothing."""
    from training.learning.backend import keras, tf

    card, model = load_card(folder), keras.saving.load_model(folder / "model.keras")
    network: Callable[[np.ndarray], np.ndarray] = (
        (lambda batch: model.predict(batch, verbose=0))
        if predict
        else tf.function(lambda batch: model(batch, training=False))
    )

    def driver(moment: Moment) -> float:
        picture = card.preprocessing.picture(moment.world.images()[0])
        return float(network(card.preprocessing.tensor(picture))[0, 0])

    town = load_town(TOWN)
    path = generate_routes(town, 1)[0].path
    assert card.camera is not None
    scene = Scene(town, load_weather("ClearNoon"), path.pose(0), (card.camera,))
    ticks = drive(EmbeddedWorld(), scene, Navigator(path, any_exit=True), driver)
    list(islice(ticks, 20))
    return per_second(lambda: len(list(islice(ticks, 150 if predict else 3000))))
