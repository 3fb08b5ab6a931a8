"""Train a residual network with warm restarts, save it, and load it into a fresh model."""

import math
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from docs.examples.common import read_options
from interface import Layer, Model, SkipConnection
from layerlab import load_data
from solution.cnn import BatchNorm, Flatten
from solution.mlp import Dense, ReLU
from solution.objectives import L1L2, InvertedDropout, SoftmaxCrossentropy
from solution.optimizers import Nesterov
from solution.training import SGDR
from solution.vision import StridedConv2D

BATCH_SIZE = 32


def convolution(channels: int, stride: int = 1) -> Layer:
    # BatchNorm follows and subtracts the mean, which would cancel a bias.
    return StridedConv2D(channels, kernel_size=3, stride=stride, padding=1, bias=False)


def residual_block(channels: int) -> Layer:
    """x + f(x). The gradient passes f by, so it reaches the first layers undiminished."""
    return SkipConnection(
        [convolution(channels), BatchNorm(), ReLU(), convolution(channels), BatchNorm()]
    )


def build_model() -> Model:
    """Two stages. Each halves the image, and then refines it with a residual block."""
    first = convolution(16, stride=2)
    first.input_shape = (1, 28, 28)
    layers = [first, BatchNorm(), ReLU(), residual_block(16), ReLU()]
    layers += [convolution(32, stride=2), BatchNorm(), ReLU(), residual_block(32), ReLU()]
    layers += [Flatten(), InvertedDropout(0.4), Dense(10)]
    model = Model(SoftmaxCrossentropy(), Nesterov(momentum=0.9), dtype=np.float32)
    for layer in layers:
        model.add(layer, weight_penalty=L1L2(l2=2e-4))
    return model


def draw_history(model: Model, rates: list[float], path: Path) -> None:
    """The learning rate of every batch, beside the accuracy after every epoch."""
    epochs = len(model.accuracy_valid_history)
    figure = Figure(figsize=(8, 2.6), layout="constrained")
    left, right = figure.add_subplot(1, 2, 1), figure.add_subplot(1, 2, 2)
    left.plot(np.linspace(0, epochs, len(rates)), rates)
    left.set(xlabel="Epoch", ylabel="Learning rate")
    right.plot(range(1, epochs + 1), model.accuracy_train_history, ".-", label="Training")
    right.plot(range(1, epochs + 1), model.accuracy_valid_history, ".-", label="Validation")
    right.set(xlabel="Epoch", ylabel="Accuracy")
    right.legend()
    figure.savefig(path)
    print(f"Drew {path}")


def main(out: Path, short: bool = False) -> tuple[Model, Model]:
    """Return the trained model, and the fresh one that its weights were loaded into."""
    np.random.seed(0)
    data = load_data("fashion_mnist", targets="labels")
    samples, first_cycle = (320, 1) if short else (len(data.x_train), 4)
    model = build_model()
    print(model)

    # The schedule counts batches. Its second cycle is twice as long as its first.
    steps_per_epoch, epochs = math.ceil(samples / BATCH_SIZE), 3 * first_cycle
    schedule = SGDR(min_lr=0.0, max_lr=0.02, period=first_cycle * steps_per_epoch, growth=2)
    rates = [schedule(step) for step in range(epochs * steps_per_epoch)]
    model.fit(
        data.x_train[:samples], data.y_train[:samples], BATCH_SIZE, epochs,
        x_valid=data.x_valid, y_valid=data.y_valid, schedule=schedule, schedule_by="batch",
    )  # fmt: skip
    draw_history(model, rates, out / "residual.png")

    # The file holds numbers, not layers: the parameters and BatchNorm's running statistics.
    model.save_weights(out / "residual.npz", overwrite=True)
    fresh = build_model()
    fresh.load_weights(out / "residual.npz")
    for name, candidate in [("trained", model), ("loaded", fresh)]:
        _, accuracy = candidate.evaluate(data.x_test, data.y_test, BATCH_SIZE)
        print(f"Test accuracy of the {name} model: {accuracy:.1%}")
    return model, fresh


if __name__ == "__main__":
    main(*read_options(__doc__))
