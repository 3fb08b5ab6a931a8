"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

import os
from typing import Any

import numpy as np

from interface import Array, Layer, Model, convolve_pytorch, eps, he_initializer
from solution.mlp import CategoricalCrossentropy, Dense, ReLU, SGDMomentum, Softmax


def rot180(A):
    # ROT180  Same as rot90(A, 2) on every page of a 4-D array.
    return np.flip(np.flip(A, 2), 3)


def img2mat(A):
    # IMG2MAT  N x D x H x W  ->  (N*H*W) x D
    D = A.shape[1]
    return np.reshape(np.transpose(A, (0, 2, 3, 1)), (-1, D))


def mat2img(A, sz):
    # MAT2IMG  Inverse of IMG2MAT.
    A = np.reshape(A, (sz[0], sz[2], sz[3], sz[1]))
    return np.transpose(A, (0, 3, 1, 2))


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
    [N, D, H, W] = inputs.shape
    [C, _, KH, KW] = kernels.shape
    P = padding
    Hout = H + 2*P - KH + 1
    Wout = W + 2*P - KW + 1
    Xp = np.zeros((N, D, H + 2*P, W + 2*P))   # padarray(X, [P P])
    Xp[:, :, P:P+H, P:P+W] = inputs
    F = rot180(kernels)
    Y = np.zeros((C, N*Hout*Wout))            # preallocate
    for ii in range(0, KH):
        for jj in range(0, KW):
            Xs = Xp[:, :, ii:ii+Hout, jj:jj+Wout]
            A = np.reshape(np.transpose(Xs, (1, 0, 2, 3)), (D, N*Hout*Wout))
            Y = Y + F[:, :, ii, jj] @ A
    Y = np.reshape(Y, (C, N, Hout, Wout))
    return np.transpose(Y, (1, 0, 2, 3))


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
        P = (self.kernel_size - 1) // 2
        Y = convolve(inputs, self.kernels, P)
        B = np.reshape(self.biases, (1, -1, 1, 1))
        return Y + B

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, c, h, w), return dLoss/dInputs (n, d, h, w).

        Also set `kernels_grad` (c, d, k, k) and `biases_grad` (c,).
        """
        X = self.forward_inputs
        dY = grad_outputs
        P = (self.kernel_size - 1) // 2
        # %% parameters
        self.biases_grad = np.sum(dY, axis=(0, 2, 3))
        Xt = np.transpose(rot180(X), (1, 0, 2, 3))
        dYt = np.transpose(dY, (1, 0, 2, 3))
        dK = convolve(Xt, dYt, P)                 # D x C x k x k
        self.kernels_grad = np.transpose(dK, (1, 0, 2, 3))
        # %% input
        Kt = np.transpose(self.kernels, (1, 0, 2, 3))
        dX = convolve(dY, rot180(Kt), P)
        return dX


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
        [N, D, H, W] = inputs.shape
        q = self.pool_size
        S = np.zeros((q*q, N, D, H//q, W//q))     # one page per position in the window
        for ii in range(0, q):
            for jj in range(0, q):
                S[ii*q + jj] = inputs[:, :, ii::q, jj::q]
        if self.pool_mode == "max":
            self.idx = np.argmax(S, axis=0)
            Y = np.max(S, axis=0)
        else:
            Y = np.sum(S, axis=0) / q**2
        return Y

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map dLoss/dOutputs (n, d, h / pool_size, w / pool_size) to dLoss/dInputs (n, d, h, w)."""
        q = self.pool_size
        dX = np.zeros(self.forward_inputs.shape)
        for ii in range(0, q):
            for jj in range(0, q):
                if self.pool_mode == "max":
                    Wgt = (self.idx == ii*q + jj)
                else:
                    Wgt = 1 / q**2
                dX[:, :, ii::q, jj::q] = Wgt * grad_outputs
        return dX


def batch_norm_graph(x: Array) -> tuple[Any, ...]:
    """A stage, for no points: standardize one channel's values x (m,), and show every step.

    Return (mean, centered, variance, std, normalized). The second and the last are (m,).
    """
    M = len(x)
    mu = np.sum(x) / M
    xc = x - mu
    v = np.sum(xc**2) / M
    sig = np.sqrt(v + eps)
    z = xc / sig
    return mu, xc, v, sig, z


def batch_norm_graph_backward(x: Array, grad_normalized: Array) -> tuple[Any, ...]:
    """A stage, for no points: the gradients of std, variance, centered, mean and x, in order."""
    M = len(x)
    [mu, xc, v, sig, z] = batch_norm_graph(x)
    dsig = -np.sum(grad_normalized * xc) / sig**2
    dv = dsig / (2*sig)
    dxc = grad_normalized / sig + dv * 2*xc / M
    dmu = -np.sum(dxc)
    dx = dxc + dmu / M
    return dsig, dv, dxc, dmu, dx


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
        X = img2mat(inputs)                       # one column per channel
        a = self.momentum
        if self.is_training:
            mu = np.mean(X, axis=0)
            v = np.var(X, axis=0)
            self.running_mean = a*self.running_mean + (1 - a)*mu
            self.running_var = a*self.running_var + (1 - a)*v
        else:
            mu = self.running_mean
            v = self.running_var
        self.sig = np.sqrt(v + eps)
        self.Z = (X - mu) / self.sig
        Y = self.Z * self.gamma + self.beta
        return mat2img(Y, inputs.shape)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, d, h, w), return dLoss/dInputs of the same shape.

        Also set `gamma_grad` (d,) and `beta_grad` (d,). Only training mode is asked for.
        """
        dY = img2mat(grad_outputs)
        M = dY.shape[0]
        dbeta = np.sum(dY, axis=0)
        dgamma = np.sum(dY * self.Z, axis=0)
        T = dY - dbeta/M - self.Z * dgamma/M
        dX = T * self.gamma / self.sig
        self.beta_grad = dbeta
        self.gamma_grad = dgamma
        return mat2img(dX, grad_outputs.shape)


class Flatten(Layer):
    """Lay each sample out as one row, in row-major order."""

    def build(self, *args: Any, **kwargs: Any) -> None:
        """Work out the output shape."""
        super().build(*args, **kwargs)
        self.output_shape = (int(np.prod(self.input_shape)),)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, d, h, w) to outputs (n, d * h * w)."""
        self.sz = inputs.shape
        Y = np.reshape(inputs, (self.sz[0], -1))
        return Y

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map dLoss/dOutputs (n, d * h * w) to dLoss/dInputs (n, d, h, w)."""
        dX = np.reshape(grad_outputs, self.sz)
        return dX


class Dropout(Layer):
    """In training, zero each element with probability p. In evaluation, give the expected value."""

    def __init__(self, p: float, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not 0 <= p <= 1:
            raise ValueError(f"The drop probability must be between 0 and 1, found {p}")
        self.p = p

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ...) to outputs of the same shape, as `is_training` says."""
        if self.is_training:
            R = np.random.rand(*inputs.shape)
            self.Msk = (R >= self.p)
            Y = inputs * self.Msk
        else:
            Y = (1 - self.p) * inputs
        return Y

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Map dLoss/dOutputs (n, ...) to dLoss/dInputs. Only training mode is asked for."""
        dX = grad_outputs * self.Msk
        return dX


def train_fashion_model(x_train: Array, y_train: Array, x_valid: Array, y_valid: Array) -> Model:
    """Build, train and return a convolutional model.

    The images (n, 1, 28, 28) are standardized, and the targets (n, 10) are one-hot.
    """
    net = Model(CategoricalCrossentropy(), SGDMomentum(lr=0.01, momentum=0.9))
    net.add(Conv2D(8, input_shape=(1, 28, 28)))
    net.add(ReLU())
    net.add(Pooling2D())
    net.add(Conv2D(16))
    net.add(ReLU())
    net.add(Pooling2D())
    net.add(Flatten())
    net.add(Dense(10))
    net.add(Softmax())
    net.fit(x_train, y_train, batch_size=32, epochs=4, x_valid=x_valid, y_valid=y_valid)
    net.optimizer.lr = 0.002
    net.fit(x_train, y_train, batch_size=32, epochs=1, x_valid=x_valid, y_valid=y_valid)
    return net
