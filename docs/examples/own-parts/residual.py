import keras
from keras import layers


def convolve(x, filters, strides=1):
    x = layers.Conv2D(filters, 3, strides, padding="same", use_bias=False)(x)
    return layers.BatchNormalization(momentum=0.9)(x)


def build(shape):
    picture = keras.Input(shape)
    x = picture
    for filters in (16, 32, 48):
        x = layers.ReLU()(convolve(x, filters, strides=2))
        detail = convolve(layers.ReLU()(convolve(x, filters)), filters)
        x = layers.ReLU()(x + detail)
    x = layers.Dense(64, activation="elu")(layers.Flatten()(x))
    return keras.Model(picture, layers.Dense(1, kernel_initializer="zeros")(x))


build.size = (64, 48)  # the width and height that pictures are resized to
