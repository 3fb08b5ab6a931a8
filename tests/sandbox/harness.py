"""Starts a fork server in one of several settings, and runs code in its workers."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest

import layerlab

NOBODY = 65534
LAYERLAB = Path(layerlab.__file__).parent
SITE_PACKAGES = sysconfig.get_path("purelib")

_PATCH = "from layerlab.grading.sandbox import landlock, libc, linux, seccomp\n"
_NO_NAMESPACES = "linux._unshare = lambda flags: -1\n"
# Lesser kernels are imitated by making the sandbox's own calls fail.
_BEFORE = {
    "kernel": "",
    "unprivileged": "",
    "portable": "",
    "first-landlock": _PATCH + _NO_NAMESPACES + "v = landlock.version()\n"
    "landlock.version = lambda: min(v, 1)",
    "no-landlock": _PATCH + _NO_NAMESPACES + "landlock.version = lambda: 0",
    "no-seccomp": _PATCH + _NO_NAMESPACES + "seccomp.enforce = lambda program: False",
}
SETTINGS = list(_BEFORE)


class Server:
    def __init__(self, process, folder, owner):
        self.process, self.folder, self.owner = process, folder, owner

    def new_folder(self):
        return self.hand_over(Path(tempfile.mkdtemp(dir=self.folder)))

    def hand_over(self, path):
        """Give the path to the workers' user, so that only the sandbox can refuse it."""
        if self.owner:
            os.chown(path, self.owner["user"], self.owner["group"])
        return path

    def ask(self, code, cpu_seconds=60):
        request = {"code": code, "cpu_seconds": cpu_seconds}
        print(json.dumps(request), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def result(self, code, **options):
        reply = self.ask(code, **options)
        assert "error" not in reply, reply
        return reply["result"]

    def error(self, code):
        return self.ask(code).get("error")

    def require(self, protection):
        if protection not in self.result("result = protections"):
            pytest.skip(f"the kernel does not enforce {protection!r} in this setting")


def _environment(*import_folders):
    folders = [*import_folders, LAYERLAB.parent, SITE_PACKAGES]
    return {
        "PYTHONPATH": os.pathsep.join(map(str, folders)),
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
    }


@cache
def _python_for_nobody():
    for python in (sys.executable, "/usr/bin/python3"):
        try:
            subprocess.run(
                [python, "-c", "import numpy, layerlab.grading.sandbox"],
                env=_environment(),
                user=NOBODY,
                group=NOBODY,
                cwd="/",
                capture_output=True,
                check=True,
            )
        except (OSError, subprocess.CalledProcessError):
            continue
        return python
    return None


@contextmanager
def serving(setting, packages=("numpy", "tqdm"), memory_mb=128, import_folders=()):
    if not hasattr(os, "fork") or (sys.platform != "linux" and setting != "portable"):
        pytest.skip("not available on this platform")
    python, owner = sys.executable, {}
    if setting == "unprivileged":
        python = os.geteuid() == 0 and _python_for_nobody()
        owner = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        if not python:
            pytest.skip("needs root, and a Python that another user can run")
    settings = {
        "before": _BEFORE[setting],
        "portable": setting == "portable",
        "packages": packages,
        "memory_mb": memory_mb,
    }
    with tempfile.TemporaryDirectory() as folder:
        script = shutil.copy(Path(__file__).with_name("fork_server.py"), folder)
        os.chmod(folder, 0o755)
        os.chmod(script, 0o644)
        settings["folder"] = str(Server(None, folder, owner).new_folder())
        with subprocess.Popen(
            [python, script, json.dumps(settings)],
            env=_environment(*import_folders),
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            **owner,
        ) as process:
            try:
                yield Server(process, folder, owner)
            finally:
                process.kill()
