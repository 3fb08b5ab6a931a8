"""The course as a static site, which checks a student's work in their own browser."""

import gzip
import json
import tempfile
from pathlib import Path

from layerlab.authoring import template
from layerlab.authoring.course import Course
from layerlab.authoring.release.web import archives, bundling, fetching, licences
from layerlab.authoring.release.web.assignments import read_assignment
from layerlab.authoring.release.web.folder import Site, check_destination
from layerlab.authoring.release.web.packages import packages_for
from layerlab.authoring.release.web.pages import add_pages
from layerlab.catalog import public_pack
from layerlab.errors import LayerlabError


def release(course: Course, directory: Path, names: list[str]) -> list[str]:
    check_destination(directory)
    template.build(course, names)
    return release_as_built(course.template, directory, names)


def release_as_built(built: Path, directory: Path, names: list[str]) -> list[str]:
    """The site is made from what students receive, `built`, and so can hold nothing more."""
    check_destination(directory)
    for name in names:
        if not (built / "packs" / f"{name}.pack").is_file():
            raise LayerlabError(f"{name} is not built yet. Run: layerlab build")
    packs = sorted((public_pack(name, built) for name in names), key=lambda pack: pack.order)
    for pack in packs:
        if pack.hidden:
            raise LayerlabError(f"{built} holds a hidden pack for {pack.assignment}. Build again.")
    packages = packages_for(packs)
    assignments = [read_assignment(pack, built, packages.lacking(pack)) for pack in packs]
    site = Site()
    with tempfile.TemporaryDirectory(prefix="layerlab-web-") as scratch:
        project = fetching.npm_project(Path(scratch))
        numpy = fetching.numpy_wheel()
        pyodide = project / "node_modules/pyodide"
        interpreter = (pyodide / "pyodide.asm.wasm").read_bytes()
        # With the suffix .gz, some hosts would have the browser unpack it first.
        site.add_asset("interpreter.bin", gzip.compress(interpreter, 6, mtime=0))
        site.add_asset("glue.js", (pyodide / "pyodide.asm.mjs").read_bytes())
        site.add_asset("library.zip", (pyodide / "python_stdlib.zip").read_bytes())
        site.add_asset("numpy.zip", archives.numpy(numpy))
        site.add_asset("course.zip", archives.course(built, packs, packages))
        site.add_asset("data.zip", archives.data())
        bundling.add_scripts_and_styles(site, project)
        add_pages(site, assignments, licences.gather(project, numpy, packages))
        site.files["offline.js"] = bundling.service_worker(project, json.dumps(site.contents()))
    site.write(directory)
    megabytes = sum(map(len, site.files.values())) / 1e6
    at_home = [
        f"{one.name} needs {', '.join(one.lacks)}, so its page says how to check it at home."
        for one in assignments
        if one.lacks
    ]
    return [
        f"Wrote the site to {directory} ({megabytes:.1f} MB). It holds nothing hidden.",
        *at_home,
        "Put it on any file host, or try it with:",
        f"  python -m http.server --bind 127.0.0.1 --directory {directory}",
    ]
