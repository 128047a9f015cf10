"""Many files, large files and lazy frames."""

import gc
import gzip
import io
import os
import pickle
import random
import tempfile

import cloudpickle
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from tables import in_small_pieces, selected, table_of, values_of

import rsquared as rs
from rsquared.sources import survey
from rsquared.sources.files import columnar, delimited, text
from rsquared.sources.opening import open_source

FRAME = pl.DataFrame({"x": np.arange(5000) / 8, "g": [f"level {i % 7}x" for i in range(5000)]})
TABLE = FRAME.to_dict(as_series=False)


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    in_small_pieces(monkeypatch, 10_000)
    monkeypatch.setattr(text, "_WINDOW", 1000)
    monkeypatch.setattr(columnar, "SLICE_ROWS", 1500)
    monkeypatch.setattr(survey, "KEPT_ROWS", 0)


def elsewhere(work, tasks):
    """A mapper that passes everything through pickles, as a cluster does."""
    return [
        pickle.loads(pickle.dumps(pickle.loads(cloudpickle.dumps(work))(pickle.loads(cloudpickle.dumps(task)))))
        for task in tasks
    ]


def written(path):
    if path.suffix == ".gz":
        path.write_bytes(gzip.compress(FRAME.write_csv().encode()))
    elif path.suffix == ".utf16":
        path.write_bytes(FRAME.write_csv().encode("utf-16"))
    else:
        getattr(FRAME, f"write_{path.suffix[1:]}")(path)
    return path


@pytest.mark.parametrize("ending", ["csv", "gz", "utf16", "parquet", "ipc", "ndjson"])
@pytest.mark.parametrize("mapper", [map, elsewhere])
def test_partitions_hold_places_not_data(tmp_path, ending, mapper):
    dataset = open_source(written(tmp_path / f"a.{ending}")).select(["x", "g"], mapper)
    pickles = [cloudpickle.dumps(partition) for partition in dataset.partitions]
    assert max(map(len, pickles)) < 4000
    sizes = [[batch.size for batch in pickle.loads(copy).batches()] for copy in pickles]
    assert list(map(sum, sizes)) == [partition.size for partition in dataset.partitions]
    assert sum(map(len, sizes)) > 3
    assert values_of(dataset) == TABLE
    assert not (dataset.in_memory and mapper is elsewhere)


def test_text_is_parsed_once_if_it_fits_and_again_if_not(tmp_path, monkeypatch):
    path = written(tmp_path / "a.csv")
    kept = selected(path)
    monkeypatch.setattr(survey, "KEPT_BYTES", 50_000)
    again = selected(path)
    assert (kept.in_memory, again.in_memory) == (True, False)
    assert values_of(again) == TABLE
    monkeypatch.delattr(delimited._Delimited, "batches")
    assert values_of(kept) == TABLE


@pytest.mark.parametrize("filtered_rows", [0, 10**6])
@pytest.mark.parametrize("dtype", [pl.Float64, pl.Float32, pl.Int32])
@pytest.mark.parametrize(("code", "gaps"), [(-999, 3), (9999, 3), (-9, 3), (999, 0), (7001, 0)])
def test_a_gap_code_may_first_show_at_the_end_of_a_large_parquet_file(
    tmp_path, monkeypatch, filtered_rows, dtype, code, gaps
):
    monkeypatch.setattr(columnar, "_FILTERED_ROWS", filtered_rows)
    values = pl.Series([None, *(i % 500 + 3 for i in range(4996)), code, code, code], dtype=dtype)
    FRAME.with_columns(values.alias("v")).write_parquet(tmp_path / "a.parquet", row_group_size=700)
    read = values_of(open_source(tmp_path / "a.parquet").select(["x", "v"], elsewhere))
    assert read["v"][-4:] == [498, *[None if gaps else code] * 3]


def test_numbers_in_parquet_need_no_survey(tmp_path, monkeypatch):
    monkeypatch.delattr(survey, "_survey")
    dataset = open_source(written(tmp_path / "a.parquet")).select(["x"])
    assert [partition.size for partition in dataset.partitions] == [1500, 1500, 1500, 500]
    assert dataset.locate(3000).startswith("row 3001 of ")


def test_folders_globs_and_lists(saved, tmp_path):
    paths = [saved(f"x,y\n{i},1\n", f"parts/part-{i}.csv") for i in (1, 2, 10)]
    for name in ("_SUCCESS", ".part-1.csv.crc", "README.md", "part-3.csv"):
        saved("" if name.endswith("csv") else "no data", f"parts/{name}")
    for data in (tmp_path / "parts", str(tmp_path / "**/part-*.csv"), paths):
        assert table_of(data)["x"] == [1, 2, 10]
    assert selected(paths).locate(2) == f"line 2 of {paths[2]}"


def test_folder_names_of_a_partitioned_set_are_columns(tmp_path):
    pl.DataFrame({"year": [2023, 2024, 2024], "g": ["a b", "c", None], "x": [1, 2, 3]}).write_parquet(
        tmp_path / "set", partition_by=["year", "g"]
    )
    pd.DataFrame({"year": [2023, 2024], "x": [1, 2]}).to_parquet(tmp_path / "bare", partition_cols=["year"])
    assert sorted(zip(*table_of(tmp_path / "set", ["x", "year", "g"]).values(), strict=True)) == [
        (1, 2023, "a b"),
        (2, 2024, "c"),
        (3, 2024, None),
    ]
    assert table_of(tmp_path / "bare") == {"x": [1, 2], "year": [2023, 2024]}


def test_the_last_file_counts_as_much_as_the_first(saved, tmp_path):
    first = saved("x,d,g\n1,02/03/1970,a\n", "1.csv")
    last = saved("g;d;x\nb;13/01/1970;2.6\n", "2.csv")
    assert table_of([first, last]) == {"x": [1, 2.6], "d": [60, 12], "g": ["a", "b"]}
    pl.DataFrame({"x": [1], "g": [None]}).write_parquet(tmp_path / "1.parquet")
    pl.DataFrame({"x": [2.6], "g": ["b"]}).write_parquet(tmp_path / "2.parquet")
    assert table_of(str(tmp_path / "*.parquet")) == {"x": [1, 2.6], "g": [None, "b"]}
    pl.DataFrame({"x": ["oops"], "g": ["b"]}).write_parquet(tmp_path / "3.parquet")
    with pytest.raises(rs.DataError, match=r'"oops" in row 1 of .*3\.parquet'):
        table_of(str(tmp_path / "*.parquet"))


def test_files_that_disagree_are_named(saved):
    with pytest.raises(rs.ReadError, match=r'b\.csv" lacks "y", which ".*a\.csv" has'):
        open_source([saved("x,y\n1,2\n", "a.csv"), saved("x,z\n1,2\n", "b.csv")])


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_file_that_changes_or_goes_is_named(tmp_path, ending):
    path = written(tmp_path / f"a.{ending}")
    dataset = open_source(path).select(["x"], elsewhere)
    os.utime(path, ns=(0, 0))
    with pytest.raises(rs.ReadError, match=rf"a\.{ending}.* changed"):
        values_of(dataset)
    path.unlink()
    with pytest.raises(rs.ReadError, match=rf"a\.{ending}.* any more"):
        values_of(dataset)


def test_corrupt_pages_are_named(tmp_path):
    path = tmp_path / "a.parquet"
    FRAME.select("x").write_parquet(path, row_group_size=1000)
    content = path.read_bytes()
    path.write_bytes(content[:4000] + b"\xff" * 3000 + content[7000:])
    with pytest.raises(rs.ReadError, match=r"a\.parquet.* damaged"):
        table_of(path)


def test_missing_files(saved, tmp_path):
    saved("x\n1\n", "prices.csv")
    for typed, message in {
        tmp_path / "price.csv": r"Did you mean .*prices\.csv",
        tmp_path / "*.parquet": "No file matches",
        "example:pinguins": 'Did you mean "penguins"',
        "y ~ x": "looks like a formula",
        "https://example.org/a.csv": "an address",
    }.items():
        with pytest.raises(rs.ReadError, match=message):
            open_source(typed)


def test_lazy_frames(tmp_path):
    scan = pl.scan_parquet(written(tmp_path / "a.parquet"))
    assert len(selected(scan).partitions) == 4
    assert table_of(scan) == values_of(open_source(scan).select(["x", "g"], elsewhere)) == TABLE
    assert table_of(scan.slice(10, 2000))["x"] == TABLE["x"][10:2010]
    assert table_of(scan.filter(pl.col("x") < 100))["x"] == TABLE["x"][:800]
    with pytest.raises(rs.ReadError, match="Cannot compute the LazyFrame"):
        table_of(scan.select("absent"))


def test_dask_frames():
    frame = dd.from_pandas(FRAME.to_pandas(), npartitions=3)
    assert values_of(open_source(frame).select(["x", "g"], elsewhere)) == TABLE
    assert table_of(frame[frame.x >= 600], ["x"]) == {"x": TABLE["x"][4800:]}


def test_a_shuffled_dask_frame_with_a_client():
    from distributed import Client

    left = dd.from_pandas(FRAME.to_pandas().assign(k=lambda frame: frame.index % 50), npartitions=3)
    right = dd.from_pandas(pd.DataFrame({"k": range(50), "z": np.arange(50.0)}), npartitions=2)
    with Client(processes=False, n_workers=1, dashboard_address=None):
        for frame in (left.merge(right, on="k", broadcast=False), left.set_index("k")):
            assert sorted(table_of(frame, ["x"])["x"]) == TABLE["x"]


def test_arrow_datasets_and_streams(tmp_path):
    from pyarrow import dataset

    assert table_of(dataset.dataset(written(tmp_path / "a.parquet"))) == table_of(FRAME.to_arrow().to_reader()) == TABLE


def test_a_delta_table_is_never_read_without_its_log(tmp_path, saved):
    saved("{}", "table/_delta_log/00000000000000000000.json")
    written(tmp_path / "table" / "part-0.parquet")
    for data in (tmp_path, tmp_path / "table", str(tmp_path / "table" / "*.parquet")):
        with pytest.raises(rs.ReadError, match="Delta table"):
            open_source(data)


def test_damage_prints_no_panic(tmp_path, capfd):
    whole, dice, refused = written(tmp_path / "a.ipc").read_bytes(), random.Random(0), 0
    for _ in range(40):
        at = dice.randrange(len(whole) - 300, len(whole) - 10)
        (tmp_path / "b.ipc").write_bytes(whole[:at] + b"\xff" + whole[at + 1 :])
        try:
            table_of(tmp_path / "b.ipc")
        except rs.RSquaredError:
            refused += 1
    assert (refused > 0, capfd.readouterr().err) == (True, "")


def test_the_copy_of_a_stream_goes_with_its_result(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    fit = rs.fit("y ~ x", io.StringIO("x,y\n1,2\n2,5\n3,5\n4,9\n"))
    gc.collect()
    assert (len(fit.residuals), len(list(tmp_path.iterdir()))) == (4, 1)
    del fit
    gc.collect()
    assert not list(tmp_path.iterdir())
