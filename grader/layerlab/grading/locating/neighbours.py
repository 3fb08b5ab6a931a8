"""The lines next to a repair, in the flow of data, whose fault it may only make up for."""

import ast

from layerlab.grading.locating.edits.base import Edit
from layerlab.grading.locating.edits.formulas import is_variable
from layerlab.grading.locating.flow import Flow, key
from layerlab.grading.locating.program import Step
from layerlab.grading.locating.search import Search
from layerlab.grading.locating.trace import Trace, Value

# A neighbour that costs more to doubt is not worth a look.
LIKELY = 2.5


def neighbours(search: Search, flow: Flow, edit: Edit, natural: bool) -> list[Step]:
    """Likeliest first. A `natural` repair is doubted only where a slip has two equal ends."""
    step, span, trace = edit.step, search.bench.program.span, search.study.trace
    user = _first_user(trace, flow, step)
    if any(isinstance(t, ast.Tuple) and edit.mark[1] <= span(t)[1] for t in step.targets):
        # Two names may have been exchanged where they are packed, unpacked or used.
        return [*_packers(trace, flow, step), *user]
    if edit.kind == "in place":
        return _aliases(trace, step)[:1] or _makers(trace, flow, step)
    if edit.kind == "gap":
        # What seems to be missing may have been meant to be part of the statement before it.
        return [step] if edit.mark[0] > span(step.node)[1] else []
    if isinstance(step.node, ast.If):
        # To steer round a shortcut hides whatever is wrong in it.
        shortcuts = [s for s in step.children if s.node in step.node.body and s in trace.scopes]
        if returns := [s for s in shortcuts if isinstance(s.node, ast.Return) and s.expression]:
            return returns[:1]
    names = [
        node
        for node, _ in step.parts
        if isinstance(node, ast.Name | ast.Attribute) and node in trace.values
        if edit.mark[0] <= span(node)[0] and span(node)[1] <= edit.mark[1]
        if node not in step.private
    ]
    found: list[Step] = []
    for node in [n for n in names if trace.values[n].kind == "float"] or names:
        writers = flow.writers(key(step, node))
        if writers and isinstance(writers[0].node, ast.FunctionDef):
            writers = flow.writers(f"arguments of {writers[0].node.name}")[:1]
        ran = [other for other in writers if other in trace.scopes and other is not step]
        if ran and isinstance(ran[-1].node, ast.AugAssign):
            # A sum is wrong by a whole term if it starts from the wrong value.
            found += [ran[0], ran[-1]] if edit.kind == "addition" or not natural else []
        elif not natural:
            found += [s for other in ran[-1:] for s in _packers(trace, flow, other) or [other]]
    # A function that seems spare may be there for a later line, which fails to allow for it.
    drops_a_call = isinstance(edit.slip, tuple) and edit.slip[0] == "without"
    if drops_a_call or not natural:
        found += user
    likely = [other for other in found if search.doubts[other].cost < LIKELY]
    return sorted(likely, key=lambda other: search.doubts[other].cost)


def shared_name(flow: Flow, first: Step, second: Step) -> str:
    """A variable or an attribute that one of them sets, and both have in their text."""
    keys = flow.writes[first] & (flow.reads[second] | flow.writes[second])
    keys |= flow.writes[second] & flow.reads[first]
    written = [
        {key(step, node): ast.unparse(node) for node, _ in step.parts if is_variable(node)}
        for step in (first, second)
    ]
    texts = (written[0][name] for name in sorted(keys) if name in written[0])
    return next((text for text in texts if text in written[1].values() and "[" not in text), "")


def _first_user(trace: Trace, flow: Flow, step: Step) -> list[Step]:
    """The first statement to read what `step` has set, in the order in which they ran."""
    ran = [event.what for event in trace.events]
    later = ran[ran.index(step) + 1 :] if step in ran else []
    users = set(flow.consumers(step)) - {step}
    return [other for other in later if isinstance(other, Step) and other in users][:1]


def _makers(trace: Trace, flow: Flow, step: Step) -> list[Step]:
    """The statement that gave its value to the variable that `step` writes into."""
    writers = (other for target in step.targets for other in flow.writers(key(step, target)))
    made = [s for s in writers if isinstance(s.node, ast.Assign) and s in trace.scopes]
    return [other for other in made if other is not step][:1]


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
