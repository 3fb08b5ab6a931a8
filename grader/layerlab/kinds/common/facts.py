"""A yes or no that a driver has observed, such as whether a dtype was kept."""

from layerlab.formats.codec import Array
from layerlab.formats.pack import Check
from layerlab.kinds.common.mismatch import Mismatch, Outputs


def holds(actual: Array, check: Check, outputs: Outputs) -> Mismatch | None:
    """The options give the `mistake` to name and the `message` to show when it does not."""
    if actual.shape == () and actual == 1:
        return None
    return Mismatch("false", check.options["message"], mistake=check.options["mistake"])


def fact(output: str, aspect: str, mistake: str, message: str, method: str = "") -> Check:
    options = {"mistake": mistake, "message": message}
    return Check(output, output, aspect, rule="facts.holds", options=options, method=method)
