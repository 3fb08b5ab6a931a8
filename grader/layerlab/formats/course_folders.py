"""A course's folder, over those of the courses that it extends. The nearest file counts."""

from pathlib import Path

from layerlab.errors import LayerlabError
from layerlab.files import write_atomically
from layerlab.formats.toml_tables import Table

SETTINGS = "course.toml"


def is_course(folder: Path) -> bool:
    if (folder / "assignments").is_dir() and (folder / "solution").is_dir():
        return True
    return (folder / SETTINGS).is_file() and b"extends" in (folder / SETTINGS).read_bytes()


class CourseFolders:
    def __init__(self, root: Path) -> None:
        self.roots = [root]
        self.settings = [_settings(root, SETTINGS)]
        while (path := self.settings[-1].string("extends")) is not None:
            base = (self.roots[-1] / Path(path.replace("\\", "/")).expanduser()).resolve()
            if base in self.roots:
                raise self.settings[-1].error("extends", "A course cannot extend itself.")
            if not is_course(base):
                problem = "is no course: it has no assignments/ and solution/"
                problem = problem if base.exists() else "does not exist"
                raise self.settings[-1].error("extends", f"{base} {problem}.")
            self.roots.append(base)
            self.settings.append(_settings(base, str(base / SETTINGS)))

    def file(self, path: str) -> Path:
        """Where `path` is, or else where it would be in the course's own folder."""
        candidates = (root / path for root in self.roots)
        return next(filter(Path.is_file, candidates), self.roots[0] / path)

    def files(self, pattern: str) -> dict[str, Path]:
        """The files that match, in order, by their path within a course."""
        found = {
            path.relative_to(root).as_posix(): path
            for root in reversed(self.roots)
            for path in root.glob(pattern)
            if path.is_file()
        }
        return dict(sorted(found.items()))

    def read(self, path: str) -> str:
        return read_text(self.file(path), path)

    def reference(self) -> Path:
        """A folder with all the modules of `solution`: a fresh copy, if they lie in several."""
        if len(self.roots) == 1:
            return self.roots[0] / "solution"
        folder = self.roots[0] / "build" / "reference" / "solution"
        modules = {path.name: path for path in self.files("solution/*.py").values()}
        for stale in (path for path in folder.glob("*.py") if path.name not in modules):
            stale.unlink()
        for name, path in modules.items():
            write_atomically(folder / name, path.read_bytes())
        return folder


def _settings(root: Path, shown: str) -> Table:
    path = root / SETTINGS
    return Table.parse(shown, read_text(path, shown) if path.exists() else "")


def read_text(path: Path, shown: str | Path = "") -> str:
    """Any file that staff write: UTF-8, with or without the mark that Notepad puts first."""
    shown = shown or path
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise LayerlabError(f"Cannot read {shown}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise LayerlabError(f"{shown} is not UTF-8 text.") from None
