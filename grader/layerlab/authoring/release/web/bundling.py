"""From TypeScript and CSS to what a browser loads, with esbuild."""

import json
import shutil
from pathlib import Path

from layerlab.authoring.release.web.fetching import run
from layerlab.authoring.release.web.folder import ASSETS, Site

_ENTRIES = {
    "home": "scripts/home.ts",
    "lesson": "scripts/lesson.ts",
    "worker": "scripts/workers/python.ts",
    "site": "styles/site.css",
}


def add_scripts_and_styles(site: Site, project: Path) -> None:
    lock = json.loads((project / "node_modules/pyodide/pyodide-lock.json").read_bytes())
    no_packages = json.dumps({"info": lock["info"], "packages": {}})
    options = {
        "entryPoints": _ENTRIES,
        "format": "esm",
        "loader": {".woff2": "file"},
        "external": ["node:*", "ws"],  # Pyodide imports these only outside a browser.
        "define": {"PYODIDE_LOCK": json.dumps(no_packages)},
    }
    for name, content in _bundle(project, options).items():
        if name.endswith(".woff2"):  # The styles already know it by a name with a digest.
            site.files[ASSETS + name] = content
        else:
            site.add_asset(name, content)


def service_worker(project: Path, contents: str) -> bytes:
    options = {"entryPoints": ["scripts/workers/offline.ts"], "define": {"RELEASE": contents}}
    return _bundle(project, options)["offline.js"]


def _bundle(project: Path, options: dict) -> dict[str, bytes]:
    output = project / "bundled"
    shutil.rmtree(output, ignore_errors=True)
    common = {"bundle": True, "minify": True, "target": "es2022", "outdir": output.name}
    (project / "options.json").write_text(json.dumps(options | common), "utf-8")
    script = "require('esbuild').buildSync(require('./options.json'))"
    run(["node", "--input-type=commonjs", "--eval", script], project, "esbuild failed")
    return {path.name: path.read_bytes() for path in sorted(output.iterdir())}
