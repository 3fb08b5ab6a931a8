"""Which statements of a submission can affect one task, as far as reading the code can tell."""

import ast
import warnings
from dataclasses import dataclass

from layerlab.classroom.reuse.environment import digest
from layerlab.formats.submission import Submission

# With these alone, code can get at a definition only by spelling out its name.
_PLAIN_MODULES = {
    *("__future__", "abc", "collections", "copy", "dataclasses", "functools", "interface"),
    *("itertools", "math", "numbers", "numpy", "random", "time", "tqdm", "typing"),
}
_INTROSPECTION = {
    *("compile", "dir", "eval", "exec", "globals", "locals", "open", "vars"),
    *("get_type_hints", "gi_frame", "modules", "tb_frame"),
}
_PLAIN_DUNDERS = {"__call__", "__init__", "__main__", "__name__", "__future__"}
# These run when some other class is defined.
_CLASS_HOOKS = {"__class_getitem__", "__init_subclass__", "__mro_entries__", "__set_name__"}
_PLAIN_DECORATORS = {"classmethod", "property", "staticmethod"}
_CONSTANT_PARTS = (
    *(ast.Attribute, ast.BinOp, ast.Constant, ast.Name, ast.Tuple, ast.UnaryOp),
    *(ast.expr_context, ast.operator, ast.unaryop),
)
# The syntax tree of more would take much memory, outside the sandbox.
_LONGEST_CODE = 300_000

Place = tuple[str, int]


@dataclass
class Reach:
    digest: str
    """Equal for two submissions in which the task does the same."""
    places: list[Place]
    """The file and line of each reached piece of syntax. Equal digests have equally many."""


@dataclass
class _Statement:
    module: str
    path: str
    node: ast.stmt
    parts: list[ast.AST]
    mentions: set[str]
    defines: str | None
    """Its name, if running it does nothing but define that."""


class Code:
    def __init__(self, submission: Submission) -> None:
        self._submission = submission
        self._statements = _statements(submission)

    def reach(self, names: set[str]) -> Reach:
        """What runs, or may be called, when the code is loaded and `names` are used."""
        reached = self._reached(names)
        if reached is not None:
            try:
                syntax = [(item.module, ast.dump(item.node)) for item in reached]
            except (RecursionError, ValueError):
                reached = None
        if reached is None:
            whole = self._submission.modules.values()
            lines = [(f.path, n + 1) for f in whole for n in range(f.text.count("\n") + 1)]
            return Reach(digest(self._submission.for_loading()), lines)
        notebooks = {name: bool(file.cells) for name, file in self._submission.modules.items()}
        places = [
            (item.path, node.lineno)
            for item in reached
            for node in item.parts
            if isinstance(node, ast.stmt | ast.expr)
        ]
        return Reach(digest(notebooks, syntax), places)

    def keeps_no_state(self) -> bool:
        """Whether tasks that share a worker can leave nothing behind for one another."""
        return self._statements is not None and all(
            self._is_plain(item) and _keeps_no_state(item) for item in self._statements
        )

    def _reached(self, names: set[str]) -> list[_Statement] | None:
        if self._statements is None:
            return None
        wanted, count = set(names), -1
        reached: list[_Statement] = []
        while len(reached) != count:
            count = len(reached)
            reached = [s for s in self._statements if s.defines is None or s.defines in wanted]
            wanted = wanted.union(*(item.mentions for item in reached))
        return reached if all(map(self._is_plain, reached)) else None

    def _is_plain(self, item: _Statement) -> bool:
        dunders = {name for name in item.mentions if name.startswith("__")}
        if item.mentions & _INTROSPECTION or not dunders <= _PLAIN_DUNDERS:
            return False
        for node in item.parts:
            if isinstance(node, ast.Import):
                modules = [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                module = node.module or ""
                is_own = module.removeprefix("solution.") in self._submission.modules
                modules = [] if is_own else [module]
            else:
                continue
            if any(module.partition(".")[0] not in _PLAIN_MODULES for module in modules):
                return False
        return True


def _statements(submission: Submission) -> list[_Statement] | None:
    if sum(len(file.text) for file in submission.modules.values()) > _LONGEST_CODE:
        return None
    statements = []
    for module, file in submission.modules.items():
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(file.text)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return None
        for node in tree.body:
            parts = list(ast.walk(node))
            if any(map(_hooks_into_classes, parts)):
                return None
            mentions = {name for part in parts if (name := _name_in(part))}
            defines = _only_defines(node)
            statements.append(_Statement(module, file.path, node, parts, mentions, defines))
    return statements


def _hooks_into_classes(node: ast.AST) -> bool:
    if isinstance(node, ast.ClassDef):
        return bool(node.keywords)
    return isinstance(node, ast.FunctionDef) and node.name in _CLASS_HOOKS


def _name_in(node: ast.AST) -> str | None:
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name) | ast.alias(name=name):
            return name
        case ast.Constant(value=str(name)) if name.isidentifier():
            return name
    return None


def _only_defines(node: ast.stmt) -> str | None:
    if isinstance(node, ast.FunctionDef | ast.ClassDef) and _has_no_effect(node):
        return None if node.name.startswith("__") else node.name
    return None


def _has_no_effect(node: ast.stmt) -> bool:
    """Whether it only gives a name to a constant, a function or a class of those."""
    match node:
        case ast.FunctionDef():
            arguments = node.args
            defaults = [*arguments.defaults, *filter(None, arguments.kw_defaults)]
            heading = [arguments, *filter(None, [node.returns])]
            parts = (part for tree in heading for part in ast.walk(tree))
            return (
                all(_name_in(decorator) in _PLAIN_DECORATORS for decorator in node.decorator_list)
                and all(map(_is_constant, defaults))
                and not any(isinstance(part, ast.Call | ast.NamedExpr) for part in parts)
            )
        case ast.ClassDef(decorator_list=[]):
            return all(map(_is_constant, node.bases)) and all(map(_has_no_effect, node.body))
        case ast.Assign(targets=[ast.Name()], value=value) | ast.Expr(ast.Constant() as value):
            return _is_constant(value)
    return isinstance(node, ast.Pass)


def _is_constant(node: ast.expr) -> bool:
    return all(isinstance(part, _CONSTANT_PARTS) for part in ast.walk(node))


def _keeps_no_state(item: _Statement) -> bool:
    if not (isinstance(item.node, ast.Import | ast.ImportFrom) or _has_no_effect(item.node)):
        return False
    # Such as setattr, np.seterr and random.setstate.
    if any(name.startswith(("set", "delattr")) for name in item.mentions - {"set", "setdefault"}):
        return False
    for node in item.parts:
        if isinstance(node, ast.Global):
            return False
        is_changed = isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load)
        if is_changed and ast.unparse(node).rpartition(".")[0] != "self":
            return False
    return True
