from collections import Counter
from itertools import pairwise

import numpy as np
import torch

from assignments.language_model import oracles
from solution import language_model
from solution.mlp import SGD
from tests.lessons.examples import gradient


def both_passes(layer, inputs, upstream):
    layer.build(SGD(0), *(array.shape[1:] for array in inputs))
    outputs = layer.forward(*inputs)
    return outputs, layer.backward(upstream.reshape(outputs.shape))


def pairs(listed):
    return [(first.encode(), second.encode()) for first, second in listed]


def rmsnorm(example):
    x, gamma = example.given("x gamma")
    r = (x.square().mean() + example.made().eps).sqrt()
    z = x / r
    example.trace(z=z, y=gamma * z)
    example.confirm(r=r.expand(3), q=(example["dz"] * z).mean().expand(3))
    example.layer("x", "y", gamma="gamma")


def swiglu(example):
    x, gate, up, down = example.given("x WG WU WD")
    a, u = x @ gate, x @ up
    s = a * a.sigmoid()
    h = s * u
    example.trace(a=a, u=u, s=s, h=h, y=h @ down)
    example.layer("x", "y", gate_weights="WG", up_weights="WU", down_weights="WD")


def rotaryembedding(example):
    x, p, layer = example.given("x"), example["p"], example.made()
    theta = p * layer.base ** (-2 * torch.arange(2) / 4)
    example.confirm(theta=theta, costheta=theta.cos(), sintheta=theta.sin())
    example.trace(y=oracles.rotary(x[None], p[None], layer.base))
    inputs = [example.array("x").reshape(1, 1, 1, 4), example.array("p", int)[None]]
    y, (grad, _) = both_passes(layer, inputs, example.array("g"))
    example.confirm(y=y, dx=grad)


def groupedqueryattention(example):
    q, k, v = example.given("Q K V")
    scores = q[:, :, None] * k
    weights = scores.masked_fill(torch.ones(2, 3).triu(2).bool(), -torch.inf).softmax(2)
    outputs = weights @ v
    example.trace(O=outputs)
    grad_scores = gradient((outputs * example["G"]).sum(), scores)
    example.confirm(A0=weights[0], A1=weights[1], dS0=grad_scores[0], dS1=grad_scores[1])
    inputs = [np.atleast_2d(example.array(name))[None, :, :, None] for name in "QKV"]
    outputs, (grad_q, grad_k, grad_v) = both_passes(example.made(), inputs, example.array("G"))
    example.confirm(O=outputs, dQ=grad_q, dK=grad_k, dV=grad_v)


def blockwise_attention(example):
    k, v = example.array("k"), example.array("v")
    weights = [np.exp(k[:end] - k[:end].max()) for end in (2, 4)]
    highest = [k[:2].max(), k.max()]
    example.confirm(m=highest, c=np.exp(-np.diff([-np.inf, *highest])))
    example.confirm(ell=[w.sum() for w in weights], o=[w @ v[: len(w)] for w in weights])
    example.confirm(y=language_model.blockwise_attention(np.eye(1), k[:, None], v[:, None], 2))


def kvcache(example):
    cache = example.made()
    names = ["Newkeys", "Newvalues", "Returnedkeys", "Returnedvalues", "Length"]
    for keys, values, *after in zip(*map(example.literal, names), strict=True):
        held = cache.append(*(np.reshape(new, (1, 1, -1, 1)) for new in (keys, values)))
        assert [*(array.ravel().tolist() for array in held), cache.length] == after


def decoder(example):
    block = dict.fromkeys(["query", "key", "value", "output", "gate", "up", "down"], np.eye(2))
    block |= {"attention_norm": np.ones(2), "feed_forward_norm": np.ones(2)}
    weights = {"embedding": example.array("E"), "blocks": [block]}
    weights |= {"final_norm": np.ones(2), "unembedding": np.eye(2)}
    model = language_model.Decoder(weights, heads=1, eps=0)
    example.confirm(Logits=model.feed(np.arange(2)))
    parts = model.blocks[0]
    example.confirm(Q=parts.attention.forward_inputs[0], O=parts.attention.forward_outputs)
    example.confirm(Afterattention=parts.feed_forward_norm.forward_inputs)
    example.confirm(AfterSwiGLU=model.final_norm.forward_inputs)
    model.forget()
    example.confirm(Logits=[model.feed(np.array([token])) for token in range(2)])


def tokenizer_of(merges):
    vocabulary = [bytes([byte]) for byte in range(256)] + [a + b for a, b in merges]
    return language_model.Tokenizer(vocabulary, merges)


def learn_merges(example):
    text, words = example.literal("Text"), example.literal("Words")
    merges = pairs(example.literal("Chosenpair"))
    assert language_model.split_words(text) == words
    assert language_model.learn_merges(text, 3) == merges
    for done, count in enumerate(example.literal("Itscount")):
        so_far = tokenizer_of(merges[:done])
        counts = Counter(pair for word in words for pair in pairwise(so_far.encode(word)))
        assert max(counts.values()) == count


def tokenizer(example):
    made, text = tokenizer_of(pairs(example.literal("Merges"))), example.literal("Text")
    words = language_model.split_words(text)
    assert [made.encode_word(w.encode()) for w in words] == example.literal("Idsofeachword")
    assert made.decode(made.encode(text)) == example.literal("Allidsdecoded")
    assert made.decode(made.encode(text)[:-1]) == example.literal("Allbutthelastdecoded")


def sample_token(example):
    logits = example["Logits"]
    example.confirm(Afterstep1=logits / 2, Afterstep2=oracles.chances(logits, 2, 3, 1))
    example.confirm(Finalchances=oracles.chances(logits, 2, 3, 0.7))


def lora(example):
    x, down, up = example.given("x A B")
    h = x @ down
    example.trace(h=h, y=x @ example["W"] + 2 * h @ up)
    example.layer("x", "y", layer=example.made(W=example.array("W")), down="A", up="B")
