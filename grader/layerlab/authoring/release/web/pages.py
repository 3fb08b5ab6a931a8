"""The site's HTML."""

from dataclasses import asdict, dataclass
from itertools import pairwise, product
from typing import Any

from layerlab.authoring.release.web.assignments import Assignment
from layerlab.authoring.release.web.folder import Site
from layerlab.authoring.release.web.licences import Licence
from layerlab.grading.views.pages import render
from layerlab.student.lessons import lesson_style

_WORKER_PARTS = ("worker.js", "glue.js", "interpreter.bin", "library.zip")
_ARCHIVES = ("numpy.zip", "course.zip", "data.zip")


@dataclass
class Network:
    """The course drawn as one: a layer for each assignment, with a node for each task."""

    layers: list[list[tuple[int, int]]]
    edges: list[str]
    """An SVG path from each layer to the next."""
    radius: float
    width: int = 600
    height: int = 400


def add_pages(site: Site, course: list[Assignment], licences: list[Licence]) -> None:
    def add(path: str, template: str, **values: Any) -> None:
        root = "../" * path.count("/")
        site.files[path] = render(template, root=root, asset=site.assets, **values).encode()

    site.add_asset("icon.svg", render("site_icon.svg").encode())
    site.add_asset("lesson.css", lesson_style().encode())
    runtime = {
        name.partition(".")[0]: {"url": path, "size": len(site.files[path])}
        for name, path in site.assets.items()
        if name in (*_WORKER_PARTS, *_ARCHIVES)
    }
    for assignment, following in zip(course, [*course[1:], None], strict=True):
        data = {
            "name": assignment.name,
            "steps": [asdict(step) for step in assignment.steps],
            "files": [asdict(file) for file in assignment.files],
            "runtime": runtime,
        }
        page = assignment.page
        add(page, "site_lesson.html", assignment=assignment, following=following, data=data)
    add("licences.html", "site_licences.html", licences=licences)
    add("index.html", "site_home.html", course=course, network=_network(course))


def _network(course: list[Assignment]) -> Network:
    sizes = [len(assignment.tasks) for assignment in course]
    across, down = Network.width / len(sizes), min(44, Network.height / max(sizes))
    layers = [
        [
            (round(across * (column + 0.5)), round(Network.height / 2 + down * (row - (n - 1) / 2)))
            for row in range(n)
        ]
        for column, n in enumerate(sizes)
    ]
    edges = [
        "".join(f"M{x} {y} {next_x} {next_y}" for (x, y), (next_x, next_y) in product(*pair))
        for pair in pairwise(layers)
    ]
    return Network(layers, edges, round(min(across, down) / 4.4, 1))
