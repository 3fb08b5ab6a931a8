import torch

from solution import sequences
from tests.lessons.examples import gradient

RECURRENT = {"input_weights": "W", "recurrent_weights": "U", "biases": "b"}
STEP = ["x", "h0", "c0", "W", "U", "b"]


def embedding(example):
    table = example.given("W")
    example.trace(Y=table[example["X"].long()])
    example.layer(weights="W")


def layernorm(example):
    x, gamma, beta = example.given("x gamma beta")
    c = x - x.mean()
    sigma = ((c**2).mean() + example.made().eps).sqrt()
    z = c / sigma
    example.trace(mu=x.mean(), c=c, sigma=sigma, z=z, y=gamma * z + beta)
    grad_z = example["dz"]
    example.confirm(p=grad_z.mean(), q=(grad_z * z).mean())
    example.layer("x", "y", gamma="gamma", beta="beta")


def rnn(example):
    x, w, u, b = example.given("x W U b")
    scores, states, carried = [], [], [torch.zeros(())]
    for value in x:
        scores.append(value * w + carried[-1] * u + b)
        states.append(scores[-1].tanh())
        carried.append(states[-1].clone())
    loss = torch.stack(states) @ example["G"]
    example.trace(loss, z=scores, h=states)
    example.confirm(s=[1, 2], a=gradient(loss, carried[1:]))
    example.layer("x", "h", (1, -1, 1), **RECURRENT)


def step(x, h, c, w, u, b):
    z = x * w + h * u + b
    i, f, g, o = z[0].sigmoid(), z[1].sigmoid(), z[2].tanh(), z[3].sigmoid()
    c = f * c + i * g
    return {"z": z, "i": i, "f": f, "g": g, "o": o, "c": c, "h": o * c.tanh()}


def step_arguments(example, *more):
    arrays = [example.array(name) for name in [*STEP, *more]]
    return [array if array is arrays[5] else array.reshape(1, -1) for array in arrays]


def lstm_step(example):
    nodes = step(*example.given(" ".join(STEP)))
    c, h = nodes.pop("c"), nodes.pop("h")
    example.confirm(**nodes, c1=c, tanhc1=c.tanh(), h1=h)
    h, c = sequences.lstm_step(*step_arguments(example))
    example.confirm(h1=h, c1=c)


def lstm_step_backward(example):
    example.continues("lstm_step")
    nodes = step(*example.given(" ".join(STEP)))
    c, h = nodes.pop("c"), nodes.pop("h")
    example.trace(h * example["dh1"] + c * example["k"], **nodes, c1=c)
    found = sequences.lstm_step_backward(*step_arguments(example, "dh1", "k"))
    example.confirm(**{f"d{name}": value for name, value in zip(STEP, found, strict=True)})


def lstm(example):
    x, *parameters = example.given("x W U b")
    steps, hiddens, cells = [], [torch.zeros(())], [torch.zeros(())]
    for value in x:
        steps.append(step(value, hiddens[-1], cells[-1], *parameters))
        hiddens.append(steps[-1]["h"].clone())
        cells.append(steps[-1]["c"].clone())
    nodes = {name: [values[name] for values in steps] for name in "zifgoch"}
    loss = torch.stack(nodes["h"]) @ example["G"]
    blocks = torch.stack(gradient(loss, nodes.pop("z"))).T
    example.trace(loss, **nodes)
    example.confirm(**{f"dz{gate}": block for gate, block in zip("ifgo", blocks, strict=True)})
    example.confirm(s=[1, 2], a=gradient(loss, hiddens[1:]), k=gradient(loss, cells[1:]))
    example.layer("x", "h", (1, -1, 1), **RECURRENT)


def head(q, k, v, causal):
    products = q @ k.T
    scores = products / q.shape[1] ** 0.5
    if causal:
        scores = scores + torch.full_like(scores, -torch.inf).triu(1)
    weights = scores.softmax(1)
    return {"P": products, "S": scores, "A": weights, "O": weights @ v}


def attention_head(example):
    example.confirm(**head(*example.given("Q K V"), causal=True))
    weights, outputs = sequences.attention_head(*map(example.array, "QKV"), True)
    example.confirm(A=weights, O=outputs)


def attention_head_backward(example):
    example.continues("attention_head")
    nodes = head(*example.given("Q K V"), causal=True)
    example.trace((nodes["O"] * example["dO"]).sum(), **nodes)
    example.confirm(r=(example["dA"] * nodes["A"]).sum(1))
    q, k, v = sequences.attention_head_backward(
        *map(example.array, "QKV"), True, example.array("dO")
    )
    example.confirm(dQ=q, dK=k, dV=v)


def multiheadattention(example):
    x, *weights = example.given("X WQ WK WV WO")
    q, k, v = (x @ matrix for matrix in weights[:3])
    heads = [head(q[:, [m]], k[:, [m]], v[:, [m]], causal=False) for m in (0, 1)]
    joined = torch.hstack([nodes["O"] for nodes in heads])
    example.trace(
        Q=q, K=k, V=v, A0=heads[0]["A"], A1=heads[1]["A"], C=joined, Y=joined @ weights[3]
    )
    names = {
        f"{role}_weights": f"W{role[0].upper()}" for role in ("query", "key", "value", "output")
    }
    example.layer(shape=(1, 2, 2), **names)
