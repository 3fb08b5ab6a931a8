import gzip
import io
import os
import re
import tarfile
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from layerlab.errors import LayerlabError
from layerlab.grading.intake import read_submission
from layerlab.grading.intake.files import MB, File
from layerlab.grading.intake.reading import read_files
from tests.intake.making import CNN, MLP, as_cells, edited, notebook, stub, write, zipped

MLP_TASKS = ["SGD", "SGDMomentum", "ReLU", "Softmax", "Dense", "CategoricalCrossentropy"]
FOR_MLP = {"mlp": [*MLP_TASKS, "train_mnist_model"]}
FOR_CNN = {"cnn": ["convolve_numpy", "Conv2D", "Pooling2D", "Flatten", "Dropout"]} | FOR_MLP
OTHER = edited("np.maximum(inputs, 0)", "inputs * (inputs > 0)")
BLANK = stub(MLP)


@pytest.fixture(params=["folder", "zip"])
def read(request, tmp_path):
    def read(files, modules=FOR_MLP):
        if request.param == "zip":
            return read_submission(write(tmp_path, {"a.zip": zipped(files)}) / "a.zip", modules)
        return read_submission(write(tmp_path, files), modules)

    return read


def one_file(name, content):
    data = content if isinstance(content, bytes) else content.encode()
    return read_files([File(name, len(data), lambda: data)], FOR_MLP, [])


def paths(submission):
    return {name: source.path for name, source in submission.modules.items()}


def test_a_missing_path_is_the_callers_fault(tmp_path):
    with pytest.raises(LayerlabError, match="does not exist"):
        read_submission(tmp_path / "nothing.py", FOR_MLP)


@pytest.mark.parametrize(
    "name", ["mlp.py", "Homework 1.PY", "mlp.py.txt", "mlp.txt", "mlp", "test_mine.py", "x.ipynb"]
)
def test_a_single_file_may_have_any_name(name):
    submission = one_file(name, MLP)
    assert submission.modules["mlp"].text == MLP
    assert not (submission.notes or submission.review or submission.problem)


@pytest.mark.parametrize(
    "name", ["MLP.PY", "mlp-1.py", "mlp (2).py", "mlp.py.txt", "mlp - Copy.py", "a/b/mlp(1).py"]
)
def test_the_file_name_decides_first(read, name):
    submission = read({name: MLP, "attempt.py": OTHER})
    assert paths(submission) == {"mlp": name}
    assert "not attempt.py" in submission.notes[0]


@pytest.mark.parametrize(
    "encoding, remark",
    [
        *[(name, "größer ≥ 零") for name in ("utf-8", "utf-8-sig", "utf-16", "utf-32")],
        *[(name, "größer") for name in ("utf-16-le", "utf-16-be", "cp1252")],
        pytest.param("utf-8", "─═★→∂∇" * 400, id="symbols"),
    ],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends(encoding, remark, line_end):
    text = f'{MLP}REMARK = "{remark}"\n'
    submission = one_file("mlp.py", text.replace("\n", line_end).encode(encoding))
    assert submission.modules["mlp"].text == text


@pytest.mark.parametrize(
    "encoding, remark",
    [
        ("cp1251", "Здесь мы вычисляем градиент функции потерь по всем весам этого слоя"),
        ("koi8-r", "coding: koi8-r, да"),
        ("shift_jis", "ここでは損失関数の勾配を計算して、その結果を画面に表示する機能"),
        ("gbk", "这里计算损失函数的梯度"),
        ("cp1252", "coding: cp037, é"),
    ],
)
@pytest.mark.parametrize("step", [1, 10, 1000])
def test_comments_in_any_code_page_leave_the_code_as_it_is(encoding, remark, step):
    lines = MLP.encode("ascii", "ignore").decode().split("\n")
    plain = "\n".join(lines)
    lines[::step] = [f"# {remark}\n{line}" for line in lines[::step]]
    text = one_file("mlp.py", "\n".join(lines).encode(encoding)).modules["mlp"].text
    assert re.sub(r"(?m)^# .*\n", "", text) == re.sub(r"(?m)^# .*\n", "", plain)


def test_litter_and_given_files_are_left_out(read):
    decoys = [
        *("__MACOSX/mlp.py", "._mlp.py", ".ipynb_checkpoints/mlp.py", ".git/mlp.py"),
        *("env/lib/mlp.py", "tests/mlp.py", "test_mlp.py", "interface.py", "conftest.py"),
    ]
    submission = read(dict.fromkeys(decoys, OTHER) | {"env/pyvenv.cfg": "", "work.py": MLP})
    assert paths(submission) == {"mlp": "work.py"}
    assert not submission.notes


def test_one_file_may_hold_two_assignments(read):
    both = MLP + "\n".join(line for line in CNN.split("\n") if "solution.mlp" not in line)
    assert paths(read({"solution.py": both}, FOR_CNN)) == dict.fromkeys(FOR_CNN, "solution.py")


def test_earlier_modules_are_found_by_their_tasks(read):
    assert paths(read({"b.py": CNN, "a.py": MLP}, FOR_CNN)) == {"cnn": "b.py", "mlp": "a.py"}


def test_an_earlier_module_alone_is_not_taken_for_this_one(read):
    assert "No task of cnn is defined in mlp.py" in read({"mlp.py": MLP}, FOR_CNN).problem


def test_imported_files_come_along_but_cannot_replace_a_library(read):
    source = "import random, helpers\nfrom . import (\n  a,\n  b as c)\n" + MLP
    files = dict.fromkeys(["a.py", "b.py", "deep.py", "numpy.py", "random.py", "unused.py"], "x=1")
    submission = read(files | {"mlp.py": source, "helpers-1.py": "from solution.deep import x"})
    assert set(submission.modules) == {"mlp", "helpers", "a", "b", "deep"}


def test_the_modules_in_an_imported_folder_get_dotted_names(read):
    files = {"mlp.py": "import helpers\nfrom util.maths import x\n" + MLP, "other/b.py": "x = 1"}
    submission = read(files | {"helpers/__init__.py": "x = 1", "util/maths.py": "x = 1"})
    assert list(submission.modules) == ["mlp", "helpers", "util.maths", "util"]
    assert paths(submission)["util.maths"] == "util/maths.py"
    assert not submission.review


def test_tasks_may_be_spread_over_files(read):
    cells = as_cells(MLP)
    submission = read({"optimizers.py": "\n".join(cells[:3]), "layers.py": "\n".join(cells[3:])})
    assert paths(submission) == {"mlp": "layers.py", "optimizers": "optimizers.py"}
    assert not submission.review


@pytest.mark.parametrize("marker", ["raise NotImplementedError", "return ..."])
@pytest.mark.parametrize("written", [[0], [2], [6], range(20)])
@pytest.mark.parametrize("worked_on", ["solution/mlp.py", "mlp.ipynb", "Untitled.ipynb"])
def test_the_file_that_was_worked_on_wins(read, marker, written, worked_on):
    sources = dict.fromkeys(["solution/mlp.py", "mlp.ipynb"], stub(MLP, marker=marker))
    sources[worked_on] = stub(MLP, written, marker)
    files = {
        name: notebook(*as_cells(text)) if name.endswith("ipynb") else text
        for name, text in sources.items()
    }
    submission = read(files | {"solution/cnn.py": stub(CNN)})
    assert paths(submission) == {"mlp": worked_on}
    assert f"{worked_on} was graded" in submission.notes[0]
    assert not submission.review


def test_a_marker_left_below_the_answer_is_still_work(read):
    kept = stub(MLP, [2]).replace("### END SOLUTION", "raise NotImplementedError")
    assert paths(read({"mlp.py": BLANK, "mlp.ipynb": notebook(kept)})) == {"mlp": "mlp.ipynb"}


@pytest.mark.parametrize("source", [MLP, BLANK])
def test_copies_are_not_ambiguous(read, source):
    files = {"mlp.ipynb": notebook(source), "mlp (1).py": source + "# copy\n", "mlp.py": source}
    submission = read(files)
    assert paths(submission) == {"mlp": "mlp.py"}
    assert not (submission.notes or submission.review)


@pytest.mark.parametrize(
    "files",
    [
        {"a.py": MLP, "b.py": OTHER},
        {"mlp.py": MLP, "mlp (2).py": OTHER},
        {"one/mlp.py": MLP, "two/mlp.py": OTHER},
        {"solution/mlp.py": stub(MLP, [0, 1]), "mlp.ipynb": notebook(stub(MLP, [2]))},
    ],
)
def test_different_work_is_ambiguous(read, files):
    submission = read(files)
    assert "ambiguous" in submission.problem
    assert all(name in submission.problem for name in files)
    assert submission.review and not submission.modules


def test_fuller_work_under_another_name_asks_for_a_person(read):
    submission = read({"mlp.py": stub(OTHER, [2]), "final.py": MLP})
    assert paths(submission) == {"mlp": "mlp.py"}
    assert "final.py" in submission.review[0]


def test_a_damaged_notebook_beside_a_stub_asks_for_a_person(read):
    submission = read({"mlp.py": BLANK, "Untitled.ipynb": notebook(MLP)[:-30]})
    assert paths(submission) == {"mlp": "mlp.py"}
    assert "Untitled.ipynb is damaged" in submission.review[0]


def test_a_backup_folder_gives_way(read):
    assert paths(read({"old/mlp.py": OTHER, "solution/mlp.py": MLP})) == {"mlp": "solution/mlp.py"}


def test_an_ambiguous_earlier_module_leaves_the_rest(read):
    submission = read({"cnn.py": CNN, "a/mlp.py": MLP, "b/mlp.py": OTHER}, FOR_CNN)
    assert paths(submission) == {"cnn": "cnn.py"}
    assert "ambiguous" in submission.review[0]


def test_an_archive_beside_the_work_is_opened_only_if_needed(read):
    submission = read({"mlp.py": MLP, "old.zip": zipped({"mlp.py": OTHER})})
    assert paths(submission) == {"mlp": "mlp.py"}
    assert "old.zip" in submission.notes[0]
    submission = read({"mlp.py": BLANK, "old.zip": zipped({"mlp.py": OTHER})})
    assert paths(submission) == {"mlp": "old.zip/mlp.py"}


def tarred(mode, extra=None):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=mode) as archive:
        info = tarfile.TarInfo("./work/mlp.py")
        info.size = len(MLP.encode())
        archive.addfile(info, io.BytesIO(MLP.encode()))
        if extra:
            archive.addfile(extra)
    return buffer.getvalue()


def nested(depth):
    content = zipped({"mlp.py": MLP})
    for _ in range(depth - 1):
        content = zipped({"inner.ZIP": content})
    return content


@pytest.mark.parametrize(
    "name, content",
    [
        ("a.tar", tarred("w")),
        ("a.tar.gz", tarred("w:gz")),
        ("a.tar.bz2", tarred("w:bz2")),
        ("a.tar.xz", tarred("w:xz")),
        ("mlp.py.gz", gzip.compress(MLP.encode())),
        ("mlp.py", nested(1)),
        ("a.zip", nested(3)),
        ("a.zip", zipped({"work\\solution\\mlp.py": MLP})),
        ("mlp.zip", MLP),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_archives(name, content):
    assert one_file(name, content).modules["mlp"].text == MLP


def with_password(content):
    flags = content.index(b"PK\x01\x02") + 8
    return content[:flags] + b"\x01" + content[flags + 1 :]


def with_declared_size(content, size):
    field = content.index(b"PK\x01\x02") + 24
    return content[:field] + size.to_bytes(4, "little") + content[field + 4 :]


@pytest.mark.parametrize(
    "name, make, words",
    [
        ("mlp.py", lambda: "\n \n", "mlp.py is empty"),
        ("a.ipynb", lambda: notebook(MLP, *["!ls\n" * 400] * 100), "too many magics"),
        ("mlp.py", lambda: bytes(range(256)) * 9, "not plain text"),
        ("mlp.py", lambda: "{\\rtf1 class ReLU}", "not plain text"),
        ("mlp.py", lambda: MLP + "#" * 6 * MB, "more than 5 MB of code"),
        ("mlp.ipynb", lambda: notebook(MLP)[:-30], "cannot be opened as a notebook"),
        ("x.ipynb", lambda: '{"cells": [3]}', "cannot be opened as a notebook"),
        ("notes.py", lambda: "print(1)", "No task of mlp"),
        ("interface.py", lambda: "class Layer: ...", "No Python file"),
        ("mlp.pdf", lambda: "%PDF-1.4 class ReLU", "No Python file"),
        ("mlp.docx", lambda: zipped({"word/document.xml": MLP}), "in mlp.docx"),
        ("a.rar", lambda: b"Rar!\x1a\x07", "Hand in a zip"),
        ("a.zip", lambda: zipped({}), "empty"),
        ("a.zip", lambda: nested(1)[:-40], "damaged"),
        ("a.zip", lambda: nested(4), "nested more than 3"),
        ("a.zip", lambda: with_password(nested(1)), "password"),
        ("a.zip", lambda: zipped({"mlp.py": MLP}, zipfile.ZIP_BZIP2), "unusual method"),
        ("a.zip", lambda: with_declared_size(nested(1), 201 * MB), "more than 200 MB"),
        ("a.zip", lambda: with_declared_size(nested(1), 10), "damaged"),
        ("a.zip", lambda: zipped(dict.fromkeys(map(str, range(20_001)), ""), 0), "20,000 entries"),
        ("a.zip", lambda: zipped({f"{n}.py": "" for n in range(501)}), "500 files of code"),
        ("a.tgz", lambda: gzip.compress(bytes(MB)) * 300, "more than 200 MB"),
    ],
)
def test_what_cannot_be_graded_says_why(name, make, words):
    submission = one_file(name, make())
    assert words in submission.problem
    assert submission.review == (submission.problem,)


def test_an_oversized_file_is_refused_unread():
    huge = File("a.zip", 51 * MB, read=pytest.fail)
    assert "the limit is 50 MB" in read_files([huge], FOR_MLP, []).problem
    beside = [huge._replace(path="data.npz"), File("mlp.py", len(MLP), MLP.encode)]
    assert paths(read_files(beside, FOR_MLP, [])) == {"mlp": "mlp.py"}


def test_paths_and_links_that_leave_an_archive_are_not_followed():
    link = zipfile.ZipInfo("mlp.py")
    link.external_attr = 0o120777 << 16
    files = {"../mlp.py": MLP, "/mlp.py": MLP, "C:\\mlp.py": MLP, link: "../solution/mlp.py"}
    submission = one_file("a.zip", zipped(files))
    assert submission.problem and len(submission.notes) == 4
    link = tarfile.TarInfo("mlp.py")
    link.type, link.linkname = tarfile.SYMTYPE, "../mlp.py"
    submission = one_file("a.tar", tarred("w", link))
    assert paths(submission) == {"mlp": "work/mlp.py"}
    assert "not followed" in submission.notes[0]


@pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")
def test_links_and_pipes_in_a_folder(tmp_path):
    student = (
        write(tmp_path, {"secret/mlp.py": MLP, "student/draft.dat": OTHER, "student/a.png": ""})
        / "student"
    )
    (student / "mlp.py").symlink_to("../secret/mlp.py")
    (student / "more").symlink_to("../secret")
    (student / "loop").symlink_to(".")
    os.mkfifo(student / "pipe.py")
    submission = read_submission(student, FOR_MLP)
    assert submission.problem and "leaves the submission" in submission.notes[0]
    (student / "mine.py").symlink_to("draft.dat")
    assert read_submission(student, FOR_MLP).modules["mlp"].text == OTHER


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(
    st.sampled_from([nested(2), tarred("w:gz"), notebook("%time x", MLP).encode(), MLP.encode()]),
    st.sampled_from(["a.zip", "a.tgz", "mlp.py", "a.ipynb"]),
    st.floats(0, 1),
    st.binary(max_size=8),
)
def test_damage_anywhere_never_raises(content, name, where, damage):
    start = int(where * len(content))
    submission = one_file(name, content[:start] + damage + content[start + 4 :])
    assert bool(submission.modules) != bool(submission.problem)
