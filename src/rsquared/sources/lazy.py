"""Tables that another library computes on demand: a polars LazyFrame, an Arrow dataset or a Dask DataFrame."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from rsquared.errors import ReadError
from rsquared.sources.columns.stored import RawColumn, library_of, stored
from rsquared.sources.files.columnar import batch_of, batches_of, slices_of
from rsquared.sources.files.paths import failing_as
from rsquared.sources.memory import frame_of
from rsquared.sources.segments import HEAD, ColumnRequest, RawBatch, RawTable

_QUERY, _DASK = "the LazyFrame", "the Dask DataFrame"


def lazy_table(data: Any) -> RawTable:
    if library_of(data) == "pyarrow":
        data = pl.scan_pyarrow_dataset(data)
    return _query_table(data) if library_of(data) == "polars" else _dask_table(data)


def _computing(label: str) -> Any:
    return failing_as(lambda reason: ReadError(f"Cannot compute {label}: {reason}"))


@dataclass(frozen=True)
class _Query:
    """Some of a query's rows, or with no `size` all of them, as a stream."""

    query: Any
    start: int = 0
    size: int | None = None

    def batches(self, request: ColumnRequest) -> Iterator[RawBatch]:
        with _computing(_QUERY):
            if self.size is not None:
                yield from batches_of(self.query, self.start, self.size, request.names, {})
                return
            query = self.query.select(pl.selectors.by_name(request.names) if request.names else pl.first())
            yield from map(batch_of, query.collect_batches(chunk_size=100_000))

    def locate(self, row: int) -> str:
        return f"row {self.start + row + 1}"


def _query_table(query: Any) -> RawTable:
    def head() -> Mapping[str, RawColumn]:
        with _computing(_QUERY):
            return batch_of(query.head(HEAD).collect()).columns

    with _computing(_QUERY):
        schema, plan = query.collect_schema(), query.explain()
        segments = [_Query(query)]
        # Only a bare scan can start in the middle without working out all that comes before.
        if plan.startswith(("Parquet SCAN", "Ipc SCAN")) and "SELECTION" not in plan:
            size = query.select(pl.len()).collect().item()
            segments = [_Query(query, *span) for span in slices_of(size)]
    return RawTable(_QUERY, _QUERY, schema.names(), head, segments, schema=schema)


@dataclass(frozen=True)
class _DaskPartition:
    delayed: Any
    number: int
    size = None

    def batches(self, request: ColumnRequest) -> Iterator[RawBatch]:
        frame = frame_of(self.computed())
        yield RawBatch(frame.checked_size(), {name: stored(frame.columns[name]) for name in request.names})

    def computed(self) -> Any:
        from distributed import futures_of, worker_client
        from distributed.worker import thread_state

        if not futures_of(self.delayed):
            return self.delayed.compute(scheduler="synchronous")
        if not hasattr(thread_state, "execution_state"):
            return self.delayed.compute()
        with worker_client() as client:  # the frame was persisted, so its rows are with the workers
            return client.compute(self.delayed).result()

    def locate(self, row: int) -> str:
        return f"row {row + 1} of partition {self.number}"


def _dask_table(data: Any) -> RawTable:
    from dask.delayed import Delayed
    from dask.optimization import cull

    parts = data.to_delayed()
    graph = dict(parts[0].dask)
    # A shuffle, as after merge() or set_index(), needs a scheduler, and may order its rows anew each time it runs.
    if any(re.search("shuffle|p2p", str(key)) for key in graph):
        with _computing(_DASK):
            parts = data.persist().to_delayed()
        graph = dict(parts[0].dask)
    # Each partition carries only the tasks that it needs.
    segments = [_DaskPartition(Delayed(part.key, cull(graph, [part.key])[0]), i) for i, part in enumerate(parts)]

    def head() -> Mapping[str, RawColumn]:
        for segment in segments:
            if len(rows := segment.computed()):
                break
        return {name: stored(column) for name, column in frame_of(rows.head(HEAD)).columns.items()}

    return RawTable(_DASK, _DASK, list(frame_of(data._meta).columns), head, segments)
