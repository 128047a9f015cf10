"""Reading files, against polars told what they hold. There is no target: this shows what the checks cost."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import rsquared as rs
from benchmarks.race import Race
from rsquared.engine.passes.workers import on_threads
from rsquared.sources.opening import open_source


def sums(path):
    """Of every column, as the engine reads them."""
    source = open_source(path)
    dataset = source.select(source.names, on_threads)

    def add(partition):
        return np.sum([[batch[name].sum() for name in source.names] for batch in partition.batches()], axis=0)

    return np.sum(list(on_threads(add, dataset.partitions)), axis=0)


def races():
    random = np.random.default_rng(0)
    tall = pl.DataFrame(random.normal(size=(10**6, 21)).round(6))
    wide = pl.DataFrame(random.uniform(10, 500, size=(5000, 3000)).round(2))
    with tempfile.TemporaryDirectory() as folder:
        csv, german, prices, parquet = (Path(folder, name) for name in ("a.csv", "b.csv", "c.csv", "d.parquet"))
        tall.write_csv(csv)
        tall.write_csv(german, separator=";", decimal_comma=True)
        wide.write_csv(prices)
        pl.concat([tall] * 5).write_parquet(parquet)
        yield Race(
            "Read a CSV, 10⁶ × 21", "polars `read_csv`", None, lambda: sums(csv), lambda: pl.read_csv(csv).sum().row(0)
        )
        yield Race(
            "The same with decimal commas",
            "polars `read_csv`",
            None,
            lambda: sums(german),
            lambda: pl.read_csv(german, separator=";", decimal_comma=True).sum().row(0),
        )
        yield Race(
            "`read`, 5,000 × 3,000 CSV",
            "polars `read_csv`",
            None,
            lambda: rs.read(prices).row(-1),
            lambda: pl.read_csv(prices).row(-1),
        )
        totalled = Path(folder, "e.csv")
        totalled.write_text(f"{csv.read_text()}Total,{tall[:, 1:].sum().write_csv(include_header=False)}")
        yield Race(
            '`fit`, 10⁶ × 21 CSV with a "Total" row',
            "the same without it",
            None,
            lambda: rs.fit("column_20", totalled).r2,
            lambda: rs.fit("column_20", csv).r2,
        )
        yield Race(
            "One pass over Parquet, 5·10⁶ × 21",
            "polars scan and sum",
            None,
            lambda: sums(parquet),
            lambda: pl.scan_parquet(parquet).sum().collect().row(0),
        )
