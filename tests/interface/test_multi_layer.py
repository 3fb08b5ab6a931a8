import numpy as np
import pytest

from interface import GuardError, MultiLayer
from solution.mlp import SGD

A, B = np.array([[1.0, 2.0]]), np.array([[3.0, 5.0]])


class SumAndProduct(MultiLayer):
    def forward_impl(self, a, b):
        return a + b, a * b

    def backward_impl(self, grad_sum, grad_product):
        a, b = self.forward_inputs
        return grad_sum + grad_product * b, grad_sum + grad_product * a


def built(**methods):
    layer = SumAndProduct()
    layer.build(SGD(0.1), (2,), [2])
    vars(layer).update(methods)
    return layer


def test_both_passes_take_and_give_several_arrays():
    layer = built()
    outputs = layer.forward(A, B)
    np.testing.assert_array_equal(outputs, [[[4, 7]], [[3, 10]]])
    assert not any(output.flags.writeable for output in outputs)
    np.testing.assert_array_equal(layer.backward(A, A), [[[4, 12]], [[2, 6]]])
    with pytest.raises(GuardError, match="needs a forward first"):
        layer.backward(A, A)


@pytest.mark.parametrize(
    ("methods", "kind"),
    [
        ({"forward_impl": lambda a, b: None}, "missing-return"),
        ({"forward_impl": lambda a, b: (a, b * np.inf)}, "not-finite"),
        ({"forward_impl": lambda a, b: np.add(a, b, out=a)}, "read-only"),
        ({"backward_impl": lambda g, h: g}, "shape"),
        ({"backward_impl": lambda g, h: (g, h.T)}, "shape"),
    ],
)
def test_the_guards_name_the_fault(methods, kind):
    layer = built(**methods)
    with pytest.raises(GuardError, match="SumAndProduct") as caught:
        layer.backward(*layer.forward(A, B))
    assert caught.value.kind == kind
