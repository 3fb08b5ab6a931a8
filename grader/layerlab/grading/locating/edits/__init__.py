"""Small edits to a student's code, each of which would undo a slip that people make."""

import ast
import math
import re
from collections import defaultdict
from collections.abc import Hashable, Iterator
from itertools import combinations, pairwise

from layerlab.grading.locating.edits import additions, calls, formulas, idioms, indexing
from layerlab.grading.locating.edits.base import Change, Context, Edit, Scope, Site
from layerlab.grading.locating.edits.statements import Statement
from layerlab.grading.locating.program import Span, Splice, Step, is_value, overlap

_OF_ANY_PART = (calls.siblings, indexing.subscripts, indexing.both_slices, indexing.sequences)
_OF_A_VALUE = (
    *(formulas.other_variables, formulas.constants, formulas.operators, formulas.brackets),
    *(formulas.spare_parts, formulas.conditions, calls.arguments, additions.wrappings),
    idioms.idioms,
)
MOST_PARTS = 120
AGAIN, AGAIN_NEARBY = 1.2, 0.4
"""What it costs that a slip was made again: in another statement, and in the same."""


def edits(scope: Scope) -> Iterator[Edit]:
    """The likelier edits to one statement."""
    for node, parent in scope.step.parts[:MOST_PARTS]:
        site = Site(scope, node, parent)
        for make in _OF_ANY_PART + (_OF_A_VALUE if is_value(node, parent) else ()):
            yield from _thinned(make(site))
        if node is scope.step.expression and is_value(node, parent):
            yield from _thinned(additions.operands(site))
    statement = Statement(scope)
    yield from statement.storing()
    yield from statement.exchanges()
    yield from statement.structure()
    yield from _thinned(statement.forgotten())
    yield from statement.forgotten_last()


def larger_edits(scope: Scope) -> Iterator[Edit]:
    """The many others, which are made only if their turn comes."""
    for node, parent in scope.step.parts[:MOST_PARTS]:
        site = Site(scope, node, parent)
        if not is_value(node, parent):
            continue
        if node is not scope.step.expression:
            yield from _thinned(additions.operands(site))
        yield from _thinned(additions.products(site))
        yield from _thinned(additions.rewrites(site))


def cheapest_larger(scope: Scope) -> float:
    return 3.2 + min([0.0, *(item.cost for item in scope.variables)])


def _thinned(options: Iterator[Edit]) -> Iterator[Edit]:
    """The more edits there are of one sort, the less likely is each."""
    for rank, edit in enumerate(sorted(options, key=lambda edit: edit.cost)):
        yield Edit(edit.cost + 0.4 * math.log(rank / 5), *edit[1:]) if rank > 5 else edit


def repeated(every: list[Edit]) -> Iterator[Change]:
    """Changes that undo one slip in several places: in all of them, or in two."""
    groups: dict[Hashable, dict[Hashable, Edit]] = defaultdict(dict)
    for edit in every:
        if edit.slip is not None and edit.cost <= (4.0 if edit.kind == "addition" else 4.6):
            groups[edit.slip].setdefault(edit.splices[0][:2], edit)
            if edit.kind == "addition":
                # Twins such as `-u, -v` have other parts between them.
                form = re.sub(r"\w+", "", edit.splices[0].text)
                groups[edit.slip, edit.step, form].setdefault(edit.splices[0][:2], edit)
    for group in groups.values():
        if len(group) < 2:
            continue
        same = sorted(group.values(), key=lambda edit: edit.mark)
        if same[0].kind == "addition":
            same = [edit for edit in same if edit.cost <= 3.4]
            sets = list(pairwise(same))
        else:
            sets = list(combinations(same, 2) if len(same) <= 4 else pairwise(same))
            sets += [tuple(same)] if 2 < len(same) <= 6 else []  # type: ignore[list-item]
        for change in sets:
            splices = [splice for edit in change for splice in edit.splices]
            moved = change[0].kind == "position"
            if moved and any(a.step.number + 1 != b.step.number for a, b in pairwise(change)):
                continue
            if moved:
                yield _moved_together(change)
            elif not any(overlap(a, b) for a, b in combinations(splices, 2)):
                yield change


def copied(context: Context, every: list[Edit]) -> Iterator[Change]:
    """Changes that edit a formula alike where it was written twice, as in both passes."""
    program = context.program
    copies: dict[tuple[str, str], list[tuple[Step, Span]]] = defaultdict(list)
    for step in program.steps:
        for node, _ in step.parts:
            if isinstance(node, ast.BinOp | ast.Call):
                copies[step.unit.definition, program.source(node)].append(
                    (step, program.span(node))
                )
    twins: dict[Step, list[tuple[Span, Step, int]]] = defaultdict(list)
    for places in (places for places in copies.values() if len(places) == 2):
        for (step, span), (other, (start, _)) in (places, places[::-1]):
            twins[step] += [(span, other, start - span[0])] if other is not step else []
    for edit in (edit for edit in every if edit.cost <= 3.6):
        edges = [*edit.mark, *(edge for splice in edit.splices for edge in splice[:2])]
        for (start, end), other, shift in twins[edit.step]:
            if start <= min(edges) and max(edges) <= end:
                mark = (edit.mark[0] + shift, edit.mark[1] + shift)
                moved = tuple(Splice(s.start + shift, s.end + shift, s.text) for s in edit.splices)
                yield edit, edit._replace(step=other, mark=mark, splices=moved)
                break


def exchanged(context: Context) -> Iterator[Change]:
    """Changes that give two assignments near each other one another's value."""
    program = context.program
    steps = [s for s in context.trace.scopes if isinstance(s.node, ast.Assign) and s.expression]
    for first, second in combinations(sorted(steps, key=lambda step: step.number), 2):
        a, b = first.expression, second.expression
        assert a is not None and b is not None
        near = first.block is second.block and second.number - first.number <= 3
        if near and context.value(a).rank == context.value(b).rank:
            yield tuple(
                Edit(1.2, "part", step, span, (Splice(*span, f"({program.source(other)})"),))
                for step, span, other in ((first, program.span(a), b), (second, program.span(b), a))
            )


def _moved_together(change: Change) -> Change:
    """Neighbours that move to one place arrive there in one piece."""
    arrivals = [edit.splices[-1] for edit in change]
    start = change[0].splices[0].start
    if len({splice[:2] for splice in arrivals}) == 1:
        joined = "\n" + "".join(splice.text[1:] for splice in arrivals)
        last = change[-1]._replace(
            splices=(change[-1].splices[0], arrivals[0]._replace(text=joined))
        )
        return (*(edit._replace(splices=edit.splices[:1]) for edit in change[:-1]), last)
    # They stay where they are, and only their indentation changes.
    left, _, own = arrivals[-1].text.partition("\n")
    text = "".join([left, "\n", *(splice.text[1:] for splice in arrivals[:-1]), own])
    whole = change[0]._replace(splices=(Splice(start, arrivals[-1].end, text),))
    return (whole, *(edit._replace(splices=()) for edit in change[1:]))
