"""What the page asks of Python. Each action's fields are typed in scripts/protocol.ts."""

import json
from base64 import b64decode, b64encode
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any, TypedDict

from layerlab.catalog import bundled_template, public_pack
from layerlab.errors import LayerlabError
from layerlab.formats import answers
from layerlab.formats.pack import Pack
from layerlab.formats.result import Lead, Result, TaskResult
from layerlab.formats.submission import Submission
from layerlab.grading.grader import Grader
from layerlab.grading.intake.files import File
from layerlab.grading.intake.reading import read_files
from layerlab.grading.views import pages
from layerlab.student.hints import next_hint, read_hints
from layerlab.student.site.runner import BrowserRunner, Host
from layerlab.student.site.uploads import read_upload
from layerlab.student.submitting import files_to_hand_in, unanswered, zipped
from layerlab.text import listing


class Mark(TypedDict):
    path: str
    line: int
    code: str
    start: int
    end: int
    reason: str


def start(host: Host) -> Callable[[str], str]:
    """The function that answers each request. Both are JSON."""
    pages.render_tasks([])  # Compiles the templates, which the first check would wait for.

    def answer(text: str) -> str:
        request = json.loads(text)
        try:
            actions = Actions(host, request["assignment"], request["files"], request["lost"])
            reply = getattr(actions, request["action"])(**request["arguments"])
        except LayerlabError as error:
            return json.dumps({"type": "refused", "message": str(error)})
        return json.dumps({"type": "done", "reply": reply})

    return answer


class Actions:
    def __init__(
        self, host: Host, assignment: str, files: dict[str, str], lost: dict[str, str]
    ) -> None:
        self._host = host
        self._pack = _pack(assignment)
        self._files = {path: text.encode(errors="replace") for path, text in files.items()}
        self._runner = BrowserRunner(host, lost)
        self._losses: list[float] = []

    def check(self, tasks: list[str], locate: bool = True) -> None:
        """Verdicts are told as they come, and again when their suspects are found."""
        submission = self._submission()
        grader = Grader(self._pack, quick=not tasks, runner=self._runner)
        shown = _Verdicts(self._tell, submission, self._pack)
        for name in tasks:
            if self._pack.task(name).slow:
                self._show_training(name, 0)
                self._refuse_if_it_may_hang(grader, submission, name)
        so_far = None if tasks else shown.show
        result = grader.grade(
            submission, tasks=tasks, progress=self._show_training, so_far=so_far, locate=False
        )
        shown.show(result)
        if locate and not result.passed:
            self._tell("activity", text="Looking for the line at fault")
            grader.locate(submission, result, lambda task: shown.show(result, changed=task))

    def hint(self, task: str, given: dict[str, int]) -> dict[str, Any]:
        try:
            grader = Grader(self._pack, quick=True, runner=self._runner)
        except LayerlabError:  # It needs a package that is not here. Its hints do not.
            result = TaskResult(task, "skipped", 0, 0)
        else:
            (result,) = grader.grade(self._submission(), tasks=[task], locate=False).tasks
        hints = read_hints(bundled_template(), self._pack.assignment)
        advice = next_hint(hints, result, given)
        html = pages.render("site_hints.html", advice=advice)
        return {"html": html, "aspect": advice.aspect, "count": len(advice.hints)}

    def picture(self, task: str) -> dict[str, Any]:
        from layerlab.student import pictures  # Slow to import, and many visits never need it.

        pack = self._pack
        code = pictures.read_picture_files(bundled_template(), pack.assignment)
        galleries = pictures.draw(
            pack,
            [task],
            self._submission(),
            code,
            runner=self._runner,
            progress=self._show_training,
        )
        return {"html": pictures.to_html(galleries)}

    def hand_in(self) -> dict[str, Any]:
        name = self._pack.assignment
        files = files_to_hand_in(name, self._submission(), self._files.get)
        handout = (bundled_template() / "handouts" / name / "README.md").read_text("utf-8")
        blank = unanswered(handout, files.get(answers.path_of(name), b"").decode())
        notes = [f"Questions with no answer yet: {listing(map(str, blank))}."] if blank else []
        return {"base64": b64encode(zipped(files)).decode(), "notes": notes}

    def load(self, name: str, base64: str) -> dict[str, Any]:
        files, notes = read_upload(name, b64decode(base64), self._pack)
        return {"files": files, "notes": notes}

    def _refuse_if_it_may_hang(self, grader: Grader, submission: Submission, name: str) -> None:
        """An endless loop would look like slow training, for many minutes."""
        needs = self._pack.task(name).needs
        needed = grader.grade(submission, tasks=needs, locate=False).tasks if needs else []
        if hung := listing(task.name for task in needed if task.status == "timeout"):
            raise LayerlabError(f"{name} was not run. Mend {hung} first, which does not finish.")

    def _submission(self) -> Submission:
        files = [
            File(path, len(data), data.__bytes__, data.decode())
            for path, data in self._files.items()
        ]
        return read_files(files, self._pack.modules, [])

    def _show_training(self, task: str, batches: int, loss: float | None = None) -> None:
        if loss is not None:
            self._losses.append(loss)
        name = self._pack.assignment
        html = pages.render(
            "site_training.html",
            command=f"layerlab check {name} {task} --submission {name}.zip",
            batches=batches,
            losses=self._losses,
        )
        self._tell("training", html=html)

    def _tell(self, kind: str, **news: Any) -> None:
        self._host.tell(json.dumps({"type": kind, **news}))


class _Verdicts:
    """Tells the page a result as it grows. Each task is rendered once, unless it changes."""

    def __init__(self, tell: Callable[..., None], submission: Submission, pack: Pack) -> None:
        self._tell, self._pack = tell, pack
        self._sources = {file.path: file for file in submission.modules.values()}
        self._rendered: dict[str, dict[str, Any]] = {}

    def show(self, result: Result, changed: TaskResult | None = None) -> None:
        for task in result.tasks:
            if task is changed or task.name not in self._rendered:
                self._rendered[task.name] = self._verdict(task)
        verdicts = [self._rendered[task.name] for task in result.tasks]
        self._tell("verdicts", verdicts=verdicts, notes=result.notes)

    def _verdict(self, task: TaskResult) -> dict[str, Any]:
        if task.status == "skipped":
            task = replace(task, message="It is slow, so it is checked only by itself.")
        elif task.status == "timeout" and self._pack.task(task.name).slow:
            task = TaskResult(task.name, "skipped", 0, 0)  # It may well be in time at home.
        return {
            "name": task.name,
            "status": task.status,
            "score": task.score,
            "maxScore": task.max_score,
            "html": pages.render_tasks([task]),
            "marks": self._marks(task),
        }

    def _marks(self, task: TaskResult) -> list[Mark]:
        marks = []
        for place, suspect in enumerate(task.suspects):
            path, line = suspect["file"], suspect["line"]
            code = self._sources[path].line(line) if path in self._sources else ""
            lead = task.leads[place] if place < len(task.leads) else Lead("", code, 0, 0, "")
            start, end = (lead.start, lead.end) if lead.code == code else (0, 0)
            marks.append(
                Mark(path=path, line=line, code=code, start=start, end=end, reason=lead.reason)
            )
        return marks


@cache
def _pack(assignment: str) -> Pack:
    return public_pack(assignment, bundled_template())
