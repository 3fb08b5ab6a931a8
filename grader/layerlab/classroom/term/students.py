"""Telling who is who across a term's folders."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from layerlab.classroom.gradebook.book import Gradebook
from layerlab.classroom.gradebook.members import Member
from layerlab.classroom.gradebook.values import id_key, name_words, quoted, some
from layerlab.classroom.names import unused_name
from layerlab.errors import LayerlabError

_ADVICE = "Grade with a --roster that gives each student's id or email."


@dataclass(eq=False)
class Student:
    members: dict[str, Member] = field(default_factory=dict)
    """Who they are in each assignment that knows them."""
    ids: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        """Canvas's download has "quillmara", where its roster has "Quill, Mara"."""
        names = (member.known("name") for member in self.members.values())
        return max(names, key=lambda name: len(name_words(name)))

    def as_member(self, taken: set[str]) -> Member:
        """With a name for their page that is not `taken` yet."""
        members = list(self.members.values())
        lasting = [m for m in members if m.known("id") in self.ids]
        best = min(lasting, key=lambda m: m.known("platform") != "canvas", default=None)
        key = best.known("id") if best else next(iter(self.ids), self.name)
        who = {"platform": best.known("platform") if best else "", "id": key, "name": self.name}
        who["email"] = next(filter(None, (m.known("email") for m in members)), "")
        return Member(unused_name(key, self.name, taken), who, other_ids=self.ids)


def join(books: dict[str, Gradebook], warnings: list[str]) -> list[Student]:
    """By any id that two folders share. Whoever has none is joined by name."""
    students: list[Student] = []
    by_id: dict[str, Student] = {}
    without_id = []
    for assignment, book in books.items():
        for member, ids in _lasting_ids(book).items():
            if not ids:
                without_id.append((assignment, member))
                continue
            fits = list(dict.fromkeys(by_id[key] for key in map(id_key, ids) if key in by_id))
            student = fits[0] if fits else Student()
            students += [] if fits else [student]
            for same in fits[1:]:
                students.remove(same)
                for other, as_known in same.members.items():
                    _add(student, other, as_known)
                ids = [*ids, *same.ids]
            if student.members and _names_differ(student.name, member):
                warnings.append(
                    f"{quoted(member.known('name'))} in {assignment} has the id of "
                    f"{quoted(student.name)}, and was taken to be the same student."
                )
            _add(student, assignment, member)
            student.ids = list(dict.fromkeys([*student.ids, *ids]))
            by_id |= dict.fromkeys(map(id_key, student.ids), student)
    _join_by_name(students, without_id)
    if without_id:
        where = some(dict.fromkeys(assignment for assignment, _ in without_id))
        warnings.append(
            f"In {where}, students were told apart by name alone, since Moodle's numbers hold "
            f"for one assignment only. {_ADVICE}"
        )
    return students


def _lasting_ids(book: Gradebook) -> dict[Member, list[str]]:
    """The ids that each member has alone, and that hold in other assignments too."""
    participants = {person.ids[0] for person in book.roster.people if person.platform == "moodle"}
    found = {}
    for member in book.members:
        main = member.known("id") or member.student
        ids = [main, member.known("email"), member.known("sid"), *member.other_ids]
        passing = {"", *participants.intersection(member.other_ids)}
        if member.known("platform") == "moodle":
            passing.add(main)
        found[member] = list({id_key(key): key for key in ids if key not in passing}.values())
    uses = Counter(id_key(key) for ids in found.values() for key in ids)
    for member, ids in found.items():
        found[member] = [key for key in ids if uses[id_key(key)] == 1]
        if ids and not found[member]:
            raise LayerlabError(
                f"In {book.graded.path}, several submissions have the id {quoted(ids[0])}. Remove "
                "those that do not count, and grade again."
            )
    return found


def _join_by_name(students: list[Student], members: list[tuple[str, Member]]) -> None:
    by_name: dict[tuple[str, ...], list[Student]] = defaultdict(list)
    for student in students:
        by_name[_words(student.name)].append(student)
    for assignment, member in members:
        fits = by_name[_words(member.known("name"))]
        if not fits:
            fits.append(Student())
            students.append(fits[0])
        if len(fits) > 1 or assignment in fits[0].members:
            name = quoted(member.known("name"))
            raise LayerlabError(f"In {assignment}, {name} could be several students. {_ADVICE}")
        fits[0].members[assignment] = member


def _add(student: Student, assignment: str, member: Member) -> None:
    if other := student.members.get(assignment):
        raise LayerlabError(
            f"In {assignment}, {quoted(other.student)} and {quoted(member.student)} have ids that "
            f"belong to one student in another assignment. {_ADVICE}"
        )
    student.members[assignment] = member


def _words(name: str) -> tuple[str, ...]:
    return tuple(sorted(name_words(name)))


def _names_differ(name: str, member: Member) -> bool:
    """Where a download has no names, the id stands in for one."""
    first, second = name_words(name), name_words(member.known("name"))
    if len(first) < 2 or len(second) < 2 or member.known("name") == member.known("id"):
        return False
    return not set(first) & set(second)
