"""Running one file's top-level statements, so that each failure costs as little as it can."""

import __future__

import ast
import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from types import FunctionType
from typing import Any

from layerlab.grading.worker.imports import ForgivingImport, imports_passed_over
from layerlab.grading.worker.stand_ins import is_stand_in
from layerlab.grading.worker.statements import DEFINITIONS, Statement, TooLong
from layerlab.kinds.common.faults import Sources, describe

# Annotations stay text, so that one which names a missing package is harmless.
_FLAGS = __future__.annotations.compiler_flag | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
_IMPORTS = (ast.Import, ast.ImportFrom)

Entry = dict[str, Any]
"""A statement that was left out, in the form that `LeftOut.parse` takes."""


@dataclass
class Execution:
    path: str
    names: dict[str, Any]
    sources: Sources
    importer: ForgivingImport
    may_run: Callable[[str, Statement], bool]

    def run(self, statements: list[Statement], is_notebook: bool) -> list[Entry]:
        if is_notebook:
            statements = [inner for outer in statements for inner in _as_in_a_kernel(outer)]
        outcomes = [self._try(statement) for statement in statements]
        # Cells are run in any order, so what a definition lacked may have come further down.
        last = {statement.defines: index for index, statement in enumerate(statements)}
        for index in sorted(last.values()) if is_notebook else []:
            entry, node = outcomes[index], statements[index].node
            lacked = entry and entry["fault"].get("type") == "NameError" and entry["fault"]["name"]
            is_missing = (
                isinstance(node, DEFINITIONS) or statements[index].defines not in self.names
            )
            if statements[index].defines and is_missing and lacked in self.names:
                outcomes[index] = self._try(statements[index])
        return [entry for entry in outcomes if entry]

    def _try(self, statement: Statement) -> Entry | None:
        node, entry = statement.node, None
        if node is None:
            return self._failure(statement, statement.error or SyntaxError())
        if not self.may_run(self.path, statement):
            return None
        before = dict(self.names)
        try:
            self._execute(node)
        except MemoryError:
            raise  # What filled the memory is still there: only a new worker can go on.
        except BaseException as error:
            entry = self._failure(statement, error)
        if isinstance(node, ast.Try) or (entry and isinstance(node, ast.If | ast.With)):
            self._finish_imports(node)
        if not isinstance(node, DEFINITIONS) and (kept := self._keep_work(node, before)):
            fault = {"kind": "replaces", "name": kept}
            return {"path": self.path, "line": statement.line, "defines": "", "fault": fault}
        return entry

    def _execute(self, node: ast.stmt) -> None:
        code = compile(ast.Module([node], []), self.path, "exec", _FLAGS)
        outcome = eval(code, self.names)
        if code.co_flags & inspect.CO_COROUTINE:
            import asyncio

            asyncio.run(outcome)

    def _finish_imports(self, node: ast.stmt) -> None:
        """On the student's machine nothing failed, so the imports after the failure were run."""
        before = dict(self.names)
        self.importer.ignores_try = True
        for single in imports_passed_over(node, before):
            with suppress(Exception):
                self._execute(single)
        self.importer.ignores_try = False
        self.names.update(before)

    def _keep_work(self, node: ast.stmt, before: dict[str, Any]) -> str:
        """Undo what a library took over. Gives a definition of the student's that was saved."""
        kept = ""
        for name, old in before.items():
            new = self.names.get(name, old)
            if new is old or is_stand_in(old):
                continue
            is_library = isinstance(node, _IMPORTS) and not self._is_students(new)
            if self._is_students(old) and (is_library or is_stand_in(new)):
                self.names[name] = old
                # A notebook that saves itself as a module and imports that has lost nothing.
                if not (is_stand_in(new) and new._name.startswith("solution.")):
                    kept = name
            elif is_stand_in(new):
                self.names[name] = old
        return kept

    def _is_students(self, value: object) -> bool:
        is_definition = isinstance(value, type | FunctionType)
        return is_definition and str(value.__module__).startswith("solution.")

    def _failure(self, statement: Statement, error: BaseException) -> Entry:
        fault = describe(error, self.sources)
        if isinstance(error, SyntaxError) and error.filename in (self.path, None):
            place = [self.path, error.lineno or statement.line, statement.defines]
            kind = TooLong.kind if isinstance(error, TooLong) else "syntax"
            fault |= {"kind": kind, "message": error.msg, "frames": [place]}
        place_and_name = {"path": self.path, "line": statement.line, "defines": statement.defines}
        return place_and_name | {"fault": fault}


def _as_in_a_kernel(statement: Statement) -> list[Statement]:
    """A kernel is `__main__`, so what is defined under a test of that is there."""
    match statement.node:
        case ast.If(
            ast.Compare(ast.Name("__name__"), [ast.Eq()], [ast.Constant("__main__")]), body
        ):
            wanted = (*DEFINITIONS, *_IMPORTS, ast.Assign)
            return [Statement.of(node) for node in body if isinstance(node, wanted)]
    return [statement]
