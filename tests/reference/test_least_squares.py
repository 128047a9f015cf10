"""Agreement with R, with NIST, and with the exact answers to the hard cases."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from references import assert_close, hard_cases, reference_cases

import rsquared as rs


def fitted(case, **options):
    return rs.fit(
        case["formula"], case["data"], weights=case["options"].get("weights"), classical="hc3" not in options, **options
    )


def column(rows, name):
    return [getattr(row, name) for row in rows]


@pytest.mark.parametrize("case", reference_cases("lm"))
def test_lm(case):
    result, r = fitted(case, cv="loo"), case["values"]
    assert column(result.coefficients, "term") == r["terms"]
    assert (result.n, result.rank, result.df_residual) == (r["n"], r["rank"], r["df_resid"])
    assert result.n_dropped == r["n_dropped_missing"] + r["n_zero_weight"]
    assert result.intercept == (r["intercept"] != "none")
    for ours, theirs in {"estimate": "coef", "se": "se", "t": "t", "ci_low": "ci_low", "ci_high": "ci_high"}.items():
        assert_close(column(result.coefficients, ours), r[theirs])
    assert_close(column(result.coefficients, "p"), r["p"], rel=1e-6, abs=0)
    same = ["sigma", "rss", "loglik", "aic", "bic"]
    assert_close([getattr(result, name) for name in same], [r[name] for name in same])
    assert_close([result.r2, result.r2_uncentered, result.tss], [r["r2_centred"], r["r2_uncentred"], r["tss_centred"]])
    tests = r["centred"] if r["intercept"] == "implicit" else r
    assert_close(result.f, tests["f"])
    assert_close(result.f_p, tests["f_p"], rel=1e-6, abs=0)
    if result.intercept:
        assert_close(result.adj_r2, tests["adj_r2"])
    assert_close(result.fitted[:5], r["fitted_head"])
    assert_close(result.leverage.max(), r["max_leverage"])
    assert_close(column(fitted(case, hc3=True).coefficients, "se"), r["se_hc3"])
    if r["vif"]:
        assert_close(column(result.coefficients, "vif"), r["vif"])
    if r["gvif"]:
        assert_close(column(result.anova[:-1], "gvif"), r["gvif"]["gvif"])
    if r["loo_r2"] is not None:
        assert_close(result.heldout.predicted_r2, r["loo_r2"])


@pytest.mark.parametrize("case", reference_cases("loo"))
def test_leave_one_out(case):
    result, r = fitted(case), case["values"]
    heldout = result.heldout
    assert_close(
        [heldout.r2, heldout.predicted_r2, heldout.rmse**2], [r["loo_r2_vs_train_mean"], r["loo_r2"], r["loo_mse"]]
    )
    assert_close(result.heldout_predictions[:5], r["predictions_head"])


@pytest.mark.parametrize("case", reference_cases("kfold"))
def test_given_folds(case):
    table = pd.read_csv(case["data"]).iloc[fitted(case, cv=None).rows()["row"].to_numpy() - 1]
    result, r = (rs.fit(case["formula"], table, folds=np.arange(len(table)) % case["options"]["k"]), case["values"])
    heldout = result.heldout
    assert_close([heldout.r2, heldout.predicted_r2], [r["r2_vs_train_mean"], r["r2_pooled"]])
    assert_close([heldout.rmse**2, heldout.mean_fold_r2], [r["mse_pooled"], r["mean_fold_r2"]])
    assert_close(result.heldout_predictions[:5], r["predictions_head"])


@pytest.mark.parametrize("case", reference_cases("splines"))
def test_splines(case):
    result, r = fitted(case), case["values"]
    same = ["rank", "rss", "sigma", "r2", "adj_r2", "f", "aic", "bic"]
    assert_close([getattr(result, name) for name in same], [r[name] for name in same])
    assert_close([result.heldout.predicted_r2, *result.fitted[:5]], [r["loo_r2"], *r["fitted_head"]])


@pytest.mark.parametrize("case", reference_cases("predictions"))
def test_predictions(case):
    actual, predicted, r = case["options"]["observed"], case["options"]["predicted"], case["values"]
    for result in (rs.score(actual, predicted, p=1), rs.calc(actual=actual, predicted=predicted, p=1)):
        got = [result.rss, result.tss, result.r2, result.adj_r2]
        assert_close(got, [r["sse"], r["tss"], r["r2"], r["adj_r2_one_predictor"]], rel=1e-12, abs=1e-14)
    assert_close(rs.score(actual, predicted).squared_correlation, r["squared_correlation"], rel=1e-12)
    assert_close(rs.r2_score(actual, predicted), r["r2"], rel=1e-12, abs=1e-14)


@pytest.mark.parametrize("case", reference_cases("ladders"))
def test_ladders(case):
    result = rs.compare(case["formula"], case["data"], weights=case["options"].get("weights"), classical=True)
    models, steps = case["values"]["models"], case["values"]["steps"]
    assert result.n == case["values"]["n"]
    for name in ("r2", "adj_r2", "aic", "bic"):
        assert_close(column(result.models, name), models[name])
    assert_close([model.heldout.predicted_r2 for model in result.models], models["loo_r2"])
    for ours, theirs in {
        "df_change": "df",
        "r2_change": "r2_change",
        "partial_r2": "partial_r2",
        "f": "f_pairwise",
    }.items():
        assert_close(column(result.models[1:], ours), steps[theirs])
    assert_close(column(result.models[1:], "f_p"), steps["p_pairwise"], rel=1e-6, abs=0)


def test_body_fat(shared):
    result = rs.compare(["bodyfat ~ bmi", "+ age", "+ neck + hip + abdomen"], shared / "reference/data/bodyfat.csv")
    assert [round(model.r2, 4) for model in result.models] == [0.5390, 0.5803, 0.7185]


def digits(value, certified):
    error = abs(value - float(certified)) / (abs(float(certified)) or 1)
    return -math.log10(error) if error else 15


NIST = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley", *(f"Wampler{i}" for i in range(1, 6))]


@pytest.mark.parametrize("name", NIST)
def test_nist_to_thirteen_digits(shared, name):
    nist = json.loads((shared / "reference/nist/certified.json").read_text())[name]
    result = rs.fit(nist["formula"], shared / "reference" / nist["data"], classical=True)
    assert result.rank == len(nist["terms"])
    pairs = [
        *zip(column(result.coefficients, "estimate"), nist["coefficients"], strict=True),
        *zip(column(result.coefficients, "se"), nist["coefficient_sd"], strict=True),
        (result.r2 if nist["intercept"] else result.r2_uncentered, nist["r2"]),
    ]
    assert all(digits(*pair) >= 13 for pair in pairs), [digits(*pair) for pair in pairs]


def run_hard_case(case):
    table = pd.read_csv(case["file"], float_precision="round_trip")
    if case["kind"] == "compare":
        return rs.compare(case["formulas"], case["file"])
    if case["kind"] == "fit":
        return rs.fit(
            case["formula"], case["file"], weights=case.get("weights"), folds=case.get("cv", {}).get("fold_column")
        )
    sides = []
    for side in ("actual", "predicted"):
        values, container = table[side].to_numpy(case.get("dtype")), case.get("container", {})
        if f"{side}_index" in container:
            values = pd.Series(values, table[container[f"{side}_index"]].to_numpy())
        sides.append(values[:, None] if container.get(side) == "column" else values)
    return rs.score(*sides)


@pytest.mark.parametrize("case", hard_cases(lambda case: "window" not in case and "family" not in case))
def test_hard_case(case):
    expect = dict(case["expect"])
    if "refusal" in expect:
        with pytest.raises(rs.RSquaredError, match=r"index|log\(y\) is infinite"):
            run_hard_case(case)
        return
    result = run_hard_case(case)
    if reason := expect.pop("undefined", None) or expect.pop("undefined_because", None):
        assert any(reason in note.message for note in result.notes)
        expect = expect or {"r2": None}
    for name, expected in expect.items():
        if name == "response":
            assert result.response == expected
        elif isinstance(expected, list):
            assert_close(column(result.models, name), expected, rel=case["rtol"], abs=0)
        else:
            holder = result.heldout if name == "predicted_r2" or name.startswith("heldout_") else result
            assert_close(getattr(holder, name.removeprefix("heldout_")), expected, rel=case["rtol"], abs=0)
