"""Which statements can feed which, by the names that they write and read."""

import ast
from collections import defaultdict
from collections.abc import Callable, Iterable

from layerlab.grading.locating.program import Program, Step


class Flow:
    """A local's key has its unit's number in it. An attribute's is the same for every object."""

    def __init__(self, program: Program) -> None:
        self.reads = {step: _reads(step) for step in program.steps}
        self.writes = {step: _writes(step) for step in program.steps}
        self._readers: dict[str, list[Step]] = defaultdict(list)
        self._writers: dict[str, list[Step]] = defaultdict(list)
        self._read_privately = {
            key(step, node)
            for step in program.steps
            for node in step.private
            if isinstance(node.ctx, ast.Load)
        }
        for step in program.steps:
            for name in sorted(self.reads[step]):
                self._readers[name].append(step)
            for name in sorted(self.writes[step]):
                self._writers[name].append(step)

    def consumers(self, step: Step) -> list[Step]:
        found = [other for name in sorted(self.writes[step]) for other in self._readers[name]]
        return found if isinstance(step.node, ast.FunctionDef) else found + step.children

    def sources(self, step: Step) -> list[Step]:
        found = [other for name in sorted(self.reads[step]) for other in self._writers[name]]
        return found + ([step.parent] if step.parent else [])

    def writers(self, name: str) -> list[Step]:
        return self._writers.get(name, [])

    def is_wasted(self, step: Step) -> bool:
        """Whether it assigns to one local name, which nothing reads."""
        match step.node:
            case ast.Assign(targets=[ast.Name(name)]) if step.functions and name != "_":
                # Steps leave out what `with`, `raise`, `assert` and f-strings read.
                names = (node for node in ast.walk(step.unit.node) if isinstance(node, ast.Name))
                read = any(node.id == name and isinstance(node.ctx, ast.Load) for node in names)
                return not (read or self._readers.get(local_key(step, name)))
        return False

    def is_read(self, name: str) -> bool:
        """Whether anything but its own update reads it."""
        readers = self._readers.get(name, [])
        return name in self._read_privately or any(name not in self.writes[s] for s in readers)


def distances(start: Iterable[Step], next_to: Callable[[Step], list[Step]]) -> dict[Step, int]:
    found = dict.fromkeys(start, 0)
    queue = list(found)
    for step in queue:
        for other in next_to(step):
            if other not in found:
                found[other] = found[step] + 1
                queue.append(other)
    return found


def key(step: Step, node: ast.AST) -> str:
    """The variable or attribute that `node` names, or is a part of."""
    while isinstance(node, ast.Subscript | ast.Starred):
        node = node.value
    if isinstance(node, ast.Name):
        return local_key(step, node.id)
    return f".{node.attr}" if isinstance(node, ast.Attribute) else ""


def local_key(step: Step, name: str) -> str:
    return f"{step.unit.number}:{name}" if name in step.unit.locals else name


def _reads(step: Step) -> set[str]:
    found = {
        key(step, node)
        for node, _ in step.parts
        if isinstance(node, ast.Name | ast.Attribute)
        and node not in step.private
        and (isinstance(node.ctx, ast.Load) or isinstance(step.node, ast.AugAssign))
    }
    if isinstance(step.node, ast.FunctionDef):
        found.add(f"arguments of {step.node.name}")
    return found


def _writes(step: Step) -> set[str]:
    found = set()
    for node, _ in step.parts:
        if isinstance(getattr(node, "ctx", None), ast.Store) and node not in step.private:
            found.add(key(step, node))
        elif isinstance(node, ast.Call):
            name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
            found.add(f"arguments of {name}")
    match step.node:
        case ast.Expr(value=ast.Call(func=ast.Attribute(attr="save_for_backward"))):
            found.add(".saved_tensors")
        case ast.Expr(value=ast.Call() as call):
            # A call whose result is not used changes its object, or else its first argument.
            changed = [getattr(call.func, "value", call), *call.args[:1]]
            changed += [keyword.value for keyword in call.keywords if keyword.arg == "out"]
            keys = [key(step, node) for node in changed]
            found.update(keys[:1] if ":" in keys[0] and "self" not in keys[0] else keys[1:])
            found.update(name for name in keys[:1] if name.startswith("."))
        case ast.Return() | ast.Expr(value=ast.Yield()) if step.functions:
            name = step.functions[-1].name
            found |= {local_key(step, name), f".{name}"}
        case ast.FunctionDef(args=arguments):
            found |= {local_key(step, item.arg) for item in arguments.args if item.arg != "self"}
    if step.unit.constant:
        found.add(f".{step.unit.name}")
    return found - {""}
