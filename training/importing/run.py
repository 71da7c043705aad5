"""From a user's network and its description to a model folder."""

from pathlib import Path

from agents.model_card import KERAS_FILE, ONNX_FILE, ModelCard
from steerlab_common.cli import log
from steerlab_common.files import atomic, slug
from steerlab_common.identity import identity
from training.folder import mark_as_ours, write_once
from training.importing import conversion
from training.importing.description import Description, describe
from training.settings import ExportSettings


def import_network(settings: ExportSettings) -> Path:
    model, content = settings.model, conversion.content(settings.model)
    is_onnx = model.suffix.lower() == ".onnx"
    settings.refuse(["skip_lambda"] if is_onnx else [], "on an ONNX file")
    described = Description.from_yaml(settings.describe)
    fingerprint = identity(content, described, settings.skip_lambda)
    out = settings.out or Path("models", f"{slug(model.stem)}-{fingerprint[:6]}")
    if "full_lock_deg" not in described.model_fields_set:
        log.info(
            f"An output of 1 is taken to turn the wheels by {described.full_lock_deg:g}°. If it "
            f"does not, give full_lock_deg in {settings.describe}: 70 for CARLA, 25 for Udacity."
        )

    def make() -> ModelCard:
        network, left_to_do = None, described
        with atomic(out / ONNX_FILE) as draft:
            if is_onnx:
                draft.write_bytes(content)
            else:
                network, resizes = conversion.load_keras(
                    model, settings.skip_lambda, described.resize
                )
                conversion.keras_to_onnx(network, draft, model)
                left_to_do = described.model_copy(update={"resize": None} if resizes else {})
            card = describe(left_to_do, draft, model)
            mark_as_ours(out, fingerprint)
        if network:
            with atomic(out / KERAS_FILE) as draft:
                network.save(draft)
        return card

    return write_once(out, fingerprint, make)
