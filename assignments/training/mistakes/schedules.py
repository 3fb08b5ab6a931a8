"""Known mistakes in the learning-rate schedules."""

import math

from layerlab.authoring import mistake
from solution.training import SGDR, ExponentialDecay, SineCLR, TriangularCLR, WaveCLR

ONE_STEP_AHEAD = "Your schedule is one step ahead: step 0 gets the rate that belongs to step 1."
COUNT_FROM_ZERO = "Steps count from 0. What should the very first rate be?"


@mistake(ExponentialDecay, "one-step-ahead", ONE_STEP_AHEAD, hint=COUNT_FROM_ZERO)
class DecayAhead(ExponentialDecay):
    def __call__(self, step: int) -> float:
        return super().__call__(step + 1)


@mistake(
    ExponentialDecay,
    "staircase",
    "Your rate stays level and then halves at once, like PyTorch's StepLR.",
    hint="This schedule falls at every step. What is the rate half-way through a half-life?",
    convention=True,
)
class Staircase(ExponentialDecay):
    def __call__(self, step: int) -> float:
        return self.lr * 0.5 ** (step // self.half_life)


@mistake(
    ExponentialDecay,
    "base-e",
    "Your rate falls by a factor of e, not 2, in each half-life.",
    hint="Work out your rate at step = half_life. What share of lr is it?",
)
class BaseE(ExponentialDecay):
    def __call__(self, step: int) -> float:
        return self.lr * math.exp(-step / self.half_life)


@mistake(
    ExponentialDecay,
    "decay-compounded",
    "Each call decays the rate that the call before it returned, so the decay compounds.",
    hint="Ask for the same step twice. Should the answer change?",
)
class Compounded(ExponentialDecay):
    def __call__(self, step: int) -> float:
        self.lr = super().__call__(step)
        return self.lr


class _Steps(SGDR):
    """A right SGDR in small steps, so that each mistake replaces only one."""

    def length(self, cycle: int) -> int:
        return self.period * self.growth**cycle

    def locate(self, step: int) -> tuple[int, int]:
        cycle = 0
        while step >= self.length(cycle):
            cycle, step = cycle + 1, step - self.length(cycle)
        return cycle, step

    def is_over(self, cycle: int) -> bool:
        return self.cycles is not None and cycle >= self.cycles

    def restart_at(self, step: int) -> int | None:
        cycle, position = self.locate(step)
        return cycle if cycle > 0 and position == 0 and not self.is_over(cycle) else None

    def height(self, cycle: int) -> float:
        return (self.max_lr - self.min_lr) * self.decay**cycle

    def fall(self, position: int, length: int) -> float:
        return (1 + math.cos(math.pi * position / length)) / 2

    def __call__(self, step: int) -> float:
        restart = self.restart_at(step)
        if restart is not None and self.on_restart is not None:
            self.on_restart(restart)
        cycle, position = self.locate(step)
        if self.is_over(cycle):
            return self.min_lr
        return self.min_lr + self.height(cycle) * self.fall(position, self.length(cycle))


@mistake(
    SGDR,
    "callback-one-step-early",
    "You call on_restart at the last step of the old cycle, which has not been trained yet.",
    hint="A schedule is asked before its step runs. At which step is the old cycle really over?",
)
class EarlyCallback(_Steps):
    def restart_at(self, step: int) -> int | None:
        return super().restart_at(step + 1)


@mistake(
    SGDR,
    "callback-at-step-zero",
    "You also call on_restart at step 0.",
    hint="The callback might save the model that a cycle has produced. Is the start a restart?",
)
class CallbackAtStart(_Steps):
    def restart_at(self, step: int) -> int | None:
        return 0 if step == 0 else super().restart_at(step)


@mistake(
    SGDR,
    "callback-given-finished-cycle",
    "The number that you give on_restart is one too small.",
    hint="Is it the number of the cycle that ends, or of the one that begins?",
)
class FinishedCycle(_Steps):
    def restart_at(self, step: int) -> int | None:
        cycle = super().restart_at(step)
        return None if cycle is None else cycle - 1


@mistake(
    SGDR,
    "callback-only-the-first-time",
    "You do not call on_restart when you are asked again for the first step of a cycle.",
    hint="Training may resume from an earlier step. Should a schedule remember what it was asked?",
)
class CallbackOnce(_Steps):
    latest = 0

    def restart_at(self, step: int) -> int | None:
        cycle = super().restart_at(step)
        if cycle is None or cycle <= self.latest:
            return None
        self.latest = cycle
        return cycle


@mistake(
    SGDR,
    "callback-never-called",
    "You never call on_restart.",
    hint="How does the caller learn that a new cycle has begun?",
)
class NoCallback(_Steps):
    def restart_at(self, step: int) -> int | None:
        return None


@mistake(
    SGDR,
    "restarts-after-last-cycle",
    "After the last cycle your rate jumps back up and another cycle begins.",
    hint="What does the argument `cycles` promise about the end of training?",
)
class NeverEnds(_Steps):
    def is_over(self, cycle: int) -> bool:
        return False


@mistake(
    SGDR,
    "cycles-grow-by-addition",
    "Each of your cycles is `growth` steps longer than the last. Some libraries count that way.",
    hint="The paper's growth is a factor. What should a growth of 1 do?",
    convention=True,
)
class AddedGrowth(_Steps):
    def length(self, cycle: int) -> int:
        return self.period + self.growth * cycle


@mistake(
    SGDR,
    "cycles-never-grow",
    "All your cycles are as long as the first.",
    hint="With a period of 2 and a growth of 2, at which steps do the cycles begin?",
)
class NoGrowth(_Steps):
    def length(self, cycle: int) -> int:
        return self.period


@mistake(
    SGDR,
    "decay-scales-max-lr",
    "Your decay multiplies max_lr itself, as some libraries do, so a peak can sink below min_lr.",
    hint="Here the peaks approach min_lr. Which distance shrinks?",
    convention=True,
)
class DecayedMaximum(_Steps):
    def height(self, cycle: int) -> float:
        return self.max_lr * self.decay**cycle - self.min_lr


@mistake(
    SGDR,
    "cycle-ends-at-min-lr",
    "Your cosine is one step too short: it reaches min_lr on the last step of each cycle.",
    hint="With min_lr = 0 that step would learn nothing. What divides the position in the formula?",
)
class ShortCosine(_Steps):
    def fall(self, position: int, length: int) -> float:
        return super().fall(position, max(1, length - 1))


HALF_AS_LONG = "Your rate goes up and comes back down within half_period steps."
WHERE_IS_THE_PEAK = "At which step should the rate first reach max_lr?"
STARTS_HIGH = "Your cycle starts at max_lr and falls first."
SPAN_IGNORED = "Your rate rises by max_lr above min_lr, so its peak is too high."
HOW_FAR = "How far is it from the lowest rate to the highest?"


def _triangle(step: int, half_period: int) -> float:
    return TriangularCLR(0, 1, half_period)(step)


@mistake(TriangularCLR, "cycle-half-as-long", HALF_AS_LONG, hint=WHERE_IS_THE_PEAK)
class FastTriangle(TriangularCLR):
    def __call__(self, step: int) -> float:
        return super().__call__(2 * step)


@mistake(TriangularCLR, "starts-at-max-lr", STARTS_HIGH, hint=COUNT_FROM_ZERO)
class HighTriangle(TriangularCLR):
    def __call__(self, step: int) -> float:
        return super().__call__(step + self.half_period)


@mistake(TriangularCLR, "one-step-ahead", ONE_STEP_AHEAD, hint=COUNT_FROM_ZERO)
class TriangleAhead(TriangularCLR):
    def __call__(self, step: int) -> float:
        return super().__call__(step + 1)


@mistake(TriangularCLR, "peak-too-high", SPAN_IGNORED, hint=HOW_FAR)
class TallTriangle(TriangularCLR):
    def __call__(self, step: int) -> float:
        return self.min_lr + self.max_lr * _triangle(step, self.half_period)


@mistake(
    TriangularCLR,
    "single-cycle",
    "Your first cycle is right, but then the rate stays at min_lr.",
    hint="What do step 1 and step 2 * half_period + 1 have in common?",
)
class SingleTriangle(TriangularCLR):
    def __call__(self, step: int) -> float:
        return super().__call__(min(step, 2 * self.half_period))


@mistake(SineCLR, "cycle-half-as-long", HALF_AS_LONG, hint=WHERE_IS_THE_PEAK)
class FastSine(SineCLR):
    def __call__(self, step: int) -> float:
        return super().__call__(2 * step)


@mistake(SineCLR, "peak-too-high", SPAN_IGNORED, hint=HOW_FAR)
class TallSine(SineCLR):
    def __call__(self, step: int) -> float:
        return self.min_lr + self.max_lr * SineCLR(0, 1, self.half_period)(step)


@mistake(
    SineCLR,
    "sine-goes-negative",
    "In every second cycle your rate swings below min_lr.",
    hint="A sine of the step itself turns negative. What does the formula take the sine of?",
)
class NegativeSine(SineCLR):
    def __call__(self, step: int) -> float:
        swing = math.sin(math.pi * step / (2 * self.half_period))
        return self.min_lr + (self.max_lr - self.min_lr) * swing


@mistake(
    SineCLR,
    "angle-not-scaled",
    "Your rate follows the sine of the triangle itself, so it turns back before it reaches max_lr.",
    hint="At which angle does a sine reach 1?",
)
class UnscaledSine(SineCLR):
    def __call__(self, step: int) -> float:
        swing = math.sin(_triangle(step, self.half_period))
        return self.min_lr + (self.max_lr - self.min_lr) * swing


@mistake(WaveCLR, "cycle-half-as-long", HALF_AS_LONG, hint=WHERE_IS_THE_PEAK)
class FastWave(WaveCLR):
    def __call__(self, step: int) -> float:
        return super().__call__(2 * step)


@mistake(WaveCLR, "starts-at-max-lr", STARTS_HIGH, hint=COUNT_FROM_ZERO)
class HighWave(WaveCLR):
    def __call__(self, step: int) -> float:
        return super().__call__(step + self.half_period)


@mistake(
    WaveCLR,
    "wave-twice-as-high",
    "Your rate rises twice as far above min_lr as it should.",
    hint="Between which two values does 1 - cos move?",
)
class TallWave(WaveCLR):
    def __call__(self, step: int) -> float:
        return 2 * super().__call__(step) - self.min_lr
