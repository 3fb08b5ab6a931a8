"""Time the reference layers beside PyTorch's: `python -m tests.benchmarks.layers`.

Both sides get one thread, the same precision and the same numbers, and must agree before they
are timed. They take turns, so whatever else the machine is doing slows both alike.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[2]
ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "OPENBLAS", "MKL")} | {
    "VECLIB_MAXIMUM_THREADS": "1"
}
SIZES = [((32, 32, 32, 32), 64), ((64, 1, 28, 28), 16)]
ROUNDS = 9
SECONDS_A_TURN = 0.03


def measure() -> list[tuple[str, float, float]]:
    """(what was measured, our time divided by the peer's, the most that this ratio should be)."""
    # BLAS reads its number of threads when it loads, so only a new process can be sure of one.
    code = "from tests.benchmarks.layers import *; print(json.dumps(list(measure_here())))"
    output = subprocess.check_output(
        [sys.executable, "-c", code], cwd=ROOT, env=os.environ | ONE_THREAD
    )
    return [tuple(row) for row in json.loads(output)]


def measure_here():
    import torch
    from torch import nn

    from interface import eps
    from solution.cnn import BatchNorm
    from solution.vision import MaxPool2D, StridedConv2D

    torch.set_num_threads(1)
    np.random.seed(0)
    for dtype in ("float32", "float64"):
        for shape, filters in SIZES:
            channels = shape[1]
            for name, layer, module, target in [
                (
                    f"StridedConv2D 3x3, {filters} filters",
                    StridedConv2D(filters, 3, padding=1),
                    nn.Conv2d(channels, filters, 3, padding=1),
                    1.25,
                ),
                ("MaxPool2D 2x2", MaxPool2D(2), nn.MaxPool2d(2), 0.6),
                ("BatchNorm", BatchNorm(), nn.BatchNorm2d(channels, eps), 1.6),
            ]:
                label = f"{name}, {'x'.join(map(str, shape))}, {dtype}"
                yield label, time_ratio(*layer_passes(layer, module, shape, dtype)), target
        ours, theirs = training_steps(dtype, guarded=True)
        yield f"Training step, guards on, {dtype}", time_ratio(ours, theirs), 1.5
        unguarded, _ = training_steps(dtype, guarded=False)
        yield f"Guards on against guards off, {dtype}", time_ratio(ours, unguarded, 31), 1.1


def time_ratio(ours, theirs, rounds=ROUNDS):
    """The median, over rounds, of our CPU time divided by theirs."""
    calls = [max(1, round(SECONDS_A_TURN / seconds_a_call(f, 2))) for f in (ours, theirs)]
    return statistics.median(
        seconds_a_call(ours, calls[0]) / seconds_a_call(theirs, calls[1]) for _ in range(rounds)
    )


def seconds_a_call(function, calls):
    function()  # Brings its arrays back into the cache after the other side's turn.
    start = time.process_time()
    for _ in range(calls):
        function()
    return (time.process_time() - start) / calls


def layer_passes(layer, module, shape, dtype):
    """Two functions, ours and torch's, that each give the outputs and all the gradients."""
    import torch

    from solution.mlp import SGD

    layer.input_shape, layer.dtype = shape[1:], dtype
    layer.build(SGD(0.0))
    copy_parameters([layer], module.to(getattr(torch, dtype)))
    inputs = np.random.standard_normal(shape).astype(dtype)
    upstream = np.random.standard_normal((shape[0], *layer.output_shape)).astype(dtype)
    x, g = torch.from_numpy(inputs).requires_grad_(), torch.from_numpy(upstream)
    wanted = [x, *module.parameters()]

    def ours():
        results = [layer.forward(inputs), layer.backward(upstream)]
        return results + [getattr(layer, f"{name}_grad") for name in layer.parameter_names]

    def theirs():
        outputs = module(x)
        return [outputs.detach(), *torch.autograd.grad(outputs, wanted, g)]

    for found, expected in zip(ours(), theirs(), strict=True):
        assert found.dtype == dtype
        np.testing.assert_allclose(found, expected, atol=1e-4 * float(expected.abs().max()))
    return ours, theirs


def training_steps(dtype, guarded):
    """Two functions, ours and torch's, that each take one step and give the loss and accuracy."""
    import torch
    from torch import nn

    from interface import Model, eps
    from solution.cnn import BatchNorm, Flatten
    from solution.mlp import CategoricalCrossentropy, Dense, ReLU, SGDMomentum, Softmax
    from solution.vision import MaxPool2D, StridedConv2D

    model = Model(CategoricalCrossentropy(), SGDMomentum(1e-4, 0.9), dtype=dtype, guarded=guarded)
    network = nn.Sequential()
    for channels, filters, size in [(1, 16, 28), (16, 32, 14)]:
        model.add(StridedConv2D(filters, 3, padding=1, input_shape=(channels, size, size)))
        for layer in (BatchNorm(), ReLU(), MaxPool2D(2)):
            model.add(layer)
        network.append(nn.Conv2d(channels, filters, 3, padding=1))
        network.extend([nn.BatchNorm2d(filters, eps), nn.ReLU(), nn.MaxPool2d(2)])
    for layer in (Flatten(), Dense(10), Softmax()):
        model.add(layer)
    network.extend([nn.Flatten(), nn.Linear(32 * 7 * 7, 10)])
    copy_parameters(model.layers, network.to(getattr(torch, dtype)))
    optimizer = torch.optim.SGD(network.parameters(), lr=1e-4, momentum=0.9)
    images = np.random.standard_normal((64, 1, 28, 28)).astype(dtype)
    labels = np.random.randint(10, size=64)
    targets = np.eye(10, dtype=dtype)[labels]
    x, y = torch.from_numpy(images), torch.from_numpy(labels)

    def ours():
        return model.fit_batch(images, targets)

    def theirs():
        optimizer.zero_grad()
        scores = network(x)
        loss = nn.functional.cross_entropy(scores, y)
        loss.backward()
        optimizer.step()
        return loss.item(), (scores.argmax(1) == y).float().mean().item()

    for _ in range(2):
        np.testing.assert_allclose(ours(), theirs(), rtol=1e-3)
    return ours, theirs


def copy_parameters(layers, module):
    import torch

    values = [getattr(layer, name) for layer in layers for name in layer.parameter_names]
    with torch.no_grad():
        for parameter, value in zip(module.parameters(), values, strict=True):
            parameter.copy_(torch.from_numpy(value.T if value.ndim == 2 else value))


if __name__ == "__main__":
    for label, ratio, target in measure():
        print(f"{label:<56}{ratio:6.2f}   at most {target:<5}{'MISSED' * (ratio > target)}")
