import json
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

import rsquared as rs
from rsquared.models.improving import pool


def table(n=400, seed=0):
    random = np.random.default_rng(seed)
    columns = {name: random.uniform(1, 10, n) for name in "abc"}
    return pd.DataFrame(columns | {"g": random.choice(list("uvw"), n), "e": random.standard_normal(n)})


def with_y(make, n=400, seed=0):
    data = table(n, seed)
    return data.assign(y=make(data)).drop(columns="e")


def curved(d):
    return 4 * np.log(d.a) + (d.b - 5) * (d.c - 5) / 3 + d.e / 2


def improve(formula, data, **options):
    return rs.improve(formula, data, **{"ceiling": False} | options)


def changes(result):
    return [step.change for step in result.steps]


def r2_against(y, predicted, baseline, weights=1):
    return 1 - np.sum(weights * (y - predicted) ** 2) / np.sum(weights * (y - baseline) ** 2)


def finding(result, code):
    return next((each for each in result.findings if each.code == code), None)


@pytest.mark.parametrize(
    ("make", "start", "wanted"),
    [
        (lambda d: 5 * np.log(d.a) + d.b + d.e / 4, "y ~ a + b", ["+ log(a)"]),
        (lambda d: d.a * d.b / 4 + d.e, "y ~ a + b", ["+ a:b"]),
        (lambda d: d.a * (d.g == "v") + d.e, "y ~ a + g", ["+ a:g"]),
        (lambda d: 2 * np.maximum(d.a, d.a.median()) + d.b + d.e / 2, "y ~ a + b", ["+ pmax(a, "]),
        (lambda d: 3 * np.sin(d.a) + d.e, "y ~ a", ["+ ns(a, df = "]),
        (lambda d: d.a + d.c + d.e, "y ~ a", ["+ c"]),
        (lambda d: np.exp((d.a + d.b) / 5 + d.e / 5), "y ~ a + b", ["log(y) as the response"]),
        (lambda d: (5 + d.a + d.b + d.e / 5) ** 2, "y ~ a + b", ["sqrt(y) as the response"]),
        (lambda d: 20 + d.a + d.e, "y ~ 0 + a", ["+ 1"]),
    ],
)
def test_the_true_change_is_found_and_no_other(make, start, wanted):
    found = changes(improve(start, with_y(make)))
    assert len(found) == len(wanted), found
    assert all(change.startswith(prefix) for change, prefix in zip(found, wanted, strict=True)), found


def test_a_number_becomes_a_factor():
    data = table().assign(k=lambda d: np.floor(d.a / 2))
    data["y"] = 3 * (data.k % 2) + data.pop("e")
    result = improve("y ~ k - a", data)
    assert (result.formula, result.steps[0].replaces) == ("y ~ factor(k)", ["k"])


def test_terms_that_hurt_are_dropped():
    random = np.random.default_rng(1)
    x = random.standard_normal((90, 40))
    data = pd.DataFrame(x).add_prefix("x").assign(y=x[:, 0] + x[:, 1] + random.standard_normal(90))
    result = improve("y ~ .", data)
    kept = result.formula.partition(" ~ ")[2].split(" + ")
    assert {"x0", "x1"} <= set(kept) and len(kept) < 20
    assert result.gain > 0.03


def test_a_true_linear_model_is_seldom_changed():
    samples = (with_y(lambda d: 9 + d.a - d.b / 2 + (d.g == "u") + d.e, 150, seed) for seed in range(40))
    results = [improve("y ~ a + b + g", data, cv=None) for data in samples]
    assert sum(bool(result.steps) for result in results) <= 4
    assert all(result.formula == "y ~ a + b + g" for result in results if not result.steps)


@pytest.mark.parametrize("weighted", [False, True])
def test_heldout_is_the_whole_search_without_each_fold(weighted):
    data = with_y(lambda d: 4 * np.log(d.a) + d.b * d.c / 3 + d.e / 4 - 20).assign(k=np.arange(400) % 4)
    data["w"] = 1.0 + weighted * (np.arange(400) % 3)
    result = improve("y ~ a + b + c - k", data, folds="k", weights="w")
    ours, theirs, mean = np.zeros((3, 400))
    for k in range(4):
        train, test = data[data.k != k], data[data.k == k]
        ours[test.index] = improve("y ~ a + b + c - k", train, cv=None, weights="w").predict(test)
        theirs[test.index] = rs.fit("y ~ a + b + c", train, weights="w").predict(test)
        mean[test.index] = np.average(train.y, weights=train.w)
    assert result.heldout.r2 == pytest.approx(r2_against(data.y, ours, mean, data.w), abs=1e-9)
    assert result.start.r2 == pytest.approx(r2_against(data.y, theirs, mean, data.w), abs=1e-9)
    assert result.gain == pytest.approx(result.heldout.r2 - result.start.r2)
    assert sum(step.gain for step in result.steps) == pytest.approx(result.gain)
    assert result.gain_low < result.gain < result.gain_high


def test_noise_earns_no_score():
    random = np.random.default_rng(0)
    scores = [improve(random.standard_normal((60, 8)), random.exponential(size=60)).heldout.r2 for _ in range(8)]
    assert np.mean(scores) < 0


def test_a_test_set_is_scored_but_has_no_say():
    train, test = with_y(curved), with_y(curved, 200, 1)
    result = improve("y ~ a + b + c", train, test=test)
    assert result.heldout.r2 == pytest.approx(r2_against(test.y, result.predict(test).predicted, train.y.mean()))
    scrambled = improve("y ~ a + b + c", train, test=test.assign(y=test.y.to_numpy()[::-1]))
    assert scrambled.formula == result.formula == improve("y ~ a + b + c", train).formula


def test_groups_are_not_learnt_by_heart():
    random = np.random.default_rng(0)
    subject = np.repeat(np.arange(16), 30)
    age, level, x = random.uniform(20, 60, 16)[subject], random.normal(0, 2, 16)[subject], random.normal(size=480)
    data = pd.DataFrame({"subject": subject, "age": age, "x": x, "y": 2 * x + level + random.normal(size=480)})
    assert improve("y ~ x + age", data).steps
    result = improve("y ~ x + age", data, group="subject")
    assert not result.steps
    assert result.start.r2 == pytest.approx(rs.fit("y ~ x + age", data, group="subject", cv=10).heldout.r2)


def test_a_wandering_level_is_not_taken_for_a_curve_in_time():
    data = with_y(lambda d: 4 * np.log(d.a) + d.e.cumsum() / 8 + d.e[::-1].to_numpy() / 4).assign(t=np.arange(400))
    result = improve("y ~ a + t", data, time="t")
    assert "ns(t" not in result.formula and "ns(t" in improve("y ~ a + t", data, cv=10).formula
    assert result.start.r2 == pytest.approx(rs.fit("y ~ a + t", data, time="t").heldout.r2)


def test_unrelated_series_get_a_second_figure_in_the_first_lines():
    walks = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 4)).cumsum(axis=0), columns=list("yabc"))
    result = improve("y ~ a", walks)
    assert result.heldout_ordered.r2 < result.heldout.r2 - 0.15
    assert "If the rows are in time order" in " ".join(str(result).split("\n\n")[0].split())


def test_a_curve_in_a_sorted_file_is_not_taken_for_a_series():
    result = improve("y ~ a", with_y(lambda d: 3 * np.sin(d.a) + d.e / 2).sort_values("a"))
    assert result.heldout.method == "kfold" and result.heldout.r2 > 0.9


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.sampled_from(["y ~ .", "y ~ a * g", "y ~ 0 + g + log(b)", "y ~ 1", "y ~ a + b:g"]))
def test_fit_reproduces_the_model_that_was_scored(seed, start):
    def make(d):
        return np.exp(np.sin(d.a) / 2 + d.b * (d.g == "v") / 9 + np.maximum(d.c, 6) / 4 + d.e / 5)

    train, test = with_y(make, 300, seed), with_y(make, 100, seed + 1)
    result = improve(start, train, test=test)
    again = rs.fit(result.formula, train)
    predicted = again.predict(test).predicted
    if again.response == "log(y)":
        predicted = np.exp(predicted) * np.exp(again.residuals).mean()
    elif again.response == "sqrt(y)":
        predicted = predicted**2 + np.mean(again.residuals**2)
    assert result.steps and "aliased" not in [note.code for note in again.notes]
    np.testing.assert_allclose(result.predict(test), predicted, rtol=1e-9)
    assert result.heldout.r2 == pytest.approx(r2_against(test.y, predicted, train.y.mean()), abs=1e-8)


def test_intervals_come_back_to_the_response():
    def make(d):
        return np.exp((d.a + d.b) / 5 + d.e / 3)

    new = with_y(make, 2000, 1)
    found = improve("y ~ a + b", with_y(make)).predict(new)
    assert found.response == "y"
    assert np.mean((found.pi_low < new.y) & (new.y < found.pi_high)) == pytest.approx(0.95, abs=0.025)


@pytest.mark.parametrize("family", ["binomial", "poisson", "gamma", "negative-binomial", "quasi-poisson"])
def test_a_glm_is_searched_on_its_deviance(family):
    random, data = np.random.default_rng(1), table(900).drop(columns="e")
    data["t"], linear = random.uniform(1, 3, 900), (data.a - 5.5) * (data.b - 5.5) / 8
    mean = data.t * np.exp(linear)
    draws = {"binomial": random.random(900) < mean / (1 + mean), "gamma": random.gamma(4, mean / 4)}
    draws["negative-binomial"] = random.poisson(draws["gamma"])
    data["y"] = 1.0 * draws.get(family, random.poisson(mean))
    train, test, start = data[:600], data[600:], "y ~ a + b + offset(log(t))"
    result = rs.improve(start, train, family=family, test=test)
    assert result.formula == "y ~ a + b + a:b + offset(log(t))"
    truth = rs.fit(result.formula, train, family=family, test=test)
    assert result.heldout.r2 == pytest.approx(truth.heldout.r2, abs=0.02 if family == "negative-binomial" else 1e-3)
    assert result.gain == pytest.approx(result.heldout.deviance_r2 - result.start.deviance_r2)
    assert result.start.deviance_r2 < result.ceiling.deviance_r2 < result.heldout.deviance_r2
    np.testing.assert_allclose(result.predict(test), truth.predict(test))


def test_successes_and_failures_are_searched_even_where_a_level_has_no_successes():
    data, random = table().drop(columns="e"), np.random.default_rng(1)
    yes = random.binomial(5, 1 / (1 + np.exp((data.a - 5) ** 2 / 6 - 1))) * (data.g != "u")
    result = improve("cbind(yes, no) ~ a + g", data.assign(yes=yes, no=5 - yes))
    assert result.formula.startswith("cbind(yes, no) ~ g + ") and result.gain > 0


def test_the_formula_keeps_the_rows_of_the_start():
    random = np.random.default_rng(1)
    x = random.standard_normal((100, 40))
    data = pd.DataFrame(x).add_prefix("x").assign(y=x[:, 0] + random.standard_normal(100))
    data.loc[:9, "x7"] = np.nan
    result = improve("y ~ .", data)
    assert result.steps and rs.fit(result.formula, data).n == result.n == 90


def test_the_ceiling_is_the_better_of_two_on_the_same_folds():
    data = with_y(curved, 150).drop(columns="g").assign(k=np.arange(150) % 3)
    x, scores = data[list("abc")].to_numpy(), {}
    for name, kind in {"boosting": HistGradientBoostingRegressor, "extra trees": ExtraTreesRegressor}.items():
        predicted, mean = np.zeros((2, 150))
        for test in (data.k == k for k in range(3)):
            with threadpool_limits(1):
                predicted[test] = kind(random_state=0).fit(x[~test], data.y[~test]).predict(x[test])
            mean[test] = data.y[~test].mean()
        scores[name] = r2_against(data.y, predicted, mean)
    result = rs.improve("y ~ a", data, folds="k")
    assert result.ceiling_model == max(scores, key=scores.get)
    assert result.ceiling.r2 == pytest.approx(max(scores.values()), abs=0.01)


def test_leaks_and_identifiers_stay_out():
    data = with_y(lambda d: 30 + d.a + 3 * d.e).sort_values("y", ignore_index=True)
    noise = np.random.default_rng(1).normal(size=400)
    leaks = {"cents": 100 * data.y + noise, "growth": np.exp(data.y), "grade": pd.cut(data.y, 3, labels=list("ABC"))}
    leaks["passed"] = data.y > 36
    others = {"id": np.arange(400), "label": [f"r{i}" for i in range(400)], "patchy": (data.y + 3 * noise)[1:]}
    result = improve("y ~ a", data.assign(**leaks, **others))
    assert result.formula == "y ~ a" and result.n == 400
    assert [each.message.split()[0] for each in result.findings if each.code == "leak"] == list(leaks)
    assert all(name in result.notes[0].message for name in others)


def test_a_curve_does_not_fly_off():
    random = np.random.default_rng(0)
    x = random.lognormal(0, 0.5, 400)
    data = pd.DataFrame({"x": x, "y": np.exp(x**2 / 4 + random.normal(0, 0.2, 400))})
    far = improve("y ~ x", data).predict({"x": [4 * x.max()]}).predicted[0]
    assert far < 3 * data.y.max()


def test_new_values_on_which_an_added_term_is_undefined_get_a_stand_in():
    data = with_y(lambda d: 5 * np.log(d.a) + 3 * (d.g == "v") + d.e / 4 - 9)
    result = improve("y ~ a", data)
    odd = result.predict({"A": [0.0, 2.0, np.nan], "g": ["u", "new", "u"]})
    usual = result.predict({"a": [data.a.min(), 2.0, np.nan], "g": ["u", data.g.mode()[0], "u"]})
    np.testing.assert_allclose(odd, usual)
    assert [note.code for note in odd.notes].count("stand_in") == 2


def test_costly_rows_are_named_with_the_figure_without_them():
    data = with_y(lambda d: d.a + d.e)
    assert finding(improve("y ~ a", data), "costly_rows") is None
    data.loc[[7, 99], "y"] += [25, -20]
    found = finding(improve("y ~ a", data), "costly_rows")
    assert found.rows == [8, 100]
    assert found.value == pytest.approx(rs.fit("y ~ a", data.drop([7, 99])).heldout.r2, abs=0.005)


def test_unequal_spread_is_measured():
    assert finding(improve("y ~ a", with_y(lambda d: d.a + d.e)), "unequal_spread") is None
    data = with_y(lambda d: 3 * d.a - 9 + d.e * np.where(d.a > 5.5, 3, 1), 2000)
    assert finding(improve("y ~ a", data), "unequal_spread").value == pytest.approx(3, rel=0.1)


def test_the_gain_from_twice_the_rows():
    random, said = np.random.default_rng(0), []
    for _ in range(10):
        x = random.standard_normal((80, 8))
        said.append(finding(improve(x, x.sum(axis=1) + random.normal(0, 8**0.5, 80)), "more_rows").value)
    # With normal columns, the error of least squares on new rows is σ²(1 + 1/n)(n − 2)/(n − p − 2).
    less, more = (0.5 * (1 + 1 / n) * (n - 2) / (n - 10) for n in (80, 160))
    assert np.mean(said) == pytest.approx(less - more, rel=0.3)


def test_a_large_file_is_searched_on_a_sample_and_scored_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(pool, "_MOST_ROWS", 1000)
    data = with_y(curved, 20_000)
    data.to_csv(tmp_path / "big.csv", index=False)
    result = improve("y ~ a + b + c", tmp_path / "big.csv")
    assert result.heldout.n == 20_000 and 900 < result.n_searched < 1100
    assert result.heldout.r2 == pytest.approx(1 - 0.25 / data.y.var(), abs=0.002)
    assert result.formula == improve("y ~ a + b + c", data).formula
    assert "sampled" in [note.code for note in result.notes]


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("y ~ s(a)", {}, "s()"),
        ("y ~ a", {"penalty": "lasso"}, "penalty"),
        ("y ~ a | g", {}, "|"),
        ("g ~ a", {}, "multinomial"),
        ("I(0 * y) ~ a", {}, "constant"),
        ("y ~ factor(a)", {}, "too few"),
    ],
)
def test_what_cannot_be_searched_is_refused(formula, options, words):
    with pytest.raises(rs.RSquaredError) as caught:
        improve(formula, with_y(curved, 60), **options)
    assert words in str(caught.value)


def test_past_the_limits_the_refusal_is_quick():
    x = np.random.default_rng(0).normal(size=(600, 301))
    with pytest.raises(rs.LimitError, match="301 columns"):
        improve(x, x[:, 0])
    with pytest.raises(rs.LimitError, match="599 coefficients"):
        improve("y ~ factor(a)", with_y(curved, 600))


def test_a_column_that_matters_only_in_an_interaction_enters_with_it():
    data = with_y(lambda d: (d.a - 5.5) * (d.c - 5.5) / 3 + d.e)
    assert changes(improve("y ~ a", data)) == ["+ c + a:c"]


def test_the_command_and_its_reports(cli, tmp_path):
    data = with_y(curved, 200).rename(columns={"a": "a <b>", "b": "b`s"})
    data.to_csv(path := tmp_path / "d.csv", index=False)
    outputs = [part for ending in ("html", "md", "tex", "csv", "png") for part in ("--out", tmp_path / f"o.{ending}")]
    printed = json.loads(cli("improve", path, "y", "--no-ceiling", "--json", *outputs).stdout)
    assert printed["ceiling"] is None and "+ log(`a <b>`)" in [step["change"] for step in printed["steps"]]
    assert cli("fit", path, printed["formula"]).exit_code == 0
    assert "<b>" not in (tmp_path / "o.html").read_text()
    result = improve("y", data)
    assert str(pickle.loads(pickle.dumps(result))) == str(result)
    assert max(map(len, str(result).splitlines())) <= 80


def test_a_square_root_that_is_predicted_below_zero_comes_back_as_zero():
    data = table().assign(y=lambda d: (5 + d.a + d.b + d.e / 5) ** 2)
    result = rs.improve("y ~ a + b", data[["y", "a", "b"]], ceiling=False)
    assert result.formula == "sqrt(y) ~ a + b"
    found = result.predict(pd.DataFrame({"a": [-5.0, -9.0], "b": [0.0, 0.0]}))
    x = np.column_stack([np.ones(len(data)), data.a, data.b])
    smear = np.linalg.lstsq(x, np.sqrt(data.y))[1][0] / len(data)
    assert [found.ci_low[1], found.predicted[1], found.ci_high[1]] == pytest.approx([smear] * 3)
    assert found.ci_low[0] <= found.predicted[0] <= found.ci_high[0]
