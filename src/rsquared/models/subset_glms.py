"""The GLMs of many subsets of some terms, fitted side by side to rows that are held in memory."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from rsquared.core import measures
from rsquared.core.batch import Array, Indices, Mask
from rsquared.core.estimate import Estimate, unpenalised
from rsquared.core.families import Family
from rsquared.core.families.classes import ClassFamily
from rsquared.core.merging import merged
from rsquared.core.moments import Moments
from rsquared.core.multipass import drive
from rsquared.core.subsets.fits import SubsetFits
from rsquared.core.subsets.terms import Terms
from rsquared.core.summary import Summary
from rsquared.core.wide_summary import square
from rsquared.design.layout import Layout
from rsquared.engine.codes import Labeller
from rsquared.engine.nested_folds import Observations
from rsquared.engine.passes.rows import Block, Rows
from rsquared.errors import LimitError
from rsquared.models.glm_faults import FAINT_STRENGTH, check_range
from rsquared.models.irls import MOST_STEPS, irls, with_shape, working_problem

MOST_CELLS = 5_000_000
MOST_CLASS_COEFFICIENTS = 200
_BATCH_CELLS = 2**16  # linear predictors that stay in the cache
_RUN = 2**13  # rows at a time
_MOST_PRODUCTS = 2**22  # of pairs of columns, which are kept so that a batch's curvatures take one multiplication
# The fall in deviance that a last Newton step may promise, as a share of the null deviance. Far less error is left.
_ROUGH, _EXACT = 1e-7, 1e-13
# From fits' coefficients, some rows' columns and those rows, to each fit's total squared error and its total deviance.
TotalLosses = Callable[[Array, Array, Observations], Array]


def in_memory(rows: Rows, layout: Layout, family: Family, label: Labeller | None) -> Observations:
    """Gather a model's rows, with their labels as `cells`."""
    if (cells := rows.count * (len(layout.columns) + 1)) > MOST_CELLS:
        raise LimitError(
            f"Subsets of a {family.label} model are fitted in memory, up to {MOST_CELLS:,} values, and these rows and "
            f"columns make {cells:,}. Use some of the rows, or fit with `--penalty lasso`."
        )
    return Observations.joined(rows.reduce(partial(_observations, layout, family, label)))


def _observations(layout: Layout, family: Family, label: Labeller | None, block: Block) -> list[Observations]:
    data = Observations.of(layout, block, label and label(block.piece))
    check_range(layout, family, data.y)
    return [data]


class SubsetGlms:
    """Every subset has an intercept and any offset. A family's shape is held at that of the fit with every term."""

    def __init__(self, family: Family, terms: Terms, data: Observations) -> None:
        self.terms, self.data, self.work = terms, data, 0.0  # `work` counts the operations so far
        self.weights, self.response = data.weighted(np.ones(len(data.y))), Moments.of(data.y, data.weights)
        self.family = _with_fitted_shape(family, data, self.response.mean)
        self.summary = Summary.of(data.x, data.y, data.weights)
        scales = np.linalg.norm(self.summary.centred[:, :-1], axis=0) / math.sqrt(self.response.weight)
        self.scales = np.append(1, np.where(scales > 0, scales, 1))
        self.z = np.vstack([np.ones(len(data.y)), (data.x - self.summary.means[:-1]).T]) / self.scales[:, None]
        self._least_loss = data.total(self.family.least_loss(data.y) + np.zeros(len(data.y)))
        # Each fit starts from the best of its subset under a quadratic likelihood, and may retreat to a flat fit.
        self._flat, self._column_of, self._losses = self._equations()
        self._flat_deviance = self._expand_about(self._flat)
        self._near = self._fitted(np.ones((1, len(terms)), bool), _ROUGH, FAINT_STRENGTH)[1][0]
        self._expand_about(self._near)

    def _equations(self) -> tuple[Array, Indices, TotalLosses]:
        """Return the coefficients of the fit with no term, the row of `z` that each goes with, and what scores them."""
        data, family, response = self.data, self.family, self.response
        level = family.link.linear(np.clip(response.mean, family.bounds[0] + 1e-10, family.bounds[1] - 1e-10))
        flat = np.eye(len(self.z))[0] * (level - data.total(data.plus_offset(0 * data.y)) / response.weight)
        return flat, np.arange(len(flat)), partial(_glm_losses, family, response.mean)

    def _expand_about(self, theta: Array) -> float:
        """Set the quadratic likelihood to the one at these coefficients, and return their deviance."""
        deviance, gradient, curvature = (each[0] for each in self._sums(theta[None]))
        self._quadratic = curvature, gradient + curvature @ theta
        return float(deviance)

    @property
    def working(self) -> Summary:
        """The least-squares problem that stands for the likelihood near the fit with every term."""
        near = Estimate(self.summary.means[:-1], self._near[0], self._near[1:] / self.scales[1:], math.nan)
        problem = working_problem(self.family, None, near, None, self.data)
        assert problem is not None
        return square(problem[0])

    @property
    def work_of_a_step(self) -> float:
        """The operations of one Newton step for one subset."""
        return len(self.data.y) * (len(self.z) ** 2 + 200) / 4

    def deviances(self, members: Mask) -> Array:
        """Return each subset's deviance. Those of perfect fits, which only approach 0, are 0 so that they tie."""
        deviances = self._fitted(members, _ROUGH)[0]
        return np.where(deviances > 10 * _ROUGH * self._flat_deviance, deviances, 0)

    def fits(self, members: Mask) -> "DevianceFits":
        subsets = np.vstack([members, np.ones(len(self.terms), bool), np.zeros(len(self.terms), bool)])
        deviances, theta, separated = self._fitted(subsets, _EXACT)
        data, family, pearson = self.data, self.family, math.nan
        squares = self._losses(theta, self.z, data)[0]
        if family.has_dispersion:
            means = family.link.mean(data.plus_offset(theta[-2] @ self.z))
            pearson = data.total((data.y - means) ** 2 / np.maximum(family.variance(means), 1e-100))
        if separated.any():  # their limits would be certain of rows that they have never seen
            theta[separated] = self._fitted(subsets[separated], _EXACT, FAINT_STRENGTH)[1]
        ranks = SubsetFits.of(self.summary, True, self.terms, subsets[:-1]).ranks
        return DevianceFits(
            members=members,
            count=len(data.y),
            rss=deviances[:-2],
            ranks=ranks[:-1],
            parameters=np.cumsum(np.bincount(self._column_of, minlength=len(self.z)))[ranks[:-1] - 1],
            shift=self.summary.means,
            coefficients=theta / self.scales[self._column_of],
            variance=measures.ratio(pearson, len(data.y) - ranks[-1]) if family.has_dispersion else 1.0,
            family=family,
            response=self.response,
            constant=family.likelihood_constant(data.y, data.weights),
            null_deviance=float(deviances[-1]),
            squares=squares[:-2],
            separated=separated[:-2],
            total_losses=self._losses,
        )

    def _fitted(self, members: Mask, tolerance: float, ridge: float = 0.0) -> tuple[Array, Array, Mask]:
        """Return each subset's deviance, its coefficients of `z`, and whether those run off for ever."""
        used = np.ones((len(members), len(self.z)), bool)
        used[:, self.terms.columns + 1] = members[:, self.terms.owners]
        used, cells = used[:, self._column_of], max(min(len(self.data.y), _RUN), len(self._flat) ** 2)
        size = max(_BATCH_CELLS // cells, 1)
        batches = [self._newton(used[at : at + size], tolerance, ridge) for at in range(0, len(used), size)]
        deviances, theta, steps = map(np.concatenate, zip(*batches, strict=True))
        return np.maximum(deviances, 0), theta, (steps**2).sum(axis=1) * len(self.data.y) > 0.01

    def _newton(self, used: Mask, tolerance: float, ridge: float) -> tuple[Array, Array, Array]:
        penalty = np.where(self._column_of > 0, ridge, 0.0)
        theta = self._solved(*self._quadratic, used, penalty)
        steps, losses, active = theta - self._flat, np.full(len(used), self._flat_deviance), np.arange(len(used))
        rounding = 1e-12 * (self._flat_deviance + abs(self._least_loss))
        for _ in range(MOST_STEPS):
            deviances, gradients, curvatures = self._sums(theta[active])
            deviances, gradients = deviances + theta[active] ** 2 @ penalty, gradients - theta[active] * penalty
            better = deviances <= losses[active] + rounding
            ahead, back = active[better], active[~better]
            steps[back] /= 2
            theta[back] -= steps[back]
            steps[ahead] = self._solved(curvatures[better], gradients[better], used[ahead], penalty)
            theta[ahead] += steps[ahead]
            promises = np.einsum("ij,ij->i", steps[ahead], gradients[better])
            done = promises <= tolerance * self._flat_deviance
            losses[ahead] = deviances[better] - promises * done
            if not len(active := np.append(back, ahead[~done])):
                break
        return losses, theta, steps

    def _sums(self, theta: Array) -> tuple[Array, Array, Array]:
        """Return each fit's deviance, and the gradient and the curvature of its log-likelihood."""
        self.work += len(theta) * self.work_of_a_step
        starts = range(0, len(self.weights), _RUN)
        deviances, gradients, curvatures = merged(self._sums_over(slice(at, at + _RUN), theta) for at in starts)
        return deviances - self._least_loss, gradients, curvatures

    def _sums_over(self, rows: slice, theta: Array) -> tuple[Array, Array, Array]:
        z, weights, offset = self.z[:, rows], self.weights[rows], self.data.offset
        linear = theta @ z if offset is None else theta @ z + offset[rows]
        loss, score, curvature = self.family.derivatives(self.data.y[rows], linear)
        if self._products is None:
            curvatures = np.array([np.dot(z * each, z.T) for each in curvature * weights])
        else:
            curvatures = np.dot(curvature, self._products[0][:, rows].T)[:, self._products[1]]
        return np.dot(loss, weights), np.dot(score * weights, z.T), curvatures

    @cached_property
    def _products(self) -> tuple[Array, Array] | None:
        """The weighted product of each pair of columns, and the place among them of each cell of a square matrix."""
        first, second = np.triu_indices(len(self.z))
        if len(first) * len(self.weights) > _MOST_PRODUCTS:
            return None
        places = np.zeros((len(self.z),) * 2, np.intp)
        places[first, second] = places[second, first] = np.arange(len(first))
        return self.z[first] * self.z[second] * self.weights, places  # type: ignore[return-value]

    def _solved(self, curvatures: Array, gradients: Array, used: Mask, penalty: Array) -> Array:
        """Solve within each subset. A trace of ridge leaves a column that is aliased where it was."""
        matrices, diagonal = curvatures * (used[:, None] & used[:, :, None]), np.arange(len(penalty))
        matrices[:, diagonal, diagonal] += penalty + ~used + 1e-13 * curvatures[..., :1, :1].sum(axis=-1) + 1e-200
        return np.linalg.solve(matrices, (gradients * used)[..., None])[..., 0].astype(float)


class SubsetClassModels(SubsetGlms):
    """The same for a response of several classes. A term is in every equation or in none."""

    family: ClassFamily

    @property
    def working(self) -> Summary:
        return self.summary

    @property
    def work_of_a_step(self) -> float:
        return len(self.data.y) * (len(self._flat) ** 2 / 4 + 300) + len(self._flat) ** 3 + 3e5

    def _equations(self) -> tuple[Array, Indices, TotalLosses]:
        values, self._codes = np.unique(self.data.y, return_inverse=True)
        flat = self.family.constant_fit(np.bincount(self._codes, self.weights) / self.response.weight, len(self.z))
        if len(flat) > MOST_CLASS_COEFFICIENTS:
            raise LimitError(
                f"With {len(values)} classes these terms have {len(flat):,} coefficients, and the limit for subsets is "
                f"{MOST_CLASS_COEFFICIENTS}. Merge rare classes or levels, or use the Type II tests of fit."
            )
        columns = self.family.columns_of(len(values), len(self.z))
        return flat, np.array(columns, np.intp), partial(_class_losses, self.family, values)

    def _sums(self, theta: Array) -> tuple[Array, Array, Array]:
        self.work += len(theta) * self.work_of_a_step
        sums = (self.family.newton_sums(each, self.z, self._codes, self.weights) for each in theta)
        deviances, gradients, curvatures = map(np.array, zip(*sums, strict=True))
        return deviances, gradients, curvatures


def subset_glms(family: Family, terms: Terms, data: Observations) -> SubsetGlms:
    return (SubsetClassModels if family.has_classes else SubsetGlms)(family, terms, data)


def _glm_losses(family: Family, mean: float, theta: Array, z: Array, data: Observations) -> Array:
    """The last fit is the null model's, and squared error has the plain `mean` for its baseline instead."""
    linear = data.plus_offset(theta @ z)
    means = family.link.mean(linear)
    means[-1] = mean
    return data.weighted(np.array([(data.y - means) ** 2, family.deviance(data.y, linear)])).sum(axis=2)


def _class_losses(family: ClassFamily, values: Array, theta: Array, z: Array, data: Observations) -> Array:
    """A row whose class is not among the training rows' `values` cannot be scored, and is left out."""
    actual = data.y == values[:, None]
    weights, logs = data.weighted(actual.any(axis=0)), (family.log_probabilities(each, z) for each in theta)
    return np.array([np.sum([(actual - np.exp(own)) ** 2, -2 * actual * own], axis=1) @ weights for own in logs]).T


@dataclass(frozen=True)
class DevianceFits(SubsetFits):
    """`rss` holds deviances, and `coefficients` ends with a row for all the terms and one for none."""

    family: Family
    response: Moments
    constant: float  # of the likelihood
    null_deviance: float
    squares: Array  # each subset's squared error
    separated: Mask  # those whose `coefficients` have a faint ridge, for want of a finite fit
    total_losses: TotalLosses

    def estimate(self, subset: int) -> Estimate:
        level, *slopes = self.coefficients[subset]
        return Estimate(self.shift[:-1], level, np.array(slopes), self.ranks[subset])

    def losses(self, unseen: Observations) -> Array:  # type: ignore[override]
        return self.both_losses(unseen)[1, :-1]

    def both_losses(self, unseen: Observations) -> Array:
        """Return the squared errors and the deviances of each subset, of all the terms and of the baseline."""
        z = np.vstack([np.ones(len(unseen.y)), (unseen.x - self.shift[:-1]).T])
        return self.total_losses(self.coefficients, z, unseen)

    def loglik(self, subset: int) -> float:
        return self.family.loglik(float(self.rss[subset]), self.constant, self.response)

    def _fit_score(self, subset: int) -> float:
        # Without a likelihood, the deviance over the fullest model's dispersion stands in (Lebreton et al., 1992).
        return -self.rss[subset] / (self.variance or 1) / 2 if math.isnan(self.constant) else self.loglik(subset)


def _with_fitted_shape(family: Family, data: Observations, mean: float) -> Family:
    if not family.has_shape or family.is_held:
        return family

    def solver(summary: Summary, near: Estimate | None) -> Estimate:
        return unpenalised(True, square(summary), near)

    fit = drive(irls(family, None, solver, None), lambda work: work(data))
    return drive(with_shape(mean, family, None, solver, fit), lambda work: work(data)).family or family
