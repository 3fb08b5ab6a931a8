"""Puts namespaces, capabilities, Landlock and seccomp together."""

import ctypes
import os
import re
import signal
import struct

from layerlab.formats.limits import Limits
from layerlab.grading.sandbox import landlock, libc, rlimits, seccomp
from layerlab.grading.sandbox.paths import Readable, root_needs_privilege

_NEW_MOUNTS, _NEW_IPC, _NEW_USER, _NEW_NETWORK = 0x20000, 0x8000000, 0x10000000, 0x40000000
_NO_SETUID_DEVICES_OR_PROGRAMS, _RECURSIVELY_PRIVATE = 0b1110, 0x44000
_SET_PARENT_DEATH_SIGNAL, _SET_DUMPABLE = 1, 4
_CAPABILITY_VERSION, _READ_ANY_FILE = 0x20080522, 1 << 2

_SCRATCH_ENTRIES = 1024
_SCRATCH_FULL_SIZE_FILES = 4
_THREADS = 512

_unshare = libc.function("unshare", ctypes.c_int)
_mount = libc.function("mount", *[ctypes.c_char_p] * 3, ctypes.c_ulong, ctypes.c_char_p)
_capset = libc.function("capset", ctypes.c_char_p, ctypes.c_char_p)


class Kernel:
    """Made in the fork server, which it moves into new namespaces where that is permitted."""

    def __init__(self, readable: Readable, limits: Limits, folder: str) -> None:
        self._limits = limits
        self._server = os.getpid()
        needs_privilege = os.geteuid() == 0 and root_needs_privilege(readable.trees)
        self._kept_capabilities = _READ_ANY_FILE if needs_privilege else 0
        in_user_namespace = (
            _unshare(_NEW_NETWORK | _NEW_IPC) != 0
            and not needs_privilege
            and _enter_user_namespace()
        )
        # Older kernels would count all of the user's threads, not only this namespace's.
        release = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
        self._can_count_threads = in_user_namespace and release >= (5, 14)
        version = landlock.version()
        self._landlock = landlock.Landlock(readable, version, folder) if version else None
        machine = libc.machine()
        self._program = seccomp.build_program(machine) if machine in seccomp.ARCHITECTURES else b""
        libc.forbid_new_privileges()
        # Keeps workers out of the server's memory, and core dumps away from crash reporters.
        libc.prctl(_SET_DUMPABLE, 0)

    def mount_scratch(self, scratch: str) -> bool:
        """Cover the folder and its siblings with a small file system that ends with the worker."""
        size = max(1, self._limits.file_mb * _SCRATCH_FULL_SIZE_FILES)
        options = f"size={size}m,nr_inodes={_SCRATCH_ENTRIES},mode=700".encode()
        target = os.fsencode(os.path.dirname(scratch))
        mounted = bool(
            _unshare(_NEW_MOUNTS) == 0
            and _mount(None, b"/", None, _RECURSIVELY_PRIVATE, None) == 0
            and _mount(b"tmpfs", target, b"tmpfs", _NO_SETUID_DEVICES_OR_PROGRAMS, options) == 0
        )
        if mounted:
            os.mkdir(scratch, 0o700)
        return mounted

    def enforce(self, scratch: str, mounted: bool) -> set[str]:
        if self._can_count_threads:
            rlimits.lower("RLIMIT_NPROC", _THREADS)
        kept = self._kept_capabilities
        _capset(
            struct.pack("Ii", _CAPABILITY_VERSION, 0), struct.pack("6I", kept, kept, 0, 0, 0, 0)
        )
        libc.prctl(_SET_PARENT_DEATH_SIGNAL, signal.SIGKILL)
        if self._server not in (os.getpid(), os.getppid()):
            os._exit(1)  # The server died before the signal was armed.
        # Both mechanisms bind only the calling thread and those it starts later.
        alone = _is_single_threaded()
        paths_checked = self._landlock is not None and self._landlock.enforce(scratch, mounted)
        calls_checked = bool(self._program) and seccomp.enforce(self._program)
        if not (alone and calls_checked):
            return set()
        # Landlock alone is not enough for "files": it ignores modes, owners and times.
        return {"processes", "network", "signals"} | ({"files"} if paths_checked else set())


def _is_single_threaded() -> bool:
    try:
        return os.stat("/proc/self/task").st_nlink <= 3
    except OSError:
        return True


def _enter_user_namespace() -> bool:
    user, group = os.geteuid(), os.getegid()
    if _unshare(_NEW_USER) != 0:
        return False
    settings = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
    try:
        for name, value in settings.items():
            with open(f"/proc/self/{name}", "w") as file:
                file.write(value)
    except OSError:
        return False  # AppArmor may grant the namespace but no rights in it.
    _unshare(_NEW_NETWORK | _NEW_IPC)
    return True
