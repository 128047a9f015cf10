"""What fitting a mixed model gives, whatever its family."""

from dataclasses import dataclass

import numpy as np

from rsquared.core.batch import Array, Mask
from rsquared.core.mixed.cholesky import Cholesky
from rsquared.core.mixed.minimising import Minimum
from rsquared.core.mixed.structure import EffectStructure

SINGULAR = 1e-4  # an entry of Λ below this is 0, as for lme4's isSingular; here the effects' columns are standardised


@dataclass(frozen=True)
class MixedEstimate:
    """Coefficients are those of orthonormal columns. `roots` are relative to the residuals' standard deviation."""

    fixed: Array
    effects: list[Array]  # the conditional modes of each grouping, as (effects, levels)
    roots: list[Array]
    seen: list[Mask]  # the levels of each grouping that have training rows
    unsettled: Array  # as columns, the directions of `fixed` that the training rows leave free


@dataclass(frozen=True)
class MixedOptimum:
    structure: EffectStructure
    estimate: MixedEstimate
    minimum: Minimum
    criterion: float  # −2 × the log-likelihood, less a constant
    dispersion: float
    covariance: Array  # of the fixed coefficients, over the dispersion
    factor: Cholesky
    shrunk_columns: Array  # (random effects, columns): the effects that would be predicted for each fixed column


def starting_parameters(structure: EffectStructure, near: Array | None) -> Array:
    """Start from a fit to similar rows, if there is one, but never from a variance of 0, which no step would leave."""
    if near is None:
        return np.where(structure.is_diagonal, 0.5, 0.0)
    return np.where(structure.is_diagonal & (np.abs(near) < 0.05), 0.05, near)


def snapped(parameters: Array) -> Array:
    return np.where(np.abs(parameters) < SINGULAR, 0, parameters)


def independent_directions(cross: Array) -> tuple[Array, Array]:
    """Split the space of orthonormal columns into the part that some rows settle and the rest, from their products."""
    sizes, axes = np.linalg.eigh(cross)
    free = sizes < 1e-13 * sizes.max(initial=0)
    return (axes[:, ~free] if free.any() else np.eye(len(cross))), axes[:, free]
