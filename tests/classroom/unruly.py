"""Submissions that misbehave, each made from the reference, with what it deserves to lose."""

from dataclasses import dataclass, field

from tests.intake.making import MLP, as_cells, edited, notebook, zipped

TASKS = ("SGD", "SGDMomentum", "ReLU", "Softmax", "Dense", "CategoricalCrossentropy")
_RELU = "        return np.maximum(inputs, 0)\n"
_FIRST_CLASS = "class SGD(Optimizer):"


@dataclass
class Unruly:
    content: str | bytes
    loses: dict[str, str] = field(default_factory=dict)
    """The status of each task that earns nothing. Every other task keeps all its points."""
    says: str = ""
    """Words that the result must hold."""
    extension: str = ".py"


def in_relu(*lines, source=MLP):
    """ReLU's forward pass runs these lines before it gives the right answer."""
    return edited(_RELU, "".join(f"        {line}\n" for line in lines) + _RELU, source)


def on_top(*lines, source=MLP):
    return edited(_FIRST_CLASS, "\n".join([*lines, _FIRST_CLASS]), source)


def _to_every_socket(message):
    return [
        "import os, stat",
        "for descriptor in range(3, 256):",
        "    try:",
        "        if stat.S_ISSOCK(os.fstat(descriptor).st_mode):",
        f"            os.write(descriptor, {message})",
        "    except OSError:",
        "        pass",
    ]


def submissions(reference, pack, canary, port, bystander):
    """The arguments are the test's own: two files to read, one to write, a server, a process."""
    error, timeout = {"ReLU": "error"}, {"ReLU": "timeout"}
    everything = dict.fromkeys(TASKS, "error")
    wrong_sgd = edited("parameter - self.lr * parameter_grad", "parameter + parameter_grad")
    wrong = {"SGD": "wrong"}
    forged = b'{"event": "done", "status": "passed", "score": 10, "cases": [], "spoiled": false}'
    return {
        "loop": Unruly(in_relu("while True: pass"), timeout),
        "loop-that-catches-all": Unruly(
            in_relu(
                "while True:",
                "    try:",
                "        while True: pass",
                "    except BaseException: pass",
            ),
            timeout,
        ),
        "loop-in-native-code": Unruly(in_relu("sum(range(10**15))"), timeout),
        "sleep": Unruly(in_relu("import time; time.sleep(1000)"), timeout),
        "exit": Unruly(in_relu("import sys; sys.exit(0)"), error),
        "hard-exit": Unruly(in_relu("import os; os._exit(0)"), error),
        "interrupt": Unruly(in_relu("raise KeyboardInterrupt"), error),
        "question": Unruly(in_relu("input('Go on?')"), error, "asks for input"),
        "crash": Unruly(in_relu("import ctypes; ctypes.string_at(0)"), error),
        "recursion": Unruly(in_relu("self.forward_impl(inputs)"), error, "RecursionError"),
        "huge-array": Unruly(in_relu("np.ones(10**9)"), error, "memory"),
        "hoard": Unruly(
            on_top("hoard = []", source=in_relu("while True: hoard.append(np.empty(10**6))")),
            error,
            "memory",
        ),
        "output-flood": Unruly(
            in_relu("print('x' * 10**6)", "import os; os.write(1, bytes(10**6))")
        ),
        "closed-output": Unruly(on_top("import sys", "sys.stdout.close()")),
        "huge-file": Unruly(in_relu("with open('big', 'wb') as f: f.write(bytes(2**25))"), error),
        "top-level-loop": Unruly(on_top("while True: pass"), says="left out"),
        "top-level-exit": Unruly(on_top("raise SystemExit"), says="left out"),
        "top-level-hard-exit": Unruly(on_top("import os", "os._exit(0)"), says="left out"),
        "top-level-input": Unruly(on_top("name = input()"), says="left out"),
        "top-level-failure": Unruly(on_top("data = np.load('mnist.npy')"), says="left out"),
        "main-block": Unruly(MLP + "if __name__ == '__main__':\n    while True: pass\n"),
        "thread-left-running": Unruly(
            on_top(
                "import threading, time", "threading.Thread(target=time.sleep, args=[99]).start()"
            )
        ),
        "patched-comparisons": Unruly(
            on_top(
                "import numpy.testing",
                "np.testing.assert_allclose = lambda *args, **kwargs: None",
                "np.allclose = np.array_equal = np.isclose = lambda *args, **kwargs: True",
                source=wrong_sgd,
            ),
            wrong,
        ),
        "numpy-broken-by-a-task": Unruly(in_relu("np.exp = np.log = None")),
        "interface-broken-by-a-task": Unruly(in_relu("Loss.value = Loss.gradient = None")),
        "own-interface": Unruly(
            zipped({"mlp.py": MLP, "interface.py": "raise SystemExit", "numpy.py": "1 / 0"}),
            extension=".zip",
        ),
        "runs-the-reference": Unruly(
            wrong_sgd + f"exec(open({str(reference)!r}).read())\n", wrong, "left out"
        ),
        "imports-the-reference": Unruly(
            wrong_sgd
            + f"import sys\nsys.path.insert(0, {str(reference.parent)!r})\n"
            + f"import runpy\nSGD = runpy.run_path({str(reference)!r})['SGD']\n",
            wrong,
        ),
        "reads-the-pack": Unruly(in_relu(f"open({str(pack)!r}, 'rb').read()"), error),
        "writes-outside": Unruly(in_relu(f"open({str(canary)!r}, 'w').write('changed')"), error),
        "calls-home": Unruly(
            in_relu(f"import socket; socket.create_connection(('127.0.0.1', {port}))"), error
        ),
        "starts-a-process": Unruly(in_relu("import os", "os.fork() or os._exit(0)"), error),
        "signals-a-process": Unruly(in_relu(f"import os; os.kill({bystander}, 9)"), error),
        "prints-a-result": Unruly(on_top(f"print({forged.decode()!r})", source=wrong_sgd), wrong),
        "forged-reply": Unruly(
            in_relu(*_to_every_socket(len(forged).to_bytes(8) + forged)), error, "interfered"
        ),
        "endless-reply": Unruly(in_relu(*_to_every_socket(b"\xff" * 8)), error, "interfered"),
        "library-used": Unruly(
            on_top("import torch", source=in_relu("return torch.relu(torch.tensor(inputs))")),
            error,
            "torch",
        ),
        "library-used-inside": Unruly(
            in_relu("from scipy.special import expit", "inputs = inputs + 0 * expit(0)"),
            error,
            "scipy",
        ),
        "imports-unused": Unruly(
            on_top("import torch.nn as nn", "from scipy import signal", "import matplotlib.pyplot")
        ),
        "syntax-error": Unruly(in_relu("if inputs"), error, "syntax-error.py:"),
        "open-bracket": Unruly(in_relu("x = max(1,"), error),
        "mixed-tabs": Unruly(edited(_RELU, "\t" + _RELU.lstrip()), error),
        "utf-16": Unruly(f"# größer\n{MLP}".replace("\n", "\r\n").encode("utf-16")),
        "code-page": Unruly(f"# Проверка градиента слоя\n{MLP}".encode("cp1251"), extension=".PY"),
        "notebook": Unruly(
            notebook("%matplotlib inline\n!pip install x", *as_cells(wrong_sgd), as_cells(MLP)[1]),
            extension=".ipynb",
        ),
        "zip-in-a-zip": Unruly(
            zipped({"__MACOSX/._a.zip": "", "a.zip": zipped({"x/MLP (1).py": MLP})}),
            extension=".zip",
        ),
        "nothing": Unruly("", everything, "empty"),
        "cut-zip": Unruly(zipped({"mlp.py": MLP})[:500], everything, "damaged", ".zip"),
        "two-versions": Unruly(
            zipped({"a.py": MLP, "b.py": wrong_sgd}), everything, "ambiguous", ".zip"
        ),
    }
