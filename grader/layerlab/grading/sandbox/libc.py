"""Calls into Linux that Python does not wrap. Each returns a negative number on failure."""

import ctypes
import os
import sys
from contextlib import suppress
from functools import cache
from typing import Any

_NO_NEW_PRIVILEGES = 38
_MALLOC_ARENA_MAX = -8


@cache
def function(name: str, *argument_types: Any) -> Any:
    found = ctypes.CDLL(None)[name]
    if argument_types:
        found.argtypes = argument_types
    return found


def prctl(option: int, first: int, second: int = 0) -> int:
    return int(function("prctl", ctypes.c_int, *[ctypes.c_ulong] * 4)(option, first, second, 0, 0))


def forbid_new_privileges() -> bool:
    """Required before an unprivileged process may use Landlock or seccomp."""
    return prctl(_NO_NEW_PRIVILEGES, 1) == 0


def share_one_heap() -> None:
    """glibc would otherwise reserve 64 MB of the memory limit for each thread."""
    with suppress(AttributeError):
        function("mallopt")(_MALLOC_ARENA_MAX, 1)


def machine() -> str:
    """The architecture this interpreter calls the kernel with, or "" for a 32-bit one."""
    return os.uname().machine if sys.maxsize > 2**32 else ""
