"""Tuned lassos against R's glmnet, and a GAM against mgcv, where those are installed."""

import numpy as np

import rsquared as rs
from benchmarks.in_r import in_r, is_installed
from benchmarks.inputs import frame_of, untuned
from benchmarks.race import Race
from rsquared.engine.plans import dealt

SETUP = 'x <- as.matrix(d[startsWith(names(d), "x")])'


def tuned(work, x, y, family="gaussian", mix=1):
    """Each side tries its own default strengths on ten folds, and their least errors must agree."""
    ranks = np.argsort(np.argsort(y, kind="stable")) if family == "binomial" else np.arange(len(y))  # as we stratify
    table = frame_of(x, y).with_columns(fold=dealt(ranks, 10, 0) + 1)
    call = f'cv.glmnet(x, d$y, family = "{family}", alpha = {mix}, foldid = d$fold)'
    penalty = {"penalty": "elastic-net", "l1_ratio": mix} if 0 < mix < 1 else {"penalty": "lasso" if mix else "ridge"}
    return Race(
        f"Tuned {work}",
        "R `cv.glmnet`",
        2,
        lambda: min(step.error for step in rs.fit(x, y, family=family, cv=None, **penalty).penalty.path),
        lambda: in_r("glmnet", table, call, "min(m$cvm)", SETUP),
        tolerance=0.01,
        peer_times_itself=True,
    )


def nested(work, x, y):
    """The peer tunes once for each of the ten folds and once for all the rows, as our default fit does."""
    table = frame_of(x, y).with_columns(fold=dealt(np.arange(len(y)), 10, 0) + 1)
    call = """sapply(0:10, function(k) {
        out <- d$fold == k
        tuned <- cv.glmnet(x[!out, ], d$y[!out], foldid = as.integer(factor(d$fold[!out])))
        if (k) sum((d$y[out] - predict(tuned, x[out, ], s = "lambda.min"))^2) else 0
    })"""
    return Race(
        f"Tuned lasso, tuned again in each of 10 folds, {work}",
        "a loop of `cv.glmnet`",
        2,
        lambda: rs.fit(x, y, penalty="lasso").heldout.rmse,
        lambda: in_r("glmnet", table, call, "sqrt(sum(m) / nrow(d))", SETUP),
        tolerance=0.02,  # the two grids differ
        peer_times_itself=True,
    )


def gam():
    random = np.random.default_rng(0)
    x = random.random((240_000, 3))
    y = np.sin(6 * x[:, 0]) + 4 * (x[:, 1] - 0.3) ** 2 + np.exp(x[:, 2]) + random.normal(size=len(x))
    table, formula = frame_of(x * [1, 50, 3000] + [0, 1900, 200], y), "y ~ s(x1) + s(x2) + s(x3)"
    return Race(
        "GAM, 240,000 rows, three smooths",
        "mgcv `bam(discrete = TRUE)`",
        2,
        lambda: rs.fit(formula, table, cv=None).r2,
        lambda: in_r("mgcv", table, f"bam({formula}, data = d, discrete = TRUE)", "1 - deviance(m) / m$null.deviance"),
        tolerance=1e-4,
        peer_times_itself=True,
    )


def races():
    if is_installed("glmnet"):
        tall, wide = untuned(2400, 230), untuned(130, 3400)
        yield tuned("lasso, 2,400 × 230", *tall)
        yield tuned("lasso, 130 × 3,400", *wide)
        yield tuned("lasso, 100 × 20,000", *untuned(100, 20_000))
        yield tuned("lasso, 700 × 45", *untuned(700, 45))
        yield tuned("elastic net, 2,400 × 230", *tall, mix=0.5)
        yield tuned("ridge, 2,400 × 230", *tall, mix=0)
        for shape in ((25_000, 18), (1500, 120), (130, 3400)):
            x, y = untuned(*shape)
            yield tuned("logistic lasso, {:,} × {:,}".format(*shape), x, (y > np.median(y)).astype(float), "binomial")
        yield nested("2,400 × 230", *tall)
        yield nested("130 × 3,400", *wide)
    if is_installed("mgcv"):
        yield gam()
