"""Restricts file access with Landlock, at whichever version the kernel has."""

import ctypes
import os
import stat
import struct
from contextlib import suppress
from typing import NamedTuple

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


class _Rule(NamedTuple):
    descriptor: int
    rights: int


def version() -> int:
    """0 where Landlock is unavailable."""
    return max(0, int(_syscall(_CREATE_RULESET, 0, 0, _ASK_VERSION, 0)))


class Landlock:
    """Prepares what it can in the fork server, since a worker has some 200 paths to allow.

    `folder` holds every worker's scratch folder, at any depth, and nothing else.
    """

    def __init__(self, readable: Readable, version: int, folder: str) -> None:
        self._rights = (1 << _FILE_RIGHTS_BY_VERSION[min(version, 5)]) - 1
        self._others = (
            _TCP_BIND_AND_CONNECT if version >= 4 else 0,
            _ABSTRACT_SOCKETS_AND_SIGNALS if version >= 6 else 0,
        )
        wanted = dict.fromkeys(readable.trees, _READ_FILE | _READ_DIR)
        wanted |= dict.fromkeys(readable.listable, _READ_DIR)
        self._nowhere = _rule(os.devnull, _READ_FILE | _WRITE_FILE)
        self._rules = [self._nowhere]
        for path, rights in wanted.items():
            with suppress(FileNotFoundError, PermissionError):
                self._rules.append(_rule(path, rights))
        every_scratch = _rule(folder, _SCRATCH)
        self._prepared = self._ruleset([*self._rules, every_scratch], self._rights)
        os.close(every_scratch.descriptor)
        self._to_close = _spans([self._prepared, *(rule.descriptor for rule in self._rules)])

    def enforce(self, scratch: str, others_are_hidden: bool) -> bool:
        """The prepared rules will do only if no other worker's scratch folder can be seen."""
        own = _rule(scratch, _SCRATCH)
        if others_are_hidden:
            # Access must pass both layers, so the first narrows writing to this worker's own.
            writing = self._rights & ~(_READ_FILE | _READ_DIR)
            made = self._ruleset([self._nowhere, own], writing)
            layers = [made, self._prepared]
        else:
            made = self._ruleset([*self._rules, own], self._rights)
            layers = [made]
        enforced = min(layers) >= 0 and not any(
            _syscall(_RESTRICT_SELF, n, 0, 0, 0) for n in layers
        )
        # Whoever held the prepared ruleset could add to it, for all later workers.
        for first, end in [*self._to_close, *_spans([made, own.descriptor])]:
            os.closerange(first, end)
        return enforced

    def _ruleset(self, rules: list[_Rule], handled: int) -> int:
        """Its descriptor, or -1. With a rule missing, right code would fail to import something."""
        attributes = ctypes.create_string_buffer(struct.pack("QQQ", handled, *self._others), 24)
        ruleset = int(_syscall(_CREATE_RULESET, ctypes.addressof(attributes), 24, 0, 0))
        if ruleset < 0:
            return -1
        packed = ctypes.create_string_buffer(struct.calcsize("=Qi"))
        for rule in rules:
            struct.pack_into("=Qi", packed, 0, rule.rights & handled, rule.descriptor)
            if _syscall(_ADD_RULE, ruleset, _PATH_BENEATH, ctypes.addressof(packed), 0):
                os.close(ruleset)
                return -1
        return ruleset


def _rule(path: str, rights: int) -> _Rule:
    descriptor = os.open(path, os.O_PATH)
    if not stat.S_ISDIR(os.fstat(descriptor).st_mode):
        rights &= ~_READ_DIR
    return _Rule(descriptor, rights)


def _spans(descriptors: list[int]) -> list[tuple[int, int]]:
    """The valid ones, as few ranges."""
    spans: list[tuple[int, int]] = []
    for descriptor in sorted(number for number in descriptors if number >= 0):
        first = spans.pop()[0] if spans and spans[-1][1] == descriptor else descriptor
        spans.append((first, descriptor + 1))
    return spans
