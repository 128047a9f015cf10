"""What a column holds is decided by all of it, in a file or in memory."""

import csv
import io
from datetime import datetime

import numpy as np
import pytest
from tables import codes_of, in_small_pieces, selected, table_of, values_of

import rsquared as rs
from rsquared.core.batch import Kind
from rsquared.sources.opening import open_source


@pytest.fixture(params=["memory", "small file", "large file"])
def column(request, saved, monkeypatch):
    """Read cells as the column `name`, beside any others given."""
    if request.param == "large file":
        in_small_pieces(monkeypatch, 100)

    def read(cells, name="v", beside=None, **reading):
        data = {"i": [str(i + 1) for i in range(len(cells))], name: cells, **(beside or {})}
        if request.param != "memory":
            text = io.StringIO()
            csv.writer(text, delimiter="\t").writerows([list(data), *zip(*data.values(), strict=True)])
            data = saved(text.getvalue())
        dataset = selected(data, [name], **reading)
        return values_of(dataset)[name], dataset.fields[name].kind, codes_of(dataset)

    return read


def days(*moments):
    return [(datetime.fromisoformat(m) - datetime(1970, 1, 1)).total_seconds() / 86400 for m in moments]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "+2.5", "-.5", "760.", "1e3", "2.5E-2", " 7 "], [1, 2.5, -0.5, 760, 1000, 0.025, 7]),
        (["1,5", "-0,25", "3", "1,234", "2,5e2"], [1.5, -0.25, 3, 1.234, 250]),
        (["0,125", "1,234"], [0.125, 1.234]),
        (["1,234.5", "12", "1,234", "1,234,567"], [1234.5, 12, 1234, 1234567]),
        (["1.234,5", "12", "1.234", "1.234.567"], [1234.5, 12, 1234, 1234567]),
        (["1 234,5", "1\u00a0234", "2\u202f000,25"], [1234.5, 1234, 2000.25]),
        (["1'234.5", "1’000", "12,34,567.5"], [1234.5, 1000, 1234567.5]),
        (["$1,200.50", "-$3", "$-4", "($5.25)", "$ (6)", "7", "$-"], [1200.5, -3, -4, -5.25, -6, 7, 0]),
        (["1,50 €", "−2,00 €", "3€"], [1.5, -2, 3]),
        (["USD 5", "USD 6.5"], [5, 6.5]),
        (["−1.5", "–2", "(3.5)", "4.5-", "１２．５"], [-1.5, -2, -3.5, -4.5, 12.5]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1", "Inf", "-inf"], [1, np.inf, -np.inf]),
        (["1", "", "NA", "N/A", "NaN", "null", "#N/A", ".", "-", "?", "--", "#DIV/0!"], [1] + [None] * 11),
        (["0.1234567890123456789", "123456789012345678"], [0.1234567890123456789, 123456789012345678.0]),
    ],
)
def test_numbers(column, cells, expected):
    assert column(cells) == (expected, Kind.NUMBER, [])


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["Rp500", "Rp1.250.000", "Rp 75", "-Rp20"], [500, 1_250_000, 75, -20]),
        ([f"Rs{5 + 7 * i}" for i in range(30)], [5 + 7 * i for i in range(30)]),
        (["RM1.50", "RM 2.00", "RM2.20"], [1.5, 2, 2.2]),
    ],
)
def test_a_currency_may_touch_its_amount(column, cells, expected):
    assert column(cells) == (expected, Kind.NUMBER, ["unit_dropped"])


@pytest.mark.parametrize("label", ["Rp{}", "SAR{:02}", "RM1{:02}", "rs42{0}5{0}", "P{}00"])
def test_labels_that_start_like_a_currency_stay_labels(column, label):
    cells = [label.format(i) for i in range(1, 30)]
    assert column(cells) == (cells, Kind.TEXT, [])


def test_percentages_are_fractions(column):
    assert column(["5%", "-1.1 %", "0", "(2%)"]) == ([0.05, -0.011, 0, -0.02], Kind.NUMBER, ["percent"])


def test_one_unit_throughout_is_dropped_unless_it_names_levels(column):
    assert column([f"{i}.5 kg" for i in range(20)])[::2] == ([i + 0.5 for i in range(20)], ["unit_dropped"])
    assert column(["5 mg", "10 mg"] * 10)[1] is Kind.TEXT
    assert column(["1B", "2B", "3B", "SS"])[1] is Kind.TEXT


@pytest.mark.parametrize("cells", [["$5", "$6", "€7"], ["5%", "6%", "7"], [f"{i} kg" for i in range(20)] + ["5 g"]])
def test_mixed_units_are_refused(column, cells):
    with pytest.raises(rs.DataError, match=f'mixes units.*"{cells[-1]}"'):
        column(cells)


def test_doubtful_commas_need_the_flag_or_another_column(column):
    cells = ["1,234", "2,500"]
    with pytest.raises(rs.ReadError, match=r'"v" can be read in two ways.*"1,234".*`decimal='):
        column(cells)
    assert column(cells, decimal=",")[0] == column(cells, beside={"w": ["0,5", "1"]})[0] == [1.234, 2.5]
    assert column(cells, decimal=".")[0] == column(cells, beside={"w": ["0.5", "1"]})[0] == [1234, 2500]
    assert column(["1.234", "950"], beside={"w": ["0,5", "1"]})[::2] == ([1234, 950], ["decimal_mark"])


def test_separators_do_not_decide_the_decimal_mark_silently(saved):
    semicolons, commas = (selected(saved("x;y\n1.234;1\n2.500;2\n")), selected(saved('x,y\n"1,234",1\n5,2\n', "b")))
    assert (values_of(semicolons)["x"], values_of(commas)["x"]) == ([1.234, 2.5], [1234, 5])
    assert codes_of(semicolons) == codes_of(commas) == ["decimal_mark"]


def test_two_decimal_marks_are_refused(column):
    with pytest.raises(rs.ReadError, match='decimal point, but holds "3,5"'):
        column(["1.5", "2.5", "3,5"])


@pytest.mark.parametrize("missing", [-999, "-999", ["gone", -999.0]])
def test_named_missing_values(column, missing):
    assert column(["1", "-999", "-999.00", "2"], missing=missing)[0] == [1, None, None, 2]


@pytest.mark.parametrize("large", [False, True])
def test_the_last_rows_count_as_much_as_the_first(saved, monkeypatch, large):
    if large:
        in_small_pieces(monkeypatch, 100_000)
    start = "x,y\n" + "".join(f"{i % 97},1\n" for i in range(60_000))
    assert table_of(saved(start + "2.6,1\n"))["x"][-1] == 2.6
    path = saved(start + "\nabout 20,1\n5,1\n")
    with pytest.raises(rs.DataError, match=r'"x" is numeric except for "about 20" on line 60003 of .*`missing='):
        table_of(path)
    assert table_of(path, missing="about 20")["x"][-2:] == [None, 5]
    assert len(table_of(path, ["y"])["y"]) == 60_002


@pytest.mark.parametrize(
    "cells",
    [
        ["oops", "1.5", "2.5", "3"],
        ["4", "6", "8"] * 5 + ["four"],
        [str(i) for i in range(20)] + ["unknown"] * 30,
        [str(i) for i in range(20)] + ["<5"],
        [str(i) for i in range(20)] + ["12 kg"],
    ],
)
def test_words_among_numbers_are_refused(column, cells):
    with pytest.raises(rs.DataError, match="is numeric except for"):
        column(cells)


def test_labels_may_look_like_numbers(column):
    graded = ["0", "1", "2", "3+"] * 4
    assert column(graded) == (graded, Kind.TEXT, ["numbers_as_labels"])
    assert column(["007", "red", "blue"]) == (["007", "red", "blue"], Kind.TEXT, [])


def test_numbers_at_first_and_then_labels_keep_their_spelling(saved, monkeypatch):
    in_small_pieces(monkeypatch, 2000)
    cells = ["007"] * 1200 + ["red"] * 1300
    assert table_of(saved("v,y\n" + "".join(f"{cell},1\n" for cell in cells)))["v"] == cells


def test_glance_gives_the_likely_kind_and_labels_allow_anything(saved, route):
    source = open_source(saved("g,id\n1,9007199254740992\n2,9007199254740993\nx,1\n3,2\n"))
    fields, head = source.glance()
    assert (fields["g"].kind, head.size) == (Kind.NUMBER, 4)
    table = values_of(source.select(["G", "id"], as_labels=["g", "id"]))
    assert table == {"g": ["1", "2", "x", "3"], "id": ["9007199254740992", "9007199254740993", "1", "2"]}


def test_booleans(column):
    assert column(["TRUE", "false", "NA", "True"]) == ([1, 0, None, 1], Kind.BOOLEAN, [])


def test_markers_among_labels(column):
    assert column(["male", "NA", ""]) == (["male", None, None], Kind.TEXT, ["marker_missing"])
    assert column(["male", "NA", ""], missing="") == (["male", "NA", None], Kind.TEXT, [])
    assert column(["DE", "NA", "FR"]) == (["DE", "NA", "FR"], Kind.TEXT, ["marker_level"])
    assert column(["DE", "NA", "FR"], missing="NA")[0] == ["DE", None, "FR"]
    assert column(["NY", "NA"], beside={"w": ["1", "NA"]})[0] == ["NY", None]
    assert column(["ZA", "NA"], name="country", beside={"w": ["1", "NA"]})[0] == ["ZA", "NA"]
    assert column(["EMEA", "NA"])[0] == ["EMEA", "NA"]
    assert column(["Mild", "None"]) == (["Mild", "None"], Kind.TEXT, ["marker_level"])
    assert column(["a", "?"], beside={"w": ["?", "1"]})[0] == ["a", None]


@pytest.mark.parametrize(
    ("cells", "levels", "note"),
    [
        (["male", " Male ", "Male", "FEMALE"], ["Male", "Male", "Male", "FEMALE"], "levels_merged"),
        (["Yes", "no", "NO", "no", "YES", "Yes"], ["Yes", "no", "no", "no", "Yes", "Yes"], "levels_merged"),
        (["Group 1", "group 1", "Straße", "STRASSE"], ["Group 1", "Group 1", "Straße", "Straße"], "levels_merged"),
        (["AA", "Aa", "aa"], None, "levels_by_case"),
        (["AABB", "aabb", "AAbb"], None, "levels_by_case"),
        (["AAA", "Aaa", "unrated"], None, "levels_by_case"),
        (["npk", "NPK", "nPk"], None, "levels_by_case"),
    ],
)
def test_a_word_is_one_level_in_any_letter_case_and_a_short_code_is_not(column, cells, levels, note):
    assert column(cells) == (levels or cells, Kind.TEXT, [note])
    assert column(cells, as_written="case")[::2] == ([cell.strip() for cell in cells], [])


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31", "2024-2-9"],
        ["2024/01/31", "2024.02.09"],
        ["31/01/2024", "09/02/2024"],
        ["1/31/2024", "2/9/2024"],
        ["31.01.2024", "9. 2. 2024"],
        ["31 Jan 2024", "9th February 2024"],
        ["Jan 31, 2024", "Friday, February 9, 2024"],
        ["31JAN2024", "9. Februar 2024"],
        ["2024年1月31日", "2024年2月9日"],
        ["2024-01-31 00:00:00-05:00", "2024-02-09T00:00:00+01:00"],
    ],
)
def test_dates(column, cells):
    assert column([*cells, "NA"]) == ([*days("2024-01-31", "2024-02-09"), None], Kind.DATE, [])


@pytest.mark.parametrize("cells", [["2024-01", "2024-04"], ["Jan 2024", "April 2024"], ["2024Q1", "2024-Q2"]])
def test_periods_are_their_first_days(column, cells):
    assert column(cells)[0] == days("2024-01-01", "2024-04-01")


def test_times_are_instants(column):
    cells = ["2024-03-01T09:30:15.5Z", "2024-03-01 15:00+05:30", "2024-03-01 12:30 AM", "2024-03-01T01:00-0800"]
    expected = days("2024-03-01 09:30:15.5", "2024-03-01 09:30", "2024-03-01 00:30", "2024-03-01 09:00")
    assert column(cells)[0] == expected


def test_two_digit_years(column):
    assert column(["31-Jan-99", "09-Feb-24"])[::2] == (days("1999-01-31", "2024-02-09"), ["short_years"])


def test_the_whole_column_decides_the_order(column):
    assert column(["02/03/2024"] * 40 + ["13/03/2024"])[0][0] == days("2024-03-02")[0]
    assert column(["02/03/2024"] * 40 + ["03/13/2024"])[0][0] == days("2024-02-03")[0]
    with pytest.raises(rs.ReadError, match='day first, except for "03/14/2024"'):
        column(["13/03/2024", "14/03/2024", "03/14/2024"])


@pytest.mark.parametrize("pattern", ["{:02}/01/2024", "01/{:02}/2024"])
def test_first_of_the_month(column, pattern):
    expected = days("2024-02-01", "2024-03-01", "2024-04-01")
    assert column([pattern.format(month) for month in (2, 3, 4)])[::2] == (expected, ["date_order"])


def test_ambiguous_dates_need_the_flag_or_another_column(column):
    cells = ["02/03/2024", "04/05/2024"]
    with pytest.raises(rs.ReadError, match=r'two ways, such as "02/03/2024".*`date_format='):
        column(cells)
    assert column(cells, date_format="%d/%m/%Y")[::2] == (days("2024-03-02", "2024-05-04"), [])
    assert column(cells, beside={"w": ["12/31/2024"] * 2})[0] == days("2024-02-03", "2024-04-05")
    assert column(["24|31|01"], date_format="%y|%d|%m")[0] == days("2024-01-31")


def test_impossible_dates_are_refused(column):
    with pytest.raises(rs.DataError, match='holds dates except for "2023-02-29"'):
        column(["2023-02-27", "2023-02-28", "2023-02-29"])


def test_whole_numbers_are_dates_only_on_good_evidence(column):
    months = [f"{year}{month:02}" for year in (2023, 2024) for month in range(1, 13)]
    assert column(months)[1:] == (Kind.DATE, ["numbers_as_dates"])
    assert column(["202401", "202402"], name="Month")[0] == days("2024-01-01", "2024-02-01")
    assert column(["20240131", "NA"], name="trade_date")[0] == [*days("2024-01-31"), None]
    assert column(["45322", "45331"], name="Date")[0] == days("2024-01-31", "2024-02-09")
    assert column(["31012024", "9022024"], date_format="%d%m%Y")[0] == days("2024-01-31", "2024-02-09")
    for cells in (["202401", "202402"], [*months, "202413"], [str(20240101 + i) for i in range(25)], ["45322"]):
        assert column(cells, name="price")[1:] == (Kind.NUMBER, [])
    assert column(["200000", "195000"], name="month")[1] is Kind.NUMBER


@pytest.mark.parametrize(
    ("cells", "expected", "note"),
    [
        (["19:42", "59:59.5", "1:02:03", "-0:30"], [1182, 3599.5, 3723, -30], "compound_units"),
        (["9:30 AM", "12:05 am", "1:00:10 PM"], [34200, 300, 46810], "compound_units"),
        (["18.00.00", "00.30.00"], [64800, 1800], "compound_units"),
        (["1h 30m", "2h", "45 min", "PT1M5S"], [5400, 7200, 2700, 65], "compound_units"),
        (["0 days 06:00:00", "1 day, 12:00:00"], [0.25, 1.5], "compound_units"),
        (["5'11\"", "6'0", "5 ft 2 in"], [71, 72, 62], "compound_units"),
        (["€475K", "€1.2M", "€0", "€3bn"], [475e3, 1.2e6, 0, 3e9], None),
        (["1,5 Mio. €", "300 €"], [1.5e6, 300], None),
        (["950", "1.2K", "3M"], [950, 1200, 3e6], "magnitudes"),
        (["5 mg", "10 mg", "20 mg"] * 5, [5, 10, 20] * 5, "unit_dropped"),
        (["1 year", "2 years", "5 years"], [1, 2, 5], "unit_dropped"),
        (["40m²", "55m²", "72m²"], [40, 55, 72], "unit_dropped"),
        (["300K", "310.5K", "320K"], [300, 310.5, 320], "unit_dropped"),
        (["31200 p", "5", "7.5 be", ":", ": c"], [31200, 5, 7.5, None, None], "flags_dropped"),
        (["12.5*", "3", "4 (p)", "5 [e]"], [12.5, 3, 4, 5], "flags_dropped"),
        (["1998-99", "1999-00", "2000-01", "2011-12"], [1998, 1999, 2000, 2011], "periods_as_years"),
        (["2018/2019", "2019/2020", "FY2020/21"], [2018, 2019, 2020], "periods_as_years"),
        (["1990–1994", "1995–1999", "NA"], [1990, 1995, None], "periods_as_years"),
        (["870", "1.085", "995", "1.200"], [870, 1085, 995, 1200], "decimal_mark"),
        (["£5", " £-   ", "£ 7"], [5, 0, 7], None),
    ],
)
def test_a_quantity_is_a_number_however_it_is_written(column, cells, expected, note):
    assert column(cells) == (expected, Kind.NUMBER, [note] if note else [])


@pytest.mark.parametrize(
    "cells", [["4th", "5th", "6th"], ["3G", "4G", "5G"], ["12B", "14K", "3M", "7A"], ["18-24", "65+"]]
)
def test_labels_with_digits_stay_labels(column, cells):
    assert column(cells * 3)[:2] == (cells * 3, Kind.TEXT)


def test_weeks_half_years_and_dotted_months(column):
    assert column(["2021-W01", "2020W53", "2020H2"])[0] == days("2021-01-04", "2020-12-28", "2020-07-01")
    assert column(["01.2019", "12.2020"], name="Monat")[0] == days("2019-01-01", "2020-12-01")
    assert column(["2019.01", "2019.10"], name="month")[0] == days("2019-01-01", "2019-10-01")
    assert column([f"1.{2000 + i}" for i in range(30)], name="EURUSD")[1] is Kind.NUMBER


def test_zero_padded_codes_are_levels_but_months_are_not(column):
    assert column(["01944", "10115", "NA"]) == (["01944", "10115", None], Kind.TEXT, ["padded_codes"])
    assert (
        column(["01", "12"], name="month")[:2] == column(["01", "12"], name="Age (yrs)")[:2] == ([1, 12], Kind.NUMBER)
    )
    assert column(["05", "7", "120"])[0] == [5, 7, 120]


@pytest.mark.parametrize(
    ("usual", "code", "is_gap"),
    [
        (range(2, 1479, 50), -200, True),
        (range(-20, 40), -9999, True),
        (range(313, 420), -99.99, True),
        (range(300, 330), -1, True),
        (range(1, 6), 99, True),
        (range(0, 360, 7), 999, True),
        (range(18, 80), 99, False),
        (range(30), -1, False),
        (range(0, 500, 10), -100, False),
        (range(-150, 150, 10), -200, False),
        ([4.99, 9.99, 19.99], 99.99, False),
        ([1, 5, 10], 1000, False),
    ],
)
def test_a_code_far_outside_the_data_is_a_gap(saved, route, usual, code, is_gap):
    path = saved("v,w\n" + "".join(f"{value},1\n" for value in [code, *usual, code]))
    assert table_of(path)["v"] == [None if is_gap else code, *usual, None if is_gap else code]
    assert table_of(path, as_written="gaps")["v"] == [code, *usual, code]


@pytest.mark.parametrize("missing", ["Age=99", {"age": [99]}])
def test_a_missing_value_can_name_its_column(saved, route, missing):
    assert table_of(saved("age,kg\n99,70\n30,99\n"), missing=missing) == {"age": [None, 30], "kg": [70, 99]}
    with pytest.raises(rs.OptionError, match='Did you mean "age"'):
        table_of(saved("age,kg\n99,70\n30,99\n"), missing="aeg=99")


def test_a_code_that_comes_once_must_be_negative(saved):
    assert table_of(saved("v,w\n1,1\n2,5\n9999,-9999\n4,3\n")) == {"v": [1, 2, 9999, 4], "w": [1, 5, None, 3]}
