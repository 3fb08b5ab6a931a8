"""A handout as HTML that needs no network: formulas are MathML, and figures are embedded."""

import base64
import mimetypes
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup
from math_core import LatexError, LatexToMathML
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from layerlab.grading.views import pages

if TYPE_CHECKING:
    from layerlab.formats.pack import Pack

PAGE = "index.html"
_MACROS = {"substack": r"\begin{subarray}{c}#1\end{subarray}"}


@dataclass(frozen=True)
class Heading:
    level: int
    text: str
    anchor: str
    """For a task, its name."""


@dataclass
class Lesson:
    title: str
    html: Markup
    """All that follows the title. It is styled by `lesson_style`, inside a class "lesson"."""
    contents: list[Heading]
    problems: list[str]
    """The formulas that could not be typeset, and are shown as they were written."""


@dataclass
class _Context:
    figures: Mapping[str, bytes]
    problems: list[str] = field(default_factory=list)


def render_lesson(handout: str, figures: Mapping[str, bytes]) -> Lesson:
    """`figures` are by the paths that the handout uses, such as "figures/passes.svg"."""
    parser, context = _parser(), _Context(figures)
    env = {"context": context}
    tokens = parser.parse(handout, env)
    headings = [
        Heading(int(token.tag[1]), _plain(tokens[index + 1]), str(token.attrs.get("id", "")))
        for index, token in enumerate(tokens)
        if token.type == "heading_open"
    ]
    title = ""
    if tokens and tokens[0].tag == "h1":
        title, tokens = headings[0].text, tokens[3:]
    html = Markup(parser.renderer.render(tokens, parser.options, env))
    contents = [heading for heading in headings if heading.level in (2, 3)]
    return Lesson(title, html, contents, context.problems)


def read_lesson(handout: Path) -> Lesson:
    """Render a Markdown file, with the figures/ folder beside it."""
    paths = [path for path in handout.parent.glob("figures/*") if path.is_file()]
    figures = {f"figures/{path.name}": path.read_bytes() for path in paths}
    return render_lesson(handout.read_text(encoding="utf-8-sig", errors="replace"), figures)


def lesson_page(lesson: Lesson, pack: "Pack | None" = None, course: Sequence["Pack"] = ()) -> str:
    """A whole page in one file. It links to the lessons of `course`, in the folders beside it."""
    names = [other.assignment for other in course]
    place = names.index(pack.assignment) if pack and pack.assignment in names else None
    return pages.render(
        "lesson.html",
        lesson=lesson,
        style=Markup(lesson_style()),
        pack=pack,
        worth={task.name: task.max_score for task in pack.tasks} if pack else {},
        course=course,
        place=place,
    )


def write_lessons(workspace: Path, course: Sequence["Pack"]) -> None:
    """Put a page beside each handout of a workspace."""
    from layerlab.files import write_atomically

    for pack in course:
        folder = workspace / "handouts" / pack.assignment
        if (folder / "README.md").is_file():
            page = lesson_page(read_lesson(folder / "README.md"), pack, course)
            write_atomically(folder / PAGE, page)


@cache
def lesson_style() -> str:
    """CSS for `Lesson.html`, which takes its colours from page.css."""
    # Without a font made for it, a browser cannot stretch brackets or roots. Many phones have none.
    font = _data_url((Path(__file__).parent / "fonts/math.woff2").read_bytes(), "font/woff2")
    face = f'@font-face{{font-family:"Lesson Math";src:url({font})}}\n'
    notice = "/* STIX Two Math, Copyright 2001-2021 The STIX Fonts Project Authors, under the SIL "
    notice += "Open Font License 1.1: https://openfontlicense.org */\n"
    return notice + face + pages.render("lesson.css")


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"highlight": _highlight}).enable(["table", "strikethrough"])
    parser.use(dollarmath_plugin, double_inline=True, allow_labels=False)
    parser.use(anchors_plugin, min_level=2, max_level=4, slug_func=_anchor)
    parser.add_render_rule("math_inline", _inline_formula)
    parser.add_render_rule("math_inline_double", _displayed_formula)
    parser.add_render_rule("math_block", _displayed_formula)
    parser.add_render_rule("image", _figure)
    parser.add_render_rule("table_open", lambda *_: '<div class="wide" tabindex="0"><table>')
    parser.add_render_rule("table_close", lambda *_: "</table></div>\n")
    return parser


def _anchor(heading: str) -> str:
    return re.sub(r"\W+", "-", heading).strip("-")


def _plain(inline: Token) -> str:
    return "".join(" " if child.tag == "br" else child.content for child in inline.children or [])


def _highlight(code: str, language: str, attributes: str) -> str:
    try:
        return highlight(code, get_lexer_by_name(language), HtmlFormatter(nowrap=True))
    except ClassNotFound:
        return escape(code)


def _mathml(latex: str, display: bool) -> str:
    converter = LatexToMathML(macros=_MACROS, allow_unreliable_rendering=True, fancy_error=False)
    return converter.convert_with_local_state(latex, displaystyle=display)


def _formula(latex: str, display: bool, context: _Context) -> str:
    try:
        return _mathml(latex, display)
    except LatexError as error:
        context.problems.append(f"{' '.join(latex.split())} ({error})")
        return f'<code class="latex">{escape(latex)}</code>'


def _inline_formula(renderer: Any, tokens: list[Token], index: int, options: Any, env: Any) -> str:
    return _formula(tokens[index].content, False, env["context"])


def _displayed_formula(
    renderer: Any, tokens: list[Token], index: int, options: Any, env: Any
) -> str:
    """Formulas that stand side by side are set apart, so that a narrow screen can stack them."""
    latex = tokens[index].content
    try:
        parts = [_mathml(part, True) for part in latex.split(r"\qquad") if part.strip()]
    except LatexError:  # The gap is inside a group.
        parts = [_formula(latex, True, env["context"])]
    return f'<span class="formulas">{"".join(f"<span>{part}</span>" for part in parts)}</span>\n'


def _figure(renderer: Any, tokens: list[Token], index: int, options: Any, env: Any) -> str:
    token = tokens[index]
    source, classes = str(token.attrs["src"]), "figure"
    path = unquote(source).removeprefix("./")
    if path in env["context"].figures:
        source = _data_url(env["context"].figures[path], mimetypes.guess_type(path)[0] or "")
    if path.endswith(".svg"):
        classes += " drawn"  # Unlike a photograph, it can be inverted in dark mode.
    image = f'<img src="{escape(source)}" alt="{escape(_plain(token))}">'
    if len(tokens) > 1:
        return image
    caption = renderer.renderInline(token.children or [], options, env)
    return f'<span class="{classes}">{image}<span aria-hidden="true">{caption}</span></span>'


def _data_url(content: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"
