from torch.nn import functional

from solution.torch_functions import Conv2dFunction, LinearFunction, MaxPool2dFunction
from tests.lessons.examples import gradient

STRIDE, PADDING = (1, 1), (0, 0)


def confirm_function(example, upstream, **output):
    (outputs,) = output.values()
    loss = (outputs * example[upstream]).sum()
    example.confirm(**output, **{f"d{n}": gradient(loss, x) for n, x in example.leaves.items()})


def linearfunction(example):
    x, w, b = example.given("X W b")
    example.trace(XWtop=x @ w.T, Y=functional.linear(x, w, b))
    confirm_function(example, "G", Y=LinearFunction.apply(x, w, b))


def conv2dfunction(example):
    x, w = (tensor[None, None] for tensor in example.given("x W"))
    columns = functional.unfold(x, 2)[0]
    example.trace(C=columns, y=(w.flatten() @ columns).reshape(2, 2))
    confirm_function(example, "g", y=Conv2dFunction.apply(x, w, None, STRIDE, PADDING))


def maxpool2dfunction(example):
    x = example.given("x")[None, None]
    columns = functional.unfold(x, 2)[0]
    example.trace(C=columns, winners=columns.argmax(0), y=columns.amax(0))
    confirm_function(example, "g", y=MaxPool2dFunction.apply(x, (2, 2), STRIDE, PADDING))
