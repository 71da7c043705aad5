"""An architecture as a Keras model. It has only stock layers, so plain Keras loads it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from training.backend import keras
from training.frames import COMMANDS
from training.networks import NETWORKS, Architecture
from training.recipes import Recipe

layers = keras.layers


class Built(NamedTuple):
    """A model, and its two halves, which share its weights."""

    model: keras.Model
    convolutions: list[keras.Layer]  # from the picture to the last layer before Flatten
    head: keras.Model  # from those features and the command to the steering


def build(network: str, recipe: Recipe, seed: int) -> Built:
    """A network with fresh weights, which depend on nothing but the seed."""
    architecture, size = NETWORKS[network], recipe.preprocessing(network)
    kit = _Kit(architecture, recipe, np.random.default_rng(seed))
    image = keras.Input((size.height, size.width, 3), name="image")
    command = keras.Input((len(COMMANDS),), name="command")
    convolutions = list(kit.convolutions())
    features = _chain(convolutions, image)
    if recipe.edge_gain:
        _start_on_edges(convolutions[1], recipe.edge_gain)
    cut = keras.Input(features.shape[1:])
    head = _Head(kit)
    inputs = [image, command] if architecture.uses_command else image
    return Built(
        keras.Model(inputs, head(features, command), name=network.replace("-", "_")),
        convolutions,
        keras.Model([cut, command][: 1 + architecture.uses_command], head(cut, command)),
    )


def _start_on_edges(convolution: keras.layers.Conv2D, gain: float) -> None:
    """Make the random first filters blind to flat colour, and keen on edges.

    A kerb on a pale road is faint beside the changes of light from one picture to the next, and
    plain random filters spend their first hundred steps finding it.
    """
    kernel = convolution.kernel.numpy()
    convolution.kernel.assign(gain * (kernel - kernel.mean(axis=(0, 1))))


def _chain(chain: list[keras.Layer], values: keras.KerasTensor) -> keras.KerasTensor:
    for layer in chain:
        values = layer(values)
    return values


class _Kit(NamedTuple):
    """Makes the layers of an architecture as a recipe wants them."""

    architecture: Architecture
    recipe: Recipe
    rng: np.random.Generator

    def convolutions(self) -> Iterator[keras.Layer]:
        yield layers.Rescaling(1 / 127.5, offset=-1)
        for conv in self.architecture.convolutions:
            yield layers.Conv2D(
                conv.filters,
                conv.kernel,
                conv.stride,
                self.architecture.padding,
                kernel_initializer=self._initialiser(),
            )
            yield from self._finish(conv.dropout)

    def dense(self, units: int, dropout: float = 0.0) -> list[keras.Layer]:
        return [layers.Dense(units, kernel_initializer=self._initialiser()), *self._finish(dropout)]

    def last(self) -> keras.Layer:
        glorot = keras.initializers.GlorotUniform(self._seed())
        return layers.Dense(
            1, kernel_initializer="zeros" if self.recipe.zero_last_layer else glorot
        )

    def _finish(self, dropout: float) -> Iterator[keras.Layer]:
        if self.architecture.batch_norm:
            yield layers.BatchNormalization(momentum=self.recipe.batch_norm_momentum)
        yield layers.Activation(self.architecture.activation)
        if rate := dropout * self.recipe.dropout_scale:
            yield layers.Dropout(rate, seed=self._seed())

    def _initialiser(self) -> keras.Initializer:
        return getattr(keras.initializers, self.architecture.initialiser)(self._seed())

    def _seed(self) -> int:
        return int(self.rng.integers(1, 2**31 - 1))


class _Head:
    """The dense layers, and for a command network a head for each command but `follow`.

    A head adds to the steering for `follow`, and starts at zero. So lane keeping is learnt once,
    from all frames, and a command that training seldom or never saw still keeps the lane.
    """

    def __init__(self, kit: _Kit) -> None:
        first, *others = kit.architecture.dense
        self._first = [layers.Flatten(), *kit.dense(*first)]
        self._others = [*(layer for dense in others for layer in kit.dense(*dense)), kit.last()]
        self._output = layers.Activation(kit.architecture.output, name="steer")
        self._heads: list[keras.Layer] = []
        if units := kit.architecture.command_units:
            turns = len(COMMANDS) - 1
            self._heads = [*kit.dense(turns * units), layers.Reshape((turns, units))]
            self._gates = [layers.Reshape((len(COMMANDS), 1)), layers.Cropping1D((1, 0))]
            self._sum = [
                layers.Flatten(),
                layers.Dense(1, use_bias=False, kernel_initializer="zeros"),
            ]

    def __call__(
        self, features: keras.KerasTensor, command: keras.KerasTensor
    ) -> keras.KerasTensor:
        shared = _chain(self._first, features)
        steer = _chain(self._others, shared)
        if self._heads:
            chosen = layers.multiply([_chain(self._heads, shared), _chain(self._gates, command)])
            steer = layers.add([steer, _chain(self._sum, chosen)])
        return self._output(steer)
