"""Time the finale beside transformers: `python -m tests.benchmarks.language_model`.

Each side has a process of its own, one thread and float32, and both must write the same tokens.
They take turns, so whatever else the machine is doing slows both alike. It downloads 270 MB.
"""

import multiprocessing
import os
import resource
import statistics
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import cache

from solution.language_model import DEFAULT_MODEL, PublishedModel, Sampling
from tests.benchmarks.layers import ONE_THREAD
from tests.language_model import peer

TOKENS, ROUNDS = 48, 3
MOST_MEGABYTES = 1500


@cache
def ours(folder):
    model = PublishedModel(folder)
    return lambda ids, count: list(model.generate(ids, Sampling(count)))


@cache
def theirs(folder):
    model = peer.their_model(folder)
    return lambda ids, count: peer.their_continuation(model, ids, count)


def turn(side, folder, ids):
    """The tokens, how many came in a CPU second, and the process's peak memory in megabytes."""
    generate = side(folder)
    generate(ids[:1], 2)
    start = time.process_time()
    tokens = generate(ids, TOKENS)
    speed = len(tokens) / (time.process_time() - start)
    unit = 1 if sys.platform == "darwin" else 1024
    return tokens, speed, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def main():
    folder = peer.downloaded(DEFAULT_MODEL)
    # BLAS reads its number of threads when it loads, so only a new process can be sure of one.
    os.environ.update(ONE_THREAD)
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context) as first, ProcessPoolExecutor(1, context) as second:
        ids = second.submit(encode, folder, peer.PROMPTS[1]).result()
        rounds = [
            [pool.submit(turn, side, folder, ids).result() for pool, side in sides]
            for sides in [[(first, ours), (second, theirs)]] * ROUNDS
        ]
    if any(mine[0] != other[0] for mine, other in rounds):
        sys.exit("The two sides wrote different tokens.")
    speeds = [statistics.median(turns[side][1] for turns in rounds) for side in (0, 1)]
    peaks = [megabytes for _, _, megabytes in rounds[-1]]
    for name, speed, peak in zip(["layerlab", "transformers"], speeds, peaks, strict=True):
        print(f"{name:<14}{speed:5.1f} tokens a CPU second, at most {peak:,.0f} MB")
    if speeds[0] < speeds[1] or peaks[0] > MOST_MEGABYTES:
        sys.exit(f"layerlab should be at least as fast, in under {MOST_MEGABYTES:,} MB.")


def encode(folder, text):
    return peer.their_tokenizer(folder).encode(text)


if __name__ == "__main__":
    main()
