"""The public names for a plug-in's `driver.py` and `rules.py`. A worker may import all of them."""

from layerlab.formats.codec import Array
from layerlab.formats.pack import Case, Check
from layerlab.kinds.common.faults import Refusal
from layerlab.kinds.common.mismatch import Mismatch, Outputs
from layerlab.kinds.common.trial import Trial
from layerlab.kinds.function.rules import checker

__all__ = ["Array", "Case", "Check", "Mismatch", "Outputs", "Refusal", "Trial", "checker"]
