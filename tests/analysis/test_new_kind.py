"""A kind of model that gives only `df`, `fitted` and `held_out` is validated, compared and reported."""

import brute
import numpy as np
import pytest
from model_data import table

import rsquared as rs
from rsquared.engine.forecast import Forecast
from rsquared.models.base import Model
from rsquared.models.spec import ModelSpec

DATA = table()


class Halved(Model):
    """It predicts half of the first column, whatever the rows."""

    name, df = "halving", 1

    @property
    def fitted(self):
        def predict(block):
            predicted = block.columns(self.layout.columns)[:, 0] / 2
            return Forecast(predicted, block.column(self.layout.response) - predicted)

        return predict

    def held_out(self, plan):
        return dict.fromkeys(plan.scored_folds, self.fitted)


@pytest.fixture(autouse=True)
def halving(monkeypatch):
    monkeypatch.setattr(ModelSpec, "is_least_squares", False)
    monkeypatch.setattr(ModelSpec, "fit", lambda spec, rows, *_: Halved(rows, spec.layout))


def expected(column):
    y = DATA["y"].to_numpy()
    squares = (y - DATA[column].to_numpy() / 2) ** 2
    of_mean = brute.losses(np.ones((len(y), 1)), y, brute.by_label(DATA["fold"]))[1]
    return 1 - squares.mean() / y.var(), 1 - squares.sum() / of_mean.sum()


def test_it_is_fitted_and_reported():
    fit = rs.fit("y ~ a", DATA, folds="fold")
    assert (fit.r2, fit.heldout.r2) == pytest.approx(expected("a"))
    assert fit.heldout.low < fit.heldout.r2 < fit.heldout.high
    assert fit.predict({"a": [3.0]}).predicted == pytest.approx([1.5])
    assert fit.kind == "halving" and "Halving" in str(fit) and "<svg" in fit.to_html()
    assert "aliased" not in brute.codes(fit)


def test_it_is_compared():
    models = rs.compare(["y ~ a", "y ~ b"], DATA, folds="fold").models
    np.testing.assert_allclose([(model.r2, model.heldout.r2) for model in models], [expected("a"), expected("b")])
