"""One assignment's notebook, from its handout and its module: the reference, or the stub."""

import base64
import html
import json
import mimetypes
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from layerlab.errors import LayerlabError
from layerlab.formats.handouts import sections, tasks_of_stages
from layerlab.formats.pack import Pack, Task
from layerlab.student.notebooks.cells import Cell, cell_id, check_source, code, markdown, marks
from layerlab.student.notebooks.layout import Piece, Section, arrange, joined
from layerlab.text import listing

FORMAT = 1
QUESTION_POINTS = 1

_HOW_TO = """\
**In this notebook**, run the cells from the top. For each task, replace `raise
NotImplementedError` with your code, run that cell, and then run the `layerlab.check` cell below
it. A check judges the cells that you have run, and its value is your score. In its advice, "cell
7" is the one marked `[7]`. You may add cells of your own. Keep the notebook's name, and before you
hand it in, restart the kernel, run all cells and save.

The kernel needs layerlab installed. In Colab, first add a cell with `%pip install` and the
file or address of layerlab that your course gave you."""
_EARLIER_AT_HAND = """\
**Earlier work.** The next cell brings in your own {modules} from this folder. Run it again after
you change that work, and hand that work in too."""
_EARLIER_COPIED = """\
**Earlier work.** The next cell copies your own {modules} into the folder `solution/` beside this
notebook, so that it is handed in too. Run it again after you change and save that work. It looks
for `../{first}/{first}.ipynb`. If yours is elsewhere, name it:
`layerlab.bring_in("{first}", "path/to/{first}.ipynb")`."""


def notebook(
    pack: Pack, module: str, handout: str, figures: Iterable[Path], *, for_nbgrader: bool = False
) -> bytes:
    """The file, from the texts of a module and its handout, which shows `figures`."""
    document = {
        "cells": list(_Writer(pack, handout, figures, for_nbgrader).cells(module)),
        "metadata": {
            "kernelspec": {"display_name": "Python 3", "language": "python", "name": "python3"},
            "language_info": {"name": "python"},
            "layerlab": {"format": FORMAT, "assignment": pack.assignment},
        },
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return (json.dumps(document, indent=1, ensure_ascii=False, sort_keys=True) + "\n").encode()


class _Writer:
    def __init__(
        self, pack: Pack, handout: str, figures: Iterable[Path], for_nbgrader: bool
    ) -> None:
        self._pack = pack
        self._name = pack.assignment
        self._handout = handout
        self._figures = {f"figures/{path.name}": path for path in figures}
        self._for_nbgrader = for_nbgrader

    def cells(self, module: str) -> Iterator[Cell]:
        (_, introduction), *parts = sections(self._handout)
        headings = [heading for heading, _ in parts]
        for task in self._pack.tasks:
            if headings.count(task.name) != 1:
                raise LayerlabError(f"The handout needs one section headed ## `{task.name}`.")
        homes = self._homes(headings)
        tasks = [*self._pack.stages, *self._pack.tasks]
        tasks = sorted((t for t in tasks if t.name in homes), key=lambda task: homes[task.name])
        opening, arranged = arrange(module, f"solution/{self._name}.py", tasks)

        yield markdown("introduction", self._prose(introduction))
        yield markdown("how-to", _HOW_TO)
        setup = code("setup", f"%load_ext layerlab\n\n{joined(opening)}".strip())
        yield self._marked(setup, solution=False)
        for index, (heading, text) in enumerate(parts):
            if heading == "Questions":
                yield from self._questions(text)
                continue
            name = heading if heading in homes else index
            yield markdown(cell_id("text", name), self._prose(text))
            for task, section in zip(tasks, arranged, strict=True):
                if homes[task.name] == index:
                    yield from self._task(task, section)

    def _homes(self, headings: list[str]) -> dict[str, int]:
        """The section under which each task and stage is written. A stage may share its task's."""
        tasks = [task.name for task in self._pack.tasks]
        leads_to = tasks_of_stages(self._handout, [s.name for s in self._pack.stages], tasks)
        return {
            name: headings.index(name if name in headings else leads_to[name])
            for name in [*tasks, *leads_to]
        }

    def _task(self, task: Task, section: Section) -> Iterator[Cell]:
        if section.earlier:
            yield from self._earlier_work(task, section.earlier)
        yield from self._given(cell_id("given", task.name), section.before)
        answer = code(cell_id("answer", task.name), joined(section.answer) or "# Your code here.")
        yield self._marked(answer, solution=True)
        yield from self._given(cell_id("given-after", task.name), section.after)
        check = code(cell_id("check", task.name), check_source(self._name, task.name))
        is_stage = any(task is stage for stage in self._pack.stages)
        yield self._marked(check, solution=False, points=None if is_stage else task.max_score)

    def _given(self, identifier: str, pieces: list[Piece]) -> Iterator[Cell]:
        if pieces:
            text = f"# Given: run this cell as it is.\n\n{joined(pieces)}"
            yield self._marked(code(identifier, text), solution=False)

    def _earlier_work(self, task: Task, imports: list[Piece]) -> Iterator[Cell]:
        # A module that another imports comes later in the pack, and must be brought in first.
        direct = [piece.earlier_module or "" for piece in imports]
        indirect = [m for m in reversed(self._pack.modules) if m not in (self._name, *direct)]
        modules = list(dict.fromkeys(indirect + direct))
        wording = _EARLIER_COPIED if self._for_nbgrader else _EARLIER_AT_HAND
        text = wording.format(modules=listing(f"`{name}`" for name in modules), first=modules[0])
        yield markdown(cell_id("text-earlier", task.name), text)
        calls = "".join(f'layerlab.bring_in("{name}")\n' for name in modules)
        yield code(cell_id("earlier", task.name), f"import layerlab\n{calls}\n{joined(imports)}")

    def _questions(self, text: str) -> Iterator[Cell]:
        lead, *questions = re.split(r"(?m)^\d+[.)] +", text)
        worth = {
            question.number: question.points for question in self._pack.questions if question.points
        }
        yield markdown("questions", self._prose(lead))
        for number, question in enumerate(questions, 1):
            asked = f"**{number}.** " + re.sub(r"\n {1,3}", "\n", question)
            yield markdown(cell_id("question", number), self._prose(asked))
            reply = markdown(cell_id("reply", number), "*Write your answer here.*")
            yield self._marked(reply, solution=True, points=worth.get(number, QUESTION_POINTS))

    def _marked(self, cell: Cell, *, solution: bool, points: float | None = None) -> Cell:
        if self._for_nbgrader:
            cell["metadata"]["nbgrader"] = marks(cell["id"], solution=solution, points=points)
        return cell

    def _prose(self, text: str) -> str:
        """The handout's text, speaking of notebooks, without the commands that cells replace."""
        text = re.sub(rf"(?m)^```\w*\nlayerlab check {self._name} \w+\n```\n*", "", text + "\n")
        # The commands that have a function of the same name become calls of it.
        text = re.sub(r"`layerlab (hint|show) (\w+)`", r'`layerlab.\1("\2")`', text)
        for module in [self._name] if self._for_nbgrader else self._pack.modules:
            text = text.replace(f"solution/{module}.py", f"{module}.ipynb")
        return re.sub(r"!\[([^\]]*)\]\(([^\s:)]+)\)", self._embedded, text).strip()

    def _embedded(self, figure: re.Match[str]) -> str:
        """Not an attachment, since JupyterLab shows none that is SVG."""
        path = self._figures.get(figure[2].removeprefix("./"))
        if path is None:
            raise LayerlabError(f"The handout shows {figure[2]}, which is not in its figures/.")
        data = base64.b64encode(path.read_bytes()).decode()
        address = f"data:{mimetypes.guess_type(path.name)[0]};base64,{data}"
        return f'<img alt="{html.escape(" ".join(figure[1].split()))}" src="{address}">'
