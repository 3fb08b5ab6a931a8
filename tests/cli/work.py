"""Synthetic work on `mlp`, which does not depend on how the reference is written."""

from tests.support import MLP


def relu(forward="return inputs * (inputs > 0)", backward="return grad * (inputs > 0)"):
    """The reference, with this ReLU in place of its own."""
    return f"""{MLP}

class ReLU(Layer):
    def forward_impl(self, inputs):
        {forward}

    def backward_impl(self, grad):
        inputs = self.forward_inputs
        {backward}
"""


def write(workspace, source, name="solution/mlp.py"):
    (workspace / name).parent.mkdir(exist_ok=True)
    (workspace / name).write_text(source, encoding="utf-8")
