"""Restricts file access with Landlock, at whichever version the kernel has."""

import ctypes
import os
import stat
import struct
from contextlib import suppress

from layerlab.grading.sandbox import libc
from layerlab.grading.sandbox.paths import Readable

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION = _PATH_BENEATH = 1

_WRITE_FILE, _READ_FILE, _READ_DIR = 1 << 1, 1 << 2, 1 << 3
_REMOVE_DIR, _REMOVE_FILE, _MAKE_DIR, _MAKE_FILE = 1 << 4, 1 << 5, 1 << 7, 1 << 8
_REFER, _TRUNCATE = 1 << 13, 1 << 14
_SCRATCH = (
    _WRITE_FILE | _READ_FILE | _READ_DIR | _REMOVE_DIR | _REMOVE_FILE | _MAKE_DIR | _MAKE_FILE
) | (_REFER | _TRUNCATE)
_FILE_RIGHTS_BY_VERSION = {1: 13, 2: 14, 3: 15, 4: 15, 5: 16}
_TCP_BIND_AND_CONNECT = 0b11
_ABSTRACT_SOCKETS_AND_SIGNALS = 0b11

_syscall = libc.function("syscall", *[ctypes.c_long] * 5)


def version() -> int:
    """0 where Landlock is unavailable."""
    return max(0, int(_syscall(_CREATE_RULESET, 0, 0, _ASK_VERSION, 0)))


class Landlock:
    """Keeps every readable path open, so that a worker only has to hand them to the kernel."""

    def __init__(self, readable: Readable, version: int) -> None:
        self._handled = (1 << _FILE_RIGHTS_BY_VERSION[min(version, 5)]) - 1
        self._ruleset = ctypes.create_string_buffer(
            struct.pack(
                "QQQ",
                self._handled,
                _TCP_BIND_AND_CONNECT if version >= 4 else 0,
                _ABSTRACT_SOCKETS_AND_SIGNALS if version >= 6 else 0,
            ),
            24,
        )
        self._descriptors: list[int] = []
        self._rules = bytearray()
        wanted = dict.fromkeys(readable.trees, _READ_FILE | _READ_DIR)
        wanted |= dict.fromkeys(readable.listable, _READ_DIR)
        wanted[os.devnull] = _READ_FILE | _WRITE_FILE
        for path, rights in wanted.items():
            with suppress(FileNotFoundError, PermissionError):
                self._keep(path, rights)

    def _keep(self, path: str, rights: int) -> None:
        descriptor = os.open(path, os.O_PATH)
        if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
            rights &= ~_READ_DIR
        self._descriptors.append(descriptor)
        self._rules += struct.pack("=Qi", rights & self._handled, descriptor)

    def enforce(self, scratch: str) -> bool:
        # A ruleset inherited through fork would be shared, and gather every worker's scratch.
        self._keep(scratch, _SCRATCH)
        ruleset = _syscall(_CREATE_RULESET, ctypes.addressof(self._ruleset), 24, 0, 0)
        first = ctypes.addressof(ctypes.c_char.from_buffer(self._rules))
        failures = [
            rule
            for rule in range(first, first + len(self._rules), struct.calcsize("=Qi"))
            if _syscall(_ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)
        ]
        # With a rule missing, right code would fail to import something and lose points.
        enforced = not failures and _syscall(_RESTRICT_SELF, ruleset, 0, 0, 0) == 0
        for descriptor in [*self._descriptors, ruleset] if ruleset >= 0 else self._descriptors:
            os.close(descriptor)
        return enforced
