"""Formats other than delimited text."""

import json
from datetime import date, time

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter
from tables import codes_of, selected, table_of, values_of

import rsquared as rs

DAYS = [date(1970, 1, 2), date(1970, 1, 3), None, date(1970, 1, 5)]
FRAME = pl.DataFrame({"x": [1 / 3, None, 1e-15, 4e20], "g": ["a", "b", None, "a"], "d": DAYS})
TABLE = {"x": [1 / 3, None, 1e-15, 4e20], "g": ["a", "b", None, "a"], "d": [1, 2, None, 4]}


@pytest.mark.parametrize("writer", ["parquet", "ipc", "ipc_stream", "ndjson", "json", "csv"])
def test_formats_are_known_by_content(tmp_path, route, writer):
    getattr(FRAME, f"write_{writer}")(tmp_path / "data[1].bin")
    assert table_of(tmp_path / "data[1].bin") == TABLE


@pytest.mark.parametrize("writer", ["to_parquet", "to_feather"])
def test_files_from_pandas_keep_the_order_of_levels(tmp_path, writer):
    frame = pd.DataFrame({"size": pd.Categorical(["mid", "high", "low"], ["low", "mid", "high"])}, [3, 1, 7])
    getattr(frame, writer)(tmp_path / "data")
    dataset = selected(tmp_path / "data")
    assert dataset.fields["size"].levels == ("low", "mid", "high")
    assert values_of(dataset) == {"size": ["mid", "high", "low"]}


def test_json_lines_are_typed_by_all_their_values(saved, route):
    records = [{"x": i, "b": i % 2 == 0} for i in range(40)] + [{"x": 2.6, "late": "a"}]
    lines = "// exported\n" + "".join(json.dumps(record) + "\n" for record in records)
    table = table_of(saved(lines))
    assert (table["x"][-2:], table["b"][-3:], table["late"][-2:]) == ([39, 2.6], [1, 0, None], [None, "a"])
    with pytest.raises(rs.DataError, match='"oops" on line 44'):
        table_of(saved(lines + '\n{"x": "oops"}\n'))
    with pytest.raises(rs.ReadError, match=r"Line 43 .* not a whole JSON object"):
        table_of(saved(lines + '{"x": 1, "b'))


@pytest.fixture
def workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "dd/mm/yy"}) as book:
        book.add_worksheet("Cover").write_column(0, 0, ["Results", "Prepared by Ann"])
        sheet = book.add_worksheet("Data")
        sheet.write(1, 1, "Results of the trial")
        rows = [(x, g, d and d.replace(year=2024)) for x, g, d in FRAME.rows()] + [(2, "b", None)]
        for i, row in enumerate([FRAME.columns, *rows, ["Source: our own"]]):
            sheet.write_row(3 + i, 1, row)
        sheet.write_formula(5, 1, "=1/0", None, "#DIV/0!")
        late = book.add_worksheet("Late")
        late.write_column(2, 0, ["v", *range(1200), 2.6, "oops", 1])
        late.write_column(2, 1, ["text", "3.030", "1.402,25"])
    return tmp_path / "book.xlsx"


def test_the_first_sheet_with_a_table_is_read_exactly(workbook):
    dataset = selected(workbook)
    days = [19724, 19725, None, 19727, None]
    assert values_of(dataset) == {"x": [*TABLE["x"], 2], "g": [*TABLE["g"], "b"], "d": days}
    assert codes_of(dataset) == ["sheet", "preamble", "footnote"]


def test_sheets_by_name_or_number(workbook):
    table = table_of(workbook, sheet="late", missing="oops")
    assert (table["v"][-3:], table["text"][:2]) == ([2.6, None, 1], [3030, 1402.25])
    with pytest.raises(rs.DataError, match='"oops" in row 1205'):
        table_of(workbook, sheet=3)
    with pytest.raises(rs.ReadError, match='Did you mean "Data"'):
        table_of(workbook, sheet="Dta")
    with pytest.raises(rs.ReadError, match="1 to 3"):
        table_of(workbook, sheet=0)


def test_a_far_flung_cell_is_refused(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write(0, 0, "x")
        sheet.write(100_000, 16_000, 1)
    with pytest.raises(rs.LimitError, match="cells"):
        table_of(tmp_path / "far.xlsx")


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_value_labels(tmp_path, write):
    frame = pd.DataFrame({"size": [3, 1, 2, None], "age": [30, 99, 41, 52], "d": DAYS})
    labels = {"size": {1: "low", 2: "mid", 3: "high"}, "age": {99: "refused"}}
    write(frame, tmp_path / "survey", variable_value_labels=labels)
    dataset = selected(tmp_path / "survey", missing=99)
    assert values_of(dataset) == {"size": ["high", "low", "mid", None], "age": [30, None, 41, 52], "d": TABLE["d"]}
    assert dataset.fields["size"].levels == ("low", "mid", "high")
    assert (codes_of(dataset), codes_of(selected(tmp_path / "survey"))) == ([], ["partly_labelled"])


def test_old_stata_files(tmp_path):
    pd.DataFrame({"x": [1.5, 2]}).to_stata(tmp_path / "old.dta", version=114, write_index=False)
    assert table_of(tmp_path / "old.dta") == {"x": [1.5, 2]}


def test_a_long_workbook_keeps_its_digits_and_its_codes(tmp_path):
    n = 1500
    x = np.random.default_rng(0).normal(size=n) * 1e-7
    codes = [f"{i % 20:03}" for i in range(n - 1)] + ["A1"]
    table = pl.DataFrame({"x": x, "gappy": [None, *range(n - 1)], "flag": x > 0, "late": [*["1"] * (n - 1), "2.5"]})
    table.with_columns(code=pl.Series(codes)).write_excel(tmp_path / "long.xlsx")
    with pytest.warns(UserWarning, match="A1"):
        read = rs.read(tmp_path / "long.xlsx")
    np.testing.assert_allclose(read["x"], x, rtol=1e-15)
    assert (read["gappy"].null_count(), read["flag"].dtype, read["late"][-1]) == (1, pl.Boolean, 2.5)
    assert read["code"].to_list() == codes


def test_the_middle_of_a_long_sheet_is_judged_as_its_ends_are(tmp_path):
    rows = [["g", "x", "y"], *(["a", i, i % 7 + 0.5] for i in range(2500))]
    rows += [["# a remark"], rows[0], [], *(["b", i, 1.5, *["late"] * (i == 300)] for i in range(500))]
    rows += [[], ["Other"], ["h", "u", "v"], *(["c", i, 2] for i in range(1500))]
    with xlsxwriter.Workbook(tmp_path / "long.xlsx") as book:
        sheet = book.add_worksheet()
        for i, row in enumerate(rows):
            sheet.write_row(i, 0, row)
    dataset = selected(tmp_path / "long.xlsx")
    table = values_of(dataset)
    assert (table["x"], table["column_4"].index("late")) == ([*range(2500), *range(500)], 2800)
    assert dataset.locate(2999).startswith("row 3004 of") and "1,500 rows of a second table" in dataset.notes[0].message


def sheet_with(path, write):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["x", "y"])
        sheet.write_column(1, 1, [3, 1, 4, 1.5])
        write(sheet, book)
    return path


def test_a_true_number_is_never_read_by_a_decimal_mark(tmp_path):
    path = sheet_with(tmp_path / "a", lambda sheet, _: sheet.write_column(1, 0, [4.707, "2,5", 870, "n/a"]))
    assert table_of(path)["x"] == [4.707, 2.5, 870, None]


def test_durations_in_a_workbook(tmp_path):
    def write(sheet, book):
        sheet.write_column(1, 0, [1182 / 86400, 0.5, 1.25, 0], book.add_format({"num_format": "[h]:mm:ss"}))

    assert table_of(sheet_with(tmp_path / "a", write))["x"] == [1182, 43200, 108000, 0]


def test_merged_cells_hold_their_value_and_an_empty_one_far_away_is_harmless(tmp_path):
    def write(sheet, book):
        sheet.merge_range(1, 0, 3, 0, 7, book.add_format())
        sheet.merge_range(6, 0, 6, 1, "Source: our own", book.add_format())
        sheet.write_blank(100_000, 16_000, None, book.add_format({"bold": True}))

    assert table_of(sheet_with(tmp_path / "a", write)) == {"x": [7, 7, 7, None], "y": [3, 1, 4, 1.5]}


@pytest.mark.parametrize("value", [0, ""])
def test_formulas_with_no_stored_value_are_named(tmp_path, value):
    path = sheet_with(tmp_path / "a", lambda sheet, _: [sheet.write_formula(i, 0, "=B2", None, value) for i in (1, 2)])
    with pytest.raises(rs.DataError, match='"x" holds formulas with no stored value, as in cell A2'):
        table_of(path)
    assert table_of(path, ["y"]) == {"y": [3, 1, 4, 1.5]}


@pytest.fixture(params=[pyreadstat.write_sav, pyreadstat.write_dta])
def survey(request, tmp_path):
    frame = pd.DataFrame({"q": [1, 2, 3, 4, 9, 2, 4, 1], "x": [1, 3, 2, 5, 7, 2, 4, 0.5]})
    labels = {"q": {1: "never", 2: "some", 3: "some", 4: "always", 9: "don't know"}}
    request.param(frame, tmp_path / "survey", column_labels={"q": "How often?"}, variable_value_labels=labels)
    return tmp_path / "survey", frame


def test_a_labelled_scale_is_a_factor_and_its_codes_are_numbers(survey):
    path, frame = survey
    r2 = frame[frame.q < 9].corr().x.q ** 2
    for formula in ("q ~ x", "x ~ as.numeric(q)", "x ~ I(5 - q)"):
        assert rs.fit(formula, path, missing="q=9", cv=None).r2 == pytest.approx(r2)
        with pytest.raises(rs.DataError, match=r"code 9 \(\"don't know\"\) lies outside the scale"):
            rs.fit(formula, path)
    fit = rs.fit("x ~ q", path, missing=9, cv=None)
    assert [row.term for row in fit.coefficients][1:] == ["q2 some", "q3 some", "qalways"]
    assert list(fit.predict({"q": [4, 1]}).predicted) == pytest.approx([4.5, 0.75])
    assert 'q is "How often?"' in " ".join(str(fit).split())
    assert list(rs.fit("x ~ q", {"q": [0, 1, 2], "x": [0, 2, 4]}).predict(path).predicted) == pytest.approx(2 * frame.q)
    assert rs.inspect(path).columns["q"].label == "How often?"


def test_the_encoding_of_an_old_stata_file_can_be_named(tmp_path):
    words = ["Омск", "Тула"]
    frame = pd.DataFrame({"g": [word.encode("cp1251").decode("latin-1") for word in words]})
    frame.to_stata(tmp_path / "old.dta", version=114, write_index=False)
    assert table_of(tmp_path / "old.dta", encoding="cp1251") == {"g": words}


def test_sas_transport_files(tmp_path):
    pyreadstat.write_xport(pd.DataFrame({"x": [1.5, None], "g": ["a", "b"]}), tmp_path / "a")
    assert table_of(tmp_path / "a") == {"x": [1.5, None], "g": ["a", "b"]}


@pytest.mark.parametrize("writer", ["to_parquet", "to_feather"])
def test_the_types_of_pandas_in_a_file(tmp_path, writer):
    frame = pd.DataFrame({"period": pd.period_range("1970-01", periods=3, freq="M"), "span": pd.interval_range(0, 3)})
    frame["dose"], frame["time"] = pd.Categorical([20, 10, 20], ordered=True), [time(0, 1), time(1), time(0)]
    getattr(frame, writer)(tmp_path / "a")
    dataset = selected(tmp_path / "a", ["period", "dose", "time"])
    assert values_of(dataset) == {"period": [0, 31, 59], "dose": ["20", "10", "20"], "time": [60, 3600, 0]}
    assert (dataset.fields["dose"].levels, dataset.fields["dose"].ordered) == (("10", "20"), True)


def test_zoned_times_measure_elapsed_time_and_zoned_midnights_are_days(tmp_path):
    zoned = {step: pd.date_range("2024-03-30", periods=40, freq=step, tz="Europe/Berlin") for step in "hD"}
    pd.DataFrame(zoned).to_parquet(tmp_path / "a")
    pd.DataFrame(zoned).to_csv(tmp_path / "b", index=False)
    for data in (pd.DataFrame(zoned), tmp_path / "a", tmp_path / "b"):
        table = table_of(data)
        np.testing.assert_allclose([np.diff(table["h"]) * 24, np.diff(table["D"])], 1, rtol=1e-8)


def test_an_spss_duration_keeps_its_days(tmp_path):
    pyreadstat.write_sav(pd.DataFrame({"t": [1182.0, 108_000.0]}), tmp_path / "a", variable_format={"t": "TIME8"})
    assert table_of(tmp_path / "a") == {"t": [1182, 108_000]}
