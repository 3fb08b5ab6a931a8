import importlib.util
import os
import subprocess
import sys

import pytest

from layerlab.grading.sandbox import FULL, missing_protections
from tests.sandbox.harness import NOBODY, serving


def install(folder, name, module, requires=()):
    (folder / module).mkdir(parents=True)
    (folder / module / "__init__.py").write_text("")
    (folder / module / "late.py").write_text(f"NAME = {name!r}")
    record = folder / f"{name}-1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("".join(f"Requires-Dist: {line}\n" for line in requires))
    (record / "RECORD").write_text(f"{module}/__init__.py,,\n../../bin/tool,,\n")


@pytest.mark.parametrize("setting", ["kernel", "portable"])
def test_dependencies_are_allowed_and_extras_are_not(setting, tmp_path):
    install(tmp_path, "first", "first", ["Second.One>=1", "third; extra == 'more'", "absent"])
    install(tmp_path, "second_one", "two", ["first"])
    install(tmp_path, "third", "third")
    with serving(setting, ["first"], import_folders=[tmp_path]) as server:
        assert server.result("result = sorted(sandbox.importable)") == ["first", "two"]
        assert server.result("from two.late import NAME as result") == "second_one"
        assert server.error("import third") == "ModuleNotFoundError"


@pytest.mark.parametrize("setting", ["kernel", "portable"])
def test_a_package_installed_as_links_works(setting, tmp_path):
    install(tmp_path / "store", "first", "first")
    (tmp_path / "site/first").mkdir(parents=True)
    for path in (tmp_path / "store/first").iterdir():
        (tmp_path / "site/first" / path.name).symlink_to(path)
    with serving(setting, ["first"], import_folders=[tmp_path / "site"]) as server:
        assert server.result("from first.late import NAME as result") == "first"


@pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="needs root")
def test_root_can_use_packages_in_another_users_home(tmp_path):
    install(tmp_path / "home", "first", "first")
    os.chown(tmp_path / "home", NOBODY, NOBODY)
    os.chmod(tmp_path / "home", 0o700)
    (tmp_path / "home/private").write_text("")
    with serving("kernel", ["first"], import_folders=[tmp_path / "home"]) as server:
        assert server.result("from first.late import NAME as result") == "first"
        assert server.error(f"open({str(tmp_path / 'home/private')!r})") == "PermissionError"


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs torch")
@pytest.mark.parametrize("setting", ["kernel", "portable"])
def test_torch_works_when_listed(setting):
    code = """
import torch
layer = torch.nn.Conv2d(1, 2, 3).double()
images = torch.randn(2, 1, 5, 4, dtype=torch.double, requires_grad=True)
layer(images).sum().backward()
result = [torch.autograd.gradcheck(layer, images), layer.bias.grad.numpy().tolist()]
import sympy
"""
    with serving(setting, ["numpy", "torch"], memory_mb=1024) as server:
        assert server.result(code) == [True, [12, 12]]


def test_missing_protections_are_plain_phrases():
    assert missing_protections([*FULL, "disk"]) == []
    assert missing_protections(set(FULL) - {"network"}) == ["a ban on network access"]
    assert len(set(missing_protections([]))) == len(FULL)


@pytest.mark.parametrize(("platform", "expected"), [("win32", []), ("darwin", ["file-size"])])
def test_other_platforms_need_nothing_from_linux(platform, expected, tmp_path):
    code = f"""
import dataclasses, os, subprocess, sys
sys.platform = {platform!r}
sys.modules["ctypes"] = None
if sys.platform == "win32":
    sys.modules["resource"] = None
    for name in ("fork", "uname", "getpgrp", "geteuid", "O_PATH"):
        vars(os).pop(name, None)
from layerlab.formats.limits import Limits
from layerlab.grading.sandbox.confinement import Sandbox
sandbox = Sandbox(["tqdm"], Limits(), {str(tmp_path)!r})
protections = sandbox.confine(sandbox.new_scratch(), 60)
try:
    open({__file__!r})
except PermissionError:
    print([name for name in protections if name != "memory"])
"""
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert run.stdout.strip() == str(expected), run.stderr
