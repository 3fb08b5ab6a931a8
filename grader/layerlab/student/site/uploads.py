"""A file or a zip from the student's disk, as the files of an assignment's page."""

from contextlib import suppress

from layerlab.errors import LayerlabError
from layerlab.formats import answers
from layerlab.formats.pack import Pack
from layerlab.grading.intake.archives import Unpacker
from layerlab.grading.intake.files import File, Refused
from layerlab.grading.intake.reading import read_files
from layerlab.text import decode


def read_upload(name: str, data: bytes, pack: Pack) -> tuple[dict[str, str], list[str]]:
    """The texts by the page's paths, and remarks. Code is read just as for grading."""
    upload = File(name, len(data), lambda: data)
    if name.lower().endswith(".md"):
        text = decode(data)
        if text is None or not answers.read_answers(text.content):
            raise LayerlabError(f"{name} holds no answer under a heading such as ## Question 1.")
        return {answers.path_of(pack.assignment): text.content}, []
    submission = read_files([upload], pack.modules, [])
    if submission.problem:
        raise LayerlabError(submission.problem)
    files = {f"solution/{module}.py": file.text for module, file in submission.modules.items()}
    notes = list(submission.notes)
    for module in sorted(submission.modules.keys() - pack.modules.keys()):
        notes.append(f"{submission.modules[module].path} has no place here, and was left out.")
    return files | _written_answers(upload, pack), notes


def _written_answers(upload: File, pack: Pack) -> dict[str, str]:
    path = answers.path_of(pack.assignment)
    with suppress(Refused):  # It is no archive.
        for file in Unpacker([]).unpack(upload, 0, ""):
            if f"/{file.path}".endswith(f"/{path}") and (text := decode(file.read())):
                return {path: text.content}
    return {}
