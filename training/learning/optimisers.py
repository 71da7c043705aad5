"""How one step's gradient changes the weights.

These stand in for Keras's optimisers because they are measurably quicker (`make bench
BENCH=training`): its Adam takes over twice as long, a fifth more on a whole step of `comma`, and
its Muon nearly three times. Its Muon also leaves convolutions to Adam.
"""

import math
from collections.abc import Sequence

from training.learning.backend import keras, tf

# Adam's constants, as Keras sets them.
_BETA_1, _BETA_2, _EPSILON = 0.9, 0.999, 1e-7

_MOMENTUM = 0.95
_WEIGHT_DECAY = 0.1
# Muon's published polynomial, which takes every singular value to about 1 in five rounds.
_POLYNOMIAL = 3.4445, -4.7750, 2.0315
_ROUNDS = 5
_ADAM_STEP_RMS = 0.2  # so that one learning rate suits both


class Optimiser:
    def __init__(self, name: str, weights: Sequence[keras.Variable]) -> None:
        self._muon = name == "muon"
        self.weights = [variable.value for variable in weights]
        self.means, self.squares = (
            [tf.Variable(tf.zeros_like(tensor)) for tensor in self.weights] for _ in range(2)
        )

    def apply(self, gradients: Sequence[tf.Tensor], rate: tf.Tensor, taken: tf.Tensor) -> None:
        """`taken` counts the steps, this one included."""
        for weights, mean, square, gradient in zip(
            self.weights, self.means, self.squares, gradients, strict=True
        ):
            if gradient is None:
                continue
            gradient = tf.convert_to_tensor(gradient)  # an embedding's is sparse
            # A vector, or a layer with one output, has no directions to make orthogonal.
            if self._muon and min(len(weights.shape), weights.shape[-1]) > 1:
                muon(weights, mean, gradient, rate)
            else:
                # Fused: one pass over the weights, where Keras's Adam makes about ten.
                tf.raw_ops.ResourceApplyAdam(
                    var=weights.handle,
                    m=mean.handle,
                    v=square.handle,
                    beta1_power=_BETA_1**taken,
                    beta2_power=_BETA_2**taken,
                    lr=rate,
                    beta1=_BETA_1,
                    beta2=_BETA_2,
                    epsilon=_EPSILON,
                    grad=gradient,
                )


def muon(weights: tf.Variable, mean: tf.Variable, gradient: tf.Tensor, rate: tf.Tensor) -> None:
    """Momentum, made orthogonal (Jordan et al., 2024), with the scale of arXiv 2502.16982.

    Faint directions of the gradient then get as long a step as strong ones.
    """
    ahead = gradient + _MOMENTUM * mean.assign(_MOMENTUM * mean + gradient)
    matrix = tf.reshape(ahead, (-1, weights.shape[-1]))
    step = _orthogonal(matrix) * (_ADAM_STEP_RMS * math.sqrt(max(matrix.shape)))
    weights.assign_sub(rate * (tf.reshape(step, weights.shape) + _WEIGHT_DECAY * weights))


def _orthogonal(matrix: tf.Tensor) -> tf.Tensor:
    """The rounds work on the small square Gram matrix, so the tall one is multiplied only twice."""
    if matrix.shape[0] < matrix.shape[1]:
        return tf.transpose(_orthogonal(tf.transpose(matrix)))
    a, b, c = _POLYNOMIAL
    matrix /= tf.norm(matrix) + 1e-12
    gram = tf.matmul(matrix, matrix, transpose_a=True)
    product = identity = tf.eye(matrix.shape[1])
    for _ in range(_ROUNDS):
        factor = a * identity + b * gram + c * gram @ gram
        product, gram = product @ factor, factor @ gram @ factor
    return matrix @ product
