"""Noticing when torch does the work that a task leaves to the student.

Source text is never read. A forbidden operator's kernel is replaced in torch's dispatcher, which
every spelling, compiled script and thread goes through.
"""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, NoReturn
from unittest.mock import patch

import torch
from torch._functorch import eager_transforms
from torch.autograd import Variable, forward_ad
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from layerlab.kinds.common.faults import Refusal


class Watch(TorchDispatchMode):
    """Keeps its first refusal, so that catching the exception changes nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.refusal: Refusal | None = None

    def refuse(self, kind: str, message: str) -> NoReturn:
        self.refusal = self.refusal or Refusal(kind, message)
        raise self.refusal

    @contextmanager
    def forbidding(self, pattern: str) -> Iterator[None]:
        """Refuse every operator whose name contains a match of `pattern`."""
        with torch.library._scoped_library("aten", "IMPL") as library:
            with warnings.catch_warnings(action="ignore"):  # Torch warns of a replaced kernel.
                for name in _operators(pattern):
                    library.impl(name, partial(self._forbidden, name.partition(".")[0]), "CPU")
            yield

    @contextmanager
    def without_autograd(self) -> Iterator[None]:
        """Refuse to record a graph, to run one, or to differentiate in forward mode."""
        with (
            patch.object(Variable, "_execution_engine", self),
            # torch.func keeps its graph where the dispatch mode cannot see it.
            patch.object(eager_transforms, "grad_increment_nesting", self.run_backward),
            self,
        ):
            yield

    def run_backward(self, *args: Any, **kwargs: Any) -> NoReturn:
        """Stands in for autograd's engine."""
        self.refuse("autograd", "You let autograd compute a gradient, which earns nothing here.")

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        result = func(*args, **kwargs)
        if forward_ad._current_level >= 0 or _is_recorded(func, (args, kwargs)):
            self.refuse("autograd", "You let autograd follow your code, which earns nothing here.")
        return result

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Or torch imports its compiler, which takes seconds.

    def _forbidden(self, name: str, /, *args: Any, **kwargs: Any) -> NoReturn:
        self.refuse("own-operator", f"You call torch's own `{name}`, which earns nothing here.")


def _is_recorded(operator: Any, arguments: Any) -> bool:
    # Both passes of a Function start with gradients off, so only the student turns them on.
    if not torch.is_grad_enabled() or operator is torch.ops.aten.detach.default:
        return False
    return any(isinstance(x, torch.Tensor) and x.requires_grad for x in tree_leaves(arguments))


@cache
def _operators(pattern: str) -> list[str]:
    names = (name.partition("::") for name in torch._C._dispatch_get_all_op_names())
    return [name for space, _, name in names if space == "aten" and re.search(pattern, name)]
