"""What users have written against keeps importing, and imports run one way."""

import ast
from importlib import import_module

import pytest

from layerlab.catalog import PACKAGE

# As the first release offered them. Add to this, and never take away.
OFFERED = {
    "": "bring_in check gradcheck load_data __version__",
    ".authoring": "Assignment DropoutTask FunctionTask Generated Images LayerTask LossTask "
    "OptimizerTask TrainingTask case custom evaluation extremes fixed forward_only integers "
    "mistake mixed normal one_hot probabilities rows_apart uniform with_ties with_zeros",
    ".authoring.kinds.autoencoder": "AutoencoderTask",
    ".authoring.kinds.batches": "BatchesTask",
    ".authoring.kinds.blocks": "BlocksTask",
    ".authoring.kinds.graph": "GraphTask Node",
    ".authoring.kinds.operation": "OperationTask DropoutOperationTask",
    ".authoring.kinds.order": "OrderTask",
    ".authoring.kinds.samples": "SamplesTask",
    ".authoring.kinds.schedule": "ScheduleTask",
    ".authoring.kinds.speed": "SpeedTask Tier",
    ".authoring.kinds.tape": "TapeTask TapeTrainingTask",
    ".authoring.kinds.torch_function": "TorchFunctionTask",
    ".authoring.recipes": "Recipe",
    ".authoring.values": "Values column_major constant in_float32",
    ".catalog": "public_pack",
    ".classroom": "grade_class ClassRun",
    ".errors": "LayerlabError",
    ".frontends.pytests": "checks_of",
    ".grading": "Grader",
    ".intake": "read_submission",
    ".pack": "read_pack",
    ".release.nbgrader_plugin": "configure",
    ".result": "Result TaskResult AspectResult read_result",
}
ROOMS = ["formats", "kinds", "grading", "student", "classroom", "authoring", "cli"]


@pytest.mark.parametrize("module", OFFERED)
def test_an_offered_name_keeps_its_path(module):
    found = import_module(f"layerlab{module}")
    assert [name for name in OFFERED[module].split() if not hasattr(found, name)] == []


@pytest.mark.parametrize("room", ROOMS[:-1])
def test_a_room_imports_only_from_those_below_it(room):
    above = tuple(f"layerlab.{name}" for name in ROOMS[ROOMS.index(room) + 1 :])
    upward = [
        f"{path.relative_to(PACKAGE)}: {node.module}"
        for path in (PACKAGE / room).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith(above)
    ]
    assert upward == []
