"""Carrying out a fit: train, check, and write the model's files."""

from pathlib import Path
from typing import Any

import pandas as pd

from agents.model import OnnxNetwork
from agents.model_card import (
    FRAMES_FILE,
    KERAS_FILE,
    ONNX_FILE,
    ModelCard,
    Preprocessing,
    Provenance,
)
from steerlab_common.cli import log
from steerlab_common.files import atomic, remove
from steerlab_common.tables import write_csv
from training.folder import TRAINER_FOLDER, checkpoint_path, mark_as_ours
from training.job import FitJob
from training.learning.plots import plot_learning_curves, plot_samples
from training.learning.validation import check_not_stale, validate
from training.samples.dataset import Samples


def make_model(job: FitJob, out: Path, threads: int | None) -> ModelCard:
    samples = job.samples()
    run, parent = samples.draws(), job.parent
    data = job.selection.provenance(run.drawn())
    if job.recipe.trainer:  # it is offered these draws, and we cannot know which it takes
        data = data.model_copy(update={"drawn_frames": None, "drawn_pictures": None})
    _announce(job, data)
    plot_samples(run.batch(0), out / "samples.jpg")
    if job.recipe.trainer:
        preprocessing, metrics = _train_by_user(job, samples, out, threads), {}
    else:
        preprocessing, metrics = _for_files(job), _train(job, run, out, threads)
    network = OnnxNetwork(out / ONNX_FILE, preprocessing)
    metrics |= validate(network, samples.frames, samples.held_out, out / "predictions.png")
    pictures = pd.concat([samples.frames.table, samples.held_out.table]).groupby("frame")["picture"]
    frames = job.selection.table.assign(picture=pictures.first())
    write_csv(pd.concat([frames, parent.trained_on]) if parent else frames, out / FRAMES_FILE)
    return ModelCard(
        network=job.network.name,
        recipe=job.recipe.name,
        seed=job.seed,
        camera=parent.card.camera if parent else job.selection.camera(),
        preprocessing=preprocessing,
        uses_command=job.network.uses_command,
        uses_pedals=job.network.uses_pedals,
        full_lock_deg=job.full_lock_deg,
        data=parent.inherited(data) if parent else data,
        settings=job.recipe.model_dump(mode="json", exclude={"name", "base", "networks"}),
        metrics=metrics | {"steps": run.steps},
    )


def _for_files(job: FitJob) -> Preprocessing:
    """The saved network evens the light itself."""
    return job.preprocessing.model_copy(update={"even_light": False})


def _announce(job: FitJob, data: Provenance) -> None:
    episodes = job.selection.episodes.values()
    towns = [*data.towns, *["unknown towns"] * data.unknown_towns]
    log.info(
        f"{data.train_frames:,} frames train the network, and {data.validation_frames:,} from "
        f"other episodes validate it. They come from {len(episodes):,} episodes in "
        f"{', '.join(towns)} (simulator: {', '.join(data.simulators) or 'unknown'})."
    )
    for note in data.notes():
        log.warning(note)


def _train_by_user(job: FitJob, samples: Samples, out: Path, threads: int | None) -> Preprocessing:
    """The trainer's folder outlasts a stopped fit, so that it can resume from files of its own."""
    from training.learning.trainer import run_trainer

    log.info(f"Training by {job.network.name}, on samples of recipe {job.recipe.name}.")
    own = checkpoint_path(out, job.identity).with_suffix("")
    with atomic(out / ONNX_FILE) as draft:
        preprocessing = run_trainer(job.network, samples, own, draft, threads)
        check_not_stale(OnnxNetwork(draft, preprocessing), samples.frames)
    mark_as_ours(out, job.identity)
    remove(out / TRAINER_FOLDER)
    own.rename(out / TRAINER_FOLDER)
    return preprocessing


def _train(job: FitJob, samples: Samples, out: Path, threads: int | None) -> dict[str, Any]:
    """Writes the Keras and ONNX files. TensorFlow loads only here, after every check."""
    from training.learning import backend, epochs, layers
    from training.learning.learner import Learner

    backend.start(threads)
    model = layers.build(job.network, job.recipe, job.seed)
    learner = Learner(model, job.recipe, samples.steps, job.network.is_table)
    device = f"{backend.device_name()}, {learner.dtype.name}"
    log.info(
        f"{f'Fine-tuning {job.parent.folder}:' if job.parent else 'Training'} {job.network.name} "
        f"({model.count_params():,} parameters) by recipe "
        f"{job.recipe.name}: {samples.steps:,} steps of {job.recipe.batch_size} pictures. "
        f"Device: {device}."
    )
    curve = epochs.train(learner, samples, checkpoint_path(out, job.identity), threads)
    model = layers.with_even_light(model) if job.preprocessing.even_light else model
    with atomic(out / ONNX_FILE) as draft:
        backend.write_onnx(model, draft)
        check_not_stale(OnnxNetwork(draft, _for_files(job)), samples.frames)
    with atomic(out / KERAS_FILE) as draft:
        model.save(draft)
    plot_learning_curves(pd.DataFrame(curve), job.recipe.loss, out / "learning.png")
    return {
        "parameters": model.count_params(),
        "device": device,
        "epochs": len(curve),
        "curve": [epoch._asdict() for epoch in curve],
    }
