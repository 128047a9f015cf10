"""Rows that sum up others are left out, and rows that only look so stay, by either route."""

import numpy as np
import pytest
from tables import codes_of, in_small_pieces, selected, values_of

Y, X = [i % 7 + 0.25 for i in range(350)], [i % 5 for i in range(350)]  # sums 1137.5 and 700
ROWS = "".join(f"{y},{x},a\n" for y, x in zip(Y, X, strict=True))


@pytest.fixture(autouse=True, params=["whole", "in pieces"])
def route(request, monkeypatch):
    if request.param == "in pieces":
        in_small_pieces(monkeypatch, 1000)


@pytest.mark.parametrize("names", [["y", "x"], ["x"]])
@pytest.mark.parametrize(
    "ending",
    [
        "1137.5,700,Total\n",
        "1138,700,Total\n",
        '"1,137.50",2,TOTAL:\n',
        "3.3,2.0,Average\n",
        "1137.5,700,Sum\n3.25,2,Mean\n\nSource: a survey\n",
        "Total,700,\n",
        "1137.5,700,\n",
        "1138,700,a\n",
    ],
)
def test_closing_rows_are_left_out(saved, ending, names):
    dataset = selected(saved("y,x,g\n" + ROWS + ending), names)
    assert values_of(dataset)["x"] == X
    assert "totals_row" in codes_of(dataset)


@pytest.mark.parametrize("label", ["Subtotal", "East Total", "Total"])
def test_subtotals_are_left_out(saved, label):
    group = "".join(ROWS.splitlines(keepends=True)[:35]) + f"113.75,70,{label}\n"
    dataset = selected(saved("y,x,g\n" + group * 10 + "1137.5,700,Total\n"), ["y", "x"])
    assert values_of(dataset) == {"y": Y, "x": X}
    assert set(codes_of(dataset)) == {"totals_row"}


def test_totals_with_decimal_commas(saved):
    content = ("y,x,g\n" + ROWS).replace(",", ";").replace(".", ",") + "1.137,50;700;\n"
    assert values_of(selected(saved(content)))["y"] == Y


def test_the_company_total_stays(saved):
    dataset = selected(saved("firm,y,x\nShell,1,2\nBP,3,5\nExxon,2,7\nTotal,4,1\n"))
    assert values_of(dataset)["y"] == [1, 3, 2, 4]
    assert codes_of(dataset) == ["not_totals"]
    panel = "".join(f"{firm},{i},{i % 3}\n" for i in range(99) for firm in ("Shell", "BP", "Eni", "Total"))
    dataset = selected(saved("firm,y,x\n" + panel))
    assert (dataset.size, dataset.notes) == (396, [])


@pytest.mark.parametrize("ending", ["900,300,a\n", "3,2,Average\n"])
def test_an_outlier_or_a_rating_stays_and_has_its_line(saved, ending):
    dataset = selected(saved("y,x,g\n" + ROWS + "1,1,Average\n" + ending))
    assert (dataset.size, dataset.notes) == (352, [])
    assert dataset.locate(351).startswith("line 353 of")


def with_row(position, line):
    lines = ROWS.splitlines(keepends=True)
    return "y,x,g\n" + "".join([*lines[:position], line, *lines[position:]])


@pytest.mark.parametrize("position", [0, 1, 120, 340])
@pytest.mark.parametrize("line", ["1137.5,700,Total\n", "3.25,2,Mean\n2.00,1.42,SD\n", "1137.5,700,Sum\n"])
def test_summaries_are_left_out_wherever_they_stand(saved, position, line):
    path = saved(with_row(position, line))
    assert values_of(selected(path, ["y", "x"])) == {"y": Y, "x": X}
    assert selected(path, as_written="totals").size == 350 + line.count("\n")


@pytest.mark.parametrize("position", [0, 120, 350])
def test_a_sum_needs_no_label(saved, position):
    dataset = selected(saved(with_row(position, "1137.5,700,United States\n")), ["x"])
    assert values_of(dataset)["x"] == X
    assert dataset.locate(349).startswith(f"line {351 + (position < 350)} of")


@pytest.mark.parametrize(
    "ending",
    [
        "350,350,N\n3.25,2,M\n2.003,1.416,Std. Deviation\n3.25,2,Median\n61.6,70.8,CV (%)\n",
        "0.25,0,Min\n6.25,4,Max\n",
        "\n3.25,2,mean\n0.107,0.0757,SEM\n",
    ],
)
def test_a_block_of_statistics(saved, ending):
    assert values_of(selected(saved("y,x,g\n" + ROWS + ending), ["y", "x"])) == {"y": Y, "x": X}


def test_each_group_may_have_its_own_mean(saved):
    groups = "".join(f"s{i},{i},{2 * i}\ns{i},{i + 1},{i}\ns{i},{i + 5},0\nMean,{i + 2},{i}\n" for i in range(1, 99))
    assert selected(saved("sample,a,b\n" + groups)).size == 3 * 98


@pytest.mark.parametrize("ending", ["6.25,4,Max\n", "5,1,SD\n", "1,1,All Saints\n"])
def test_a_name_that_is_also_a_statistic_stays(saved, ending):
    assert selected(saved("y,x,g\n" + ROWS + ending)).size == 351


def test_a_doubling_series_stays(saved):
    assert selected(saved("a,b\n" + "".join(f"{2**i},{3 * 2**i}\n" for i in range(14)))).size == 14


@pytest.mark.parametrize("layout", ["regions first", "each above its own", "each below its own"])
def test_regions_among_their_districts(saved, layout):
    districts = np.random.default_rng(0).integers(1000, 90_000, (4, 10 if layout == "regions first" else 90, 2))
    regions = [[region.sum(axis=0)] for region in districts]
    blocks = {
        "regions first": [*regions, *districts],
        "each above its own": [block for pair in zip(regions, districts, strict=True) for block in pair],
        "each below its own": [block for pair in zip(districts, regions, strict=True) for block in pair],
    }[layout]
    rows = np.concatenate([[districts.sum(axis=(0, 1))], *blocks])
    path = saved("area,a,b\n" + "".join(f"E{i},{a},{b}\n" for i, (a, b) in enumerate(rows)))
    assert values_of(selected(path))["a"] == districts[..., 0].ravel().tolist()


def test_statistics_under_a_short_table_need_no_known_label(saved):
    scores = np.random.default_rng(0).normal(50, 9, (12, 2)).round(1)
    rows = [*scores, scores.mean(axis=0), scores.std(axis=0, ddof=1), scores.max(axis=0)]
    assert selected(saved("id,a,b\n" + "".join(f"r{i},{a:.2f},{b:.2f}\n" for i, (a, b) in enumerate(rows)))).size == 12


def test_a_few_rows_that_are_sums_of_their_neighbours_stay(saved):
    menu = np.random.default_rng(0).integers(1000, 90_000, (40, 3))
    menu[12] = menu[10] + menu[11]
    assert selected(saved("a,b,c\n" + "".join(f"{a},{b},{c}\n" for a, b, c in menu))).size == 40


def test_a_total_with_a_name_of_its_own_is_named_wherever_it_stands(saved, route):
    numbers = [(100 + i * 37 % 91, 50 + i * 53 % 47) for i in range(900)]
    rows = [f"place,{a},{b}\n" for a, b in numbers]
    rows.insert(600, "World,{},{}\n".format(*map(sum, zip(*numbers, strict=True))))
    dataset = selected(saved("name,a,b\n" + "".join(rows)), ["a", "b"])
    assert (dataset.size, '"World"' in dataset.notes[0].message) == (900, True)
