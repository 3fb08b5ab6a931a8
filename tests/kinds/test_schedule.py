import numpy as np
import pytest

from layerlab.authoring import case, uniform
from layerlab.kinds.schedule.declaration import ScheduleTask
from tests.kinds.symptoms import symptoms


def schedule(rate=lambda value: value, tell=lambda step, call: step == 2 and call(7)):
    class Falling:
        def __init__(self, lr, callback=None):
            self.lr, self.callback = lr, callback or (lambda *given: None)

        def __call__(self, step):
            tell(step, self.callback)
            return rate(self.lr / (step + 1))

    return Falling


@pytest.fixture(scope="module")
def task():
    return ScheduleTask(
        schedule(),
        oracle=lambda count, lr: lr / np.arange(1, count + 1),
        callback="callback",
        calls=lambda count: {2: 7},
        cases=[case([5, 0], lr=uniform()), case(range(4), lr=0.5, callback=True)],
    ).freeze(1)


def test_a_label_hides_drawn_arguments(task):
    labels = [case.label for case in task.cases]
    assert labels == ["steps [5, 0]", "steps 0 to 3, lr=0.5, callback=True"]


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        (schedule(), {}),
        (schedule(rate=np.float32), {}),
        (schedule(rate=lambda value: value * 1.001), {"rates": "values"}),
        (schedule(tell=lambda step, call: step == 1 and call(7)), {"callback": "values"}),
        (
            schedule(tell=lambda step, call: step == 2 and [call(7), call(7)]),
            {"callback": "values"},
        ),
        (schedule(tell=lambda step, call: step == 2 and call(6)), {"callback": "off by -1"}),
        (schedule(tell=lambda step, call: step == 2 and call()), {"callback": "off by nan"}),
        (
            schedule(rate=lambda value: [value]),
            dict.fromkeys(["rates", "callback"], "not-a-number"),
        ),
        (schedule(rate=lambda value: ...), dict.fromkeys(["rates", "callback"], "not-started")),
    ],
)
def test_rates_and_callback_are_judged_apart(task, kind, expected):
    assert symptoms(task, kind) == expected
