"""Known mistakes in where an optimizer keeps its state and its settings. All six invite them."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any

import interface
from interface import Shape, Updater
from layerlab.authoring import mistake
from solution.optimizers import Adagrad, Adam, AdamW, Nadam, Nesterov, RMSprop

state_reset = partial(
    mistake,
    id="state-reset-every-step",
    explanation="Each of your steps is computed as though it were the first: no state survives.",
    hint="Where is the state created, and does the next call see what this call assigned?",
)
state_shared = partial(
    mistake,
    id="state-shared-between-parameters",
    explanation="Two parameters share one state, so each one's step sees the other's gradients.",
    hint="There is one optimizer, and an updater for each parameter. Which should own the state?",
)
rate_read_once = partial(
    mistake,
    id="rate-read-once",
    explanation="You keep stepping at the first learning rate after self.lr has changed.",
    hint="A schedule changes the rate during training. When does your code read it?",
)
eps_ignored = partial(
    mistake,
    id="eps-ignored",
    explanation="Your denominator uses some other constant than the eps that was asked for.",
    hint="Where does the constructor keep it? The eps of interface is a different number.",
)


class Variant:
    """Comes before a reference optimizer among a class's bases, and rewires its updaters."""

    @property
    def right_updater(self) -> Callable[[Shape], Updater]:
        reference: Any = super()
        return reference.get_parameter_updater


class StateReset(Variant):
    def get_parameter_updater(self, shape: Shape) -> Updater:
        return lambda parameter, gradient: self.right_updater(shape)(parameter, gradient)


class StateShared(Variant):
    def get_parameter_updater(self, shape: Shape) -> Updater:
        updaters = vars(self).setdefault("updaters", {})
        return updaters.setdefault(tuple(shape), self.right_updater(shape))


class RateReadOnce(Variant):
    def get_parameter_updater(self, shape: Shape) -> Updater:
        return copy(self).right_updater(shape)


class MachineEpsilon(Variant):
    def get_parameter_updater(self, shape: Shape) -> Updater:
        self.eps = float(interface.eps)
        return self.right_updater(shape)


class UsualEpsilon(Variant):
    def get_parameter_updater(self, shape: Shape) -> Updater:
        self.eps = 1e-8
        return self.right_updater(shape)


@state_reset(Nesterov)
class NesterovStateReset(StateReset, Nesterov): ...


@state_shared(Nesterov)
class NesterovStateShared(StateShared, Nesterov): ...


@rate_read_once(Nesterov)
class NesterovRateReadOnce(RateReadOnce, Nesterov): ...


@state_reset(Adagrad)
class AdagradStateReset(StateReset, Adagrad): ...


@state_shared(Adagrad)
class AdagradStateShared(StateShared, Adagrad): ...


@rate_read_once(Adagrad)
class AdagradRateReadOnce(RateReadOnce, Adagrad): ...


@eps_ignored(Adagrad)
class AdagradMachineEpsilon(MachineEpsilon, Adagrad): ...


@eps_ignored(Adagrad)
class AdagradUsualEpsilon(UsualEpsilon, Adagrad): ...


@state_reset(RMSprop)
class RMSpropStateReset(StateReset, RMSprop): ...


@state_shared(RMSprop)
class RMSpropStateShared(StateShared, RMSprop): ...


@rate_read_once(RMSprop)
class RMSpropRateReadOnce(RateReadOnce, RMSprop): ...


@eps_ignored(RMSprop)
class RMSpropMachineEpsilon(MachineEpsilon, RMSprop): ...


@eps_ignored(RMSprop)
class RMSpropUsualEpsilon(UsualEpsilon, RMSprop): ...


@state_reset(Adam)
class AdamStateReset(StateReset, Adam): ...


@state_shared(Adam)
class AdamStateShared(StateShared, Adam): ...


@rate_read_once(Adam)
class AdamRateReadOnce(RateReadOnce, Adam): ...


@eps_ignored(Adam)
class AdamMachineEpsilon(MachineEpsilon, Adam): ...


@eps_ignored(Adam)
class AdamUsualEpsilon(UsualEpsilon, Adam): ...


@state_reset(AdamW)
class AdamWStateReset(StateReset, AdamW): ...


@state_shared(AdamW)
class AdamWStateShared(StateShared, AdamW): ...


@rate_read_once(AdamW)
class AdamWRateReadOnce(RateReadOnce, AdamW): ...


@eps_ignored(AdamW)
class AdamWMachineEpsilon(MachineEpsilon, AdamW): ...


@eps_ignored(AdamW)
class AdamWUsualEpsilon(UsualEpsilon, AdamW): ...


@state_reset(Nadam)
class NadamStateReset(StateReset, Nadam): ...


@state_shared(Nadam)
class NadamStateShared(StateShared, Nadam): ...


@rate_read_once(Nadam)
class NadamRateReadOnce(RateReadOnce, Nadam): ...


@eps_ignored(Nadam)
class NadamMachineEpsilon(MachineEpsilon, Nadam): ...


@eps_ignored(Nadam)
class NadamUsualEpsilon(UsualEpsilon, Nadam): ...
