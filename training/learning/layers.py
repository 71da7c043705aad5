"""Networks as Keras models. Ours have only stock layers, so plain Keras loads them."""

import math
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from agents import even_light
from agents.model import open_session
from agents.model_card import KERAS_FILE, ONNX_FILE
from steerlab_common.errors import UserError
from steerlab_common.user_code import describe_error
from training.learning.backend import LAYER_SEEDS, keras, write_onnx
from training.networks import Architecture, Network
from training.recipes import Recipe
from training.samples.frames import COMMANDS

layers = keras.layers

_CHANGED_BY = {
    "dropout_scale": layers.Dropout,
    "batch_norm_momentum": layers.BatchNormalization,
    "freeze_batch_norm_last": layers.BatchNormalization,
    "last_relu_shift": layers.BatchNormalization,
    "zero_last_layer": layers.Dense,
    "edge_gain": layers.Conv2D,
}

SPEED_UNIT_MPS = 15.0
"""An error of speed that counts as much as one of full lock."""

_EVENED = "even_light"
_Tensors = list[keras.KerasTensor]


def build(network: Network, recipe: Recipe, seed: int) -> keras.Model:
    """A model whose first weights depend on nothing but the seed."""
    keras.backend.clear_session(free_memory=False)
    keras.utils.set_random_seed(seed)
    LAYER_SEEDS.seed(seed)
    size = recipe.preprocessing(network)
    model = steering_model(network, (size.height, size.width, 3))
    every = list(_within(model))
    for key, kind in _CHANGED_BY.items():
        if not any(isinstance(layer, kind) for layer in every):
            recipe.refuse([key], f"on {network.name}, which has no {kind.__name__} layer")
    for layer in every:
        if isinstance(layer, layers.Dropout):
            layer.rate = min(layer.rate * recipe.dropout_scale, 0.95)
        elif (
            isinstance(layer, layers.BatchNormalization) and recipe.batch_norm_momentum is not None
        ):
            layer.momentum = recipe.batch_norm_momentum
        elif isinstance(layer, layers.Dense) and layer.units == 1 and recipe.zero_last_layer:
            layer.kernel.assign(0 * layer.kernel)
    # Unshifted, a narrow layer's ReLUs can all be off at once, and small errors get no answer.
    shifts = [norm.beta for norm in batch_norms(model) if norm.center]
    if shifts and recipe.last_relu_shift:
        narrowest = min(reversed(shifts), key=lambda shift: shift.shape[0])
        narrowest.assign(narrowest + recipe.last_relu_shift)
    first = next((layer for layer in every if isinstance(layer, layers.Conv2D)), None)
    if first and recipe.edge_gain:
        _start_on_edges(first, recipe.edge_gain)
    return model


def steering_model(network: Network, shape: tuple[int, int, int]) -> keras.Model:
    """What the network's function returns. Whatever would fail after training is refused now."""
    try:
        model = network.code.load()(shape)
        if not isinstance(model, keras.Model):
            raise UserError(f"it must return a Keras model, got {model!r:.60}.")
        if not network.is_table:
            model = _with_inputs(model, shape, network)
            _try_out(model, network.uses_pedals)
    except (Exception, SystemExit) as error:
        raise UserError(f"The network {network.name}: {describe_error(error)}") from error
    network.check_inputs(len(model.inputs) > 1)
    if model.inputs[0].shape[1:3] != shape[:2] and network.code.folder:
        raise UserError(
            f"The network {network.name} takes pictures of shape {model.inputs[0].shape[1:]}. It "
            f"must take the shape that its function is given, {shape}."
        )
    return model


def _with_inputs(model: keras.Model, shape: tuple[int, ...], network: Network) -> keras.Model:
    """A subclassed model, or a Sequential with no Input, does not state what it takes."""
    if getattr(model, "inputs", None):
        return model
    every = _inputs(shape)[: 1 + network.uses_command + network.uses_pedals]
    inputs = every if every[1:] else every[0]
    return keras.Model(inputs, model(inputs))


def _inputs(shape: tuple[int, ...]) -> _Tensors:
    shapes = {"image": shape, "command": (len(COMMANDS),), "speed_mps": (1,)}
    return [keras.Input(own, name=name) for name, own in shapes.items()]


def _try_out(model: keras.Model, uses_pedals: bool) -> None:
    values = sum(math.prod(output.shape[1:]) for output in model.outputs)
    if uses_pedals and (len(model.inputs), values) != (3, 2):
        raise UserError(
            "it uses the pedals, so it must take a picture, a command and a speed, and put out "
            "a steering value and a speed."
        )
    if not uses_pedals and values != 1:
        raise UserError(f"it puts out {values} values for a picture, and must put out one.")
    with TemporaryDirectory() as scratch:
        model.save(Path(scratch, KERAS_FILE))
        write_onnx(model, Path(scratch, ONNX_FILE))
        open_session(Path(scratch, ONNX_FILE))


def batch_norms(model: keras.Model) -> list[keras.Layer]:
    return [layer for layer in _within(model) if isinstance(layer, layers.BatchNormalization)]


def _within(model: keras.Model) -> Iterator[keras.Layer]:
    """Its layers, with those of any model inside it."""
    for layer in model.layers:
        yield from _within(layer) if isinstance(layer, keras.Model) else [layer]


def _start_on_edges(convolution: keras.layers.Conv2D, gain: float) -> None:
    """Make the random first filters blind to flat colour, and keen on edges.

    A kerb on a pale road is faint beside the changes of light from one picture to the next, and
    plain random filters spend their first hundred steps finding it.
    """
    kernel = convolution.kernel.numpy()
    convolution.kernel.assign(gain * (kernel - kernel.mean(axis=(0, 1))))


def from_table(table: Architecture, shape: tuple[int, int, int]) -> keras.Model:
    def block(layer: keras.Layer, dropout: float) -> Iterator[keras.Layer]:
        yield layer
        if table.batch_norm:
            yield layers.BatchNormalization()
        yield layers.Activation(table.activation)
        if dropout:
            yield layers.Dropout(dropout, seed=LAYER_SEEDS.randrange(1, 2**31 - 1))

    def dense(units: int, dropout: float = 0.0) -> Iterator[keras.Layer]:
        return block(layers.Dense(units, kernel_initializer=table.initialiser), dropout)

    image, command, speed = _inputs(shape)
    values = layers.Rescaling(1 / 127.5, offset=-1)(image)
    for *sizes, dropout in table.convolutions:
        convolution = layers.Conv2D(*sizes, table.padding, kernel_initializer=table.initialiser)
        values = _through(values, *block(convolution, dropout))
    first, *others = table.dense
    shared = _through(values, layers.Flatten(), *dense(*first))
    if table.uses_pedals:
        shared = layers.concatenate([shared, layers.Rescaling(1 / SPEED_UNIT_MPS)(speed)])

    def output() -> keras.KerasTensor:
        hidden = (layer for row in others for layer in dense(*row))
        usual = _through(shared, *hidden, layers.Dense(1))
        if not (units := table.command_units):
            return usual
        # Each head adds to the answer for `follow`, and starts at zero. So lane keeping is learnt
        # once, from all frames, and a command that training seldom saw still keeps the lane.
        turns = len(COMMANDS) - 1
        heads = _through(shared, *dense(turns * units), layers.Reshape((turns, units)))
        gates = _through(command, layers.Reshape((len(COMMANDS), 1)), layers.Cropping1D((1, 0)))
        total = layers.Dense(1, use_bias=False, kernel_initializer="zeros")
        chosen = _through(layers.multiply([heads, gates]), layers.Flatten(), total)
        return layers.add([usual, chosen])

    steer = _through(output(), layers.Activation(table.output, name="steer"))
    if not table.uses_pedals:
        return keras.Model([image, command] if table.uses_command else image, steer)
    target = _through(output(), layers.Rescaling(SPEED_UNIT_MPS, name="target_mps"))
    return keras.Model([image, command, speed], layers.concatenate([steer, target]))


def _through(values: keras.KerasTensor, *chain: keras.Layer) -> keras.KerasTensor:
    for layer in chain:
        values = layer(values)
    return values


def with_even_light(model: keras.Model) -> keras.Model:
    """The same network for plain pictures, so that its files need no more than a crop and a resize.

    Training evens its pictures beforehand, which is quicker on bytes.
    """
    inputs = _fresh_inputs(model)
    logs = even_light.log_scale(inputs[0], keras.ops)
    road = logs[:, *even_light.road_of(inputs[0].shape[1])]
    mean, spread = (of(road, (1, 2, 3), keepdims=True) for of in (keras.ops.mean, keras.ops.std))
    evened = keras.layers.Identity(name=_EVENED)(even_light.standard(logs, mean, spread, keras.ops))
    # A loaded network's layers keep their names, such as `add`, which Keras would give out again.
    for operation in keras.Function(inputs[0], evened).operations[1:-1]:
        operation.name = f"{_EVENED}_{operation.name}"
    return _laid_on(model, model.inputs, [evened, *inputs[1:]], inputs)


def without_even_light(model: keras.Model) -> keras.Model:
    # Training follows each layer's first call, which has the model's own command and speed.
    inputs = [_fresh_inputs(model)[0], *model.inputs[1:]]
    return _laid_on(model, [model.get_layer(_EVENED).output, *model.inputs[1:]], inputs, inputs)


def _fresh_inputs(model: keras.Model) -> _Tensors:
    return [keras.Input(entry.shape[1:], name=entry.name) for entry in model.inputs]


def _laid_on(model: keras.Model, cut: _Tensors, given: _Tensors, inputs: _Tensors) -> keras.Model:
    """Its layers from `cut` on, fed by `given`. Calling the model itself would nest them."""
    steer = keras.Function(cut, model.outputs[0]).call(given)
    return keras.Model(inputs if inputs[1:] else inputs[0], steer, name=model.name)
