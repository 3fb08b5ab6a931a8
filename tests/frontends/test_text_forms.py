"""Whatever a student wrote stays text in the terminal and in CI's formats."""

from xml.etree import ElementTree

from markdown_it import MarkdownIt

from layerlab.formats.result import AspectResult, Result, TaskResult
from layerlab.grading.views import ci
from layerlab.grading.views.terminal import Style, render

HOSTILE = "\x1b[2J\x00\uffff```\n````\n::error::x%0A\r<script>é" + "w" * 300
RESULT = Result(
    "1",
    "mlp",
    [
        TaskResult(
            "Dense",
            "wrong",
            1.5,
            2,
            message=HOSTILE,
            file="a,b:c.py",
            line=7,
            aspects=[AspectResult("forward", 1.5, 1.5, True), AspectResult("state", 0, 0.5, False)],
            output=HOSTILE,
            curve=[3.0, 2.0, 1.0] * 40,
        ),
        TaskResult("ReLU", "passed", 1, 1),
        TaskResult("Softmax", "not_started", 0, 1),
        TaskResult("train", "skipped", 0, 0),
    ],
    notes=[HOSTILE],
)


def test_the_terminal_fits_80_columns_without_colour_or_unicode():
    text = render(RESULT, Style(unicode=False))
    assert text.isascii() and "\x1b" not in text and "\r" not in text
    assert max(map(len, text.split("\n"))) <= 80
    assert text.startswith("mlp  2.5 / 4\n  + ReLU\n  x Dense  1.5 / 2\n")


def test_junit_is_well_formed_and_carries_partial_scores():
    suite = ElementTree.fromstring(ci.junit([RESULT]).encode())[0]
    assert (suite.get("tests"), suite.get("failures"), suite.get("skipped")) == ("4", "2", "1")
    assert suite.find("testcase/properties/property").attrib == {"name": "score", "value": "1.5"}


def test_markdown_keeps_student_text_in_code_blocks():
    html = MarkdownIt("commonmark").render(ci.markdown([RESULT]))
    assert "<script>" not in html and html.count("&lt;script&gt;") == 2


def test_annotations_are_one_escaped_line_each():
    error, notice = ci.annotations([RESULT])
    assert error.startswith("::error file=a%2Cb%3Ac.py,line=7,title=Dense%3A 1.5 / 2::")
    assert "\n" not in error and "\r" not in error and "x%250A" in error
    assert notice == "::notice title=Score::mlp: 2.5 / 4"
