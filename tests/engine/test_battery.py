"""Weights × holding out × factors × gaps × each source × each command, against brute force."""

import json

import brute
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from click.testing import CliRunner
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import rsquared as rs
from rsquared.cli.commands import main
from rsquared.wording import naming_flags


def table(seed, n, gaps):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"a": rng.normal(size=n), "b": rng.normal(1e4, 1, n)})
    data["g"] = rng.choice(["p", "q", "r", "rare"], n, p=[0.4, 0.3, 0.28, 0.02])
    data["y"] = data.a + (data.g == "q") + rng.normal(size=n)
    data["w"] = rng.uniform(0.2, 3, n) * (rng.random(n) > 0.05)
    data["team"] = [f"t{i}" for i in rng.integers(0, 9, n)]
    data["part"], data["day"] = rng.integers(0, 4, n), rng.integers(0, 40, n)
    for name in ("a", "g", "y", "w", "team") if gaps else ():
        data[name] = data[name].mask(rng.random(n) < 0.04)
    return data


def as_files(data, folder, ending, count):
    for i, rows in enumerate(np.array_split(np.arange(len(data)), count)):
        getattr(data.iloc[rows], f"to_{ending}")(folder / f"part{i}.{ending}", index=False)
    return str(folder / f"*.{ending}")


SOURCES = {
    "pandas": lambda data, _: data,
    "polars": lambda data, _: pl.from_pandas(data),
    "lazy": lambda data, _: pl.from_pandas(data).lazy(),
    "arrow": lambda data, _: pa.Table.from_pandas(data),
    "lists": lambda data, _: pl.from_pandas(data).to_dict(as_series=False),
    "csv": lambda data, folder: as_files(data, folder, "csv", 1),
    "csv files": lambda data, folder: as_files(data, folder, "csv", 3),
    "parquet files": lambda data, folder: as_files(data, folder, "parquet", 4),
}
HOLDING_OUT = [{"cv": "loo"}, {"folds": "part"}, {"group": "team"}, {"time": "day"}]


@st.composite
def cases(draw):
    data = table(draw(st.integers(0, 10**6)), draw(st.integers(60, 150)), gaps=draw(st.booleans()))
    options = draw(st.sampled_from(HOLDING_OUT)) | ({"weights": "w"} if draw(st.booleans()) else {})
    return data, options, draw(st.sampled_from(sorted(SOURCES)))


class Expected:
    def __init__(self, data, options):
        roles = [column for option, column in options.items() if option != "cv"]
        used = data.dropna(subset=["y", "a", "b", "g", *roles])
        used = used[used.w > 0] if "weights" in options else used
        self.n, self.y, self.w = (len(used), used.y.to_numpy(), used.w.to_numpy() if "weights" in options else None)
        self.columns = {"a": used[["a"]], "b": used[["b"]] - 1e4, "g": brute.dummies(used.g)}
        self.splits = brute.by_label(
            used[options.get("folds") or options.get("group")]
            if "cv" not in options and "time" not in options
            else used.index
        )
        self.units, self.ordered = used.team if "group" in options else None, "time" in options
        if "time" in options:
            self.splits, self.units = brute.forward(used.day.to_numpy()), np.zeros(self.n)
            for k, (_, test) in enumerate(self.splits):
                self.units[test] = k

    def x(self, terms):
        return np.column_stack([np.ones(self.n), *(self.columns[term] for term in terms)])

    def r2(self, terms):
        return brute.r2(self.x(terms), self.y, self.w)

    def heldout(self, terms, alongside=None):
        errors, q = brute.errors(self.x(terms), self.y, self.splits, self.w), self.x(terms).shape[1] - 1
        errors[0, np.isnan(brute.errors(self.x(alongside or terms), self.y, self.splits, self.w)[0])] = np.nan
        scored = errors[:, ~np.isnan(errors).any(axis=0)]
        # Rows that chance has made look like a series get another interval, which has tests of its own.
        assume(self.units is not None or max(np.corrcoef(e[1:], e[:-1])[0, 1] for e in scored) < 2 / self.n**0.5)
        margin = 0 if self.units is None else brute.margin_by_units(errors, q, self.units, self.ordered)
        errors[1, np.isnan(errors[0])] = np.nan
        rows = None if self.units is None else brute.effective_rows(errors[1], self.units, self.ordered)
        numbers = np.column_stack([self.columns[term] for term in terms if term != "g"])
        return brute.r2_interval(*errors**2, q, margin, numbers, rows)


@settings(max_examples=80)
@given(case=cases())
def test_every_command_matches_brute_force(tmp_path_factory, case):
    data, options, kind = case
    source, expected = SOURCES[kind](data, tmp_path_factory.mktemp("battery")), Expected(data, options)
    close = {"abs": 1e-9, "rel": 1e-9}

    fit = rs.fit("y ~ a + b + g", source, **options)
    assert (fit.n, fit.r2) == (expected.n, pytest.approx(expected.r2("abg"), **close))
    assert brute.figures(fit.heldout) == pytest.approx(expected.heldout("abg"), **close)

    for model, terms in zip(rs.compare(["y ~ a", "+ b + g"], source, **options).models, ("a", "abg"), strict=True):
        assert model.r2 == pytest.approx(expected.r2(terms), **close)
        assert brute.figures(model.heldout) == pytest.approx(expected.heldout(terms, alongside="abg"), **close)

    best = [max(map(expected.r2, subsets)) for subsets in (["a", "b", "g"], ["ab", "ag", "bg"], ["abg"])]
    by_size = rs.select("y ~ a + b + g", source, **options).by_size
    assert [row.r2 for row in by_size if row.size] == pytest.approx(best, **close)

    shares = rs.shares("y ~ a + b + g", source, **options)
    assert sum(term.share for term in shares.terms) == pytest.approx(expected.r2("abg"), **close)
    assert [term.alone for term in shares.terms] == pytest.approx([expected.r2(term) for term in "abg"], **close)

    if isinstance(source, str):
        flags = [word for option, value in options.items() for word in (f"--{option}", value)]
        printed = CliRunner().invoke(main, ["fit", source, "y ~ a + b + g", "--json", *flags])
        with naming_flags():
            assert json.loads(printed.stdout) == rs.fit("y ~ a + b + g", source, **options).to_dict()

    scored = data.dropna(subset=["y", "a", "w"]).query("w > 0")
    score = rs.score("y", "a", data=source, weights="w")
    tss = scored.w @ (scored.y - np.average(scored.y, weights=scored.w)) ** 2
    assert score.r2 == pytest.approx(1 - scored.w @ (scored.y - scored.a) ** 2 / tss, **close)
