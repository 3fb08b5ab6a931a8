"""A case as an author declares it: families of arrays and plain arguments."""

from dataclasses import dataclass, field, replace
from typing import Any

from numpy.random import Generator

from layerlab.kinds.common.values import Values


@dataclass(frozen=True)
class Recipe:
    values: tuple[Any, ...]
    arguments: dict[str, Any]
    aspect: str = ""
    parameters: dict[str, Values] = field(default_factory=dict)
    upstream: Values | None = None
    options: dict[str, float] = field(default_factory=dict)
    error: str = ""
    rates: tuple[float, ...] = ()
    zero_steps: tuple[int, ...] = ()
    earlier_steps: int = 0
    reloaded: bool = False

    def counts_as(self, aspect: str) -> "Recipe":
        """Put all of this case's checks under one aspect."""
        return replace(self, aspect=aspect)

    def with_parameters(self, **parameters: Values) -> "Recipe":
        """A layer's parameters, in place of the usual random ones."""
        return replace(self, parameters=parameters)

    def with_upstream(self, upstream: Values) -> "Recipe":
        """A layer's or an operation's upstream gradient, in place of the usual random one."""
        return replace(self, upstream=upstream)

    def with_rates(self, *rates: float) -> "Recipe":
        """An optimizer's `lr` at each step, as a schedule would set it."""
        return replace(self, rates=rates)

    def with_zero_steps(self, *steps: int) -> "Recipe":
        """The steps of an optimizer, counted from 1, at which the whole gradient is zero."""
        return replace(self, zero_steps=steps)

    def after_steps(self, count: int) -> "Recipe":
        """An optimizer first takes this many steps with one gradient, which are not judged."""
        return replace(self, earlier_steps=count)

    def with_reloads(self) -> "Recipe":
        """An optimizer's parameters get new values between steps, as if weights were loaded."""
        return replace(self, reloaded=True)

    def within(self, **options: float) -> "Recipe":
        """Another relative `tolerance`, or another absolute `floor`."""
        return replace(self, options=options)

    def raises(self, error: type[Exception]) -> "Recipe":
        """A function must refuse these arguments."""
        return replace(self, error=error.__name__)

    @property
    def conditions(self) -> list[str]:
        families = [
            *self.values,
            *self.arguments.values(),
            *self.parameters.values(),
            self.upstream,
        ]
        return [c for family in families if isinstance(family, Values) for c in family.conditions]


def case(*values: Any, **arguments: Any) -> Recipe:
    """Families of arrays by position and the constructor's arguments by keyword.

    For a layer each family is one pass; for a loss, one argument; for an optimizer, the gradients
    of one parameter. For a function these are simply its arguments.
    """
    return Recipe(values, arguments)


def draw_all(values: tuple[Any, ...], random: Generator) -> list[tuple[Any, str]]:
    """Each positional value, drawn if it is a family, with its note."""
    drawn: list[tuple[Any, str]] = []
    for value in values:
        if not isinstance(value, Values):
            drawn.append((value, ""))
        elif isinstance(arrays := value.draw(random), tuple):
            drawn += [(array, "") for array in arrays[:-1]] + [(arrays[-1], value.note)]
        else:
            drawn.append((arrays, value.note))
    return drawn


def describe(name: str, value: Any, note: str = "") -> str:
    """An argument for a case's label: an array by its shape, anything else by its value."""
    if hasattr(value, "shape") and hasattr(value, "flags"):
        return f"{name} {value.shape} {note}".strip()
    return f"{name}={value!r}"
