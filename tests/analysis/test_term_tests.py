"""Type II tests, and the figures of a yes-or-no response."""

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from hypothesis import given
from hypothesis import strategies as st
from model_data import table
from references import assert_close
from scipy.special import logit
from sklearn.metrics import roc_auc_score

import rsquared as rs
from rsquared.core import discrimination
from rsquared.render.formats import Report

DATA = table().with_columns(g=pl.format("team {}", pl.col("team") % 3))


def test_least_squares_matches_statsmodels():
    fit = rs.fit("y ~ g * a + b", DATA, classical=True)
    theirs = sm.stats.anova_lm(smf.ols("y ~ g * a + b", DATA.to_pandas()).fit(), typ=2)
    for row in fit.term_tests:
        assert_close([row.drop, row.df, row.f, row.p], theirs.loc[row.term], 1e-7)
    assert "Type II tests" in Report(fit, details=True).content("txt").decode()


def test_robust_tests_match_statsmodels():
    fit = rs.fit("y ~ g * a + b", DATA, hc3=True)
    theirs = sm.stats.anova_lm(smf.ols("y ~ g * a + b", DATA.to_pandas()).fit(), typ=2, robust="hc3")
    assert_close([row.f for row in fit.term_tests], [theirs["F"][row.term] for row in fit.term_tests], 1e-7)


@pytest.mark.parametrize(("response", "family"), [("won", "binomial"), ("count", "poisson"), ("trials", "ordinal")])
def test_other_families_test_the_drop_in_deviance(response, family):
    def fit(terms):
        return rs.fit(f"{response} ~ {terms}", DATA, family=family, cv=None, classical=True)

    steps = [("a", "g + a"), ("g", "g + a"), ("g + a", "g * a")]
    expected = [[fit(small).deviance - fit(large).deviance, fit(large).df - fit(small).df] for small, large in steps]
    assert_close([[row.lr, row.df] for row in fit("g * a").term_tests], expected, 1e-6)


def test_a_term_that_adds_nothing_has_no_test():
    tests = rs.fit("y ~ a + I(2 * a) + b", DATA).term_tests
    assert [row.df for row in tests] == [0, 0, 1] and np.isnan(tests[0].p)
    assert not rs.fit("y ~ a + b", DATA, penalty="ridge", strength=1).term_tests


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_held_out_auc_brier_and_slope(link):
    fit = rs.fit("result ~ a + b", DATA, weights="w", folds="fold", link=link)
    y, p, w = DATA["won"].to_numpy(), fit.heldout_predictions, DATA["w"].to_numpy()
    slope = sm.GLM(y, sm.add_constant(logit(p)), sm.families.Binomial(), var_weights=w).fit(tol=1e-12).params[1]
    expected = [roc_auc_score(y, p, sample_weight=w), np.average((y - p) ** 2, weights=w), slope]
    assert_close([fit.heldout.auc, fit.heldout.brier, fit.heldout.calibration_slope], expected, 1e-7)
    assert "AUC" in repr(fit) and ("Odds ratio" in repr(fit)) == (link == "logit") and "McFadden" not in repr(fit)
    assert "McFadden" in Report(fit, details=True).content("txt").decode()


def test_many_rows_are_binned_at_little_cost(monkeypatch):
    exact = rs.fit("result ~ a + b", DATA).heldout
    monkeypatch.setattr(discrimination, "MOST_EXACT_ROWS", 10)
    binned = rs.fit("result ~ a + b", DATA).heldout
    assert_close(*([each.auc, each.brier, each.calibration_slope] for each in (exact, binned)), 2e-4)


@given(st.lists(st.tuples(st.booleans(), st.integers(-3, 3)), min_size=2, max_size=30), st.integers(1, 29))
def test_auc_counts_pairs_however_the_rows_are_cut(rows, cut):
    y, odds = np.array(rows, float).T
    cut = min(cut, len(y) - 1)
    first, second = (discrimination.OutcomesByOdds.of(y[at], odds[at], None, 30) for at in (slice(cut), slice(cut, 30)))
    pairs = np.sign(odds[y == 1][:, None] - odds[y == 0])
    assert_close((first + second).auc, (1 + pairs.mean()) / 2 if pairs.size else None)
    assert np.isfinite((first + second).calibration_slope) == (-1 in pairs and 1 in pairs)
