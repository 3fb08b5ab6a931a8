"""Best-effort cover, inside Python, for what the kernel does not enforce.

It stops accidents and casual attempts. Native code and determined Python get past it, so it is
never reported as a protection.
"""

import errno
import os
import sys
from collections.abc import Callable, Collection
from functools import partial
from typing import Any, NoReturn

from layerlab.grading.sandbox.paths import Readable, is_within

_REFUSED_EVENTS = {
    "processes": (
        "os.exec os.fork os.forkpty os.posix_spawn os.spawn os.startfile os.system"
        " subprocess.Popen _winapi.CreateProcess"
    ),
    "network": (
        "socket.bind socket.connect socket.sendto socket.getaddrinfo socket.gethostbyaddr"
        " socket.gethostbyname socket.getnameinfo"
    ),
    "signals": "resource.prlimit resource.setrlimit _winapi.OpenProcess _winapi.TerminateProcess",
    "files": (
        "os.chflags os.chmod os.chown os.link os.removexattr os.setxattr os.symlink os.utime"
        " _winapi.CreateFile _winapi.CreateJunction"
    ),
}
# These raise no audit event.
_REFUSED_FUNCTIONS = {
    "processes": "_posixsubprocess.fork_exec",
    "signals": "os.setpriority os.pidfd_open os.sched_setscheduler",
    "files": "os.mkfifo os.mknod os.memfd_create _posixshmem.shm_open",
}
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_TRUNC


def install(missing: Collection[str], readable: Readable, scratch: str) -> None:
    checks: dict[str, Callable[..., None]] = {}
    for protection in missing:
        for event in _REFUSED_EVENTS.get(protection, "").split():
            checks[event] = partial(_refuse, event)
        for name in _REFUSED_FUNCTIONS.get(protection, "").split():
            _disable(name)
    if "network" in missing:
        checks["socket.sendmsg"] = _check_message
    if "signals" in missing:
        checks["os.kill"] = checks["os.killpg"] = _check_signal
    if "files" in missing:
        checks |= _FileChecks(readable, scratch).by_event()
    if not checks:
        return

    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event in checks:
            checks[event](*arguments)

    sys.addaudithook(hook)


def _refuse(action: str, *_: object, **__: object) -> NoReturn:
    raise PermissionError(errno.EPERM, f"{action} is not allowed while grading")


def _disable(name: str) -> None:
    module_name, function = name.split(".")
    try:
        module = __import__(module_name)
    except ImportError:
        return
    if hasattr(module, function):
        setattr(module, function, partial(_refuse, name))


def _check_message(socket: object, address: object) -> None:
    if address is not None:
        _refuse("socket.sendmsg")


def _check_signal(target: int, signal: int) -> None:
    leads_group = hasattr(os, "getpgrp") and os.getpgrp() == os.getpid()
    if abs(target) != os.getpid() and not (target == 0 and leads_group):
        _refuse("Signalling another process")


class _FileChecks:
    def __init__(self, readable: Readable, scratch: str) -> None:
        self._scratch = os.path.normcase(scratch)
        self._trees = {self._scratch, *map(os.path.normcase, readable.trees)}
        self._listable = set(map(os.path.normcase, readable.listable))

    def by_event(self) -> dict[str, Callable[..., None]]:
        changes = ("os.mkdir", "os.remove", "os.rmdir", "os.truncate", "sqlite3.connect")
        return {
            "open": self._open,
            "os.listdir": self._list,
            "os.scandir": self._list,
            "os.rename": self._rename,
            **dict.fromkeys(changes, self._write),
        }

    def _open(self, path: Any, mode: str | None, flags: int) -> None:
        if path != os.devnull:
            (self._write if flags & _WRITING else self._read)(path)

    def _list(self, path: Any) -> None:
        if isinstance(path, int) or _resolved(path or ".") not in self._listable:
            self._read(path or ".")

    def _rename(self, source: Any, target: Any, *_: object) -> None:
        self._write(source)
        self._write(target)

    def _read(self, path: Any) -> None:
        if isinstance(path, int):
            return
        place = _resolved(path)
        while place not in self._trees:
            if place == os.path.dirname(place):
                _deny(path)
            place = os.path.dirname(place)

    def _write(self, path: Any, *_: object) -> None:
        if not isinstance(path, int) and not is_within(_resolved(path), self._scratch):
            _deny(path)


def _resolved(path: Any) -> str:
    return os.path.normcase(os.path.realpath(os.fsdecode(path)))


def _deny(path: Any) -> NoReturn:
    raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
