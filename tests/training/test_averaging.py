import numpy as np
import pytest

from training.recipes import Recipe
from training.samples.dataset import Sample


def test_the_network_is_the_mean_of_the_last_steps_weights_also_after_a_restart():
    from training.learning.backend import keras, tf
    from training.learning.learner import Learner

    ones = np.ones((2, 1, 1, 1), np.uint8)
    batch = Sample(ones, np.zeros((2, 6), np.float32), np.ones(2, np.float32))

    def learner(average_last):
        layers = keras.layers.Flatten(), keras.layers.Dense(1, kernel_initializer="zeros")
        model = keras.Sequential([keras.Input((1, 1, 1)), *layers])
        return model, Learner(model, Recipe(average_last=average_last), 20, is_table=False)

    def weights_after(steps, model, learning):
        for step in steps:
            learning.learn(tf.constant(step, tf.int64), batch)
            yield model.get_weights()[0].item()

    plain = list(weights_after(range(20), *learner(0)))
    stopped, resumed = learner(0.75), learner(0.75)
    assert list(weights_after(range(12), *stopped)) == plain[:12]
    resumed[1].restore(stopped[1].state())
    *_, last = weights_after(range(12, 20), *resumed)
    assert last == pytest.approx(np.mean(plain[9::5]))
    assert last < 0.8 * plain[-1]
