"""The zip that a student hands in."""

import io
import zipfile
from collections.abc import Callable, Mapping

from layerlab.errors import LayerlabError
from layerlab.formats import answers
from layerlab.formats.submission import Submission


def files_to_hand_in(
    assignment: str, submission: Submission, read: Callable[[str], bytes | None]
) -> dict[str, bytes]:
    """The files that `submission` was read from, and the written answers, by path.

    `read` gives a file of the workspace, or None if there is none.
    """
    if submission.problem:
        raise LayerlabError(f"There is nothing to hand in. {submission.problem}")
    files = {}
    for path in dict.fromkeys(file.path for file in submission.modules.values()):
        if path.endswith("/"):  # A folder of helpers, whose files are modules of their own.
            continue
        if (content := read(path)) is None:
            raise LayerlabError(f"Your work is in {path}, which is no plain file. Unpack it first.")
        files[path] = content
    if (written := read(answers.path_of(assignment))) is not None:
        files[answers.path_of(assignment)] = written
    return files


def unanswered(handout: str, written: str) -> list[int]:
    """The numbers of the handout's questions that have no answer yet."""
    done = answers.read_answers(written)
    return [n for n in range(1, len(answers.questions(handout)) + 1) if n not in done]


def zipped(files: Mapping[str, bytes]) -> bytes:
    """The same files always give the same bytes. A file with a shebang is executable."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, data in files.items():
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, or unzip would ignore the mode.
            entry.external_attr = (0o100755 if data.startswith(b"#!") else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
