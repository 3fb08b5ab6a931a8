"""One step of a computation, in a form that is the same however the step was written."""

import ast
from collections.abc import Sequence

DEPTH = 3
"""A step is known by what it does to what, as far as this many steps back."""

Place = tuple[int, int, int]
"""The index of a file, and the first and the last line in it."""

_SYNONYMS = {
    "add": "Add",
    "subtract": "Sub",
    "multiply": "Mult",
    "divide": "Div",
    "power": "Pow",
    "dot": "MatMult",
    "matmul": "MatMult",
    "negative": "USub",
    "amax": "max",
    "amin": "min",
    "List": "Tuple",
    "NotEq": "Eq",
    "IsNot": "Is",
    "NotIn": "In",
}
_MIRRORED = {"Gt": "Lt", "GtE": "LtE"}
_CHAINS = {"Add", "Mult", "And", "Or", "BitAnd", "BitOr"}
_UNORDERED = {*_CHAINS, "Eq", "BitXor", "maximum", "minimum", "if", "function"}
_LITERALS = {"Tuple", "Slice", "USub"}
_NO_CHANGE = {"Add": "0", "Sub": "0", "Mult": "1", "Div": "1"}
_LONGEST_CHAIN = 8


class Step:
    __slots__ = ("inputs", "is_global", "keys", "label", "names", "place", "reads", "spelling")

    def __init__(self, label: str, inputs: Sequence["Step"] = (), place: Place = (0, 0, 0)) -> None:
        self.label, self.inputs, self.place = label, inputs, place
        self.is_global = False
        """It is a module, or something else that the student did not name."""
        self.reads = ""
        """The attribute that it loads, which makes every store to that attribute matter."""
        self.spelling = ""
        """Which of several synonyms was written."""
        self.names: list[str] = []
        """The variables that held it."""
        self.keys = [hash(label)] * (DEPTH + 1)
        """A hash for each depth, from the label alone to `DEPTH` steps back."""
        for depth in range(DEPTH if inputs else 0):
            below = [step.keys[depth] for step in inputs]
            if label in _UNORDERED:
                below.sort()
            self.keys[depth + 1] = hash((label, *below))


def operation(name: str, inputs: list[Step], place: Place, spelling: str = "") -> Step:
    label = _SYNONYMS.get(name, name)
    if label in _MIRRORED:
        label, inputs = _MIRRORED[label], inputs[::-1]
    if label in _LITERALS and not any(step.inputs or step.reads for step in inputs):
        # [:, :, ::-1, ::-1] is one idea, and should not count as seven.
        return Step(f"{label}{hash(tuple(step.label for step in inputs))}")
    if label in _NO_CHANGE and len(inputs) == 2:
        if inputs[1].label == _NO_CHANGE[label]:
            return inputs[0]
        if inputs[0].label == _NO_CHANGE[label] and label in _CHAINS:
            return inputs[1]
    if label in _CHAINS:
        chain = [part for s in inputs for part in (s.inputs if s.label == label else [s])]
        inputs = chain if len(chain) <= _LONGEST_CHAIN else inputs
    step = Step(label, inputs, place)
    if spelling or label == "MatMult":
        step.spelling = f"{spelling} {name}"
    return step


def constant(value: object) -> Step:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return Step(hex(value) if isinstance(value, int) and value > 1e9 else repr(value))


def kind(node: ast.AST) -> str:
    return type(node).__name__
