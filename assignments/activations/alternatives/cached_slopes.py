"""Each elementwise layer works out its slope going forward; the softmaxes use whole Jacobians."""

from interface import *


def logistic(x):
    return 0.5 + 0.5 * np.tanh(x / 2)


class Elementwise(Layer):
    def forward_impl(self, inputs):
        outputs, self._slope = self.value_and_slope(inputs)
        return outputs

    def backward_impl(self, grad_outputs):
        return self._slope * grad_outputs


class Sigmoid(Elementwise):
    def value_and_slope(self, x):
        y = 1 / (1 + np.exp(-x))  # overflows on the way to a right 0
        return y, y - y * y


class Tanh(Elementwise):
    def value_and_slope(self, x):
        return 2 * logistic(2 * x) - 1, 1 / np.cosh(x) ** 2


class LeCunTanh(Elementwise):
    def value_and_slope(self, x):
        y = 1.7159 * np.tanh(x / 1.5)
        return y, (1.7159 - y * y / 1.7159) / 1.5


class LeakyReLU(Elementwise):
    def __init__(self, negative_slope=0.01, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.leak = negative_slope

    def value_and_slope(self, x):
        slope = np.ones(x.shape)
        slope[x < 0] = self.leak
        return slope * x, slope


class ELU(Elementwise):
    def __init__(self, alpha=1.0, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.alpha = alpha

    def value_and_slope(self, x):
        curve = self.alpha * np.exp(x)
        return np.where(x < 0, curve - self.alpha, x), np.where(x < 0, curve, 1.0)


class Softplus(Elementwise):
    def __init__(self, beta=1.0, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.beta = beta

    def value_and_slope(self, x):
        y, slope = x.copy(), np.ones(x.shape)
        bent = self.beta * x <= 20  # PyTorch's threshold
        grown = np.exp(self.beta * x[bent])
        y[bent] = np.log(1 + grown) / self.beta
        slope[bent] = grown / (1 + grown)
        return y, slope


class GELUApprox(Elementwise):
    def value_and_slope(self, x):
        s = logistic(1.702 * x)
        y = x * s
        return y, s + 1.702 * y * (1 - s)


class AxisSoftmax(Layer):
    def __init__(self, axis=-1, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.axis = axis

    def forward_impl(self, inputs):
        x = np.moveaxis(inputs, self.axis, -1)
        self._p = np.exp(x - np.logaddexp.reduce(x, axis=-1)[..., None])
        return np.moveaxis(self._p, -1, self.axis)

    def backward_impl(self, grad_outputs):
        p = self._p
        jacobian = p[..., :, None] * (np.eye(p.shape[-1]) - p[..., None, :])
        g = np.moveaxis(grad_outputs, self.axis, -1)
        return np.moveaxis(np.einsum("...j,...ji->...i", g, jacobian), -1, self.axis)


class LogSoftmax(Layer):
    def __init__(self, axis=-1, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.axis = axis

    def forward_impl(self, inputs):
        return inputs - np.logaddexp.reduce(inputs, axis=self.axis, keepdims=True)

    def backward_impl(self, grad_outputs):
        p = np.exp(np.swapaxes(self.forward_outputs, self.axis, -1))
        jacobian = np.eye(p.shape[-1]) - p[..., None, :]
        g = np.swapaxes(grad_outputs, self.axis, -1)
        return np.swapaxes(np.einsum("...j,...ji->...i", g, jacobian), self.axis, -1)


class Cos(Elementwise):
    def value_and_slope(self, x):
        return np.sin(x + np.pi / 2), np.sin(-x)


class ConstAffine(Elementwise):
    def __init__(self, a=1.0, b=0.0, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.line = np.poly1d([a, b])

    def value_and_slope(self, x):
        return self.line(x), self.line.deriv()(x)
