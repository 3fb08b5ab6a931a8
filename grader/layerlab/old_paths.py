"""Import paths that users' programs, courses, workspaces and nbgrader settings already hold."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

_KINDS = (
    *("batches", "dropout", "function", "graph", "layer", "loss", "operation", "optimizer"),
    *("order", "samples", "schedule", "speed", "tape", "torch_function", "training"),
)
# Each old module, and the modules that now hold its names.
_MOVED: dict[str, tuple[str, ...]] = {
    "authoring.kinds": (),
    **{f"authoring.kinds.{kind}": (f"kinds.{kind}.declaration",) for kind in _KINDS},
    "authoring.kinds.autoencoder": ("kinds.training.declaration",),
    "authoring.kinds.base": ("kinds.common.declaration",),
    "authoring.kinds.blocks": ("kinds.training.declaration",),
    "authoring.kinds.operation": ("kinds.operation.declaration", "kinds.dropout.declaration"),
    "authoring.kinds.tape": ("kinds.tape.declaration", "kinds.training.declaration"),
    "authoring.recipes": ("kinds.common.recipes",),
    "authoring.stubs": ("formats.stubs",),
    "authoring.values": ("kinds.common.values",),
    "frontends": (),
    "frontends.pytests": ("student.pytests",),
    "limits": ("formats.limits",),
    "release": (),
    "release.nbgrader_plugin": ("authoring.release.nbgrader_plugin",),
    "submission": ("formats.submission",),
}


class OldPaths:
    """An import hook that serves each old module with the names from its new places."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, inner = name.partition(".")
        if package != "layerlab" or inner not in _MOVED:
            return None
        return ModuleSpec(name, self, is_package=not _MOVED[inner])  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        for place in _MOVED[module.__name__.partition(".")[2]]:
            names = vars(import_module(f"layerlab.{place}"))
            vars(module).update({k: v for k, v in names.items() if not k.startswith("_")})


def serve() -> None:
    sys.meta_path.append(OldPaths())
