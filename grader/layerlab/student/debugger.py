"""Replaying the smallest failing public case under pdb, in the student's own process."""

import ast
import pdb
from contextlib import closing
from dataclasses import replace

from layerlab.errors import LayerlabError
from layerlab.formats.limits import Limits
from layerlab.formats.pack import Pack
from layerlab.formats.result import TaskResult
from layerlab.formats.submission import Submission
from layerlab.grading.runners.in_process import InProcessRunner
from layerlab.grading.worker.statements import Statement, split


def replay(pack: Pack, submission: Submission, result: TaskResult) -> None:
    task = pack.task(result.name)
    if task.slow or not result.file or not result.line:
        raise LayerlabError(f"{task.name} has no small case to step through.")
    case = task.cases[result.case or 0]
    sources = {file.path: file.text for file in submission.modules.values()}
    debugger = pdb.Pdb(readrc=False)
    for path in sources:
        debugger.fncache[path] = path  # Not a path on disk, if the work came from a zip.
    line = _first_stop(sources[result.file], result.file, result.line)
    debugger.set_break(result.file, line)
    debugger.rcLines.append("continue")
    print(f"\nReplaying {task.name}: {case.label}")
    print("n: next line   p NAME: print   c: continue   q: quit", flush=True)
    runner = InProcessRunner(capture=False, may_run=_is_definition)
    with closing(runner.open(submission, pack, Limits())) as session:
        report = debugger.runcall(session.run, replace(task, cases=[case]))
    if report and report.fault:
        raise LayerlabError(f"{task.name} could not be loaded. {result.message}")


def _is_definition(path: str, statement: Statement) -> bool:
    """No limits apply here, so leave out the top-level code that might never end."""
    return not isinstance(statement.node, ast.While | ast.For | ast.Expr)


def _first_stop(source: str, path: str, line: int) -> int:
    """`line` itself, or for a `def` the first statement that a call of it runs."""
    trees = [statement.node for statement in split(source, path) if statement.node]
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(node, ast.FunctionDef) and line in (
            node.lineno,
            *(decorator.lineno for decorator in node.decorator_list),
        ):
            # An optimizer's work is done in the function that its method defines.
            inner = [item for item in node.body if isinstance(item, ast.FunctionDef)]
            function = inner[0] if inner and node.name == "get_parameter_updater" else node
            body = function.body[ast.get_docstring(function) is not None :]
            steps = [item for item in body if not isinstance(item, ast.Nonlocal | ast.Global)]
            return steps[0].lineno if steps else line
    return line
