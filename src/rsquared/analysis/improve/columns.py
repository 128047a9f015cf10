"""Which of a table's columns the search may use: no identifier, no column with gaps, and no copy of the response."""

import math
from copy import copy
from functools import partial

import numpy as np

from rsquared.analysis.study import Study
from rsquared.core.batch import Array, Column, Kind, Labels
from rsquared.core.names import folded
from rsquared.core.quantiles import Extent
from rsquared.design.parser import parse
from rsquared.engine.identifiers import IDENTIFIER, group_candidates, useless_columns
from rsquared.engine.passes.row_filter import Piece, gaps_in
from rsquared.errors import LimitError

MOST_COLUMNS = 300
_WIDEST_START = 500
_MOST_LEVELS = 100  # of a factor that the search would add
_COPY = 0.97  # the share of the response that a copy explains alone


def with_unused_columns(study: Study) -> tuple[Study, dict[str, float], dict[str, str]]:
    """Return a study of the same rows that also reads the unused columns worth trying, the least value of each column
    that the search may use, and the reason why each of the others is not tried."""
    formula, test = study.formulas[0], study.settings.test
    # A column that the formula takes away, as in "y ~ . - z", is not wanted.
    taken = {*study.columns, *study.settings.role_columns, *parse(formula.text)[1].columns()}
    names = [name for name in study.source.names if name not in taken]
    used = list(dict.fromkeys(name for term in formula.terms for node in term for name in node.columns()))
    used = [name for name in used if all(name != node.value for node in formula.computed)]
    if len(used) + len(names) > MOST_COLUMNS:
        raise LimitError(
            f"There are {len(used) + len(names):,} columns to search, and the limit is {MOST_COLUMNS}. "
            "Choose among them first with select, or fit with `--penalty lasso`."
        )
    if study.design.width > _WIDEST_START:
        raise LimitError(
            f"The model has {study.design.width:,} coefficients, and the limit for a search is {_WIDEST_START}. "
            "Leave out any factor with very many levels, and pass it as `--group`."
        )
    fields, head = study.glance
    reasons = useless_columns(study.source, study.glance, names, study.mapper)
    subjects = [name for name in group_candidates(fields, head) if fields[name].kind is not Kind.TEXT]
    reasons = {name: IDENTIFIER for name in subjects if name in names} | reasons
    if test is not None:
        tested = set(map(folded, test.names))
        reasons |= {name: "not in the test set" for name in names if folded(name) not in tested}
    names = [name for name in names if name not in reasons]
    rows = study.rows_if_readable(names) if names else study.rows
    if rows is None:
        reasons |= {name: "unreadable" for name in names if study.rows_if_readable([name]) is None}
        rows = study.rows_with(names := [name for name in names if name not in reasons], required=False)
    extents = rows.scan.reduce(partial(_extents, [*used, *names]))
    least = {name: extent.low for name, extent in extents.items() if extent.low > -math.inf}
    reasons |= {name: "has gaps" for name in names if name not in least}
    wider = copy(study)
    if names := [name for name in names if name not in reasons]:
        wider.more_columns, wider.rows = names, study.rows_with(names, required=True)
    return wider, least, reasons


def _extents(names: list[str], piece: Piece) -> dict[str, Extent]:
    """Return the range of each column, in which text counts as 0 and a gap as −∞."""

    def values(column: Column) -> Array:
        if isinstance(column, Labels):
            return np.where(gaps_in(column), -np.inf, 0)
        return np.where(np.isfinite(column), column, -np.inf)

    return {name: Extent.of(values(piece.batch[name])) for name in names}


def has_too_many_levels(column: Column) -> bool:
    return isinstance(column, Labels) and len(column.names) > _MOST_LEVELS


def share_if_copy(column: Column, y: Array) -> float | None:
    """Return how much of the response a column explains alone, if it all but copies it, its ranks or its bands."""
    if isinstance(column, Labels):
        counts = np.bincount(column.codes)
        if len(counts) > len(y) / 4:
            return None
        x = (np.bincount(column.codes, y) / counts)[column.codes]
    else:
        x = np.asarray(column, float)
    ranks = _ranks(x), _ranks(y)
    if min(len(y) - np.unique(each, return_counts=True)[1].max() for each in ranks) < 5 or len(y) < 20:
        return None  # so few rows differ that any agreement may be chance
    share = max(np.corrcoef(x, y)[0, 1] ** 2, np.corrcoef(*ranks)[0, 1] ** 2)
    if share > _COPY:
        return float(share)
    # One may be the other cut into bands, as a grade is of a mark. Bands that lie far apart are just a large effect.
    for sign in (1, -1):
        order = np.lexsort((y, sign * x))
        rises = np.diff(y[order])
        if (rises >= 0).all() and np.median(rises[np.diff(x[order]) != 0]) < 0.2 * y.std():
            return float(share)
    return None


def _ranks(values: Array) -> Array:
    ordered = np.sort(values)
    return (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / 2
