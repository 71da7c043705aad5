import numpy as np
import pytest

from training.networks import NETWORKS
from training.recipes import Recipe
from training.samples.dataset import Sample

SMALL = {"resize": (64, 64), "precision": "float32", "batch_norm_momentum": 0.0}


def learning(is_table, steps, **settings):
    from training.learning.layers import batch_norms, build
    from training.learning.learner import Learner

    recipe = Recipe(**SMALL, **settings, dropout_scale=0)
    model = build(NETWORKS["pilotnet"], recipe, seed=0)
    return Learner(model, recipe, steps, is_table), batch_norms(model)


def batch(step):
    rng = np.random.default_rng(step)
    pictures = rng.integers(0, 256, (8, 64, 64, 3), np.uint8)
    return Sample(pictures, np.zeros((8, 6), np.float32), rng.uniform(-1, 1, 8).astype("f4"))


@pytest.mark.parametrize("is_table", [True, False])
def test_frozen_statistics_stay_while_the_network_trains_as_it_will_drive(keras, is_table):
    import tensorflow as tf

    learner, norms = learning(is_table, 14, freeze_batch_norm_last=1)
    means, scales = [], []
    for step in range(14):
        as_it_drives = learner.loss(batch(step))
        loss = learner.learn(tf.constant(step, tf.int64), batch(step))
        means.append(np.concatenate([norm.moving_mean.numpy() for norm in norms]))
        scales.append(norms[0].gamma.numpy())
    # Even a share of 1 first lets the moving averages settle, here for ten steps.
    assert not np.array_equal(means[8], means[9])
    assert np.array_equal(means[9], means[13])
    assert not np.array_equal(scales[12], scales[13])
    assert loss == pytest.approx(as_it_drives, rel=1e-3)
    assert all(norm.trainable for norm in norms)


def test_only_the_narrowest_layer_starts_shifted(keras):
    _, norms = learning(True, 1, last_relu_shift=1.5)
    shifts = {len(norm.beta.numpy()): set(norm.beta.numpy()) for norm in norms}
    assert shifts.pop(10) == {1.5}
    assert all(shift == {0} for shift in shifts.values())
