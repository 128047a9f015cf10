"""`where`, `gaps`, and the parts of a formula that look at gaps or at other rows."""

import brute
import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from model_data import estimates, table
from references import assert_close
from sklearn.linear_model import LinearRegression

import rsquared as rs

DATA = table().with_columns(
    g=pl.format("team {}", pl.col("team") % 3),
    date=pl.date(2020, 1, 1) + pl.duration(days="day"),
    yes=(pl.col("share") * pl.col("trials")).round(),
)
GAPPY = DATA.with_columns(
    pl.when(pl.col("day") % k > 0).then(name).alias(name) for name, k in [("a", 5), ("g", 7), ("team", 11), ("y", 50)]
)


def figures(fit):
    return [fit.n, fit.r2, fit.heldout.r2, *estimates(fit)]


def terms(fit):
    return [row.term for row in fit.coefficients]


def codes(result):
    return [note.code for note in result.notes]


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ("b < 60 & row != 3", (pl.col("b") < 60) & (pl.int_range(pl.len()) != 2)),
        ('g != "team 1"', pl.col("g") != "team 1"),
        ('!(g %in% c("team 0", "team 2"))', ~pl.col("g").is_in(["team 0", "team 2"]).fill_null(False)),
        ("team %in% c(1:3, 5)", pl.col("team").is_in([1, 2, 3, 5])),
        ("!(a %in% -1:1) && day > 9", pl.col("day") > 9),
        ("is.na(a) | a > 0", pl.col("a").is_null() | (pl.col("a") > 0)),
        ("!(a > 0 & c > 0)", ~((pl.col("a") > 0) & (pl.col("c") > 0))),
        ("!is.na(g)", pl.col("g").is_not_null()),
        ('"2020-06-30" >= date', pl.col("day") <= 181),
    ],
)
def test_where_gives_the_fit_of_those_rows(where, kept):
    fit = rs.fit("y ~ b + c", GAPPY, where=where, cv=5)
    assert_close(figures(fit), figures(rs.fit("y ~ b + c", GAPPY.filter(kept), cv=5)))
    expected = GAPPY.with_row_index(offset=1).filter(kept).drop_nulls("y")["index"]
    assert fit.rows()["row"].to_list() == expected.to_list()
    assert "left out by `where`" in repr(fit) and "most_rows_lost" not in codes(fit)


def test_a_misspelt_value_is_named():
    assert "unmatched_value" not in codes(rs.fit("y ~ a", DATA, where='g != "Team 1"'))
    assert '"teem 1" in g' in " ".join(repr(rs.fit("y ~ a", DATA, where='g %in% c("team 0", "teem 1")')).split())


def test_the_report_says_how_to_leave_out_a_wild_row(cli, tmp_path):
    wild = DATA.with_columns(y=pl.when(pl.int_range(pl.len()) == 100).then(500).otherwise("y"))
    for part in range(3):
        wild[80 * part : 80 * part + 80].write_csv(tmp_path / f"{part}.csv")
    files = str(tmp_path / "*.csv")
    assert "--where 'row != 101'" in " ".join(cli("fit", files, "y ~ a").stdout.split())
    assert "239 of 240 rows used" in cli("fit", files, "y ~ a", "--where", "row != 101").stdout
    assert rs.fit("y ~ a", wild.rename({"fold": "row"}), where="row > 0 & .row != 101").r2 > 0.3


@pytest.mark.parametrize("question", [rs.select, rs.shares, lambda f, *a, **k: rs.compare(["y ~ b", f], *a, **k)])
def test_every_question_takes_where_and_gaps(question):
    assert question("y ~ a + g", GAPPY, where="c > -1", gaps="fill").n == GAPPY.filter(pl.col("c") > -1)["y"].count()


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("a = 1", 'Write "==" to compare'),
        ("0 < a < 1", "cannot be chained"),
        ("a != NA", "is.na"),
        ("a + 1", "is a test"),
        ("a > 99", "No usable rows"),
        ("g > 1", "is text"),
        ('date > "June"', "Write a date"),
        ('__import__("os")', "not a function"),
        ([True], "as text"),
    ],
)
def test_a_faulty_test_is_refused(where, message):
    with pytest.raises(rs.RSquaredError, match=message):
        rs.fit("y ~ a", DATA, where=where)


@pytest.mark.parametrize("response", ["y", "result"])
def test_filling_equals_learning_the_mean_in_each_fold(response):
    fit = rs.fit(f"{response} ~ log(a + 9) + g + factor(team)", GAPPY, gaps="fill", folds="fold")
    rows = GAPPY.drop_nulls(response)
    y, a = rows["y" if response == "y" else "won"].to_numpy(), rows["a"].to_numpy()
    dummies = rows.select("g", "team").to_dummies(drop_first=True).to_numpy()
    family, predicted = sm.families.Gaussian() if response == "y" else sm.families.Binomial(), np.empty(len(y))
    for test in np.equal.outer(range(5), rows["fold"].to_numpy()):
        x = np.c_[np.ones(len(y)), np.log(np.nan_to_num(a, nan=np.nanmean(a[~test])) + 9), np.isnan(a), dummies]
        predicted[test] = sm.GLM(y[~test], x[~test], family).fit(tol=1e-13).predict(x[test])
    assert_close(fit.heldout_predictions, predicted, 1e-6)
    assert {"g(missing)", "factor(team)(missing)", "is.na(a)TRUE"} < set(terms(fit)) and "filled_gaps" in codes(fit)
    assert_close(fit.predict(rows.select("a", "g", "team")), fit.fitted)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ a * b", {}),
        ("y ~ I(a / (9 + b))", {"weights": "w"}),
        ("result ~ a * b", {}),
        ("y ~ a + b", {"penalty": "ridge", "strength": 50}),
        ("count ~ a + b", {"penalty": "lasso", "strength": 0.05, "family": "poisson"}),
        ("y ~ a * b | day_of_week", {}),
        ("y ~ a * b + (1 | day_of_week)", {}),
    ],
)
@pytest.mark.parametrize("holding_out", ["folds", "time"])
def test_where_the_filler_matters_each_fold_learns_its_own(formula, options, holding_out):
    rows = GAPPY.drop_nulls("y").with_columns(day_of_week=pl.col("day") % 7, a=pl.col("a") + pl.col("fold"))
    column, split = {"folds": ("fold", brute.by_label), "time": ("day", brute.forward)}[holding_out]
    fit = rs.fit(formula, rows, gaps="fill", **options, **{holding_out: column})
    predicted = np.full(len(rows), np.nan)
    for train, test in split(rows[column].to_numpy()):
        filled = rows.with_columns(gap=pl.col("a").is_null(), a=pl.col("a").fill_null(rows[train]["a"].mean()))
        by_hand = rs.fit(formula.replace("~", "~ gap +"), filled[train], cv=None, **options)
        predicted[test] = by_hand.predict(filled[test]).predicted
    assert_close(fit.heldout_predictions, predicted, 1e-5)


def test_select_compare_and_estimators_fill_each_fold_too():
    formula, options = "y ~ I(a - b / 2)", {"gaps": "fill", "folds": "fold"}
    alone = rs.fit(formula, GAPPY, **options).heldout.r2
    assert_close(rs.select(formula, GAPPY, **options).heldout.r2, alone)
    models = rs.compare([formula, (formula, LinearRegression())], GAPPY, **options).models
    assert_close([model.heldout.r2 for model in models], [alone, alone])
    assert rs.fit("y ~ a * b", GAPPY, gaps="fill").heldout.method == "kfold"
    assert rs.fit("g ~ a * b", GAPPY, gaps="fill").heldout.n == GAPPY["g"].count()
    with pytest.raises(rs.LimitError, match="filled afresh"):
        rs.fit("y ~ a * b", GAPPY, gaps="fill", cv="loo")


def test_a_filled_column_and_its_mark_are_one_candidate():
    result = rs.select("y ~ c + a + b", GAPPY, gaps="fill", cv=None)
    assert [each.term for each in result.candidates] == ["c", "a", "b"]
    for subset in result.by_size:
        assert_close(subset.r2, rs.fit(f"y ~ {' + '.join(subset.terms)}", GAPPY, gaps="fill").r2)
    assert_close(sum(row.share for row in rs.shares("y ~ c + a + b", GAPPY, gaps="fill").terms), subset.r2)


def test_filling_is_offered_when_many_rows_are_lost():
    assert "gaps_dropped" in codes(rs.fit("y ~ a", GAPPY))
    assert "gaps_dropped" not in codes(rs.fit("a ~ b + y", GAPPY))


def test_arrays_can_be_filled():
    x, y = GAPPY.select("a", "c").to_numpy(), DATA["y"].to_numpy()
    filled = np.c_[np.nan_to_num(x, nan=np.nanmean(x[:, 0])), np.isnan(x[:, 0])]
    assert_close(figures(rs.fit(x, y, gaps="fill")), figures(rs.fit(filled, y)))


def test_is_na_keeps_the_rows_that_it_looks_at():
    fit = rs.fit("c ~ ifelse(is.na(a), 0, a) + is.na(a) + is.na(g)", GAPPY)
    own = GAPPY.select("c", pl.col("a").fill_null(0), x=pl.col("a").is_null(), z=pl.col("g").is_null())
    assert_close(figures(fit), figures(rs.fit("c ~ a + x + z", own)))
    assert terms(fit)[1:] == ["ifelse(is.na(a), 0, a)", "is.na(a)TRUE", "is.na(g)TRUE"]
    assert_close(fit.predict(GAPPY), fit.fitted)


@given(st.integers(1, 4), st.sampled_from([None, "day"]), st.sampled_from([None, "team"]))
def test_lag_and_diff_follow_time_within_groups(back, time, group):
    def shifted(column, back):
        return pl.col(column).shift(back).over(group or pl.lit(0), order_by=time)

    data = GAPPY.with_columns(DATA["team"])
    own = data.with_columns(d=pl.col("y") - shifted("y", 1), x=shifted("a", back), z=shifted("b", 1).log())
    formula = f"diff(y) ~ lag(a, {back}) + lag(log(b))"
    fit, expected = rs.fit(formula, data, time=time, group=group, cv=None), rs.fit("d ~ x + z", own, cv=None)
    assert_close([fit.n, *estimates(fit)], [expected.n, *estimates(expected)])


def test_a_lagged_model_is_validated_and_predicts(tmp_path):
    DATA.write_parquet(tmp_path / "all.parquet", row_group_size=50)
    fit = rs.fit("y ~ lag(y) + a", tmp_path / "all.parquet", time="day", group="team")
    assert (fit.n, fit.heldout.method, fit.errors) == (232, "time", "cluster") and fit.to_html()
    assert_close(fit.predict(DATA).predicted[fit.rows()["row"] - 1], fit.fitted)
    assert_close(fit.predict({"lag(y)": [2], "a": [0]}), [estimates(fit) @ [1, 2, 0]])
    with pytest.raises(rs.DataError, match="one row for each time"):
        rs.fit("y ~ lag(y)", DATA, time="fold")


@pytest.mark.parametrize(
    ("term", "breaks", "right", "last"),
    [
        ("cut(b, 3)", 3, True, None),
        ("cut(trials, c(0, 2, 5.5, Inf))", [0, 2, 5.5, np.inf], True, "(5.5, Inf]"),
        ("cut(trials, c(1, 4, 8), right = FALSE, include.lowest = TRUE)", [1, 4, 9], False, "[4,8]"),
        ('cut(b, c(-Inf, 50, Inf), labels = c("low", "high"))', [-np.inf, 50, np.inf], True, "high"),
    ],
)
def test_cut(term, breaks, right, last):
    bins = pd.cut(DATA[term[4:].partition(",")[0]].to_numpy(), breaks, right=right, labels=False)
    fit = rs.fit(f"y ~ {term}", DATA)
    assert_close(figures(fit), figures(rs.fit("y ~ factor(bin)", DATA.with_columns(bin=bins))))
    assert last is None or terms(fit)[-1] == term + last


def test_a_value_outside_the_breaks_is_named():
    with pytest.raises(rs.DataError, match="trials is 1, outside"):
        rs.fit("y ~ cut(trials, c(1, 4, 8))", DATA)


def test_scale_can_only_centre():
    fit, plain = rs.fit("y ~ scale(b, scale = FALSE)", DATA), rs.fit("y ~ b", DATA)
    assert_close(estimates(fit), [DATA["y"].mean(), estimates(plain)[1]])


def test_levels_give_an_order():
    fit = rs.fit('ordered(g, levels = c("team 2", "team 0", "team 1")) ~ a', DATA, cv=None)
    numbered = rs.fit("I((team %% 3 + 1) %% 3) ~ a", DATA, family="ordinal", cv=None)
    assert (fit.family, fit.response, terms(fit)[0]) == ("ordinal", "g", "team 2|team 0")
    assert_close(estimates(fit), estimates(numbered))
    frame = DATA.to_pandas().astype({"g": pd.CategoricalDtype(fit.classes, ordered=True)})
    assert_close(estimates(rs.fit("g ~ a", frame, cv=None)), estimates(fit))
    with pytest.raises(rs.DataError, match='also has "team 1"'):
        rs.fit('y ~ factor(g, levels = c("team 2", "team 0"))', DATA)


@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"test": DATA[:50]}, {"family": "quasi-binomial"}])
def test_cbind_is_a_share_weighted_by_its_trials(options):
    fit = rs.fit("cbind(yes, trials - yes) ~ a", DATA, **options)
    data = DATA.with_columns(pl.col("trials") * (pl.col("w") if "weights" in options else 1))
    expected = rs.fit("share ~ a", data, **{"family": "binomial"} | options | {"weights": "trials"})
    assert_close([*figures(fit), fit.deviance], [*figures(expected), expected.deviance])
    assert_close(fit.predict({"a": [1]}), expected.predict({"a": [1]}))


def test_improve_takes_successes_and_failures():
    assert (
        "a" in rs.improve("cbind(yes, trials - yes) ~ c", DATA["yes", "trials", "a", "c"], ceiling=False).formula[25:]
    )


def test_predictions_of_a_logarithm_come_on_both_scales():
    fit = rs.fit("log(cost) ~ a", DATA)
    new = fit.predict({"a": [0, 1]})
    assert_close(new.original.predicted, np.exp(new.predicted) * np.exp(fit.residuals).mean())
    assert_close([new.original.pi_low, new.original.pi_high], np.exp([new.pi_low, new.pi_high]))
    assert "for cost itself" in repr(new) and "original_predicted" in new.to_polars().columns
