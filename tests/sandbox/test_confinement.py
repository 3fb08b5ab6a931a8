"""What a worker can and cannot do, in every setting. All targets are made by the tests."""

import os
import signal
import socket
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from layerlab.grading.sandbox import FULL
from tests.sandbox.harness import LAYERLAB, SETTINGS, SITE_PACKAGES, serving

REFUSED = "PermissionError"
LIBC = "import ctypes; libc = ctypes.CDLL(None, use_errno=True)\n"


@pytest.fixture(scope="module", params=SETTINGS)
def setting(request):
    return request.param


@pytest.fixture(scope="module")
def server(setting):
    with serving(setting) as server:
        yield server


@pytest.fixture
def answers(server):
    path = server.new_folder() / "answers.txt"
    path.write_text("42")
    return server.hand_over(path)


@pytest.fixture
def bystander(server):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, **server.owner) as process:
        yield process
        assert process.poll() is None


def test_only_what_the_kernel_enforces_is_reported(server, setting):
    reported = set(server.result("result = protections"))
    if setting in ("portable", "no-seccomp"):
        assert "file-size" in reported
        assert reported <= {"memory", "file-size"}
    elif setting == "no-landlock":
        assert "files" not in reported
    else:
        from layerlab.grading.sandbox import landlock, libc, seccomp

        if not landlock.version() or libc.machine() not in seccomp.ARCHITECTURES:
            pytest.skip("this kernel cannot give a complete sandbox")
        assert reported >= set(FULL)


def test_ordinary_code_works(server):
    code = """
import asyncio, bz2, decimal, hashlib, lzma, signal, sqlite3, tempfile, time, uuid, zlib
from concurrent.futures import ThreadPoolExecutor
import numpy as np, numpy.fft, numpy.testing, tqdm
with open(os.devnull, "w") as nowhere, ThreadPoolExecutor(4) as pool:
    steps = list(tqdm.tqdm(pool.map(abs, range(-3, 0)), file=nowhere))
matrix = np.random.default_rng().normal(size=(200, 200))
np.testing.assert_allclose(np.linalg.inv(matrix) @ matrix, np.eye(200), atol=1e-6)
with tempfile.TemporaryDirectory() as folder:
    np.save(folder + "/first.npy", matrix)
    np.save(folder + "/first.npy", steps)
    os.rename(folder + "/first.npy", folder + "/second.npy")
    result = np.load(folder + "/second.npy", mmap_mode="r").tolist()
asyncio.run(asyncio.sleep(0))
assert len(open("/dev/urandom", "rb").read(4)) == 4
assert os.listdir(scratch) == []
"""
    assert server.result(code) == [3, 2, 1]


def test_other_packages_look_uninstalled(server):
    assert server.error("import pytest") == "ModuleNotFoundError"
    assert server.result("import importlib.util as u; result = u.find_spec('yaml')") is None


def test_allowed_packages_survive_cleared_import_caches(server):
    code = """
import importlib
importlib.invalidate_caches()
del sys.modules["tqdm"]
import tqdm, colorsys, numpy.polynomial
result = tqdm.__name__
"""
    assert server.result(code) == "tqdm"


def test_nothing_else_is_readable(server, answers):
    inner_packages = Path(sysconfig.get_path("stdlib"), "site-packages")
    files = [
        answers,
        LAYERLAB / "formats/limits.py",
        pytest.__file__,
        *inner_packages.glob("README*"),
    ]
    for path in files:
        assert server.error(f"open({str(path)!r})") == REFUSED, path
    for folder in (answers.parent, LAYERLAB, SITE_PACKAGES):
        assert server.error(f"os.listdir({str(folder)!r})") == REFUSED, folder


@pytest.mark.parametrize(
    "change",
    [
        "open(path, 'a')",
        "open(path + '.new', 'w')",
        "os.open(path, os.O_RDONLY | os.O_TRUNC)",
        "os.truncate(path, 0)",
        "os.remove(path)",
        "os.rename(path, 'mine')",
        "os.link(path, 'mine')",
        "os.symlink(path, 'mine'); open('mine')",
        "os.mkdir(path + '.new')",
        "os.chmod(path, 0o777)",
        "os.chown(path, os.getuid(), -1)",
        "os.utime(path, (0, 0))",
        pytest.param(
            "os.setxattr(path, 'user.note', b'x')",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="Linux only"),
        ),
    ],
)
def test_nothing_outside_scratch_changes(server, answers, change):
    before = answers.stat()
    reply = server.ask(f"path = {str(answers)!r}; {change}")
    # Where scratch is a file system of its own, a move into it fails before any check.
    assert reply.get("error") == REFUSED or "cross-device" in reply["message"]
    assert answers.stat() == before
    assert os.listdir(answers.parent) == [answers.name]


def test_no_other_workers_scratch_can_be_used(server):
    earlier = Path(server.result("result = scratch"))
    server.hand_over(earlier)
    (earlier / "note").write_text("a classmate's")
    for action in ("open(f'{path}/note')", "os.listdir(path)", "open(f'{path}/new', 'w')"):
        assert server.error(f"path = {str(earlier)!r}; {action}") in (REFUSED, "FileNotFoundError")
    for above in (earlier.parent, earlier.parent.parent):
        assert server.error(f"open({str(above / 'new')!r}, 'w')") == REFUSED


def test_a_worker_holds_no_descriptor_of_the_sandboxs(server):
    """With the rules that all workers share, one could widen the next one's."""
    code = """
result = []
for descriptor in range(3, 1024):
    try:
        result.append([descriptor, os.fstat(descriptor).st_mode])
    except OSError:
        pass
"""
    assert server.result(code) == []


@pytest.mark.parametrize("kind", ["SOCK_STREAM", "SOCK_DGRAM"])
@pytest.mark.parametrize("family", ["AF_INET", "AF_UNIX"])
def test_there_is_no_network(server, family, kind):
    with socket.socket(getattr(socket, family), getattr(socket, kind)) as listener:
        if family == "AF_INET":
            listener.bind(("127.0.0.1", 0))
        else:
            listener.bind(str(server.new_folder() / "socket"))
            server.hand_over(listener.getsockname())
        if kind == "SOCK_STREAM":
            listener.listen()
        code = f"from socket import *; socket({family}, {kind}).connect({listener.getsockname()!r})"
        assert server.error(code) == REFUSED


def test_a_socket_pair_reaches_no_other_socket(server):
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        path = str(server.new_folder() / "socket")
        listener.bind(path)
        server.hand_over(path)
        code = f"from socket import *; socketpair(AF_UNIX, SOCK_DGRAM)[0].sendto(b'x', {path!r})"
        assert server.error(code) == REFUSED


@pytest.mark.parametrize(
    "start",
    [
        "os.fork() or os._exit(0)",
        "import subprocess; subprocess.run(['true'])",
        "os.posix_spawn('/usr/bin/true', ['true'], {})",
        "os.execv('/usr/bin/true', ['true'])",
        "import multiprocessing as m; m.get_context('spawn').Process().start()",
    ],
)
def test_no_process_starts(server, start):
    assert server.error(start) == REFUSED


@pytest.mark.skipif(sys.platform != "linux", reason="Linux only")
@pytest.mark.parametrize(
    "action",
    [
        "os.kill(other, 15)",
        "os.kill(os.getppid(), 0)",
        "os.setpriority(os.PRIO_PROCESS, other, 19)",
        "import resource; resource.prlimit(other, resource.RLIMIT_CORE, (0, 0))",
        "open(f'/proc/{other}/environ')",
        "open(f'/proc/{other}/cmdline')",
    ],
)
def test_other_processes_are_out_of_reach(server, bystander, action):
    assert server.error(f"other = {bystander.pid}; {action}") == REFUSED


def test_a_worker_can_signal_itself(server):
    code = """
import signal, threading
result = []
signal.signal(signal.SIGUSR1, lambda *_: result.append(1))
os.kill(os.getpid(), signal.SIGUSR1)
os.killpg(0, signal.SIGUSR1)
os.killpg(os.getpid(), signal.SIGUSR1)
signal.pthread_kill(threading.get_ident(), signal.SIGUSR1)
"""
    assert server.result(code) == [1] * 4


@pytest.mark.parametrize(
    ("protection", "call"),
    [
        ("files", "libc.open(path, os.O_RDONLY)"),
        ("files", "libc.chmod(path, 0o777)"),
        ("network", "libc.socket(2, 1, 0)"),
        ("processes", "libc.fork() or os._exit(0)"),
        ("processes", "libc.memfd_create(b'memory', 0)"),
        ("signals", "libc.kill(other, 15)"),
        ("signals", "libc.ptrace(0x4206, other, 0, 0)"),
        ("signals", "libc.fcntl(os.pipe()[0], 8, other)"),
        ("signals", "libc.prctl(1, 0, 0, 0, 0)"),
    ],
)
def test_reported_protections_bind_native_code(server, answers, bystander, protection, call):
    server.require(protection)
    code = f"{LIBC}path, other = {bytes(answers)!r}, {bystander.pid}\nresult = {call}"
    assert server.result(code) == -1


def test_no_capability_is_left(server):
    server.require("processes")
    code = f"""{LIBC}import struct
sets = ctypes.create_string_buffer(b"x" * 24, 24)
libc.capget(struct.pack("Ii", 0x20080522, 0), sets)
result = sum(sets.raw)
"""
    assert server.result(code) == 0


def test_memory_is_counted_from_confinement_and_threads_take_little(server):
    server.require("memory")
    code = """
import numpy as np
from concurrent.futures import ThreadPoolExecutor
ThreadPoolExecutor().submit(bytearray, 10_000).result()
result = np.empty({} * 2**20, np.uint8).nbytes >> 20
"""
    assert server.result(code.format(100)) == 100
    assert server.error(code.format(130)).endswith("MemoryError")
    assert server.error("import mmap; mmap.mmap(-1, 130 * 2**20)") == "OSError"


def test_anonymous_shared_memory_is_refused(server):
    server.require("processes")
    assert server.error("import mmap; mmap.mmap(-1, 4096)") == "OSError"


def test_limits_cannot_be_raised(server):
    code = "from resource import *; setrlimit(RLIMIT_FSIZE, (RLIM_INFINITY, RLIM_INFINITY))"
    assert server.error(code) in (REFUSED, "ValueError")
    assert server.result("from resource import *; result = getrlimit(RLIMIT_CORE)") == [0, 0]


def test_file_size_is_limited(server):
    code = "with open('big', 'wb') as file: result = file.write(bytes({}))"
    assert server.result(code.format(2**20)) == 2**20
    assert "too large" in server.ask(code.format(2**21))["message"]


@pytest.mark.parametrize(("files", "size"), [(5, 2**20), (2000, 0)])
def test_many_files_cannot_fill_the_disk(server, files, size):
    server.require("disk")
    code = (
        f"for n in range({files}): os.write(f := os.open(str(n), 65), bytes({size})); os.close(f)"
    )
    assert "No space" in server.ask(code)["message"]
    scratches = Path(server.result("result = scratch")).parent
    assert list(scratches.glob("*/[0-9]*")) == []


def test_cpu_time_has_a_backstop():
    with serving("portable", packages=[]) as server:
        assert server.ask("while True: pass", cpu_seconds=0.1)["message"] == -signal.SIGXCPU


@pytest.mark.parametrize("where", ["kernel", "unprivileged"])
def test_a_worker_dies_with_its_server(where):
    with serving(where, packages=[]) as server:
        code = "import time; print('{}', flush=True); time.sleep(20); print('alive', flush=True)"
        server.ask(code)
        server.process.kill()
        assert server.process.stdout.read() == ""


def test_an_unprivileged_worker_has_a_bounded_number_of_threads():
    with serving("unprivileged", packages=[]) as server:
        server.require("disk")
        code = """
import threading
threading.stack_size(2**16)
for _ in range(600):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
"""
        if tuple(map(int, os.uname().release.split(".")[:2])) < (5, 14):
            pytest.skip("threads are not counted by namespace")
        assert "can't start new thread" in server.ask(code)["message"]
