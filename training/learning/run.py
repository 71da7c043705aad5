"""Carrying out a fit: train, check, and write the model's files."""

from pathlib import Path
from typing import Any

import pandas as pd

from agents.model import OnnxNetwork
from agents.model_card import KERAS_FILE, ONNX_FILE, ModelCard, Provenance
from steerlab_common.cli import log
from steerlab_common.files import atomic
from steerlab_common.tables import write_csv
from training.folder import checkpoint_path
from training.job import FitJob
from training.learning.plots import plot_learning_curves, plot_samples
from training.learning.validation import check_not_stale, validate
from training.samples.dataset import Samples
from training.samples.frames import Frames


def make_model(job: FitJob, out: Path, threads: int | None) -> ModelCard:
    samples, validation = job.samples(), job.frames("validation")
    data, camera = job.selection.provenance(samples.drawn()), job.selection.camera()
    _announce(job, data)
    metrics = _train(job, samples, validation, out, threads)
    network = OnnxNetwork(out / ONNX_FILE, job.preprocessing)
    metrics |= validate(network, samples.frames, validation, out / "predictions.png")
    plot_samples(samples.batch(0), out / "samples.jpg")
    write_csv(job.selection.table, out / "frames.csv")
    return ModelCard(
        network=job.network.name,
        recipe=job.recipe.name,
        seed=job.seed,
        camera=camera,
        preprocessing=job.preprocessing,
        uses_command=job.network.uses_command,
        full_lock_deg=job.full_lock_deg,
        data=data,
        settings=job.recipe.model_dump(mode="json", exclude={"name", "base", "networks"}),
        metrics=metrics,
    )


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


def _train(
    job: FitJob, samples: Samples, validation: Frames, out: Path, threads: int | None
) -> dict[str, Any]:
    """Writes the Keras and ONNX files. TensorFlow loads only here, after every check."""
    from training.learning import backend, epochs, layers
    from training.learning.learner import Learner

    backend.start(threads)
    model = layers.build(job.network, job.recipe, job.seed)
    learner = Learner(model, job.recipe, samples.steps)
    device = f"{backend.device_name()}, {learner.dtype.name}"
    log.info(
        f"Training {job.network.name} ({model.count_params():,} parameters) by recipe "
        f"{job.recipe.name}: {samples.steps:,} steps of {job.recipe.batch_size} pictures. "
        f"Device: {device}."
    )
    curve = epochs.train(learner, samples, validation, checkpoint_path(out, job.identity), threads)
    with atomic(out / ONNX_FILE) as draft:
        backend.write_onnx(model, draft)
        check_not_stale(OnnxNetwork(draft, job.preprocessing), samples.frames)
    with atomic(out / KERAS_FILE) as draft:
        model.save(draft)
    plot_learning_curves(pd.DataFrame(curve), job.recipe.loss, out / "learning.png")
    return {
        "parameters": model.count_params(),
        "device": device,
        "epochs": len(curve),
        "steps": samples.steps,
        "curve": [epoch._asdict() for epoch in curve],
    }
