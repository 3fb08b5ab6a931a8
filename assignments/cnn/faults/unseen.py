"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

import os
from typing import Any

import numpy as np

from interface import Array, Layer, Model, convolve_pytorch, eps, he_initializer
from solution.mlp import CategoricalCrossentropy, Dense, ReLU, SGDMomentum, Softmax


def rot180(t):
    return t[:, :, ::-1, ::-1]


def tukar(t):
    """Swap the first two axes."""
    return t.transpose(1, 0, 2, 3)


def per_kanal(v):
    return v[None, :, None, None]


def perbesar(t, q):
    """Blow every pixel up to a q x q block."""
    return t.repeat(q, axis=2).repeat(q, axis=3)


def convolve(inputs: Array, kernels: Array, padding: int = 0) -> Array:
    """Convolve with your `convolve_numpy`, or with PyTorch if USE_FAST_CONVOLVE is set."""
    if os.environ.get("USE_FAST_CONVOLVE"):
        return convolve_pytorch(inputs, kernels, padding)
    return convolve_numpy(inputs, kernels, padding)


def convolve_numpy(inputs: Array, kernels: Array, padding: int) -> Array:
    """True convolution of inputs (n, d, h, w) with kernels (c, d, kh, kw).

    The inputs get `padding` zeros on every side, so the result has the shape
    (n, c, h + 2 * padding - kh + 1, w + 2 * padding - kw + 1).
    """
    if inputs.ndim != 4 or kernels.ndim != 4 or inputs.shape[1] != kernels.shape[1]:
        raise ValueError(
            "Expected inputs (n, d, h, w) and kernels (c, d, kh, kw) with the same d, "
            f"found {inputs.shape} and {kernels.shape}"
        )
    if padding < 0:
        raise ValueError(f"The padding must not be negative, found {padding}")
    if any(kernels.shape[axis] > inputs.shape[axis] + 2 * padding for axis in (2, 3)):
        raise ValueError(
            f"A kernel of {kernels.shape[2:]} is larger than an image of {inputs.shape[2:]} "
            f"with padding {padding}"
        )
    n, d, tinggi, lebar = inputs.shape
    c, _, kh, kw = kernels.shape
    kanvas = np.zeros((n, d, tinggi + 2 * padding, lebar + 2 * padding))
    kanvas[:, :, padding : padding + tinggi, padding : padding + lebar] = inputs
    oh = kanvas.shape[2] - kh + 1
    ow = kanvas.shape[3] - kw + 1
    balik = rot180(kernels)
    hasil = np.zeros((n, oh, ow, c))
    for u, v in np.ndindex(kh, kw):
        potongan = kanvas[:, :, u : u + oh, v : v + ow]
        hasil += np.tensordot(potongan, balik[:, :, u, v], axes=(1, 1))
    return np.moveaxis(hasil, 3, 1)


class Conv2D(Layer):
    """Convolve with learned kernels and add a bias to each channel. The image keeps its size."""

    def __init__(
        self, output_channels: int, kernel_size: int = 3, *args: Any, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        if output_channels < 1:
            raise ValueError(f"Conv2D needs at least one output channel, found {output_channels}")
        if kernel_size < 1 or kernel_size % 2 != 1:
            raise ValueError(f"The kernel size must be positive and odd, found {kernel_size}")
        self.output_channels = output_channels
        self.kernel_size = kernel_size

    def build(self, *args: Any, **kwargs: Any) -> None:
        """Create `kernels` (c, d, k, k) and `biases` (c,), and their gradients."""
        super().build(*args, **kwargs)
        if len(self.input_shape) != 3:
            raise ValueError(f"Conv2D needs images (d, h, w), found the shape {self.input_shape}")
        channels, height, width = self.input_shape
        self.kernels, self.kernels_grad = self.add_parameter(
            "kernels",
            (self.output_channels, channels, self.kernel_size, self.kernel_size),
            he_initializer(channels * self.kernel_size**2),
        )
        self.biases, self.biases_grad = self.add_parameter(
            "biases", (self.output_channels,), np.zeros
        )
        self.output_shape = (self.output_channels, height, width)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, d, h, w) to outputs (n, c, h, w)."""
        self.tepi = (self.kernel_size - 1) // 2
        hasil = convolve(inputs, self.kernels, self.tepi)
        return hasil + per_kanal(self.biases)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, c, h, w), return dLoss/dInputs (n, d, h, w).

        Also set `kernels_grad` (c, d, k, k) and `biases_grad` (c,).
        """
        g = grad_outputs
        self.biases_grad = g.sum(axis=(0, 2, 3))
        self.kernels_grad = tukar(
            convolve(
                rot180(tukar(self.forward_inputs)),
                tukar(g),
                self.tepi,
            )
        )
        kernel_mundur = rot180(tukar(self.kernels))
        return convolve(g, kernel_mundur, self.tepi)


class Pooling2D(Layer):
    """Shrink an image: replace each square window by its maximum ("max") or its mean ("avg")."""

    def __init__(
        self, pool_size: int = 2, pool_mode: str = "max", *args: Any, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        if pool_size < 1:
            raise ValueError(f"The pool size must be at least 1, found {pool_size}")
        if pool_mode not in ("max", "avg"):
            raise ValueError(f'The pool mode must be "max" or "avg", found {pool_mode!r}')
        self.pool_size = pool_size
        self.pool_mode = pool_mode

    def build(self, *args: Any, **kwargs: Any) -> None:
        """Work out the output shape."""
        super().build(*args, **kwargs)
        if len(self.input_shape) != 3:
            raise ValueError(f"Pooling2D needs images (d, h, w), found {self.input_shape}")
        channels, height, width = self.input_shape
        if height % self.pool_size or width % self.pool_size:
            raise ValueError(f"The pool size {self.pool_size} does not divide {height} x {width}")
        self.output_shape = (channels, height // self.pool_size, width // self.pool_size)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, d, h, w) to outputs (n, d, h / pool_size, w / pool_size)."""
        q = self.pool_size
        n, d, tinggi, lebar = inputs.shape
        blok = inputs.reshape(n, d, tinggi // q, q, lebar // q, q)
        if self.pool_mode == "avg":
            return blok.mean(axis=(3, 5))
        puncak = blok.max(axis=(3, 5), keepdims=True)
        juara = blok == puncak
        # ties share the gradient
        self.bagian = juara / juara.sum(axis=(3, 5), keepdims=True)
        return puncak[:, :, :, 0, :, 0]

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map dLoss/dOutputs (n, d, h / pool_size, w / pool_size) to dLoss/dInputs (n, d, h, w)."""
        q = self.pool_size
        besar = perbesar(grad_outputs, q)
        if self.pool_mode == "avg":
            return besar / (q * q)
        return besar * self.bagian.reshape(besar.shape)


def batch_norm_graph(x: Array) -> tuple[Any, ...]:
    """A stage, for no points: standardize one channel's values x (m,), and show every step.

    Return (mean, centered, variance, std, normalized). The second and the last are (m,).
    """
    rata = x.mean()
    pusat = x - rata
    ragam = (pusat**2).mean()
    simpangan = np.sqrt(ragam + eps)
    return rata, pusat, ragam, simpangan, pusat / simpangan


def batch_norm_graph_backward(x: Array, grad_normalized: Array) -> tuple[Any, ...]:
    """A stage, for no points: the gradients of std, variance, centered, mean and x, in order."""
    _, pusat, _, simpangan, _ = batch_norm_graph(x)
    m = len(x)
    d_simpangan = -(grad_normalized * pusat).sum() / simpangan**2
    d_ragam = d_simpangan / (2 * simpangan)
    d_pusat = grad_normalized / simpangan + d_ragam * 2 * pusat / m
    d_rata = -d_pusat.sum()
    return d_simpangan, d_ragam, d_pusat, d_rata, d_pusat + d_rata / m


class BatchNorm(Layer):
    """Standardize each channel over the batch and the image, then scale and shift it."""

    def __init__(self, momentum: float = 0.9, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not 0 <= momentum <= 1:
            raise ValueError(f"The momentum must be between 0 and 1, found {momentum}")
        self.momentum = momentum

    def build(self, *args: Any, **kwargs: Any) -> None:
        """Create `gamma`, `beta`, their gradients, `running_mean` and `running_var`, all (d,)."""
        super().build(*args, **kwargs)
        if len(self.input_shape) != 3:
            raise ValueError(f"BatchNorm needs images (d, h, w), found {self.input_shape}")
        channels = self.input_shape[0]
        self.gamma, self.gamma_grad = self.add_parameter("gamma", (channels,), np.ones)
        self.beta, self.beta_grad = self.add_parameter("beta", (channels,), np.zeros)
        self.running_mean: Array = np.zeros_like(self.beta)
        self.running_var: Array = np.ones_like(self.gamma)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, d, h, w) to outputs of the same shape, as `is_training` says."""
        sumbu = (0, 2, 3)
        if self.is_training:
            rata = inputs.mean(axis=sumbu)
            ragam = inputs.var(axis=sumbu)
            a = self.momentum
            self.running_mean = a * self.running_mean + (1 - a) * rata
            self.running_var = a * self.running_var + (1 - a) * ragam
        else:
            rata = self.running_mean
            ragam = self.running_var
        simpangan = per_kanal(np.sqrt(ragam + eps))
        z = (inputs - per_kanal(rata)) / simpangan
        self.simpan = {"z": z, "simpangan": simpangan}
        return per_kanal(self.gamma) * z + per_kanal(self.beta)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, d, h, w), return dLoss/dInputs of the same shape.

        Also set `gamma_grad` (d,) and `beta_grad` (d,). Only training mode is asked for.
        """
        g, z = grad_outputs, self.simpan["z"]
        n, _, tinggi, lebar = g.shape
        m = n * tinggi * lebar
        self.beta_grad = g.sum(axis=(0, 2, 3))
        self.gamma_grad = (g * z).sum(axis=(0, 2, 3))
        kurung = (
            g
            - per_kanal(self.beta_grad) / m
            - per_kanal(self.gamma_grad) / m * z
        )
        return per_kanal(self.gamma) / self.simpan["simpangan"] * kurung


class Flatten(Layer):
    """Lay each sample out as one row, in row-major order."""

    def build(self, *args: Any, **kwargs: Any) -> None:
        """Work out the output shape."""
        super().build(*args, **kwargs)
        self.output_shape = (int(np.prod(self.input_shape)),)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, d, h, w) to outputs (n, d * h * w)."""
        self.bentuk = inputs.shape
        return inputs.reshape(len(inputs), -1)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map dLoss/dOutputs (n, d * h * w) to dLoss/dInputs (n, d, h, w)."""
        return grad_outputs.reshape(self.bentuk)


class Dropout(Layer):
    """In training, zero each element with probability p. In evaluation, give the expected value."""

    def __init__(self, p: float, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not 0 <= p <= 1:
            raise ValueError(f"The drop probability must be between 0 and 1, found {p}")
        self.p = p

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs of the same shape, as `is_training` says."""
        if not self.is_training:
            return (1 - self.p) * inputs
        undian = np.random.rand(*inputs.shape)
        self.hidup = undian >= self.p
        return inputs * self.hidup

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map dLoss/dOutputs (n, ...) to dLoss/dInputs. Only training mode is asked for."""
        return grad_outputs * self.hidup


def train_fashion_model(x_train: Array, y_train: Array, x_valid: Array, y_valid: Array) -> Model:
    """Build, train and return a convolutional model.

    The images (n, 1, 28, 28) are standardized, and the targets (n, 10) are one-hot.
    """
    model = Model(CategoricalCrossentropy(), SGDMomentum(lr=0.01, momentum=0.9))
    model.add(Conv2D(8, input_shape=(1, 28, 28)))
    for lapisan in (ReLU(), Pooling2D(), Conv2D(16), ReLU(), Pooling2D(), Flatten()):
        model.add(lapisan)
    model.add(Dense(10))
    model.add(Softmax())
    model.fit(x_train, y_train, batch_size=32, epochs=5, x_valid=x_valid, y_valid=y_valid)
    return model
