import pytest

from layerlab.authoring import freezing
from layerlab.authoring.template import build
from layerlab.errors import LayerlabError
from layerlab.formats.pack import read_pack, seal
from layerlab.student.workspace import install, template_files

SOLUTION, HANDOUT = "solution/extras.py", "assignments/extras/handout.md"
TASKS, MISTAKES = "assignments/extras/tasks.py", "assignments/extras/mistakes.py"
WRONG, ORACLE, CASES = "return inputs / (1 + inputs)", "functional.softsign", "cases="
TWIN = f"""{WRONG}

@mistake(Softsign, "twin", "The same.", hint="None.")
class Twin(NoAbs):
    pass"""
FORWARD = "return inputs / (1 + abs(inputs))"
MARKED = f"### BEGIN SOLUTION\n        {FORWARD}\n        ### END SOLUTION"

ERRORS = {
    "disagrees": (
        SOLUTION,
        "** 2",
        "** 3",
        r"(?s)oracle \(input gradient\).*extras.py:1.*expected",
    ),
    "disagrees as a known mistake": (SOLUTION, "abs(inputs)", "inputs", r"(?s)disagrees.*expected"),
    "not exposed": (MISTAKES, WRONG, FORWARD, "no case exposes the known mistake 'no-abs'"),
    "twins": (MISTAKES, WRONG, TWIN, "no case tells the known mistakes 'no-abs' and 'twin' apart"),
    "stub passes": (SOLUTION, MARKED, FORWARD, "stub of Softsign already earns points"),
    "unclosed": (SOLUTION, "### END SOLUTION", "", "extras.py:6: this BEGIN SOLUTION is never"),
    "unopened": (SOLUTION, "### BEGIN SOLUTION", "", "extras.py:8: this END SOLUTION has no"),
    "signature": (HANDOUT, "Softsign()", "Softsign(a)", r"shows Softsign\(a\), but the code has"),
    "no section": (HANDOUT, "## `Softsign`", "## Other", "no section headed ## `Softsign`"),
    "no figure": (HANDOUT, "**Example.**", "![](figures/a.svg)", "missing figures/a.svg"),
    "no task": (MISTAKES, "mistake(Softsign", "mistake(Array", "'no-abs' is declared for no task"),
    "needs": (TASKS, CASES, "needs=['Dense'], cases=", "Softsign, needs: Unknown task 'Dense'"),
    "negative points": (TASKS, CASES, "points=-1, cases=", "points are a positive number"),
    "text points": (TASKS, CASES, "points={'forward': '1'}, cases=", "points are a positive"),
    "aspect": (TASKS, CASES, "points={'forward': 1, 'speed': 1}, cases=", "aspect 'speed'"),
    "twice": (TASKS, "[softsign]", "[softsign, softsign]", "Softsign is declared twice"),
    "not declared": (TASKS, "[softsign]", "[Softsign]", "is no task"),
    "limit": (TASKS, "[softsign]", "[softsign], limits={'memory': 1}", "mean 'memory_mb'"),
    "typo": (TASKS, "mixed(1, 4)", "mixd(1, 4)", "tasks.py:6: NameError"),
    "mistake crashes": (MISTAKES, WRONG, "return input_", "'no-abs' crashes with NameError"),
    "mistake exits": (MISTAKES, WRONG, "raise SystemExit", "'no-abs' crashes with SystemExit"),
    "oracle crashes": (TASKS, ORACLE, "lambda x: x @ x", "case 1: the oracle or the case raised"),
    "oracle exits": (TASKS, ORACLE, "lambda x: __import__('sys').exit()", "called exit"),
    "oracle is NaN": (TASKS, ORACLE, "lambda x: x.log()", "output is not finite"),
}


@pytest.mark.parametrize(("path", "old", "new", "message"), ERRORS.values(), ids=ERRORS)
def test_an_authoring_error_is_explained_and_nothing_is_written(extras, path, old, new, message):
    extras.edit(path, old, new)
    with pytest.raises(LayerlabError, match=message):
        build(extras.course(), [])
    assert not (extras.root / "student_template").exists()


def test_a_hanging_mistake_is_stopped(extras):
    extras.edit(MISTAKES, WRONG, "while True: pass")
    with pytest.raises(LayerlabError, match="'no-abs' did not finish"):
        build(extras.configured("[limits]\ncpu_seconds = 0.2"), [])


def test_a_hanging_oracle_is_stopped(extras, monkeypatch):
    monkeypatch.setattr(freezing, "ORACLE_SECONDS", 0.02)
    extras.edit(TASKS, ORACLE, "lambda x: __import__('time').sleep(1e6)")
    with pytest.raises(LayerlabError, match="oracle of Softsign did not finish"):
        build(extras.course(), [])


def test_check_finds_drift_but_not_rounding(extras):
    course = extras.course()
    build(course, [])
    path = course.template / "packs/extras.pack"
    for factor, stale in ((1 + 1e-13, []), (1 + 1e-5, ["packs/extras.pack"])):
        pack = read_pack(path)
        check = pack.tasks[0].cases[0].checks[0]
        check.expected = check.expected * factor
        assert seal(pack).data != path.read_bytes()
        path.write_bytes(seal(pack).data)
        assert build(course, [], check=True) == stale
    extras.edit(HANDOUT, "gently", "softly")
    extras.write("student_template/spare.txt", "")
    stale = {"packs/extras.pack", "handouts/extras/README.md", "spare.txt"}
    assert set(build(extras.course(), [], check=True)) == stale
    assert set(build(extras.course(), [])) == stale
    assert not (course.template / "spare.txt").exists()


def test_students_keep_their_work_after_a_correction(extras):
    home = extras.root.parent / "student"

    def hand_out():
        course = extras.course()
        build(course, [])
        return install(template_files(course.template), home, course.template)

    hand_out()
    work = {SOLUTION: "# my answer", "solution/notes.py": "# mine", "notes.txt": "mine"}
    for path, text in work.items():
        (home / path).write_text(text)
    extras.edit(SOLUTION, "(Layer):", '(Layer):\n    """Corrected."""')
    extras.edit(TASKS, CASES, "points=3, cases=")
    changes = hand_out()
    assert {path: (home / path).read_text() for path in work} == work
    assert "Corrected" in (home / changes.offered[SOLUTION]).read_text()
    assert read_pack(home / "packs/extras.pack").tasks[0].max_score == 3
