"""A yes or no that a driver has observed, such as whether a dtype was kept."""

from typing import TypedDict

from layerlab.formats.codec import Array
from layerlab.formats.pack import Check
from layerlab.kinds.common.mismatch import Mismatch, Outputs


class Fact(TypedDict):
    """What to say when it does not hold."""

    mistake: str
    message: str


def holds(actual: Array, check: Check[Fact], outputs: Outputs) -> Mismatch | None:
    if actual.shape == () and actual == 1:
        return None
    return Mismatch("false", check.options["message"], mistake=check.options["mistake"])


def fact(output: str, aspect: str, mistake: str, message: str, method: str = "") -> Check:
    options = Fact(mistake=mistake, message=message)
    return Check(output, output, aspect, rule="facts.holds", options=options, method=method)
