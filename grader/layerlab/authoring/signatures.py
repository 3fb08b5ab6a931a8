"""Checking that a handout shows each task's signature as the code has it."""

import ast
import re
from inspect import Parameter
from typing import Any

from layerlab.errors import LayerlabError
from layerlab.formats.handouts import sections
from layerlab.kinds.common.declaration import Declaration, parameters_of


def check_signatures(handout: str, path: str, tasks: list[Declaration]) -> None:
    by_name = dict(sections(handout))
    for task in tasks:
        if task.name not in by_name:
            raise LayerlabError(f"{path} has no section headed ## `{task.name}`.")
        code = "\n".join(re.findall(r"(?s)```python\n(.*?)```", by_name[task.name]))
        shown = re.search(
            rf"(?ms)^(?:def )?{task.name}(\.\w+)?\((.*?)\)(?: *(?:->|#|:)[^\n]*)?$", code
        )
        if shown and shown[1] == ".apply":
            # A torch Function is called through apply, with the arguments of forward after ctx.
            parameters = list(parameters_of(task.reference.forward).values())
            parameters = parameters[parameters[0].name == "ctx" :]
        else:
            parameters = list(parameters_of(task.reference).values())
        written = ", ".join(
            p.name + ("" if p.default is p.empty else f"={p.default!r}") for p in parameters
        )
        if not shown:
            raise LayerlabError(f"{path} does not show {task.name}({written}) in a python block.")
        if not _agrees(shown[2], parameters):
            found = " ".join(shown[2].split())
            raise LayerlabError(
                f"{path} shows {task.name}({found}), but the code has {task.name}({written})."
            )


def _agrees(shown: str, parameters: list[Parameter]) -> bool:
    try:
        function = ast.parse(f"def f({shown}): pass").body[0]
    except SyntaxError:
        return False
    assert isinstance(function, ast.FunctionDef)
    given = function.args
    names = [argument.arg for argument in (*given.posonlyargs, *given.args, *given.kwonlyargs)]
    defaults = [*given.defaults, *given.kw_defaults]
    defaults = [None] * (len(names) - len(defaults)) + defaults
    return names == [p.name for p in parameters] and all(map(_same_default, defaults, parameters))


def _same_default(shown: Any, parameter: Parameter) -> bool:
    if shown is None or parameter.default is parameter.empty:
        return shown is None and parameter.default is parameter.empty
    try:
        return bool(ast.literal_eval(shown) == parameter.default)
    except ValueError:
        return True  # A name, such as eps, which only the module could resolve.
