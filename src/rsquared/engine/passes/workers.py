"""Running a function over tasks on this machine's cores, with the results in order."""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import islice
from typing import Any

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_NAME = "rsquared"
_blas_limited = threading.Lock()


def on_threads(work: Callable[[Any], Any], tasks: Sequence[Any]) -> Iterator[Any]:
    # A worker that waited for other workers could wait for ever.
    if len(tasks) < 2 or CORES == 1 or threading.current_thread().name.startswith(_NAME):
        yield from map(work, tasks)
        return
    pool, started = _pool(os.getpid()), deque[Future[Any]]()
    with one_blas_thread():
        try:
            for future in ahead(lambda task: pool.submit(work, task), tasks, 2 * CORES, started):
                yield future.result()
        finally:
            wait([future for future in started if not future.cancel()])


def ahead(submit: Callable[[Any], Any], tasks: Iterable[Any], count: int, started: deque[Any]) -> Iterator[Any]:
    """Yield each task's future, in order. Only `count` are `started` at once, so that results cannot pile up."""
    waiting = iter(tasks)
    started.extend(map(submit, islice(waiting, count)))
    while started:
        yield started[0]
        started.popleft()
        started.extend(map(submit, islice(waiting, 1)))


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Keep BLAS to one thread within this block.

    On tall data, a block a thread is faster than BLAS's own threads, which also spin long after their work. The count
    may belong to the whole process, and only the thread that set it can restore it. So of calls that overlap, the first
    does both and the others leave it alone.
    """
    with ExitStack() as stack:
        if _blas_limited.acquire(blocking=False):
            stack.callback(_blas_limited.release)
            stack.enter_context(_blas("scipy.linalg" in sys.modules).limit(limits=1, user_api="blas"))
        yield


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Return this process's pool of threads, because a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(CORES, _NAME)


@cache
def _blas(has_scipy: bool) -> Any:
    """Find the libraries that are loaded now. scipy brings one of its own."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
