import csv
import json
import signal
import subprocess
import sys
from dataclasses import replace

import pytest

from layerlab.catalog import public_pack
from layerlab.classroom import grade_class
from layerlab.classroom.locking import locked
from layerlab.errors import LayerlabError
from layerlab.formats.pack import seal
from layerlab.grading.grader import Grader
from tests.classroom.running import COMMAND, layerlab, results, scores, wait_until
from tests.intake.making import MLP, edited, write, zipped

PACK = public_pack("mlp")
FULL = sum(task.max_score for task in PACK.tasks if not task.slow)
WRONG_SGD = edited("parameter - self.lr * parameter_grad", "parameter + parameter_grad")
SGD_POINTS = PACK.tasks[0].max_score
LESS = FULL - SGD_POINTS
# The pause gives a test the time to step in, at no cost in CPU time.
SLOW = "import time\ntime.sleep(0.15)\n"


def grade(root, pack=PACK, **options):
    return grade_class(
        pack, root / "class", root / "out", **{"quick": True, "jobs": 1, "locate": False} | options
    )


def reweighted():
    sgd, *others = PACK.tasks
    doubled = {aspect: 2 * points for aspect, points in sgd.points.items()}
    halved = {
        aspect: p * (1 - SGD_POINTS / others[0].max_score) for aspect, p in others[0].points.items()
    }
    tasks = [replace(sgd, points=doubled), replace(others[0], points=halved), *others[1:]]
    return seal(replace(PACK, tasks=tasks))


@pytest.fixture
def small(tmp_path):
    write(tmp_path / "class", {"a.py": WRONG_SGD, "b.py": MLP, "c.py": WRONG_SGD})
    return tmp_path


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """A class of 16 and its plain run."""
    root = tmp_path_factory.mktemp("plain")
    write(root / "class", {f"s{n:02}.py": SLOW + (MLP, WRONG_SGD)[n % 2] for n in range(16)})
    grade(root)
    assert scores(root / "out") == {f"s{n:02}": (FULL, LESS)[n % 2] for n in range(16)}
    return root


def assert_same_run(out, plain):
    assert results(out) == results(plain / "out")
    assert (out / "grades.csv").read_bytes() == (plain / "out/grades.csv").read_bytes()
    assert len(list((out / "feedback").iterdir())) == 16
    for page in ("feedback/s01.html", "staff/s01.html"):
        assert (out / page).read_bytes() == (plain / "out" / page).read_bytes()


def test_markers_with_nothing_to_mark_are_told_so_after_the_search_too(small):
    run = grade_class(PACK, small / "class", small / "out", quick=True, jobs=1, markers=["One"])
    assert any("nothing to mark" in warning for warning in run.summary.warnings)


def test_only_what_changed_is_graded_again(small):
    first = grade(small)
    assert (first.graded, first.reused, first.moved) == (3, 0, None)
    assert scores(small / "out") == {"a": LESS, "b": FULL, "c": LESS}
    assert grade(small).reused == 3
    write(small, {"class/a.py": MLP, "out/results/b.json": "{", "out/.0123456789ab.tmp": ""})
    (small / "out/feedback/c.html").unlink()
    again = grade(small)
    assert (again.graded, again.reused) == (2, 1)
    assert [(move.student, move.before, move.after) for move in again.moved] == [("a", LESS, FULL)]
    assert (small / "out/feedback/c.html").exists() and not list(small.glob("out/*.tmp"))
    assert grade(small, timeout=3).graded == 3


def test_zipping_the_download_changes_nothing(small):
    grade(small)
    write(
        small, {"a.zip": zipped({path.name: path.read_bytes() for path in small.glob("class/*")})}
    )
    assert grade_class(PACK, small / "a.zip", small / "out", quick=True, jobs=2).reused == 3


def test_a_changed_pack_shows_who_moved_even_after_an_interruption(small):
    grade(small)

    def interrupt(done, total):
        if done == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        grade(small, reweighted(), progress=interrupt)
    write(small, {"new.pack": reweighted().data})
    output = layerlab(
        "grade",
        "mlp",
        small / "class",
        "--out",
        small / "out",
        "--quick",
        "--no-locate",
        "--pack",
        small / "new.pack",
    )
    assert "2 graded, 1 unchanged" in output and "2 students moved" in output
    assert f"a: {LESS:g} / {FULL:g} -> {LESS - SGD_POINTS:g} / {FULL:g}" in output
    assert output.rstrip().endswith("report.html")
    rows = csv.DictReader((small / "out/moved.csv").read_text().splitlines())
    assert [(row["student"], row["cause"]) for row in rows] == [("a", "pack"), ("c", "pack")]
    assert grade(small, reweighted()).moved is None


def test_absent_students_keep_their_results(small):
    grade(small)
    (small / "class/b.py").unlink()
    assert grade(small).absent == ["b"]
    assert scores(small / "out")["b"] == FULL


def test_other_results_are_never_replaced(small):
    grade(small)
    before = results(small / "out")
    with pytest.raises(LayerlabError, match="holds results of mlp, not of cnn"):
        grade(small, public_pack("cnn"))
    assert results(small / "out") == before
    write(small, {"out/results/c.json": json.dumps({"format": 99})})
    with pytest.raises(LayerlabError, match="newer layerlab"):
        grade(small, jobs=2)


def test_a_second_run_on_the_same_folder_is_refused(small):
    with locked(small / "out"), pytest.raises(LayerlabError, match="Another"):
        grade(small)


@pytest.mark.parametrize(
    "options, words",
    [
        ({"jobs": 0}, "--jobs"),
        ({"timeout": float("nan")}, "--timeout"),
        ({"memory_mb": -1}, "--memory"),
        ({"adjustments": "nowhere.csv"}, "nowhere.csv"),
    ],
)
def test_bad_options_fail_before_any_work(small, options, words):
    with pytest.raises(LayerlabError, match=words):
        grade(small, **options)
    assert not (small / "out").exists()


def test_the_command_refuses_in_one_line(small):
    write(small, {"cnn.pack": public_pack("cnn").data})
    command = ("grade", "mlp", small / "class", "--out", small / "out")
    output = layerlab(*command, "--pack", small / "cnn.pack", status=2)
    assert "a pack for cnn, not for mlp" in output and output.count("\n") == 1
    output = layerlab(*command, "--require-sandbox", status=2, LAYERLAB_SANDBOX="portable")
    assert "sandbox is required" in output and output.count("\n") == 1
    assert not results(small / "out")


def test_a_failure_of_the_grader_costs_one_student_until_the_next_run(small, monkeypatch):
    real = Grader.grade

    def failing(self, submission, **options):
        if any(source.path == "b.py" for source in submission.modules.values()):
            raise RuntimeError("a bug")
        return real(self, submission, **options)

    with monkeypatch.context() as patch:
        patch.setattr(Grader, "grade", failing)
        grade(small)
    assert "was not graded" in results(small / "out")["b"].review[0]
    assert grade(small).graded == 1
    assert scores(small / "out") == {"a": LESS, "b": FULL, "c": LESS}


def start_grading(plain, out, *options):
    arguments = ["grade", "mlp", plain / "class", "--out", out, "--quick", "--no-locate", *options]
    process = subprocess.Popen([*COMMAND, *arguments], stdout=subprocess.DEVNULL)
    wait_until(lambda: len(list(out.glob("results/*.json"))) >= 2)
    return process


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
@pytest.mark.parametrize("jobs, stop", [("1", "SIGKILL"), ("2", "SIGKILL"), ("2", "SIGINT")])
def test_a_stopped_run_leaves_no_process_and_resumes(plain, tmp_path, jobs, stop):
    psutil = pytest.importorskip("psutil")

    def is_gone(process):
        try:
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    process = start_grading(plain, tmp_path, "--jobs", jobs)
    descendants = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(getattr(signal, stop))
    assert process.wait() in (-signal.SIGKILL, 130)
    wait_until(lambda: all(map(is_gone, descendants)))
    finished = len(results(tmp_path))
    assert descendants and finished < 16
    run = grade_class(PACK, plain / "class", tmp_path, quick=True, jobs=2, locate=False)
    assert (run.reused, run.graded) == (finished, 16 - finished)
    assert_same_run(tmp_path, plain)


def test_a_lost_job_process_is_replaced(plain, tmp_path):
    psutil = pytest.importorskip("psutil")
    process = start_grading(plain, tmp_path, "--jobs", "2")
    psutil.Process(process.pid).children()[0].kill()
    assert process.wait() == 0
    assert_same_run(tmp_path, plain)


def test_a_dask_cluster_that_loses_a_worker(plain, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "processes": True}
    options["scheduler_kwargs"] = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, **options) as cluster:
        address = cluster.scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--no-nanny"]
        command += ["--nthreads", "1", "--no-dashboard", "--host", "127.0.0.1"]
        command += ["--local-directory", tmp_path]
        workers = [subprocess.Popen(command, stderr=subprocess.DEVNULL) for _ in range(2)]

        def lose_a_worker(done, total):
            if done == 4:
                workers[0].kill()

        try:
            cluster.wait_for_workers(2, timeout=120)
            out = tmp_path / "out"
            grade_class(
                PACK,
                plain / "class",
                out,
                quick=True,
                locate=False,
                scheduler=address,
                progress=lose_a_worker,
            )
            assert workers[0].wait(120) != 0
            assert_same_run(out, plain)
            assert (
                grade_class(
                    PACK, plain / "class", out, quick=True, locate=False, scheduler=address
                ).reused
                == 16
            )
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


GRADESCOPE = """
submission_1:
  :submitters: [{":name": Student A, ":sid": "01"}, {":name": Student B, ":sid": "02"}]
"""


def test_every_member_of_a_group_is_credited(tmp_path):
    files = {"submission_metadata.yml": GRADESCOPE, "submission_1/mlp.py": WRONG_SGD}
    write(tmp_path / "class", files)
    assert grade(tmp_path).graded == 2
    assert scores(tmp_path / "out") == {"01": LESS, "02": LESS}
    assert results(tmp_path / "out")["02"].identity["name"] == "Student B"


SHEETS = {
    "canvas": (
        ["studenta_4821_990133_mlp.py", "studenta_LATE_4822_990134_mlp-1.py"],
        "Student,ID,Section,MLP (7731)\nPoints Possible,,,{maximum}\n"
        "Student A,4822,1,\nStudent A,4821,1,\nStudent C,4823,1,\n",
        "MLP (7731)",
    ),
    "moodle": (
        [f"Student A_{number}_assignsubmission_file_/mlp.py" for number in (4821, 4822)],
        "Identifier,Full name,Grade,Maximum Grade,Last modified (grade)\n"
        "Participant 4822,Student A,,{maximum},-\nParticipant 4821,Student A,,{maximum},-\n"
        "Participant 4823,Student C,,{maximum},-\n",
        "Grade",
    ),
    "blackboard": (
        [f"MLP_{user}_attempt_2026-03-02-21-14-09_mlp.py" for user in ("a1", "a2")],
        "Last Name,First Name,Username,MLP [Total Pts: {maximum} Score] |5\n"
        "A,Student,a2,\nA,Student,a1,\nC,Student,c,\n",
        f"MLP [Total Pts: {FULL} Score] |5",
    ),
    "gradescope": (
        ["submission_1/mlp.py", "submission_2/mlp.py"],
        "Student,ID,SIS User ID,SIS Login ID,Section,MLP (7731)\nPoints Possible,,,,,{maximum}\n"
        "Student A,4822,002,a2,1,\nStudent A,4821,001,a1,1,\nStudent C,4823,003,c,1,\n",
        "MLP (7731)",
    ),
}


@pytest.mark.parametrize("platform", SHEETS)
def test_from_download_to_filled_sheet(tmp_path, platform):
    names, sheet, column = SHEETS[platform]
    files = dict(zip(names, (MLP, WRONG_SGD), strict=True))
    if platform == "gradescope":
        files["submission_metadata.yml"] = "".join(
            f"submission_{n}:\n  :submitters:\n  - :name: Student A\n    :sid: 00{n}\n"
            for n in (1, 2)
        )
    write(tmp_path, {"download.zip": zipped(files), "sheet.csv": sheet.format(maximum=FULL)})
    run = grade_class(PACK, tmp_path / "download.zip", tmp_path / "out", quick=True, jobs=1)
    assert run.platform == platform
    kind, filled = platform.replace("gradescope", "canvas"), tmp_path / "filled.csv"
    layerlab("export", kind, tmp_path / "out", tmp_path / "sheet.csv", "--out", filled)
    rows = list(csv.DictReader(filled.read_text("utf-8-sig").splitlines()))[-3:]
    assert [row[column] and float(row[column]) for row in rows] == [LESS, FULL, ""]
