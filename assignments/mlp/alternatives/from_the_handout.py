"""A synthetic second solution to mlp, written from the handout alone.

It differs in style: loops and einsum, its own attribute names, (out, in) weights, a slope of
one half at 0, the rate outside the velocity, p + eps, and the full Softmax Jacobian.
"""

from interface import *


class SGD(Optimizer):
    def __init__(self, lr):
        self.lr = lr

    def get_parameter_updater(self, shape):
        return lambda here, slope: np.add(here, np.multiply(-self.lr, slope))


class _Ball:
    def __init__(self, owner, shape):
        self.owner, self.speed = owner, np.zeros(shape)

    def __call__(self, here, slope):
        self.speed *= self.owner.keep
        self.speed += slope
        return here - self.owner.lr * self.speed


class SGDMomentum(Optimizer):
    def __init__(self, lr, momentum=0.0):
        self.lr, self.keep = lr, momentum

    def get_parameter_updater(self, shape):
        return _Ball(self, shape)


class ReLU(Layer):
    def forward_impl(self, x):
        return (x + np.abs(x)) / 2

    def backward_impl(self, g):
        return g * np.heaviside(self.forward_inputs, 0.5)


class Softmax(Layer):
    def forward_impl(self, x):
        return np.array([np.exp(row - np.logaddexp.reduce(row)) for row in x])

    def backward_impl(self, g):
        jacobians = [np.diag(y) - np.outer(y, y) for y in self.forward_outputs]
        return np.einsum("sj,sji->si", g, np.array(jacobians))


class Dense(Layer):
    def __init__(self, units, input_shape=None):
        super().__init__(input_shape)
        self.width = units

    def build(self, optimizer, prev_layer=None):
        super().build(optimizer, prev_layer)
        fan_in = self.input_shape[0]
        bound = (6 / fan_in) ** 0.5
        self.biases, self.biases_grad = self.add_parameter("biases", self.width, np.zeros)
        self.weights, self.weights_grad = self.add_parameter(
            "weights", (self.width, fan_in), lambda shape: np.random.uniform(-bound, bound, shape)
        )
        self.output_shape = (self.width,)

    def forward_impl(self, x):
        return np.einsum("si,ji->sj", x, self.weights, optimize=True) + self.biases

    def backward_impl(self, g):
        self.weights_grad[...] = np.einsum("sj,si->ji", g, self.forward_inputs, optimize=True)
        for unit in range(self.width):
            self.biases_grad[unit] = g[:, unit].sum()
        return np.einsum("sj,ji->si", g, self.weights, optimize=True)


class CategoricalCrossentropy(Loss):
    def value_impl(self, y_gt, y_pred):
        total = 0.0
        for truth, guess in zip(y_gt, y_pred, strict=True):
            total -= np.log(guess[truth.argmax()] + eps)
        return total / len(y_gt)

    def gradient_impl(self, y_gt, y_pred):
        slopes = np.zeros(y_pred.shape)
        for sample, label in enumerate(y_gt.argmax(axis=1)):
            slopes[sample, label] = -1 / (y_pred[sample, label] + eps)
        return slopes / len(y_gt)


def train_mnist_model(x_train, y_train, x_valid, y_valid):
    net = Model(CategoricalCrossentropy(), SGDMomentum(0.02, 0.9))
    for layer in (Dense(128, input_shape=(784,)), ReLU(), Dense(10), Softmax()):
        net.add(layer)
    for _ in range(8):
        order = np.random.permutation(len(x_train))
        for part in np.array_split(order, max(1, len(order) // 32)):
            net.fit_batch(x_train[part], y_train[part])
        net.optimizer.lr *= 0.8
    return net
