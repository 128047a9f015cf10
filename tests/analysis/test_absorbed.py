"""Absorbed effects against the same model with a column for each level, and against refitting by brute force."""

import pickle

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from references import assert_close

import rsquared as rs
from rsquared.core.absorbing import equations
from rsquared.engine import training_rows
from rsquared.models import absorbed
from rsquared.models.absorbed.idle_rows import without_singletons


def panel(seed=0, n=240, levels=(20, 6, 4)):
    rng = np.random.default_rng(seed)
    codes = {name: rng.permutation(n) % count for name, count in zip("abc", levels, strict=True)}
    effects = sum(rng.normal(size=count)[codes[name]] for name, count in zip("abc", levels, strict=True))
    x, z = rng.normal(size=n) + effects / 2, rng.normal(size=n)
    return pl.DataFrame(
        codes
        | {"x": x, "z": z, "y": x - z + effects + rng.normal(size=n), "w": rng.uniform(0.5, 2, n)}
        | {"count": rng.poisson(np.exp(2 + x / 5 + effects / 4)), "fold": rng.permutation(n) % 4}
        | {"town": codes["a"] // 2, "t": rng.permutation(n)}
    )


def with_factors(terms, effects):
    return " + ".join([terms, *(f"factor({name})" for name in effects)])


def matrix(table, columns, effects):
    dummies = [np.equal.outer(table[name].to_numpy(), np.unique(table[name])) for name in effects]
    return np.column_stack([*(table[name].to_numpy() for name in columns), *dummies]).astype(float)


def refitted_errors(x, y, folds):
    """NaN for a row outside the span of its training rows."""
    errors = np.full(len(y), np.nan)
    for fold in np.unique(folds):
        train, test = x[folds != fold], x[folds == fold]
        inverse = np.linalg.pinv(train, 1e-12)
        settled = np.abs(test - test @ inverse @ train).max(axis=1) < 1e-6
        errors[folds == fold] = np.where(settled, y[folds == fold] - test @ inverse @ y[folds != fold], np.nan)
    return errors


ERRORS = [{"classical": True}, {"hc3": True}, {"cluster": "town"}, {"cluster": ["a", "b"]}, {"lags": 3}, {"time": "t"}]


@pytest.mark.parametrize("effects", ["a", "ab", "abc"])
@pytest.mark.parametrize("errors", ERRORS, ids=str)
@pytest.mark.parametrize("response", ["y", "count"])
def test_every_figure_is_that_of_factor_terms(response, errors, effects):
    table, terms = panel(), f"{response} ~ x + z + offset(w / 9)"
    options = errors | {"weights": "w", "family": "poisson" if response == "count" else None}
    options |= {} if "time" in errors else {"folds": "fold"}
    ours = rs.fit(f"{terms} | {' + '.join(effects)}", table, **options)
    theirs = rs.fit(with_factors(terms, effects), table, **options)
    for name in ("n", "df_residual", "r2", "adj_r2", "sigma", "deviance", "null_deviance", "aic", "leverage"):
        assert_close(getattr(ours, name), getattr(theirs, name), 1e-6)
    assert_close([ours.heldout.n, ours.heldout.r2], [theirs.heldout.n, theirs.heldout.r2], 1e-6)
    # The lags that `time` chooses, and the clipping of two-way clusters, depend on which scores there are.
    figures = ["estimate", "se_classical"] + ["se", "p"] * (errors not in (ERRORS[3], ERRORS[5]))
    for term in "xz":
        assert_close(*([getattr(fit.coefficients[term], f) for f in figures] for fit in (ours, theirs)), 1e-5)


def test_the_overall_test_is_of_the_slopes_given_the_effects():
    table = panel()
    for options in ({"classical": True}, {"cluster": "a"}):
        fit = rs.fit("y ~ x | a + b", table, **options)
        assert_close(fit.f, fit.coefficients["x"].t ** 2)
        step = rs.compare(["y ~ z | a + b", "+ x"], table, **options)
        assert step.models[1].formula == "y ~ z + x | a + b"
        assert_close(step.models[1].f, step.coefficients[1]["x"].t ** 2)
    counts = rs.fit("count ~ x | a", table, family="poisson", hc3=True)
    assert_close(counts.lr, counts.coefficients["x"].t ** 2)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from(["ab", "abc"]), st.booleans())
def test_thinly_joined_levels_match_brute_force(seed, effects, one_out):
    rng = np.random.default_rng(seed)
    a = rng.integers(0, 24, 90)
    a = np.sort(a) if seed % 2 else a  # rows in order of level take another path
    table = pl.DataFrame(
        {"a": a, "b": a // 2 + (rng.random(90) < 0.2), "c": a // 8 + 3 * rng.integers(0, 2, 90)}
        | {"x": rng.normal(size=90), "y": rng.normal(size=90), "fold": rng.integers(0, 5, 90)}
    ).with_columns(both=pl.col("a") * 0.3 + pl.col("b") ** 2 - 2 * pl.col("x"))
    fit = rs.fit(f"y ~ x + both | {' + '.join(effects)}", table, **({} if one_out else {"folds": "fold"}))
    while len(table) > len(table := table.filter(*(pl.len().over(name) > 1 for name in effects))):
        pass
    y, x = table["y"].to_numpy(), matrix(table, ["x"], effects)
    assert (fit.n, fit.rank) == (len(table), np.linalg.matrix_rank(x))
    assert np.isnan(fit.coefficients["both"].estimate)
    folds = np.arange(len(y)) if one_out else table["fold"].to_numpy()
    errors, baseline = refitted_errors(x, y, folds), refitted_errors(x[:, 1:], y, folds)
    assert_close(fit.heldout_predictions, y - errors, 1e-6, 1e-7)
    scored = np.isfinite(errors)
    assert_close(fit.heldout.r2_within, 1 - (errors[scored] ** 2).sum() / (baseline[scored] ** 2).sum(), 1e-6, 1e-7)
    rss = [((y - each @ np.linalg.lstsq(each, y)[0]) ** 2).sum() for each in (x, x[:, 1:])]
    assert_close(fit.r2_within, 1 - rss[0] / rss[1], 1e-6)


def test_a_wild_value_is_refitted_for_leave_one_out():
    table = panel(n=60).with_columns(x=pl.col("x") + 1e6 * (pl.int_range(60) == 7))
    y, x = table["y"].to_numpy(), matrix(table, ["x"], "a")
    assert_close(rs.fit("y ~ x | a", table).heldout_predictions, y - refitted_errors(x, y, np.arange(60)), 1e-6, 1e-6)


def test_singletons_are_dropped_until_none_is_left():
    chain = np.array([[0, 0, 0, 1, 1, 2, 2, 3], [0, 0, 1, 1, 2, 2, 3, 3]])
    assert without_singletons(chain, np.ones(8, bool)).tolist() == [True] * 2 + [False] * 6


def ring(workers=1500, firms=300, years=4):
    rng = np.random.default_rng(1)
    moves = (rng.random((workers, years)) < 0.2) * rng.integers(-2, 3, (workers, years))
    firm = (np.arange(workers)[:, None] + moves.cumsum(axis=1)).ravel() % firms
    x = rng.normal(size=len(firm)) + firm / 50
    worker = np.repeat(np.arange(workers), years)
    return pl.DataFrame({"worker": worker, "firm": firm, "x": x, "y": x + firm / 20 + rng.normal(size=len(x))})


def test_poorly_joined_levels_are_solved_exactly():
    table = ring()
    fit = rs.fit("y ~ x | worker + firm", table, cv=None, classical=True)
    x, y = matrix(table, ["x"], ["firm"]), table["y"].to_numpy()
    x, y = (each - np.repeat(each.reshape(1500, 4, -1).mean(axis=1), 4, axis=0) for each in (x, y[:, None]))
    assert_close(fit.coefficients["x"].estimate, np.linalg.lstsq(x, y)[0][0, 0])
    assert np.abs(np.bincount(table["firm"], fit.residuals)).max() < 1e-7


def test_a_fit_that_has_not_converged_is_an_error(monkeypatch):
    monkeypatch.setattr(equations, "MOST_STEPS", 2)
    monkeypatch.setattr(equations, "_WORTH_FACTORING", 0)
    with pytest.raises(rs.DataError, match="did not converge"):
        rs.fit("y ~ x | worker + firm", ring(), cv=None)


def test_predictions_and_effects_are_those_of_factor_terms(tmp_path):
    table = panel().with_columns(pl.format("=level {}", "a").alias("a"))
    ours, theirs = (rs.fit(f, table, classical=True) for f in ("y ~ x | a + b", "y ~ 0 + x + factor(a) + factor(b)"))
    new = table.head(9).with_columns(pl.col("b").reverse())
    for name, values in pickle.loads(pickle.dumps(ours)).predict(new).as_arrays().items():
        assert_close(values, getattr(theirs.predict(new), name), 1e-7)
    unseen = ours.predict(new.with_columns(b=99))
    assert np.isnan(unseen.predicted).all() and "lack its level" in unseen.notes[0].message
    for grouping, level, _, estimate in ours.effects().rows():
        name = f"factor({grouping}){level}"
        assert_close(estimate, 0 if name == "factor(b)0" else theirs.coefficients[name].estimate, 1e-7, 1e-8)
    ours.save_effects(tmp_path / "effects.csv")
    assert "a,'=level 0," in (tmp_path / "effects.csv").read_text()


def test_combined_levels_and_a_file_give_the_same_fit(tmp_path):
    table = panel().with_columns(bc=pl.format("{}-{}", "b", "c"))
    table.write_parquet(tmp_path / "panel.parquet", row_group_size=50)
    fits = [rs.fit(f"y ~ x | {effect}", tmp_path / "panel.parquet", cv=5) for effect in ("b^c", "b:c")]
    for fit in fits:
        assert_close(fit.heldout.r2_within, rs.fit("y ~ x | bc", table, cv=5).heldout.r2_within)


def test_counts_drop_levels_of_zeros_and_keep_their_misses():
    first = pl.int_range(pl.len()).over("a") == 0
    count = pl.when(pl.col("a") == 0).then(0).when(pl.col("a") == 1).then(3 * first).otherwise("count")
    table = panel().with_columns(count=count)
    fit = rs.fit("count ~ x | a", table, family="poisson", folds="fold")
    assert (fit.n, fit.heldout.n, fit.heldout.deviance_r2) == (228, 228, None)
    assert rs.compare([fit.formula, "+ z"], table, family="poisson", folds="fold").measure == "r2"
    assert "12 have a level of a in which count is always 0" in str(fit).replace("\n", " ")


def test_a_slope_that_separates_zeros_is_an_error():
    table = panel().with_columns(rare=pl.int_range(240) < 3).with_columns(count=pl.col("count") * ~pl.col("rare"))
    with pytest.raises(rs.DataError, match=r"separation.*rareTRUE"):
        rs.fit("count ~ x + rare | a + b", table, family="poisson")


def test_effects_that_separate_zeros_leave_the_slopes_of_the_other_rows():
    apart = panel(1).with_columns(pl.col("a", "b") + 100)
    table = pl.concat([panel(), apart])
    # The only row that joins the two sets is a zero, so one set's effects can run away from the other's.
    joined = pl.concat([table, apart.head(1).with_columns(pl.col("b", "count") * 0)])
    ours, theirs = (rs.fit("count ~ x | a + b", each, family="poisson", classical=True) for each in (joined, table))
    assert_close(
        *([fit.coefficients[0].estimate, fit.coefficients[0].se, fit.deviance] for fit in (ours, theirs)), 1e-6
    )
    assert "separation" in [note.code for note in ours.notes]


def test_with_very_many_levels_only_leverage_is_rough(monkeypatch):
    exact = rs.fit("y ~ x | a + b + c", panel(), classical=True, cv=10)
    for module in (equations, absorbed):
        monkeypatch.setattr(module, "MOST_INVERTED", 5)
    rough = rs.fit(exact.formula, panel(), classical=True)
    assert_close(*([fit.df_residual, fit.coefficients[0].se, fit.heldout.r2_within] for fit in (rough, exact)))
    assert "many_levels" in [note.code for note in rough.notes] and np.isnan(rough.predict(panel()).ci_low).all()


def test_new_groups_call_for_a_mixed_model():
    fit = rs.fit("y ~ x | a", panel(), group="a")
    assert fit.heldout.n == 0 and any('"y ~ x + (1 | a)"' in note.message for note in fit.notes)


def test_errors_that_persist_within_a_level_are_clustered():
    rng = np.random.default_rng(3)
    x, noise = rng.normal(size=(2, 8, 40)).cumsum(axis=1).reshape(2, -1)
    table = {"firm": np.tile(np.arange(40), 8), "x": x, "y": x + noise}
    fit = rs.fit("y ~ x | firm", table)
    assert fit.cluster == ["firm"]
    assert_close(fit.coefficients["x"].se, rs.fit("y ~ x | firm", table, cluster="firm").coefficients["x"].se)


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("I(y > 0) ~ x | a", {"family": "binomial"}, r"\(1 \| a\)"),
        ("y ~ x | a", {"penalty": "lasso"}, "cannot go with"),
        ("y ~ s(x) | a", {}, "cannot go with"),
        ("y ~ x | a | b", {}, 'one "|"'),
        ("y ~ x | log(a)", {}, "column of groups"),
        ("y ~ x + (1 | b) | a", {}, "not both"),
        ("y ~ x | t", {}, "no other usable row"),
        ("y ~ x | a", {"family": "poisson"}, "outside the family's range"),
        ("I(y) ~ x | a", {"family": "gamma"}, "not gamma"),
    ],
)
def test_what_cannot_be_absorbed_is_refused(formula, options, words):
    with pytest.raises(rs.RSquaredError, match=words):
        rs.fit(formula, panel(), **options)


def test_only_several_effects_have_a_limit(monkeypatch):
    monkeypatch.setattr(training_rows, "MOST_HELD", 100)
    assert rs.fit("y ~ x | a", panel(), cv=3).n == 240
    with pytest.raises(rs.LimitError, match="in memory"):
        rs.fit("y ~ x | a + b", panel())


def test_having_no_row_left_names_the_cause():
    with pytest.raises(rs.DataError, match="No usable rows"):
        rs.fit("y ~ x | g", {"y": [1, 2, 3, 4], "x": [1, 3, 2, 5], "g": list("abcd")}, cv=2)
