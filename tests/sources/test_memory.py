"""Tables from Python."""

import subprocess
import sys
from collections import namedtuple
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from tables import selected, table_of, values_of

import rsquared as rs
from rsquared.core.batch import Kind
from rsquared.core.names import find_name
from rsquared.sources.opening import open_source, with_columns
from rsquared.sources.options import ReadOptions

COLUMNS = {
    "x": [1.5, None, 3.0],
    "g": ["a", None, "b"],
    "b": [True, None, False],
    "d": [date(1970, 1, 2), None, date(1970, 1, 4)],
}
RECORDS = [dict(zip(COLUMNS, row, strict=True)) for row in zip(*COLUMNS.values(), strict=True)]


@pytest.mark.parametrize(
    "data",
    [
        COLUMNS,
        RECORDS,
        [namedtuple("Row", COLUMNS)(**record) for record in RECORDS],
        {name: np.array(values, object) for name, values in COLUMNS.items()},
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).convert_dtypes(),
        pa.table(COLUMNS).to_pandas(types_mapper=pd.ArrowDtype),
        pa.table(COLUMNS),
        pl.DataFrame(COLUMNS),
        pl.LazyFrame(COLUMNS),
    ],
    ids=lambda data: type(data).__name__,
)
def test_every_kind_of_table(data):
    dataset = selected(data)
    assert values_of(dataset) == {"x": [1.5, None, 3], "g": ["a", None, "b"], "b": [1, None, 0], "d": [1, None, 3]}
    assert [field.kind for field in dataset.fields.values()] == [Kind.NUMBER, Kind.TEXT, Kind.BOOLEAN, Kind.DATE]
    assert open_source(data).glance()[0] == dataset.fields


@pytest.mark.parametrize(
    "column",
    [
        np.array([[1], [np.nan], [3]]),
        [[1], [None], [3]],
        np.ma.array([1, 2, 3], mask=[0, 1, 0]),
        np.ma.array(["1", "x", "3"], mask=[0, 1, 0]),
        [1, pd.NA, np.float32(3)],
        [Decimal(1), Decimal("nan"), Decimal(3)],
        pd.array([1, None, 3]),
        pd.DataFrame({"only": [1, None, 3]}),
        pl.Series([1, None, 3], dtype=pl.UInt8),
        pl.Series([Decimal(1), None, Decimal(3)]),
        pa.chunked_array([[1], [None, 3]]),
        np.array([b"1", b"", b"3"]),
        np.array(["1970-01-02", "NaT", "1970-01-04"], "M8[ns]"),
        pd.Series(pd.to_datetime(["1970-01-02", None, "1970-01-04"])).dt.tz_localize("Asia/Tokyo"),
        pd.Series(pd.PeriodIndex(["1970-01-02", None, "1970-01-04"], freq="D")),
        pd.to_timedelta([1, None, 3], unit="D"),
    ],
    ids=lambda column: type(column).__name__,
)
def test_every_kind_of_column(column):
    assert table_of({"v": column}) == {"v": [1, None, 3]}


def test_structured_array():
    assert table_of(np.array([(1, "a"), (2, "b")], [("x", "i1"), ("g", "U1")])) == {"x": [1, 2], "g": ["a", "b"]}


@pytest.mark.parametrize(
    "column",
    [
        pd.Categorical(["2", "NA", None], ["NA", "10", "2"]),
        pl.Series(["2", "NA", None], dtype=pl.Enum(["NA", "10", "2"])),
        pa.DictionaryArray.from_arrays(pa.array([2, 0, None], pa.int8()), ["NA", "10", "2"]),
    ],
)
def test_categoricals_keep_their_levels(column):
    dataset = selected({"g": column})
    assert dataset.fields["g"].levels == ("NA", "10", "2")
    assert values_of(dataset) == {"g": ["2", "NA", None]}


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_stray_word_past_the_head(frame):
    data = frame({"x": [str(i) for i in range(1500)] + ["oops"], "y": list(range(1501))})
    with pytest.raises(rs.DataError, match='"x" is numeric except for "oops" in row 1501'):
        selected(data)
    assert selected(data, ["y"]).size == 1501
    assert open_source(data).glance()[1].size == 1000


@pytest.mark.parametrize("column", [[[1, 2], [3]], np.array([1j, 2j]), pd.Series([[1], [2, 3]]), pl.Series([[1], [2]])])
def test_nested_columns_stop_only_jobs_that_use_them(column):
    source = open_source({"v": column, "y": [1, 2]})
    assert source.glance()[1].size == source.select(["y"]).size == 2
    with pytest.raises(rs.DataError, match=r'"v" holds (lists|complex)'):
        source.select(["v"])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"x": [1, 2], "y": [1]}, '"x" has 2 values and "y" has 1'),
        ({"x": pd.Series([1, 2]), "y": pd.Series([1, 2], [1, 0])}, "indexes"),
        ({"x": np.ones((2, 2))}, r"shape \(2, 2\)"),
        ({"x": 3}, "Expected rows"),
        ({}, "no columns"),
        ([[1, 2], [3]], "row 2 has 1"),
        (np.ones((2, 2, 2)), "shape"),
        (7, "Expected rows"),
        (None, "no data"),
    ],
)
def test_what_is_no_table(data, message):
    with pytest.raises(rs.DataError, match=message):
        open_source(data)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["f8", "f4", "u1", ">i4"])
def test_a_matrix_is_not_copied(order, dtype):
    x = np.array([[1, 2], [3, 4], [5, 6]], dtype, order=order)
    dataset = with_columns(x, {"y": [7, 8, 9]}).select(["x2", "y"])
    assert next(dataset.partitions[0].batches()).matrix is x
    assert values_of(dataset) == {"x2": [2, 4, 6], "y": [7, 8, 9]}


def test_bare_forms_of_x():
    for x in ([1, 2], [[1], [2]], np.array([1, 2]), pd.Series([1, 2]), range(1, 3), pd.DataFrame([[1], [2]])):
        assert table_of(with_columns(x, {"y": (3, 4)})) == {"x1": [1, 2], "y": [3, 4]}
    assert table_of(with_columns([[1, "a"], [2, "b"]], {})) == {"x1": [1, 2], "x2": ["a", "b"]}
    assert table_of(with_columns(np.ma.masked_equal([[1, 0]], 0), {})) == {"x1": [1], "x2": [None]}


def test_added_columns_are_checked_and_overwrite_nothing(saved):
    frame = pd.DataFrame({"y": [1, 2]}, index=[5, 6])
    assert table_of(with_columns(frame, {"y": [3, 4]})) == {"y_2": [1, 2], "y": [3, 4]}
    assert table_of(with_columns(saved("x,z\n1,1\n2,2\n"), {"w": [3, 4]}), ["x", "w"]) == {"x": [1, 2], "w": [3, 4]}
    with pytest.raises(rs.DataError, match="indexes"):
        with_columns(frame, {"w": pd.Series([3, 4])})
    with pytest.raises(rs.DataError, match="one length"):
        with_columns(frame, {"w": [3]})


def test_named_missing_numbers_leave_the_callers_array_alone():
    x = np.array([[1.0], [-999]])
    assert table_of(with_columns(x, {}, ReadOptions(missing=-999))) == {"x1": [1, None]}
    assert x[1, 0] == -999


def test_frames_and_small_files_need_neither_a_copy_nor_polars():
    script = """if True:
        import sys, numpy as np, pandas as pd
        from rsquared.sources.opening import open_source
        frame = pd.DataFrame({"x": np.arange(5000.0), "g": ["a", "b"] * 2500})
        batch = next(open_source(frame).select(["x", "g"]).partitions[0].batches())
        open_source("example:auto").select(["mpg", "name"])
        print(np.shares_memory(batch["x"], frame["x"].values), "polars" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["True", "False"]


def test_finding_names():
    assert find_name("unit_price", ["Unit Price", "units"]) == "Unit Price"
    assert find_name("x", ["X", "x"]) == "x"
    with pytest.raises(rs.DataError, match='could be "AB" or "Ab"'):
        find_name("ab", ["AB", "Ab"])
    with pytest.raises(rs.DataError, match=r'no sheet "wieght". Did you mean "Weight"'):
        find_name("wieght", ["Weight", "age"], "sheet")
    with pytest.raises(rs.DataError, match='Choose from "a" or "b"'):
        find_name("zzz", ["a", "b"])


@pytest.mark.parametrize("option", [{"sep": "ab"}, {"decimal": ";"}, {"encoding": "rot13"}, {"date_format": "dmy"}])
def test_bad_options_name_their_keyword(option):
    with pytest.raises(rs.OptionError, match=f"`{next(iter(option))}`"):
        ReadOptions(**option)


@pytest.mark.parametrize("values", [["a", "b", "a"], [1, None, 3], [True, None, False]])
def test_a_name_is_never_taken_for_a_pattern(values):
    odd, plain = (rs.read(pl.DataFrame({name: values, "v1": [1.5, 2, 3]})) for name in ("^v.*$", "plain"))
    assert odd.columns == ["^v.*$", "v1"] and odd.rows() == plain.rows()
