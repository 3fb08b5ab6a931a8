"""Known mistakes: wrong implementations that people really write."""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, TypeVar

Definition = TypeVar("Definition")


@dataclass(frozen=True)
class Mistake:
    task: str
    id: str
    explanation: str
    hint: str
    convention: bool
    implementation: Any


def mistake(
    reference: Any, id: str, explanation: str, *, hint: str, convention: bool = False
) -> Callable[[Definition], Definition]:
    """Declare the class or function below to be a wrong version of `reference`.

    `explanation` says what the student's code does, and must be true of any code that gives
    the same outputs. `hint` leads to the fix without stating it. `convention` marks an answer
    that another textbook would accept.
    """

    def declare(wrong: Definition) -> Definition:
        declared = Mistake(reference.__name__, id, explanation, hint, convention, wrong)
        wrong.__mistake__ = declared  # type: ignore[attr-defined]
        return wrong

    return declare


def declared_in(module: ModuleType) -> list[Mistake]:
    """The mistakes that a module itself defines, in order."""
    return [
        vars(value)["__mistake__"]
        for value in vars(module).values()
        if getattr(value, "__module__", None) == module.__name__
        and "__mistake__" in getattr(value, "__dict__", {})
    ]
