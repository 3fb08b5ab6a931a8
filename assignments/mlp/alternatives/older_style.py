"""A synthetic second solution to mlp, in the style of an older university course.

It differs in its habits: state kept on function attributes, one-element losses, masked writes,
prints, and comments that are not ASCII. It leaves out the training function.
"""

from interface import *


# ===== 1.1 Градиентный спуск =====
class SGD(Optimizer):
    def __init__(self, lr):
        self.lr = lr

    def get_parameter_updater(self, parameter_shape):
        def updater(parameter, parameter_grad):
            result = parameter.copy()
            result -= self.lr * parameter_grad
            return result

        return updater


class SGDMomentum(Optimizer):
    def __init__(self, lr, momentum=0.0):
        self.lr = lr
        self.momentum = momentum

    def get_parameter_updater(self, parameter_shape):
        def updater(parameter, parameter_grad):
            # v ← μ·v + η·∇
            updater.inertia = self.momentum * updater.inertia + self.lr * parameter_grad
            return parameter - updater.inertia

        updater.inertia = np.zeros(parameter_shape)
        return updater


# ===== 2.1 Слои =====
class ReLU(Layer):
    def forward_impl(self, inputs):
        result = inputs.copy()
        result[result < 0] = 0
        return result

    def backward_impl(self, grad_outputs):
        mask = np.zeros(grad_outputs.shape, dtype=np.float32)
        mask[self.forward_inputs >= 0] = 1
        return grad_outputs * mask


class Softmax(Layer):
    def forward_impl(self, inputs):
        e = np.exp(inputs.T - np.max(inputs, axis=1))
        return (e / np.sum(e, axis=0)).T

    def backward_impl(self, grad_outputs):
        y = self.forward_outputs
        eye = np.eye(y.shape[1], dtype=np.float32)
        jacobian = y[:, :, None] * (eye - y[:, None, :])  # ∂yⱼ/∂xᵢ
        return np.matmul(grad_outputs[:, None, :], jacobian)[:, 0, :]


class Dense(Layer):
    def __init__(self, units, *args, **kwargs):
        super().__init__(*args, **kwargs)
        self.output_units = units
        self.weights, self.weights_grad = None, None
        self.biases, self.biases_grad = None, None

    def build(self, *args, **kwargs):
        super().build(*args, **kwargs)
        (input_units,) = self.input_shape
        self.weights, self.weights_grad = self.add_parameter(
            name="weights",
            shape=(input_units, self.output_units),
            initializer=he_initializer(input_units),
        )
        self.biases, self.biases_grad = self.add_parameter(
            name="biases", shape=(self.output_units,), initializer=np.zeros
        )
        self.output_shape = (self.output_units,)
        print("Dense: размер", self.weights.shape)

    def forward_impl(self, inputs):
        ones = np.ones((inputs.shape[0], 1))
        return np.hstack([inputs, ones]).dot(np.vstack([self.weights, self.biases]))

    def backward_impl(self, grad_outputs):
        self.weights_grad = np.dot(grad_outputs.T, self.forward_inputs).T
        self.biases_grad = np.ravel(np.sum(grad_outputs, axis=0))
        return np.dot(self.weights, grad_outputs.T).T


# ===== 2.2 Функция потерь =====
class CategoricalCrossentropy(Loss):
    def value_impl(self, y_gt, y_pred):
        y_pred = np.clip(y_pred, eps, 1 - eps)
        return np.array([-np.mean(np.log(y_pred[y_gt == 1]))])

    def gradient_impl(self, y_gt, y_pred):
        y_pred = np.where(y_pred < eps, eps, y_pred)
        return -y_gt / y_pred / y_gt.shape[0]


print("Модуль загружен ✓")
