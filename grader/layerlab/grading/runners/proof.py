"""What a confined worker must be able to do before anyone is graded with it."""

from layerlab.errors import LayerlabError
from layerlab.formats.report import LeftOut
from layerlab.formats.submission import SourceFile, Submission
from layerlab.text import one_line

# A sample of what is loaded only on first use, in Python and in native code.
_STANDARD = ("bisect", "cmath", "fractions", "heapq", "zlib")
_LATE_WORK = {
    "numpy": [
        '_import("numpy.fft").rfft([1.0, 2.0])',
        '_import("numpy.linalg").solve([[2.0]], [1.0])',
    ],
    # The fork server has imported the package, but not this part of it.
    "tqdm": ['_import("importlib.util").find_spec("tqdm.auto").loader.get_code("tqdm.auto")'],
    "torch": ['_import("torch").ones(2, requires_grad=True).sum().backward()'],
}


def proof(assignment: str, packages: list[str]) -> Submission:
    """A submission whose every statement must run."""
    lines = [
        # An import statement would put its failure off until the module is used.
        "from importlib import import_module as _import",
        *(f'_import("{name}")' for name in (*_STANDARD, *packages)),
        *(line for package in packages for line in _LATE_WORK.get(package, ())),
        'with open("scratch", "w") as file: file.write("text")',
    ]
    return Submission({assignment: SourceFile("proof.py", "\n".join(lines))})


def failure(submission: Submission, item: LeftOut) -> LayerlabError:
    (file,) = submission.modules.values()
    cause = f"{item.fault.type}: {item.fault.message}" if item.fault.type else item.fault.kind
    message = (
        "Nothing was graded, because right code would fail in the sandbox here: "
        f"{file.line(item.line).lstrip('_')} ended with {one_line(cause, 400).rstrip(': .')}."
    )
    if item.fault.type == "MemoryError" or item.fault.kind == "memory":
        return LayerlabError(f"{message} Raise the memory limit.")
    if item.fault.type == "PermissionError":
        return LayerlabError(
            f"{message} Install Python and layerlab on a local disk (under WSL, not in /mnt). "
            "For code that you trust, LAYERLAB_SANDBOX=portable does without the kernel's sandbox."
        )
    return LayerlabError(f"{message} Check that it works in this Python, or reinstall it.")
