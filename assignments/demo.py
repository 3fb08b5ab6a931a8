"""`make demo`: grade a synthetic class, made from the reference and its known mistakes."""

import random
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from layerlab.authoring.course import Course
from layerlab.authoring.splicing import with_mistakes
from layerlab.files import write_atomically
from layerlab.formats.stubs import cut

ROOT = Path(__file__).resolve().parent.parent
REFERENCE = Course(ROOT).reference_source("mlp")
HEADER = "# A synthetic submission, made from the reference. No student wrote it.\n"
# Each known mistake of the demo, with the share of the class that makes it.
TYPICAL = {
    ("Dense", "gradient-averaged-over-batch"): 0.25,
    ("Softmax", "no-shift"): 0.2,
}
SHARE_WITH_ANOTHER_MISTAKE = 0.4


def synthetic_class(size: int, seed: int = 0) -> Iterator[str]:
    """The sources of `size` different solutions to `mlp`, some right and some not."""
    chance = random.Random(seed)
    known = [mistake for _, mistake in Course(ROOT).written_mistakes("mlp")]
    for number in range(size):
        made = {m.task: m for m in known if chance.random() < TYPICAL.get((m.task, m.id), 0)}
        if chance.random() < SHARE_WITH_ANOTHER_MISTAKE:
            other = chance.choice(known)
            made[other.task] = other
        yield f"{HEADER}# Number {number}.\n{with_mistakes(REFERENCE, 'mlp', list(made.values()))}"


def unruly() -> list[str]:
    reference = HEADER + REFERENCE
    return [
        cut(reference, "mlp.py"),
        reference.replace("class ReLU(Layer):", "class ReLU(Layer)"),
        reference.replace("        return np.maximum(inputs, 0)", "        while True: pass"),
        reference + '\nname = input("Your name? ")\n',
    ]


def write_class(folder: Path, size: int) -> None:
    odd = unruly()
    for number, source in enumerate([*synthetic_class(size - len(odd)), *odd], 1):
        write_atomically(folder / f"student-{number:03}" / "solution" / "mlp.py", source)


def main(out: Path) -> None:
    for name in ("class", "grades"):
        shutil.rmtree(out / name, ignore_errors=True)
    write_class(out / "class", 24)
    reference = HEADER + REFERENCE
    right = "self.forward_inputs.T @ grad_outputs"
    write_atomically(out / "mlp.py", reference.replace(right, f"{right} / len(grad_outputs)"))

    print("What a student sees, here without training:")
    _layerlab("check", "mlp", "--quick", "--submission", str(out / "mlp.py"))
    print("\nWhat an instructor runs, on 24 synthetic submissions:")
    options = ["--out", str(out / "grades"), "--quick", "--timeout", "2"]
    sys.exit(_layerlab("grade", "mlp", str(out / "class"), *options))


def _layerlab(*arguments: str) -> int:
    print(f"\n$ layerlab {' '.join(arguments)}", flush=True)
    return subprocess.run([sys.executable, "-m", "layerlab", *arguments]).returncode


if __name__ == "__main__":
    main(Path(sys.argv[1]))
