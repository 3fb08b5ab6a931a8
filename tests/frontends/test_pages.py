import json
import os
import re
import shutil
import subprocess
import tracemalloc
from html.parser import HTMLParser

import pytest

from layerlab.classroom.outputs import write_class_outputs
from layerlab.formats.result import AspectResult, Result, TaskResult
from layerlab.grading.views.pages import render_result, render_tasks
from tests.gradebook.synthetic import grades, result, store, whole_class

HOSTILE = '=1+1;@x </script><!--"><img src=x>`<img>`\x1b\u202e'


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        if self.tags[-1:] not in (["style"], ["script"]):
            self.text = " ".join([*self.text.split(), *data.split()])


def page(path):
    return Page(path.read_text(encoding="utf-8"))


def hostile_result():
    text = HOSTILE
    task = TaskResult(text, "wrong", 0, 2, text, text, place=text, hint=text, output=text)
    task.aspects = [AspectResult(text, 0, 1, False)] * 2
    task.details, task.notes = [text, f"{text}\n{text}"], [text]
    identity = dict.fromkeys(["id", "name", "email", "sid", "group", "submitted_at"], text)
    return Result("-a #1", text, [task], notes=[text], review=[text], identity=identity)


def test_hostile_text_stays_text(tmp_path):
    (tmp_path / "late.csv").write_text("student,points,reason\n*,1,<img>\n<img>,-1,")
    write_class_outputs(store(tmp_path, [hostile_result()]), tmp_path / "late.csv")
    report, feedback = page(tmp_path / "report.html"), page(tmp_path / "feedback/-a #1.html")
    others = [feedback, page(tmp_path / "staff/-a #1.html"), Page(render_result(hostile_result()))]
    for shown, scripts in [(report, 3), *((other, 0) for other in others)]:
        assert "img" not in shown.tags
        assert shown.tags.count("script") == scripts
        assert "<img src=x>" in shown.text
        assert not {"\x1b", "\u202e"} & set(shown.text)
    assert 'href="staff/-a%20%231.html"' in (tmp_path / "report.html").read_text("utf-8")

    [row] = grades(tmp_path).values()
    assert row["name"].startswith("'=1+1;'@x")
    assert not [cell for cell in [*row, *row.values()] if re.search(r"(^|;)\s*[=+@-]|\x1b", cell)]


def test_grades_csv_explains_every_zero_and_lines_up_tasks(tmp_path):
    idle = Result("a", "mlp", [TaskResult("ReLU", "not_started", 0, 1)])
    broken = Result("b", "mlp", [TaskResult("Dense", "error", 0, 1, message="NameError: x")])
    store(tmp_path, [idle, broken, result("c", 0, review=["Too large."]), result("d", 0.125)])
    (tmp_path / "results/e.json").write_text("{")
    shutil.copy(tmp_path / "results/d.json", tmp_path / "results/d copy.json")
    summary = write_class_outputs(tmp_path)
    rows = grades(tmp_path)
    assert list(rows["a"])[:3] == ["student", "score", "max_score"]
    assert [(rows[s]["ReLU"], rows[s]["Dense"], rows[s]["reason"]) for s in "abcd"] == [
        ("0", "", "No task was started."),
        ("", "0", "No task earned points. Dense: NameError: x"),
        ("", "0", "Too large."),
        ("", "0.125", ""),
    ]
    assert (rows["e"]["score"], rows["e"]["needs_review"]) == ("", "yes")
    assert (summary.students, summary.need_a_person, summary.mean) == (6, 3, 0.125 / 4)


def test_pages_are_rewritten_only_when_outdated(tmp_path):
    write_class_outputs(store(tmp_path, [result("1")]))
    path = tmp_path / "feedback/1.html"
    whole = path.read_bytes()
    for damaged in (whole[:-9], whole[:900], b"", whole.replace(b"Dense", b"Dunce")):
        path.write_bytes(damaged)
        write_class_outputs(tmp_path)
        assert path.read_bytes() == whole
    os.utime(path, (0, 0))
    write_class_outputs(tmp_path)
    assert path.stat().st_mtime == 0
    (tmp_path / "late.csv").write_text("student,points,reason\n1,1.5,Regrade")
    write_class_outputs(tmp_path, tmp_path / "late.csv")
    assert "tasks 8 Adjustment · Regrade +1.5 Final score 9.5" in page(path).text
    write_class_outputs(store(tmp_path, [result("1", 2)]))
    assert "Final score 3.5" in page(path).text


def test_report_counts_mistakes_by_task(tmp_path):
    def made(student, task):
        return Result(student, "mlp", [TaskResult(task, "wrong", 0, 1, "halved", "It is halved.")])

    write_class_outputs(store(tmp_path, [made("a", "SGD"), made("b", "Dense"), made("c", "Dense")]))
    text = page(tmp_path / "report.html").text
    assert re.search(r"2 students Dense · It is halved. \S+ 1 student SGD · It is halved.", text)


def test_a_knock_on_failure_is_no_mistake_and_no_message_speaks_for_another(tmp_path):
    def made(student, mistake, message):
        return Result(student, "mlp", [TaskResult("train", "wrong", 0, 1, mistake, message)])

    results = [made(f"{n}", "prerequisite", f"Mend {n} first.") for n in range(3)]
    results += [made(name, "exception", f"{name} is not defined.") for name in "ab"]
    write_class_outputs(store(tmp_path, results))
    assert "Mend" not in (tmp_path / "report.html").read_text("utf-8").partition("<script")[0]
    assert page(tmp_path / "report.html").text.count("1 student train") == 2


def test_report_says_how_the_class_was_graded(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "layerlab.grading.sandbox.missing_protections",
        lambda names: [] if names else ["a memory limit"],
    )
    sound = result("1")
    sound.protections = ["all"]
    assert write_class_outputs(store(tmp_path, [sound])).notices == []
    tasks = [TaskResult("Dense", "passed", 1, 1), TaskResult("train", "skipped", 0, 0)]
    write_class_outputs(store(tmp_path, [Result("2", "mlp", tasks)]))
    text = page(tmp_path / "report.html").text
    for way in ("with the public pack", "with --quick", "without the full sandbox"):
        assert f"1 submission was graded {way}" in text


def test_fragments_style_only_themselves():
    html = render_tasks([TaskResult("Dense", "passed", 1, 1)])
    style = re.sub(r"/\*.*?\*/", "", re.search(r"<style>(.*)</style>", html, re.DOTALL)[1])
    selectors = [
        part.strip() for rule in re.findall(r"([^{}]+)\{", style) for part in rule.split(",")
    ]
    assert len(selectors) > 10
    assert all(selector.startswith(".layerlab") for selector in selectors)


@pytest.mark.parametrize(
    ("curve", "line"),
    [
        ([2, 1, 0], "0.0,0.0 50.0,50.0 100.0,100.0"),
        ([0, 0], "0.0,0.0 100.0,0.0"),
        ([1, 2, float("nan")], "0.0,50.0 50.0,0.0"),
    ],
)
def test_learning_curves(curve, line):
    assert f'points="{line}"' in render_tasks([TaskResult("train", "wrong", 0, 1, curve=curve)])


def test_memory_hardly_grows_with_the_class(tmp_path):
    peaks = []
    for size in (1, 30, 230):
        out = store(tmp_path / str(size), whole_class(size))
        tracemalloc.start()
        write_class_outputs(out)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    # Keeping the results themselves would cost over 6 kB each.
    assert (peaks[2] - peaks[1]) / 200 < 3000


ACTIONS = """<script>
const seen = [];
const firstLink = () => document.querySelector("tbody a").getAttribute("href");
const look = () => seen.push([byId("count").textContent, firstLink()]);
function enter(id, value, event) {
  byId(id).value = value;
  byId(id).dispatchEvent(new Event(event));
  look();
}
look();
byId("next").click(); look();
enter("search", "STUDENT 017", "input");
enter("search", "", "input");
enter("show", "review", "change");
document.querySelector(".mistake a").click(); followAddress(); look();
byId("chosen").click();
document.querySelectorAll("thead button")[1].click(); look();
enter("search", "lukasz soren strasse", "input");
seen.push(location.hash.replace("&", " "));
location.hash = "show=review&sort=1&down=1"; followAddress(); look();
seen.push(byId("show").value);
document.title = JSON.stringify([seen, document.images.length]);
</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_report_pages_searches_filters_and_sorts(tmp_path):
    results = list(whole_class(130))
    results[40].identity["name"] = f"Z{HOSTILE}"
    results[50].identity["name"] = "Zed Łukasz Søren Straße"
    write_class_outputs(store(tmp_path, results))
    report = tmp_path / "report.html"
    commonest = re.search(r"mistakes (\d+) students", page(report).text)[1]
    report.write_text(report.read_text("utf-8") + ACTIONS, "utf-8")
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--disable-background-networking", "--disable-component-update", "--dump-dom"]
    flags += [f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    shown = subprocess.run(["chromium", *flags, report.as_uri()], capture_output=True, timeout=180)
    seen, images = json.loads(re.search(rb"<title>(.*?)</title>", shown.stdout)[1])
    assert images == 0
    assert seen[:5] == [
        ["1 to 100 of 130", "staff/4000.html"],
        ["101 to 130 of 130", "staff/4102.html"],
        ["1 to 1 of 1", "staff/4017.html"],
        ["1 to 100 of 130", "staff/4000.html"],
        ["1 to 3 of 3", "staff/4005.html"],
    ]
    assert seen[5][0] == f"1 to {commonest} of {commonest}"
    assert seen[6][1] == f"staff/{min(results, key=lambda item: item.score).student}.html"
    assert seen[7:9] == [["1 to 1 of 1", "staff/4050.html"], "#sort=1 search=lukasz+soren+strasse"]
    assert (seen[9][0], seen[10]) == ("1 to 3 of 3", "review")
