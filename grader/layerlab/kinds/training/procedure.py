"""Posing a training task: the worker gets the data without the test labels."""

from dataclasses import replace

from layerlab.formats.pack import Task
from layerlab.formats.report import Report, Session
from layerlab.kinds.common.mismatch import Judge, malformed
from layerlab.kinds.training.datasets import Data, Source, embedded, prepare
from layerlab.kinds.training.driver import Inputs
from layerlab.kinds.training.rules import summary

# The latest data set, since preparing it takes longer than a student's ordinary tasks.
_prepared: tuple[Source, Data] | None = None


def conduct(task: Task, session: Session, judge: Judge) -> tuple[Task, Report, list[str]]:
    (case,) = task.cases
    (check,) = case.checks
    data = _data(case.inputs)
    expected, shape = data.y_test, data.y_test.shape
    if check.options["metric"] == "accuracy" and expected.dtype.kind == "f":
        expected = expected.argmax(axis=-1)
    elif check.options["metric"] == "accuracy":
        shape = (*shape, int(max(expected.max(), data.y_train.max())) + 1)
    check = replace(check, expected=expected, options=check.options | {"shape": shape})
    inputs = Inputs(arguments=list(data[:4]), x_test=data.x_test)
    posed = replace(task, cases=[replace(case, inputs=inputs, checks=[check])])
    report = session.run(posed, alone=True)
    predictions = report.cases[0].outputs.get(check.output) if report.cases else None
    if predictions is None or malformed(predictions, shape):
        return posed, report, []
    return posed, report, [summary(predictions, check)[1]]


def _data(inputs: Source) -> Data:
    if "arrays" in inputs:
        return Data(*inputs["arrays"])
    global _prepared
    latest = _prepared
    if latest is None or latest[0] is not inputs:
        images, labels = embedded(inputs["name"]) if "name" in inputs else inputs["images"]
        latest = _prepared = inputs, prepare(images, labels, **inputs["preparation"])
    return latest[1]
