"""Turn your own steering network into a model folder that `evaluate` can drive."""

import hashlib
import shutil
from pathlib import Path

from steerlab_common import cli
from steerlab_common.errors import UserError

SUFFIXES = (".keras", ".h5", ".hdf5", ".onnx")


def export(model: Path, describe: Path, out: Path | None = None, skip_lambda: bool = False) -> Path:
    """`describe` is a YAML file of the network's camera, crop, colour order and scaling.

    With `skip_lambda`, that scaling takes the place of a Keras network's opening Lambda layer.
    """
    # These take a second to import, which --help and a usage error must not wait for.
    from agents.model_card import KERAS_FILE, ONNX_FILE
    from steerlab_common.files import atomic, claim, digest, slug
    from training import description, folder, foreign

    model = Path(model)
    if model.suffix.lower() not in SUFFIXES:
        raise UserError(f"{model}: expected a file that ends in {', '.join(SUFFIXES)}.")
    content = hashlib.sha256(foreign.content(model)).hexdigest()
    described = description.Description.from_yaml(Path(describe))
    fingerprint = digest(content, skip_lambda, described.model_dump(mode="json"))
    out = Path(out or Path("models", f"{slug(model.stem)}-{fingerprint[:6]}"))
    if not folder.is_finished(out, fingerprint):
        with claim(out):
            with atomic(out / ONNX_FILE) as draft:
                if foreign.to_onnx(model, draft, skip_lambda, described.resize):
                    described = described.model_copy(update={"resize": None})
                card = description.describe(described, draft, model)
                # Marks the files as ours, should we be stopped before the card is written.
                folder.checkpoint_path(out, fingerprint).touch()
            # The user's file would scale twice, if given pictures as the card says.
            if model.suffix.lower() == ".keras" and not skip_lambda:
                with atomic(out / KERAS_FILE) as draft:
                    shutil.copyfile(model, draft)
            folder.finish(out, card.model_copy(update={"fingerprint": fingerprint}))
    if "full_lock_deg" not in described.model_fields_set:
        cli.log.info(
            f"An output of 1 is taken to turn the wheels by {described.full_lock_deg:g}°. If it "
            f"does not, give full_lock_deg in {describe}: 70 for CARLA, 25 for Udacity."
        )
    cli.log.info(f"Model: {out}")
    return out


def main() -> None:
    parser = cli.Parser("python -m training.export", __doc__)
    parser.add_argument("model", type=Path, help="a .keras, .h5 or .onnx file")
    parser.add_argument(
        "--describe",
        type=Path,
        required=True,
        metavar="FILE",
        help="YAML with the network's camera, crop, colour and scaling, such as: {camera: "
        "{width: 160, height: 120, fov_deg: 90, x_m: 1.6, z_m: 1.6, pitch_deg: -10}, "
        "crop: {top: 0.35}, colour: rgb, scaling: [0, 1]}",
    )
    parser.add_argument(
        "--skip-lambda",
        action="store_true",
        help="leave out a Keras network's opening Lambda layer, whose work 'scaling' then does",
    )
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="default: in models/, named after the file"
    )
    export(**vars(parser.parse_args()))


if __name__ == "__main__":
    cli.run(main)
