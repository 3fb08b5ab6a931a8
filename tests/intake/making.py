"""Makes submissions out of the reference solution."""

import io
import json
import re
import zipfile
from pathlib import Path

SOLUTION = Path(__file__).parents[2] / "solution"
MLP = (SOLUTION / "mlp.py").read_text("utf-8")
CNN = (SOLUTION / "cnn.py").read_text("utf-8")
_ANSWER = re.compile(r"(?ms)^( *)### BEGIN SOLUTION\n.*?### END SOLUTION\n")


def stub(source, written=(), marker="raise NotImplementedError"):
    """The source with only the answers whose position is in `written`."""
    positions = iter(range(1000))
    return _ANSWER.sub(
        lambda answer: answer[0] if next(positions) in written else f"{answer[1]}{marker}\n", source
    )


def edited(old, new, source=MLP):
    assert source.count(old) == 1, old
    return source.replace(old, new)


def notebook(*cells):
    cells = [
        cell
        if isinstance(cell, dict)
        else {"cell_type": "code", "metadata": {}, "source": cell.splitlines(keepends=True)}
        for cell in cells
    ]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 5})


def as_cells(source):
    return source.split("\n\n\n")


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def write(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return root
