"""The pack file: safetensors, with the compressed manifest as one more array."""

import hashlib
import json
import zlib
from dataclasses import astuple, fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from layerlab.errors import LayerlabError
from layerlab.formats import codec, given, tensors
from layerlab.formats.pack.draws import Draw
from layerlab.formats.pack.model import Case, Check, KnownMistake, Pack, Question, Task

FORMAT = 2

# What format 1 called the drivers and the rules that have since been folded into others.
_OLD_DRIVERS = {
    "autoencoder": ("training", {}),
    "blocks": ("training", {}),
    "tape_training": ("training", {}),
    "dropout_operation": ("dropout", {"operation": True}),
}
_OLD_RULES = {
    "calls.callback": "schedule.callback",
    "calls.once": "graph.once",
    "orders.refused": "order.refused",
    "orders.topological": "order.topological",
}


def as_tree(value: Any) -> Any:
    """A pack, or a part of one, as plain data."""
    if isinstance(value, list):
        return [as_tree(item) for item in value]
    if not is_dataclass(value):
        return value
    unstored = ("given_sources", "draws", "digest", "data")
    names = [item.name for item in fields(value) if item.name not in unstored]
    return {name: as_tree(getattr(value, name)) for name in names}


def seal(pack: Pack) -> Pack:
    """The pack as it will be read back, with its `data` and `digest`."""
    text, arrays = codec.split(as_tree(pack), share=True)
    drawn = _take_out_drawn(pack, arrays)
    arrays["manifest"] = np.frombuffer(zlib.compress(text, 9), np.uint8)
    if drawn:
        arrays["drawn"] = np.frombuffer(zlib.compress(json.dumps(drawn).encode(), 9), np.uint8)
    stamp = json.dumps({"format": FORMAT, "sha256": _checksum(arrays)})
    sealed = pack_from_bytes(tensors.save(arrays, {"layerlab-pack": stamp}))
    sealed.given_sources = pack.given_sources
    return sealed


def _take_out_drawn(pack: Pack, arrays: dict[str, codec.Array]) -> dict[str, tuple[Any, ...]]:
    """Remove the arrays that a seed gives, and return each one's draw under its key."""
    cases = [case for task in (*pack.tasks, *pack.stages) for case in task.cases]
    draws = {(d.shape, d.values().tobytes()): d for case in cases for d in case.draws}
    found = {key: draws.get((array.shape, array.tobytes())) for key, array in arrays.items()}
    drawn = {key: astuple(draw) for key, draw in found.items() if draw}
    for key in drawn:
        del arrays[key]
    return drawn


def read_pack(path: Path) -> Pack:
    try:
        pack = pack_from_bytes(Path(path).read_bytes(), str(path))
    except OSError as error:
        raise LayerlabError(f"Cannot read the pack {path}: {error.strerror}.") from None
    given.look_in(Path(path).parent, pack)
    return pack


def pack_from_bytes(data: bytes, name: str = "The pack") -> Pack:
    try:
        header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
        stamp = json.loads(header["__metadata__"]["layerlab-pack"])
        if stamp["format"] > FORMAT:
            raise LayerlabError(
                f"{name} has pack format {stamp['format']}, from a newer layerlab. "
                f"This one reads up to format {FORMAT}: upgrade it."
            )
        arrays = tensors.load(data)
        if _checksum(arrays) != stamp["sha256"]:
            raise ValueError("wrong checksum")
        if "drawn" in arrays:
            drawn = json.loads(zlib.decompress(arrays["drawn"].tobytes()))
            arrays |= {key: Draw(*draw).values() for key, draw in drawn.items()}
        for array in arrays.values():
            array.flags.writeable = False
        tree = codec.join(zlib.decompress(arrays["manifest"].tobytes()), arrays)
        tasks = [_task(task) for task in tree.pop("tasks")]
        stages = [_task(stage) for stage in tree.pop("stages", [])]
        tree["questions"] = [Question(**question) for question in tree.get("questions", [])]
        if stamp["format"] == 1:
            tree["switches"] = ["USE_FAST_CONVOLVE"]  # Every worker then kept this one off.
            for task in tasks:
                _upgrade_from_format_1(task)
        return Pack(**tree, tasks=tasks, stages=stages, digest=stamp["sha256"], data=data)
    except (ValueError, KeyError, TypeError, zlib.error):
        raise LayerlabError(f"{name} is damaged, or is not a layerlab pack.") from None


def _task(tree: dict[str, Any]) -> Task:
    cases = [
        Case(**case | {"checks": [Check(**check) for check in case["checks"]]})
        for case in tree.pop("cases")
    ]
    mistakes = [KnownMistake(**mistake) for mistake in tree.pop("mistakes")]
    return Task(**tree, cases=cases, mistakes=mistakes)


def _upgrade_from_format_1(task: Task) -> None:
    task.driver, options = _OLD_DRIVERS.get(task.driver, (task.driver, {}))
    task.options = {**task.options, **options, "values_only": True}
    for check in (check for case in task.cases for check in case.checks):
        check.rule = _OLD_RULES.get(check.rule, check.rule)


def _checksum(arrays: dict[str, codec.Array]) -> str:
    checksum = hashlib.sha256()
    for key, array in sorted(arrays.items()):
        checksum.update(f"{key}{array.dtype.str}{array.shape}".encode() + array.tobytes())
    return checksum.hexdigest()
