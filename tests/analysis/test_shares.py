import numpy as np
import polars as pl
import pytest
from references import assert_close, reference_cases

import rsquared as rs


def table(seed=0, rows=120):
    random = np.random.default_rng(seed)
    a, b, c = random.standard_normal((3, rows)) + random.standard_normal(rows)
    y = a - 0.5 * b + 0.3 * a * c + random.standard_normal(rows)
    return pl.DataFrame({"y": y, "a": a, "b": b, "c": c, "w": random.uniform(0.5, 2, rows)})


def column(result, name):
    return np.array([getattr(row, name) for row in result.terms])


def r2(terms, data, **options):
    return rs.fit(f"y ~ {terms}", data, cv=None, **options).r2


@pytest.mark.parametrize("case", reference_cases("shapley"))
def test_agrees_with_r(case):
    result, expected = rs.shares(case["formula"], case["data"]), case["values"]
    assert (result.exact, result.n) == (True, expected["n"])
    assert column(result, "term").tolist() == expected["terms"]
    assert_close(result.r2, expected["r2"])
    for ours, theirs in {"share": "lmg", "fraction": "lmg_fraction", "alone": "first", "unique": "last"}.items():
        assert_close(column(result, ours), expected[theirs])


def test_correlations_follow_from_the_weighted_fit():
    result, fit = (call("y ~ a + b + c", table(), weights="w") for call in (rs.shares, rs.fit))
    t = np.array([row.t for row in fit.coefficients[1:]])
    assert_close(column(result, "partial_r"), t / np.sqrt(t**2 + fit.df_residual))
    assert_close(column(result, "part_r"), t * np.sqrt((1 - fit.r2) / fit.df_residual))
    assert_close(column(result, "alone"), [r2(term, table(), weights="w") for term in "abc"])
    assert_close([column(result, "share").sum(), result.heldout.r2], [fit.r2, fit.heldout.r2])


@pytest.mark.parametrize("together", [{"ends": ["a", "c"]}, [["c", "a"]], "a + c", ["a, c"], ["a", "c"]])
def test_terms_can_count_as_one(together):
    result = rs.shares("y ~ a + b + c", table(), together=together)
    ends, middle, whole = (r2(terms, table()) for terms in ("a + c", "b", "a + b + c"))
    assert [row.members for row in result.terms] == [["a", "c"], ["b"]]
    assert result.terms[0].term == ("ends" if isinstance(together, dict) else "a + c")
    assert_close(column(result, "share"), [(ends + whole - middle) / 2, (middle + whole - ends) / 2])


def test_shares_with_an_interaction_do_not_depend_on_the_origin():
    moved = table().with_columns(pl.col("a") + 273, pl.col("c") * 5 - 40)
    before, after = (rs.shares("y ~ a * c + b", data) for data in (table(), moved))
    for name in ("share", "alone", "unique"):
        assert_close(column(before, name), column(after, name))
    assert_close(before.terms[-1].alone, r2("a * c", moved) - r2("a + c", moved))
    assert_close(before.terms[0].unique, r2("a + b + c", moved) - r2("b + c", moved))


def test_copies_share_equally_and_a_constant_gets_nothing():
    result = rs.shares("y ~ a + copy + flat + b", table().with_columns(copy=pl.col("a") * 3 + 1, flat=2.5))
    first, copy, flat, _ = result.terms
    assert_close([first.share, first.unique, copy.part_r, flat.share, flat.alone], [copy.share, 0, 0, 0, 0])


def test_levels_that_span_a_constant_are_an_intercept():
    data = table().with_columns(f=pl.col("c") > 0)
    assert_close(*(column(rs.shares(f, data), "share") for f in ("y ~ 0 + factor(f) + a", "y ~ factor(f) + a")))


@pytest.mark.parametrize("count", [24, 30])
def test_exact_to_24_terms_and_sampled_beyond(count):
    # Blocks of three columns at right angles to all other blocks share out their own part of R².
    random = np.random.default_rng(0)
    basis = np.linalg.qr(np.column_stack([np.ones(200), random.standard_normal((200, count))])).Q[:, 1:]
    blocks = [block @ random.standard_normal((3, 3)) for block in np.split(basis, count // 3, axis=1)]
    y = basis @ random.standard_normal(count) + random.normal(0, 0.3, 200)
    expected = np.concatenate([column(rs.shares(block, y, cv=None), "share") for block in blocks])
    result = rs.shares(np.hstack(blocks), y, cv=None)
    assert result.exact == (count == 24) == ("sampled" not in [note.code for note in result.notes])
    assert column(result, "error").max() <= 5e-4
    assert (np.abs(column(result, "share") - expected) <= 2 * column(result, "error") + 1e-11).all()


def widths(result):
    return column(result, "high") - column(result, "low")


@pytest.mark.parametrize("rows", [200, 4000])
def test_intervals_are_those_of_resampling_the_rows_even_if_they_are_sorted(rows):
    data = table(rows=rows).select("y", "a", "b").sort("y")
    values, random, shares = data.to_numpy(), np.random.default_rng(1), []
    for _ in range(1000):
        (_, ya, yb), (_, _, ab), _ = np.corrcoef(values[random.integers(rows, size=rows)].T)
        both = (ya**2 + yb**2 - 2 * ya * yb * ab) / (1 - ab**2)
        shares.append([(both + ya**2 - yb**2) / 2, (both + yb**2 - ya**2) / 2])
    low, high = np.quantile(shares, [0.025, 0.975], axis=0)
    result = rs.shares("y ~ a + b", data, bootstrap=True, cv=None)
    assert (np.abs([column(result, "low") - low, column(result, "high") - high]) < 0.15 * (high - low)).all()


@pytest.mark.parametrize("option", ["group", "time"])
def test_repeating_each_row_narrows_no_interval_of_groups_or_times(option):
    once = table(rows=400).with_row_index("id")
    repeated = pl.concat([once] * 9)
    expected = widths(rs.shares("y ~ a + b", once, bootstrap=400, cv=None))
    assert_close(widths(rs.shares("y ~ a + b", repeated, bootstrap=400, **{option: "id"})), expected, rel=0.4)
    assert_close(widths(rs.shares("y ~ a + b", repeated, bootstrap=400, cv=None)), expected / 3, rel=0.4)


def test_a_few_orders_give_the_intervals_of_all_orders(monkeypatch):
    random = np.random.default_rng(0)
    x = random.standard_normal((150, 10)) + random.standard_normal((150, 1))
    y = x[:, :4].sum(axis=1) + random.normal(0, 3, 150)
    exact = rs.shares(x, y, bootstrap=200)
    monkeypatch.setattr("rsquared.models.term_gains._QUICK_WORK", 0)
    quick = rs.shares(x, y, bootstrap=200)
    for end in ("low", "high"):
        assert (np.abs(column(quick, end) - column(exact, end)) < 0.1 * widths(exact)).all()


def test_files_give_the_intervals_that_memory_gives(tmp_path):
    data = table(rows=1500).with_columns(rare=pl.int_range(pl.len()) == 7)
    for i, part in enumerate(data.iter_slices(400)):
        part.write_parquet(tmp_path / f"part{i}.parquet")
    results = (rs.shares("y ~ a + b + rare", d, bootstrap=100) for d in (str(tmp_path / "*.parquet"), data))
    assert_close(*([column(result, end) for end in ("low", "high")] for result in results))


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ 1", {}, "no terms"),
        ("I(0 * y) ~ a", {}, "constant"),
        ("y ~ 0 + a + b", {}, "need an intercept"),
        ("y ~ a + offset(b)", {}, "offset"),
        ("y ~ a + b", {"together": [["a", "z"]]}, 'no term "z"'),
        ("y ~ a + b", {"together": 3}, "named by text"),
        ("y ~ a + b + c", {"together": ["a + b", "b + c"]}, '"b" in two groups'),
        ("y ~ (a + b + c)^2", {"together": ["a + b:c", "b + a:c"]}, "one group"),
        ("y ~ a + b", {"bootstrap": 5}, "from 100"),
    ],
)
def test_bad_input_is_named(formula, options, message):
    with pytest.raises(rs.RSquaredError, match=message):
        rs.shares(formula, table(), **options)


def test_a_factor_with_one_level_has_no_share():
    data = {"y": [1, 3, 2, 5, 4], "x": [1, 2, 3, 4, 5], "g": ["a"] * 5}
    assert [(term.term, term.share) for term in rs.shares("y ~ x + g", data).terms] == [("x", pytest.approx(0.64))]
