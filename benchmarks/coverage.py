"""How often each 95% interval holds the truth, in samples from populations whose truth is known.

    python -m benchmarks.coverage [--repeats N] [--design] [--scenarios] [SECTION...]

For held-out R², the truth is 1 − the fitted model's loss on the whole population over that of the sample's mean. For
adjusted R² and `score`, it is the R² of the population's own least-squares fit.
"""

import argparse
import itertools
from collections import defaultdict
from functools import partial

import numpy as np
from scipy.special import xlogy
from sklearn.ensemble import RandomForestRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

import rsquared as rs
from benchmarks.populations import ARBITRARY, DESIGN, FRESH, Population, real, simulated

ESTIMATORS = {
    "tree": DecisionTreeRegressor(max_depth=3, random_state=0),
    "neighbours": KNeighborsRegressor(5),
    "forest": RandomForestRegressor(10, random_state=0),
}
MODELS = {
    "logistic": {"family": "binomial"},
    "poisson": {"family": "poisson"},
    "gamma": {"family": "gamma"},
    "ridge": {"penalty": "ridge"},
    "lasso": {"penalty": "lasso"},
    "gam": {},
}
DEVIANCES = {
    "binomial": lambda y, mean: -np.log(np.maximum(np.where(y > 0, mean, 1 - mean), 1e-16)),
    "poisson": lambda y, mean: xlogy(y, y / mean) - y + mean,
    "gamma": lambda y, mean: y / mean - np.log(y / mean) - 1,
}


def squared_error(y, predicted):
    return (y - predicted) ** 2


def true_r2(population, predicted, mean, loss=squared_error):
    return 1 - loss(population.y, predicted).sum() / loss(population.y, mean).sum()


def columns_of(x):
    return {f"x{j}": column for j, column in enumerate(x.T)}


def table_of(population, rows):
    return columns_of(population.x[rows]) | {"y": population.y[rows]}


def line(population, rows=slice(None), columns=slice(None)):
    """The whole population's predictions from numpy's least squares on some rows and columns."""
    x, y = population.x[:, columns], population.y[rows]
    intercept, *slopes = np.linalg.lstsq(np.column_stack([np.ones(len(y)), x[rows]]), y)[0]
    return intercept + x @ slopes


# Each trial takes a population and returns a function of one sample, which yields (figure, low, high, truth).
def least_squares(population, in_time=False):
    best = line(population)
    population_r2 = true_r2(population, best, population.y.mean())

    def trial(rows, groups):
        table, grouped = table_of(population, rows), {} if groups is None else {"group": groups}
        truth = true_r2(population, line(population, rows), table["y"].mean())
        fit, score = rs.fit("y ~ .", table, **grouped), rs.score(table["y"], best[rows], **grouped)
        yield "held-out", fit.heldout.low, fit.heldout.high, truth
        yield "adjusted", fit.adj_low, fit.adj_high, population_r2
        yield "score", score.low, score.high, population_r2
        if in_time:
            forward = rs.fit("y ~ .", table, time=np.arange(len(rows))).heldout
            yield "--time", forward.low, forward.high, truth

    return trial


def selection(population):
    def trial(rows, _):
        result = rs.select("y ~ .", table_of(population, rows))
        predicted = line(population, rows, [int(term[1:]) for term in result.chosen])
        yield (
            "held-out",
            result.heldout.low,
            result.heldout.high,
            true_r2(population, predicted, population.y[rows].mean()),
        )

    return trial


def model(name, population):
    def trial(rows, _):
        table, options = table_of(population, rows), MODELS[name]
        terms = [f"s({x})" if name == "gam" and len(set(table[x])) > 20 else x for x in table if x != "y"]
        fit = rs.fit("y ~ " + " + ".join(terms), table, **options)
        heldout, predicted = fit.heldout, fit.predict(columns_of(population.x)).predicted
        yield "held-out", heldout.low, heldout.high, true_r2(population, predicted, table["y"].mean())
        if deviance := DEVIANCES.get(options.get("family")):
            truth = true_r2(population, predicted, table["y"].mean(), deviance)
            yield "deviance", heldout.deviance_low, heldout.deviance_high, truth

    return trial


def estimator(name, population):
    def trial(rows, _):
        x, y = population.x[rows], population.y[rows]
        heldout, predicted = (
            rs.validate(ESTIMATORS[name], x, y).heldout,
            ESTIMATORS[name].fit(x, y).predict(population.x),
        )
        yield "held-out", heldout.low, heldout.high, true_r2(population, predicted, y.mean())

    return trial


def sections(sets):
    """For each name: the trial, the populations, how to sample them, the sizes, and its share of the repeats."""

    def made(*widths, signals=(0, 0.4, 0.75), **options):
        return itertools.starmap(partial(simulated, **options), itertools.product(widths, signals))

    rows, few = Population.independent_rows, (80, 400)
    yield "normal", least_squares, made(2, 10, signals=(0, 0.3, 0.8)), rows, (30, 100, 500), 1
    yield "rows", least_squares, real(sets["rows"]), rows, (50, 200, 1000), 1
    in_time = partial(least_squares, in_time=True)
    yield "series", in_time, real(sets["series"]), Population.stretches, (100, 300, 1000), 1
    yield "groups", least_squares, real(sets["groups"]), Population.whole_groups, (5, 12, 40), 1
    yield "arbitrary-rows", least_squares, real(ARBITRARY["rows"]), rows, (50, 200, 1000), 0.5
    yield "arbitrary-groups", least_squares, real(ARBITRARY["groups"]), Population.whole_groups, (5, 12, 40), 0.5
    yield "select", selection, itertools.chain(made(12), real(sets["rows"])), rows, (80,), 0.5
    for name, options in MODELS.items():
        family, widths = options.get("family"), {"gam": (1, 3), "ridge": (4, 60), "lasso": (4, 20)}.get(name, (2, 6))
        yield (
            name,
            partial(model, name),
            made(*widths, family=family, curved=name == "gam"),
            rows,
            few,
            0.25 if family is None else 0.5,
        )
        yield (
            f"{name}-real",
            partial(model, name),
            real(FRESH[family or "rows"], 5_000),
            rows,
            (150,),
            0.25 if family is None else 0.5,
        )
    for name in ESTIMATORS:
        yield name, partial(estimator, name), made(2, 6), rows, few, 0.25
        yield f"{name}-real", partial(estimator, name), real(FRESH["rows"], 5_000), rows, (150,), 0.25


def coverage(trial, sample, repeats):
    """For each figure: the percentage covered, and the median width. A sample that is refused is skipped."""
    rng, found = np.random.default_rng(0), defaultdict(list)
    for _ in range(repeats):
        try:
            for figure, low, high, truth in trial(*sample(rng)):
                found[figure].append((low <= truth <= high, high - low))
        except rs.DataError:
            continue
    return {
        figure: (100 * np.mean(np.array(each)[:, 0]), np.nanmedian(np.array(each)[:, 1]))
        for figure, each in found.items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*")
    parser.add_argument("--repeats", type=int, default=200)
    parser.add_argument("--design", action="store_true", help="use the populations on which the method was chosen")
    parser.add_argument("--scenarios", action="store_true", help="also print each scenario")
    asked = parser.parse_args()
    print("| Section | Figure | Scenarios | Mean, % | Least, % | Under 85% | Median width |")
    print("|---|---|--:|--:|--:|--:|--:|")
    for name, trial_for, populations, sample, sizes, share in sections(DESIGN if asked.design else FRESH):
        if asked.sections and name not in asked.sections:
            continue
        found = defaultdict(list)
        for population, size in itertools.product(populations, sizes):
            draw = partial(sample, population, size)
            for figure, (covered, width) in coverage(trial_for(population), draw, round(asked.repeats * share)).items():
                found[figure].append((covered, width))
                if asked.scenarios:
                    print(f"  {name}; {population.name}; {size}; {figure}; {covered:.1f}; {width:.3f}", flush=True)
        for figure, each in found.items():
            covered, widths = np.transpose(each)
            cells = f"{len(each)} | {covered.mean():.1f} | {covered.min():.1f} | {(covered < 85).sum()}"
            print(f"| {name} | {figure} | {cells} | {np.median(widths):.3f} |", flush=True)


if __name__ == "__main__":
    main()
