"""Sharing out a module's statements among a notebook's cells."""

import ast
from dataclasses import dataclass, field

from layerlab.formats.pack import Task
from layerlab.formats.stubs import regions

_DEFINITIONS = (ast.ClassDef, ast.FunctionDef)


@dataclass(eq=False)
class Piece:
    """One top-level statement with its comments, or all those between two solution markers."""

    text: str
    nodes: list[ast.stmt]
    holds_answer: bool
    defines: set[str] = field(init=False)
    uses: set[str] = field(init=False)
    uses_at_once: set[str] = field(init=False)
    """Names that must exist when the piece is run, rather than when it is called."""

    def __post_init__(self) -> None:
        self.defines = {name for node in self.nodes for name in _defined_by(node)}
        self.uses = {name for node in self.nodes for name in _names(node)}
        self.uses_at_once = {name for node in self.nodes for name in _names_run_at_once(node)}

    @property
    def earlier_module(self) -> str | None:
        """The assignment that this piece imports from."""
        match self.nodes:
            case [ast.ImportFrom(module=str(module))] if module.startswith("solution."):
                return module.removeprefix("solution.")
        return None


@dataclass
class Section:
    """The code that goes between a task's text and its check, in this order."""

    earlier: list[Piece] = field(default_factory=list)
    before: list[Piece] = field(default_factory=list)
    answer: list[Piece] = field(default_factory=list)
    after: list[Piece] = field(default_factory=list)


def arrange(source: str, path: str, tasks: list[Task]) -> tuple[list[Piece], list[Section]]:
    """The imports, and a section for each task, such that nothing is used before it is defined."""
    pieces = _pieces(source, path)
    owners = {
        piece: index
        for index, task in enumerate(tasks)
        for piece in pieces
        if task.name in piece.defines
    }
    opening = [piece for piece in pieces if _is_opening(piece)]
    helpers = [piece for piece in pieces if piece not in owners and piece not in opening]
    first_use = _first_uses(owners, helpers)
    homes = dict(owners)
    follows: set[Piece] = set()
    for piece in helpers:
        position = pieces.index(piece)
        previous = next((p for p in reversed(pieces[:position]) if p in owners), None)
        following = next((owners[p] for p in pieces[position:] if p in owners), len(tasks) - 1)
        if piece.earlier_module:
            # Only slow tasks build on earlier work, and a stub does not show which do.
            following = next((index for index, task in enumerate(tasks) if task.slow), 0)
        elif previous and previous.defines & piece.uses and piece not in first_use:
            following = owners[previous]
            follows.add(piece)
        homes[piece] = min(following, first_use.get(piece, following))
        for needed in pieces[:position]:
            is_needed = needed.defines & piece.uses_at_once and needed in homes
            if is_needed and homes[needed] >= homes[piece]:
                homes[piece] = homes[needed]
                if needed in owners or needed in follows:
                    follows.add(piece)

    sections = [Section() for _ in tasks]
    for piece in pieces:
        if piece in opening:
            continue
        section = sections[homes[piece]]
        if piece.earlier_module:
            section.earlier.append(piece)
        elif piece in owners or piece.holds_answer:
            section.answer.append(piece)
        else:
            (section.after if piece in follows else section.before).append(piece)
    return opening, sections


def joined(pieces: list[Piece]) -> str:
    """The text of one cell, spaced as in a module."""
    text = ""
    for previous, piece in zip([None, *pieces], pieces, strict=False):
        if previous:
            nodes = previous.nodes + piece.nodes
            is_definition = any(isinstance(node, _DEFINITIONS) for node in nodes)
            text = text.rstrip("\n") + "\n\n\n" if is_definition else text
        text += piece.text
    return text.strip("\n")


def _pieces(source: str, path: str) -> list[Piece]:
    answers = regions(source, path)
    whole = [region for region in answers if not region.indent]
    nodes = ast.parse(source).body
    lines = source.rstrip("\n").split("\n")
    firsts = {_first_line(node) for node in nodes}
    firsts = {n for n in firsts if not any(r.first < n < r.last for r in whole)}
    marker_lines = {line for region in answers for line in (region.first, region.last)}
    starts = []
    for start in sorted(firsts | {region.first for region in whole}):
        while start > 1 and lines[start - 2].startswith("#") and start - 1 not in marker_lines:
            start -= 1
        starts.append(start)
    return [
        Piece(
            "\n".join(lines[start - 1 : end - 1]) + "\n",
            [node for node in nodes if start <= node.lineno < end],
            any(start <= region.first < end for region in answers),
        )
        for start, end in zip(starts, [*starts[1:], len(lines) + 1], strict=True)
    ]


def _first_uses(owners: dict[Piece, int], helpers: list[Piece]) -> dict[Piece, int]:
    """For each helper, the first task that needs it, perhaps by way of other helpers."""
    found: dict[Piece, int] = {}
    for owner, index in owners.items():
        waiting = [owner]
        while waiting:
            user = waiting.pop()
            for helper in helpers:
                if helper not in found and helper.defines & user.uses:
                    found[helper] = index
                    waiting.append(helper)
    return found


def _is_opening(piece: Piece) -> bool:
    match piece.nodes:
        case [ast.Import() | ast.ImportFrom() | ast.Expr(ast.Constant())]:
            return not (piece.earlier_module or piece.holds_answer)
    return False


def _first_line(node: ast.stmt) -> int:
    return min([node.lineno, *(item.lineno for item in getattr(node, "decorator_list", []))])


def _defined_by(node: ast.stmt) -> set[str]:
    if isinstance(node, _DEFINITIONS):
        return {node.name}
    if isinstance(node, ast.Import | ast.ImportFrom):
        return {alias.asname or alias.name for alias in node.names}
    return _names(node, ast.Store)


def _names(node: ast.AST, context: type = ast.Load) -> set[str]:
    names = (item for item in ast.walk(node) if isinstance(item, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, context)}


def _names_run_at_once(node: ast.AST) -> set[str]:
    if isinstance(node, ast.Name):
        return {node.id}
    later = node.body if isinstance(node, ast.FunctionDef) else []
    children = (child for child in ast.iter_child_nodes(node) if child not in later)
    return {name for child in children for name in _names_run_at_once(child)}
