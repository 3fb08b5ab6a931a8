"""docs/tasks.md names what exists, once, and its examples work."""

import re
from collections import Counter

import numpy as np
import pytest
import torch

from layerlab import authoring
from tests.kinds.symptoms import symptoms
from tests.support import ROOT

PAGE = (ROOT / "docs/tasks.md").read_text()
EXAMPLES = [code for code in re.findall(r"(?s)```python\n(.*?)```", PAGE) if "\ntask = " in code]


def first_column(heading):
    table = PAGE.partition(f"| {heading} |")[2].partition("\n\n")[0]
    return [
        name
        for cell in re.findall(r"(?m)^\| ([^|]+)", table)
        for name in re.findall(r"`\.?(\w+)", cell)
    ]


def test_every_family_and_method_is_listed_once_and_exists():
    methods = [
        name for name, value in vars(authoring.Recipe).items() if callable(value) and name[0] != "_"
    ]
    listed = first_column("Method of a case")
    assert len(listed) == len(set(listed)) and set(listed) <= set(methods)
    families = first_column("Family")
    assert len(families) == len(set(families)) > 10
    assert {*families, *first_column("Kind"), *first_column("Kinds")} <= set(authoring.__all__)
    assert not [
        name for name in authoring.__all__ if name.endswith("Task") and f"`{name}`" not in PAGE
    ]


@pytest.mark.parametrize("code", EXAMPLES, ids=range(len(EXAMPLES)))
def test_an_example_accepts_its_reference(code):
    names = {"np": np, "torch": torch, "Counter": Counter, **vars(authoring)}
    exec(code, names)
    assert symptoms(names["task"].freeze(0), names["task"].reference) == {}
