"""How often a worker may be lost in the same way before the loss counts."""

from collections import Counter

from layerlab.formats.report import Fault


class Tries:
    """For one piece of work. Each way of losing has its own count, so none uses up another's."""

    def __init__(self) -> None:
        self._losses: Counter[object] = Counter()

    def again(self, fault: Fault, place: object = None) -> bool:
        """Note a loss, and say whether to try again."""
        way = (fault.kind, fault.doubtful, place)
        self._losses[way] += 1
        return self._losses[way] < _allowed(fault)


def _allowed(fault: Fault) -> int:
    if fault.kind == "timeout" and not fault.doubtful:
        return 1  # It has had more CPU time than any load explains.
    if fault.kind == "crash" and fault.doubtful:
        return 4
    # Even a loss that looks like the code's own may come of a slow disk, or of an earlier task.
    return 2
