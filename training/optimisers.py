"""How one step's gradient changes one tensor of weights."""

import math

from training.backend import tf

# Adam's constants, as Keras sets them.
BETA_1, BETA_2, EPSILON = 0.9, 0.999, 1e-7

_MOMENTUM = 0.95
_WEIGHT_DECAY = 0.1
# Muon's published polynomial, which takes every singular value to about 1 in five rounds.
_POLYNOMIAL = 3.4445, -4.7750, 2.0315
_ROUNDS = 5
_ADAM_STEP_RMS = 0.2  # so that one learning rate suits both


def adam(
    weights: tf.Variable,
    mean: tf.Variable,
    square: tf.Variable,
    gradient: tf.Tensor,
    rate: tf.Tensor,
    taken: tf.Tensor,
) -> None:
    """One pass over the weights, where Keras's optimiser makes about ten."""
    tf.raw_ops.ResourceApplyAdam(
        var=weights.handle,
        m=mean.handle,
        v=square.handle,
        beta1_power=BETA_1**taken,
        beta2_power=BETA_2**taken,
        lr=rate,
        beta1=BETA_1,
        beta2=BETA_2,
        epsilon=EPSILON,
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
    a, b, c = _POLYNOMIAL
    matrix /= tf.norm(matrix) + 1e-12
    gram = tf.matmul(matrix, matrix, transpose_a=True)
    product = identity = tf.eye(matrix.shape[1])
    for _ in range(_ROUNDS):
        factor = a * identity + b * gram + c * gram @ gram
        product, gram = product @ factor, factor @ gram @ factor
    return matrix @ product
