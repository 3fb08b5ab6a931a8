"""A site on a plain file host, and Chromium to visit it. The benchmark uses these too."""

import shutil
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

from playwright.sync_api import expect, sync_playwright

PATIENCE_MS = 120_000
expect.set_options(timeout=PATIENCE_MS)


class Host(ThreadingHTTPServer):
    """Serves a folder on loopback with no special headers, and counts what it sends."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), partial(_Handler, directory=folder))
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.sent = 0
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def server_close(self):
        self.shutdown()
        super().server_close()

    def handle_error(self, request, address):
        """A browser may hang up at any time."""


class _Handler(SimpleHTTPRequestHandler):
    def copyfile(self, source, destination):
        content = source.read()
        self.server.sent += len(content)
        destination.write(content)

    def log_message(self, *arguments):
        pass


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        options = ["--disable-gpu", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=options)


def new_visitor(browser, **options):
    context = browser.new_context(**{"viewport": {"width": 1440, "height": 900}} | options)
    context.set_default_timeout(PATIENCE_MS)
    return context


class Lesson:
    """An assignment's page, as a student uses it."""

    def __init__(self, context, url, first_script=""):
        self.page = context.new_page()
        self.page.add_init_script(first_script)
        self.errors = []
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.goto(url)
        self.feedback = self.page.locator("#feedback")
        self.editor = self.page.locator(".cm-content")

    def wait(self):
        """Until Python is loaded, and has nothing to do."""
        self.page.wait_for_selector("#bench[data-busy=false]:not([data-python=loading])")
        assert self.page.get_attribute("#bench", "data-python") == "ready", self.page.inner_text(
            "#bench"
        )

    def write(self, source):
        """Put this in the place of the open file's text."""
        self.editor.focus()
        self.page.keyboard.press("ControlOrMeta+a")
        self.editor.evaluate(
            """(editor, text) => {
                const clipboardData = new DataTransfer();
                clipboardData.setData("text/plain", text);
                editor.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
            }""",
            source,
        )

    def choose(self, task):
        self.page.click(f".steps [data-task={task}]")
        expect(self.page.locator(".steps [aria-current]")).to_have_attribute("data-task", task)

    def press(self, button):
        self.page.click(f"#{button}")
        self.wait()
        return self.feedback.inner_text()

    def from_menu(self, button):
        self.page.click("[popovertarget=menu]")
        self.page.click(f"#{button}")

    def text(self):
        """The open file, as the student can download it."""
        with self.page.expect_download() as download:
            self.from_menu("download-file")
        return download.value.path().read_text("utf-8")

    def statuses(self):
        return self.page.eval_on_selector_all(
            ".steps [data-task]",
            "links => Object.fromEntries(links.map(a => [a.dataset.task, a.dataset.status]))",
        )


class Worker:
    """The site's Python without the page around it, so that one serves every assignment."""

    def __init__(self, context, url):
        self.page = context.new_page()
        self.page.goto(url + "licences.html")
        self.page.evaluate(
            """async (lesson) => {
                const html = await (await fetch(lesson)).text();
                const page = new DOMParser().parseFromString(html, "text/html");
                const { runtime } = JSON.parse(page.getElementById("assignment").textContent);
                for (const it of Object.values(runtime)) it.url = new URL(it.url, location).href;
                const worker = new Worker(runtime.worker.url, { type: "module" });
                window.ask = (message) => new Promise((resolve, reject) => {
                    let verdicts;
                    worker.onmessage = ({ data }) => {
                        verdicts = data.verdicts ?? verdicts;
                        window.notes = data.notes ?? window.notes;
                        if (["ready", "done"].includes(data.type)) resolve(data.reply ?? verdicts);
                        if (["crashed", "refused"].includes(data.type)) reject(Error(data.message));
                    };
                    worker.postMessage(message);
                });
                await ask({ type: "start", runtime });
            }""",
            "lessons/mlp.html",
        )

    def ask(self, action, assignment, files, needs_data=False, **arguments):
        request = {"action": action, "assignment": assignment, "files": files, "lost": {}}
        message = {"type": "request", "request": request | {"arguments": arguments}}
        return self.page.evaluate("message => ask(message)", message | {"needsData": needs_data})
