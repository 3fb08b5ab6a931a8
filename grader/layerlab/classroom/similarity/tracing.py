"""Follows the values through a class or a function, without running it.

A variable stands for the step that made its value, and a helper for its body. So names,
temporaries and the order of statements leave no trace, nor does code whose value is never used.
"""

import ast
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from layerlab.classroom.similarity.definitions import Definitions, Given, imported_by, methods_of
from layerlab.classroom.similarity.steps import Place, Step, constant, kind, operation

_MOST_STEPS = 20_000
_CHANGE_AN_ARRAY = {"at", "copyto", "fill", "fill_diagonal", "place", "put", "put_along_axis"}
_CHANGE_AN_ARRAY |= {"putmask", "resize", "shuffle", "sort"}
_ONLY_READ = {*dir(np.ndarray), "count", "get", "index", "keys"} - _CHANGE_AN_ARRAY
_Function = ast.FunctionDef | ast.Lambda


class TooLarge(Exception):
    pass


@dataclass
class _Frame:
    file: int
    variables: dict[str, Step] = field(default_factory=dict)
    """An attribute of `self` is held under its name with a dot in front."""
    results: list[Step] = field(default_factory=list)


class Tracer:
    """Traces one top-level definition."""

    def __init__(self, definitions: Definitions, given: Given) -> None:
        self._definitions, self._given = definitions, given
        self._frame = _Frame(0)
        self._methods: dict[str, tuple[int, ast.FunctionDef]] = {}
        self._effects: list[Step] = []
        self._stores: dict[str, list[Step]] = defaultdict(list)
        self._running: list[ast.AST] = []
        self._count = 0
        self.visited: set[Place] = set()
        """The functions that were followed."""

    def trace(self, name: str) -> list[Step]:
        """The steps on which a result or an effect depends."""
        definition = self._definitions.by_name[name]
        if isinstance(definition.node, ast.ClassDef):
            self._learn_class(definition.file, definition.node)
            for method, (file, node) in self._methods.items():
                if method in (self._given.to_write[name] or self._methods):
                    self._effects += self._run(file, node, [Step("self")])
        else:
            self._effects.append(self._defined(name))
        waiting, live = self._effects, {}
        while waiting:
            step = waiting.pop()
            if id(step) not in live:
                live[id(step)] = step
                waiting += [*step.inputs, *self._stores.pop(step.reads, [])]
        return [step for step in live.values() if step.inputs]

    def _learn_class(self, file: int, node: ast.ClassDef) -> None:
        self._running.append(node)
        for name in (base.id for base in node.bases if isinstance(base, ast.Name)):
            base = self._definitions.by_name.get(name)
            is_own = base and name not in self._given.globals and base.node not in self._running
            if base and is_own and isinstance(base.node, ast.ClassDef):
                self._learn_class(base.file, base.node)
        self._methods |= {name: (file, method) for name, method in methods_of(node).items()}

    def _run(
        self,
        file: int,
        node: _Function,
        arguments: list[Step],
        known: dict[str, Step] | None = None,
        keywords: dict[str, Step] | None = None,
    ) -> list[Step]:
        """What a call returns. `known` holds the variables around it, and gets its attributes."""
        if node in self._running:
            return [Step("recursion", arguments, self._place(node))]
        outer, self._frame = self._frame, _Frame(file, dict(known or {}))
        self._running.append(node)
        self.visited.add(self._place(node))
        signature, frame = node.args, self._frame
        listed = [*signature.posonlyargs, *signature.args, signature.vararg, *signature.kwonlyargs]
        for index, name in enumerate(item.arg for item in listed if item):
            value = arguments[index] if index < len(arguments) else (keywords or {}).get(name)
            frame.variables[name] = value or Step(f"argument {index}")
        self._block([ast.Return(node.body)] if isinstance(node, ast.Lambda) else node.body)
        if known is not None:
            known |= {name: step for name, step in frame.variables.items() if name[0] == "."}
        self._running.pop()
        self._frame = outer
        return frame.results

    def _block(self, statements: list[ast.stmt]) -> bool:
        """Whether its end is reached."""
        return all(map(self._statement, statements))

    def _statement(self, node: ast.stmt) -> bool:
        match node:
            case ast.Assign(targets, value):
                step = self._value(value)
                for target in targets:
                    self._assign(target, step)
            case ast.AnnAssign(target, _, value) if value:
                self._assign(target, self._value(value))
            case ast.AugAssign(target, operator, value):
                self._assign(target, self._operation(kind(operator), node, target, value))
            case ast.Return(value) | ast.Expr(ast.Yield(value) | ast.YieldFrom(value)):
                self._frame.results += [self._value(value)] if value else []
                return isinstance(node, ast.Expr)
            case ast.Raise() | ast.Break() | ast.Continue():
                return False
            case ast.Expr(ast.Call() as call):
                self._call_for_effect(call)
            case ast.If(ast.Constant(test), body, otherwise):
                return self._block(body if test else otherwise)
            case ast.If(test, body, otherwise):
                return self._branch(self._test(test), [body, otherwise], node)
            case ast.For(target, items, body):
                each = self._operation("each", items, items)
                self._assign(target, each)
                self._branch(each, [body, []], node)
            case ast.While(test, body):
                self._branch(self._test(test), [body, []], node)
            case ast.Match(subject, cases):
                return self._branch(self._value(subject), [*(one.body for one in cases), []], node)
            case ast.With(_, body):
                return self._block(body)
            case ast.Try(body, _, otherwise, last):
                self._block([*body, *otherwise, *last])
            case ast.FunctionDef(name):
                self._frame.variables[name] = self._function(self._frame.file, node)
            case ast.Import() | ast.ImportFrom():
                self._frame.variables |= {k: _global(v) for k, v in imported_by(node).items()}
        return True

    def _branch(self, test: Step, blocks: list[list[ast.stmt]], node: ast.stmt) -> bool:
        frame = self._frame
        before, ends, count = frame.variables, [], len(frame.results) + len(self._effects)
        for block in blocks:
            frame.variables = dict(before)
            if self._block(block):
                ends.append(frame.variables)
        if len(frame.results) + len(self._effects) > count:
            self._effects.append(test)
        frame.variables = before
        for name in {name for end in ends for name in end}:
            values = list(dict.fromkeys(end[name] for end in ends if name in end))
            head = (frame.file, node.lineno, node.lineno)
            before[name] = Step("if", [test, *values], head) if values[1:] else values[0]
        return bool(ends)

    def _test(self, node: ast.expr) -> Step:
        """A condition or its opposite, since the branches can be swapped."""
        step = self._value(node)
        return step.inputs[0] if step.label == "Not" else step

    def _assign(self, target: ast.expr, step: Step, is_named: bool = True) -> None:
        match target:
            case ast.Name(name):
                self._frame.variables[name] = step
                step.names += [name] if is_named else []
            case ast.Tuple(parts) | ast.List(parts):
                for index, part in enumerate(parts):
                    self._assign(part, self._item(step, constant(index), target))
            case ast.Starred(inner):
                self._assign(inner, step)
            case ast.Attribute(owner, name):
                holder = self._value(owner)
                label = self._attribute_label(holder, name)
                if holder.label == "self":
                    self._frame.variables[f".{name}"] = step
                store = Step(f"store {label}", [step], self._place(target))
                is_read_by_the_course = name in self._given.members
                (self._effects if is_read_by_the_course else self._stores[name]).append(store)
            case ast.Subscript(whole, index):
                # The array may be a view, so this counts even if it is never read by this name.
                inputs = [self._value(whole), self._value(index), step]
                self._effects.append(Step("put", inputs, self._place(target)))
                if isinstance(whole, ast.Name):
                    self._frame.variables[whole.id] = self._effects[-1]

    def _call_for_effect(self, call: ast.Call) -> None:
        """`model.add(layer)` makes a new `model`. Printing, and a value thrown away, do nothing."""
        step = self._value(call)
        if not isinstance(call.func, ast.Attribute) or call.func.attr in _ONLY_READ:
            return
        owner = self._value(call.func.value)
        if owner.is_global and call.func.attr in _CHANGE_AN_ARRAY and call.args:
            self._assign(call.args[0], step, is_named=False)
        elif owner.label == "self" or owner.label.startswith(("each", "argument")):
            self._effects.append(step)
        elif not owner.is_global:
            self._assign(call.func.value, step, is_named=False)

    def _value(self, node: ast.expr) -> Step:
        self._count += 1
        if self._count > _MOST_STEPS:
            raise TooLarge
        match node:
            case ast.Name(name):
                return self._frame.variables.get(name) or self._name(name)
            case ast.Constant(value):
                return constant(value)
            case ast.Attribute(owner, name):
                return self._attribute(self._value(owner), name, node)
            case ast.Call():
                return self._call(node)
            case ast.BinOp(left, operator, right) | ast.Compare(left, [operator], [right]):
                return self._operation(kind(operator), node, left, right)
            case ast.UnaryOp(sign, operand):
                return self._operation(kind(sign), node, operand)
            case ast.BoolOp(joint, values):
                return self._operation(kind(joint), node, *values)
            case ast.Subscript(whole, index):
                return self._item(self._value(whole), self._value(index), node)
            case ast.Slice(lower, upper, stride):
                parts = (part or ast.Constant(None) for part in (lower, upper, stride))
                return self._operation("Slice", node, *parts)
            case ast.IfExp(test, body, otherwise):
                inputs = [self._test(test), self._value(body), self._value(otherwise)]
                return Step("if", inputs, self._place(node))
            case ast.Lambda():
                return self._function(self._frame.file, node)
            case ast.NamedExpr(target, value):
                self._assign(target, self._value(value))
                return self._value(target)
        for loop in getattr(node, "generators", []):
            self._assign(loop.target, self._operation("each", loop.iter, loop.iter))
        children = (part for part in ast.iter_child_nodes(node) if isinstance(part, ast.expr))
        return self._operation(kind(node), node, *children)

    def _operation(self, name: str, node: ast.expr | ast.stmt, *operands: ast.expr) -> Step:
        return operation(name, [self._value(operand) for operand in operands], self._place(node))

    def _item(self, whole: Step, index: Step, node: ast.expr) -> Step:
        if whole.label == "Tuple" and index.label in map(str, range(len(whole.inputs))):
            return whole.inputs[int(index.label)]
        return Step("item", [whole, index], self._place(node))

    def _name(self, name: str) -> Step:
        if name in self._definitions.by_name and name not in self._given.globals:
            return self._defined(name)
        if name in self._definitions.imported or name in self._given.globals:
            return _global(self._definitions.imported.get(name, name))
        return Step("variable")

    def _defined(self, name: str) -> Step:
        file, node = self._definitions.by_name[name].file, self._definitions.by_name[name].node
        if isinstance(node, ast.FunctionDef):
            return self._function(file, node, {})
        if node in self._running:
            return Step("recursion")
        self._running.append(node)
        outer, self._frame = self._frame, _Frame(file)
        if isinstance(node, ast.ClassDef):
            methods = methods_of(node).values()
            results = [step for one in methods for step in self._run(file, one, [Step("self")])]
            step = Step("function", results, (file, node.lineno, node.lineno))
        else:
            step = self._value(node)
        self._frame = outer
        self._running.pop()
        return step

    def _function(self, file: int, node: _Function, known: dict[str, Step] | None = None) -> Step:
        around = dict(self._frame.variables) if known is None else known
        return Step("function", self._run(file, node, [], around), (file, node.lineno, node.lineno))

    def _attribute(self, owner: Step, name: str, node: ast.expr) -> Step:
        if owner.is_global:
            return _global(name)
        label = f".{self._attribute_label(owner, name)}"
        if owner.label != "self":
            step = Step(label, [owner], self._place(node))
        elif held := self._frame.variables.get(f".{name}"):
            return held
        elif name in self._methods and name not in self._given.members:
            return Step("function", self._run(*self._methods[name], [owner]), self._place(node))
        else:
            step = Step(label)
        step.reads = name
        return step

    def _attribute_label(self, owner: Step, name: str) -> str:
        fixed = self._given.fixed_members if owner.label == "self" else self._given.attributes
        return name if name in fixed else "own"

    def _call(self, node: ast.Call) -> Step:
        arguments = [self._value(argument) for argument in node.args]
        keywords = {word.arg or "**": self._value(word.value) for word in node.keywords}
        variables, helper = self._frame.variables, None
        if isinstance(node.func, ast.Attribute):
            owner, name = self._value(node.func.value), node.func.attr
            # A helper object may call back into the class, under another name than `self`.
            taken = self._given.members if owner.label == "self" else self._given.attributes
            if not owner.is_global and name not in taken:
                helper = self._methods.get(name)
            spelling = "function" if owner.is_global else "method"
            is_static = helper and "staticmethod" in map(ast.unparse, helper[1].decorator_list)
            if not owner.is_global and not is_static:
                arguments, name = [owner, *arguments], self._attribute_label(owner, name)
        else:
            name, spelling = getattr(node.func, "id", ""), "function"
            own = self._definitions.by_name.get(name)
            is_helper = name not in variables and name not in self._given.globals
            if is_helper and own and isinstance(own.node, ast.FunctionDef):
                helper = own.file, own.node
            elif (callee := self._value(node.func)).is_global:
                name = callee.label
            else:
                arguments, name = [callee, *arguments], "call"
        if helper:
            attributes = {key: step for key, step in variables.items() if key[0] == "."}
            results = self._run(*helper, arguments, attributes, keywords)
            variables |= attributes
            return results[0] if len(results) == 1 else Step("if", results, self._place(node))
        inputs = [*arguments, *(keywords[word] for word in sorted(keywords))]
        return operation(" ".join([name, *sorted(keywords)]), inputs, self._place(node), spelling)

    def _place(self, node: ast.expr | ast.stmt) -> Place:
        return self._frame.file, node.lineno, node.end_lineno or node.lineno


def _global(name: str) -> Step:
    step = Step(name)
    step.is_global = True
    return step
