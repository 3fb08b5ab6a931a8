"""IPython's syntax as plain Python, in which every line keeps its place.

IPython's own rules turn magics, shell escapes and prompts into calls of `get_ipython()`, as an
export by nbconvert holds them. In a worker such calls do nothing. Those that run Python code are
replaced here by that code.
"""

import ast
import re
import warnings
from pathlib import PurePosixPath
from textwrap import dedent, indent

MOST_WORK = 5_000_000
_LONGEST_PARSED = 300_000
# Patterns are strings, compiled on first use: most submissions are plain modules.
_MAGIC = r"(?m)^[ \t]*+(?:[\w, .]++=[ \t]*+)?[%!]"
_MAY_BE_IPYTHON = _MAGIC + r"|^[ \t]*+(?:\?|>>>|In \[)|\?[ \t]*+$"
_WITHOUT_ITS_SIGN = r"^(?=(?:pip3?|conda) install |(?:cd|ls|mkdir|cat) [\w~/-]|(?:ls|pwd) *$)"
_CALL = r"([ \t]*+)((?:[\w, .]++= *+)?)get_ipython\(\)\.(?:run_line_magic|run_cell_magic|magic)\("
_COLAB_COMMENT = "# Commented out IPython magic"
_RUN_THEIR_BODY = ("time", "capture", "prun", "debug", "python", "python3")
_PYLAB = "from pylab import *"


def cell_as_python(cell: str) -> str:
    """The Python that a cell runs. Empty lines, if a cell magic keeps its body from running."""
    lines = cell.split("\n")
    for index, line in enumerate(lines):
        code = line.strip()
        if code.startswith("%%"):
            if not (saved_module(code) or code[2:].partition(" ")[0] in _RUN_THEIR_BODY):
                return "\n" * (len(lines) - 1)
            lines[index] = ""
        elif code and not code.startswith("#"):
            # Kernels differ on a cell that is indented unevenly. This suits them all.
            margin = line[: len(line) - len(line.lstrip())]
            lines = [line.removeprefix(margin) for line in lines]
            break
    text = "\n".join(lines)
    if not _is_python(text, unless=f"{_MAY_BE_IPYTHON}|{_WITHOUT_ITS_SIGN}"):
        text = _transformed(text)
    return "\n".join(_inlined(line) for line in text.split("\n"))


def script_as_python(text: str) -> tuple[str, tuple[tuple[int, int], ...]]:
    """A module, which may have been exported from a notebook, and `SourceFile.unfolded`."""
    if _COLAB_COMMENT in text:
        text = _uncommented(text)
    if not _is_python(text, unless=_MAGIC):
        text = _transformed(text)
    if "get_ipython()" not in text and "%pylab" not in text:
        return text, ()
    lines: list[str] = []
    unfolded = []
    for line in text.split("\n"):
        code = (_PYLAB if line.startswith("# %pylab") else _inlined(line)).split("\n")
        if len(code) > 1:
            unfolded.append((len(lines) + 1, len(code) - 1))
        lines += code
    return "\n".join(lines), tuple(unfolded)


def saved_module(line: str) -> str | None:
    """The student's own module that a `%%writefile` line saves."""
    path = re.match(r"%%(?:writefile|file)\s(?:.*[\s/\\\"'])?([^\s/\\\"']++)(?<=\.py)", line[:500])
    name = path[1].removesuffix(".py") if path else None
    return None if not name or re.match(r"interface$|conftest$|test_", name) else name


def work_to_read(text: str) -> int:
    """How many characters IPython would read, since it starts again after each magic."""
    if len(text) > _LONGEST_PARSED:
        return 0
    return len(re.findall(f"{_MAY_BE_IPYTHON}|{_WITHOUT_ITS_SIGN}", text)) * len(text)


def _is_python(text: str, unless: str) -> bool:
    """Only text with a line that matches `unless` is worth parsing to find out."""
    if len(text) > _LONGEST_PARSED or not re.search(unless, text):
        return True
    return _parsed(text) is not None and not re.fullmatch(r"\s*(?:ls|pwd|cd /\S*)\s*", text)


def _parsed(text: str) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def _transformed(text: str) -> str:
    try:
        from IPython.core.inputtransformer2 import TransformerManager
    except ImportError:  # In a browser. A magic is then a syntax error, which costs its statement.
        return text
    # A kernel also takes some magics without their %.
    marked = re.sub(f"(?m){_WITHOUT_ITS_SIGN}", "%", text)
    if work_to_read(text) > MOST_WORK:
        return text
    body = marked.lstrip()
    head = marked[: len(marked) - len(body)]
    try:
        with warnings.catch_warnings(action="ignore"):
            lines = TransformerManager().transform_cell(body).split("\n")
    except Exception:  # Its tokenizer raises several kinds. The worker names the syntax error.
        return text
    # IPython joins the lines of a magic that goes on after a backslash.
    old = body.split("\n")
    for index, line in enumerate(old[:-1]):
        is_joined = index < len(lines) and lines[index] != line and line.endswith("\\")
        if is_joined and (not lines[index] or "get_ipython()" in lines[index]):
            lines.insert(index + 1, "")
    return head + "\n".join((lines + [""] * len(old))[: len(old)])


def _inlined(line: str) -> str:
    """A call of a magic, as the code that it runs. Any other line stays as it is."""
    start = re.match(_CALL, line) if "get_ipython()" in line else None
    tree = _parsed(line[start.end(2) :]) if start and len(line) < _LONGEST_PARSED else None
    match tree.body if tree else None:
        case [ast.Expr(ast.Call(args=arguments))] if start:
            texts = [str(item.value) for item in arguments if isinstance(item, ast.Constant)]
        case _:
            return line
    margin, target = start[1], start[2]
    if len(texts) == 3:
        code = cell_as_python(f"%%{texts[0]} {texts[1]}\n{texts[2]}").strip("\n")
        return indent(code, margin) if code.strip() else line
    name, _, rest = " ".join(texts).partition(" ")
    if name in ("time", "prun") and rest.strip() and not rest.startswith(("-", "%", "!")):
        return margin + target + rest
    if name == "pylab":
        return margin + _PYLAB
    file = PurePosixPath(rest.rpartition(" ")[2].strip("\"'"))
    if name == "run" and file.stem.isidentifier():
        return f"{margin}from {file.stem} import *"
    return line


def _uncommented(text: str) -> str:
    """Undo Colab's export, which comments out each magic, and the whole of a cell under one."""
    whole_cell = rf"(?m)(?<={_COLAB_COMMENT} to ensure Python compatibility\.\n)# %%.*(?:\n#.*)*"

    def cell(match: re.Match[str]) -> str:
        return cell_as_python(dedent(re.sub(r"(?m)^# ?", "", match[0])))

    return re.sub(r"(?m)^# (?=[ \t]*+%(?!%))", "", re.sub(whole_cell, cell, text))
