"""Independently written solutions, and copies of them in disguise."""

import ast
import random
import re
from pathlib import Path

from layerlab.catalog import bundled_template
from layerlab.classroom.folder import GradedFolder, LatestRun
from layerlab.classroom.records import Record, Work
from layerlab.formats.result import Result
from layerlab.formats.submission import SourceFile, Submission

ROOT = Path(__file__).parents[2]
KEPT_NAMES = r"(weights|biases|kernels|gamma|beta)(_grad)?|running_\w+|output_shape|lr"
FIRST_TASK = {"mlp": "SGD", "cnn": "convolve_numpy"}


def _both(*layers):
    return [f"{layer}.{way}_impl" for layer in layers for way in ("forward", "backward")]


ANSWERS = {
    "mlp": [
        *("SGD.get_parameter_updater.updater", "SGDMomentum.get_parameter_updater.updater"),
        *_both("ReLU", "Softmax", "Dense"),
        *("CategoricalCrossentropy.value_impl", "CategoricalCrossentropy.gradient_impl"),
        "train_mnist_model",
    ],
    "cnn": ["convolve_numpy", *_both("Conv2D", "Pooling2D", "BatchNorm", "Flatten", "Dropout")],
}


def stub(assignment):
    return (bundled_template() / "solution" / f"{assignment}.py").read_text(encoding="utf-8")


def independent(assignment):
    """The samples, filled into the stub, and the course's own solutions."""
    folder = ROOT / "assignments" / assignment
    paths = [*sorted(folder.glob("alternatives/*.py")), folder / "faults" / "practice.py"]
    paths.append(ROOT / "solution" / f"{assignment}.py")
    samples = Path(__file__).with_name("samples") / f"{assignment}.txt"
    students = samples.read_text().split("\n===\n")[1:] if samples.exists() else []
    texts = [_filled(assignment, answers.split("\n-\n")) for answers in students]
    texts += [path.read_text(encoding="utf-8") for path in paths if path.exists()]
    return {f"own{number:02}": text for number, text in enumerate(texts)}


def graded(path, texts, assignment="mlp", tasks=None, groups=()):
    """A folder as `layerlab grade` leaves it, without running any code."""
    folder = GradedFolder(path)
    folder.store_latest_run(
        LatestRun(
            assignment,
            "",
            "folder",
            {},
            {assignment: [FIRST_TASK[assignment]]},
            {"Dense": ["averaged"]},
        )
    )
    for student, text in texts.items():
        work = Work(Submission({assignment: SourceFile(f"{assignment}.py", text)}))
        identity = {"group": list(groups)} if student in groups else {}
        result = Result(student, assignment, (tasks or {}).get(student, []), identity=identity)
        folder.store(Record(result, folder.store_work(work)))
    (path / "grades.csv").touch()
    return path


def _filled(assignment, answers):
    tree = ast.parse(stub(assignment))
    for path, answer in zip(ANSWERS[assignment], answers, strict=True):
        node = tree
        for name in path.split("."):
            node = _child(node, name)
        node.body[-1:] = ast.parse(answer).body
    return ast.unparse(tree)


def _child(node, name):
    return next(item for item in node.body if getattr(item, "name", "") == name)


def with_task_of(source, host, task):
    """`host`, with one class or function from `source`, and the helpers that it may need."""
    ours, theirs = ast.parse(host), ast.parse(source)
    ours.body[ours.body.index(_child(ours, task))] = _child(theirs, task)
    ours.body += [item for item in theirs.body if getattr(item, "name", "").startswith("_")]
    return ast.unparse(ours)


def _functions(tree):
    return [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]


def _blocks(tree):
    kinds = (ast.FunctionDef, ast.For, ast.If)
    nodes = {n for f in _functions(tree) for n in ast.walk(f) if isinstance(n, kinds)}
    return [node.body for node in ast.walk(tree) if node in nodes]


def _mentions(node, context=ast.expr_context):
    """The variables and attributes in a statement. Storing to an item stores to its array."""
    parts = (n for n in ast.walk(node) if isinstance(getattr(n, "ctx", None), context))
    names = (ast.unparse(part).partition("[")[0] for part in parts)
    return set(names) - {"self", "np"}


def rename(tree, chance):
    nodes = list(ast.walk(tree))
    stored = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    helpers = {n.name for n in _functions(tree) if n.name[0] == "_" and n.name[1] != "_"}
    local = stored | helpers | {n.arg for n in nodes if isinstance(n, ast.arg)} - {"self"}
    attributes = {
        n.attr for n in nodes if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store)
    }
    attributes = {name for name in attributes if not re.fullmatch(KEPT_NAMES, name)} | helpers
    new = {name: f"v{chance.randrange(10**6)}" for name in sorted(local | attributes)}
    fields = {ast.Name: "id", ast.arg: "arg", ast.Attribute: "attr", ast.FunctionDef: "name"}
    for node in nodes:
        field = fields.get(type(node))
        if field and getattr(node, field) in (attributes if field == "attr" else local):
            setattr(node, field, new[getattr(node, field)])
        elif isinstance(node, ast.Nonlocal):
            node.names = [new[name] for name in node.names]


def reorder(tree, chance):
    for node in [tree, *(item for item in tree.body if isinstance(item, ast.ClassDef))]:
        node.body.sort(key=lambda item: chance.random() if hasattr(item, "name") else -1)
    for block in _blocks(tree):
        for index in range(len(block) - 1):
            a, b = block[index : index + 2]
            depend = _mentions(a, ast.Store) & _mentions(b) or _mentions(b, ast.Store) & _mentions(
                a
            )
            if isinstance(a, ast.Assign) and isinstance(b, ast.Assign) and not depend:
                block[index : index + 2] = b, a


def comments(tree, chance):
    for block in _blocks(tree):
        block.insert(0, ast.Expr(ast.Constant(f"My own work, step {chance.randrange(99)}.")))


def swap_operands(tree, chance):
    mirrored = {ast.Gt: ast.Lt, ast.GtE: ast.LtE, ast.Lt: ast.Gt, ast.Eq: ast.Eq}
    for node in ast.walk(tree):
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Mult):
            node.left, node.right = node.right, node.left
        elif isinstance(node, ast.Compare) and [type(op) in mirrored for op in node.ops] == [True]:
            node.left, node.comparators = node.comparators[0], [node.left]
            node.ops = [mirrored[type(node.ops[0])]()]


def temporaries(tree, chance):
    class Hoist(ast.NodeTransformer):
        def visit(self, node):
            if isinstance(node, ast.Lambda | ast.ListComp | ast.GeneratorExp | ast.IfExp):
                return node
            self.generic_visit(node)
            if not isinstance(node, ast.BinOp | ast.Call) or chance.random() < 0.4:
                return node
            name = f"t{chance.randrange(10**6)}"
            lines.append(ast.Assign([ast.Name(name, ast.Store())], node, lineno=0))
            return ast.Name(name, ast.Load())

    for block in _blocks(tree):
        lines = []
        for statement in block:
            is_simple = isinstance(statement, ast.Assign | ast.AugAssign | ast.Return)
            lines.append(Hoist().visit(statement) if is_simple else statement)
        block[:] = lines


def dead_statements(tree, chance):
    choices = ["spare = {}", "spare = np.zeros(({}, 2)).sum() * 2", "print('step', {})", "pass"]
    choices += ["if False:\n    return {}", "for unused in range({}):\n    spare = unused + 1"]
    choices += ["assert {} > -1", "len(str({}))"]
    for block in _blocks(tree):
        for _ in range(2):
            text = chance.choice(choices).format(chance.randrange(9))
            block.insert(chance.randrange(len(block)), ast.parse(text).body[0])


DISGUISES = [rename, reorder, comments, swap_operands, temporaries, dead_statements]


def disguised(text, ways=DISGUISES, seed=0):
    tree, chance = ast.parse(text), random.Random(seed)
    for way in ways:
        way(tree, chance)
    return ast.unparse(tree)
