"""One of the processes of `--jobs`. It takes hand-ins from its parent, and ends with it.

Both ends of these pipes are ours: student code runs two processes further down.
"""

import contextlib
import os
import pickle
import sys
import threading
from queue import SimpleQueue
from typing import Any

from layerlab.classroom.jobs import Clerk, Marker, carry_out, given_up
from layerlab.classroom.stores import open_store
from layerlab.errors import LayerlabError
from layerlab.pack import pack_from_bytes


def main() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    requests: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests,), daemon=True).start()

    def reply(answer: object) -> None:
        pickle.dump(answer, replies)
        replies.flush()

    download, out_dir, pack_data, options = requests.get()
    pack = pack_from_bytes(pack_data)
    with contextlib.suppress(BrokenPipeError), contextlib.closing(Marker(pack, options)) as marker:
        try:
            clerk = Clerk(open_store(download), out_dir, pack, options)
            while (request := requests.get()) is not None:
                handin, failure = request
                job = given_up(handin, failure) if failure else clerk.prepare(handin)
                reply(carry_out(job, clerk, marker))
        except LayerlabError as error:
            reply(error)
    os._exit(0)


def _listen(requests: "SimpleQueue[Any]") -> None:
    """The pipe closes however the parent ends. The fork server then notices our end in turn."""
    try:
        while (request := pickle.load(sys.stdin.buffer)) is not None:
            requests.put(request)
    except (EOFError, OSError, pickle.UnpicklingError):
        os._exit(1)
    requests.put(None)
