import gc
import os
import sys
from contextlib import ExitStack
from dataclasses import replace

import pytest

# Tests run side by side, so each keeps to one core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# A full collection must visit all of torch's objects.
gc.set_threshold(700, 10, 300)
# As if the environment were activated: nbgrader runs its own commands by name.
os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])


@pytest.fixture(scope="session")
def grade_source():
    """Grade a module's text on a public pack, which may be marked hidden or lose its catalogue."""
    from layerlab.catalog import public_pack
    from layerlab.grading.grader import Grader
    from tests.support import handed_in

    graders = {}
    with ExitStack() as stack:

        def grade(source, *tasks, assignment="mlp", catalogue=True, hidden=False, **modules):
            key = (assignment, catalogue, hidden)
            if key not in graders:
                pack = replace(public_pack(assignment), hidden=hidden)
                if not catalogue:
                    pack.tasks = [replace(task, mistakes=[]) for task in pack.tasks]
                graders[key] = stack.enter_context(Grader(pack, quick=True, timeout=2))
            submission = handed_in(**{assignment: source}, **modules)
            return graders[key].grade(submission, tasks=tasks, locate=False)

        yield grade


def pytest_collection_modifyitems(items):
    """The slow folders go first, so that no core is left alone with one of them at the end."""
    slow = ("web", "release", "packaging", "course", "classroom")
    rank = {name: index for index, name in enumerate(slow)}
    items.sort(key=lambda item: rank.get(item.path.parent.name, len(slow)))
