"""A case as an author declares it: families of arrays and plain arguments."""

from dataclasses import dataclass, field, replace
from typing import Any, Unpack

from numpy.random import Generator

from layerlab.errors import unknown
from layerlab.formats.pack import Closeness
from layerlab.kinds.common.trial import Arguments, Shape
from layerlab.kinds.common.values import Values, mixed
from layerlab.text import one_line


@dataclass(frozen=True)
class Recipe:
    values: tuple[Any, ...]
    arguments: Arguments
    aspect: str = ""
    parameters: dict[str, Values] = field(default_factory=dict)
    upstream: Values | None = None
    options: Closeness = field(default_factory=Closeness)
    error: str = ""
    rates: tuple[float, ...] = ()
    zero_steps: tuple[int, ...] = ()
    earlier_steps: int = 0
    reloaded: bool = False
    megabytes: float = 0
    gradient_size: float = 1.0
    realistic: bool = False
    methods: tuple[str, ...] = ()
    """Those of the methods below that have been called, since a kind may have no use for one."""

    def counts_as(self, aspect: str) -> "Recipe":
        """Put all of this case's checks under one aspect."""
        return self._changed("counts_as", aspect=aspect)

    def with_parameters(self, **parameters: Values) -> "Recipe":
        """A layer's parameters, in place of the usual random ones."""
        return self._changed("with_parameters", parameters=parameters)

    def with_upstream(self, upstream: Values) -> "Recipe":
        """A layer's or an operation's upstream gradient, in place of the usual random one."""
        return self._changed("with_upstream", upstream=upstream)

    def with_gradients(self, size: float) -> "Recipe":
        """The usual random upstream gradients, multiplied by `size`."""
        return self._changed("with_gradients", gradient_size=size)

    def upstream_of(self, shape: Shape) -> Values:
        """For a kind: the family of the upstream gradient of an output of this shape."""
        size = self.gradient_size
        return self.upstream or mixed(*shape, low=0.2 * size, high=2.5 * size)

    def with_rates(self, *rates: float) -> "Recipe":
        """An optimizer's `lr` at each step, as a schedule would set it."""
        return self._changed("with_rates", rates=rates)

    def with_zero_steps(self, *steps: int) -> "Recipe":
        """The steps of an optimizer, counted from 1, at which the whole gradient is zero."""
        return self._changed("with_zero_steps", zero_steps=steps)

    def after_steps(self, count: int) -> "Recipe":
        """An optimizer or a layer first takes this many steps on one batch, unjudged."""
        return self._changed("after_steps", earlier_steps=count)

    def with_reloads(self) -> "Recipe":
        """An optimizer's parameters get new values between steps, as if weights were loaded."""
        return self._changed("with_reloads", reloaded=True)

    def within(self, **options: Unpack[Closeness]) -> "Recipe":
        """Another relative `tolerance`, or another absolute `floor`."""
        for name in options.keys() - {"tolerance", "floor"}:
            raise unknown("option of within", name, ["tolerance", "floor"])
        return self._changed("within", options=options)

    def raises(self, error: type[Exception]) -> "Recipe":
        """A function must refuse these arguments."""
        return self._changed("raises", error=error.__name__)

    def within_memory(self, megabytes: float) -> "Recipe":
        """A call may allocate at most this much at any one time, its result included."""
        return self._changed("within_memory", megabytes=megabytes)

    def _changed(self, method: str, **changes: Any) -> "Recipe":
        return replace(self, methods=(*self.methods, method), **changes)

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


def realistic(*cases: Recipe | Values) -> list[Recipe]:
    """Mark cases as large, long or wild as real use: `cases=[..., *realistic(...)]`."""
    recipes = [case(item) if isinstance(item, Values) else item for item in cases]
    return [replace(recipe, realistic=True) for recipe in recipes]


def draw_all(values: tuple[Any, ...], random: Generator) -> list[tuple[Any, str]]:
    """Each positional value, drawn if it is a family, with its note."""

    def noted(value: Any, note: str) -> tuple[Any, str]:
        # Without a note, a label would show the value, which may be a hidden one.
        return value, note if note or _is_array(value) else f"({type(value).__name__})"

    drawn: list[tuple[Any, str]] = []
    for value in values:
        if not isinstance(value, Values):
            drawn.append((value, ""))
        elif isinstance(arrays := value.draw(random), tuple):
            drawn += [noted(array, "") for array in arrays[:-1]] + [noted(arrays[-1], value.note)]
        else:
            drawn.append(noted(arrays, value.note))
    return drawn


def describe(name: str, value: Any, note: str = "") -> str:
    """An argument for a case's label: an array by its shape, anything else by its note or value."""
    if _is_array(value):
        return f"{name} {value.shape} {note}".strip()
    return f"{name} {note}" if note else f"{name}={one_line(repr(value), 80)}"


def _is_array(value: Any) -> bool:
    return hasattr(value, "shape") and hasattr(value, "flags")
