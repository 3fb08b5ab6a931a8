"""Synthetic right answers, for tests to put faults into."""

from tests.support import edited

HEAD = "import numpy as np\nfrom interface import Layer, Optimizer\n"

DENSE = f"""{HEAD}
class Dense(Layer):
    def __init__(self, units, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.units = units

    def build(self, *args, **kwargs):
        super().build(*args, **kwargs)
        shape = (self.input_shape[0], self.units)
        self.weights, self.weights_grad = self.add_parameter("weights", shape, np.ones)
        self.biases, self.biases_grad = self.add_parameter("biases", shape[1:], np.zeros)
        self.output_shape = (self.units,)

    def forward_impl(self, x):
        return x @ self.weights + self.biases

    def backward_impl(self, grad):
        self.weights_grad = self.forward_inputs.T @ grad
        self.biases_grad = grad.sum(axis=0)
        return grad @ self.weights.T
"""

RELU = f"""{HEAD}
def positive(x):
    return x > 0

class ReLU(Layer):
    def forward_impl(self, x):
        flat = x.ravel().copy()
        at = 0
        while at < min(len(flat), 3):
            at += 1
        self.mask = positive(x)
        return x * self.mask

    def backward_impl(self, grad):
        return grad * self.mask
"""

ADAM = f"""{HEAD}
class Adam(Optimizer):
    def __init__(self, lr=1e-3, betas=(0.9, 0.999), eps=1e-8):
        self.lr, (self.beta1, self.beta2), self.eps = lr, betas, eps

    def get_parameter_updater(self, shape):
        m, v, t = np.zeros(shape), np.zeros(shape), 0

        def update(p, g):
            nonlocal m, v, t
            t += 1
            m = self.beta1 * m + (1 - self.beta1) * g
            v = self.beta2 * v + (1 - self.beta2) * g * g
            first = m / (1 - self.beta1**t)
            second = v / (1 - self.beta2**t)
            return p - self.lr * first / (np.sqrt(second) + self.eps)

        return update
"""

LAYER_NORM = f"""{HEAD}
class LayerNorm(Layer):
    def __init__(self, eps=1e-5, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.eps = eps

    def build(self, *args, **kwargs):
        super().build(*args, **kwargs)
        self.gamma, self.gamma_grad = self.add_parameter("gamma", self.input_shape[-1:], np.ones)
        self.beta, self.beta_grad = self.add_parameter("beta", self.input_shape[-1:], np.zeros)

    def forward_impl(self, x):
        self.spread = np.sqrt(x.var(-1, keepdims=True) + self.eps)
        self.unit = (x - x.mean(-1, keepdims=True)) / self.spread
        return self.gamma * self.unit + self.beta

    def backward_impl(self, grad):
        rows = tuple(range(grad.ndim - 1))
        self.gamma_grad, self.beta_grad = (grad * self.unit).sum(rows), grad.sum(rows)
        g = grad * self.gamma
        along = self.unit * (g * self.unit).mean(-1, keepdims=True)
        return (g - g.mean(-1, keepdims=True) - along) / self.spread
"""

RECURRENT = f"""{HEAD}
def sigmoid(z):
    return 0.5 + 0.5 * np.tanh(z / 2)

class RNN(Layer):
    blocks = 1

    def __init__(self, units, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.units = units

    def build(self, *args, **kwargs):
        super().build(*args, **kwargs)
        (steps, features), wide = self.input_shape, self.blocks * self.units
        shapes = dict(input_weights=(features, wide), recurrent_weights=(self.units, wide))
        for name, shape in (shapes | dict(biases=(wide,))).items():
            value, gradient = self.add_parameter(name, shape, np.ones)
            setattr(self, name, value)
            setattr(self, name + "_grad", gradient)
        self.output_shape = (steps, self.units)

    def forward_impl(self, x):
        self.states = [np.zeros((len(x), self.units))]
        for t in range(x.shape[1]):
            total = x[:, t] @ self.input_weights + self.states[-1] @ self.recurrent_weights
            self.states.append(np.tanh(total + self.biases))
        return np.stack(self.states[1:], axis=1)

    def backward_impl(self, grad):
        x, carry, dW, dU, db = self.forward_inputs, 0, 0, 0, 0
        dx = np.zeros(x.shape)
        for t in reversed(range(x.shape[1])):
            delta = (grad[:, t] + carry) * (1 - self.states[t + 1] ** 2)
            dx[:, t], carry = delta @ self.input_weights.T, delta @ self.recurrent_weights.T
            dW += x[:, t].T @ delta
            db += delta.sum(0)
            dU += self.states[t].T @ delta
        self.input_weights_grad, self.recurrent_weights_grad = dW, dU
        self.biases_grad = db
        return dx

class LSTM(RNN):
    blocks = 4

    def forward_impl(self, x):
        h, c = np.zeros((2, len(x), self.units))
        self.kept, outputs = [], []
        for t in range(x.shape[1]):
            z = x[:, t] @ self.input_weights + h @ self.recurrent_weights + self.biases
            zi, zf, zg, zo = np.split(z, 4, axis=1)
            i, f, g, o = sigmoid(zi), sigmoid(zf), np.tanh(zg), sigmoid(zo)
            self.kept.append((h, c, i, f, g, o))
            c = c * f
            c = c + i * g
            h = o * np.tanh(c)
            outputs.append(h)
        return np.stack(outputs, axis=1)

    def backward_impl(self, grad):
        x, dh_later, dc_later, dWs, dUs, dbs = self.forward_inputs, 0, 0, 0, 0, 0
        dxs = np.zeros(x.shape)
        for t in reversed(range(x.shape[1])):
            h, c, i, f, g, o = self.kept[t]
            squashed = np.tanh(f * c + i * g)
            dh = grad[:, t] + dh_later
            dc = dc_later + dh * o * (1 - squashed**2)
            di = dc * g * i * (1 - i)
            df = dc * c * f * (1 - f)
            dg = dc * i * (1 - g**2)
            do = dh * squashed * o * (1 - o)
            dz = np.concatenate([di, df, dg, do], axis=1)
            dWs, dUs, dbs = dWs + x[:, t].T @ dz, dUs + h.T @ dz, dbs + dz.sum(0)
            dxs[:, t] = dz @ self.input_weights.T
            dh_later = dz @ self.recurrent_weights.T
            dc_later = dc * f
        self.input_weights_grad, self.recurrent_weights_grad, self.biases_grad = dWs, dUs, dbs
        return dxs
"""


def with_fault(source, old, new):
    """The edited source, and the line at which it was edited."""
    return edited(source, old, new), source[: source.index(old)].count("\n") + 1


def marked(task):
    lead = task.leads[0]
    return lead.code[lead.start : lead.end]
