"""Teach a generator to draw digits, with the gradient of a frozen discriminator."""

from pathlib import Path

import numpy as np

from docs.examples.common import draw_grid, read_options
from interface import Array, Layer, Loss, Model
from layerlab import load_data
from solution.activations import LeakyReLU, Sigmoid, Tanh
from solution.cnn import BatchNorm, Flatten
from solution.mlp import Dense, ReLU
from solution.objectives import BinaryCrossentropy, NegativeLog
from solution.optimizers import Adam
from solution.training import BatchNorm1D, ExponentialDecay, batches
from solution.vision import ConvTranspose2D, Reshape, StridedConv2D

BATCH_SIZE = 32
NOISE_SIZE = 16
LEARNING_RATE = 0.002


def build_model(loss: Loss, layers: list[Layer]) -> Model:
    # Each player's target keeps moving, so Adam gets less momentum than usual.
    model = Model(loss, Adam(LEARNING_RATE, betas=(0.5, 0.999)), dtype=np.float32)
    for layer in layers:
        model.add(layer)
    return model


def build_generator() -> Model:
    """Noise to images with pixels from −1 to 1. Its loss is a function of the verdicts on them."""
    layers = [
        Dense(32 * 7 * 7, input_shape=(NOISE_SIZE,)),
        # Every feature must now vary across the batch, so it is hard to draw one image only.
        BatchNorm1D(),
        ReLU(),
        Reshape([32, 7, 7]),
        ConvTranspose2D(16, kernel_size=4, stride=2, padding=1),
        BatchNorm(),
        ReLU(),
        ConvTranspose2D(1, kernel_size=4, stride=2, padding=1),
        Tanh(),
    ]
    generator = build_model(NegativeLog(), layers)
    # He's weights would start the tanh on its flat ends, where it learns slowly.
    for layer in layers:
        for name in {"weights", "kernels"}.intersection(layer.parameter_names):
            weights = getattr(layer, name)
            weights[...] = np.random.normal(scale=0.02, size=weights.shape)
    return generator


def build_discriminator() -> Model:
    """Images to the probability that each is real."""
    layers = [
        StridedConv2D(16, kernel_size=4, stride=2, padding=1, input_shape=(1, 28, 28)),
        LeakyReLU(0.2),
        StridedConv2D(32, kernel_size=4, stride=2, padding=1),
        LeakyReLU(0.2),
        Flatten(),
        Dense(128),
        LeakyReLU(0.2),
        Dense(1),
        Sigmoid(),
    ]
    return build_model(BinaryCrossentropy(), layers)


def noise(count: int) -> Array:
    return np.random.normal(size=(count, NOISE_SIZE))


def discriminator_step(discriminator: Model, real: Array, fake: Array) -> float:
    """Learn to tell real images from fake ones, and return the loss."""
    # Aiming at 0.9 keeps the sigmoid from saturating, which would starve the generator.
    targets = np.concatenate([np.full((len(real), 1), 0.9), np.zeros((len(fake), 1))])
    discriminator.freeze(False)
    loss, _ = discriminator.fit_batch(np.concatenate([real, fake]), targets)
    return loss


def generator_step(generator: Model, discriminator: Model, codes: Array) -> float:
    """Train noise → generator → discriminator as one network to say "real". Return the loss."""
    # Left free, the discriminator would lower this loss by calling everything real.
    discriminator.freeze()
    verdicts = discriminator.forward(generator.forward(codes, training=True), training=True)
    real = np.ones_like(verdicts)
    # Freezing stops updates, not gradients: they still tell how each pixel should change.
    grad_images = discriminator.backward_from(generator.loss.gradient(real, verdicts))
    generator.backward_from(grad_images)
    for model in (generator, discriminator):
        model.update_parameters()
    return generator.loss.value(real, verdicts)


def main(out: Path, short: bool = False) -> tuple[Model, Model]:
    """Return the trained generator and discriminator."""
    np.random.seed(0)
    data = load_data("mnist", scaling="unit")
    samples, epochs = (640, 6) if short else (len(data.x_train), 15)
    images, labels = 2 * data.x_train[:samples] - 1, data.y_train[:samples]
    generator, discriminator = build_generator(), build_discriminator()
    print(generator, discriminator, sep="\n\n")

    schedule = ExponentialDecay(LEARNING_RATE, half_life=6)
    for epoch in range(epochs):
        generator.optimizer.lr = discriminator.optimizer.lr = schedule(epoch)
        discriminator_losses, generator_losses = [], []
        for real, _ in batches(images, labels, BATCH_SIZE):
            fake = generator.forward(noise(BATCH_SIZE), training=True)
            discriminator_losses.append(discriminator_step(discriminator, real, fake))
            generator_losses.append(generator_step(generator, discriminator, noise(BATCH_SIZE)))
        print(
            f"Epoch {epoch + 1}/{epochs} | discriminator loss {np.mean(discriminator_losses):.3f}"
            f" | generator loss {np.mean(generator_losses):.3f}"
        )

    draw_grid((generator.predict(noise(50)) + 1) / 2, rows=5, path=out / "gan.png")
    return generator, discriminator


if __name__ == "__main__":
    main(*read_options(__doc__))
