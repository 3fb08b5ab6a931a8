"""Known mistakes in learn_merges and Tokenizer."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import pairwise

from layerlab.authoring import mistake
from solution.language_model import Pair, Tokenizer, _merged, learn_merges, split_words


def smallest(pairs: Counter[Pair]) -> Pair:
    return max(sorted(pairs), key=pairs.__getitem__)


def in_bytes(words: Iterable[str]) -> list[list[bytes]]:
    return [[bytes([byte]) for byte in word.encode()] for word in words]


def learn(
    words: list[list[bytes]], count: int, choose: Callable[[Counter[Pair]], Pair] = smallest
) -> list[Pair]:
    merges: list[Pair] = []
    while len(merges) < count and (pairs := Counter(p for w in words for p in pairwise(w))):
        merges.append(choose(pairs))
        words = [_merged(word, merges[-1]) for word in words]
    return merges


@mistake(
    learn_merges,
    "each-word-once",
    "You count a word's pairs once, however often the word occurs.",
    hint="Which merge would shorten the text most?",
)
def each_word_once(text: str, count: int) -> list[Pair]:
    return learn(in_bytes(set(split_words(text))), count)


@mistake(
    learn_merges,
    "across-words",
    "You count and merge pairs across the ends of words.",
    hint="What is split_words for?",
)
def across_words(text: str, count: int) -> list[Pair]:
    return learn(in_bytes([text]), count)


@mistake(
    learn_merges,
    "first-of-equals",
    "Of pairs that are equally frequent, you take the first in the text, not the smallest.",
    hint="What decides when two counts are equal?",
)
def first_of_equals(text: str, count: int) -> list[Pair]:
    return learn(in_bytes(split_words(text)), count, lambda pairs: pairs.most_common(1)[0][0])


@mistake(
    learn_merges,
    "largest-of-equals",
    "Of pairs that are equally frequent, you take the largest, not the smallest.",
    hint="You want the highest count, but which end of the order of pairs?",
)
def largest_of_equals(text: str, count: int) -> list[Pair]:
    words = in_bytes(split_words(text))
    return learn(words, count, lambda pairs: max(pairs, key=lambda pair: (pairs[pair], pair)))


@mistake(
    learn_merges,
    "characters-for-bytes",
    "You start from one token for each character, not for each byte.",
    hint="How many bytes has é in UTF-8?",
)
def characters_for_bytes(text: str, count: int) -> list[Pair]:
    return learn([[letter.encode() for letter in word] for word in split_words(text)], count)


@mistake(
    Tokenizer,
    "leftmost-pair",
    "You merge another pair before the one whose rank is lowest.",
    hint="In which order did the training text get its merges?",
)
class Leftmost(Tokenizer):
    def encode_word(self, word: bytes) -> list[int]:
        tokens = [bytes([byte]) for byte in word]
        while known := [i for i, pair in enumerate(pairwise(tokens)) if pair in self.ranks]:
            place = slice(known[0], known[0] + 2)
            tokens[place] = [b"".join(tokens[place])]
        return [self.ids[token] for token in tokens]


@mistake(
    Tokenizer,
    "text-not-split",
    "You encode the whole text as one word, so merges reach across the ends of words.",
    hint="How was the text cut when the merges were learned?",
)
class NotSplit(Tokenizer):
    def encode(self, text: str) -> list[int]:
        return self.encode_word(text.encode())


@mistake(
    Tokenizer,
    "decoded-one-by-one",
    "You read each token as UTF-8 by itself, which breaks a character that spans several.",
    hint="Which should come first, joining or decoding?",
)
class OneByOne(Tokenizer):
    def decode(self, ids: list[int]) -> str:
        return "".join(self.vocabulary[index].decode(errors="replace") for index in ids)


@mistake(
    Tokenizer,
    "invalid-bytes-dropped",
    "You drop bytes that are not valid UTF-8, where U+FFFD should stand for them.",
    hint="Which ways has Python of handling errors in decoding?",
)
class Dropped(Tokenizer):
    def decode(self, ids: list[int]) -> str:
        return b"".join(self.vocabulary[index] for index in ids).decode(errors="ignore")
