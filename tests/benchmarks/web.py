"""The site: what a first visit fetches, and a warm check of one task beside the native one."""

import statistics
import tempfile
import time
from pathlib import Path

from layerlab.authoring.release.web import release_as_built
from layerlab.catalog import assignment_names, bundled_template, public_pack
from layerlab.grading.grader import Grader
from layerlab.grading.intake import read_submission
from layerlab.grading.views.terminal import Style, render
from tests.support import MLP, ROOT
from tests.web.browsing import Host, Lesson, chromium, new_visitor

TASK, ROUNDS = "Dense", 15

# From the click until the page has its verdict and is idle again.
TIME_A_CHECK = """() => new Promise((resolve) => {
    const bench = document.getElementById("bench");
    const start = performance.now();
    document.getElementById("check").click();
    const watcher = new MutationObserver(() => {
        if (bench.dataset.busy === "false") resolve((performance.now() - start) / 1000);
    });
    watcher.observe(bench, { attributes: true });
})"""


def native_seconds(grader):
    """What `layerlab check --watch` does on a save: read, grade in a warm sandbox, and render."""
    start = time.perf_counter()
    submission = read_submission(ROOT / "solution/mlp.py", grader.pack.modules)
    result = grader.grade(submission, tasks=[TASK])
    render(result, Style())
    assert result.passed
    return time.perf_counter() - start


def measure():
    with tempfile.TemporaryDirectory() as folder:
        template = bundled_template()
        release_as_built(template, Path(folder), assignment_names(template))
        with Host(folder) as host, chromium() as browser, Grader(public_pack("mlp")) as grader:
            lesson = Lesson(new_visitor(browser), f"{host.url}/lessons/mlp.html")
            lesson.page.wait_for_selector(".when-offline-ready")
            yield "first visit, with all that works offline, in MB", host.sent / 1e6, "at most", 25
            lesson.write(MLP)
            lesson.choose(TASK)
            # In turns, so that both meet the same load. The first rounds warm both up.
            pairs = [
                (lesson.page.evaluate(TIME_A_CHECK), native_seconds(grader))
                for _ in range(5 + ROUNDS)
            ]
            assert lesson.statuses()[TASK] == "passed"
    in_browser, native = map(statistics.median, zip(*pairs[5:], strict=True))
    label = f"warm check of {TASK}: {1000 * in_browser:.0f} ms, natively {1000 * native:.0f} ms"
    yield label, in_browser / native, "at most", 5
