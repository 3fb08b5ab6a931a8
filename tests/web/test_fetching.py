"""What goes wrong in building the site, and writing it over an earlier one."""

import hashlib
import os
import shutil
import sys
from pathlib import Path

import pytest

from layerlab.authoring.release.web import fetching
from layerlab.authoring.release.web.folder import Site, check_destination
from layerlab.authoring.release.web.packages import packages_for
from layerlab.errors import LayerlabError
from layerlab.formats.pack import Pack
from tests.support import layerlab


def test_a_missing_npm_is_named(tmp_path):
    path = os.path.dirname(sys.executable)
    done = layerlab("release", "web", tmp_path / "site", "mlp", "--as-built", env={"PATH": path})
    assert done.returncode == 2 and "needs npm" in done.stderr
    assert not (tmp_path / "site").exists()


def test_a_tool_that_fails_is_quoted(tmp_path):
    with pytest.raises(LayerlabError, match=r"No luck\. It said:\n  no route"):
        fetching.run([sys.executable, "-c", "exit('no route')"], tmp_path, "No luck")


def test_only_the_pinned_numpy_is_used_or_kept(tmp_path, monkeypatch):
    served = [b"altered", b"genuine", b"genuine"]

    def pip(command, folder, failure):
        (folder / "numpy.whl").write_bytes(served.pop(0))

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(fetching, "NUMPY_SHA256", hashlib.sha256(b"genuine").hexdigest())
    monkeypatch.setattr(fetching, "run", pip)
    with pytest.raises(LayerlabError, match="wrong checksum"):
        fetching.numpy_wheel()
    assert fetching.numpy_wheel() == fetching.numpy_wheel() == b"genuine" and len(served) == 1
    (kept,) = tmp_path.glob("layerlab/*")
    kept.write_bytes(b"altered since")
    assert fetching.numpy_wheel() == b"genuine"


def test_every_npm_package_has_a_checksum_and_no_address():
    lock = (fetching.SOURCES / "package-lock.json").read_text()
    assert lock.count('"integrity"') == lock.count('"node_modules/') and '"resolved"' not in lock


def test_a_package_goes_along_only_if_it_is_plain_python():
    pack = Pack("a", "", [], {}, ["numpy", "markdown_it", "psutil", "not_installed"])
    packages = packages_for([pack])
    assert packages.lacking(pack) == ["psutil", "not_installed"]
    assert {"markdown_it/main.py", "mdurl/__init__.py"} <= packages.files().keys()


def test_a_release_removes_the_last_ones_files_and_no_others(tmp_path):
    (tmp_path / "CNAME").write_text("mine")
    for version in (b"1", b"2"):
        check_destination(tmp_path)
        site = Site()
        site.files["index.html"] = version
        site.add_asset("page.js", version)
        site.write(tmp_path)
    assert [path.read_bytes() for path in tmp_path.glob("assets/*")] == [b"2"]
    assert (tmp_path / "CNAME").exists()


def test_a_site_of_format_1_is_replaced_whole(tmp_path):
    shutil.copy(Path(__file__).parent / "samples/site-1.json", tmp_path / ".layerlab-site.json")
    for path in ("index.html", "assets/page-6b86b273ff34.js", "lessons/mlp.html", "CNAME"):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text("earlier")
    check_destination(tmp_path)
    Site().write(tmp_path)
    left = {path.name for path in tmp_path.rglob("*") if path.is_file()}
    assert left == {".layerlab-site.json", "CNAME"}


def test_a_site_from_a_newer_layerlab_is_left_alone(tmp_path):
    record = tmp_path / ".layerlab-site.json"
    record.write_text('{"format": 2}')
    for action in (check_destination, Site().write):
        with pytest.raises(LayerlabError, match="newer layerlab"):
            action(tmp_path)
    assert record.read_text() == '{"format": 2}'


def test_another_site_is_not_overwritten(tmp_path):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(LayerlabError, match="holds another site"):
        check_destination(tmp_path)
