"""The process that does the page's work. Compiled code cannot be interrupted, but a process can be ended."""

import multiprocessing
import os
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from rsquared.engine.passes.progress import show_progress_with
from rsquared.wording import keeping_marks

Event = dict[str, Any]  # for the page, as JSON; its keys say what it holds

_PULSE = 0.1  # seconds between events, empty if need be: only by writing can a server tell that the page has left
_GRACE = 1.0  # seconds in which unwanted work may end by itself, which is quicker than starting a new process
_STOP = _IDLE = None  # to the process, and from it
_DIED = "The work ended suddenly, perhaps for want of memory. Try fewer columns, or close other programs."


class Job(NamedTuple):
    folder: Path  # to work in
    files: dict[str, str]  # the name there of each file's key
    form: dict[str, list[str]]

    def text(self, name: str) -> str:
        return self.form.get(name, [""])[0]


class Worker:
    """Runs one job at a time, in a process that has its libraries loaded before it is needed."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._is_ready, self._is_closed = folder, False, False
        self._turn, self._changing = threading.Lock(), threading.Lock()
        self._start()

    def run(self, job: Job) -> Iterator[Event]:
        """Yield the job's events. If the caller leaves before the last, the work is stopped."""
        while not self._turn.acquire(timeout=_PULSE):
            yield {}
        try:
            if not self._process.is_alive():
                self._restart()
            if not self._is_ready:
                yield from self._until_idle()
                self._is_ready = True
            self._pipe.send(job)
            try:
                yield from self._until_idle()
            except GeneratorExit:
                self._stop_job()
                raise
        except (EOFError, OSError):
            self._restart()
            yield {"error": _DIED, "cause": "answer"}
        finally:
            self._turn.release()

    def close(self) -> None:
        self._is_closed = True
        self._restart()

    def _until_idle(self) -> Iterator[Event]:
        while (event := self._pipe.recv() if self._pipe.poll(_PULSE) else {}) is not _IDLE:
            yield event

    def _stop_job(self) -> None:
        deadline = time.monotonic() + _GRACE
        with suppress(EOFError, OSError):
            self._pipe.send(_STOP)
            if all(time.monotonic() < deadline for _ in self._until_idle()):
                return
        self._restart()

    def _restart(self) -> None:
        with self._changing:
            self._process.kill()
            self._process.join()
            if not self._is_closed:
                self._start()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")  # a fork can hang once polars has run
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_work, name="rsquared worker", args=(theirs, self._folder), daemon=True)
        self._process.start()
        self._is_ready = False
        theirs.close()


def _work(pipe: Connection, folder: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server answers Ctrl-C, and ends this process
    threading.Thread(target=_end_with_server, args=[folder], daemon=True).start()
    tempfile.tempdir = str(folder)  # so that being ended leaves no copy of the data behind
    from rsquared.web.answers import events_of, warm_up

    sender = _Sender(pipe)
    with keeping_marks(), suppress(EOFError, ConnectionError):
        warm_up(folder)
        show_progress_with(sender.progress)
        while True:
            sender.send(_IDLE)
            while (job := pipe.recv()) is _STOP:  # it came after its job had ended
                pass
            os.chdir(job.folder)
            for event in events_of(job):
                sender.send(event)
                if pipe.poll():
                    break


def _end_with_server(folder: Path) -> None:
    """If the server is killed outright, delete the uploads in its place, and go too."""
    if server := multiprocessing.parent_process():
        server.join()
        shutil.rmtree(folder, ignore_errors=True)
        os._exit(1)


class _Sender:
    """Sends events from any thread."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe, self._sending, self._outermost = pipe, threading.Lock(), threading.Lock()
        self._last_report = 0.0

    def send(self, event: Event | None) -> None:
        with self._sending:
            self._pipe.send(event)

    @contextmanager
    def progress(self, label: str, total: float) -> Iterator[Callable[[float], None]]:
        """Report a task, unless it is part of one that is being reported."""

        def report(done: float) -> None:
            if total and time.monotonic() - self._last_report > _PULSE:
                self._last_report = time.monotonic()
                self.send({"task": label, "done": float(done / total)})

        if not self._outermost.acquire(blocking=False):
            yield lambda done: None
            return
        try:
            began = time.monotonic()
            report(0)
            yield report
            if self._last_report >= began:
                self.send({"task": ""})
        finally:
            self._outermost.release()
