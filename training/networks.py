"""The networks, as tables of layers. `training.layers` turns a table into a Keras model."""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple


class Conv(NamedTuple):
    filters: int
    kernel: int
    stride: int = 1
    dropout: float = 0.0


class Dense(NamedTuple):
    units: int
    dropout: float = 0.0


@dataclass(frozen=True)
class Architecture:
    """Each layer is followed by batch normalisation if any, the activation, and its dropout."""

    size: tuple[int, int]  # the input's width and height, unless the recipe gives another
    convolutions: tuple[Conv, ...]
    dense: tuple[Dense, ...]
    activation: str
    padding: Literal["valid", "same"] = "valid"
    batch_norm: bool = False
    initialiser: str = "HeNormal"
    output: str = "linear"
    command_units: int = 0  # of each turn command's head, which reads the first dense layer

    @property
    def uses_command(self) -> bool:
        return self.command_units > 0

    @property
    def smallest_side(self) -> int:
        """The fewest pixels that leave the last convolution something to put out."""
        side = 1
        if self.padding == "valid":
            for conv in reversed(self.convolutions):
                side = (side - 1) * conv.stride + conv.kernel
        return max(side, math.prod(conv.stride for conv in self.convolutions))


_PILOTNET = Architecture(
    size=(160, 120),
    convolutions=(
        *(Conv(filters, 5, stride=2, dropout=0.09) for filters in (24, 36, 48)),
        Conv(64, 3),
        Conv(64, 3),
    ),
    dense=(Dense(100, dropout=0.3), Dense(50, dropout=0.15), Dense(10)),
    activation="relu",
    batch_norm=True,
    output="tanh",
)

NETWORKS = {
    "pilotnet": _PILOTNET,
    "pilotnet-command": replace(_PILOTNET, command_units=32),
    "nvidia-64": Architecture(
        size=(64, 64),
        convolutions=(*(Conv(n, 3, stride=2) for n in (24, 36, 48)), Conv(64, 3), Conv(64, 3)),
        dense=(Dense(100), Dense(50), Dense(10)),
        activation="elu",
    ),
    "comma": Architecture(
        size=(64, 64),
        convolutions=(Conv(16, 3, 2), Conv(32, 3, 2), Conv(64, 3, 2, dropout=0.2)),
        dense=(Dense(512, dropout=0.5),),
        activation="elu",
        padding="same",
        # As published. From He-normal weights its wide layer starts with errors of several locks.
        initialiser="GlorotUniform",
    ),
}
