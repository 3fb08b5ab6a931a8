"""One-hot products, explicit Jacobians, a loop over heads, and a finite mask."""

from interface import *


def small(shape):
    return 0.1 * np.random.randn(*shape)


def sigmoid(z):
    return 1 / (1 + np.exp(-z))


class Embedding(Layer):
    takes_indices = True

    def __init__(self, vocabulary_size, features, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.size = (vocabulary_size, features)

    def build(self, *args, **kwargs):
        super().build(*args, **kwargs)
        self.weights, self.weights_grad = self.add_parameter("weights", self.size, small)
        self.output_shape = (*self.input_shape, self.size[1])

    def forward_impl(self, inputs):
        self.hot = np.eye(self.size[0])[inputs]
        return self.hot @ self.weights

    def backward_impl(self, grad_outputs):
        hot = self.hot.reshape(-1, self.size[0])
        self.weights_grad[...] = hot.T @ grad_outputs.reshape(len(hot), -1)


class LayerNorm(Layer):
    def __init__(self, eps=1e-5, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.eps = eps

    def build(self, *args, **kwargs):
        super().build(*args, **kwargs)
        self.d = self.input_shape[-1]
        self.gamma, self.gamma_grad = self.add_parameter("gamma", (self.d,), np.ones)
        self.beta, self.beta_grad = self.add_parameter("beta", (self.d,), np.zeros)

    def forward_impl(self, inputs):
        x = inputs.reshape(-1, self.d)
        self.scale = ((x**2).mean(1) - x.mean(1) ** 2 + self.eps) ** -0.5
        self.z = (x - x.mean(1)[:, None]) * self.scale[:, None]
        return (self.z * self.gamma + self.beta).reshape(inputs.shape)

    def backward_impl(self, grad_outputs):
        g = grad_outputs.reshape(-1, self.d)
        self.gamma_grad, self.beta_grad = np.einsum("nd,nd->d", g, self.z), g.sum(0)
        jacobian = np.eye(self.d) - (1 + np.einsum("ni,nj->nij", self.z, self.z)) / self.d
        dx = np.einsum("n,nij,nj->ni", self.scale, jacobian, g * self.gamma)
        return dx.reshape(grad_outputs.shape)


class RNN(Layer):
    width = 1

    def __init__(self, units, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.units = units

    def build(self, *args, **kwargs):
        super().build(*args, **kwargs)
        (t, d), s = self.input_shape, self.width * self.units
        shapes = {"input_weights": (d, s), "recurrent_weights": (self.units, s), "biases": (s,)}
        for name, shape in shapes.items():
            value, gradient = self.add_parameter(name, shape, small)
            setattr(self, name, value)
            setattr(self, name + "_grad", gradient)
        self.output_shape = (t, self.units)

    def forward_impl(self, inputs):
        n, t, _ = inputs.shape
        self.h, self.c = np.zeros((2, t + 1, n, self.units))
        self.z = np.zeros((t, n, self.width * self.units))
        w = np.vstack([self.input_weights, self.recurrent_weights])
        for s in range(t):
            self.z[s] = np.hstack([inputs[:, s], self.h[s]]) @ w + self.biases
            self.step(s)
        return self.h[1:].transpose(1, 0, 2)

    def backward_impl(self, grad_outputs):
        for gradient in (self.input_weights_grad, self.recurrent_weights_grad, self.biases_grad):
            gradient.fill(0)
        dx, dh, dc = np.zeros(self.forward_inputs.shape), 0, 0
        for s in range(len(self.z) - 1, -1, -1):
            dz, dc = self.step_back(s, dh + grad_outputs[:, s], dc)
            self.input_weights_grad += self.forward_inputs[:, s].T @ dz
            self.recurrent_weights_grad += self.h[s].T @ dz
            self.biases_grad += dz.sum(0)
            dx[:, s], dh = dz @ self.input_weights.T, dz @ self.recurrent_weights.T
        return dx

    def step(self, s):
        self.h[s + 1] = np.tanh(self.z[s])

    def step_back(self, s, dh, dc):
        return dh / np.cosh(self.z[s]) ** 2, dc


class LSTM(RNN):
    width = 4

    def gates(self, s):
        z = self.z[s].reshape(-1, 4, self.units)
        return sigmoid(z[:, 0]), sigmoid(z[:, 1]), np.tanh(z[:, 2]), sigmoid(z[:, 3])

    def step(self, s):
        i, f, g, o = self.gates(s)
        self.c[s + 1] = i * g + f * self.c[s]
        self.h[s + 1] = np.tanh(self.c[s + 1]) * o

    def step_back(self, s, dh, dc):
        i, f, g, o = self.gates(s)
        dc = dc + dh * o / np.cosh(self.c[s + 1]) ** 2
        outer = np.hstack([dc * g, dc * self.c[s], dc * i, dh * np.tanh(self.c[s + 1])])
        return outer * np.hstack([i - i * i, f - f * f, 1 - g * g, o - o * o]), dc * f


class MultiHeadAttention(Layer):
    names = ("query_weights", "key_weights", "value_weights", "output_weights")

    def __init__(self, heads, causal=True, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.heads, self.causal = heads, causal

    def build(self, *args, **kwargs):
        super().build(*args, **kwargs)
        d = self.input_shape[1]
        self.columns = np.arange(d).reshape(self.heads, -1)
        for name in self.names:
            value, gradient = self.add_parameter(name, (d, d), small)
            setattr(self, name, value)
            setattr(self, name + "_grad", gradient)

    def forward_impl(self, inputs):
        q, k, v = self.qkv = [inputs @ getattr(self, name) for name in self.names[:3]]
        mask = -1e9 * self.causal * np.triu(np.ones((inputs.shape[1],) * 2), 1)
        self.a, self.out = [], np.zeros(inputs.shape)
        for c in self.columns:
            s = np.einsum("nie,nje->nij", q[..., c] * len(c) ** -0.5, k[..., c]) + mask
            self.a.append(np.exp(s - np.logaddexp.reduce(s, axis=2, keepdims=True)))
            self.out[..., c] = self.a[-1] @ v[..., c]
        return self.out @ self.output_weights

    def backward_impl(self, grad_outputs):
        q, k, v = self.qkv
        dq, dk, dv = grads = np.zeros((3, *q.shape))
        dout = grad_outputs @ self.output_weights.T
        for c, a in zip(self.columns, self.a, strict=True):
            da = np.einsum("nie,nje->nij", dout[..., c], v[..., c])
            ds = (a * da - np.einsum("nij,nik,nik->nij", a, a, da)) * len(c) ** -0.5
            dq[..., c] = ds @ k[..., c]
            dk[..., c] = np.einsum("nij,nie->nje", ds, q[..., c])
            dv[..., c] = np.einsum("nij,nie->nje", a, dout[..., c])
        self.output_weights_grad = np.einsum("nti,ntj->ij", self.out, grad_outputs)
        dx = 0
        for name, grad in zip(self.names[:3], grads, strict=True):
            setattr(self, name + "_grad", np.einsum("nti,ntj->ij", self.forward_inputs, grad))
            dx = dx + grad @ getattr(self, name).T
        return dx
