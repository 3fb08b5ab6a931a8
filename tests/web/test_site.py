"""The site in real Chromium. One file, so that a parallel run builds it only once."""

import ast
import json
import random
import re
import zipfile
from pathlib import Path

import pytest
from playwright.sync_api import expect

from layerlab.authoring.course import Course
from layerlab.authoring.splicing import with_mistakes
from layerlab.catalog import bundled_template, public_packs
from layerlab.formats.stubs import regions
from layerlab.grading.grader import Grader
from layerlab.grading.views.pages import render_tasks
from tests.support import MLP, ROOT, layerlab, line_of, scores
from tests.web.browsing import Host, Lesson, Worker, new_visitor

COURSE = Course(ROOT)
IN_A_BROWSER = [pack for pack in public_packs() if "torch" not in pack.packages]
STARTER = (bundled_template() / "solution/mlp.py").read_text("utf-8")

WRONG_LINE = "return grad_outputs @ self.weights.T * 2"


def with_body(source, method, *body):
    """`source`, with these lines for the body of a method such as "ReLU.forward_impl"."""
    node = ast.parse(source)
    for name in method.split("."):
        node = next(inner for inner in node.body if getattr(inner, "name", "") == name)
    lines = source.split("\n")
    lines[node.lineno : node.end_lineno] = [" " * 8 + line for line in body]
    return "\n".join(lines)


def with_relu(source, *body):
    return with_body(source, "ReLU.forward_impl", *body)


def wrong_dense():
    forward = 'print("<img src=x onerror=alert(1)>")', "return inputs @ self.weights + self.biases"
    return with_body(
        with_body(STARTER, "Dense.forward_impl", *forward),
        "Dense.backward_impl",
        "self.weights_grad = self.forward_inputs.T @ grad_outputs",
        "self.biases_grad = grad_outputs.sum(axis=0)",
        WRONG_LINE,
    )


def files_of(submission):
    return {file.path: file.text for file in submission.modules.values()}


def test_a_students_whole_visit(site, visitor, tmp_path):
    asked = []
    visitor.on("request", lambda request: asked.append(request.url))
    with Host(site.parents[1]) as host:
        lesson = Lesson(visitor, f"{host.url}/a/course/lessons/mlp.html")
        page = lesson.page
        lesson.write(wrong_dense())
        lesson.choose("Dense")
        page.keyboard.press("Control+Enter")
        expect(page.locator(".suspect-line").first).to_have_text(WRONG_LINE)
        expect(lesson.feedback).to_contain_text(f"mlp.py:{line_of(wrong_dense(), WRONG_LINE)}")
        expect(lesson.feedback).to_contain_text("<img src=x onerror=alert(1)>")
        assert not lesson.feedback.locator("img").count()
        lesson.wait()
        assert "Hint 1 of" in lesson.press("hint") and "Hint 2 of" in lesson.press("hint")

        lesson.press("check")
        page.get_by_text("Go to line").click()
        for _ in " * 2":
            page.keyboard.press("Backspace")
        expect(page.locator(".suspect-line")).to_have_count(0)
        assert "2 / 2" in lesson.press("check")

        lesson.press("picture")
        expect(page.locator("#gallery figure").first).to_be_visible()
        page.keyboard.press("Escape")

        mended = lesson.text()
        lesson.write(with_relu(mended, "while True:", "    pass"))
        assert "did not finish in 2 CPU seconds" in lesson.press("check-all")
        assert lesson.statuses().items() >= {"ReLU": "timeout", "Dense": "passed"}.items()
        lesson.write(with_relu(mended, "return np.maximum(inputs, 0)"))
        lesson.press("check-all")
        earned = float(page.inner_text(".bar .earned"))
        expect(page.locator(".when-offline-ready")).to_be_visible()

    # The host is gone, and so is whatever the browser had cached of its own accord.
    visitor.new_cdp_session(page).send("Network.clearBrowserCache")
    page.reload()
    assert lesson.statuses()["Dense"] == "passed"
    with page.expect_download() as download:
        lesson.press("download-zip")
    download.value.save_as(tmp_path / "class/student.zip")
    graded = layerlab("grade", "mlp", "class", "--quick", "--out", "out", cwd=tmp_path)
    assert graded.returncode == 0, graded.stderr
    (result,) = (tmp_path / "out").rglob("student.json")
    assert sum(scores(result.read_text()).values()) == earned > 2

    handed_in = lesson.text()
    lesson.write("# Lost.\n")
    page.set_input_files("#chosen-file", tmp_path / "class/student.zip")
    page.click("#question-yes")
    lesson.wait()
    assert lesson.text() == handed_in

    page.click(".brand")
    expect(page.locator(".syllabus [data-task=Dense]")).to_have_attribute("data-status", "passed")
    assert all(re.match(rf"data:|(blob:)?{host.url}/", address) for address in asked)
    assert not lesson.errors


def test_what_python_cannot_be_talked_out_of_costs_one_task_and_can_be_stopped(visitor, url):
    lesson = Lesson(visitor, url + "lessons/mlp.html")
    lesson.write(with_relu(MLP, "import itertools", "sum(itertools.count())"))
    assert "did not finish in 2 CPU seconds" in lesson.press("check-all")
    statuses = lesson.statuses()
    assert (statuses["ReLU"], statuses["SGD"], statuses["Dense"]) == ("timeout", "passed", "passed")

    lesson.write(MLP)
    lesson.choose("train_mnist_model")
    lesson.page.click("#check")
    expect(lesson.feedback.locator(".training polyline")).to_be_attached()
    lesson.page.click("#stop")
    expect(lesson.feedback).to_contain_text("Stopped")
    assert lesson.text() == MLP


@pytest.fixture(scope="module")
def worker(browser, url):
    with new_visitor(browser) as context:
        yield Worker(context, url)


def failing(verdicts):
    return {v["name"]: v["html"] for v in verdicts if v["status"] not in ("passed", "skipped")}


@pytest.mark.parametrize("pack", IN_A_BROWSER, ids=lambda pack: pack.assignment)
def test_the_reference_earns_full_marks(worker, pack):
    name = pack.assignment
    verdicts = worker.ask("check", name, files_of(COURSE.submission(name)), tasks=[])
    assert not failing(verdicts)
    assert {v["name"]: v["score"] for v in verdicts if v["maxScore"]} == {
        task.name: task.max_score for task in pack.tasks if not task.slow
    }


@pytest.mark.parametrize("pack", IN_A_BROWSER, ids=lambda pack: pack.assignment)
def test_a_mistake_gets_the_same_points_and_words_as_natively(worker, pack):
    name = pack.assignment
    mistake = random.Random(name).choice([mistake for _, mistake in COURSE.written_mistakes(name)])
    source = with_mistakes(COURSE.reference_source(name), f"solution.{name}", [mistake])
    submission = COURSE.submission(name, source)
    with Grader(pack) as grader:
        (native,) = grader.grade(submission, tasks=[mistake.task], locate=False).tasks
    (verdict,) = worker.ask("check", name, files_of(submission), tasks=[mistake.task], locate=False)
    assert native.failed
    assert (verdict["score"], verdict["html"]) == (native.score, render_tasks([native]))


def test_a_memory_hog_costs_its_own_task(worker):
    hog = with_relu(MLP, "kept = []", "while True:", "    kept.append(np.empty(10**7))")
    wrong = failing(worker.ask("check", "mlp", {"solution/mlp.py": hog}, tasks=[], locate=False))
    assert list(wrong) == ["ReLU"] and "ran out of memory" in wrong["ReLU"]


def test_training_does_not_start_on_a_layer_that_hangs(worker):
    files = {"solution/mlp.py": with_relu(MLP, "while True:", "    pass")}
    with pytest.raises(Exception, match="Mend ReLU first"):
        worker.ask("check", "mlp", files, tasks=["train_mnist_model"])


def test_top_level_code_that_never_ends_costs_nothing(worker):
    source = "while True:\n    pass\nhog = [bytearray(10**8) for _ in range(99)]\n" + MLP
    assert not failing(worker.ask("check", "ours", {"solution/ours.py": source}, tasks=[]))
    first, second = worker.page.evaluate("notes")
    assert "ours.py:1:" in first and "it did not finish" in first and "memory" in second


def test_a_course_may_have_a_plug_in_and_a_module_of_its_own(worker):
    source = with_relu(MLP, "from course_tools import positive_part as f", "return f(inputs)")
    files = {"solution/ours.py": source}
    (verdict,) = worker.ask("check", "ours", files, tasks=[])
    assert verdict["status"] == "passed"


def test_a_file_that_holds_no_work_is_refused_with_the_reason(worker):
    with pytest.raises(Exception, match=r"work\.zip is damaged"):
        worker.ask("load", "mlp", {}, name="work.zip", base64="UEsDBAAA")


@pytest.fixture(scope="module")
def without_python(browser):
    with new_visitor(browser) as context:
        context.route("**/worker-*.js", lambda route: route.abort())
        context.new_page()  # A context that has a window open is much quicker to give tabs.
        yield context


@pytest.fixture
def reader(without_python, url):
    """A new visitor, for whom Python never arrives."""
    yield without_python
    blank, *tabs = without_python.pages
    for tab in tabs:
        tab.close()
    storage = {"origin": url.removesuffix("/a/course/"), "storageTypes": "all"}
    without_python.new_cdp_session(blank).send("Storage.clearDataForOrigin", storage)


def test_work_survives_a_second_tab_and_a_crash(reader, url):
    first, second = (Lesson(reader, url + "lessons/mlp.html") for _ in range(2))
    first.write("one = 1")
    expect(second.editor).to_have_text("one = 1")
    second.editor.click()
    second.page.keyboard.type("2")
    expect(first.editor).to_have_text("one = 12")
    first.page.close()
    with second.page.expect_event("crash"), pytest.raises(Exception, match=r"net::|crash"):
        second.page.goto("chrome://crash")
    assert Lesson(reader, url + "lessons/mlp.html").text() == "one = 12"


def test_work_stored_in_format_1_under_an_earlier_release_opens_whole(reader, url):
    stored = json.loads((Path(__file__).parent / "samples/storage-1.json").read_text())
    lesson = Lesson(reader, url + "lessons/mlp.html#Dense")
    lesson.page.evaluate(
        "all => Object.entries(all).map(([k, v]) => localStorage.setItem(k, JSON.stringify(v)))",
        stored,
    )
    lesson.page.reload()
    work = next(iter(stored.values()))["text"]
    assert lesson.text() == work
    assert lesson.statuses().items() >= {"SGD": "passed", "Dense": "wrong"}.items()
    expect(lesson.page.locator("#outdated-notice")).to_be_visible()
    lesson.page.click("#add-starter")
    assert lesson.text().startswith(f"{work}\n\nclass Dense(Layer):")


FILL = """for (let size = 1 << 23; size; size >>= 1) {
    try { localStorage.setItem(size, "x".repeat(size)); } catch {}
}"""
BLOCK = """Object.defineProperty(window, "localStorage", {
    get() { throw new DOMException("", "SecurityError"); },
});"""


@pytest.mark.parametrize(
    ("script", "problem"), [(FILL, "full"), (BLOCK, "blocked")], ids=["full", "blocked"]
)
def test_the_page_says_when_it_cannot_save(reader, url, script, problem):
    lesson = Lesson(reader, url + "lessons/mlp.html", script)
    lesson.write("mine = 1")
    expect(lesson.page.get_by_role("alert")).to_contain_text(f"storage is {problem}")
    assert lesson.text() == "mine = 1" and not lesson.errors


def test_reset_asks_first_and_can_be_undone(reader, url):
    lesson = Lesson(reader, url + "lessons/mlp.html")
    lesson.write("mine = 1")
    lesson.from_menu("reset")
    lesson.page.keyboard.press("Enter")
    assert lesson.text() == "mine = 1"
    lesson.from_menu("reset")
    lesson.page.click("#question-yes")
    expect(lesson.editor).to_contain_text("class SGD")
    lesson.editor.press("ControlOrMeta+z")
    assert lesson.text() == "mine = 1"


@pytest.mark.parametrize("place", ["vision.html#conv_speed", "torch_functions.html#LinearFunction"])
def test_the_page_says_what_to_check_at_home(reader, url, place):
    lesson = Lesson(reader, f"{url}lessons/{place}")
    lesson.page.click("#check")
    name, task = place.split(".html#")
    expect(lesson.feedback).to_contain_text(f"layerlab check {name} {task} --submission {name}.zip")


def test_a_phone_shows_the_lesson_and_the_code_in_turn(reader, url):
    lesson = Lesson(reader, url + "lessons/mlp.html#Dense")
    page = lesson.page
    page.set_viewport_size({"width": 360, "height": 740})
    expect(page.locator("#reading section:visible math").first).to_be_visible()
    expect(lesson.editor).to_be_hidden()
    page.click("button[data-pane=code]")
    lesson.editor.focus()
    page.keyboard.type("return 42")
    assert re.search(r"(?s)class Dense.*return 42.*class Categorical", lesson.text())
    for address in (page.url, url):
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_the_site_is_small_and_names_its_licences(site):
    assert sum(path.stat().st_size for path in site.rglob("*") if path.is_file()) <= 25e6
    licences = (site / "licences.html").read_text("utf-8")
    for words in ("Mozilla Public License", "NumPy Developers", "@codemirror/view", "Jinja2"):
        assert words in licences
    assert "Our &lt;own&gt;" in (site / "index.html").read_text("utf-8")


def test_the_site_holds_no_answer_and_no_hidden_case(site):
    held = {path.name: path.read_bytes() for path in site.rglob("*.*") if path.is_file()}
    with zipfile.ZipFile(next(site.glob("assets/course-*.zip"))) as archive:
        held |= {name: archive.read(name) for name in archive.namelist()}
    assert not [
        n for n in held if re.search(r"mistakes|faults/|alternatives|assignments/|declaration", n)
    ]
    for pack in public_packs()[1:]:
        assert held[f"layerlab/template/packs/{pack.assignment}.pack"] == pack.data
    # Without white space or escapes, text is the same in a module, in a page and in JSON.
    everything = squeezed(b"".join(held.values()).decode("latin-1"))
    assert squeezed(STARTER) in everything
    for path in ROOT.glob("solution/*.py"):
        lines = (source := path.read_text("utf-8")).split("\n")
        for region in regions(source, path.name):
            answer = squeezed("\n".join(lines[region.first : region.last - 1]))
            assert len(answer) < 50 or answer not in everything, f"{path.name}:{region.first}"


def squeezed(text):
    return re.sub(r"\\u[0-9a-f]{4}|\\n|[^A-Za-z0-9@*/+=(),.-]", "", text)
