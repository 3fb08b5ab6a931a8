import shutil
import sys
from pathlib import Path

import pytest

from layerlab.authoring.course import Course
from layerlab.authoring.scaffold import scaffold

CHECKOUT = Path(__file__).resolve().parents[2]


def _of_a_course():
    return [name for name in sys.modules if name.split(".")[0] in ("solution", "assignments")]


class Folder:
    """A course outside the checkout."""

    def __init__(self, root):
        self.root = root

    def course(self):
        """As a new command would see it."""
        for name in _of_a_course():
            del sys.modules[name]
        sys.path_importer_cache.clear()
        return Course(self.root)

    def write(self, path, text):
        (self.root / path).write_text(text, encoding="utf-8")

    def edit(self, path, old, new):
        text = (self.root / path).read_text(encoding="utf-8")
        assert old in text
        self.write(path, text.replace(old, new, 1))

    def copy(self, *names):
        shutil.copytree(CHECKOUT / "solution", self.root / "solution", dirs_exist_ok=True)
        for name in names:
            shutil.copytree(CHECKOUT / "assignments" / name, self.root / "assignments" / name)

    def configured(self, settings):
        self.write("course.toml", settings)
        return self.course()


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty folder, with the checkout's own course out of Python's sight."""
    root = tmp_path / "course"
    root.mkdir()
    monkeypatch.chdir(root)
    monkeypatch.setattr(sys, "path", [p for p in sys.path if Path(p).resolve() != CHECKOUT])
    before = {name: sys.modules.pop(name) for name in _of_a_course()}
    yield Folder(root)
    for name in _of_a_course():
        del sys.modules[name]
    sys.modules.update(before)


@pytest.fixture
def extras(folder):
    """A course of one scaffolded assignment."""
    scaffold(folder.course(), "extras")
    return folder
