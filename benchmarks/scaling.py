"""How the time of each kind of model grows with the rows: `python -m benchmarks.scaling 500 30000 300000`."""

import re
import sys
import time

import numpy as np
import polars as pl

import rsquared as rs

X = "x0 + x1 + x2 + x3 + x4"
WORK = {
    "Least squares, by groups": (rs.fit, f"y ~ {X}", {"group": "worker"}),
    "The same, clustered two ways": (rs.fit, f"y ~ {X}", {"cluster": ["firm", "town"]}),
    "`where`, and filled gaps": (rs.fit, f"y ~ {X} + gappy", {"where": "x0 > -2", "gaps": "fill"}),
    "Filled gaps in an interaction": (rs.fit, f"y ~ {X} + gappy * x0", {"gaps": "fill"}),
    "A lag, with Newey-West errors": (rs.fit, f"y ~ {X} + lag(x0)", {"lags": 10}),
    "One absorbed effect": (rs.fit, f"y ~ {X} | worker", {}),
    "Two absorbed effects": (rs.fit, f"y ~ {X} | worker + firm", {}),
    "Poisson, two absorbed effects": (rs.fit, f"count ~ {X} | worker + month", {"family": "poisson"}),
    "Random slopes": (rs.fit, f"y ~ {X} + (1 + x0 | worker)", {}),
    "Crossed random effects": (rs.fit, f"y ~ {X} + (1 | worker) + (1 | town)", {}),
    "Binomial, random intercept": (rs.fit, f"passed ~ {X} + (1 | worker)", {"family": "binomial"}),
    "Negative binomial": (rs.fit, f"count ~ {X}", {"family": "negative-binomial"}),
    "Ordinal": (rs.fit, f"grade ~ {X}", {"family": "ordinal"}),
    "Multinomial": (rs.fit, f"grade ~ {X}", {"family": "multinomial"}),
    "Logistic `select`": (rs.select, f"passed ~ {X}", {"family": "binomial"}),
    "Logistic `shares`": (rs.shares, f"passed ~ {X}", {"family": "binomial"}),
    "`improve`, no ceiling": (rs.improve, f"y ~ {X}", {"ceiling": False}),
}


def table(rows):
    """There is a worker for each 10 rows and a firm for each 100, and √rows towns."""
    random = np.random.default_rng(1)
    counts = {"worker": rows // 10, "firm": rows // 100, "town": int(rows**0.5), "month": 12}
    levels = {name: random.integers(count, size=rows) for name, count in counts.items()}
    effects = sum(random.normal(0, 0.4, count)[levels[name]] for name, count in counts.items())
    x = random.standard_normal((5, rows))
    linear = 0.5 * x[0] + 0.3 * x[1] - 0.2 * x[2]
    responses = {
        "y": linear + effects + 0.3 * x[0] ** 2 + random.standard_normal(rows),
        "count": random.poisson(np.exp(0.5 + linear + effects)),
        "passed": (linear + effects + random.logistic(size=rows) > 0).astype(int),
        "grade": np.digitize(linear + random.logistic(size=rows), [-1, 0, 1]),
    }
    predictors = {f"x{i}": x[i] * 10**i + 30 * i for i in range(5)}
    predictors["gappy"] = np.where(random.random(rows) < 0.2, np.nan, random.standard_normal(rows))
    return pl.DataFrame(predictors | levels | responses)


def main(sizes):
    tables = [table(rows) for rows in (300, *sizes)]  # the first warms up
    print("| Work |", " | ".join(f"{rows:,} rows" for rows in sizes), "|\n|---|" + "--:|" * len(sizes))
    for work, (ask, formula, options) in WORK.items():
        times = []
        for data in tables:
            used = data.select(name for name in data.columns if name in re.findall(r"\w+", f"{formula} {options}"))
            start = time.perf_counter()
            ask(formula, used, cv=10, **options)
            times.append(time.perf_counter() - start)
        print("|", work, "|", " | ".join(f"{seconds:.2f} s" for seconds in times[1:]), "|", flush=True)


if __name__ == "__main__":
    main([int(float(rows)) for rows in sys.argv[1:]] or [500, 30_000, 300_000])
