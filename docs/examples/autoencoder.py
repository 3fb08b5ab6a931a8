"""Squeeze each digit through a code of 16 numbers, and draw what comes out."""

from pathlib import Path

import numpy as np

from docs.examples.common import draw_grid, read_options
from interface import Layer, Model
from layerlab import load_data
from solution.activations import LeakyReLU, Sigmoid
from solution.cnn import Flatten
from solution.mlp import Dense
from solution.objectives import BinaryCrossentropy
from solution.optimizers import Adam
from solution.training import ExponentialDecay
from solution.vision import ConvTranspose2D, Reshape, StridedConv2D

BATCH_SIZE = 32
CODE_SIZE = 16


def encoder() -> list[Layer]:
    """Images (1, 28, 28) to codes. A window of 4, a stride of 2 and padding of 1 halve a side."""
    return [
        StridedConv2D(16, kernel_size=4, stride=2, padding=1, input_shape=(1, 28, 28)),
        LeakyReLU(0.2),
        StridedConv2D(32, kernel_size=4, stride=2, padding=1),
        LeakyReLU(0.2),
        Flatten(),
        Dense(CODE_SIZE),
    ]


def decoder() -> list[Layer]:
    """The encoder's mirror image: codes to images, with pixels from 0 to 1."""
    return [
        Dense(32 * 7 * 7),
        LeakyReLU(0.2),
        Reshape([32, 7, 7]),
        ConvTranspose2D(16, kernel_size=4, stride=2, padding=1),
        LeakyReLU(0.2),
        ConvTranspose2D(1, kernel_size=4, stride=2, padding=1),
        Sigmoid(),
    ]


def main(out: Path, short: bool = False) -> Model:
    """Return the trained autoencoder."""
    np.random.seed(0)
    data = load_data("mnist", scaling="unit")
    samples, epochs = (640, 3) if short else (len(data.x_train), 15)
    # Squared error through a sigmoid has almost no slope at a pixel that is wrongly black.
    # Cross-entropy cancels the sigmoid's flatness, so such a pixel keeps learning.
    model = Model(BinaryCrossentropy(), Adam(), dtype=np.float32)
    for layer in encoder() + decoder():
        model.add(layer)
    print(model)

    # No labels are needed: each image is its own target.
    images = data.x_train[:samples]
    model.fit(
        images, images, BATCH_SIZE, epochs, x_valid=data.x_valid, y_valid=data.x_valid,
        schedule=ExponentialDecay(lr=0.004, half_life=4),
    )  # fmt: skip

    # A network that ignored its code could do no better than to draw the mean image.
    rebuilt = model.predict(data.x_test)
    for name, guess in [("mean image", images.mean(axis=0)), ("reconstructions", rebuilt)]:
        print(
            f"Squared error of the {name} on test images: {np.mean((guess - data.x_test) ** 2):.4f}"
        )

    first_of_each_digit = data.y_test.argmax(axis=0)
    pairs = np.concatenate([data.x_test[first_of_each_digit], rebuilt[first_of_each_digit]])
    draw_grid(pairs, rows=2, path=out / "autoencoder.png")
    return model


if __name__ == "__main__":
    main(*read_options(__doc__))
