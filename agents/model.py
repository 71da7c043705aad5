"""A model folder as a driver. It runs on ONNX Runtime, so driving never loads TensorFlow."""

import math
from functools import cached_property, lru_cache
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray

from agents.drivers import Observation
from agents.model_card import CARD_FILE, ONNX_FILE, ModelCard, Preprocessing, load_card
from agents.speed import SpeedController
from scenarios.camera import Image
from scenarios.commands import Command
from scenarios.vehicle import CRUISE_MPS, FULL_LOCK_DEG
from simulator.world import Control
from steerlab_common.errors import UserError

_ONE_HOT = dict(zip(Command, np.eye(len(Command), dtype=np.float32)[:, np.newaxis], strict=True))
_ACTIVATIONS = {"Relu", "Elu", "LeakyRelu", "PRelu", "Selu", "Tanh", "Sigmoid"}
_BEFORE_ACTIVATION = {"Add", "Sub", "Mul", "BatchNormalization"}
# A network never says exactly 0, and would creep through a red light on what it does say.
_STOP_BELOW_MPS = 0.6


class OnnxNetwork:
    """An ONNX file that takes a picture and, if it takes more, a one-hot command and a speed."""

    def __init__(self, path: Path, preprocessing: Preprocessing) -> None:
        self._path = path
        self._preprocessing = preprocessing
        self._session = open_session(path)
        self._inputs = [entry.name for entry in self._session.get_inputs()]

    def output(self, picture: Image, command: Command) -> float:
        """The steering, on the network's own scale, for a cropped and resized picture."""
        return self.values(picture, command).item()

    def values(self, picture: Image, command: Command) -> NDArray[np.float32]:
        return self._session.run(None, self._feed(picture, command))[0]

    def outputs(self, picture: Image, command: Command, speed_mps: float) -> list[float]:
        """The steering and, from a network with pedals, the speed that it wants."""
        values = self._session.run(None, self._feed(picture, command, speed_mps))
        return [value.item() for value in values]

    def relied_on(self, picture: Image) -> NDArray[np.float32]:
        """VisualBackProp (Bojarski et al., arXiv 1611.05418): 0 to 1 for each pixel.

        Each layer's mean activity is enlarged and multiplied into that of the layer before it,
        so what is left is the detail that mattered all the way to the last convolution.
        """
        outputs = self._probe.run(None, self._feed(picture, Command.FOLLOW))
        layers = outputs[len(self._session.get_outputs()) :]
        mask = np.ones((1, 1), np.float32)
        for layer in reversed(layers):
            activity = np.maximum(layer[0], 0).mean(axis=0)
            mask = activity * cv2.resize(mask, activity.shape[::-1])
            mask /= mask.max() or 1
        return np.asarray(cv2.resize(mask, picture.shape[1::-1]))

    def _feed(
        self, picture: Image, command: Command, speed_mps: float = CRUISE_MPS
    ) -> dict[str, NDArray[np.float32]]:
        speed = np.array([[speed_mps]], np.float32)
        values = self._preprocessing.tensor(picture), _ONE_HOT[command], speed
        return dict(zip(self._inputs, values, strict=False))

    @cached_property
    def _probe(self) -> onnxruntime.InferenceSession:
        """The same network, which also puts out each convolution after its activation."""
        import onnx

        model = onnx.load(self._path, load_external_data=False)
        layers: list[str] = []
        for node in model.graph.node:
            if node.op_type == "Conv":
                layers.append(node.output[0])
            elif node.op_type in _ACTIVATIONS | _BEFORE_ACTIVATION:
                layers = [node.output[0] if name in node.input else name for name in layers]
        if not layers:
            raise UserError(f"{self._path} has no convolution, which VisualBackProp needs.")
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in layers)
        return _session(model.SerializeToString())


class NetworkAgent:
    """Steers our car, whatever the full-lock angle of the car that the network learnt from."""

    def __init__(self, folder: Path) -> None:
        self.card = load_card(folder)
        if self.card.camera is None:
            raise UserError(
                f"{folder} was trained on data whose camera is unknown, and is not driven on a "
                "guess. Import the data to a new --out with --camera FILE, and train on that."
            )
        self.camera = self.card.camera
        self.uses_command, self.uses_pedals = self.card.uses_command, self.card.uses_pedals
        # With no speed to learn a throttle for, it remembers nothing from one drive to the next.
        self._speed = SpeedController(cruise_mps=math.inf)
        self._to_our_lock = self.card.full_lock_deg / FULL_LOCK_DEG
        self._network = OnnxNetwork(Path(folder) / ONNX_FILE, self.card.preprocessing)

    def steer(self, image: Image, command: Command) -> float:
        return self._steering(self._network.output(self.card.preprocessing.picture(image), command))

    def act(self, observation: Observation) -> Control:
        """For a network that gives a speed too."""
        picture, speed_mps = (
            self.card.preprocessing.picture(observation.image),
            observation.speed_mps,
        )
        steer, target_mps = self._network.outputs(picture, observation.command, speed_mps)
        pedals = self._speed.pedals(speed_mps, target_mps if target_mps > _STOP_BELOW_MPS else 0)
        return Control(self._steering(steer), *pedals)

    def _steering(self, output: float) -> float:
        # In this order of arguments a NaN stays a NaN, for the loop to report.
        return max(min(output * self._to_our_lock, 1.0), -1.0)

    def relied_on(self, image: Image) -> NDArray[np.float32]:
        """How much the network relied on each pixel of the camera's picture, from 0 to 1."""
        mask = np.zeros(image.shape[:2], np.float32)
        seen = mask[self.card.preprocessing.crop.window(image)]
        small = self._network.relied_on(self.card.preprocessing.picture(image))
        seen[:] = cv2.resize(small, seen.shape[::-1])
        return mask.clip(0, 1)


@lru_cache(maxsize=2)
def loaded_network(folder: Path, version: str) -> NetworkAgent:
    """For a worker's jobs to share. `version` tells a folder that was trained anew from the old."""
    return NetworkAgent(folder)


def open_session(path: Path) -> onnxruntime.InferenceSession:
    if not path.is_file():
        raise UserError(f"{path}: there is no such file.")
    try:
        return _session(path.read_bytes())
    except OSError:
        raise
    except Exception as error:  # ONNX Runtime's errors share no other base.
        raise UserError(f"{path} is damaged, or is not an ONNX model: {error}") from None


def _session(model: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    # Workers fill the cores between them, and one thread gives one result.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def newest_model(models: Path = Path("models")) -> Path:
    cards = list(models.glob(f"[!.]*/{CARD_FILE}"))
    if not cards:
        raise UserError(
            f"There is no model in {models}/. Train one with steerlab fit, "
            "or choose a driver with --model or --agent."
        )
    return max(cards, key=lambda card: (card.stat().st_mtime_ns, card)).parent


def check_simulator(card: ModelCard, label: str, cross_simulator: bool) -> None:
    """Refuse to drive in simulator `label` a network that has seen only others' pictures."""
    seen = card.data.simulators
    if seen and label not in seen and not cross_simulator:
        raise UserError(
            f"This model was trained on pictures from {' and '.join(seen)}, and this simulator is "
            f"{label}, whose pictures differ. Pass --cross-simulator to drive it here all the same."
        )
