"""The life of one worker: load a submission, then run the tasks that the judge sends."""

import _thread
import os
import socket
import sys
from typing import Any

from layerlab.formats import codec
from layerlab.formats.limits import Limits
from layerlab.grading.sandbox.confinement import Sandbox
from layerlab.grading.worker.channel import Channel
from layerlab.grading.worker.console import Console
from layerlab.grading.worker.imports import OnlyAllowed
from layerlab.grading.worker.loader import Loader
from layerlab.grading.worker.shared import SharedState
from layerlab.grading.worker.statements import Statement
from layerlab.grading.worker.tasks import answer, do_job
from layerlab.grading.worker.watchdog import Watchdog
from layerlab.kinds.common.trial import Setting, seed_everything


def serve(connection: socket.socket, scratch: str, sandbox: Sandbox, limits: Limits) -> None:
    channel = Channel(connection)
    order = codec.loads(channel.receive())
    try:
        protections = sandbox.confine(scratch, order["lifetime_seconds"])
        worker = Worker(channel, order, OnlyAllowed(sandbox.importable), limits)
    except Exception as error:
        channel.send(codec.dumps({"event": "failed", "reason": f"{type(error).__name__}: {error}"}))
        return
    worker.send(event="ready", protections=protections)
    worker.load()
    while True:
        try:
            terms, request = codec.loads(channel.receive()), codec.loads(channel.receive())
        except EOFError:
            return
        if "job" in terms:
            worker.call(terms["job"], request, terms["cpu_seconds"])
        else:
            worker.run(request | terms)


class Worker:
    def __init__(
        self, channel: Channel, order: dict[str, Any], only: OnlyAllowed, limits: Limits
    ) -> None:
        self._channel = channel
        self._order = order
        self._sending = _thread.allocate_lock()
        self._console = Console(limits.output_characters)
        sys.meta_path.insert(0, only)
        self._loader = Loader(
            order["files"],
            only.allowed,
            self._console.overrides(),
            self._may_run,
            order["switches"],
        )
        self._sources = self._loader.sources
        self._watchdog = Watchdog(self._sources, self._interrupt, self._sending.locked)
        self._setting = Setting(
            sys.modules["interface"], self._loader.find, self._sources, self._progress
        )
        self._statement: dict[str, Any] = {}
        self._shared: SharedState | None = None

    def send(self, **message: Any) -> None:
        data = codec.dumps(message)
        with self._sending:
            self._channel.send(data)

    def load(self) -> None:
        self._console.attach()
        seed_everything(0)
        self._watchdog.allow(self._order["statement_seconds"])
        try:
            self._loader.load(self._order["own"])
        except MemoryError:
            sys.modules.clear()
            self._interrupt("stopped", fault={"kind": "memory"})
            os._exit(0)
        self._watchdog.rest()
        self._console.take()
        self._shared = SharedState(self._setting.interface)
        self.send(event="done", left_out=self._loader.left_out)

    def run(self, request: dict[str, Any]) -> None:
        self._console.attach()
        self._watchdog.allow(request["cpu_seconds"], request["call_limits"])
        reply = answer(request, self._setting)
        spoiled = self._shared is None or self._shared.has_changed()
        reply |= {"seconds": self._watchdog.rest(), "output": self._console.take()}
        self.send(event="done", spoiled=spoiled, **reply)

    def call(self, job: str, request: dict[str, Any], cpu_seconds: float) -> None:
        self._console.attach()
        self._watchdog.allow(cpu_seconds)
        reply = do_job(job, request, self._loader, self._setting)
        self._watchdog.rest()
        self._console.take()
        self.send(event="done", reply=reply)

    def _may_run(self, path: str, statement: Statement) -> bool:
        """Note which statement is next, so that the judge can leave it out if it never ends."""
        if [path, statement.line] in self._order["skip"]:
            return False
        if self._shared is None:
            self._watchdog.allow(self._order["statement_seconds"])
            self._statement = {"path": path, "line": statement.line, "defines": statement.defines}
            if self._order["announce"]:
                self.send(event="statement", **self._statement)
        return True

    def _progress(self, news: dict[str, Any]) -> None:
        self.send(event="progress", **news)

    def _interrupt(self, event: str, **message: Any) -> None:
        if self._shared is None and self._statement:
            self.send(event="statement", **self._statement)
        self.send(event=event, output=self._console.take() if event == "stopped" else "", **message)
