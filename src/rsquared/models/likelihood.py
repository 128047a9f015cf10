"""The sums over a GLM's training rows that its figures need, and the pseudo-R² that follow from them."""

import math
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from rsquared.core.batch import Array
from rsquared.core.families import Family
from rsquared.core.measures import r_squared, ratio
from rsquared.core.merging import merge
from rsquared.core.moments import Moments
from rsquared.core.summary import Summary
from rsquared.design.layout import Layout
from rsquared.engine.forecast import Predictor
from rsquared.engine.nested_folds import Observations
from rsquared.engine.passes.rows import Block
from rsquared.models.base import Model
from rsquared.models.irls import IrlsResult
from rsquared.results.fit_parts import PseudoR2
from rsquared.results.record import Note


@dataclass(frozen=True)
class FitTotals:
    deviance: float
    rss: float
    pearson: float
    likelihood_constant: float
    least_loss: float = 0.0
    at_successes: float = math.nan  # Σw·y·μ
    at_failures: float = math.nan
    linear: Moments | None = None
    information: Summary | None = None  # of the columns and the linear predictor, under Fisher's weights

    @classmethod
    def of(cls, family: Family, fit: IrlsResult, data: Observations) -> "FitTotals":
        linear, information = data.plus_offset(fit.estimate.predict(data.x)), None
        if fit.estimate.solution is not None:
            working = Observations(data.x, 0 * data.y, None, data.weighted(family.information(linear) + 1e-200))
            if fit.separation:  # those rows are fitted exactly, and say nothing of the coefficients' errors
                working = working.take(np.flatnonzero(~fit.separation.picks(data.x)))
            information = Summary.of(working.x, working.y, working.weights) if len(working.y) else None
        totals = replace(cls._at(family, data, linear), information=information)
        return replace(totals, linear=None) if fit.separation else totals

    @classmethod
    def of_predictor(cls, layout: Layout, family: Family, predictor: Predictor, block: Block) -> "FitTotals":
        return cls._at(family, Observations.of(layout, block), predictor(block).linear)

    @classmethod
    def _at(cls, family: Family, data: Observations, linear: Array) -> "FitTotals":
        y, mean = data.y, family.link.mean(linear)
        squares, least = (y - mean) ** 2, family.least_loss(y) + np.zeros(len(y))
        return cls(
            deviance=max(data.total(family.loss(y, linear) - least), 0),
            rss=data.total(squares),
            pearson=data.total(squares / np.maximum(family.variance(mean), 1e-100)),
            likelihood_constant=family.likelihood_constant(y, data.weights),
            least_loss=data.total(least),
            at_successes=data.total(y * mean),
            at_failures=data.total((1 - y) * mean),
            linear=Moments.of(linear, data.weights),
        )

    def notes(self, layout: Layout, family: Family) -> Iterator[Note]:
        if math.isnan(self.likelihood_constant):
            cause = f"{layout.response_name} {family.no_likelihood}, so there is no likelihood"
            yield Note("undefined", f"AIC, BIC and the McFadden and Nagelkerke R² are undefined: {cause}.")

    def __add__(self, other: "FitTotals") -> "FitTotals":
        return FitTotals(*(merge(getattr(self, each.name), getattr(other, each.name)) for each in fields(self)))


class LikelihoodModel(Model):
    """A model whose figures on the training rows follow from its `totals`."""

    @property
    @abstractmethod
    def totals(self) -> FitTotals: ...

    @cached_property
    def rss(self) -> float:
        return self.totals.rss

    @property
    def deviance(self) -> float:
        return self.totals.deviance

    @property
    def dispersion(self) -> float:
        return ratio(self.totals.pearson, self.df_residual)

    @property
    def loglik(self) -> float:
        return self.family.loglik(self.deviance, self.totals.likelihood_constant, self.response)


def pseudo_r2(model: Model, totals: FitTotals) -> PseudoR2:
    """Return the measures of McFadden (1974), Cox and Snell (1989), Nagelkerke (1991), Tjur (2009), Efron (1978) and
    McKelvey and Zavoina (1975)."""
    family, response, loglik = model.family, model.response, model.loglik
    null_loglik = family.loglik(model.null_deviance, totals.likelihood_constant, response)
    gain = model.null_deviance - model.deviance
    if family.has_dispersion:  # its likelihood is a density, whose level depends on the response's unit
        gain, null_loglik = 2 * (loglik - null_loglik), math.nan
    cox_snell = -math.expm1(min(-gain / model.n, 700))
    successes, failures = response.weight * response.mean, response.weight * (1 - response.mean)
    tjur = ratio(totals.at_successes, successes) - ratio(totals.at_failures, failures)
    variance = totals.linear.squares / response.weight if totals.linear else math.nan
    return PseudoR2(
        deviance=r_squared(model.deviance, model.null_deviance),
        mcfadden=r_squared(-loglik, -null_loglik),
        mcfadden_adj=r_squared(model.df - loglik, -null_loglik),
        cox_snell=cox_snell,
        nagelkerke=ratio(cox_snell, -math.expm1(2 * null_loglik / model.n)),
        tjur=tjur if family.is_binary else math.nan,
        efron=model.r2,
        mckelvey_zavoina=variance / (variance + family.link.latent_variance),
    )
