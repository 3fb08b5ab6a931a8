"""One site for all these tests: the stock course, and an instructor's own assignment."""

import shutil
from dataclasses import replace

import pytest

from layerlab.authoring.release.web import release_as_built
from layerlab.catalog import assignment_names, bundled_template, public_pack
from layerlab.formats import given
from layerlab.formats.pack import seal
from tests.web.browsing import Host, chromium, new_visitor

TOOLS = "def positive_part(x):\n    return x * (x > 0)\n"
RULES = "from layerlab.kinds.common.closeness import close as agrees\n"
HANDOUT = "# Our own\n\nOne task.\n\n## `ReLU`\n\nUse `course_tools`.\n"


def write(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content if isinstance(content, bytes) else content.encode())


def own_assignment():
    """It has a module for students, and is judged by a plug-in."""
    relu = public_pack("mlp").task("ReLU")
    for check in (check for case in relu.cases for check in case.checks):
        check.rule = check.rule.replace("values.close", "our_checks.agrees")
    pack = replace(
        public_pack("mlp"),
        assignment="ours",
        title="Our <own>",
        order=99,
        tasks=[relu],
        stages=[],
        limits={"cpu_seconds": 2, "memory_mb": 300},
        modules={"ours": ["ReLU"]},
        plug_ins={"our_checks": "our-checks"},
        given={"course_tools": given.digest(TOOLS)},
    )
    return given.beside_packs({"course_tools": TOOLS}, "packs/") | {
        "packs/ours.pack": seal(pack).data,
        "handouts/ours/README.md": HANDOUT,
        "solution/ours.py": "class ReLU:\n    pass\n",
        "course_tools.py": TOOLS,
    }


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """The folder of the site, which lies below the top of its host."""
    if not (shutil.which("npm") and shutil.which("chromium")):
        pytest.skip("npm and chromium are needed")
    root = tmp_path_factory.mktemp("web")
    built = shutil.copytree(bundled_template(), root / "built")
    impatient = replace(public_pack("mlp"), limits={"memory_mb": 300})
    impatient.task("ReLU").cpu_seconds = 2
    write(built, own_assignment() | {"packs/mlp.pack": seal(impatient).data})
    info = "our_checks-1.dist-info"
    plug_in = {
        "our_checks/__init__.py": "",
        "our_checks/rules.py": RULES,
        f"{info}/top_level.txt": "our_checks\nsolution\nassignments\n",
        f"{info}/METADATA": "Metadata-Version: 2.1\nName: our-checks\nVersion: 1\n",
        f"{info}/entry_points.txt": "[layerlab.kinds]\nour_checks = our_checks\n",
    }
    write(root / "installed", plug_in)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(root / "installed")
        release_as_built(built, root / "host/a/course", assignment_names(built))
    return root / "host/a/course"


@pytest.fixture(scope="module")
def url(site):
    with Host(site.parents[1]) as host:
        yield f"{host.url}/a/course/"


@pytest.fixture(scope="module")
def browser(site):
    with chromium() as launched:
        yield launched


@pytest.fixture
def visitor(browser):
    with new_visitor(browser) as context:
        yield context
