import keras
from keras import layers


def build(shape):
    picture = keras.Input(shape)
    x = picture
    for filters in (16, 32, 48):
        x = layers.Conv2D(filters, 3, strides=2, padding="same", activation="relu")(x)
        detail = layers.Conv2D(filters, 3, padding="same", activation="relu")(x)
        detail = layers.Conv2D(filters, 3, padding="same")(detail)
        x = layers.ReLU()(x + detail)
    x = layers.Dense(64, activation="relu")(layers.Flatten()(x))
    return keras.Model(picture, layers.Dense(1)(x))


build.size = (64, 48)  # the width and height that pictures are resized to
