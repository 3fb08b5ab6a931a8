"""What student code gets in place of a package that grading does not have."""

import dis
import linecache
import sys
from collections.abc import Iterable, Iterator
from types import FrameType, FunctionType, TracebackType
from typing import Any, NoReturn

# Packages that only show, log or debug. Nothing that they return is part of an answer.
_FOR_SHOWING = """
    IPython aim alive_progress altair bokeh clearml colorama comet_ml debugpy enlighten
    fastprogress graphviz halo icecream ipdb ipympl ipywidgets layerlab livelossplot loguru
    matplotlib matplotlib_inline mlflow mpl_toolkits neptune pdb plotly prettytable progress
    progressbar pudb pylab pysnooper rich seaborn snoop tabulate tensorboard tensorboardX termcolor
    torch.utils.tensorboard visdom wandb
"""
_SHOWING_PREFIXES = tuple(f"{name}." for name in _FOR_SHOWING.split())
_DECORATED = (FunctionType, type, property, staticmethod, classmethod)
_ENOUGH_AFTER_A_STAR = 8
_OPERATORS = "add sub mul matmul truediv floordiv mod pow and or xor"


def only_shows(module: str) -> bool:
    return f"{module}.".startswith(_SHOWING_PREFIXES)


class NotAvailable(ImportError):
    """Student code needs a result from something whose import failed."""

    kind = "unavailable"


class Unavailable:
    """Takes any call, and gives more of itself. It fails only where a real value is needed."""

    def __init__(self, name: str, origin: TracebackType | None = None) -> None:
        self._name = name
        self._origin = origin

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("__") and attribute not in ("__version__", "__name__"):
            raise AttributeError(attribute)
        return self

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        caller = sys._getframe(1)
        if _is_decorating(caller, arguments):
            return arguments[0]
        return self._result(caller, arguments)

    def _result(self, caller: FrameType, arguments: tuple[Any, ...]) -> "Unavailable":
        here = TracebackType(None, caller, caller.f_lasti, caller.f_lineno or 1)
        return Unavailable(self._name, self._origin or here)

    def _same(self, *arguments: Any) -> Any:
        return self

    def __iter__(self) -> Iterator[Any]:
        """`a, b = ...` needs no values yet. A loop does."""
        count = _names_to_fill(sys._getframe(1))
        return self._items() if count is None else iter([self] * count)

    def _items(self) -> Iterator[Any]:
        self._fail()

    def _fail(self, *arguments: Any, **options: Any) -> NoReturn:
        # The cause carries the student's line that asked for the value.
        cause = ImportError().with_traceback(self._origin) if self._origin else None
        raise NotAvailable(f"{self._name} could not be imported", name=self._name) from cause

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` asks for this. When the interface does, it was handed us for a value."""
        asker = sys._getframe(1)
        if asker.f_globals.get("__name__") == "abc" and asker.f_back:
            asker = asker.f_back
        if asker.f_globals.get("__name__") == "interface":
            self._fail()
        return type(self)

    def __instancecheck__(self, value: object) -> bool:
        return False

    def __exit__(self, *exception: object) -> None:
        pass

    def __format__(self, style: str = "") -> str:
        return f"<{self._name} is not run in grading>"

    __repr__ = __format__
    __hash__ = object.__hash__
    __enter__ = __getitem__ = __setitem__ = __deepcopy__ = __round__ = _same
    __neg__ = __abs__ = __invert__ = __lt__ = __le__ = __gt__ = __ge__ = __eq__ = __ne__ = _same
    __mro_entries__ = __array__ = __bool__ = __float__ = __index__ = __len__ = __fspath__ = _fail


for _operator in _OPERATORS.split():
    setattr(Unavailable, f"__{_operator}__", Unavailable._same)
    setattr(Unavailable, f"__r{_operator}__", Unavailable._same)


class Unseen(Unavailable):
    """For a package that only shows things. It can also be tested, subclassed and looped over."""

    def __init__(self, name: str, wrapped: Iterable[Any] = ()) -> None:
        super().__init__(name)
        self._wrapped = wrapped

    def _result(self, caller: FrameType, arguments: tuple[Any, ...]) -> "Unseen":
        """A progress bar gives back the items that it was handed."""
        given = [item for item in arguments if _holds_items(item)]
        return Unseen(self._name, given[0] if given else ())

    def _items(self) -> Iterator[Any]:
        return iter(self._wrapped)

    def __array_function__(self, *call: object) -> "Unseen":
        """As in `np.ravel(axes)`."""
        return self

    def __bool__(self) -> bool:  # type: ignore[override]
        return True

    def __len__(self) -> int:  # type: ignore[override]
        return 0

    def __mro_entries__(self, bases: object) -> tuple[()]:  # type: ignore[override]
        return ()


def is_stand_in(value: object) -> bool:
    return issubclass(type(value), Unavailable)


def _holds_items(value: object) -> bool:
    return not is_stand_in(value) and isinstance(value, Iterable) and not isinstance(value, str)


def _is_decorating(caller: FrameType, arguments: tuple[Any, ...]) -> bool:
    if len(arguments) != 1 or not isinstance(arguments[0], _DECORATED):
        return False
    line = linecache.getline(caller.f_code.co_filename, caller.f_lineno or 0)
    return line.lstrip().startswith("@")


def _names_to_fill(frame: FrameType) -> int | None:
    """How many names the running instruction unpacks into, if it does."""
    operation, argument = frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 2]
    if dis.opname[operation] == "UNPACK_EX":
        return argument + _ENOUGH_AFTER_A_STAR
    return argument if dis.opname[operation] == "UNPACK_SEQUENCE" else None
