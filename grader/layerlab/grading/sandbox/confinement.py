"""Prepares confinement once, and applies it in each worker."""

import os
import sys
from collections.abc import Iterable

from layerlab.formats.limits import Limits
from layerlab.grading.sandbox import audit, rlimits
from layerlab.grading.sandbox.packages import find_packages, hide_other_packages
from layerlab.grading.sandbox.paths import find_readable
from layerlab.grading.sandbox.protections import FULL

_FOLDER_VARIABLES = (
    ("USERPROFILE", "TEMP", "TMP") if sys.platform == "win32" else ("HOME", "TMPDIR")
)


class Sandbox:
    """Make one in the fork server while it has a single thread, so before importing NumPy.

    Unless `portable`, this takes the calling process off the network, and opens descriptors
    that workers must leave open until they have called `confine`. `folder` is an empty one, for
    the workers' scratch folders.
    """

    def __init__(
        self, packages: Iterable[str], limits: Limits, folder: str, portable: bool = False
    ) -> None:
        self._limits = limits
        folder = os.path.realpath(folder)
        # One level down, since Landlock ignores a rule for a folder that a mount covers.
        self._scratches, self._made = os.path.join(folder, "workers"), 0
        os.mkdir(self._scratches, 0o700)
        self._packages = find_packages(packages)
        self._readable = find_readable(self._packages.paths)
        self.importable = frozenset(self._packages.modules)
        """The top-level third-party modules that the allowed packages need."""
        self._kernel = None
        if sys.platform == "linux":
            from layerlab.grading.sandbox import libc, linux

            libc.share_one_heap()
            if not portable:
                self._kernel = linux.Kernel(self._readable, limits, folder)

    def new_scratch(self) -> str:
        """An empty folder for one worker. The caller removes it."""
        self._made += 1
        os.mkdir(scratch := os.path.join(self._scratches, str(self._made)), 0o700)
        return scratch

    def confine(self, scratch: str, cpu_seconds: float) -> list[str]:
        """Confine this process for good, and return the protections that the kernel enforces.

        Call it in the process that made the sandbox or in a child of that, before starting any
        thread. `scratch` comes from `new_scratch`, and becomes the working directory.
        Modules of layerlab that are not imported by now can no longer be.
        """
        has_own_disk = self._kernel is not None and self._kernel.mount_scratch(scratch)
        _move_into(scratch)
        sys.dont_write_bytecode = True
        hide_other_packages(self._packages, self._readable.closed_import_folders)
        in_force = rlimits.enforce(self._limits, cpu_seconds)
        if self._kernel is not None:
            in_force |= self._kernel.enforce(scratch, has_own_disk)
        rlimits.limit_open_files()
        if missing := [name for name in FULL if name not in in_force]:
            audit.install(missing, self._readable, scratch)
        return [name for name in FULL if name in in_force] + (["disk"] if has_own_disk else [])


def _move_into(scratch: str) -> None:
    os.chdir(scratch)
    # The user database is unreadable, and torch names its cache after the user.
    os.environ.update(dict.fromkeys(_FOLDER_VARIABLES, scratch), LOGNAME="student")
    if tempfile := sys.modules.get("tempfile"):
        vars(tempfile)["tempdir"] = scratch
