"""Refuses every system call that computing in Python does not need."""

import ctypes
import errno
import os
import struct

from layerlab.grading.sandbox import libc
from layerlab.grading.sandbox.syscalls import CHECKED, HARMLESS

Instruction = tuple[int, int, int, int]
"""Classic BPF: operation, instructions to skip if true, to skip if false, operand."""

ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
"""In the order of the columns in syscalls.py."""

_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16
_ALLOW, _FAIL_WITH = 0x7FFF0000, 0x00050000
_SET_SECCOMP, _FILTER_MODE = 22, 2
_WORD = 0xFFFFFFFF
# From here on, calls seem not to exist, so that libc falls back on older ones. That includes
# clone3 and openat2, whose arguments a filter cannot see.
_FIRST_RECENT_CALL = 424
# Placeholders, as the program is built before the worker has a process id.
_SELF, _OWN_GROUP, _ZERO_IF_LEADER = 0x7E1F0001, 0x7E1F0002, 0x7E1F0003

_CLONE_THREAD, _CLONE_NAMESPACES = 0x10000, 0x7E020000
_O_TRUNC, _O_ACCMODE = 0o1000, 0o3
_MAP_SHARED, _MAP_ANONYMOUS = 0x1, 0x20
_AF_UNIX = _SOCK_STREAM = 1
# Duplicating, flags and locks; not F_SETOWN and its kin, which have the kernel send signals.
_FCNTL_COMMANDS = (0, 1, 2, 3, 4, 5, 6, 7, 1030)
# TCGETS, TCGETS2, TIOCGWINSZ, FIONREAD, FIONBIO, FIONCLEX, FIOCLEX
_IOCTL_REQUESTS = (0x5401, 0x802C542A, 0x5413, 0x541B, 0x5421, 0x5450, 0x5451)
# PR_SET_NAME, PR_GET_NAME, PR_SVE_GET_VL, PR_SME_GET_VL, PR_SET_VMA
_PRCTL_OPTIONS = (15, 16, 51, 64, 0x53564D41)


def _require(
    argument: int, values: tuple[int, ...], mask: int = _WORD, error: int = errno.EPERM
) -> list[Instruction]:
    """Fail unless the argument's low 32 bits, masked, are one of the values."""
    return [
        (_LOAD, 0, 0, _ARGUMENTS + 8 * argument),
        (_AND, 0, 0, mask),
        *[(_IF_EQUAL, len(values) - index, 0, value) for index, value in enumerate(values)],
        (_RETURN, 0, 0, _FAIL_WITH | error),
    ]


def _conditions() -> dict[str, list[Instruction]]:
    # Before version 3, Landlock lets a file that is not opened for writing be truncated.
    modes = (0, 1, 2, _O_TRUNC | 1, _O_TRUNC | 2)
    return {
        "open": _require(1, modes, _O_TRUNC | _O_ACCMODE),
        "openat": _require(2, modes, _O_TRUNC | _O_ACCMODE),
        "clone": _require(0, (_CLONE_THREAD,), _CLONE_THREAD | _CLONE_NAMESPACES),
        # Anonymous shared memory keeps its pages when partly unmapped, past the memory limit.
        "mmap": _require(
            3, (0, _MAP_SHARED, _MAP_ANONYMOUS), _MAP_SHARED | _MAP_ANONYMOUS, errno.ENOMEM
        ),
        "kill": _require(0, (_SELF, _OWN_GROUP, _ZERO_IF_LEADER)),
        "tkill": _require(0, (_SELF,)),
        "tgkill": _require(0, (_SELF,)),
        "prlimit64": _require(0, (0, _SELF)),
        "sched_setaffinity": _require(0, (0, _SELF)),
        # asyncio needs a pair. A datagram pair could also send to other sockets.
        "socketpair": _require(0, (_AF_UNIX,)) + _require(1, (_SOCK_STREAM,), 0xF),
        "fcntl": _require(1, _FCNTL_COMMANDS),
        "ioctl": _require(1, _IOCTL_REQUESTS, error=errno.ENOTTY),
        "prctl": _require(0, _PRCTL_OPTIONS),
    }


def _search(spans: list[tuple[int, list[Instruction]]]) -> list[Instruction]:
    """Bisect to the last span that starts at or below the call's number, and run its code."""
    if len(spans) == 1:
        return spans[0][1]
    middle = len(spans) // 2
    lower = _search(spans[:middle])
    return [(_IF_AT_LEAST, len(lower), 0, spans[middle][0]), *lower, *_search(spans[middle:])]


def build_program(machine: str) -> bytes:
    column = list(ARCHITECTURES).index(machine)
    allow = [(_RETURN, 0, 0, _ALLOW)]
    refuse = [(_RETURN, 0, 0, _FAIL_WITH | errno.EPERM)]
    absent = [(_RETURN, 0, 0, _FAIL_WITH | errno.ENOSYS)]
    code = {numbers[column]: allow for numbers in HARMLESS.values()}
    code |= {CHECKED[name][column]: checks + allow for name, checks in _conditions().items()}
    spans: list[tuple[int, list[Instruction]]] = []
    for number in range(max(filter(None, code)) + 2):
        action = code.get(number, refuse if number < _FIRST_RECENT_CALL else absent)
        if not spans or spans[-1][1] != action:
            spans.append((number, action))
    program = [
        (_LOAD, 0, 0, _ARCHITECTURE),
        (_IF_EQUAL, 1, 0, ARCHITECTURES[machine]),
        *absent,
        (_LOAD, 0, 0, _NUMBER),
        *_search(spans),
    ]
    return b"".join(struct.pack("HBBI", *instruction) for instruction in program)


def for_process(program: bytes, process: int, leads_group: bool) -> bytes:
    ids = {_SELF: process, _OWN_GROUP: -process, _ZERO_IF_LEADER: 0 if leads_group else process}
    for placeholder, value in ids.items():
        program = program.replace(struct.pack("I", placeholder), struct.pack("i", value))
    return program


class _Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def enforce(program: bytes) -> bool:
    program = for_process(program, os.getpid(), leads_group=os.getpgrp() == os.getpid())
    header = _Program(len(program) // 8, program)
    return libc.prctl(_SET_SECCOMP, _FILTER_MODE, ctypes.addressof(header)) == 0
