"""The tasks of `language_model`."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from assignments.language_model import oracles
from interface import Array
from layerlab.authoring import (
    Assignment,
    CallsTask,
    FunctionTask,
    LayerTask,
    MultiLayerTask,
    Recipe,
    SamplerTask,
    Values,
    attribute,
    call,
    case,
    custom,
    extremes,
    fixed,
    huge,
    integers,
    long_run,
    mixed,
    realistic,
    result_of,
)
from solution.language_model import (
    Decoder,
    GroupedQueryAttention,
    KVCache,
    LoRA,
    Pair,
    RMSNorm,
    RotaryEmbedding,
    SwiGLU,
    Tokenizer,
    Weights,
    blockwise_attention,
    learn_merges,
    sample_token,
)


def gentle(*shape: int) -> Values:
    """Small enough that nothing saturates, which would hide a wrong gradient."""
    return mixed(*shape, low=0.2, high=1.0)


def faint(*shape: int) -> Values:
    return mixed(*shape, low=0.01, high=0.06)


rms_norm = LayerTask(
    RMSNorm,
    oracle=oracles.rms_norm,
    cases=[
        mixed(1, 3),
        case(mixed(2, 3), eps=0.5),
        mixed(3, 3, 3),
        case(mixed(2, 3, 5), mixed(4, 3, 5), eps=0.1),
        custom(mixed(2, 4, low=2e-4, high=2e-3).draw, "of size 0.001", "extreme"),
        fixed([[2.0, 0.0, -1.0], [0.0, 0.0, 0.0]], "with a row of zeros", "extreme"),
        case(mixed(2, 3)).with_parameters(gamma=fixed([0.7, 0.0, -1.2])).counts_as("stability"),
        *realistic(
            mixed(520, 3),
            mixed(1, 260, 3),
            mixed(2, 576),
            case(huge(2, 6)).with_parameters(gamma=huge(6)),
            long_run(mixed(2, 4)),
        ),
    ],
    points={"forward": 0.25, "input gradient": 0.25, "parameter gradients": 0.15, "stability": 0.1},
)

swiglu = LayerTask(
    SwiGLU,
    oracle=oracles.swiglu,
    cases=[
        case(gentle(1, 2), hidden=3),
        case(gentle(3, 3, 3), hidden=3),
        case(gentle(2, 3, 4), gentle(1, 3, 4), hidden=5),
        case(extremes(3, 1, size=7e3), hidden=2).within(floor=1e-6),
        *realistic(
            case(gentle(520, 2), hidden=3),
            case(gentle(1, 260, 2), hidden=3),
            case(faint(1, 576), hidden=2),
            case(gentle(1, 2), hidden=260),
            case(huge(2, 2), hidden=3).with_parameters(gate_weights=huge(2, 3, size=2e-7)),
            long_run(gentle(2, 2), hidden=3),
            case(fixed([[0.0, 0.0], [0.5, -0.3]], "with a row of zeros"), hidden=2),
        ),
    ],
    points={"forward": 0.35, "input gradient": 0.3, "parameter gradients": 0.25, "stability": 0.1},
)


def positions(count: int, low: int, high: int) -> Values:
    """Consecutive ones, from a start between `low` and `high`."""
    return custom(lambda random: random.integers(low, high + 1) + np.arange(count))


def turns(*passes: list[int]) -> list[Values]:
    return [family for p in passes for family in (mixed(1, 1, len(p), 4), fixed(p, f"at {p}"))]


rotary = MultiLayerTask(
    RotaryEmbedding,
    oracle=oracles.rotary,
    cases=[
        case(mixed(1, 1, 2, 2), fixed([0, 1])),
        case(mixed(1, 1, 3, 4), fixed([0, 1, 2]), base=100.0),
        case(mixed(4, 4, 4, 4), positions(4, 1, 9), base=10.0),
        case(mixed(2, 3, 1, 6), positions(1, 5, 50)),
        case(mixed(2, 3, 5, 8), integers(5, high=40), base=50.0),
        *realistic(
            case(mixed(260, 1, 1, 2), positions(1, 1, 9)),
            case(mixed(1, 66, 1, 2), positions(1, 1, 9)).with_gradients(1e6),
            case(mixed(1, 1, 260, 2), positions(260, 0, 9)),
            # So far into a text, angles that were worked out in float32 are off by 0.001.
            case(huge(1, 1, 2, 128), positions(2, 8200, 9000), base=1e5).within(tolerance=3e-3),
            case(mixed(1, 1, 2, 2), positions(2, 1, 9)).after_steps(35),
            case(*turns([0, 1, 2], [0, 2, 5], [3], [0, 1, 2, 3])),
        ),
    ],
    points={"forward": 0.6, "input gradient": 0.4},
)


def heads(
    n: int, count: int, groups: int, t: int, s: int, e: int, family: Callable[..., Values] = gentle
) -> Recipe:
    return case(family(n, count, t, e), family(n, groups, s, e), mixed(n, groups, s, e))


def near(values: list[float], *shape: int) -> Values:
    """Vectors of two features, each about equal to the next of these values."""

    def draw(random: Generator) -> Array:
        vectors = np.array(values)[:, None] + random.uniform(-0.01, 0.01, (len(values), 2))
        return vectors.reshape(*shape, len(values), 2)

    return custom(draw, "giving scores in the thousands", "extreme")


attention = MultiLayerTask(
    GroupedQueryAttention,
    oracle=oracles.grouped_attention,
    cases=[
        heads(1, 1, 1, t=3, s=3, e=2),
        heads(1, 2, 1, t=2, s=2, e=3),
        heads(1, 4, 2, t=3, s=3, e=2),
        heads(2, 2, 2, t=2, s=2, e=2),
        heads(1, 2, 1, t=1, s=3, e=2),
        heads(3, 6, 2, t=4, s=7, e=5),
        # The first query's only score is far below those that are masked. A right backward pass
        # magnifies rounding, or a harmless 1e-8, a million times here.
        case(near([84.07, -84, 60], 1, 1), near([-84.07, 60, 60], 1, 1), mixed(1, 1, 3, 2)).within(
            floor=0.05
        ),
        *realistic(
            heads(260, 1, 1, t=1, s=2, e=1),
            heads(1, 66, 33, t=1, s=2, e=1).with_gradients(1e6),
            heads(1, 2, 1, t=70, s=260, e=2),
            heads(1, 2, 1, t=1, s=2, e=128, family=faint),
            case(huge(1, 2, 2, 2), huge(1, 1, 3, 2, size=2e-7), huge(1, 1, 3, 2)),
            heads(1, 2, 1, t=2, s=2, e=2).after_steps(35),
            # One layer, as a decoder uses it: either length may change while the other stays.
            case(*(x for t, s in [(2, 2), (2, 3), (1, 3)] for x in heads(1, 2, 1, t, s, 2).values)),
        ),
    ],
    points={
        "forward": 0.5,
        "q gradient": 0.2,
        "k gradient": 0.2,
        "v gradient": 0.2,
        "stability": 0.15,
    },
)


def rising(count: int) -> Values:
    """Keys that grow, so that a query's maximum changes from block to block, or never does."""
    return custom(lambda random: np.sort(random.uniform(-1.5, 1.5, (count, 2)), axis=0))


def both_ways(random: Generator) -> Array:
    return random.uniform(0.5, 1.5, (2, 2)) * [[1], [-1]]


blockwise = FunctionTask(
    blockwise_attention,
    oracle=oracles.plain_attention,
    cases=[
        case(mixed(1, 2), mixed(3, 2), mixed(3, 2), block_size=3),
        case(custom(both_ways), rising(4), mixed(4, 3), block_size=2),
        case(gentle(3, 3), gentle(3, 3), mixed(3, 3), block_size=1),
        case(gentle(2, 4), gentle(7, 4), mixed(7, 5), block_size=3),
        case(gentle(2, 3), gentle(4, 3), mixed(4, 1), block_size=16),
        case(near([84, -84]), near([-84, -84, 60, 84, 84, -60]), mixed(6, 2), block_size=2),
        case(near([-84]), near([84, 84, 84]), mixed(3, 2), block_size=2),
        *realistic(
            case(faint(2, 128), gentle(5, 128), huge(5, 2), block_size=2),
            case(gentle(2, 2), gentle(700, 2), mixed(700, 1), block_size=300),
            case(gentle(1200, 2), gentle(1200, 2), mixed(1200, 1), block_size=16).within_memory(4),
            case(gentle(64, 2), gentle(12000, 2), mixed(12000, 1), block_size=64).within_memory(2),
        ),
    ],
    points={"result": 0.5, "stability": 0.2, "memory": 0.3},
)


def appends(
    n: int, groups: int, e: int, *lengths: int, family: Callable[..., Values] = mixed
) -> list[Recipe]:
    return [call("append", family(n, groups, t, e), family(n, groups, t, e)) for t in lengths]


length = attribute("length")
cache = CallsTask(
    KVCache,
    oracle=oracles.Cache,
    cases=[
        case(*appends(1, 1, 2, 1, 1)),
        case(*appends(2, 2, 2, 2, 2, 2)),
        case(length, *appends(2, 3, 5, 4), length, *appends(2, 3, 5, 1, 2), length),
        *realistic(
            case(*appends(1, 1, 1, *[1] * 20, family=huge), length),
            case(*appends(1, 1, 1, 1, 4200, 1), length),
            case(*appends(260, 1, 1, 1, 1)),
            case(*appends(1, 66, 1, 1, 1)),
            # Twice, since only two caches can return arrays of one shape.
            *[case(*appends(1, 1, 128, 1, 1))] * 2,
        ),
    ],
    points={"append": 0.35, "length": 0.15},
)

SCRIPTS = ["naïve", "café", "Ünïcode", "привет", "мир", "你好", "世界", "🙂🙂", "👍🏽", "x²", "٣٤"]
SCRIPTS += ["it's", "2024", "a_b()", "\t", "\n\n"]


def prose(words: int, letters: str = "abcd", longest: int = 6) -> Values:
    """Made-up words, some of them frequent."""

    def draw(random: Generator) -> str:
        sizes = random.integers(2, longest + 1, 1 + words // 2)
        known = ["".join(random.choice(list(letters), size)) for size in sizes]
        return " ".join(random.choice(known, words))

    return custom(draw, f"of {words} words")


def any_script(random: Generator) -> str:
    words = random.permutation(SCRIPTS + SCRIPTS[::2])
    return "".join(" " * random.integers(1, 4) + word for word in words) + " "


unicode_text = custom(any_script, "with accents, emoji and runs of spaces")

merges = FunctionTask(
    learn_merges,
    oracle=oracles.learn_merges,
    cases=[
        case("abab", count=1),
        case("ababcabc", count=3),
        case("to to to banana", count=2),
        case("dcba", count=2),
        case("zzz,ab", count=1),
        case("aaaaa", count=3),
        case("a.a.a.bc", count=5),
        case("éé", count=2),
        case("ab", count=0),
        case("", count=2),
        case(prose(12), count=8),
        case(unicode_text, count=30),
        *realistic(
            case(prose(200, "abcdefgh"), count=70),
            case(prose(2, "abc", longest=3), count=300),
            case(custom(lambda random: "xy" * 40 + "z" * random.integers(90, 99)), count=9),
        ),
    ],
    points=0.75,
)


def tokenizing(*steps: Recipe, merges: list[Pair]) -> Recipe:
    """The ids are shuffled, as those of a published vocabulary follow no rule."""
    tokens = [bytes([byte]) for byte in range(256)] + [a + b for a, b in merges]
    vocabulary = custom(
        lambda random: [tokens[i] for i in random.permutation(len(tokens))],
        f"of {len(tokens)} tokens in random order",
    )
    if len(merges) > 4:
        return case(*steps, vocabulary=vocabulary, merges=custom(lambda _: merges, "as learned"))
    return case(*steps, vocabulary=vocabulary, merges=merges)


def round_trip(text: str | Values) -> list[Recipe]:
    return [call("encode", text), call("decode", result_of())]


_random = np.random.default_rng(0)
LEARNED = oracles.learn_merges(prose(150).draw(_random) + 3 * any_script(_random), 150)
BYTES = [bytes([byte]) for byte in range(256)]

tokenizer = CallsTask(
    Tokenizer,
    oracle=oracles.Tokenizer,
    cases=[
        tokenizing(call("encode_word", b"abc"), *round_trip("abc"), merges=[(b"a", b"b")]),
        tokenizing(
            call("encode_word", b"abc"),
            call("encode_word", b"abcbcab"),
            merges=[(b"b", b"c"), (b"a", b"b")],
        ),
        tokenizing(
            call("encode_word", b"aaaaaaa"),
            call("encode_word", b"a"),
            call("encode_word", b""),
            merges=[(b"a", b"a"), (b"aa", b"aa")],
        ),
        tokenizing(*round_trip("a. a  a"), *round_trip(""), merges=[(b"a", b"."), (b" ", b"a")]),
        tokenizing(*round_trip("é🙂"), merges=[(b"\xf0", b"\x9f")]),
        case(call("decode", [104, 195, 105, 255]), vocabulary=custom(lambda _: BYTES), merges=[]),
        *realistic(
            tokenizing(
                *round_trip(unicode_text),
                *round_trip(prose(300)),
                call("encode_word", custom(lambda r: bytes(r.choice(list(b"abcd"), 300).tolist()))),
                *[step for _ in range(8) for step in round_trip(prose(2))],
                merges=LEARNED,
            ),
            # The vocabulary has the whole word, but the merges do not lead to it.
            tokenizing(
                call("encode_word", b"abc"),
                *round_trip("\ufeffabc"),
                merges=[(b"b", b"c"), (b"a", b"b"), (b"ab", b"c")],
            ),
        ),
    ],
    points={"encode_word": 0.5, "encode": 0.25, "decode": 0.25},
)


def logits_of(*chances: float, offset: float = 0.0, tail: int = 0) -> Values:
    """Fixed chances keep every cut far from a tie. `tail` adds that many unlikely tokens."""

    def draw(random: Generator) -> Array:
        logits = np.concatenate([np.log(chances), random.uniform(-9.5, -9, tail)])
        # The likeliest never comes first, where its rank would be its id.
        shuffled = random.permutation(logits[1:])
        return np.insert(shuffled, random.integers(1, len(logits)), logits[0]) + offset

    return custom(draw, f"around {offset:g}" if offset else "")


sampler = SamplerTask(
    sample_token,
    oracle=oracles.chances,
    generator="rng",
    draws=1500,
    cases=[
        case(logits_of(0.5, 0.3, 0.2), temperature=0.0),
        case(logits_of(0.7, 0.2, 0.1)),
        case(logits_of(0.6, 0.3, 0.1, offset=2000), temperature=0.5, top_k=5),
        case(logits_of(0.4, 0.35, 0.25), top_k=1),
        case(logits_of(0.6, 0.3, 0.1), top_p=0.2),
        # Two tokens are left. Any other order of the three steps leaves one or three.
        case(logits_of(0.5, 0.2, 0.12, 0.1, 0.08), temperature=2.0, top_k=3, top_p=0.57),
        *realistic(
            case(logits_of(0.5, 0.25, 0.15, tail=300), top_k=290, top_p=0.8),
            case(logits_of(0.51, 0.49), temperature=0.01),
        ),
    ],
    points=1,
)


def frozen(rows: int, columns: int) -> Array:
    return np.sin(1 + np.arange(rows * columns) ** 2.0).reshape(rows, columns)


lora = LayerTask(
    LoRA,
    oracle=oracles.lora,
    cases=[
        case(mixed(1, 2), weights=frozen(2, 3), rank=1),
        case(mixed(3, 3, 3), weights=frozen(3, 3), rank=3, alpha=6.0),
        case(mixed(3, 6, 4), mixed(1, 6, 4), weights=frozen(4, 5), rank=2, alpha=3.0),
        case(mixed(2, 3), weights=frozen(3, 4), rank=2).with_parameters(up=fixed(np.zeros((2, 4)))),
        *realistic(
            case(mixed(520, 2), weights=frozen(2, 2), rank=1),
            case(mixed(1, 260, 2), weights=frozen(2, 2), rank=1),
            case(huge(1, 70), weights=frozen(70, 66), rank=2, alpha=16.0),
            long_run(mixed(2, 3), weights=frozen(3, 2), rank=2),
            case(mixed(2, 2), weights=frozen(2, 2), rank=1, alpha=0.0),
        ),
    ],
    points={"forward": 0.25, "input gradient": 0.25, "parameter gradients": 0.25},
)


def tiny_model(
    *steps: Recipe,
    blocks: int = 1,
    heads: int = 1,
    groups: int = 1,
    e: int = 4,
    d: int = 4,
    vocabulary: int = 7,
    logit_size: float = 1.0,
    **settings: float,
) -> Recipe:
    def draw(random: Generator) -> Weights:
        def matrix(rows: int, columns: int) -> Array:
            return random.normal(0, rows**-0.5, (rows, columns))

        def block() -> dict[str, Array]:
            return {
                "attention_norm": random.uniform(0.5, 1.5, d),
                "query": matrix(d, heads * e),
                "key": matrix(d, groups * e),
                "value": matrix(d, groups * e),
                "output": matrix(heads * e, d),
                "feed_forward_norm": random.uniform(0.5, 1.5, d),
                "gate": matrix(d, 3),
                "up": matrix(d, 3),
                "down": matrix(3, d),
            }

        return Weights(
            embedding=random.normal(size=(vocabulary, d)),
            blocks=[block() for _ in range(blocks)],
            final_norm=random.uniform(0.5, 1.5, d),
            unembedding=logit_size * matrix(d, vocabulary),
        )

    note = f"with blocks={blocks}, d={d}, groups={groups}, head_size={e}"
    # Errors add up over a model's depth, so a part's own tolerance would be too strict.
    loosened = [step.within(tolerance=1e-4) for step in steps]
    return case(*loosened, weights=custom(draw, note), heads=heads, **settings)


def feed(count: int) -> Recipe:
    """Neighbouring tokens differ, or their order could not matter."""
    return call("feed", custom(lambda random: np.cumsum(random.integers(1, 7, count)) % 7))


def later(*counts: int) -> list[Recipe]:
    return [feed(count).counts_as("token by token") for count in counts]


decoder = CallsTask(
    Decoder,
    oracle=oracles.Decoder,
    cases=[
        tiny_model(feed(1)),
        tiny_model(feed(3)),
        tiny_model(feed(4), blocks=2, heads=4, groups=4, eps=0.1),
        tiny_model(feed(2), *later(1, 1)),
        tiny_model(feed(5), *later(1, 3), blocks=3, heads=6, groups=2, d=10, base=50.0),
        *realistic(
            tiny_model(feed(260), *later(*[1] * 10), heads=2, e=2),
            tiny_model(feed(2), *later(1), blocks=66, e=2, d=3, eps=1.0),
            tiny_model(feed(2), *later(1), d=66, e=2, vocabulary=9, logit_size=1e4),
        ),
    ],
    points={"feed": 0.6, "token by token": 0.4},
    needs=["RMSNorm", "SwiGLU", "RotaryEmbedding", "GroupedQueryAttention", "KVCache"],
)

layers = [rms_norm, swiglu, rotary, attention, blockwise, cache]
assignment = Assignment([*layers, decoder, merges, tokenizer, sampler, lora], order=12)
