"""Carrying out a plan: train, check, and write the model folder."""

import gc
from pathlib import Path
from typing import Any

import pandas as pd

from agents.model import Network
from agents.model_card import KERAS_FILE, ONNX_FILE, ModelCard
from steerlab_common.cli import log
from steerlab_common.files import atomic, claim
from steerlab_common.tables import show_table, write_csv
from training.batches import Batches
from training.folder import checkpoint_path, finish, is_finished
from training.frames import Frames
from training.networks import NETWORKS
from training.plan import Plan
from training.plots import plot_learning_curves, plot_predictions, plot_samples
from training.selection import driving_camera, labels
from training.validation import FLAT_LABELS, STALE_FRAMES, check_not_stale, error_table, predict


def run_plan(plan: Plan, out: Path, threads: int | None) -> None:
    if not is_finished(out, plan.fingerprint):
        with claim(out):
            # Another command may have finished it before we had the lock.
            if not is_finished(out, plan.fingerprint):
                try:
                    finish(out, _make_model(plan, out, threads))
                finally:
                    # TensorFlow's graphs are cycles, which would hold the pictures till later.
                    gc.collect()
                log.info(f"Model: {out}")
                return
    log.info(f"{out} is already trained, with these settings and frames.")


def _make_model(plan: Plan, out: Path, threads: int | None) -> ModelCard:
    _announce(plan)
    camera = driving_camera(list(plan.episodes.values()))
    uses_command = NETWORKS[plan.network].uses_command
    batches, validation = plan.batches(), plan.frames("validation")
    training, data = batches.frames, plan.provenance(batches)
    for note in data.notes():
        log.warning(note)
    metrics = _train(plan, batches, validation, out, threads)
    metrics |= _validate(
        Network(out / ONNX_FILE, training.preprocessing), training, validation, out
    )
    plot_learning_curves(pd.DataFrame(metrics["curve"]), plan.recipe.loss, out / "learning.png")
    plot_samples(batches.augmented(*next(batches.rows())), out / "samples.jpg")
    write_csv(plan.sample, out / "frames.csv")
    return ModelCard(
        network=plan.network,
        recipe=plan.recipe.name,
        seed=plan.seed,
        camera=camera,
        preprocessing=training.preprocessing,
        uses_command=uses_command,
        full_lock_deg=plan.full_lock_deg,
        data=data,
        settings=plan.recipe.model_dump(mode="json", exclude={"name", "networks"}),
        fingerprint=plan.fingerprint,
        metrics=metrics,
    )


def _announce(plan: Plan) -> None:
    episodes = plan.episodes.values()
    known = (
        f"{label} {', '.join(labels(episodes, label)) or 'unknown'}"
        for label in ("simulator", "map", "town")
    )
    log.info(
        f"Data: {len(plan.split('train')):,} training and {len(plan.split('validation')):,} "
        f"validation frames from {len(episodes):,} episodes ({'; '.join(known)})."
    )
    has_sides = any(episode.info.side_cameras for episode in episodes)
    if plan.recipe.side_cameras not in ("none", "auto") and not has_sides:
        log.warning(
            "The recipe uses side cameras and the data has none, so only the centre camera "
            "trains. Collect with --side-cameras to have them."
        )


def _train(
    plan: Plan, batches: Batches, validation: Frames, out: Path, threads: int | None
) -> dict[str, Any]:
    """Writes the Keras and ONNX files. TensorFlow loads only here, after every check."""
    from training import backend, epochs, layers, saving
    from training.learner import Learner

    backend.start(threads)
    backend.keras.backend.clear_session(free_memory=False)
    steps = batches.epoch_ends[-1]
    learner = Learner(layers.build(plan.network, plan.recipe, plan.seed), plan.recipe, steps)
    model, device = learner.model, f"{backend.device_name()}, {learner.dtype.name}"
    log.info(
        f"Training {plan.network} ({model.count_params():,} parameters) by recipe "
        f"{plan.recipe.name}: {steps:,} steps of {batches.size}. Device: {device}."
    )
    checkpoint = checkpoint_path(out, plan.fingerprint)
    curve = epochs.train(learner, batches, validation, checkpoint, threads)
    with atomic(out / ONNX_FILE) as draft:
        saving.write_onnx(model, draft)
        check_not_stale(Network(draft, batches.frames.preprocessing), batches.frames)
    with atomic(out / KERAS_FILE) as draft:
        model.save(draft)
    return {
        "parameters": model.count_params(),
        "device": device,
        "epochs": len(curve),
        "steps": steps,
        "curve": [epoch._asdict() for epoch in curve],
    }


def _validate(network: Network, training: Frames, validation: Frames, out: Path) -> dict[str, Any]:
    if not len(validation):
        log.warning("No episode was left for validation, so there is no validation error.")
        predictions = predict(network, training.thinned(STALE_FRAMES))
        plot_predictions(predictions, "training", out / "predictions.png")
        return {}
    predictions = predict(network, validation)
    plot_predictions(predictions, "validation", out / "predictions.png")
    errors = error_table(predictions)
    titles = {"maneuver": "maneuver", "frames": "frames", "mae": "error", "zero_mae": "always 0"}
    table = show_table(errors[list(titles)].rename(columns=titles), 4)
    log.info(f"Mean absolute steering error on validation frames:\n{table}")
    *maneuvers, overall = errors.to_dict("records")
    if overall["mae"] > overall["zero_mae"] > FLAT_LABELS:
        log.warning("This network errs more than always steering 0 would. Train it for longer.")
    return {
        **{f"validation_{name}": overall[name] for name in ("mae", "mse", "zero_mae", "zero_mse")},
        "validation_by_maneuver": {row.pop("maneuver"): row for row in maneuvers},
    }
