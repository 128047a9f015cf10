"""Rows that are exact copies of other rows. Holding out one while its copy trains the model is no test."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy.special import bdtrc

from rsquared.analysis.study import Study
from rsquared.core.batch import Array, Indices
from rsquared.core.seeded import Keys, row_keys
from rsquared.engine.codes import Codes, looked_up
from rsquared.engine.forecast import Predictor
from rsquared.engine.identifiers import numbers_rows
from rsquared.engine.passes.rows import Block, Rows
from rsquared.models.base import Model

MOST_ROWS = 200_000
_MOST_TABLE_CELLS = 2_000_000
_MATERIAL = 0.05  # the share of rows that must be copies before they sway a figure


@dataclass(frozen=True)
class _KeyedRows:
    index: Indices
    inputs: Keys
    y: Array
    predicted: Array
    is_rigid: bool  # the model has too few parameters to learn its rows by heart

    @classmethod
    def of(cls, model: Model, test: Rows | None = None) -> "_KeyedRows":
        """Gather the model's own rows, followed by any test rows."""
        response, tables = model.layout.response, [model.rows, *filter(None, [test])]
        parts = model.rows.reduce(partial(_values, response, model.fitted))
        parts += test.reduce(partial(_values, response, None)) if test else []
        index, y, predicted = map(np.concatenate, zip(*parts, strict=True))
        inputs = np.concatenate([model.input_keys(rows) for rows in tables])
        return cls(index, inputs, y, predicted, model.df < model.n / 4)

    @cached_property
    def sets(self) -> Indices:
        """A number for each row, alike where both the inputs and the response are."""
        return np.unique(self.inputs + 5 * row_keys([self.y], len(self.y)), return_inverse=True)[1]

    def exceeds_chance(self) -> bool:
        """Return whether rows with the same inputs share their response far more often than merely similar rows do.

        Rows of a few discrete columns repeat by chance, but then the same inputs come with different responses too.
        """
        order = np.argsort(self.inputs, kind="stable")
        starts = np.flatnonzero(np.append(True, np.diff(self.inputs[order]) != 0))
        sizes, first = np.diff(np.append(starts, len(order))), order[starts]
        repeated = sizes > 1
        if not repeated.any() or len(first) < 2:
            return False
        agreeing = int((self.y[first[repeated]] == self.y[order[starts[repeated] + 1]]).sum())
        # Chance is how often a row's response is that of the next in order of prediction, or differs as predicted.
        by_prediction = np.argsort(self.predicted[first], kind="stable")
        y, predicted = self.y[first[by_prediction]], self.predicted[first[by_prediction]]
        step = np.diff(np.unique(self.y)).min(initial=np.inf) if self.is_rigid else 0
        alike = (y == np.roll(y, 1)) | (np.abs(y - predicted - np.roll(y - predicted, 1)) < step / 2)
        chance = max(alike[repeated[by_prediction]].mean(), (alike.sum() + 1) / (len(alike) + 2))
        # Where the same inputs have several responses, their own rows show how often two agree.
        sets, pairs = self.sets, int(repeated.sum())
        matches = np.add.reduceat(np.bincount(sets)[sets[order]] - 1, starts)
        own = matches[repeated] / (sizes * (sizes - 1.0))[repeated]
        chance = max(chance, np.where(own < 1, own, chance).mean())
        return pairs - agreeing <= (1 - chance) * pairs / 4 and bdtrc(agreeing - 1, pairs, chance) < 1e-3


def find_copies(study: Study, model: Model) -> Codes | None:
    """Return the sets of copies among the model's rows, if they are many and chance cannot explain them."""
    rows, response = model.rows, model.layout.response
    if rows.count > MOST_ROWS or study.settings.frequencies is not None:
        return None
    y = np.sort(np.concatenate(rows.reduce(lambda block: [block.column(response)])))
    if (y[1:] == y[:-1]).sum() < _MATERIAL * len(y):
        return None
    keyed = _KeyedRows.of(model)
    if not _are_many(keyed.sets):
        return None
    # Rows that differ in the table's other columns only look like copies to this model.
    keyed = replace(keyed, inputs=keyed.inputs + 3 * _keys_of_other_columns(study, model))
    if not (_are_many(keyed.sets) and keyed.exceeds_chance()):
        return None
    return Codes("", range(keyed.sets.max() + 1), partial(looked_up, keyed.index, keyed.sets), are_copies=True)


def copied_test_rows(model: Model, test: Rows) -> Indices:
    """Return the positions of the test rows that are training rows too, if chance cannot explain them."""
    count = model.rows.count
    if count + test.count > MOST_ROWS:
        return np.empty(0, np.intp)
    keyed = _KeyedRows.of(model, test)
    copied = np.isin(keyed.sets[count:], keyed.sets[:count])
    # A test set that is all copies needs no more evidence than that some of its responses are rare.
    is_sure = copied.all() and len(np.unique(keyed.y[count:])) > max(len(copied) / 10, 10)
    return keyed.index[count:][copied & (copied.any() and (is_sure or keyed.exceeds_chance()))]


def _are_many(sets: Indices) -> bool:
    return len(sets) - sets.max() - 1 >= max(_MATERIAL * len(sets), 2)


def _values(response: int, fitted: Predictor | None, block: Block) -> list[tuple[Indices, Array, Array]]:
    """Of several classes, the last one's probability stands for the prediction."""
    predicted = np.atleast_2d(fitted(block).predicted)[-1] if fitted else np.full(len(block), np.nan)
    return [(block.index, block.column(response), predicted)]


def _keys_of_other_columns(study: Study, model: Model) -> Keys:
    """Hash the columns that the model does not use, but for row numbers. Of too large a table, hash none."""
    fields, head = study.glance
    used = set(model.layout.formula.columns())
    names = [name for name, field in fields.items() if name not in used and not numbers_rows(field, head[name])]
    rows = study.rows_if_readable(names) if 0 < len(names) * model.n <= _MOST_TABLE_CELLS else None
    return rows.scan.keys(names) if rows else np.zeros(model.n, np.uint64)
