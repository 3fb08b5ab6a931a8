"""The fork server: a fresh interpreter that has seen no pack and no submission.

It imports NumPy once, then forks a worker on request. Each worker talks to the judge over a
socket of its own, so nothing of one submission is here when the next is forked. Where forking is
not safe, the process is itself the one worker.
"""

import contextlib
import gc
import json
import os
import shutil
import signal
import socket
import sys
from importlib import import_module
from typing import Any

import numpy as np

from layerlab.catalog import load_interface
from layerlab.formats import codec
from layerlab.formats.limits import Limits
from layerlab.grading.sandbox.confinement import Sandbox
from layerlab.grading.worker.channel import Channel
from layerlab.grading.worker.service import serve
from layerlab.grading.worker.shared import settle
from layerlab.grading.worker.tasks import products_raise_false_flags
from layerlab.kinds import load_drivers


def main(handle: str) -> None:
    if sys.platform == "win32":
        control = socket.fromshare(sys.stdin.buffer.read())
    else:
        control = socket.socket(fileno=int(handle))
    # Otherwise an interrupt from outside would look like an exception in the student's code.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    load_interface()
    if sys.platform == "linux":
        # The judge is still starting, and every worker that trains or proves itself needs this.
        with contextlib.suppress(ImportError):
            import_module("tqdm")
    channel = Channel(control)
    with contextlib.suppress(EOFError, ConnectionError):
        setup = json.loads(channel.receive())
        limits = Limits(**setup["limits"])
        sandbox = Sandbox(setup["packages"], limits, setup["folder"], portable=setup["portable"])
        _warm_up(setup)
        channel.send(b"ready")
        if setup["forks"]:
            try:
                _fork_on_request(control, sandbox, limits)
            finally:
                _remove(setup["folder"])
        else:
            _silence()
            serve(control, sandbox.new_scratch(), sandbox, limits)
    os._exit(0)


def _warm_up(setup: dict[str, Any]) -> None:
    """Do once what every worker would otherwise do for itself."""
    if "torch" in setup["packages"]:
        import torch

        torch.set_num_threads(1)
    load_drivers(setup["drivers"])
    settle(setup["packages"])
    products_raise_false_flags()
    codec.loads(codec.dumps(np.ones((2, 2)) @ np.ones((2, 2))))
    gc.freeze()


def _silence() -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in (0, 1, 2):
        os.dup2(nowhere, descriptor)


def _fork_on_request(control: socket.socket, sandbox: Sandbox, limits: Limits) -> None:
    """A socket starts a worker, and a process id ends one. The judge's exit ends all.

    The answer is the new worker's id, or the exit code. A negated id wants no answer.
    """
    scratches: dict[int, str] = {}
    killed: list[int] = []
    try:
        while True:
            request, descriptors, _, _ = socket.recv_fds(control, 8, 1)
            if not request:
                return
            pid = int.from_bytes(request, signed=True)
            if pid < 0:
                _kill(-pid)
                killed.append(-pid)
                continue
            if descriptors:
                scratch = sandbox.new_scratch()
                answer = _fork(control, descriptors[0], scratch, sandbox, limits)
                scratches[answer] = scratch
            else:
                answer = _end(pid, scratches.pop(pid))
            control.sendall(answer.to_bytes(8, signed=True))
            # Only now, so that the next worker need not wait while the kernel clears these away.
            while killed:
                pid = killed.pop()
                _end(pid, scratches.pop(pid))
    finally:
        for pid, scratch in scratches.items():
            _end(pid, scratch)


def _fork(
    control: socket.socket, descriptor: int, scratch: str, sandbox: Sandbox, limits: Limits
) -> int:
    if (pid := os.fork()) == 0:
        try:
            os.setsid()
            control.close()
            _silence()
            serve(socket.socket(fileno=descriptor), scratch, sandbox, limits)
        finally:
            os._exit(0)
    os.close(descriptor)
    return pid


def _kill(pid: int) -> None:
    for kill in (os.kill, os.killpg):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            kill(pid, signal.SIGKILL)


def _end(pid: int, scratch: str) -> int:
    _kill(pid)
    status = os.waitpid(pid, 0)[1]
    _remove(scratch)
    return os.waitstatus_to_exitcode(status)


def _remove(folder: str) -> None:
    try:
        os.rmdir(folder)
    except OSError:
        with contextlib.suppress(RecursionError):
            shutil.rmtree(folder, ignore_errors=True)
