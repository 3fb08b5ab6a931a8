"""What an assignment's `pictures.py` draws with.

    @picture("Swish")
    def curve(work: Work) -> Figures:
        x = np.linspace(-4, 4, 201)
        y = work.build(work.subject(), (1,)).forward(x[:, None])
        yield Plot("Your Swish", [Line(x, y)], caption="It dips below zero on the left.")

A picture runs beside the student's code and under its limits. The figures that it has yielded are
shown even if it then fails, so draw the forward pass before you call the backward pass.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from types import ModuleType, SimpleNamespace
from typing import Any, Literal, TypeVar

import numpy as np

Array = np.ndarray
Built = TypeVar("Built")


@dataclass
class Line:
    """One series of a plot. A "path" is a line with a dot at each point."""

    x: Any
    y: Any
    label: str = ""
    _: KW_ONLY
    style: Literal["solid", "dashed", "dots", "path", "bars"] = "solid"
    colour: int | None = None
    """Lines with one number share a colour. By default, each has the next."""

    def __post_init__(self) -> None:
        self.x, self.y = _reals(self.x).ravel(), _reals(self.y).ravel()
        if len(self.x) != len(self.y):
            raise ValueError(f"expected {len(self.x)} values to draw, found {len(self.y)}")


@dataclass
class Figure:
    title: str
    _: KW_ONLY
    caption: str = ""
    """What to look for."""


@dataclass
class Plot(Figure):
    lines: Sequence[Line]
    _: KW_ONLY
    x_label: str = ""
    y_label: str | None = ""
    """None leaves the y axis out."""
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None
    log_y: bool = False
    x_names: Sequence[str] = ()
    """Words in place of the numbers 0, 1, ... on the x axis."""
    heights: Any = None
    """A landscape (rows, columns) behind the lines that fills both ranges, lowest y first."""

    def __post_init__(self) -> None:
        self.x_names = [str(name) for name in self.x_names]
        if self.heights is not None:
            self.heights = _reals(self.heights, 2)


@dataclass
class Images(Figure):
    """Grey images (n, h, w). If `signed`, negative values are blue and positive ones orange."""

    images: Any
    _: KW_ONLY
    labels: Sequence[str] = ()
    signed: bool = False
    same_scale: bool = True
    columns: int = 0
    """How many stand in a row. By default, as many as fit."""

    def __post_init__(self) -> None:
        self.images = [_reals(image, 2) for image in self.images]
        self.labels = [str(label) for label in self.labels]


@dataclass
class Heatmap(Figure):
    """An array of any rank, as a coloured grid for each slice over its last two axes."""

    values: Any
    _: KW_ONLY
    rows: Sequence[str] = ()
    columns: Sequence[str] = ()
    labels: Sequence[str] = ()
    """Of the slices."""
    wrong: Any = None
    """If given, a mask of the same shape: these entries are red, and the others plain."""

    def __post_init__(self) -> None:
        self.values = _reals(self.values)
        self.rows, self.columns = list(map(str, self.rows)), list(map(str, self.columns))
        self.labels = list(map(str, self.labels))
        if self.wrong is not None:
            self.wrong = np.asarray(self.wrong, bool).reshape(self.values.shape)


@dataclass
class Table(Figure):
    """Rows of text, such as sequences or tokens."""

    rows: Sequence[Sequence[Any]]
    _: KW_ONLY
    header: Sequence[str] = ()
    wrong: Sequence[tuple[int, int]] = ()
    """The (row, column) of each cell to mark."""

    def __post_init__(self) -> None:
        self.rows = [[str(cell) for cell in row] for row in self.rows]
        self.header = list(map(str, self.header))
        self.wrong = [(int(row), int(column)) for row, column in self.wrong]


Figures = Iterator[Figure]


@dataclass
class Trained:
    """What a training task's function returned, and how that does on unseen data."""

    model: Any
    inputs: Array
    targets: Array
    """Integer labels, if the task is judged by accuracy."""
    predictions: Array


@dataclass
class Work:
    """The student's code. `work["Dense"]` is any definition of theirs, by name."""

    name: str
    """The task that is being shown."""
    subject: Any
    """Its class or function."""
    interface: ModuleType
    _find: Callable[[str], Any]
    _images: Mapping[str, Sequence[Array]] = field(default_factory=dict)
    _trained: Trained | None = None

    def __getitem__(self, name: str) -> Any:
        return self._find(name)

    @property
    def trained(self) -> Trained:
        if self._trained is None:
            raise ValueError(f"{self.name} is no training task")
        return self._trained

    def images(self, name: str = "mnist") -> tuple[Array, Array]:
        """300 images (n, 28, 28) from 0 to 1, of "mnist" or "fashion_mnist", and their labels."""
        images, labels = self._images[name]
        return images / 255, labels.astype(np.int64)

    def build(self, layer: Built, input_shape: Sequence[int], optimizer: Any = None) -> Built:
        """Ready a layer for samples of this shape. Only one that is updated needs an optimizer."""
        idle = SimpleNamespace(get_parameter_updater=lambda shape: None)
        before = SimpleNamespace(output_shape=tuple(input_shape))
        layer.build(optimizer or idle, before)  # type: ignore[attr-defined]
        return layer


@dataclass(frozen=True)
class Picture:
    tasks: tuple[str, ...]
    draw: Callable[[Work], Figures]


def picture(*tasks: str) -> Callable[[Callable[[Work], Figures]], Picture]:
    """Declare a function that yields figures, for `layerlab show` of each of these tasks."""
    if not tasks or not all(isinstance(task, str) for task in tasks):
        raise TypeError('Name the tasks, as in @picture("ReLU").')
    return lambda draw: Picture(tasks, draw)


def _reals(values: Any, rank: int | None = None) -> Array:
    if values is None:
        raise ValueError("expected numbers to draw, found None")
    array = np.array(values, dtype=np.float64)
    if rank is not None and (array.ndim != rank or array.size == 0):
        raise ValueError(f"expected an array of {rank} axes to draw, found the shape {array.shape}")
    return array
