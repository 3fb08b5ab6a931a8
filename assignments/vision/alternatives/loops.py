"""A loop over window positions everywhere, and a tied maximum shares its gradient equally."""

from interface import *


def two(value):
    return (value, value) if np.isscalar(value) else tuple(value)


def windows(height, width, size, stride):
    """Yield each position, and the slices of the image under the window there."""
    for y, top in enumerate(range(0, height - size[0] + 1, stride[0])):
        for x, left in enumerate(range(0, width - size[1] + 1, stride[1])):
            yield y, x, slice(top, top + size[0]), slice(left, left + size[1])


def padded(images, padding, value=0.0):
    ph, pw = padding
    return np.pad(images, ((0, 0), (0, 0), (ph, ph), (pw, pw)), constant_values=value)


def unpadded(images, padding):
    ph, pw = padding
    return images[:, :, ph : images.shape[2] - ph, pw : images.shape[3] - pw]


def im2col(inputs, kernel_size, stride=1, padding=0):
    images = padded(inputs, two(padding))
    columns = [
        images[:, :, rows, cols].reshape(len(images), -1)
        for _, _, rows, cols in windows(*images.shape[2:], two(kernel_size), two(stride))
    ]
    return np.stack(columns, axis=-1)


def col2im(columns, image_size, kernel_size, stride=1, padding=0):
    kh, kw = two(kernel_size)
    n, d = len(columns), columns.shape[1] // (kh * kw)
    images = padded(np.zeros((n, d, *two(image_size))), two(padding))
    for k, (_, _, rows, cols) in enumerate(windows(*images.shape[2:], (kh, kw), two(stride))):
        images[:, :, rows, cols] += columns[:, :, k].reshape(n, d, kh, kw)
    return unpadded(images, two(padding))


class Sliding(Layer):
    def set_window(self, size, stride, padding=0):
        self.k, self.p = two(size), two(padding)
        self.s = self.k if stride is None else two(stride)

    def shrunk(self):
        return [
            (self.input_shape[a + 1] + 2 * self.p[a] - self.k[a]) // self.s[a] + 1 for a in (0, 1)
        ]

    def grown(self, extra=(0, 0)):
        h_w = self.input_shape[1:]
        return [(h_w[a] - 1) * self.s[a] + self.k[a] - 2 * self.p[a] + extra[a] for a in (0, 1)]

    def over(self, images):
        return windows(images.shape[2], images.shape[3], self.k, self.s)


class StridedConv2D(Sliding):
    def __init__(self, output_channels, kernel_size=3, stride=1, padding=0, bias=True, **kwargs):
        super().__init__(**kwargs)
        self.set_window(kernel_size, stride, padding)
        self.c, self.use_bias = output_channels, bias

    def build(self, *args, **kwargs):
        super().build(*args, **kwargs)
        d = self.input_shape[0]
        self.kernels, self.kernels_grad = self.add_parameter(
            "kernels", [self.c, d, *self.k], he_initializer(d * self.k[0] * self.k[1])
        )
        if self.use_bias:
            self.biases, self.biases_grad = self.add_parameter("biases", [self.c], np.zeros)
        self.output_shape = [self.c, *self.shrunk()]

    def forward_impl(self, x):
        self.x = padded(x, self.p)
        out = np.zeros((len(x), *self.output_shape))
        for i, j, rows, cols in self.over(self.x):
            out[:, :, i, j] = np.tensordot(self.x[:, :, rows, cols], self.kernels, [(1, 2, 3)] * 2)
            if self.use_bias:
                out[:, :, i, j] += self.biases
        return out

    def backward_impl(self, g):
        dx = np.zeros(self.x.shape)
        self.kernels_grad[...] = 0
        for i, j, rows, cols in self.over(self.x):
            dx[:, :, rows, cols] += np.tensordot(g[:, :, i, j], self.kernels, 1)
            self.kernels_grad += np.tensordot(g[:, :, i, j].T, self.x[:, :, rows, cols], 1)
        if self.use_bias:
            self.biases_grad[...] = g.sum(axis=(0, 2, 3))
        return unpadded(dx, self.p)


class ConvTranspose2D(Sliding):
    def __init__(
        self, output_channels, kernel_size=3, stride=1, padding=0, output_padding=0, bias=True, **kw
    ):
        super().__init__(**kw)
        self.set_window(kernel_size, stride, padding)
        self.c, self.extra, self.use_bias = output_channels, two(output_padding), bias

    def build(self, *args, **kwargs):
        super().build(*args, **kwargs)
        d = self.input_shape[0]
        self.kernels, self.kernels_grad = self.add_parameter(
            "kernels", [d, self.c, *self.k], he_initializer(d * self.k[0] * self.k[1])
        )
        if self.use_bias:
            self.biases, self.biases_grad = self.add_parameter("biases", [self.c], np.zeros)
        self.output_shape = [self.c, *self.grown(self.extra)]

    def forward_impl(self, x):
        out = padded(np.zeros((len(x), *self.output_shape)), self.p)
        for i, j, rows, cols in self.over(out):
            out[:, :, rows, cols] += np.tensordot(x[:, :, i, j], self.kernels, 1)
        if self.use_bias:
            out += self.biases.reshape(1, -1, 1, 1)
        return unpadded(out, self.p)

    def backward_impl(self, g):
        x, big = self.forward_inputs, padded(g, self.p)
        dx = np.zeros(x.shape)
        self.kernels_grad = np.zeros(self.kernels.shape)
        for i, j, rows, cols in self.over(big):
            dx[:, :, i, j] = np.tensordot(big[:, :, rows, cols], self.kernels, [(1, 2, 3)] * 2)
            self.kernels_grad += np.tensordot(x[:, :, i, j].T, big[:, :, rows, cols], 1)
        if self.use_bias:
            self.biases_grad = np.einsum("ncyx->c", g)
        return dx


class Pool(Sliding):
    def __init__(self, pool_size=2, stride=None, padding=0, **kwargs):
        super().__init__(**kwargs)
        self.set_window(pool_size, stride, padding)

    def build(self, *args, **kwargs):
        super().build(*args, **kwargs)
        self.output_shape = [self.input_shape[0], *self.shrunk()]

    def forward_impl(self, x):
        self.x = padded(x, self.p, self.filler)
        out = np.zeros((len(x), *self.output_shape))
        for i, j, rows, cols in self.over(self.x):
            out[:, :, i, j] = self.reduce(self.x[:, :, rows, cols], axis=(2, 3))
        return out

    def backward_impl(self, g):
        dx = np.zeros(self.x.shape)
        for i, j, rows, cols in self.over(self.x):
            mask = self.takes_part(self.x[:, :, rows, cols])
            share = mask / mask.sum(axis=(2, 3), keepdims=True)
            dx[:, :, rows, cols] += share * g[:, :, i, j, None, None]
        return unpadded(dx, self.p)


class MaxPool2D(Pool):
    filler = -np.inf
    reduce = staticmethod(np.max)

    def takes_part(self, window):
        return window == window.max(axis=(2, 3), keepdims=True)


class AvgPool2D(Pool):
    filler = 0.0
    reduce = staticmethod(np.mean)

    def takes_part(self, window):
        return np.ones(window.shape)


class Upsample2D(Sliding):
    def __init__(self, size=2, stride=None, **kwargs):
        super().__init__(**kwargs)
        self.set_window(size, stride)

    def build(self, *args, **kwargs):
        super().build(*args, **kwargs)
        self.output_shape = [self.input_shape[0], *self.grown()]

    def forward_impl(self, x):
        out = np.zeros((len(x), *self.output_shape))
        for i, j, rows, cols in self.over(out):
            out[:, :, rows, cols] += x[:, :, i, j, None, None]
        return out

    def backward_impl(self, g):
        dx = np.zeros(self.forward_inputs.shape)
        for i, j, rows, cols in self.over(g):
            dx[:, :, i, j] = g[:, :, rows, cols].sum(axis=(2, 3))
        return dx


class Reshape(Layer):
    def __init__(self, shape, **kwargs):
        super().__init__(**kwargs)
        self.target = list(shape)

    def build(self, *args, **kwargs):
        super().build(*args, **kwargs)
        rest = np.prod(self.input_shape) // abs(np.prod(self.target))
        self.output_shape = [rest if size == -1 else size for size in self.target]

    def forward_impl(self, x):
        self.came_as = x.shape
        return np.array([sample.reshape(self.target) for sample in x])

    def backward_impl(self, g):
        return g.flatten().reshape(self.came_as)


class HalfSquares(Loss):
    def value_impl(self, y_gt, y_pred):
        return 0.5 * np.sum((y_pred - y_gt) ** 2) / len(y_gt)

    def gradient_impl(self, y_gt, y_pred):
        return (y_pred - y_gt) / len(y_gt)


def train_autoencoder(x_train, x_valid):
    from solution.mlp import Dense, ReLU
    from solution.optimizers import Adam

    model = Model(HalfSquares(), Adam(0.002))
    model.add(StridedConv2D(16, 4, 4, input_shape=(1, 28, 28)))
    for layer in [ReLU(), Reshape([784]), Dense(128), ReLU(), Dense(16), Dense(128), ReLU()]:
        model.add(layer)
    for layer in [Dense(784), ReLU(), Reshape([16, 7, 7]), ConvTranspose2D(1, 4, 4)]:
        model.add(layer)
    model.fit(x_train, x_train, 50, 12, verbose=False)
    return model


def conv_speed(inputs, kernels):
    (n, _, h, w), (c, _, kh, kw) = inputs.shape, kernels.shape
    if kh * kw > 50:
        spectra = np.einsum(
            "ndyx,cdyx->ncyx", np.fft.rfft2(inputs), np.fft.rfft2(kernels[..., ::-1, ::-1], (h, w))
        )
        return np.fft.irfft2(spectra, (h, w))[:, :, kh - 1 :, kw - 1 :]
    out = np.zeros((n, h - kh + 1, w - kw + 1, c))
    pixels = inputs.transpose(0, 2, 3, 1)
    for i in range(kh):
        for j in range(kw):
            out += np.tensordot(
                pixels[:, i : i + out.shape[1], j : j + out.shape[2]], kernels[:, :, i, j].T, 1
            )
    return out.transpose(0, 3, 1, 2)
