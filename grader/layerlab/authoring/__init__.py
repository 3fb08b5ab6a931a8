"""What an assignment is written with. Importing this needs no torch; freezing a task does."""

from layerlab.authoring.assignment import Assignment
from layerlab.authoring.kinds.dropout import DropoutTask
from layerlab.authoring.kinds.function import FunctionTask
from layerlab.authoring.kinds.layer import LayerTask
from layerlab.authoring.kinds.loss import LossTask
from layerlab.authoring.kinds.optimizer import OptimizerTask
from layerlab.authoring.kinds.training import Generated, Images, TrainingTask
from layerlab.authoring.mistakes import mistake
from layerlab.authoring.recipes import case
from layerlab.authoring.values import (
    custom,
    evaluation,
    extremes,
    fixed,
    forward_only,
    integers,
    mixed,
    normal,
    one_hot,
    probabilities,
    rows_apart,
    uniform,
    with_ties,
    with_zeros,
)

__all__ = [
    "Assignment",
    "DropoutTask",
    "FunctionTask",
    "Generated",
    "Images",
    "LayerTask",
    "LossTask",
    "OptimizerTask",
    "TrainingTask",
    "case",
    "custom",
    "evaluation",
    "extremes",
    "fixed",
    "forward_only",
    "integers",
    "mistake",
    "mixed",
    "normal",
    "one_hot",
    "probabilities",
    "rows_apart",
    "uniform",
    "with_ties",
    "with_zeros",
]
