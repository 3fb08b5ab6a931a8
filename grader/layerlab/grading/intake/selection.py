"""Decides which file is which module, and says so wherever there was a choice."""

import re
import sys

from layerlab.formats.submission import SourceFile
from layerlab.grading.intake.candidates import Candidate
from layerlab.grading.intake.files import Refused
from layerlab.grading.intake.outline import imported_names
from layerlab.text import listing

_SET_ASIDE = r"(?i)(?:^|/)(?:old|backups?|bak|archive|drafts?|build)/"
_INSTALLED = {"interface", "layerlab", "numpy", "scipy", "torch", "tqdm"}


class Ambiguous(Refused):
    """Several files could be meant, and they differ."""


class Selection:
    """The modules among some candidates. Raises `Ambiguous` if the main one is in doubt."""

    def __init__(self, candidates: list[Candidate], modules: dict[str, list[str]]) -> None:
        self.notes: list[str] = []
        self.review: list[str] = []
        self.chosen: dict[str, Candidate] = {}
        self._candidates = candidates
        self._undecided: set[str] = set()
        self._folders: dict[str, str] = {}
        (own_name, own_tasks), *earlier = modules.items()
        own = self._find(own_name, own_tasks)
        if own is None:
            return
        self.chosen[own_name] = own
        for name, tasks in earlier:
            self._add_earlier(name, tasks, own)
        self._add_imported()
        self._add_scattered(own_tasks)
        self._add_imported()
        for remark in own.work_not_run(own_tasks):
            self._flag(remark)

    def sources(self) -> dict[str, SourceFile]:
        sources = {name: candidate.source for name, candidate in self.chosen.items()}
        return with_packages(sources)

    def _find(self, name: str, tasks: list[str]) -> Candidate | None:
        """By file name, unless that file is untouched and the work is in another."""
        fitting = [c for c in self._candidates if c.name == name or c.defines(tasks)]
        fitting = fitting or [c for c in self._candidates if c.work_not_run(tasks)]
        fitting = [candidate for candidate in fitting if not candidate.is_blank]
        if len(fitting) < 2:
            return fitting[0] if fitting else None
        worked = [candidate for candidate in fitting if _has_own_work(candidate, fitting, tasks)]
        named = [c for c in worked if c.name == name and not re.search(_SET_ASIDE, c.path)]
        if any(_is_in_solution(candidate) for candidate in named):
            # Handouts say to work in solution/ or in a notebook, so other copies are scratch work.
            named = [c for c in named if _is_in_solution(c) or c.source.cells]
        if not worked:
            return min(fitting, key=lambda c: (c.name != name, _plainness(c)))
        best = _most_complete(named or worked, name, tasks)
        for other in fitting:
            if other is not best and other.defines(tasks) & best.defines(tasks):
                self._explain_choice(best, other, tasks, by_name=bool(named) and other not in named)
        return best

    def _explain_choice(
        self, best: Candidate, other: Candidate, tasks: list[str], by_name: bool
    ) -> None:
        shared = sorted(best.defines(tasks))
        ours, theirs = best.work(shared), other.work(shared)
        choice = f"{best.path} was graded, not {other.path}"
        if theirs - ours:
            self._flag(f"{choice}, although that has parts written that {best.path} lacks.")
        elif any(best.parts[part] != other.parts[part] for part in theirs):
            if by_name:
                self.notes.append(f"{choice}, which holds another version of the same tasks.")
            else:
                self._flag(f"{choice}, which holds another, less complete version.")
        elif theirs != ours:
            self.notes.append(f"{choice}, in which less is written.")

    def _add_earlier(self, name: str, tasks: list[str], own: Candidate) -> None:
        try:
            found = self._find(name, tasks)
        except Ambiguous as doubt:
            self._undecided.add(name)
            self._flag(str(doubt))
            return
        # A file that imports the earlier module cannot itself be that module.
        if found and not (found is own and name in imported_names(own.source.text)):
            self.chosen[name] = found

    def _add_imported(self) -> None:
        pending = list(self.chosen.values())
        while pending:
            importer = pending.pop()
            for name, is_local in imported_names(importer.source.text).items():
                is_taken = name in self._undecided or name in _INSTALLED or not name.isidentifier()
                if is_taken or (not is_local and name in sys.stdlib_module_names):
                    continue
                is_wanted = name not in self.chosen and not (
                    is_local and self._is_in_package(importer)
                )
                if is_wanted and (found := self._imported_by(importer, name)):
                    self.chosen[name] = found
                    pending.append(found)
                pending += self._add_folder(importer, name)

    def _is_in_package(self, candidate: Candidate) -> bool:
        """Whether its relative imports are served by a folder that has been added."""
        names = [name for name, chosen in self.chosen.items() if chosen is candidate]
        return all("." in name or name in self._folders for name in names)

    def _add_folder(self, importer: Candidate, name: str) -> list[Candidate]:
        """The modules in the folder `name` that is nearest to the importer, under dotted names."""
        holders = {
            match[0] for c in self._candidates if (match := re.match(rf"(?:.*/)?{name}/", c.path))
        }
        if name == "solution" or name in self._folders or not holders:
            return []
        above = [f for f in holders if importer.path.startswith(f.removesuffix(f"{name}/"))]
        folder = max(above, key=len) if above else min(holders)
        self._folders[name] = folder
        found = []
        for candidate in self._candidates:
            inner = candidate.path.removeprefix(folder)
            if inner != candidate.path and inner.endswith(".py"):
                dotted = f"{name}/{inner}".removesuffix(".py").removesuffix("/__init__")
                if self.chosen.setdefault(dotted.replace("/", "."), candidate) is candidate:
                    found.append(candidate)
        return found

    def _imported_by(self, importer: Candidate, name: str) -> Candidate | None:
        """As in Python, a file beside the importer comes first."""
        if name in importer.saves:
            return importer
        named = [c for c in self._candidates if c.name == name.lower() and not c.is_blank]
        if len(named) > 1 and importer in named:
            named.remove(importer)
        beside = [c for c in named if c.path.rpartition("/")[0] == importer.path.rpartition("/")[0]]
        named = sorted(beside or named, key=_plainness)
        if len({candidate.source.text for candidate in named}) > 1:
            others = _paths(named[1:])
            self._flag(f"The import of {name} was taken to mean {named[0].path}, not {others}.")
        return named[0] if named else None

    def _add_scattered(self, tasks: list[str]) -> None:
        """Files that hold the tasks which the main module lacks."""
        for task in tasks:
            if any(candidate.defines([task]) for candidate in self.chosen.values()):
                continue
            holders = [candidate for candidate in self._candidates if candidate.defines([task])]
            if not holders:
                continue
            try:
                holder = _most_complete(holders, task, [task])
            except Ambiguous as doubt:
                self._flag(str(doubt))
                continue
            name = re.sub(r"\W|^(?=\d)|^$", "_", holder.name)
            while name in self.chosen or name in _INSTALLED or name in sys.stdlib_module_names:
                name += "_"
            self.chosen[name] = holder
            self.notes.append(f"Tasks were also taken from {holder.path}.")

    def _flag(self, remark: str) -> None:
        self.notes.append(remark)
        self.review.append(remark)


def with_packages(sources: dict[str, SourceFile]) -> dict[str, SourceFile]:
    """With an empty module for each folder that has no __init__.py."""
    folders = {name[: dot.start()] for name in sources for dot in re.finditer(r"\.", name)}
    missing = sorted(folders - sources.keys())
    return sources | {name: SourceFile(name.replace(".", "/") + "/", "") for name in missing}


def _is_in_solution(candidate: Candidate) -> bool:
    return candidate.path.split("/")[-2:-1] == ["solution"]


def _has_own_work(candidate: Candidate, rivals: list[Candidate], tasks: list[str]) -> bool:
    """False for a stub: it has nothing written, or only what a fuller file has word for word."""
    work = candidate.work(tasks)
    return bool(work) and not any(
        work < rival.work(tasks) and not candidate.disagrees_with(rival) for rival in rivals
    )


def _most_complete(candidates: list[Candidate], what: str, tasks: list[str]) -> Candidate:
    best = min(candidates, key=lambda c: (-len(c.work(tasks)), _plainness(c)))
    shared = sorted(best.defines(tasks))
    ours = best.work(shared)
    rivals = [
        other
        for other in candidates
        if (theirs := other.work(shared))
        and (theirs - ours or (theirs == ours and other.disagrees_with(best)))
    ]
    if rivals:
        raise Ambiguous(
            f"It is ambiguous which file is meant for {what}: {_paths([best, *rivals])} hold "
            "different work. Keep only one of them."
        )
    return best


def _plainness(candidate: Candidate) -> tuple[bool, bool, int, str]:
    """Orders equal files: a module before a notebook, then the shorter path."""
    path = candidate.path
    return bool(candidate.source.cells), "solution/" not in path, len(path), path


def _paths(candidates: list[Candidate]) -> str:
    more = [f"{len(candidates) - 4} more"] if len(candidates) > 4 else []
    return listing([candidate.path for candidate in candidates[:4]] + more)
