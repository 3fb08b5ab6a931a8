"""The intermediate numbers come from the state of torch's own optimizers."""

from collections import defaultdict

import numpy as np
import torch
from torch import optim


def history(example, kind, **arguments):
    """Each entry of the optimizer's state after each step, and the steps in units of the rate."""
    example.optimizer(start=1)
    parameter = torch.ones((), dtype=torch.float64)
    optimizer, states = kind([parameter], lr=0.1, **arguments), defaultdict(list)
    for parameter.grad in example["g"]:
        optimizer.step()
        for name, value in (optimizer.state[parameter] | {"p": parameter}).items():
            states[name].append(float(value))
    example.confirm(p=states["p"])
    states["direction"] = -np.diff(states["p"], prepend=1) / 0.1
    return {name: np.array(values) for name, values in states.items()}


def corrected(state, name, beta):
    return state[name] / (1 - beta ** state["step"])


def nesterov(example):
    state = history(example, optim.SGD, momentum=0.9, nesterov=True)
    example.confirm(v=state["momentum_buffer"], gmuv=state["direction"])


def adagrad(example):
    state = history(example, optim.Adagrad)
    example.confirm(s=state["sum"], gsqrts=state["direction"])


def rmsprop(example):
    state = history(example, optim.RMSprop, alpha=0.9)
    example.confirm(v=state["square_avg"], gsqrtv=state["direction"])


def adam(example):
    state = history(example, optim.Adam)
    example.confirm(m=state["exp_avg"], hatm=corrected(state, "exp_avg", 0.9))
    example.confirm(v=state["exp_avg_sq"], hatv=corrected(state, "exp_avg_sq", 0.999))


def adamw(example):
    state = history(example, optim.AdamW, weight_decay=0.5)
    decay = 0.1 * 0.5 * np.r_[1, state["p"][:-1]]
    example.confirm(decay=decay, u=state["direction"] - decay / 0.1)


def nadam(example):
    state = history(example, optim.NAdam)
    product, square = state["mu_product"], corrected(state, "exp_avg_sq", 0.999)
    example.confirm(mu=product / np.r_[1, product[:-1]], Pi=product, m=state["exp_avg"])
    example.confirm(hatv=square, hatm=state["direction"] * np.sqrt(square))
