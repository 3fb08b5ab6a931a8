"""The pictures of `layerlab show sequences`."""

from copy import deepcopy
from typing import Any

import numpy as np

from assignments.shared_pictures import passes_of
from layerlab.drawing import Array, Figures, Heatmap, Images, Line, Plot, Table, Work, picture

STEPS = 60


@picture("Embedding")
def lookup(work: Work) -> Figures:
    word, letters = "banana", "abcn"
    layer = work.build(work.subject(len(letters), 5), (len(word),))
    vectors = layer.forward(np.array([[letters.index(letter) for letter in word]]))
    caption = "Equal tokens should get equal rows."
    yield Heatmap("A vector for each letter", vectors[0].round(1), rows=[*word], caption=caption)
    layer.backward(np.ones(vectors.shape))
    yield Heatmap(
        "The table's gradient, for a gradient of ones",
        getattr(layer, f"{layer.parameter_names[0]}_grad"),
        rows=[*letters],
        caption="Each row should count how often its letter was used.",
    )


@picture("LayerNorm")
def vectors(work: Work) -> Figures:
    features = np.arange(24)
    inputs = np.array([a * np.sin(features / 2 + b) + b for a, b in [(0.3, 5), (4, 0), (1, -4)]])
    outputs, _ = passes_of(work, work.subject())(inputs[None])
    after = "Each keeps its pattern, and should now have mean 0 and spread 1."
    for title, rows, caption in (("Before", inputs, ""), ("After", outputs[0], after)):
        lines = [Line(features, row, f"position {i}", style="path") for i, row in enumerate(rows)]
        yield Plot(title, lines, x_label="feature", caption=caption)


@picture("RNN", "LSTM")
def memory(work: Work) -> Figures:
    units = 16
    layers = {"as built": work.build(work.subject(units), (STEPS, 1))}
    changed = deepcopy(layers["as built"])
    if work.name == "LSTM":
        changed.biases[units : 2 * units] += 3
        layers["forget gate held open"] = changed
    else:
        changed.recurrent_weights = 1.6 * changed.recurrent_weights
        layers["larger recurrent weights"] = changed
    pulse, silence = np.zeros((2, 1, STEPS, 1))
    pulse[0, 5] = 2
    yield Images(
        "The trace that one pulse leaves in the hidden state",
        [(layer.forward(pulse) - layer.forward(silence))[0].T for layer in layers.values()],
        labels=list(layers),
        signed=True,
        same_scale=False,
        columns=1,
        caption="Time runs to the right, and each row is a unit.",
    )
    lines = []
    for label, layer in layers.items():
        outputs = layer.forward(np.random.normal(0, 0.3, (8, STEPS, 1)))
        last = np.zeros(outputs.shape)
        last[:, -1] = np.random.normal(size=(8, units))
        lines.append(
            Line(range(STEPS), np.abs(layer.backward(last)).mean(axis=(0, 2))[::-1], label)
        )
    yield Plot(
        "How far back the last step's gradient reaches",
        lines,
        x_label="steps back",
        y_label="size of the input gradient",
        log_y=True,
        caption="What the gradient cannot reach, the layer cannot learn from.",
    )


def _attention(layer: Any, inputs: Array) -> Array:
    """Each head's weights (heads, t, t) for one sequence (t, d), found from outside.

    A copy of the layer is given values that are 1 at one position and 0 elsewhere. What comes out
    is then how much each position reads of that one.
    """
    probe, features = deepcopy(layer), inputs.shape[1]
    probe.output_weights, columns = np.eye(features), []
    for selector in np.linalg.pinv(inputs).T:
        probe.value_weights = np.repeat(selector[:, None], features, axis=1)
        columns.append(probe.forward(inputs[None])[0, :, :: features // layer.heads])
    return np.array(columns).T


@picture("MultiHeadAttention")
def reading(work: Work) -> Figures:
    words = ["the", "cat", "saw", "the", "other", "cat"]
    meanings = {word: np.random.normal(size=16) for word in words}
    inputs = np.array([meanings[word] + np.random.normal(0, 0.1, 16) for word in words])
    for causal, caption in [
        (False, "Queries and keys are the inputs themselves here, so a word finds its like."),
        (True, "No word may read a later one, and each row should still add up to 1."),
    ]:
        layer = work.build(work.subject(1, causal), inputs.shape)
        layer.query_weights = layer.key_weights = 0.8 * np.eye(16)
        weights = _attention(layer, inputs)[0].round(2)
        title = f"Who reads whom, with causal={causal}"
        yield Heatmap(title, weights, rows=words, columns=words, caption=caption)


@picture("train_transformer")
def sorting(work: Work) -> Figures:
    trained = work.trained
    answers = trained.predictions.argmax(axis=-1)
    is_right = (answers == trained.targets).all(axis=1)
    shown = [*np.flatnonzero(~is_right)[:4], *np.flatnonzero(is_right)][:9]
    yield Table(
        f"It sorts {is_right.sum()} of {len(is_right)} unseen sequences",
        [[" ".join(map(str, array[i])) for array in (trained.inputs, answers)] for i in shown],
        header=["given", "its answer"],
        wrong=[(row, 1) for row, index in enumerate(shown) if not is_right[index]],
        caption="Wrong answers, if there are any, come first and are marked.",
    )
    sample = max(trained.inputs[:200], key=lambda digits: len(set(digits)))
    trained.model.forward(sample[None])
    maps, labels = [], []
    layers = work.interface.all_layers(trained.model.layers)
    attending = [layer for layer in layers if isinstance(layer, work["MultiHeadAttention"])]
    for depth, layer in enumerate(attending, 1):
        inputs = np.array(layer.forward_inputs[0], float)
        if np.linalg.matrix_rank(inputs) == len(inputs):
            for head, weights in enumerate(_attention(layer, inputs), 1):
                maps.append(weights[:, np.argsort(sample)])
                labels.append(f"layer {depth}, head {head}")
    yield Images(
        f"Its attention on {' '.join(map(str, sample))}",
        maps[:12],
        labels=labels,
        signed=True,
        same_scale=False,
        columns=2 if len(maps) <= 4 else 4,
        caption="A row is a position, and the columns are the digits it reads, smallest first. "
        "A diagonal band means that position k looks for the k-th smallest.",
    )
