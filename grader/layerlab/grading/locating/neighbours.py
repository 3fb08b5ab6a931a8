"""The lines next to a repair, in the flow of data, whose fault it may only make up for."""

import ast
from typing import Literal

from layerlab.grading.locating.edits.base import Edit
from layerlab.grading.locating.flow import Flow, key
from layerlab.grading.locating.program import Step
from layerlab.grading.locating.search import Search
from layerlab.grading.locating.trace import Trace, Value

Link = Literal["gives the value", "takes the value", "shares the array", "is guarded"]

# A neighbour that costs more to doubt is not worth a look.
LIKELY = 2.5


def neighbours(search: Search, flow: Flow, edit: Edit, natural: bool) -> list[tuple[Step, Link]]:
    """Likeliest first. A `natural` repair is doubted only where a slip has two equal ends."""
    step, span, trace = edit.step, search.bench.program.span, search.study.trace
    users = [other for other in flow.consumers(step) if other in trace.scopes]
    user: list[tuple[Step, Link]] = [(other, "takes the value") for other in users[:1]]
    if any(isinstance(t, ast.Tuple) and edit.mark[1] <= span(t)[1] for t in step.targets):
        # Two names may have been exchanged where they are packed, unpacked or used.
        return [*((other, "gives the value") for other in _packers(trace, flow, step)), *user]
    if edit.kind == "in place":
        return [(other, "shares the array") for other in _aliases(trace, step)[:1]]
    if isinstance(step.node, ast.If) and edit.kind != "gap":
        # To steer round a shortcut hides whatever is wrong in it.
        shortcuts = [s for s in step.children if s.node in step.node.body and s in trace.scopes]
        if returns := [s for s in shortcuts if isinstance(s.node, ast.Return) and s.expression]:
            return [(returns[0], "is guarded")]
    names = [
        node
        for node, _ in step.parts
        if isinstance(node, ast.Name | ast.Attribute) and node in trace.values
        if edit.mark[0] <= span(node)[0] and span(node)[1] <= edit.mark[1]
    ]
    found: list[tuple[Step, Link]] = []
    for node in [n for n in names if trace.values[n].kind == "float"] or names:
        writers = flow.writers(key(step, node))
        if writers and isinstance(writers[0].node, ast.FunctionDef):
            writers = flow.writers(f"arguments of {writers[0].node.name}")[:1]
        ran = [other for other in writers if other in trace.scopes and other is not step]
        if ran and isinstance(ran[-1].node, ast.AugAssign):
            # A sum is wrong by a whole term if it starts from the wrong value.
            givers = [ran[0], ran[-1]] if edit.kind == "addition" or not natural else []
        elif natural:
            givers = []
        else:
            givers = [s for other in ran[-1:] for s in _packers(trace, flow, other) or [other]]
        found += [(other, "gives the value") for other in givers]
    if not natural and step.expression and edit.mark == span(step.expression):
        found += user
    likely = [item for item in found if search.doubts[item[0]].cost < LIKELY]
    return sorted(likely, key=lambda item: search.doubts[item[0]].cost)


def _packers(trace: Trace, flow: Flow, step: Step) -> list[Step]:
    """The one statement that put together what `step` unpacks, if that is plain."""
    if step.expression is None or not any(isinstance(t, ast.Tuple) for t in step.targets):
        return []
    source = step.expression.func if isinstance(step.expression, ast.Call) else step.expression
    ran = [other for other in flow.writers(key(step, source)) if other in trace.scopes]
    return ran if len(ran) == 1 and ran[0] is not step else []


def _aliases(trace: Trace, step: Step) -> list[Step]:
    """Statements such as `b = a`, for an array `a` or `b` that `step` writes into."""
    written, found = {key(step, target) for target in step.targets}, []
    for other in trace.scopes:
        match other.node:
            case ast.Assign([*_, target], ast.Name() | ast.Attribute() as value):
                names = {key(other, target), key(other, value)}
                if names & written and trace.values.get(value, Value("")).rank:
                    found.append(other)
    return [other for other in found if other.unit.definition == step.unit.definition]
