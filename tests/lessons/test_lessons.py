"""Every task has a worked example whose numbers are right, and a ladder of hints."""

import importlib
import re
import tomllib

import pytest

from layerlab.catalog import public_pack
from layerlab.formats.handouts import sections
from tests.lessons.calculations.mlp import softmax
from tests.lessons.examples import ASSIGNMENTS, HEADING, Example, example_in

NAMES = sorted(
    path.stem for path in (ASSIGNMENTS.parent / "tests/lessons/calculations").glob("*.py")
)


def lesson(name):
    return dict(sections((ASSIGNMENTS / name / "handout.md").read_text(encoding="utf-8")))


def hints(name):
    return tomllib.loads((ASSIGNMENTS / name / "hints.toml").read_text(encoding="utf-8"))


def exercises(name):
    return [*public_pack(name).stages, *public_pack(name).tasks]


EXAMPLES = [
    (name, task) for name in NAMES for task, text in lesson(name).items() if HEADING in text
]


@pytest.mark.parametrize(("name", "task"), EXAMPLES)
def test_the_numbers_of_a_worked_example_are_right(name, task):
    example = Example(name, task, lesson(name))
    calculations = importlib.import_module(f"tests.lessons.calculations.{name}")
    getattr(calculations, task.lower().replace(" ", "_"))(example)
    assert example.cells
    assert not example.unused


def test_a_wrong_number_is_noticed():
    section = lesson("mlp")["Softmax"]
    for number in re.finditer(r"\d\.\d{4}", example_in(section)):
        spoiled = section.replace(number[0], f"{float(number[0]) + 0.0002:.4f}")
        with pytest.raises(AssertionError):
            softmax(Example("mlp", "Softmax", {"Softmax": spoiled}))
    assert number


@pytest.mark.parametrize("name", NAMES)
def test_every_task_but_training_has_a_worked_example(name):
    for task in exercises(name):
        assert task.name.startswith("train_") or (name, task.name) in EXAMPLES


@pytest.mark.parametrize("name", NAMES)
def test_every_aspect_has_a_ladder_from_a_question_to_the_formula(name):
    ladders = hints(name)
    assert ladders.pop("format") == 1
    aspects = {task.name: set(task.points) for task in exercises(name)}
    assert {task: set(by_aspect) for task, by_aspect in ladders.items()} == aspects
    for ladder in (ladder for by_aspect in ladders.values() for ladder in by_aspect.values()):
        assert 3 <= len(set(ladder)) == len(ladder) <= 4
        assert "?" in ladder[0]
        assert not re.search(r"[$\\]", "".join(ladder)), "a terminal shows no LaTeX"


@pytest.mark.parametrize("name", NAMES)
def test_no_line_of_an_answer_is_given_away(name):
    source = (ASSIGNMENTS.parent / "solution" / f"{name}.py").read_text(encoding="utf-8")
    told = "\n".join(lesson(name).values()) + str(hints(name))
    answers = re.findall(r"(?s)### BEGIN SOLUTION(.*?)### END SOLUTION", source)
    lines = {line.strip().removeprefix("return ") for line in "\n".join(answers).splitlines()}
    # Putting a model together is shown on purpose.
    assert not {line for line in lines if len(line) > 24 and line in told and "model" not in line}
