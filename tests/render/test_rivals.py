"""Every tool that `explain` names, and that can be run here, prints that number for that fit."""

import shutil
import subprocess
from functools import cache

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn import linear_model, metrics
from sklearn.model_selection import PredefinedSplit, cross_val_score

import rsquared as rs

pytestmark = pytest.mark.filterwarnings("ignore")

rng = np.random.default_rng(0)
x, z, o, trials = *rng.normal(size=(2, 80)), rng.uniform(size=80), rng.integers(1, 6, 80)
chance = 1 / (1 + np.exp(-x - 0.5))
DATA = pd.DataFrame(
    {"x": x, "z": z, "o": o, "g": rng.choice(list("abc"), 80), "w": trials, "w0": trials - 1, "fold": np.arange(80) % 4}
    | {"y": 3 + x + o + rng.normal(size=80), "b": rng.binomial(1, chance), "s": rng.binomial(trials, chance) / trials}
    | {"c": rng.poisson(np.exp(x / 2 + o)), "a": rng.gamma(3, np.exp(x / 2) / 3)}
)
KINDS = {"y": ("gaussian", "identity"), "c": ("poisson", "log"), "a": ("gamma", "log")}
SHAPES = [
    ("x + z", None),
    ("x + z", "w"),
    ("x + z", "w0"),
    ("0 + x + z", None),
    ("0 + g + x", None),
    ("x + offset(o)", None),
]
FITS = [
    *((y, *kind, *shape) for y, kind in KINDS.items() for shape in SHAPES),
    *(("b", "binomial", link, *shape) for link in ("logit", "probit") for shape in SHAPES),
    ("s", "binomial", "logit", "x + z", "w"),
]


@cache
def ours(y, family, link, terms, weights):
    return rs.fit(f"{y} ~ {terms}", DATA, family=family, link=link, weights=weights, folds="fold")


def claims(result):
    return [(tool, row.code, row.value) for row in result.explain().rivals for tool in row.printed_by.split("; ")]


def in_python(tool, code, y, family, link, terms, weights):
    formula, offset = f"{y} ~ {terms.replace(' + offset(o)', '')}", {"offset": DATA["o"]} if "offset" in terms else {}
    w = DATA[weights].to_numpy() if weights else np.ones(80)
    least_squares, fit = smf.wls(formula, DATA, weights=w), ours(y, family, link, terms, weights)
    columns, actual, used = least_squares.exog, DATA[y].to_numpy(), w > 0
    if tool == "statsmodels":
        assert not offset
        return getattr(least_squares.fit(), "rsquared_adj" if code.startswith("adj") else "rsquared")
    if tool == "statsmodels' GLM":
        links = {"probit": sm.families.links.Probit()}
        theirs = sm.families.Poisson() if family == "poisson" else sm.families.Binomial(links.get(link))
        return smf.glm(formula, DATA, family=theirs, var_weights=w, **offset).fit().pseudo_rsquared()
    if tool.startswith("statsmodels"):
        assert not weights
        return getattr(smf, tool.split()[1].lower())(formula, DATA, **offset).fit(disp=0).prsquared
    if "r2_score" in tool or "d2_log_loss" in tool:
        score = metrics.r2_score if "r2_score" in tool else metrics.d2_log_loss_score
        return score(
            actual[used], fit.heldout_predictions if code == "pooled_r2" else fit.fitted, sample_weight=w[used]
        )
    assert not offset
    if family == "gaussian":
        model = linear_model.LinearRegression(fit_intercept=False)
    else:
        model = getattr(linear_model, f"{family.title()}Regressor")(alpha=0, fit_intercept=False, tol=1e-9)
    if "cross_val_score" in tool:
        assert not weights
        return cross_val_score(
            model, columns, actual, cv=PredefinedSplit(DATA["fold"]) if "given" in tool else 5
        ).mean()
    return model.fit(columns, actual, w).score(columns, actual, w)


@pytest.mark.parametrize("case", FITS, ids=str)
def test_statsmodels_and_scikit_learn_print_what_they_are_credited_with(case):
    credited = [claim for claim in claims(ours(*case)) if claim[0].startswith(("statsmodels", "scikit-learn"))]
    assert credited
    for tool, code, value in credited:
        assert in_python(tool, code, *case) == pytest.approx(value, abs=1e-5), (tool, code)


IN_R = {
    "R's lm": ("stats", "summary(lm({formula}, d, weights = {w}))${figure}"),
    "mgcv's deviance explained": ("mgcv", "summary(mgcv::gam({formula}, {family}, d, weights = {w}))$dev.expl"),
    "glmnet's dev.ratio": (
        "glmnet",
        "glmnet::glmnet(cbind(d$x, {z}), d${y}, {family}, {dw}, {o}, lambda = 0, thresh = 1e-12)$dev.ratio",
    ),
    "caret's postResample": ("caret", "caret::postResample({fitted}, d${y})[['Rsquared']]"),
    "caret's postResample of these predictions": ("caret", "caret::postResample(c{held_out}, d${y})[['Rsquared']]"),
    "yardstick's rsq": ("yardstick", "yardstick::rsq_vec(d${y} + 0, as.vector({fitted}))"),
    "olsrr": ("olsrr", "olsrr::ols_pred_rsq(lm({formula}, d))"),
    "rms's lrm": ("rms", "rms::lrm({formula}, d)$stats['R2']"),
    "easystats' r2": ("performance", "performance::r2(glm({formula}, {family}, d))[[1]]"),
    "easystats' r2_mckelvey": ("performance", "performance::r2_mckelvey(glm({formula}, {family}, d))"),
}


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_r_prints_what_it_is_credited_with(tmp_path):
    """Packages that are not installed are passed over."""
    lines, expected = ["d <- read.csv('d.csv')"], []
    for y, family, link, terms, weights in FITS:
        words = {"formula": f"{y} ~ {terms}", "y": y, "family": f"{family.replace('gamma', 'Gamma')}('{link}')"}
        words |= {"w": weights or "NULL", "dw": f"d${weights}" if weights else "NULL"}
        words |= {"o": "d$o", "z": "0"} if "offset" in terms else {"o": "NULL", "z": "d$z"}
        fit = ours(y, family, link, terms, weights)
        words["fitted"] = "fitted(glm({formula}, {family}, d))".format(**words)
        words["held_out"] = "(" + ",\n".join(map(str, fit.heldout_predictions.tolist())) + ")"
        for tool, code, value in claims(fit):
            if tool in IN_R:
                package, call = IN_R[tool]
                call = call.format(**words, figure="adj.r.squared" if code.startswith("adj") else "r.squared")
                lines.append(f"if (requireNamespace('{package}', quietly = TRUE)) cat({len(expected)}, {call}, '\\n')")
                expected.append((value, call))
    DATA.to_csv(tmp_path / "d.csv", index=False)
    (tmp_path / "check.R").write_text("\n".join(lines))
    printed = subprocess.run(["Rscript", "check.R"], cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    found = [(*expected[int(line.split()[0])], float(line.split()[1])) for line in printed.splitlines()]
    assert found and [each for each in found if not abs(each[0] - each[2]) < 1e-4] == []


@pytest.mark.parametrize(
    ("case", "code", "named", "unnamed"),
    [
        (("y", "gaussian", "identity", "x + z", None), "r2", "R's lm", "mgcv"),
        (("y", "gaussian", "identity", "x + offset(o)", None), "r2", "rsquared", "R's lm"),
        (("y", "gaussian", "identity", "0 + g + x", None), "r2", "statsmodels", "R's lm"),
        (("y", "gaussian", "identity", "0 + g + x", None), "r2_uncentered", "R's lm", "statsmodels"),
        (("b", "binomial", "logit", "x + z", None), "r2", "r2_score", "scikit-learn's score"),
        (("b", "binomial", "logit", "x + z", None), "nagelkerke", "SAS", "easystats"),
        (("s", "binomial", "logit", "x + z", "w"), "nagelkerke", "", "SAS"),
        (("b", "binomial", "probit", "x + z", None), "tjur", "", "easystats"),
    ],
)
def test_who_is_named(case, code, named, unnamed):
    printed_by = ours(*case).explain().rivals[code].printed_by
    assert named in printed_by and unnamed not in printed_by


def test_a_classifiers_score_is_not_an_r2_and_minitab_prints_no_negative_one():
    classifier = rs.validate(linear_model.LogisticRegression(), DATA[["x"]], DATA["b"])
    assert "scikit-learn's score" not in classifier.explain().rivals["r2"].printed_by
    predicted = rs.fit("y ~ z", DATA).explain().rivals["predicted_r2"]
    assert predicted.value < 0 and "Minitab" not in predicted.printed_by and "olsrr" in predicted.printed_by
