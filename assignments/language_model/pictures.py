"""The pictures of `layerlab show language_model`."""

import tracemalloc
from types import SimpleNamespace
from typing import Any

import numpy as np

from layerlab.drawing import Array, Figures, Heatmap, Images, Line, Plot, Table, Work, picture

STORY = (
    "the cat sat on the mat, and the rat sat on the hat. then the cat saw the rat, "
    "and the rat ran. the cat ran after the rat, and that was the end of the hat."
)


def _built(layer: Any, *inputs: Array) -> Any:
    """A layer with several inputs, ready for these."""
    layer.build(SimpleNamespace(), *(array.shape[1:] for array in inputs))
    return layer


def _shown(token: bytes) -> str:
    return token.decode(errors="backslashreplace").replace(" ", "␣")


@picture("RMSNorm")
def sizes(work: Work) -> Figures:
    features = np.arange(24)
    inputs = np.array([a * np.sin(features / 2 + b) + b for a, b in [(0.3, 0), (5, 0.5), (1, -4)]])
    outputs = work.build(work.subject(), (24,)).forward(inputs)
    after = "All should now be of one size. A vector that lay below zero still does."
    for title, rows, caption in (("Before", inputs, ""), ("After", outputs, after)):
        lines = [Line(features, row, f"vector {i}", style="path") for i, row in enumerate(rows)]
        yield Plot(title, lines, x_label="feature", caption=caption)


@picture("SwiGLU")
def gating(work: Work) -> Figures:
    layer, scores = work.build(work.subject(1), (2,)), np.linspace(-6, 3, 91)
    layer.gate_weights, layer.up_weights = np.eye(2)[:, :1], np.eye(2)[:, 1:]
    layer.down_weights = np.ones((1, 2))
    lines = [
        Line(scores, layer.forward(np.column_stack([scores, 0 * scores + u]))[:, 0], f"u = {u}")
        for u in (2, 1, -1)
    ]
    caption = "On the left the gate is shut, and nothing of u should get through."
    yield Plot("One hidden unit", lines, x_label="the gate's score a", caption=caption)


@picture("RotaryEmbedding")
def distances(work: Work) -> Figures:
    inputs, positions = np.ones((1, 1, 48, 16)), np.arange(48)
    turned = _built(work.subject(100.0), inputs, positions).forward(inputs, positions)[0, 0]
    caption = "Positions run to the right. Each half should go from fast features to slow ones."
    yield Images("One vector at 48 positions", [turned.T], signed=True, caption=caption)
    caption = "Every diagonal should have one colour: only the distance matters."
    yield Images("Their dot products", [turned @ turned.T], signed=True, caption=caption)


@picture("GroupedQueryAttention")
def sharing(work: Work) -> Figures:
    # With the identity for values, what comes out is the attention itself.
    values = np.tile(np.eye(6), (1, 2, 1, 1))
    keys = values * np.array([1, -1])[:, None, None]
    queries = np.tile(5 * np.eye(6)[2:], (1, 4, 1, 1))
    weights = _built(work.subject(), queries, keys, values).forward(queries, keys, values)
    yield Heatmap(
        "The last four of six positions attend",
        weights[0].round(2),
        rows=["2", "3", "4", "5"],
        labels=[f"head {head}" for head in range(4)],
        caption="Heads 0 and 1 should favour their own position, and heads 2 and 3 avoid it. "
        "None may read a later one.",
    )


@picture("blockwise_attention")
def memory(work: Work) -> Figures:
    lengths, peaks = np.array([100, 200, 400, 800]), []
    for length in lengths:
        q, k, v = np.random.normal(size=(3, length, 4))
        tracemalloc.start()
        try:
            work.subject(q, k, v, 16)
            peaks.append(tracemalloc.get_traced_memory()[1] / 1e6)
        finally:
            tracemalloc.stop()
    yield Plot(
        "Memory, with blocks of 16 keys",
        [
            Line(lengths, peaks, "yours", style="path"),
            Line(lengths, 8 * lengths**2 / 1e6, "all the scores", style="dashed"),
        ],
        x_label="positions",
        y_label="megabytes",
        caption="Yours should grow along a straight line.",
    )


@picture("KVCache")
def growth(work: Work) -> Figures:
    cache, rows = work.subject(), []
    for new in ([1, 2, 3], [4], [5], [6, 7]):
        keys = np.array(new, float).reshape(1, 1, -1, 1)
        held, _ = cache.append(keys, keys)
        rows.append([new, np.ravel(held).astype(int).tolist(), cache.length])
    yield Table("A prompt, and what follows", rows, header=["new keys", "returned", "length"])


@picture("Decoder")
def pieces(work: Work) -> Figures:
    def matrix() -> Array:
        return np.random.normal(0, 0.4, (8, 8))

    block = {name: matrix() for name in ("query", "key", "value", "output", "gate", "up", "down")}
    block |= {"attention_norm": np.ones(8), "feed_forward_norm": np.ones(8)}
    weights = {"embedding": matrix(), "unembedding": matrix(), "final_norm": np.ones(8)}
    whole, stepwise = (work.subject(weights | {"blocks": [block, block]}, 2) for _ in range(2))
    tokens = np.random.randint(8, size=12)
    logits = [whole.feed(tokens), np.vstack([stepwise.feed(one) for one in tokens[:, None]])]
    yield Images(
        "The logits of a random model",
        [*logits, logits[0] - logits[1]],
        labels=["fed whole", "token by token", "difference"],
        signed=True,
        caption="A row is a position. The difference should be blank.",
    )


@picture("learn_merges")
def first_merges(work: Work) -> Figures:
    rows = [[_shown(a), _shown(b), _shown(a + b)] for a, b in work.subject(STORY, 12)]
    header = ["first", "second", "new token"]
    yield Table("The first merges of a short story", rows, header=header, caption=STORY)


@picture("Tokenizer")
def cuts(work: Work) -> Figures:
    merges = [(b"a", b"t"), (b"h", b"e"), (b"t", b"he"), (b" ", b"the"), (b" ", b"c")]
    merges += [(b" c", b"at"), (b"\xc3", b"\xa9")]
    vocabulary = [bytes([byte]) for byte in range(256)] + [a + b for a, b in merges]
    tokenizer, rows = work.subject(vocabulary, merges), []
    for text in ("the cat", "The Cat", "at the café", "猫 🙂"):
        ids = tokenizer.encode(text)
        rows.append([text, " · ".join(_shown(vocabulary[i]) for i in ids), tokenizer.decode(ids)])
    caption = "Familiar text takes few tokens, but any text should come back whole."
    yield Table("With seven merges", rows, header=["text", "tokens", "decoded"], caption=caption)


@picture("sample_token")
def shares(work: Work) -> Figures:
    logits, rng, lines = -0.5 * np.arange(8), np.random.default_rng(0), []
    for label, settings in [
        ("as it is", (1.0, None, 1.0)),
        ("temperature 3", (3.0, None, 1.0)),
        ("top_k 2", (1.0, 2, 1.0)),
        ("top_p 0.85", (1.0, None, 0.85)),
    ]:
        draws = [work.subject(logits, rng, *settings) for _ in range(1000)]
        lines.append(Line(range(8), np.bincount(draws, minlength=8) / 1000, label, style="path"))
    caption = "Heat flattens the shares. top_k should leave two tokens here, and top_p four."
    yield Plot("1,000 draws each", lines, x_label="token", y_label="share", caption=caption)


@picture("LoRA")
def adapting(work: Work) -> Figures:
    frozen, inputs, lines = np.random.normal(size=(12, 12)), np.eye(12), []
    left, right = (np.linalg.qr(np.random.normal(size=(12, 2)))[0] for _ in range(2))
    wanted = frozen + left @ right.T
    for rank in (1, 2, 4):
        layer, losses = work.build(work.subject(frozen, rank, float(rank)), (12,)), []
        for _ in range(60):
            error = layer.forward(inputs) - wanted
            losses.append(np.sum(error**2))
            layer.backward(error)
            layer.down = layer.down - 0.1 * layer.down_grad
            layer.up = layer.up - 0.1 * layer.up_grad
        lines.append(Line(range(60), losses, f"rank {rank}"))
    caption = "Rank 1 should get half way, and the others all the way."
    title = "Learning a change of rank 2"
    yield Plot(title, lines, x_label="step", y_label="squared error", caption=caption)
