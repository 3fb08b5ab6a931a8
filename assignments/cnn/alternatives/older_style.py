"""A synthetic second solution to cnn, in the style of an older university course.

It differs in its habits: convolution by FFT, as_strided windows, a long-hand BatchNorm backward,
E[x²] - E[x]² for the variance, statistics kept as (1, d, 1, 1), binomial masks, prints,
an unused import of a missing package, and comments that are not ASCII.
It leaves out the training function.
"""

import cv2  # noqa: F401
from numpy.lib.stride_tricks import as_strided

from interface import *


# ===== 3.1 Свёртка =====
def convolve(inputs, kernels, padding=0):
    if not os.environ.get("USE_FAST_CONVOLVE", False):
        return convolve_numpy(inputs, kernels, padding)
    return convolve_pytorch(inputs, kernels, padding)


def convolve_numpy(inputs, kernels, padding):
    x = np.pad(inputs, ((0, 0), (0, 0), (padding, padding), (padding, padding)), "constant")
    size = x.shape[2:]
    kh, kw = kernels.shape[2:]
    spectrum = np.fft.fft2(x)[:, None] * np.fft.fft2(kernels, size)[None]
    return np.fft.ifft2(spectrum.sum(axis=2)).real[:, :, kh - 1 :, kw - 1 :]


class Conv2D(Layer):
    def __init__(self, output_channels, kernel_size=3, *args, **kwargs):
        super().__init__(*args, **kwargs)
        assert kernel_size % 2, "Kernel size should be odd"
        self.output_channels = output_channels
        self.kernel_size = kernel_size
        self.kernels, self.kernels_grad = None, None
        self.biases, self.biases_grad = None, None

    def build(self, *args, **kwargs):
        super().build(*args, **kwargs)
        d, h, w = self.input_shape
        c, k = self.output_channels, self.kernel_size
        self.kernels, self.kernels_grad = self.add_parameter(
            name="kernels", shape=(c, d, k, k), initializer=he_initializer(h * w * d)
        )
        self.biases, self.biases_grad = self.add_parameter(
            name="biases", shape=(c,), initializer=np.zeros
        )
        self.output_shape = (c, h, w)

    def forward_impl(self, inputs):
        result = convolve(inputs, self.kernels, (self.kernel_size - 1) // 2)
        for c in range(self.output_channels):
            result[:, c] += self.biases[c]
        return result

    def backward_impl(self, grad_outputs):
        p = (self.kernel_size - 1) // 2
        x = np.flip(self.forward_inputs, (2, 3)).swapaxes(0, 1)
        self.kernels_grad = convolve(x, grad_outputs.swapaxes(0, 1), p).swapaxes(0, 1)
        self.biases_grad = grad_outputs.sum(axis=(0, 2, 3))
        return convolve(grad_outputs, np.flip(self.kernels, (2, 3)).swapaxes(0, 1), p)


class Pooling2D(Layer):
    def __init__(self, pool_size=2, pool_mode="max", *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.pool_size = pool_size
        self.pool_mode = pool_mode
        self.forward_idxs = None

    def build(self, *args, **kwargs):
        super().build(*args, **kwargs)
        d, h, w = self.input_shape
        self.output_shape = (d, h // self.pool_size, w // self.pool_size)

    def forward_impl(self, inputs):
        q = self.pool_size
        s0, s1, s2, s3 = inputs.strides
        shape = (inputs.shape[0], *self.output_shape)
        windows = as_strided(inputs, (*shape, q, q), (s0, s1, s2 * q, s3 * q, s2, s3))
        windows = windows.reshape(*shape, q * q)
        if self.pool_mode == "avg":
            return windows.mean(axis=-1)
        self.forward_idxs = q * q - 1 - windows[..., ::-1].argmax(axis=-1)  # последний максимум
        return windows.max(axis=-1)

    def backward_impl(self, grad_outputs):
        q = self.pool_size
        spread = np.kron(grad_outputs, np.ones((q, q)))
        if self.pool_mode == "avg":
            return spread / q**2
        mask = np.zeros(spread.shape, dtype=np.float32)
        n, d, h, w = grad_outputs.shape
        for s in range(n):
            for c in range(d):
                for i in range(h):
                    for j in range(w):
                        u, v = divmod(self.forward_idxs[s, c, i, j], q)
                        mask[s, c, i * q + u, j * q + v] = 1
        return spread * mask


class BatchNorm(Layer):
    def __init__(self, momentum=0.9, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.momentum = momentum
        self.running_mean, self.running_var = None, None

    def build(self, *args, **kwargs):
        super().build(*args, **kwargs)
        d = self.input_shape[0]
        self.running_mean = np.zeros((1, d, 1, 1))
        self.running_var = np.ones((1, d, 1, 1))
        self.beta, self.beta_grad = self.add_parameter("beta", (d,), np.zeros)
        self.gamma, self.gamma_grad = self.add_parameter("gamma", (d,), np.ones)

    def forward_impl(self, inputs):
        if self.is_training:
            # σ² = E[x²] − E[x]²
            mean = np.mean(inputs, axis=(0, 2, 3), keepdims=True)
            var = np.maximum(np.mean(inputs**2, axis=(0, 2, 3), keepdims=True) - mean**2, 0)
            self.running_mean = self.momentum * self.running_mean + (1 - self.momentum) * mean
            self.running_var = self.momentum * self.running_var + (1 - self.momentum) * var
        else:
            mean, var = self.running_mean, self.running_var
        self.centered = inputs - mean
        self.std = np.sqrt(var + eps)
        self.normalized = self.centered / self.std
        return self.normalized * self.gamma[:, None, None] + self.beta[:, None, None]

    def backward_impl(self, grad_outputs):
        axes = (0, 2, 3)
        m = grad_outputs.size / grad_outputs.shape[1]
        self.beta_grad = np.sum(grad_outputs, axis=axes)
        self.gamma_grad = np.sum(grad_outputs * self.normalized, axis=axes)
        d_normalized = grad_outputs * self.gamma[:, None, None]
        d_inverse = np.sum(d_normalized * self.centered, axis=axes, keepdims=True)
        d_std = -d_inverse / self.std**2
        d_var = 0.5 * d_std / self.std
        d_squares = np.ones(grad_outputs.shape, dtype=np.float32) * d_var / m
        d_centered = d_normalized / self.std + 2 * self.centered * d_squares
        d_mean = -np.sum(d_centered, axis=axes, keepdims=True)
        return d_centered + d_mean / m


class Flatten(Layer):
    def build(self, *args, **kwargs):
        super().build(*args, **kwargs)
        self.output_shape = (np.prod(self.input_shape),)

    def forward_impl(self, inputs):
        return inputs.flatten().reshape(inputs.shape[0], -1)

    def backward_impl(self, grad_outputs):
        return grad_outputs.reshape((-1, *self.input_shape))


class Dropout(Layer):
    def __init__(self, p, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.p = p
        self.forward_mask = None

    def forward_impl(self, inputs):
        if self.is_training:
            self.forward_mask = np.random.binomial(1, 1 - self.p, inputs.shape).astype(np.float32)
            return inputs * self.forward_mask
        print("Dropout: режим оценки")
        return inputs * (1 - self.p)

    def backward_impl(self, grad_outputs):
        return grad_outputs * self.forward_mask
