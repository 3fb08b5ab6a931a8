"""Gradescope: a folder for each submission, and submission_metadata.yml to say whose it is."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import IO, Any

from layerlab.classroom.handins import Handin, Identity, identity
from layerlab.classroom.platforms.times import iso_time
from layerlab.classroom.stores import Entry, Store, Unreadable
from layerlab.errors import LayerlabError

METADATA = "submission_metadata.yml"


def count_fitting(entries: list[Entry]) -> int:
    names = [entry.name for entry in entries]
    folders = sum(bool(re.fullmatch(r"submission_\d+(\.zip)?", name)) for name in names)
    return 1 + folders if METADATA in names else 0


def read(store: Store, entries: list[Entry]) -> tuple[list[Handin], list[Entry]]:
    metadata = next((entry for entry in entries if entry.name == METADATA), None)
    if metadata is None:
        return [], entries
    unclaimed = {entry.name: entry for entry in entries if entry != metadata}
    handins = []
    for key, record in _records(store, metadata):
        if people := _submitters(record):
            entry = unclaimed.pop(key, None) or unclaimed.pop(f"{key}.zip", None)
            parts = [(entry, "" if entry.is_folder else entry.name)] if entry else []
            problem = None if entry else f"{METADATA} lists {key}, but the download lacks it."
            handins.append(Handin(people, parts, problem=problem))
    return _latest(handins), list(unclaimed.values())


def _submitters(record: Any) -> list[Identity]:
    people = []
    listed = record.get(":submitters") if isinstance(record, dict) else None
    for person in listed if isinstance(listed, list) else []:
        name, sid, email = (_text(person, key) for key in (":name", ":sid", ":email"))
        if raw_id := sid or email or name:
            time = iso_time(_text(record, ":created_at"))
            people.append(
                identity("gradescope", raw_id, name, email=email, sid=sid, submitted_at=time)
            )
    return people


def _text(mapping: Any, key: str) -> str:
    value = mapping.get(key) if isinstance(mapping, dict) else None
    if isinstance(value, dict):  # Ruby writes some times as an object.
        value = value.get("utc")
    return value.strip() if isinstance(value, str) else ""


def _latest(handins: list[Handin]) -> list[Handin]:
    """Leave each person in their latest submission only."""

    def time(handin: Handin) -> datetime:
        moment = datetime.fromisoformat(handin.identities[0].get("submitted_at", "0002-01-01"))
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)

    seen: set[str] = set()
    for handin in sorted(handins, key=time)[::-1]:
        # A name alone does not tell namesakes apart, so such people are never merged.
        keys = [person.get("email") or person.get("sid") for person in handin.identities]
        pairs = zip(handin.identities, keys, strict=True)
        handin.identities = [person for person, key in pairs if key not in seen]
        seen.update(key for key in keys if key)
    return [handin for handin in handins if handin.identities]


def _records(store: Store, metadata: Entry) -> Iterator[tuple[str, Any]]:
    """One record at a time: with each student's history, the file can be very large."""
    try:
        with store.open(metadata) as stream:
            yield from _top_level_items(stream)
    except OSError as error:
        raise Unreadable(error) from None
    except Unreadable:
        raise
    except Exception:  # Of the YAML parser or the zip's decoder, in many unrelated types.
        raise LayerlabError(
            f"{METADATA} is damaged, so it is unknown whose each submission is. Export again."
        ) from None


def _top_level_items(stream: IO[bytes]) -> Iterator[tuple[str, Any]]:
    """Every scalar stays text, since YAML would read the student id 0123 as the number 83."""
    import base64

    import yaml

    events = yaml.parse(stream, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    anchors: dict[str, Any] = {}

    def items() -> Iterator[Any]:
        for event in events:
            if isinstance(event, yaml.CollectionEndEvent):
                return
            yield build(event)

    def build(event: Any) -> Any:
        value: Any
        if isinstance(event, yaml.AliasEvent):
            return anchors.get(event.anchor or "")
        if isinstance(event, yaml.ScalarEvent):
            value = event.value
            if (event.tag or "").endswith("binary"):
                value = base64.b64decode(value).decode("utf-8", "replace")
            elif not event.style and re.fullmatch("~|null", value):
                value = ""
        elif isinstance(event, yaml.SequenceStartEvent):
            value = list(items())
        else:
            value = dict(pairs())
        if event.anchor:
            anchors[event.anchor] = value
        return value

    def pairs() -> Iterator[tuple[str, Any]]:
        flat = items()
        for key in flat:
            yield key if isinstance(key, str) else "", next(flat, None)

    root = next((event for event in events if isinstance(event, yaml.NodeEvent)), None)
    if not isinstance(root, yaml.MappingStartEvent):
        raise ValueError("not a mapping")
    yield from pairs()
