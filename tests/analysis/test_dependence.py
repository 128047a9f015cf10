import brute
import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import rsquared as rs
from rsquared.core.moments import Steps


def headline(result):
    return " ".join(str(result).split("\n\n")[0].split())


def walks(seed=1):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(100, 3)).cumsum(axis=0), columns=["y", "a", "b"])


def subjects():
    rng = np.random.default_rng(0)
    who = rng.permutation(np.repeat(np.arange(20), 5))
    traits = rng.normal(size=(20, 3))[who]
    y = traits[:, 0] + 2 * traits[:, 2] + rng.normal(size=100)
    return pd.DataFrame({"y": y, "a": traits[:, 0], "b": traits[:, 1], "patient": [f"p{i}" for i in who]})


def test_ordered_rows_get_both_figures():
    result = rs.fit("y ~ a + b", walks())
    assert "ordered_rows" in brute.codes(result)
    assert "If the rows are in time order" in str(result).split("\n\n")[0].replace("\n", " ")
    declared = rs.fit("y ~ a + b", walks(), time=np.arange(100))
    assert (result.heldout.method, result.heldout_ordered.r2) == ("loo", pytest.approx(declared.heldout.r2))


@pytest.mark.parametrize("step", [1, -1])
def test_a_date_that_runs_in_order_is_taken_as_time(step):
    data = walks().assign(day=pd.date_range("2024-01-01", periods=100))
    result = rs.fit("y ~ a + b", data[::step])
    assert "time_order" in brute.codes(result)
    assert result.heldout.r2 == pytest.approx(rs.fit("y ~ a + b", data, time="day").heldout.r2)
    assert rs.fit("y ~ a + b", data, cv="loo").heldout.method == "loo"


@pytest.mark.parametrize("order", [np.arange(100), np.arange(100)[::-1], np.random.default_rng(0).permutation(100)])
def test_time_is_also_scored_against_the_previous_row(order):
    data = walks().assign(t=np.arange(100), w=np.linspace(1, 3, 100))
    fit = rs.fit("y ~ a + b", data.iloc[order], time="t", weights="w")
    previous = (data.w * data.y.diff() ** 2)[50:].sum()
    assert fit.heldout.r2_vs_last == pytest.approx(1 - fit.heldout.rmse**2 * data.w[50:].sum() / previous)
    assert "Repeating the previous value predicts better" in headline(fit)


def test_rows_that_share_a_time_are_predicted_by_the_mean_of_the_time_before():
    data = walks().assign(t=np.arange(100) // 5)
    fit, before = rs.fit("y ~ a + b", data, time="t"), data.t.map(data.groupby("t").y.mean().shift())
    assert fit.heldout.r2_vs_last == pytest.approx(1 - fit.heldout.rmse**2 / ((data.y - before)[50:] ** 2).mean())


def test_rows_sorted_by_the_response_get_one_quiet_note():
    rng = np.random.default_rng(0)
    a = rng.normal(size=200)
    result = rs.fit("y ~ a", pd.DataFrame({"a": a, "y": a + rng.normal(size=200)}).sort_values("y"))
    assert (brute.codes(result), result.heldout_ordered) == (["sorted_rows"], None)


@pytest.mark.parametrize("zeros_first", [True, False])
def test_zeros_filed_together_are_no_series(zeros_first):
    rng = np.random.default_rng(0)
    a = rng.normal(size=400)
    data = pd.DataFrame({"a": a, "y": np.maximum(a + 2 * rng.normal(size=400), 0)})
    filed = data.sort_values("y", key=lambda y: y > 0, ascending=zeros_first, kind="stable")
    result, shuffled = rs.fit("y ~ a", filed), rs.fit("y ~ a", data)
    assert "sorted_rows" in brute.codes(result)
    assert (result.errors, result.heldout.low) == (shuffled.errors, pytest.approx(shuffled.heldout.low))


def test_a_series_that_starts_from_zeros_is_still_one():
    data = walks()
    data["y"] = np.where(data.index < 20, 0, data.y + 100)
    assert rs.fit("y ~ a + b", data).errors == "newey-west"


@pytest.mark.parametrize("cut", [1, 29, 30, 31, 99])
def test_zeros_are_found_however_the_rows_are_batched(cut):
    rows = np.r_[np.zeros(30), np.random.default_rng(1).lognormal(size=70)][:, None]
    assert (Steps.of(rows[:cut]) + Steps.of(rows[cut:])).is_sorted_by_last
    assert not (Steps.of(rows[cut:]) + Steps.of(rows[:cut]) + Steps.of(rows)).is_sorted_by_last


def test_a_missed_curve_names_the_sorted_predictor():
    x = np.linspace(0, 3, 100)
    result = rs.fit("y ~ x", {"x": x, "y": x**2 + np.random.default_rng(0).normal(0, 0.2, 100)})
    assert "x runs in order too" in result.notes[0].message


def test_shuffled_groups_are_found():
    result = rs.fit("y ~ a + b", subjects())
    assert "grouped_rows" in brute.codes(result)
    assert result.heldout_grouped == rs.fit("y ~ a + b", subjects(), group="patient").heldout
    assert result.heldout_grouped.r2 < result.heldout.r2


def test_independent_rows_are_rarely_flagged():
    rng, flagged = np.random.default_rng(0), 0
    for _ in range(200):
        data = subjects().assign(y=rng.normal(size=100))
        flagged += bool({"ordered_rows", "grouped_rows"} & set(brute.codes(rs.fit("y ~ a + b", data))))
    assert flagged <= 6


def test_a_group_in_the_formula_cannot_be_predicted():
    result = rs.fit("y ~ patient", subjects(), group="patient")
    assert np.isnan(result.heldout.r2)
    assert any("Leave the grouping column out" in note.message for note in result.notes)


def test_very_many_groups_are_the_same_as_numbers_and_as_text():
    rng = np.random.default_rng(0)
    x, group = rng.normal(size=40_000), rng.integers(100_000, 115_000, 40_000)
    y = x + rng.normal(size=len(x))
    by_number, by_text = (rs.fit(x, y, group=labels).heldout for labels in (group, [f"g{g}" for g in group]))
    assert brute.figures(by_number) == pytest.approx(brute.figures(by_text), abs=1e-12)


def test_a_guess_that_hardly_changes_the_figure_stays_out_of_the_headline_and_the_paper():
    fit = rs.fit("mpg ~ weight + year", "example:auto")
    assert fit.heldout_ordered or fit.heldout_grouped
    assert headline(fit) == "Explains 81% of the variance in mpg here. Expect about 81% on new rows."
    assert "forward" not in rs.fit("y ~ a + b", walks()).to_apa()


def sites(sizes, seed=0):
    rng = np.random.default_rng(seed)
    site = np.repeat(np.arange(len(sizes)), sizes)
    x, level = rng.normal(size=(2, len(sizes)))[:, site] + rng.normal(size=(2, len(site))) / 5
    return pd.DataFrame({"y": x + 2 * level, "x": x, "nr": 7 * site})


def test_a_column_that_one_level_dominates_is_no_grouping():
    data = sites([400, *[5] * 8]).assign(nr=lambda d: "roof " + d.nr.astype(str)).sample(frac=1, random_state=0)
    assert rs.fit("y ~ x", data).heldout_grouped is None


def test_a_guess_of_few_groups_does_not_clash_with_the_folds():
    data = sites([20] * 8).assign(nr=lambda d: "site " + d.nr.astype(str))
    assert rs.fit("y ~ x", data, cv=10).heldout_grouped.r2 == rs.fit("y ~ x", data, group="nr").heldout.r2


@pytest.mark.parametrize(("count", "group"), [(5, None), (20, "nr")])
def test_rows_sorted_by_subject_are_not_in_time_order(count, group):
    fit = rs.fit("y ~ x", sites([12] * count))
    assert fit.heldout_ordered is None and (fit.heldout_grouped and fit.heldout_grouped.group) == group


def test_unrelated_series_are_judged_forward_and_seldom_win():
    rng, verdicts, kept = np.random.default_rng(3), [], []
    for repeat in range(60):
        data = pd.DataFrame(lfilter([1], [1, -0.95], rng.normal(size=(300, 4)), axis=0)[100:], columns=list("yabc"))
        result = rs.compare(["y ~ 1", "y ~ ."], data)
        assert result.models[1].heldout.method == "time"
        verdicts.append(result.recommended == 1 or "better" in result.models[1].verdict)
        kept += [bool(rs.select("y ~ .", data).chosen)] if repeat < 30 else []
    assert np.mean(verdicts) <= 0.1 and np.mean(kept) <= 0.2
    assert rs.compare(["y ~ 1", "y ~ ."], data, cv="loo").models[1].heldout.method == "loo"


def test_a_series_with_independent_errors_needs_no_higher_bar():
    rng, kept = np.random.default_rng(0), []
    for _ in range(20):
        data = {"a": (a := rng.normal(size=200)), "y": 0.5 * a + rng.normal(size=200), "t": rng.permutation(200)}
        picks = rs.compare(["y ~ 1", "+ a"], data, time="t").recommended, len(rs.select("y ~ a", data, time="t").chosen)
        kept.append(picks)
    assert np.mean(kept, axis=0).min() >= 0.8


def test_a_real_predictor_of_a_series_still_wins():
    a, noise = lfilter([1], [1, -0.8], np.random.default_rng(0).normal(size=(2, 300)))
    result = rs.compare(["y ~ 1", "y ~ a"], {"y": 1.5 * a + noise, "a": a})
    assert (result.recommended, result.models[1].heldout.method) == (1, "time")


def test_nearly_equal_models_of_a_series_have_a_narrow_gap():
    ladder = rs.compare("mpg", "example:auto", degrees="horsepower:1-3").models
    assert [model.verdict for model in ladder] == [None, "better", "cannot tell"]
    assert -0.02 < ladder[2].gap_low < 0 < ladder[2].gap_high < 0.02


@pytest.mark.parametrize("between", [0, 1])
def test_very_many_named_groups_are_judged_alike_from_a_frame_and_from_files(tmp_path, between):
    rng = np.random.default_rng(0)
    codes, x = rng.integers(8_000, size=30_000), rng.normal(size=30_000)
    names = [f"firm {code}" if code % 50 else None for code in codes]
    y = x + between * rng.normal(size=8_000)[codes] + rng.normal(size=len(x))
    table = pd.DataFrame({"x": x, "y": y, "owner": names, "empty": [None] * 15_000 + ["a", "b"] * 7_500})
    for part in range(3):
        table[part * 10_000 :][:10_000].to_parquet(tmp_path / f"{part}.parquet", index=False)
    for source in (table, str(tmp_path / "*.parquet")):
        grouped = rs.fit("y ~ x", source).heldout_grouped
        assert (grouped and grouped.group) == ("owner" if between else None)
