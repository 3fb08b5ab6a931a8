"""A synthetic second solution to cnn, written from the handout alone.

It differs in style: loops and einsum, its own attribute names, gradients scattered without a
convolution, an equal split among tied maxima, and a private generator for dropout.
"""

from interface import *
from solution.mlp import CategoricalCrossentropy, Dense, ReLU, SGDMomentum, Softmax


def _framed(images, border):
    n, d, h, w = images.shape
    frame = np.zeros((n, d, h + 2 * border, w + 2 * border))
    frame[:, :, border : border + h, border : border + w] = images
    return frame


def _taps(frame, kh, kw):
    """Each kernel position, with the part of the frame that it multiplies."""
    h, w = frame.shape[2:]
    for u, v in np.ndindex(kh, kw):
        yield u, v, frame[:, :, kh - 1 - u : h - u, kw - 1 - v : w - v]


def convolve_numpy(inputs, kernels, padding):
    parts = [part for _, _, part in _taps(_framed(inputs, padding), *kernels.shape[2:])]
    flat = kernels.reshape(*kernels.shape[:2], -1)
    return np.einsum("tsmij,cmt->scij", np.array(parts), flat, optimize=True)


class Conv2D(Layer):
    def __init__(self, output_channels, kernel_size=3, input_shape=None):
        super().__init__(input_shape)
        self.maps, self.side, self.reach = output_channels, kernel_size, kernel_size // 2

    def build(self, optimizer, prev_layer=None):
        super().build(optimizer, prev_layer)
        depth, *size = self.input_shape
        self.biases, self.biases_grad = self.add_parameter("biases", self.maps, np.zeros)
        self.kernels, self.kernels_grad = self.add_parameter(
            "kernels",
            (self.maps, depth, self.side, self.side),
            he_initializer(depth * self.side**2),
        )
        self.output_shape = (self.maps, *size)

    def forward_impl(self, x):
        return convolve_numpy(x, self.kernels, self.reach) + self.biases.reshape(-1, 1, 1)

    def backward_impl(self, g):
        frame = _framed(self.forward_inputs, self.reach)
        blame = np.zeros_like(frame)
        for u, v, part in _taps(frame, self.side, self.side):
            self.kernels_grad[:, :, u, v] = np.einsum("scij,smij->cm", g, part)
        for u, v, part in _taps(blame, self.side, self.side):
            part[...] += np.einsum("scij,cm->smij", g, self.kernels[:, :, u, v], optimize=True)
        self.biases_grad[:] = np.einsum("scij->c", g)
        h, w = g.shape[2:]
        return blame[:, :, self.reach : self.reach + h, self.reach : self.reach + w]


class Pooling2D(Layer):
    def __init__(self, pool_size=2, pool_mode="max", input_shape=None):
        super().__init__(input_shape)
        self.step, self.averages = pool_size, pool_mode == "avg"

    def build(self, optimizer, prev_layer=None):
        super().build(optimizer, prev_layer)
        d, h, w = self.input_shape
        self.output_shape = (d, h // self.step, w // self.step)

    def _grids(self, images):
        q = self.step
        return [images[:, :, u::q, v::q] for u, v in np.ndindex(q, q)]

    def forward_impl(self, x):
        return (np.mean if self.averages else np.max)(self._grids(x), axis=0)

    def backward_impl(self, g):
        winners = np.array(self._grids(self.forward_inputs)) == self.forward_outputs
        winners |= self.averages
        share = g / winners.sum(axis=0)
        blame = np.empty(self.forward_inputs.shape)
        for grid, won in zip(self._grids(blame), winners, strict=True):
            grid[...] = won * share
        return blame


class BatchNorm(Layer):
    def __init__(self, momentum=0.9, input_shape=None):
        super().__init__(input_shape)
        self.old, self.new = momentum, 1 - momentum

    def build(self, optimizer, prev_layer=None):
        super().build(optimizer, prev_layer)
        depth = self.input_shape[0]
        self.beta, self.beta_grad = self.add_parameter("beta", depth, np.zeros)
        self.gamma, self.gamma_grad = self.add_parameter("gamma", depth, np.ones)
        self.running_mean, self.running_var = np.zeros(depth), np.ones(depth)

    def forward_impl(self, x):
        y = np.empty(x.shape)
        for c in range(x.shape[1]):
            if self.is_training:
                centre, spread = x[:, c].mean(), x[:, c].var()
                self.running_mean[c] = self.old * self.running_mean[c] + self.new * centre
                self.running_var[c] = self.old * self.running_var[c] + self.new * spread
            else:
                centre, spread = self.running_mean[c], self.running_var[c]
            y[:, c] = self.gamma[c] * (x[:, c] - centre) * (spread + eps) ** -0.5 + self.beta[c]
        return y

    def backward_impl(self, g):
        blame = np.empty(g.shape)
        for c in range(g.shape[1]):
            values, slope = self.forward_inputs[:, c], g[:, c]
            scale = (values.var() + eps) ** -0.5
            unit = (values - values.mean()) * scale
            self.beta_grad[c] = slope.sum()
            self.gamma_grad[c] = np.einsum("sij,sij", slope, unit)
            rest = slope - (self.beta_grad[c] + unit * self.gamma_grad[c]) / slope.size
            blame[:, c] = self.gamma[c] * scale * rest
        return blame


class Flatten(Layer):
    def build(self, optimizer, prev_layer=None):
        super().build(optimizer, prev_layer)
        self.output_shape = (np.empty(self.input_shape).size,)

    def forward_impl(self, x):
        return np.stack([sample.ravel() for sample in x])

    def backward_impl(self, g):
        return np.stack([row.reshape(self.input_shape) for row in g])


class Dropout(Layer):
    def __init__(self, p, input_shape=None):
        super().__init__(input_shape)
        self.survival, self.dice = 1 - p, np.random.default_rng()

    def forward_impl(self, x):
        if not self.is_training:
            return self.survival * x
        self.alive = self.dice.random(x.shape) < self.survival
        return np.where(self.alive, x, 0.0)

    def backward_impl(self, g):
        return np.where(self.alive, g, 0.0)


def train_fashion_model(x_train, y_train, x_valid, y_valid):
    net = Model(CategoricalCrossentropy(), SGDMomentum(0.01, 0.9))
    first = [Conv2D(8, input_shape=(1, 28, 28)), Pooling2D(), BatchNorm(), ReLU()]
    second = [Conv2D(16), Pooling2D(), BatchNorm(), ReLU()]
    for layer in (*first, *second, Flatten(), Dropout(0.1), Dense(10), Softmax()):
        net.add(layer)
    net.fit(x_train, y_train, 32, 4, verbose=False, schedule=lambda epoch: 0.01 * 0.6**epoch)
    return net
