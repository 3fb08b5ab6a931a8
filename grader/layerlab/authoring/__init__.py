"""What an assignment is written with. Importing this needs no torch; freezing a task does."""

from layerlab.authoring.assignment import Assignment
from layerlab.authoring.mistakes import mistake
from layerlab.kinds.batches.declaration import BatchesTask
from layerlab.kinds.calls.declaration import CallsTask, attribute, call, result_of
from layerlab.kinds.common.declaration import Declaration
from layerlab.kinds.common.recipes import Recipe, case, describe, draw_all, realistic
from layerlab.kinds.common.values import (
    Values,
    column_major,
    constant,
    custom,
    evaluation,
    extremes,
    fixed,
    forward_only,
    huge,
    in_float32,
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
from layerlab.kinds.dropout.declaration import DropoutOperationTask, DropoutTask
from layerlab.kinds.function.declaration import FunctionTask
from layerlab.kinds.graph.declaration import GraphTask, Node
from layerlab.kinds.layer.declaration import LayerTask, long_run
from layerlab.kinds.loss.declaration import LossTask
from layerlab.kinds.multi_layer.declaration import MultiLayerTask
from layerlab.kinds.operation.declaration import OperationTask
from layerlab.kinds.optimizer.declaration import OptimizerTask
from layerlab.kinds.order.declaration import OrderTask
from layerlab.kinds.sampler.declaration import SamplerTask
from layerlab.kinds.samples.declaration import SamplesTask
from layerlab.kinds.schedule.declaration import ScheduleTask
from layerlab.kinds.speed.declaration import SpeedTask, Tier
from layerlab.kinds.tape.declaration import TapeTask
from layerlab.kinds.torch_function.declaration import TorchFunctionTask
from layerlab.kinds.training.declaration import (
    AutoencoderTask,
    BlocksTask,
    Generated,
    Images,
    TapeTrainingTask,
    TrainingTask,
)

__all__ = [
    "Assignment",
    "AutoencoderTask",
    "BatchesTask",
    "BlocksTask",
    "CallsTask",
    "Declaration",
    "DropoutOperationTask",
    "DropoutTask",
    "FunctionTask",
    "Generated",
    "GraphTask",
    "Images",
    "LayerTask",
    "LossTask",
    "MultiLayerTask",
    "Node",
    "OperationTask",
    "OptimizerTask",
    "OrderTask",
    "Recipe",
    "SamplerTask",
    "SamplesTask",
    "ScheduleTask",
    "SpeedTask",
    "TapeTask",
    "TapeTrainingTask",
    "Tier",
    "TorchFunctionTask",
    "TrainingTask",
    "Values",
    "attribute",
    "call",
    "case",
    "column_major",
    "constant",
    "custom",
    "describe",
    "draw_all",
    "evaluation",
    "extremes",
    "fixed",
    "forward_only",
    "huge",
    "in_float32",
    "integers",
    "long_run",
    "mistake",
    "mixed",
    "normal",
    "one_hot",
    "probabilities",
    "realistic",
    "result_of",
    "rows_apart",
    "uniform",
    "with_ties",
    "with_zeros",
]
