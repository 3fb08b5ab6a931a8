"""The grades of a class, read one result at a time."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from layerlab.classroom.folder import GradedFolder
from layerlab.classroom.gradebook.adjustments import (
    Adjustments,
    Entry,
    check_consistent,
    recall_decisions,
)
from layerlab.classroom.gradebook.enrolment import Stored, enrol
from layerlab.classroom.gradebook.grades import Grade, adjust, mistake_labels
from layerlab.classroom.gradebook.members import Directory, Member
from layerlab.classroom.gradebook.roster import recall_roster
from layerlab.classroom.gradebook.values import id_key, quoted, some
from layerlab.classroom.marking.marks import Marks, Written
from layerlab.classroom.names import folded, same_name, unused_name
from layerlab.classroom.records import Record, Work, read_record
from layerlab.errors import LayerlabError
from layerlab.formats.pack import Question
from layerlab.formats.result import Result, TaskResult
from layerlab.text import points

__all__ = ["Gradebook", "known", "some"]


def known(result: Result, detail: str) -> str:
    """A detail of the student's identity, or '' where the download did not give it."""
    value = result.identity.get(detail)
    return "" if value is None else str(value)


class Gradebook:
    """Iterating gives every student's Grade, and completes `warnings`.

    A folder whose run was stopped half way is refused, unless `unfinished` allows it.
    """

    def __init__(self, out_dir: Path, adjustments: Adjustments, unfinished: bool = False) -> None:
        self.graded = GradedFolder(out_dir)
        self.folder = self.graded.results
        if not (self.folder.is_dir() or self.graded.latest_run()):
            raise LayerlabError(
                f"{out_dir} holds no results. Name the folder given to `layerlab grade --out`."
            )
        if not (unfinished or self.graded.is_finished()):
            raise LayerlabError(
                f"The grading in {out_dir} is not finished, so some grades may be out of date. "
                "Run the same `layerlab grade` command again."
            )
        self.run = self.graded.latest_run()
        self.pins = self.graded.pins()
        self.adjustments = adjustments
        recall_decisions(out_dir, adjustments)
        self.roster = recall_roster(self.graded)
        self.warnings = [*adjustments.warnings, *self.roster.warnings]
        self.unreadable: dict[str, str] = {}
        """Why, for each stored result that cannot be used."""
        self._example: Result | None = None
        self.members = enrol(self._survey(), self.roster, self.warnings)
        self._set_aside_the_unreadable()
        self._own_rows = self._rows_by_student()
        self.questions = self.run.questions if self.run else []
        self.marks = Marks(out_dir, self.questions, Directory(self.members))
        self.warnings += self.marks.warnings

    def __iter__(self) -> Iterator[Grade]:
        entries = self.adjustments.entries
        shared = [entry for entry in entries if entry.for_everyone]
        by_mistake = [entry for entry in entries if entry.for_a_mistake]
        absent = set(self.run.absent if self.run else [])
        unused = {entry.line: entry for entry in by_mistake}
        untimed, above = [], []
        for member in self.members:
            grade = self._raw_grade(member)
            grade.not_in_download = member.owner in absent
            grade.mistakes = mistake_labels(grade.result, self.run.catalogue if self.run else {})
            made = set(map(id_key, grade.mistakes.values()))
            reaching = [entry for entry in by_mistake if id_key(entry.student) in made]
            for entry in reaching:
                unused.pop(entry.line, None)
            own = self._own_rows.get(member.student, [])
            adjust(grade, self.adjustments, own, [*shared, *reaching])
            if grade.lateness_unknown:
                untimed.append(member.student)
            if grade.score > grade.max_score:
                above.append(f"{member.student} ({points(grade.score)})")
            yield grade
        counted_by_hand = any(entry.days_late is not None for entry in entries) and not any(
            entry.due for entry in entries
        )
        if untimed and not counted_by_hand:
            self.warnings.append(
                f"No late penalty could be worked out for {some(untimed)}: that takes a due date "
                "and a submission time. Give times with --roster, or fill in days_late."
            )
        if above:
            self.warnings.append(f"Adjustments lift {some(above)} above the maximum.")
        self.warnings += [
            f"{self.adjustments.source}, line {entry.line}: nobody has the mistake "
            f"{quoted(entry.student)} now. Copy its label from the report."
            for entry in unused.values()
        ]
        self.warnings += self.unreadable.values()

    def work(self, grade: Grade) -> Work | None:
        """The graded code and the written answers, where the folder keeps them."""
        return self.graded.work(grade.work) if grade.work else None

    def _survey(self) -> list[Stored]:
        found = []
        for student in self.graded.students():
            path = self.graded.result_path(student)
            try:
                record = read_record(path)
            except LayerlabError as error:
                self.unreadable[student] = str(error)
                continue
            result = self._example = record.result
            if same_name(result.student, student):
                code = self._code(record)
                is_pinned = student in self.pins
                found.append(Stored(student, result.identity, result.score, code, is_pinned))
            else:
                self.unreadable[student] = (
                    f"{path} holds the result of {quoted(result.student)} and was left out. "
                    "Delete it if it is a copy."
                )
        return found

    def _code(self, record: Record) -> str:
        """Only the members of a roster's groups need to be compared."""
        work = self.graded.work(record.work) if self.roster.people else None
        if work is None:
            return record.result.student
        texts = sorted(file.text for file in work.submission.modules.values())
        return str(hash((*texts, *work.answers.items()))) if texts else ""

    def _set_aside_the_unreadable(self) -> None:
        """A damaged result may be that of someone who now seems to have handed in nothing."""
        names = set(map(folded, self.unreadable))
        self.members = [m for m in self.members if m.owner or folded(m.student) not in names]

    def _raw_grade(self, member: Member) -> Grade:
        if not member.owner:
            grade = Grade(self._nothing(member), member, review=list(member.review))
            grade.written = [self._unanswered(member, question) for question in self.questions]
            if self.unreadable:
                grade.withheld.append("No work was found, but a stored result is damaged.")
            return grade
        record = read_record(self.graded.result_path(member.owner))
        result = replace(record.result, student=member.student, identity=member.identity)
        grade = Grade(result, member, work=record.work, review=[*result.review, *member.review])
        grade.pin = self.pins.get(member.owner)
        if record.gave_up:
            grade.withheld += result.review
        if self.run and result.pack != self.run.pack:
            grade.withheld.append("Graded with an earlier pack, and no longer in the download.")
        if record.went_back and not grade.pin:
            grade.review.append(
                "The download has gone back to earlier work. What it replaced earned "
                f"{points(list(record.earlier.values())[-1])}. To keep that, use `layerlab pin` "
                "with --previous."
            )
        if self.questions:
            work = self.work(grade)
            answers = work.answers if work else {}
            grade.written = [
                self.marks.written(member.team, question, answers.get(question.number, ""))
                for question in self.questions
            ]
        return grade

    def _unanswered(self, member: Member, question: Question) -> Written:
        """Whoever handed in nothing needs no marking, but may be given marks."""
        if any(row.points is not None for row in self.marks.rows(member.team, question)):
            return self.marks.written(member.team, question, "")
        return Written(question, "", 0.0)

    def _nothing(self, member: Member) -> Result:
        if self.run:
            assignment, worth = self.run.assignment, self.run.tasks
        else:
            assert self._example is not None
            assignment = self._example.assignment
            worth = {task.name: task.max_score or None for task in self._example.tasks}
        tasks = [
            TaskResult(name, "skipped" if most is None else "not_started", 0, most or 0)
            for name, most in worth.items()
        ]
        return Result(member.student, assignment, tasks, identity=member.identity)

    def _rows_by_student(self) -> dict[str, list[Entry]]:
        directory = Directory(list(self.members))
        added: dict[str, Member] = {}
        own: dict[str, list[Entry]] = defaultdict(list)
        entries = [e for e in self.adjustments.entries if not (e.for_everyone or e.for_a_mistake)]
        for entry in sorted(entries, key=lambda entry: not entry.gives_points):
            try:
                members = directory.find(entry.student) or self._outsider(entry, added)
            except ValueError as error:
                raise self.adjustments.error(entry.line, str(error)) from None
            for member in members:
                own[member.student].append(entry)
        for rows in own.values():
            rows.sort(key=lambda entry: entry.line)
            check_consistent(self.adjustments, rows)
        self.members += added.values()
        return own

    def _outsider(self, entry: Entry, added: dict[str, Member]) -> list[Member]:
        """Without a roster, points for someone who is not in the download give them a row."""
        key = id_key(entry.student)
        about = f"{self.adjustments.source}, line {entry.line}: no student matches "
        about += quoted(entry.student)
        is_damaged = key in map(id_key, self.unreadable)
        can_add = entry.gives_points and self._example and not (self.roster.people or is_damaged)
        if key not in added and can_add:
            taken = {folded(member.student) for member in [*self.members, *added.values()]}
            who = {"platform": "adjustments", "id": entry.student}
            added[key] = Member(unused_name(entry.student, "", taken), who)
            self.warnings.append(f"{about}, so a student of that name was added. Check the id.")
        elif key not in added:
            self.warnings.append(
                f"{about}, so the row was not used. Use the first column of grades.csv."
            )
        return [added[key]] if key in added else []
