"""Synthetic results, stored as a class run stores them."""

import csv
import random

from layerlab.formats.result import AspectResult, Result, TaskResult

TASKS = ["SGD", "SGDMomentum", "ReLU", "Softmax", "Dense", "CategoricalCrossentropy", "train_model"]
MISTAKES = {
    "averaged": "Your gradient is the right one divided by the batch size.",
    "no-shift": "You exponentiate the raw scores, which overflows for large ones.",
}


def result(student, score=8.0, review=(), **identity):
    task = TaskResult("Dense", "passed" if score == 10 else "wrong", score, 10.0)
    identity = {"platform": "canvas", "id": student} | identity
    return Result(student, "mlp", [task], review=list(review), hidden=True, identity=identity)


def store(out_dir, results):
    (out_dir / "results").mkdir(parents=True, exist_ok=True)
    for item in results:
        (out_dir / "results" / f"{item.student}.json").write_text(item.to_json())
    return out_dir


def grades(out_dir):
    with open(out_dir / "grades.csv", encoding="utf-8-sig", newline="") as file:
        return {row["student"]: row for row in csv.DictReader(file)}


def whole_class(size):
    generator = random.Random(0)
    for number in range(size):
        skill = generator.betavariate(4, 1.3)
        tasks = [_task(name, generator, skill) for name in TASKS]
        review = ["Two files define Dense: a.py and b.py."] if number % 47 == 5 else []
        identity = {"platform": "canvas", "id": str(4000 + number), "name": f"Student {number:03}"}
        yield Result(str(4000 + number), "mlp", tasks, review=review, identity=identity)


def _task(name, generator, skill):
    curve = [2.3 / (1 + step / 5) for step in range(50)] if name == "train_model" else []
    if generator.random() < skill:
        return TaskResult(name, "passed", 2, 2, curve=curve)
    status = generator.choice(["wrong"] * 5 + ["error", "not_started"])
    if status != "wrong":
        return TaskResult(name, status, 0, 2, message="NameError: x" if status == "error" else "")
    mistake, score = generator.choice(list(MISTAKES)), generator.choice([0, 1, 1])
    return TaskResult(
        name,
        status,
        score,
        2,
        mistake,
        MISTAKES[mistake],
        place="solution/mlp.py:88, in backward_impl",
        hint="What should this layer do with each sample's share?",
        aspects=[
            AspectResult("forward", score, 1, bool(score)),
            AspectResult("state", 0, 1, False),
        ],
        details=[
            "Smallest failing case: inputs (2, 3)",
            "expected [0.84 -1.2]\nyours    [0.42 -0.6]",
        ],
        curve=curve,
    )
