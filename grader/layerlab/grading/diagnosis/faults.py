"""Plain explanations of exceptions, timeouts and the like.

For a hidden pack nothing that a worker wrote is repeated: its words only choose among ours.
"""

import builtins
import re
from dataclasses import dataclass

import numpy as np

from layerlab.errors import nearest
from layerlab.formats.limits import Limits
from layerlab.formats.pack import Pack, Task
from layerlab.formats.report import Fault, Frame, LeftOut
from layerlab.grading.diagnosis.finding import Finding
from layerlab.grading.diagnosis.places import Places
from layerlab.text import listing, one_line, points

_MAKE_A_NEW_ONE = "Make a new one: x = x * 2, not x *= 2."
# An array of the student's own can be read-only too, such as a broadcast view.
_READ_ONLY = Finding(
    "input-modified",
    "Your code writes into a read-only array.",
    f"Every array that it is given is read-only, since others still need it. {_MAKE_A_NEW_ONE}",
)
# The line that raises is seldom the faulty one, so a hint must not guess at a cause.
_FOLLOW_BACK = "Which shape did you expect there? Follow it back to where it is made."
_BY_KIND = {
    "read-only": _READ_ONLY,
    "modified-input": Finding(
        "input-modified",
        "Your code writes into an array that it was given.",
        f"Others still need that array. {_MAKE_A_NEW_ONE}",
    ),
    "missing-return": Finding(
        "missing-return", "Your code returns None.", "Is a return statement missing on some path?"
    ),
    "not-an-array": Finding(None, "Your code returns something that is not an array of numbers."),
    "error-returned": Finding(None, "It returns an exception, where it must raise one."),
    "not-ndarray": Finding(
        None, "Your code returns a list or the like, where a Model needs a NumPy array."
    ),
    "overwritten": Finding(
        "output-overwritten",
        "An array that your code had returned was changed by a later call.",
        "The caller still holds that array. Return a new one from each call, and never write "
        "into it afterwards.",
    ),
    "too-large": Finding("wrong-shape", "Your result is far larger than the right one."),
    "input": Finding(None, "Your code asks for input, and nobody is there to type it."),
    "waiting": Finding(None, "Your code stopped to wait, and did not go on."),
    "garbled": Finding(None, "Your code interfered with the grader, which got no usable answer."),
    "unloadable": Finding(None, "The submission could not be loaded: too much of it never ends."),
    "memory": Finding(None, "Your code ran out of memory."),
    "parameter": Finding(None, "A parameter is missing after build, or has the wrong shape."),
    "output-shape": Finding(None, "build sets an output_shape that the output does not have."),
    "result-count": Finding(None, "It returns the wrong number of values."),
    "not-finite": Finding(
        "not-finite",
        "A value became NaN or infinite.",
        "Does the last layer suit the loss? Is the learning rate too large? Is there an overflow?",
    ),
    "shape": Finding("wrong-shape", "An array has the wrong shape."),
    "gradient-not-set": Finding(None, "A parameter's gradient was never set."),
}
# Words in an exception's type and message, and what they mean.
_BY_WORDS: list[tuple[tuple[str, ...], Finding]] = [
    (("read-only",), _READ_ONLY),
    (
        ("not aligned", "mismatch in its core dimension"),
        Finding(
            "shapes-not-aligned",
            "The shapes in a matrix product do not line up.",
            _FOLLOW_BACK,
        ),
    ),
    (
        ("broadcast", "must match the size of tensor"),
        Finding(
            "shapes-do-not-broadcast",
            "Two arrays' shapes do not fit together.",
            _FOLLOW_BACK,
        ),
    ),
    (
        ("cannot reshape",),
        Finding(
            "impossible-reshape",
            "A reshape asks for another number of entries than the array has.",
            _FOLLOW_BACK,
        ),
    ),
    (
        ("out of bounds", "index out of range", "Dimension out of range", "too many indices"),
        Finding(
            "index-out-of-range",
            "An index or an axis is out of range.",
            "Is it the index that is wrong, or the size of what it is used on?",
        ),
    ),
    (
        ("truth value of an array",),
        Finding(
            "array-as-condition",
            "A whole array is used where Python needs one True or False.",
            "To choose entry by entry, use np.where or np.maximum. To test for None, use `is`.",
        ),
    ),
    (
        ("values to unpack",),
        Finding(None, "Something is unpacked into another number of names than it has values."),
    ),
    (
        ("OverflowError", "overflow encountered"),
        Finding("overflow", "A number overflowed.", "How large can the values there be?"),
    ),
    (("NoneType",), Finding(None, "A value is None.", "Where should it have come from?")),
    (
        ("instantiate abstract",),
        Finding(None, "The class lacks a method that it must have.", "Check the names."),
    ),
    (("MemoryError",), _BY_KIND["memory"]),
    (("RecursionError",), Finding(None, "The recursion goes too deep.")),
    (("SystemExit",), Finding(None, "Your code calls exit.")),
    (
        ("PermissionError", "URLError"),
        Finding(
            None,
            "Your code tries something that grading does not allow.",
            "There is no network and no second process, and files are only in the working folder.",
        ),
    ),
    (
        ("FileNotFoundError",),
        Finding(
            None,
            "Your code opens a file or folder that is not there in grading.",
            "Only your code is taken from what you hand in.",
        ),
    ),
]


@dataclass
class Explainer:
    pack: Pack
    limits: Limits
    places: Places
    left_out: list[LeftOut]

    def explain(self, fault: Fault, task: Task) -> Finding:
        name = fault.name if self.places.mentions(fault.name) else ""
        if fault.kind in (refusals := task.options.get("refusals", {})):
            return Finding(None, refusals[fault.kind])
        if fault.kind == "timeout":
            limit = points(task.cpu_seconds or self.limits.cpu_seconds)
            slowest = f" The slowest layer was {name}." if name and task.slow else ""
            hint = "Vectorize it, or train less." if task.slow else "Does a loop never end?"
            return Finding(None, f"It did not finish in {limit} CPU seconds.{slowest}", hint)
        if fault.kind == "crash":
            signal = f" ({fault.name})" if fault.name and not self.pack.hidden else ""
            return Finding(None, f"Your code ended or crashed the Python process{signal}.")
        if fault.kind == "ambiguous":
            message = f"Several of your files define {task.name}, and it is not clear which counts."
            return Finding(None, message, f"Put it in solution/{self.pack.assignment}.py.")
        if fault.kind == "unavailable" or fault.type in ("ImportError", "ModuleNotFoundError"):
            return self._unavailable(fault)
        if fault.type == "NameError" and name:
            return self._undefined(name)
        if self.is_of_another_numpy(fault):
            name = self._removed_from_numpy(fault)
            message = f"It uses np.{name}, which the NumPy that grades it no longer has."
            return Finding(None, message, f"That is NumPy {np.__version__}: upgrade yours.")
        return self._usual(fault)

    def is_of_another_numpy(self, fault: Fault) -> bool:
        return fault.type == "AttributeError" and bool(self._removed_from_numpy(fault))

    def _removed_from_numpy(self, fault: Fault) -> str:
        """NumPy says so in its error, which does not always carry the name."""
        if not re.search("was removed in the NumPy|deprecated alias", fault.message):
            return ""
        names = re.findall(r"`np\.(\w+)`", fault.message)
        return names[0] if names and self.places.mentions(names[0]) else ""

    def loss_of(self, name: str) -> LeftOut | None:
        """The statement that would have defined or imported `name`, had it run."""
        binds = re.compile(rf"\bimport\b.*\b{name}\b|^[^=(]*\b{name}\b[^=(]*=[^=]")
        stars = re.compile(r"\bimport +\*")
        lines = [
            (item, self.places.code(frame))
            for item in reversed(self.left_out)
            for frame in self.places.real([_frame_of(item)])
        ]
        found = [item for item, code in lines if item.defines == name or binds.search(code)]
        found += [item for item, code in lines if stars.search(code)]
        return found[0] if found else None

    def renamed(self, task: Task) -> str | None:
        """A definition of the student's whose name is nearly the task's."""
        others = {name for names in self.pack.modules.values() for name in names}
        others |= {stage.name for stage in self.pack.stages}
        return nearest(task.name, set(self.places.definitions()[:500]) - others)

    def absent(self, task: Task) -> str:
        guess = self.renamed(task)
        advice = f" Is {one_line(guess, 60)} meant to be it?" if guess else ""
        return f"No definition of {task.name} was found.{advice}"

    def evidence(self, fault: Fault) -> list[str]:
        """The student's own frames; for a public pack also the message and the arrays' shapes."""
        lines = []
        for frame in self.places.real(fault.frames)[-4:]:
            lines += [self.places.describe(frame), f"    {self.places.code(frame)}"]
        details = ["\n".join(lines)] if lines else []
        if self.pack.hidden and fault.kind != "syntax":
            return details + ([fault.type] if _is_builtin_error(fault.type) else [])
        if fault.message and fault.kind not in ("unavailable", "syntax"):
            ours = fault.type in ("", "Refusal")
            details.append(
                one_line(fault.message if ours else f"{fault.type}: {fault.message}", 600)
            )
        elif fault.kind == "exception":
            details.append(one_line(fault.type))
        if fault.shapes:
            shapes = (f"{one_line(name)} {shape}" for name, shape in fault.shapes.items())
            details.append(f"Shapes there: {', '.join(shapes)}")
        return details

    def note(self, item: LeftOut) -> str:
        """Why a top-level statement was left out."""
        frames = self.places.real(item.fault.frames[:1]) or self.places.real([_frame_of(item)])
        where = self.places.describe(frames[0]._replace(function="")) if frames else "One file"
        what = item.defines if self.places.mentions(item.defines) else "the statement"
        return f"{where}: {what} was left out, because {self.reason(item.fault)}."

    def reason(self, fault: Fault) -> str:
        fixed = {
            "timeout": "it did not finish",
            "waiting": "it stopped to wait",
            "input": "it asks for input",
            "memory": "it ran out of memory",
            "crash": "it ended the Python process",
            "garbled": "it interfered with the grader",
            "too-long": "it holds too much data to read",
            "not-started": "it uses something that is not written yet",
        }
        if fault.kind in fixed:
            return fixed[fault.kind]
        if fault.kind == "replaces":
            name = fault.name if self.places.mentions(fault.name) else "definition"
            return f"it would put a library's {name} in the place of yours"
        if fault.kind == "syntax":
            # Python's own line numbers are not those of a notebook's cells.
            message = re.sub(r" \(detected at line \d+\)| on line \d+", "", fault.message)
            return f"of a syntax error ({one_line(message, 120)})"
        if fault.kind == "unavailable" and self.places.mentions(fault.name):
            return f"it uses {fault.name}, which is not available"
        if fault.type == "SystemExit":
            return "it calls exit"
        if self.pack.hidden:
            return f"it raised {fault.type}" if _is_builtin_error(fault.type) else "it failed"
        return one_line(f"it raised {fault.type}: {fault.message}", 160).rstrip(": .")

    def _usual(self, fault: Fault) -> Finding:
        if fault.kind in _BY_KIND:
            return _BY_KIND[fault.kind]
        text = f"{fault.type} {fault.message}"
        for words, finding in _BY_WORDS:
            if any(word in text for word in words):
                return finding
        error = fault.type if _is_builtin_error(fault.type) else "an exception"
        who = "Your code" if self.places.real(fault.frames) else "Using your code"
        return Finding(None, f"{who} raised {error}.")

    def _unavailable(self, fault: Fault) -> Finding:
        name = fault.name or ("torch" if "needs torch" in fault.message else "")
        module, _, item = name.removeprefix("solution.").partition(".")
        if item and self.places.mentions(item) and self.loss_of(item):
            return self._undefined(item)
        if module in self.pack.modules and not item:
            return Finding(None, f"It needs solution/{module}.py, which was not handed in.")
        shown = name if name == "torch" or self.places.mentions(name) else "a package"
        if item:
            return Finding(None, f"It uses {shown}, which could not be imported.")
        allowed = listing([*self.pack.packages, "the standard library"])
        message = f"It uses {shown}, which is not available in this task."
        return Finding(None, message, f"You may use {allowed}.")

    def _undefined(self, name: str) -> Finding:
        if item := self.loss_of(name):
            return Finding(None, f"It needs {name}. {self.note(item)}", "Mend that first.")
        for module, names in list(self.pack.modules.items())[1:]:
            if name in names and not self.places.defines(name):
                return Finding(
                    None, f"It needs {name} from solution/{module}.py: hand that in too."
                )
        hint = "Is it misspelt, not imported, or an attribute that needs `self.`?"
        return Finding(None, f"The name {name} is not defined.", hint)


def _frame_of(item: LeftOut) -> Frame:
    return Frame(item.path, item.line, "")


def _is_builtin_error(name: str) -> bool:
    kind = vars(builtins).get(name)
    return isinstance(kind, type) and issubclass(kind, BaseException)
