"""The finale against transformers, on the published model: `make smollm`. It downloads 270 MB."""

from copy import copy

import numpy as np
import pytest
from transformers import AutoTokenizer

from solution.language_model import DEFAULT_MODEL, PublishedModel, Sampling
from tests.language_model import peer


@pytest.fixture(scope="module")
def folder():
    return peer.downloaded(DEFAULT_MODEL)


@pytest.fixture(scope="module")
def ours(folder):
    return PublishedModel(folder)


@pytest.fixture(scope="module")
def theirs(folder):
    return peer.their_model(folder)


def test_the_ids_of_a_thousand_strings(folder, ours):
    tokenizer = peer.their_tokenizer(folder)
    for text in peer.varied_strings(1000):
        ids = tokenizer.encode(text)
        assert ours.tokenizer.encode(text) == ids, text
        assert "".join(ours.tokenizer.stream(ids)) == tokenizer.decode(ids), text


def test_auto_tokenizer_differs_only_in_not_cutting_digits_apart(folder, ours):
    tokenizer, uncut = AutoTokenizer.from_pretrained(folder), copy(ours.tokenizer)
    uncut.cuts_digits = False
    for text in peer.varied_strings(1000):
        assert tokenizer.encode(text) in (ours.tokenizer.encode(text), uncut.encode(text)), text


@pytest.mark.parametrize("prompt", peer.PROMPTS, ids=range(len(peer.PROMPTS)))
def test_logits_and_greedy_continuation(ours, theirs, prompt):
    ids = ours.tokenizer.encode(prompt)
    written = peer.their_continuation(theirs, ids, 32)
    before_the_end = [token for token in written if token not in ours.ends]
    assert list(ours.generate(ids, Sampling(32))) == before_the_end
    ours.forget()
    logits = ours.decoder.feed(np.array(ids + written))
    ours.forget()
    error = np.abs(logits - peer.their_logits(theirs, ids + written)).max()
    print(f" {len(before_the_end)} tokens alike, logits within {error:.1e}")
    assert logits.dtype == np.float32 and error < 1e-3
