"""Known mistakes in where an optimizer keeps its state and its settings. All six invite them."""

from collections.abc import Callable
from copy import copy
from functools import partial
from typing import Any

import interface
from interface import Array, Shape, Updater
from layerlab.authoring import mistake
from solution.optimizers import Adagrad, Adam, AdamW, Nadam, Nesterov, RMSprop

state_reset = partial(
    mistake,
    id="state-reset-every-step",
    explanation="Each of your steps is what it would be if it were the first, as if no state "
    "survived.",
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
zero_step_skipped = partial(
    mistake,
    id="zero-gradient-skipped",
    explanation="When a whole gradient is zero, you leave the parameter and the state as they are.",
    hint="Put g = 0 into the handout's formulas. Does everything stand still?",
)
own_parameter = partial(
    mistake,
    id="parameter-remembered",
    explanation="From the second call on, you step from your own last result, "
    "not from the parameter that you are given.",
    hint="Other weights may be loaded between two steps. Is the parameter part of the state?",
)
eps_ignored = partial(
    mistake,
    id="eps-ignored",
    explanation="Your steps stay the same when another eps is asked for.",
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


class ZeroStepSkipped(Variant):
    def get_parameter_updater(self, shape: Shape) -> Updater:
        right = self.right_updater(shape)
        return lambda old, gradient: right(old, gradient) if gradient.any() else old


class OwnParameter(Variant):
    def get_parameter_updater(self, shape: Shape) -> Updater:
        right = self.right_updater(shape)
        own: Array | None = None

        def updater(parameter: Array, gradient: Array) -> Array:
            nonlocal own
            own = right(parameter if own is None else own, gradient)
            return own

        return updater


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


@own_parameter(Nesterov)
class NesterovOwnParameter(OwnParameter, Nesterov): ...


@zero_step_skipped(Nesterov)
class NesterovZeroStepSkipped(ZeroStepSkipped, Nesterov): ...


@state_reset(Adagrad)
class AdagradStateReset(StateReset, Adagrad): ...


@state_shared(Adagrad)
class AdagradStateShared(StateShared, Adagrad): ...


@rate_read_once(Adagrad)
class AdagradRateReadOnce(RateReadOnce, Adagrad): ...


@own_parameter(Adagrad)
class AdagradOwnParameter(OwnParameter, Adagrad): ...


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


@own_parameter(RMSprop)
class RMSpropOwnParameter(OwnParameter, RMSprop): ...


@zero_step_skipped(RMSprop)
class RMSpropZeroStepSkipped(ZeroStepSkipped, RMSprop): ...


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


@own_parameter(Adam)
class AdamOwnParameter(OwnParameter, Adam): ...


@zero_step_skipped(Adam)
class AdamZeroStepSkipped(ZeroStepSkipped, Adam): ...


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


@own_parameter(AdamW)
class AdamWOwnParameter(OwnParameter, AdamW): ...


@zero_step_skipped(AdamW)
class AdamWZeroStepSkipped(ZeroStepSkipped, AdamW): ...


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


@own_parameter(Nadam)
class NadamOwnParameter(OwnParameter, Nadam): ...


@zero_step_skipped(Nadam)
class NadamZeroStepSkipped(ZeroStepSkipped, Nadam): ...


@eps_ignored(Nadam)
class NadamMachineEpsilon(MachineEpsilon, Nadam): ...


@eps_ignored(Nadam)
class NadamUsualEpsilon(UsualEpsilon, Nadam): ...
