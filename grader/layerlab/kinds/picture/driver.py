"""Running an assignment's `pictures.py` on a task, and recording the figures that it yields."""

import builtins
from collections.abc import Mapping
from dataclasses import asdict
from types import ModuleType
from typing import Any, NotRequired, TypedDict

import numpy as np

from layerlab import drawing
from layerlab.drawing import Figure, Line, Picture, Plot, Trained, Work
from layerlab.formats import codec
from layerlab.formats.codec import Array
from layerlab.kinds.common.trial import Trial
from layerlab.kinds.training import driver as training

FILE = "pictures.py"
SHARED_FILE = "shared_pictures.py"
SHARED_MODULE = "assignments.shared_pictures"
FIGURE = "figure "
"""How the names of the outputs and faults of pictures begin."""

_FIGURES = {kind.__name__: kind for kind in Figure.__subclasses__()}


class Inputs(TypedDict):
    task: str
    files: dict[str, str]
    """The text of `FILE`, and of `SHARED_FILE` if it imports that."""
    images: dict[str, list[Array]]
    training: NotRequired[training.Inputs]
    targets: NotRequired[Array]


def run(subject: Any, inputs: Inputs, trial: Trial[Any]) -> None:
    trained = None
    if "training" in inputs and (trained := _train(subject, inputs, trial)) is None:
        return
    setting, name = trial.setting, inputs["task"]
    work = Work(name, subject, setting.interface, setting.find, inputs["images"], trained)
    with trial.step(f"{FIGURE}file"):
        for number, picture in enumerate(declared_in(inputs["files"])):
            if name in picture.tasks:
                trial.reseed()
                with trial.step(f"{FIGURE}{number}"):
                    for figure in picture.draw(work):
                        _record(figure, trial)


def declared_in(files: Mapping[str, str]) -> list[Picture]:
    """Run a `pictures.py`, and give its pictures in order."""

    def import_(name: str, *arguments: Any, **keywords: Any) -> Any:
        if name == SHARED_MODULE and SHARED_FILE in files:
            return load(SHARED_FILE)
        if name.partition(".")[0] in ("assignments", "solution"):
            raise ImportError(f'pictures cannot import {name}: use work["Name"] for a definition')
        return builtins.__import__(name, *arguments, **keywords)

    def load(file: str) -> ModuleType:
        module = ModuleType(drawing.__name__)  # A dataclass looks its module up by name.
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": import_}
        exec(compile(files.get(file, ""), file, "exec"), vars(module))
        return module

    return [value for value in vars(load(FILE)).values() if isinstance(value, Picture)]


def figure_from(recorded: Array) -> Figure:
    kind, values = codec.loads(recorded.tobytes(), longest_text=1_000_000)
    if "lines" in values:
        values["lines"] = [Line(**line) for line in values["lines"]]
    return _FIGURES[kind](**values)


def _record(figure: Figure, trial: Trial[Any]) -> None:
    if type(figure) not in _FIGURES.values():
        raise TypeError(f"a picture yields a {', '.join(_FIGURES)}, not a {type(figure).__name__}")
    data = codec.dumps([type(figure).__name__, asdict(figure)])
    name = f"{FIGURE}{len(trial.outputs) + len(trial.faults):04}"
    if trial.record(name, np.frombuffer(data, np.uint8)) is None:
        del trial.faults[name]
        raise ValueError(f"{figure.title!r} holds too many numbers to draw")


def _train(train: Any, inputs: Inputs, trial: Trial[Any]) -> Trained | None:
    """Train as grading does, which also records what the judge needs, and keep the model."""
    models = []

    def keeping(*data: Array) -> Any:
        models.append(train(*data))
        return models[0]

    with trial.step(""):
        training.run(keeping, inputs["training"], trial)
    if (curve := trial.outputs.get("curve")) is not None:
        line = Line(np.linspace(0, 100, len(curve)), curve)
        figure = Plot(
            "The learning curve",
            [line],
            x_label="training done (%)",
            y_label="loss",
            log_y=bool((curve > 0).all()),
            caption="The loss on the training batches. The loss on unseen data may be higher.",
        )
        _record(figure, trial)
    if (predictions := trial.outputs.get("predictions")) is None:
        return None
    return Trained(models[0], inputs["training"]["x_test"], inputs["targets"], predictions)
