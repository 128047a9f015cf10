"""`select` and `shares` for GLMs."""

import itertools
from functools import cache

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from model_data import table
from references import assert_close
from statsmodels.miscmodels.ordinal_model import OrderedModel

import rsquared as rs
from rsquared.core.subsets.refitting import best_subsets, remembering, stepwise_subsets
from rsquared.core.subsets.terms import Terms
from rsquared.models import subset_glms, term_gains

DATA = table().with_columns(g=pl.format("team {}", pl.col("team") % 3))
TERMS, W, OFFSET = ("a", "b", "c", "g"), DATA["w"].to_numpy(), np.log(DATA["exposure"].to_numpy())
CASES = {
    "probit": ("won", {"link": "probit"}, sm.families.Binomial(sm.families.links.Probit())),
    "poisson": ("count", {"family": "poisson"}, sm.families.Poisson()),
    "gamma": ("cost", {"family": "gamma"}, sm.families.Gamma(sm.families.links.Log())),
}


def columns(terms):
    chosen = DATA.select(*terms, one=pl.col("a") * 0 + 1)
    return (chosen.to_dummies("g", drop_first=True) if "g" in terms else chosen).to_numpy().astype(float)


@cache
def theirs(name, terms, without=None):
    (response, _, family), rows = CASES[name], DATA["fold"].to_numpy() != without
    extra = {"offset": OFFSET[rows], "var_weights": W[rows]}
    return sm.GLM(DATA[response].to_numpy()[rows], columns(terms)[rows], family, **extra).fit(tol=1e-13)


def ask(question, name, **options):
    response, own, _ = CASES[name]
    return question(f"{response} ~ a + b + c + g + offset(log(exposure))", DATA, weights="w", **own, **options)


def best_of_size(name, size, without=None):
    return min(itertools.combinations(TERMS, size), key=lambda terms: theirs(name, terms, without).deviance)


@pytest.mark.parametrize("name", CASES)
def test_each_fold_makes_its_own_exact_search(name):
    result, (response, _, family) = ask(rs.select, name, folds="fold"), CASES[name]
    totals = np.zeros(5)
    for fold, size in itertools.product(range(5), range(5)):
        terms, rows = best_of_size(name, size, fold), DATA["fold"].to_numpy() == fold
        mean = theirs(name, terms, fold).predict(columns(terms)[rows], offset=OFFSET[rows])
        totals[size] += family.deviance(DATA[response].to_numpy()[rows], mean, W[rows])
    assert result.exact and [s.terms for s in result.by_size] == [list(best_of_size(name, k)) for k in range(1, 5)]
    assert_close([s.deviance for s in result.by_size], [theirs(name, tuple(s.terms)).deviance for s in result.by_size])
    assert_close([s.heldout_deviance_r2 for s in result.by_size], 1 - totals[1:] / totals[0], 1e-5)
    assert "Deviance R²" in repr(result) and "judged by deviance" in result.to_html()


@pytest.mark.parametrize("family", ["poisson", "gamma", "negative-binomial"])
def test_the_largest_subset_has_the_figures_of_fit(family):
    data, options = DATA.with_columns((3 * pl.col("cost")).ceil()), {"family": family, "folds": "fold"}
    result, fit = (ask("cost ~ a + c", data, **options) for ask in (rs.select, rs.fit))
    last, shares = result.by_size[-1], rs.shares("cost ~ a + c", data, **options)
    got = [last.aic, last.bic, last.r2, last.deviance_r2, last.heldout_r2, last.heldout_deviance_r2]
    assert_close(got, [fit.aic, fit.bic, fit.r2, fit.pseudo_r2.deviance, fit.heldout.r2, fit.heldout.deviance_r2], 1e-6)
    assert_close(sum(row.share for row in shares.terms), fit.pseudo_r2.deviance, 1e-6)


@given(st.integers(0, 10**6), st.integers(1, 6), st.integers(0, 2))
def test_branch_and_bound_finds_what_trying_every_subset_does(seed, most, kept):
    rng = np.random.default_rng(seed)
    widths, needs = rng.integers(1, 4, 8), np.zeros((8, 8), bool)
    needs[7, [0, 5]] = needs[6, [3, 4]] = seed % 2
    terms, kept = Terms(np.split(np.arange(widths.sum()), np.cumsum(widths)[:-1]), needs), np.arange(8) < kept
    covers, values = rng.random((8, 30)) < 0.3, rng.exponential(size=30)

    def loss(members):
        return 1 + ~(members @ covers) @ values

    every = np.array(list(itertools.product([False, True], repeat=8)))
    every = every[(every >= kept).all(axis=1) & ~(every @ needs & ~every).any(axis=1)]
    sizes, columns = (every & ~kept).sum(axis=1), (every & ~kept) @ widths
    guesses = np.vstack([stepwise_subsets(loss, terms, kept, most, seed % 3 > 0), [kept] * 7])
    found, finished = best_subsets(loss, terms, kept, most, guesses, lambda: True)
    slots = [sizes == k for k in range(most + 1)] + [(sizes <= most) & (columns <= k) for k in range(7)]
    assert finished
    assert_close(loss(found), [loss(every[slot]).min() for slot in slots])


@given(st.integers(0, 10**6))
def test_a_remembered_loss_is_the_same_with_fewer_fits(seed):
    rng, fitted = np.random.default_rng(seed), []
    covers, values = rng.random((6, 4)) < 0.4, rng.exponential(size=4)

    def loss(members):
        fitted.extend(map(tuple, members))
        return ~(members @ covers) @ values

    remembered = remembering(loss)
    for members in rng.random((5, 20, 6)) < 0.5:
        assert_close(remembered(members), ~(members @ covers) @ values)
    assert len(set(fitted)) == len(fitted)


@pytest.mark.parametrize("search", ["forward", "backward"])
def test_stepwise_searches_go_by_deviance(search):
    path = [() if search == "forward" else TERMS]
    for _ in TERMS:
        steps = [tuple(sorted(set(path[-1]) ^ {term})) for term in TERMS if (term in path[-1]) != (search == "forward")]
        path.append(min(steps, key=lambda terms: theirs("poisson", terms).deviance))
    assert [tuple(s.terms) for s in ask(rs.select, "poisson", search=search).by_size] == sorted(path, key=len)[1:]


def test_a_search_that_runs_out_says_so():
    result = ask(rs.select, "poisson", budget=1e-9, cv=None)
    assert not result.exact and "search_stopped" in [note.code for note in result.notes]


def test_a_term_that_separates_is_chosen_with_a_note():
    result = rs.select("result ~ a + leak + I(2 * a)", DATA.with_columns(leak=pl.col("won") + pl.col("w") / 9))
    assert result.chosen == ["leak"] and result.heldout.auc == 1 and "separation" in [n.code for n in result.notes]


def test_a_test_set_has_no_say():
    result = rs.select("result ~ a + b + c", DATA[:160], test=DATA[160:])
    fit = rs.fit(result.formula, DATA[:160], test=DATA[160:])
    assert_close(result.heldout.deviance_r2, fit.heldout.deviance_r2, 1e-6)


@pytest.mark.parametrize("name", CASES)
def test_shares_average_the_gains_over_every_order(name):
    expected = dict.fromkeys(TERMS, 0)
    for order, at in itertools.product(itertools.permutations(TERMS), range(4)):
        before, after = (theirs(name, tuple(sorted(order[:size]))).deviance for size in (at, at + 1))
        expected[order[at]] += (before - after) / theirs(name, ()).deviance / 24
    result = ask(rs.shares, name)
    assert_close([row.share for row in result.terms], list(expected.values()), 1e-6, 1e-9)
    assert result.exact and repr(result).startswith("Deviance R² is") and "Partial r" not in repr(result)


@pytest.mark.parametrize("products", [2**22, 0])
def test_the_rows_may_be_summed_in_runs(monkeypatch, products):
    monkeypatch.setattr(subset_glms, "_RUN", 70)
    monkeypatch.setattr(subset_glms, "_MOST_PRODUCTS", products)
    subsets = ask(rs.select, "poisson", cv=None).by_size
    assert_close([s.deviance for s in subsets], [theirs("poisson", tuple(s.terms)).deviance for s in subsets])


def test_too_many_subsets_are_sampled(monkeypatch):
    exact = rs.shares("result ~ a * b + c", DATA, cv=None)
    monkeypatch.setattr(term_gains, "_EXACT_WORK", 1e4)
    sampled = rs.shares("result ~ a * b + c", DATA, cv=None)
    assert not sampled.exact and "sampled" in [note.code for note in sampled.notes]
    assert all(
        abs(row.share - own.share) <= 2 * row.error + 1e-9 for row, own in zip(sampled.terms, exact.terms, strict=True)
    )


@pytest.mark.parametrize("quick", [7, 0])
def test_the_bootstrap_refits_drawn_rows(monkeypatch, quick):
    monkeypatch.setattr(term_gains, "_QUICK_TERMS", quick)
    (row,), random = rs.shares("result ~ a", DATA, cv=None, bootstrap=100).terms, np.random.default_rng(1)
    drawn = [rs.fit("result ~ a", DATA[random.integers(240, size=240)], cv=None).pseudo_r2.deviance for _ in range(100)]
    assert_close([row.low, row.high], np.quantile(drawn, [0.025, 0.975]), abs=1.5 * np.std(drawn))


GRADED = DATA.with_columns(grade=(pl.col("a") + pl.col("cost").log()).rank("ordinal") * 3 // 241)


@cache
def class_model(family, terms, without=None):
    """Return the probability that statsmodels gives each row's own class, from the rows outside one fold."""
    y, rows = GRADED["grade"].to_numpy().astype(int), GRADED["fold"].to_numpy() != without
    if not terms:
        return (np.bincount(y[rows]) / rows.sum())[y]
    x = columns(terms)[:, : -1 if family == "ordinal" else None]
    model = OrderedModel(y[rows], x[rows], distr="logit") if family == "ordinal" else sm.MNLogit(y[rows], x[rows])
    return model.fit(method="newton", disp=0).predict(x)[np.arange(len(y)), y]


def class_deviance(family, terms, without=None):
    return -2 * np.log(class_model(family, terms, without)[GRADED["fold"].to_numpy() != without]).sum()


@pytest.mark.parametrize("family", ["ordinal", "multinomial"])
def test_each_fold_searches_a_response_of_classes(family):
    names, totals, options = ("a", "b", "g"), np.zeros(4), {"family": family, "folds": "fold"}
    result, fit = (ask("grade ~ a + b + g", GRADED, **options) for ask in (rs.select, rs.fit))

    def best(size, without=None):
        return min(itertools.combinations(names, size), key=lambda terms: class_deviance(family, terms, without))

    for fold, size in itertools.product(range(5), range(4)):
        totals[size] -= np.log(class_model(family, best(size, fold), fold)[DATA["fold"].to_numpy() == fold]).sum()
    assert result.exact and [tuple(s.terms) for s in result.by_size] == [best(size) for size in (1, 2, 3)]
    assert_close([s.deviance for s in result.by_size], [class_deviance(family, best(size)) for size in (1, 2, 3)])
    assert_close([s.heldout_deviance_r2 for s in result.by_size], 1 - totals[1:] / totals[0], 1e-5)
    last = result.by_size[-1]
    got = [last.aic, last.bic, last.r2, last.adj_r2, last.heldout_r2]
    assert_close(got, [fit.aic, fit.bic, fit.r2, fit.adj_r2, fit.heldout.r2], 1e-6)
    kept = rs.select("grade ~ a + b + g", GRADED, keep="a + b + g", **options)
    assert_close(kept.heldout.deviance_r2, 1 - totals[3] / totals[0], 1e-5)


@pytest.mark.parametrize("family", ["ordinal", "multinomial"])
def test_shares_of_a_response_of_classes(family):
    none, a, g, both = (class_deviance(family, terms) for terms in ((), ("a",), ("g",), ("a", "g")))
    expected = np.array([none - a + g - both, none - g + a - both]) / 2 / none
    assert_close([row.share for row in rs.shares("grade ~ a + g", GRADED, family=family).terms], expected, 1e-6)


@pytest.mark.parametrize("family", ["ordinal", "multinomial"])
def test_a_class_that_a_fold_lacks_is_not_scored(family):
    data = GRADED.with_columns(grade=pl.when(pl.int_range(pl.len()) == 7).then(4).otherwise("grade"))
    result, fit = (ask("grade ~ a", data, family=family, folds="fold", weights="w") for ask in (rs.select, rs.fit))
    got = [result.heldout.deviance_r2, result.by_size[0].heldout_deviance_r2]
    assert result.heldout.n == len(data) - 1
    assert_close(got, [fit.heldout.deviance_r2] * 2, 1e-5)
    one_class_left = rs.select("I(grade == 4) ~ a", data, family=family, folds="fold")
    assert one_class_left.heldout.n == len(data) - 1


def test_limits(monkeypatch):
    with pytest.raises(rs.LimitError, match="more than 50 different values"):
        rs.select("cost ~ a", DATA, family="ordinal")
    with pytest.raises(rs.LimitError, match="limit for subsets"):
        rs.select("g ~ poly(a, 10) * poly(b, 10)", DATA)
    monkeypatch.setattr(subset_glms, "MOST_CELLS", 500)
    with pytest.raises(rs.LimitError, match="in memory"):
        rs.shares("result ~ a + b", DATA)
