"""The networks. Each is a function from a picture's shape to a Keras model."""

import math
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field

from steerlab_common.errors import UserError
from steerlab_common.identity import identity
from steerlab_common.records import Record
from steerlab_common.registry import Registry
from steerlab_common.user_code import UserCode, find_function

Pixels = Annotated[int, Field(ge=1, le=1024)]
Size = tuple[Pixels, Pixels]
"""Width and height."""


class _Needs(Record):
    size: Size = (160, 120)
    uses_command: bool = False
    uses_pedals: bool = False
    smallest_side: int = 1


@dataclass(frozen=True)
class Network:
    """What a fit must know of a network before it builds it. It can be sent with a job."""

    name: str
    code: UserCode
    size: Size  # of its input, unless the recipe gives another
    uses_command: bool
    smallest_side: int = 1
    is_table: bool = False  # then its layers are known, and train by a quicker way
    uses_pedals: bool = False  # then it takes its speed too, and gives the speed that it wants

    @classmethod
    def of(cls, code: UserCode) -> Self:
        """A function says what it needs in attributes, such as `build.uses_command = True`."""
        function = code.load()
        stated = {
            key: getattr(function, key) for key in _Needs.model_fields if hasattr(function, key)
        }
        needs = _Needs.checked(stated, code.spec)
        if needs.uses_pedals and not needs.uses_command:
            raise UserError(f"{code.spec} uses the pedals, so it must take the command too.")
        return cls(code.spec, code, **dict(needs), is_table=isinstance(function, Architecture))

    def check_inputs(self, takes_command: bool) -> None:
        if takes_command != self.uses_command:
            raise UserError(
                f"The network of {self.name} takes {'a' if takes_command else 'no'} command, so "
                f"its function needs `{self.code.name}.uses_command = {takes_command}`."
            )

    @property
    def identity(self) -> str:
        return self.code.identity


class Conv(NamedTuple):
    filters: int
    kernel: int
    stride: int = 1
    dropout: float = 0.0


class Dense(NamedTuple):
    units: int
    dropout: float = 0.0


class Architecture(Record):
    """A table of layers, each followed by batch normalisation if any, activation and dropout."""

    size: Size
    convolutions: tuple[Conv, ...]
    dense: tuple[Dense, ...]
    activation: str
    padding: Literal["valid", "same"] = "valid"
    batch_norm: bool = False
    initialiser: str = "HeNormal"
    output: str = "linear"
    command_units: int = 0  # of each turn command's head, which reads the first dense layer
    uses_pedals: bool = False

    def __call__(self, shape: tuple[int, int, int]) -> Any:
        from training.learning.layers import from_table  # loads TensorFlow

        return from_table(self, shape)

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

TABLES = {
    "pilotnet": _PILOTNET,
    "pilotnet-command": _PILOTNET.model_copy(update={"command_units": 32}),
    "pilotnet-drive": _PILOTNET.model_copy(update={"command_units": 32, "uses_pedals": True}),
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

NETWORKS = Registry[Network]("network").plus(
    {
        name: Network.of(UserCode(name, identity(table), name, given=table))
        for name, table in TABLES.items()
    }
)


def find_network(given: Any, folder: Path = Path()) -> Network:
    """A shipped network's name, or a user's function, perhaps as `module:name` in `folder`."""
    if isinstance(given, Network):
        return given
    if not callable(given) and ":" not in (given := str(given)):
        return NETWORKS.find(given)
    import_module("training.learning.backend")  # its settings must come before the user's Keras
    return Network.of(find_function(given, "network", folder))
