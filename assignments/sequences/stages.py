"""The stages of `sequences`: one LSTM step and one attention head, each forward and backward."""

from functools import partial

import torch
from torch import Tensor, nn
from torch.autograd.functional import vjp
from torch.func import functional_call

from layerlab.authoring import FunctionTask, Values, case, mixed, normal
from solution.sequences import (
    attention_head,
    attention_head_backward,
    lstm_step,
    lstm_step_backward,
)

# (n, d, units) and (t, e): the smallest, all sizes different, all equal, and a real one.
STEP_SIZES = [(1, 1, 1), (2, 5, 3), (4, 4, 4), (16, 12, 8)]
HEAD_SIZES = [(2, 1), (3, 4), (3, 3), (20, 8)]


def step(x: Tensor, h: Tensor, c: Tensor, w: Tensor, u: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    parameters = {"weight_ih": w.T, "weight_hh": u.T, "bias_ih": b, "bias_hh": torch.zeros_like(b)}
    return functional_call(nn.LSTMCell(len(w), len(u)), parameters, (x, (h, c)))


def step_arguments(n: int, d: int, units: int) -> list[Values]:
    state = [mixed(n, units), mixed(n, units)]
    parameters = [normal(*rows, 4 * units, scale=0.5) for rows in [(d,), (units,), ()]]
    return [mixed(n, d), *state, *parameters]


def head(q: Tensor, k: Tensor, v: Tensor, causal: bool) -> tuple[Tensor, Tensor]:
    attend = partial(nn.functional.scaled_dot_product_attention, q, k, is_causal=causal)
    # With the identity for its values, attention gives its own weights.
    return attend(torch.eye(len(q), dtype=q.dtype)), attend(v)


def head_backward(q: Tensor, k: Tensor, v: Tensor, causal: bool, grad: Tensor) -> Tensor:
    return vjp(lambda q, k, v: head(q, k, v, causal)[1], (q, k, v), grad)[1]


def head_arguments(t: int, e: int) -> list[Values]:
    return [mixed(t, e) for _ in "qkv"]


stages = [
    FunctionTask(
        lstm_step,
        oracle=step,
        results=("new h", "new c"),
        cases=[case(*step_arguments(*sizes)) for sizes in STEP_SIZES],
    ),
    FunctionTask(
        lstm_step_backward,
        oracle=lambda *arguments: vjp(step, arguments[:6], arguments[6:])[1],
        results=[f"gradient of {name}" for name in "xhcwub"],
        cases=[
            case(*step_arguments(n, d, units), mixed(n, units), mixed(n, units))
            for n, d, units in STEP_SIZES
        ],
        needs=["lstm_step"],
    ),
    FunctionTask(
        attention_head,
        oracle=head,
        results=("weights", "outputs"),
        cases=[
            *(
                case(*head_arguments(*sizes), causal=causal)
                for sizes in HEAD_SIZES
                for causal in (False, True)
            ),
            case(normal(5, 2, scale=50), normal(5, 2, scale=50), mixed(5, 2), causal=True),
        ],
    ),
    FunctionTask(
        attention_head_backward,
        oracle=head_backward,
        results=[f"gradient of {name}" for name in "qkv"],
        cases=[
            case(*head_arguments(*sizes), causal=causal, grad_outputs=mixed(*sizes))
            for sizes in HEAD_SIZES
            for causal in (False, True)
        ],
        needs=["attention_head"],
    ),
]
