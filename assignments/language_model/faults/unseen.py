"""Synthetic: a right solution written from the handout alone, for testing the fault localiser."""

import argparse
import json
import math
import re
import sys
import traceback
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TypedDict

import numpy as np

from interface import Array, Layer, MultiLayer, Shape, he_initializer, read_only

Pair = tuple[bytes, bytes]


def as_rows(signal):
    """Every position of every sample becomes one row."""
    return signal.reshape(-1, signal.shape[-1])


def logistic(signal):
    return 0.5 + 0.5 * np.tanh(0.5 * signal)


class RMSNorm(Layer):
    """Divide each vector along the last axis by its root mean square, then scale it."""

    def __init__(self, eps: float = 1e-5, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.eps = eps

    def build(self, *args: Any, **kwargs: Any) -> None:
        """Create `gamma` (d,) and its gradient."""
        super().build(*args, **kwargs)
        self.gamma, self.gamma_grad = self.add_parameter("gamma", self.input_shape[-1:], np.ones)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ..., d) to outputs of the same shape."""
        power = np.square(inputs).mean(axis=-1, keepdims=True)
        self.inv_rms = (power + self.eps) ** -0.5
        self.unit = inputs * self.inv_rms
        return self.unit * self.gamma

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, ..., d), set `gamma_grad` and return dLoss/dInputs."""
        self.gamma_grad = as_rows(grad_outputs * self.unit).sum(axis=0)
        d_unit = grad_outputs * self.gamma
        radial = (d_unit * self.unit).mean(axis=-1, keepdims=True)
        return (d_unit - radial * self.unit) * self.inv_rms


class SwiGLU(Layer):
    """A feed-forward network in which one projection of the input gates another."""

    def __init__(self, hidden: int, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.hidden = hidden

    def build(self, *args: Any, **kwargs: Any) -> None:
        """Create `gate_weights` and `up_weights` (d, hidden), and `down_weights` (hidden, d)."""
        super().build(*args, **kwargs)
        features = self.input_shape[-1]

        def matrix(name: str, rows: int, columns: int) -> tuple[Array, Array]:
            return self.add_parameter(name, (rows, columns), he_initializer(rows))

        self.gate_weights, self.gate_weights_grad = matrix("gate_weights", features, self.hidden)
        self.up_weights, self.up_weights_grad = matrix("up_weights", features, self.hidden)
        self.down_weights, self.down_weights_grad = matrix("down_weights", self.hidden, features)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ..., d) to outputs of the same shape. Gate scores may reach 1e4."""
        tap = SimpleNamespace(x=as_rows(inputs))
        tap.gate = tap.x @ self.gate_weights
        tap.up = tap.x @ self.up_weights
        tap.sig = logistic(tap.gate)
        tap.silu = tap.gate * tap.sig
        tap.mixed = tap.silu * tap.up
        self.tap = tap
        return (tap.mixed @ self.down_weights).reshape(inputs.shape)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs (n, ..., d), set the three gradients and return dLoss/dInputs."""
        tap, g = self.tap, as_rows(grad_outputs)
        self.down_weights_grad = tap.mixed.T @ g
        d_mixed = g @ self.down_weights.T
        d_up = d_mixed * tap.silu
        d_gate = d_mixed * tap.up
        d_gate *= tap.sig + tap.silu * (1 - tap.sig)
        self.gate_weights_grad = tap.x.T @ d_gate
        self.up_weights_grad = tap.x.T @ d_up
        d_x = d_gate @ self.gate_weights.T
        d_x += d_up @ self.up_weights.T
        return d_x.reshape(grad_outputs.shape)


class RotaryEmbedding(MultiLayer):
    """Turn the features i and i + e/2 of each vector by an angle that grows with its position."""

    def __init__(self, base: float = 10000.0) -> None:
        super().__init__()
        self.base = base

    def forward_impl(self, inputs: Array, positions: Array) -> Array:
        """Map inputs (n, heads, t, e) at integer positions (t,) to outputs (n, heads, t, e)."""
        # A pair is a complex number, and turning it is a product with a phasor.
        half = inputs.shape[-1] // 2
        omega = self.base ** (-np.arange(half) / half)
        self.phasor = np.exp(1j * np.outer(positions, omega))
        turned = (inputs[..., :half] + 1j * inputs[..., half:]) * self.phasor
        return np.concatenate([turned.real, turned.imag], axis=-1).astype(inputs.dtype)

    def backward_impl(self, grad_outputs: Array) -> tuple[Array, None]:
        """Given dLoss/dOutputs, return (dLoss/dInputs, None): positions have no gradient."""
        re_part, im_part = np.split(grad_outputs, 2, axis=-1)
        back = (re_part + 1j * im_part) * self.phasor.conj()
        return np.concatenate([back.real, back.imag], axis=-1), None


class GroupedQueryAttention(MultiLayer):
    """Causal attention in which neighbouring query heads share one head of keys and values."""

    def forward_impl(self, q: Array, k: Array, v: Array) -> Array:
        """Map q (n, heads, t, e), and k and v (n, groups, s, e), to outputs (n, heads, t, e).

        The queries are those of the last t of the s positions. Scores may be as large as 1e4.
        """
        t, e = q.shape[2:]
        s = k.shape[2]
        self.share = q.shape[1] // k.shape[1]
        self.k_all = np.repeat(k, self.share, axis=1)
        self.v_all = np.repeat(v, self.share, axis=1)
        visible = np.tri(t, s, s - t, dtype=bool)
        level = np.where(visible, q @ self.k_all.swapaxes(2, 3) / math.sqrt(e), -np.inf)
        gain = np.exp(level - level.max(axis=-1, keepdims=True))
        self.gain = gain / gain.sum(axis=-1, keepdims=True)
        return self.gain @ self.v_all

    def backward_impl(self, grad_outputs: Array) -> tuple[Array, ...]:
        """Given dLoss/dOutputs (n, heads, t, e), return the gradients of q, k and v."""
        q, k, _ = self.forward_inputs
        n, groups, s, e = k.shape

        def mix_down(per_head):
            return per_head.reshape(n, groups, self.share, s, e).sum(axis=2)

        d_gain = grad_outputs @ self.v_all.swapaxes(2, 3)
        offset = (d_gain * self.gain).sum(axis=-1, keepdims=True)
        d_level = self.gain * (d_gain - offset) / math.sqrt(e)
        d_k = mix_down(d_level.swapaxes(2, 3) @ q)
        d_v = mix_down(self.gain.swapaxes(2, 3) @ grad_outputs)
        return d_level @ self.k_all, d_k, d_v


def blockwise_attention(q: Array, k: Array, v: Array, block_size: int) -> Array:
    """Unmasked attention of q (t, e) over k (s, e) and v (s, f), giving (t, f).

    It never holds the scores of more than `block_size` keys. Scores may be as large as 1e4.
    """
    peak = np.full((len(q), 1), -np.inf)
    mass = np.zeros((len(q), 1))
    acc = np.zeros((len(q), v.shape[1]))
    for lo in range(0, len(k), block_size):
        frame = slice(lo, lo + block_size)
        level = q @ k[frame].T / math.sqrt(q.shape[1])
        new_peak = np.maximum(peak, level.max(axis=1, keepdims=True))
        decay = np.exp(peak - new_peak)
        gain = np.exp(level - new_peak)
        mass = decay * mass + gain.sum(axis=1, keepdims=True)
        acc = decay * acc + gain @ v[frame]
        peak = new_peak
    return acc / mass


class KVCache:
    """The keys and values of all positions so far. `length` says how many positions that is."""

    length: int

    def __init__(self) -> None:
        """Start empty."""
        self.k_chunks, self.v_chunks = [], []
        self.length = 0

    def append(self, keys: Array, values: Array) -> tuple[Array, Array]:
        """Add keys and values (n, groups, t, e), and return all so far, (n, groups, length, e)."""
        self.k_chunks.append(keys.copy())
        self.v_chunks.append(values.copy())
        self.length += keys.shape[2]
        return np.concatenate(self.k_chunks, axis=2), np.concatenate(self.v_chunks, axis=2)


def split_words(text: str) -> list[str]:
    """Given: cut text as GPT-2 does. "It's 42!" becomes "It", "'s", " 42" and "!"."""
    # Python's patterns know no Unicode categories, so an ASCII character stands in for each other.
    stand_ins = {"L": "a", "N": "0", "Z": "\t"}
    outline = "".join(
        c if c.isascii() else stand_ins.get(unicodedata.category(c)[0], "!")
        for c in text.replace("\N{NEXT LINE}", "\n")
    )
    word = r"'(?:s|t|re|ve|m|ll|d)| ?[A-Za-z]+| ?\d+| ?[^\sA-Za-z\d]+|\s+(?!\S)|\s+"
    return [text[found.start() : found.end()] for found in re.finditer(word, outline, re.ASCII)]


def single_bytes(raw):
    return [raw[i : i + 1] for i in range(len(raw))]


def fuse(tokens, pair):
    fused, pos = [], 0
    while pos < len(tokens):
        if tuple(tokens[pos : pos + 2]) == pair:
            fused.append(pair[0] + pair[1])
            pos += 2
        else:
            fused.append(tokens[pos])
            pos += 1
    return fused


def learn_merges(text: str, count: int) -> list[Pair]:
    """The first `count` merges of byte-pair encoding, or fewer if no pair is left."""
    words = [single_bytes(w.encode("utf-8")) for w in split_words(text)]
    learned = []
    while len(learned) < count:
        histogram = Counter(p for w in words for p in pairwise(w))
        if not histogram:
            break
        winner = min(histogram, key=lambda p: (-histogram[p], p))
        learned.append(winner)
        words = [fuse(w, winner) for w in words]
    return learned


class Tokenizer:
    """Text to ids and back. A token's id is its place in `vocabulary`, which has every byte."""

    def __init__(self, vocabulary: list[bytes], merges: list[Pair]) -> None:
        self.vocabulary = vocabulary
        self.ids = {token: index for index, token in enumerate(vocabulary)}
        self.ranks = {(first, second): rank for rank, (first, second) in enumerate(merges)}

    def encode_word(self, word: bytes) -> list[int]:
        """The ids of one word's tokens, after all the merges that apply."""
        tokens = single_bytes(word)
        while known := [p for p in pairwise(tokens) if p in self.ranks]:
            tokens = fuse(tokens, min(known, key=self.ranks.get))
        return [self.ids[token] for token in tokens]

    def encode(self, text: str) -> list[int]:
        """The ids of any text."""
        stream = []
        for word in split_words(text):
            stream.extend(self.encode_word(word.encode("utf-8")))
        return stream

    def decode(self, ids: list[int]) -> str:
        """The text of any ids, with U+FFFD for bytes that are not valid UTF-8."""
        raw = b"".join(self.vocabulary[i] for i in ids)
        return raw.decode("utf-8", errors="replace")


def sample_token(
    logits: Array,
    rng: np.random.Generator,
    temperature: float = 1.0,
    top_k: int | None = None,
    top_p: float = 1.0,
) -> int:
    """Draw one id from logits (vocabulary,). At temperature 0, take the likeliest."""
    if temperature == 0:
        return int(np.argmax(logits))
    ranking = np.argsort(-logits)[:top_k]
    level = logits[ranking].astype(float) / temperature
    chance = np.exp(level - level[0])
    chance /= chance.sum()
    ahead = np.cumsum(chance) - chance
    alive = ahead < top_p
    alive[0] = True
    ranking, chance = ranking[alive], chance[alive]
    return int(rng.choice(ranking, p=chance / chance.sum()))


class LoRA(Layer):
    """A frozen matrix `weights` (d, units), and beside it a trainable one of low rank."""

    def __init__(
        self, weights: Array, rank: int, alpha: float = 1.0, *args: Any, **kwargs: Any
    ) -> None:
        super().__init__(*args, **kwargs)
        self.weights, self.rank, self.alpha = read_only(weights), rank, alpha

    def build(self, *args: Any, **kwargs: Any) -> None:
        """Create `down` (d, rank) and `up` (rank, units). `weights` is not a parameter."""
        super().build(*args, **kwargs)
        features, units = self.weights.shape
        random = he_initializer(features)
        self.down, self.down_grad = self.add_parameter("down", (features, self.rank), random)
        self.up, self.up_grad = self.add_parameter("up", (self.rank, units), np.zeros)
        self.output_shape = (*self.input_shape[:-1], units)

    def forward_impl(self, inputs: Array) -> Array:
        """Map inputs (n, ..., d) to outputs (n, ..., units)."""
        self.narrow = inputs @ self.down
        return inputs @ self.weights + self.alpha / self.rank * (self.narrow @ self.up)

    def backward_impl(self, grad_outputs: Array) -> Array:
        """Given dLoss/dOutputs, set `down_grad` and `up_grad`, and return dLoss/dInputs."""
        scaled = grad_outputs * (self.alpha / self.rank)
        d_narrow = scaled @ self.up.T
        self.up_grad = as_rows(self.narrow).T @ as_rows(scaled)
        self.down_grad = as_rows(self.forward_inputs).T @ as_rows(d_narrow)
        return grad_outputs @ self.weights.T + d_narrow @ self.down.T


class Weights(TypedDict):
    """A decoder's numbers. Matrices are (in, out), and `Block` reads each entry of `blocks`."""

    embedding: Array
    blocks: list[dict[str, Array]]
    final_norm: Array
    unembedding: Array


def _ready(layer: Any, *input_shapes: Shape, **parameters: Array) -> Any:
    """Build a layer for forward passes of any length, with these parameters."""
    no_training = SimpleNamespace(get_parameter_updater=lambda shape: None)
    if isinstance(layer, MultiLayer):
        layer.build(no_training, *input_shapes)  # type: ignore[arg-type]
    else:
        layer.build(no_training, SimpleNamespace(output_shape=input_shapes[0]))
    for name, value in parameters.items():
        setattr(layer, name, value)
        setattr(layer, f"{name}_grad", None)  # Gradients would double a large model's memory.
    layer.guarded = False
    return layer


class Block:
    """Given: the parts of one of a decoder's blocks, loaded and ready for `forward`."""

    def __init__(self, weights: dict[str, Array], heads: int, base: float, eps: float) -> None:
        self.query_weights, self.key_weights = weights["query"], weights["key"]
        self.value_weights, self.output_weights = weights["value"], weights["output"]
        self.head_size = self.query_weights.shape[1] // heads
        self.heads, self.groups = heads, self.key_weights.shape[1] // self.head_size
        features, hidden = weights["gate"].shape
        x, q, k = (1, features), (heads, 1, self.head_size), (self.groups, 1, self.head_size)
        self.attention_norm = _ready(RMSNorm(eps), x, gamma=weights["attention_norm"])
        self.rotary = _ready(RotaryEmbedding(base), q, ())
        self.cache = KVCache()
        self.attention = _ready(GroupedQueryAttention(), q, k, k)
        self.feed_forward_norm = _ready(RMSNorm(eps), x, gamma=weights["feed_forward_norm"])
        matrices = {f"{name}_weights": weights[name] for name in ("gate", "up", "down")}
        self.feed_forward = _ready(SwiGLU(hidden), x, **matrices)


class Decoder:
    """A Llama-style language model, which reads one text and remembers what it has read."""

    def __init__(
        self, weights: Weights, heads: int, base: float = 10000.0, eps: float = 1e-5
    ) -> None:
        self.embedding, self.unembedding = weights["embedding"], weights["unembedding"]
        self.blocks = [Block(block, heads, base, eps) for block in weights["blocks"]]
        features = self.embedding.shape[1]
        self.final_norm = _ready(RMSNorm(eps), (1, features), gamma=weights["final_norm"])

    def forget(self) -> None:
        """Start a new text."""
        for block in self.blocks:
            block.cache = KVCache()

    def feed(self, tokens: Array) -> Array:
        """Read the text's next tokens (t,), and return the logits (t, vocabulary) after each."""
        t = len(tokens)
        bus = self.embedding[tokens][None]

        def demux(signal, channels):
            return signal.reshape(1, t, channels, -1).swapaxes(1, 2)

        for block in self.blocks:
            clock = block.cache.length + np.arange(t)
            normed = block.attention_norm.forward(bus)
            q = block.rotary.forward(demux(normed @ block.query_weights, block.heads), clock)
            k = block.rotary.forward(demux(normed @ block.key_weights, block.groups), clock)
            v = demux(normed @ block.value_weights, block.groups)
            k, v = block.cache.append(k, v)
            heard = block.attention.forward(q, k, v)
            heard = heard.swapaxes(1, 2).reshape(1, t, -1)
            bus = bus + heard @ block.output_weights
            normed = block.feed_forward_norm.forward(bus)
            bus = bus + block.feed_forward.forward(normed)
        return self.final_norm.forward(bus)[0] @ self.unembedding


# The finale. Everything from here on is given: it runs a published model on the parts above.

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
Json = dict[str, Any]


class CannotRun(Exception):
    """Why a model cannot be run, in words for the person who asked for it."""


def _read_json(path: Path) -> Json:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise CannotRun(f"{path.name} is damaged: {error}") from None


def _optional_json(path: Path) -> Json:
    return _read_json(path) if path.exists() else {}


def _require(file: str, settings: Json, **supported: list[Any]) -> None:
    """Refuse a setting that would change the results. None stands for one that is left out."""
    for name, values in supported.items():
        if (found := settings.get(name)) not in values:
            raise CannotRun(f"{file} has {name} = {found!r:.80}, which is not supported.")


def _fetch(model: str, patterns: list[str]) -> Path:
    """The model's folder: the one that is named, or else the hub's copy of these files."""
    if (folder := Path(model).expanduser()).is_dir():
        return folder
    if folder.exists() or not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", model):
        raise CannotRun(f"It is neither a folder nor a name such as {DEFAULT_MODEL}.")
    try:
        from huggingface_hub import snapshot_download
    except ImportError:
        raise CannotRun("To download it, first run: pip install huggingface_hub") from None
    try:
        return Path(snapshot_download(model, allow_patterns=patterns))
    except Exception as error:  # The client passes on the errors of whichever library it uses.
        reason = str(error).strip().partition("\n")[0]
        raise CannotRun(f"There is no such folder, and the download failed: {reason}") from None


def read_safetensors(path: Path) -> Iterator[tuple[str, Array]]:
    """Each array in float32. The file is a header's length, that header, and the raw numbers."""
    types, size = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}, path.stat().st_size
    with path.open("rb") as file:
        start = 8 + int.from_bytes(file.read(8), "little")
        if start > size:
            raise CannotRun(f"{path.name} is cut short, or is not a safetensors file.")
        header = json.loads(file.read(start - 8))
        header.pop("__metadata__", None)
        for name, entry in header.items():
            _require(f"{name} in {path.name}", entry, dtype=[*types])
            begin, end = entry["data_offsets"]
            if start + end > size:
                raise CannotRun(f"{path.name} is cut short. Download it again.")
            file.seek(start + begin)
            array = np.frombuffer(file.read(end - begin), types[entry["dtype"]])
            if entry["dtype"] == "BF16":  # NumPy lacks bfloat16, which is a float32's upper half.
                array = np.left_shift(array, 16, dtype=np.uint32).view(np.float32)
            yield name, array.astype(np.float32, copy=False).reshape(entry["shape"])


def read_config(folder: Path) -> Json:
    """config.json with its defaults filled in, if it describes a model that `Decoder` can be."""
    config = _read_json(folder / "config.json")
    off = [None, False]
    _require(
        "config.json", config, model_type=["llama"], hidden_act=[None, "silu", "swish"],
        attention_bias=off, mlp_bias=off, rope_interleaved=off, quantization_config=[None],
        sliding_window=[None], partial_rotary_factor=[None, 1], auto_map=[None],
    )  # fmt: skip
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    plain = [None, "default"]
    _require("config.json", rope, rope_type=plain, type=plain, partial_rotary_factor=[None, 1])
    heads = config["num_attention_heads"]
    defaults = {
        "num_key_value_heads": heads,
        "head_dim": config["hidden_size"] // heads,
        "rms_norm_eps": 1e-6,
        "rope_theta": 10000.0,
        "max_position_embeddings": 2048,
    }
    return defaults | {name: value for name, value in (config | rope).items() if value is not None}


def read_weights(folder: Path, config: Json) -> Weights:
    """The published arrays under our names. Each must be used, and have the shape expected."""
    files, index = {"model.safetensors"}, folder / "model.safetensors.index.json"
    if index.exists() and not (folder / "model.safetensors").exists():
        files = set(_read_json(index)["weight_map"].values())
    arrays = {name: array for file in files for name, array in read_safetensors(folder / file)}

    def take(name: str, *shape: int) -> Array:
        """Published matrices are (out, in). Transposing one copies nothing."""
        if (array := arrays.pop(f"{name}.weight", None)) is None:
            raise CannotRun(f"The weights lack {name}.weight.")
        if array.shape != shape[::-1]:
            raise CannotRun(f"{name} is {array.shape}, but config.json implies {shape[::-1]}.")
        return array.T

    d, hidden, size = config["hidden_size"], config["intermediate_size"], config["vocab_size"]
    wide = config["num_attention_heads"] * config["head_dim"]
    narrow = config["num_key_value_heads"] * config["head_dim"]
    blocks = [
        {
            "attention_norm": take(f"{layer}.input_layernorm", d),
            "query": take(f"{layer}.self_attn.q_proj", d, wide),
            "key": take(f"{layer}.self_attn.k_proj", d, narrow),
            "value": take(f"{layer}.self_attn.v_proj", d, narrow),
            "output": take(f"{layer}.self_attn.o_proj", wide, d),
            "feed_forward_norm": take(f"{layer}.post_attention_layernorm", d),
            "gate": take(f"{layer}.mlp.gate_proj", d, hidden),
            "up": take(f"{layer}.mlp.up_proj", d, hidden),
            "down": take(f"{layer}.mlp.down_proj", hidden, d),
        }
        for layer in (f"model.layers.{i}" for i in range(config["num_hidden_layers"]))
    ]
    table, final_norm = take("model.embed_tokens", d, size), take("model.norm", d)
    is_tied = config.get("tie_word_embeddings") and "lm_head.weight" not in arrays
    unembedding = table if is_tied else take("lm_head", d, size)
    # Older files also store the rotary frequencies, which follow from the base.
    if unused := [name for name in arrays if not name.endswith("rotary_emb.inv_freq")]:
        raise CannotRun(f"The weights include {min(unused)}, for which Decoder has no place.")
    return Weights(embedding=table.T, blocks=blocks, final_norm=final_norm, unembedding=unembedding)


def _steps(stage: Json | None, key: str) -> list[Json]:
    """A stage of tokenizer.json is missing, or one step, or a sequence of steps under `key`."""
    return [] if stage is None else stage.get(key, [stage])


def _byte_spellings() -> dict[str, int]:
    """tokenizer.json spells a printable byte as itself, and the others as letters from Ā on."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in printable]
    return {chr(b): b for b in printable} | {chr(256 + i): b for i, b in enumerate(others)}


class PublishedTokenizer:
    """A `Tokenizer` with a tokenizer.json's tables, special tokens and way of cutting text."""

    def __init__(self, described: Json, size: int) -> None:
        model, added = described["model"], described.get("added_tokens", [])
        self._check(described)
        self.cuts_digits = len(_steps(described["pre_tokenizer"], "pretokenizers")) == 2
        self.special = {token["content"]: token["id"] for token in added}
        # Tokens that are matched in the raw text go first, and of two at one place the longer.
        self.special_rounds = [
            sorted((t["content"] for t in added if t["normalized"] == late), key=len, reverse=True)
            for late in (False, True)
        ]
        self.before, self.after = self._frame(described)
        if (highest := max([*model["vocab"].values(), *self.special.values()])) >= size:
            raise CannotRun(f"tokenizer.json has the id {highest}, but the model only {size} ids.")
        spellings = _byte_spellings()

        def spelled(token: str) -> bytes:
            return bytes(spellings[character] for character in token)

        vocabulary = [b""] * size
        for token, index in (model["vocab"] | self.special).items():
            is_spelled = token in model["vocab"] and set(token) <= spellings.keys()
            vocabulary[index] = spelled(token) if is_spelled else token.encode()
        # A model may have no token for bytes that it never saw. Its own tokenizer drops them too.
        self.dropped = bytes(b for letter, b in spellings.items() if letter not in model["vocab"])
        if self.dropped:
            _require("tokenizer.json", model, unk_token=[None])
        vocabulary += [bytes([byte]) for byte in self.dropped]
        pairs = (pair.split(" ") if isinstance(pair, str) else pair for pair in model["merges"])
        self.tokenizer = Tokenizer(vocabulary, [(spelled(a), spelled(b)) for a, b in pairs])

    @staticmethod
    def _check(described: Json) -> None:
        file, off = "tokenizer.json", [None, False, ""]
        _require(
            file, described["model"], type=["BPE", None], byte_fallback=off, ignore_merges=off,
            dropout=off, continuing_subword_prefix=off, end_of_word_suffix=off,
        )  # fmt: skip
        steps = _steps(described["pre_tokenizer"], "pretokenizers")
        stages = {
            "normalizer": [step["type"] for step in _steps(described["normalizer"], "normalizers")],
            "pre_tokenizer": [step["type"] for step in steps],
        }
        _require(
            file, stages, normalizer=[[]], pre_tokenizer=[["ByteLevel"], ["Digits", "ByteLevel"]]
        )
        for step in steps:
            on = [None, True]
            _require(file, step, individual_digits=on, use_regex=on, add_prefix_space=off)
        for token in described.get("added_tokens", []):
            _require(file, token, lstrip=off, rstrip=off, single_word=off)

    @staticmethod
    def _frame(described: Json) -> tuple[list[int], list[int]]:
        """The ids that go before and after a prompt, such as one for "a text begins"."""
        before: list[int] = []
        after: list[int] = []
        for step in _steps(described.get("post_processor"), "processors"):
            _require("tokenizer.json", step, type=["ByteLevel", "TemplateProcessing"])
            side = before
            for piece in step.get("single", []):
                if "Sequence" in piece:
                    side = after
                else:
                    side += step["special_tokens"][piece["SpecialToken"]["id"]]["ids"]
        return before, after

    def encode(self, text: str) -> list[int]:
        ids = []
        for piece in self._cut_at_special(text):
            if piece in self.special:
                ids.append(self.special[piece])
                continue
            for word in self._words(piece):
                ids += self.tokenizer.encode_word(word.encode().translate(None, self.dropped))
        return ids

    def _cut_at_special(self, text: str) -> list[str]:
        pieces = [text]
        for tokens in filter(None, self.special_rounds):
            cut = re.compile(f"({'|'.join(map(re.escape, tokens))})").split
            pieces = [part for p in pieces for part in ([p] if p in self.special else cut(p))]
        return pieces

    def _words(self, text: str) -> list[str]:
        digits = [i for i, c in enumerate(text) if unicodedata.category(c).startswith("N")]
        cuts = [i + side for i in digits for side in (0, 1)] if self.cuts_digits else []
        pieces = (text[start:end] for start, end in pairwise([0, *cuts, len(text)]))
        return [word for piece in pieces for word in split_words(piece)]

    def stream(self, ids: Iterable[int]) -> Iterator[str]:
        """Text as soon as it is whole: a character may be spread over several tokens."""
        waiting: list[int] = []
        for index in ids:
            waiting.append(index)
            if not (text := self.tokenizer.decode(waiting)).endswith("\N{REPLACEMENT CHARACTER}"):
                yield text
                waiting = []
        yield self.tokenizer.decode(waiting)


@dataclass
class Sampling:
    """At most how many tokens to write, and how to choose them."""

    tokens: int
    temperature: float = 0.0
    top_k: int = 50
    top_p: float = 0.9
    seed: int | None = None


class PublishedModel:
    """A Llama-style model from a folder or from the Hugging Face hub."""

    def __init__(self, model: str = DEFAULT_MODEL) -> None:
        try:
            self._load(model)
        except OSError as error:
            raise CannotRun(f"{error.filename} cannot be read: {error.strerror}.") from None
        except (LookupError, TypeError, ValueError, AttributeError, ZeroDivisionError) as error:
            raise CannotRun(f"Its files are damaged, or of another kind: {error!r:.200}") from None
        config = self.config
        self.decoder = Decoder(
            self.weights,
            config["num_attention_heads"],
            config["rope_theta"],
            config["rms_norm_eps"],
        )
        self.read: list[int] = []  # The tokens that are in the decoder's caches.

    def _load(self, model: str) -> None:
        # The small files come first, so that a model is refused before its weights are fetched.
        folder = _fetch(model, ["*config.json", "tokenizer.json", "chat_template.jinja"])
        self.config = read_config(folder)
        described = _read_json(folder / "tokenizer.json")
        self.tokenizer = PublishedTokenizer(described, self.config["vocab_size"])
        settings = _optional_json(folder / "tokenizer_config.json")
        _require("tokenizer_config.json", settings, add_prefix_space=[None, False])
        if not self.tokenizer.before:
            _require("tokenizer_config.json", settings, add_bos_token=[None, False])
        self.named_tokens = {
            name: token["content"] if isinstance(token, dict) else token
            for name, token in settings.items()
            if name in ("bos_token", "eos_token", "pad_token", "unk_token") and token
        }
        self.template = settings.get("chat_template", "")
        if (path := folder / "chat_template.jinja").exists():
            self.template = path.read_text(encoding="utf-8")
        ends = (self.config | _optional_json(folder / "generation_config.json")).get("eos_token_id")
        self.ends = ends if isinstance(ends, list) else [ends]
        self.weights = read_weights(_fetch(model, ["model*.safetensors*"]), self.config)

    def forget(self) -> None:
        self.decoder.forget()
        self.read = []

    def next_logits(self, ids: list[int]) -> Array:
        """The logits after this whole text. Only what the decoder has not yet read is fed."""
        if len(ids) > (most := self.config["max_position_embeddings"]):
            raise CannotRun(f"The text has {len(ids)} tokens, and the model reads at most {most}.")
        if len(ids) <= len(self.read) or ids[: len(self.read)] != self.read:
            self.forget()
        # In pieces, since every token that is fed costs a row of logits and of scores.
        for start in range(len(self.read), len(ids), 128):
            logits = self.decoder.feed(np.array(ids[start : start + 128]))
        self.read = list(ids)
        if not np.isfinite(logits[-1]).all():
            raise CannotRun("Its logits hold NaN or infinity.")
        return logits[-1]

    def generate(self, ids: list[int], how: Sampling) -> Iterator[int]:
        """The ids that follow these, until the model ends its text."""
        ids, rng = list(ids), np.random.default_rng(how.seed)
        for _ in range(how.tokens):
            token = sample_token(self.next_logits(ids), rng, how.temperature, how.top_k, how.top_p)
            if token in self.ends:
                return
            ids.append(token)
            yield token

    def continue_text(self, prompt: str, how: Sampling) -> Iterator[str]:
        ids = [*self.tokenizer.before, *self.tokenizer.encode(prompt), *self.tokenizer.after]
        if not ids:
            raise CannotRun("The prompt is empty.")
        return self.tokenizer.stream(self.generate(ids, how))

    def reply(self, messages: list[dict[str, str]], how: Sampling) -> Iterator[str]:
        """A conversation is one text, laid out as the model saw conversations in training."""
        from jinja2.sandbox import ImmutableSandboxedEnvironment

        try:
            jinja = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
            template = jinja.from_string(self.template, self.named_tokens)
            text = template.render(messages=messages, add_generation_prompt=True)
        except Exception as error:  # A template is a program, and may raise anything.
            raise CannotRun(f"Its chat template fails ({error}). Use --prompt.") from None
        return self.tokenizer.stream(self.generate(self.tokenizer.encode(text), how))


def _rehearse() -> None:
    """Use each part once, so that an unfinished one is found before anything is downloaded."""
    vector, matrix = np.ones(2, np.float32), np.ones((2, 2), np.float32)
    block: dict[str, Array] = {"attention_norm": vector, "feed_forward_norm": vector}
    block |= dict.fromkeys(["query", "key", "value", "output", "gate", "up", "down"], matrix)
    weights = Weights(embedding=matrix, blocks=[block], final_norm=vector, unembedding=matrix)
    tokenizer = Tokenizer([bytes([byte]) for byte in range(256)], [])
    logits = Decoder(weights, heads=1).feed(np.array(tokenizer.encode_word(b"\0")))
    tokenizer.decode([sample_token(logits[-1], np.random.default_rng())])
    if logits.dtype != np.float32:
        print(f"A part turns float32 into {logits.dtype}, so this will be slow.", file=sys.stderr)


def _show(pieces: Iterable[str]) -> str:
    """Print text as it comes, and return all of it."""
    text = ""
    for piece in pieces:
        print(piece, end="", flush=True)
        text += piece
    print()
    return text


def chat(model: PublishedModel, how: Sampling) -> None:
    if not model.template:
        raise CannotRun("It has no chat template. Give it a text to continue, with --prompt.")
    print("Say something. An empty line ends the conversation.")
    messages = []
    while said := input("\nYou: ").strip():
        messages.append({"role": "user", "content": said})
        print("Model: ", end="", flush=True)
        messages.append({"role": "assistant", "content": _show(model.reply(messages, how))})


def _read_options(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Talk to a language model that runs on NumPy.")
    add = parser.add_argument
    add("--model", default=DEFAULT_MODEL, metavar="NAME_OR_FOLDER", help="default: %(default)s")
    add("--prompt", metavar="TEXT", help="continue this text, and do not chat")
    add("--tokens", type=int, default=200, metavar="N", help="the most to write (default: 200)")
    add("--temperature", type=float, metavar="T", help="default: 0 with --prompt, 0.3 in a chat")
    add("--seed", type=int, metavar="N", help="repeat the same random choices")
    options = parser.parse_args(arguments)
    if options.temperature is None:
        options.temperature = 0.3 if options.prompt is None else 0.0
    for name in ("tokens", "temperature", "seed"):
        if not 0 <= (getattr(options, name) or 0) < math.inf:
            parser.error(f"--{name} must be a number from 0 up")
    return options


def main(arguments: list[str] | None = None) -> None:
    options = _read_options(arguments)
    how = Sampling(options.tokens, options.temperature, seed=options.seed)
    try:
        _rehearse()
        model = PublishedModel(options.model)
        if options.prompt is None:
            chat(model, how)
        else:
            continuation = model.continue_text(options.prompt, how)
            print(options.prompt, end="", flush=True)
            _show(continuation)
    except NotImplementedError as error:
        *_, (frame, _) = traceback.walk_tb(error.__traceback__)
        part = frame.f_code.co_qualname
        sys.exit(f"{part} is not written yet. See what is left: layerlab check language_model")
    except (CannotRun, UnicodeError) as error:
        sys.exit(f"Cannot run {options.model}. {error}")
    except MemoryError:
        sys.exit(f"Cannot run {options.model}. It needs more memory: 4 bytes for each weight.")
    except (EOFError, KeyboardInterrupt):
        print()


# A notebook's cells are __main__ too, and should not start a conversation.
if __name__ == "__main__" and sys.argv[0].endswith("language_model.py"):
    main()
