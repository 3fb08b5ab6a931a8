"""report.html: a whole class on one offline page."""

import json
import statistics
from array import array
from collections import Counter
from dataclasses import dataclass
from typing import Any

from layerlab.classroom.gradebook.grades import Grade
from layerlab.classroom.gradebook.values import some
from layerlab.formats.result import TaskResult
from layerlab.grading.views.pages import STATUS_WORDS, render
from layerlab.text import listing, one_line

_BINS = 10
_REVIEWS_LISTED = 50
_MISTAKES_LISTED = 60
_KNOCK_ON = -1
_STATUS_CODES = {status: code for code, status in enumerate(STATUS_WORDS)}


@dataclass
class _Mistake:
    index: int
    label: str
    task: str
    message: str
    convention: bool
    count: int = 0

    @property
    def is_unnamed(self) -> bool:
        return self.label.startswith(f"{self.task}:output-")


@dataclass
class _Task:
    name: str
    max_score: float = 0.0
    graded: int = 0
    passed: int = 0


class ClassReport:
    """Counts as the grades go by. The page's script draws the table from one short line each."""

    def __init__(self) -> None:
        self.rows: list[str] = []
        self.scores = array("d")
        self.max_score = 0.0
        self.histogram = [0] * _BINS
        self.tasks: dict[str, _Task] = {}
        self.mistakes: dict[str, _Mistake] = {}
        self.reviews: list[dict[str, Any]] = []
        self.review_count = 0
        self.full_marks = self.public = self.quick = self.without_work = 0
        self.not_in_download: list[str] = []
        self.questions: dict[int, float] = {}
        self.unmarked: Counter[int] = Counter()
        self.assignments: Counter[str] = Counter()
        self.packs: set[str] = set()
        self.protections: Counter[tuple[str, ...]] = Counter()

    @property
    def mean(self) -> float:
        return statistics.fmean(self.scores) if self.scores else 0.0

    def add(self, grade: Grade) -> None:
        result, member = grade.result, grade.member
        self.max_score = max(self.max_score, grade.max_score)
        self.assignments[result.assignment] += 1
        self.without_work += not grade.handed_in
        band = self._tally(grade) if grade.handed_in else -1
        cells = {task.name: self._count(task, grade) for task in result.tasks}
        name = one_line(member.known("name") or result.student, 120)
        if grade.not_in_download:
            self.not_in_download.append(name)
        for item in grade.written:
            self.questions[item.question.number] = item.question.points
            self.unmarked[item.question.number] += item.points is None
        # Answers that only wait for their marker would drown out everything else.
        waiting = {item.problem for item in grade.written if item.points is None}
        waiting -= {item.problem for item in grade.written if item.is_disputed}
        reasons = list(dict.fromkeys([*grade.review, *grade.withheld]))
        if flagged := [reason for reason in reasons if reason not in waiting]:
            self._flag(result.student, name, " ".join(flagged), has_page=True)
        marks = {
            "review": flagged,
            "unmarked": waiting and grade.withheld,
            "adjusted": grade.changes,
            "absent": not grade.handed_in,
            "kept": grade.not_in_download,
            "pinned": grade.pin,
        }
        also = [member.known(detail) for detail in ("id", "email", "sid", "group")]
        self._row(
            result.student,
            name,
            one_line(" ".join(text for text in also if text != result.student)),
            grade.score,
            band,
            [mark for mark, applies in marks.items() if applies],
            one_line(" ".join(grade.reasons())),
            [cells.get(task) for task in self.tasks],
            [item.points for item in grade.written],
        )

    def _tally(self, grade: Grade) -> int:
        """Count a submission, and return its bar of the histogram."""
        result, score, max_score = grade.result, grade.score, grade.max_score
        self.scores.append(score)
        band = min(int(round(_BINS * score / max_score, 6)), _BINS - 1) if max_score else 0
        self.histogram[band] += 1
        self.full_marks += 0 < max_score <= score
        self.quick += any(task.status == "skipped" for task in result.tasks)
        # A submission that was refused met neither a pack nor a sandbox.
        if any(task.status in ("passed", "wrong", "timeout") for task in result.tasks):
            self.public += not result.hidden
            self.packs.add(result.pack)
            self.protections[tuple(result.protections)] += 1
        return band

    def add_unreadable(self, student: str, problem: str) -> None:
        self._flag(student, one_line(student), problem, has_page=False)
        self._row(student, one_line(student), "", None, -1, ["review"], one_line(problem), [], [])

    def _row(self, *fields: object) -> None:
        # Inside a script element only "<" can end the data, and JSON has it only within strings.
        self.rows.append(json.dumps(fields, separators=(",", ":")).replace("<", "\\u003c"))

    def _flag(self, student: str, name: str, reason: str, has_page: bool) -> None:
        self.review_count += 1
        if len(self.reviews) < _REVIEWS_LISTED:
            reason = one_line(reason, 500)
            self.reviews.append(
                {"student": student, "name": name, "reason": reason, "has_page": has_page}
            )

    def _count(self, task: TaskResult, grade: Grade) -> list[float]:
        """Tally one task, and return its cell: score, status and any mistake's index."""
        tally = self.tasks.setdefault(task.name, _Task(task.name))
        tally.max_score = max(tally.max_score, task.max_score)
        tally.graded += grade.handed_in and task.status != "skipped"
        tally.passed += task.status == "passed"
        cell = [round(task.score, 2), _STATUS_CODES.get(task.status, _STATUS_CODES["error"])]
        if task.mistake == "prerequisite":
            cell.append(_KNOCK_ON)
        elif label := grade.mistakes.get(task.name):
            if label not in self.mistakes:
                message = one_line(task.message or task.mistake or "", 400)
                self.mistakes[label] = _Mistake(
                    len(self.mistakes), label, task.name, message, task.convention
                )
            self.mistakes[label].count += 1
            cell.append(self.mistakes[label].index)
        return cell

    def mixtures(self) -> list[str]:
        """Warnings about results that cannot be compared with one another."""
        if len(self.assignments) > 1:
            return [f"These results mix assignments: {some(self.assignments)}. Use a folder each."]
        if len(self.packs) > 1:
            return [f"These results come from {len(self.packs)} packs. Grade the class again."]
        return []

    def notices(self) -> list[str]:
        from layerlab.grading.sandbox import missing_protections

        notices = []
        if self.public:
            notices.append(
                f"{self._share(self.public)} graded with the public pack, whose cases and answers "
                "students have. For grades that count, use a hidden one from `layerlab pack`."
            )
        if self.quick:
            notices.append(
                f"{self._share(self.quick)} graded with --quick: training and speed tasks were "
                "skipped, and are not part of the maximum."
            )
        gaps = {key: list(missing_protections(list(key))) for key in self.protections}
        if exposed := sum(self.protections[key] for key, missing in gaps.items() if missing):
            absent = dict.fromkeys(name for missing in gaps.values() for name in missing)
            notices.append(
                f"{self._share(exposed)} graded without the full sandbox. "
                f"Student code ran without {listing(absent, 'or')}."
            )
        return notices

    def _share(self, count: int) -> str:
        if count == 1:
            return "1 submission was"
        return f"{'All ' if count == len(self.scores) else ''}{count:,} submissions were"

    def html(self, warnings: list[str]) -> str:
        mistakes = list(self.mistakes.values())
        ranked = sorted(mistakes, key=lambda mistake: -mistake.count)
        if kept := self.not_in_download:
            warnings = [
                *warnings,
                f"Not in the latest download, so earlier work counts: {some(kept)}.",
            ]
        return render(
            "report.html",
            report=self,
            assignment=listing(self.assignments),
            median=statistics.median(self.scores) if self.scores else 0.0,
            notices=[*warnings, *self.notices()],
            named=[m for m in ranked if not m.is_unnamed][:_MISTAKES_LISTED],
            unnamed=[m for m in ranked if m.is_unnamed and m.count > 1][:_MISTAKES_LISTED],
            alone=sum(m.is_unnamed and m.count == 1 for m in mistakes),
            legend={
                "statuses": list(STATUS_WORDS.values()),
                "tasks": [[task.name, task.max_score] for task in self.tasks.values()],
                "mistakes": [[mistake.label, mistake.message] for mistake in mistakes],
                "questions": list(self.questions.items()),
            },
        )
