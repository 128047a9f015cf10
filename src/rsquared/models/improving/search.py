"""A greedy search for a formula that predicts better, on one set of training rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rsquared.core.batch import Array, Indices, Mask
from rsquared.models.improving.moves import Move, keeps_main_effects, moves_to_add, shortlist
from rsquared.models.improving.pool import SearchTerm, TermPool, Terms, columns_of, orthonormal, width_of
from rsquared.models.improving.trials import TrainingRows, TrialFit
from rsquared.models.rescaled import Scale

# A change must lower the held-out loss by so many paired standard errors. The first has to show that the start is
# wrong, which takes more.
_FIRST_ERRORS, _LATER_ERRORS, _SCALE_ERRORS = 1.7, 0.7, 1.0
_LARGE_SHARE = 0.25  # of the loss; such a fall is clear even if a few rows make it, and so its standard error
_LEAST_ROWS = 5.0  # the least gain worth a term, in rows' losses
_LEAST_R2, _LEAST_SHARE = 0.003, 0.05  # and in R² or, where little is left to explain, as a share of that
_THINNING = 3  # how many times that the dropping of the user's own terms must gain
_ROWS_A_COLUMN = 5  # past this, a formula grows by single columns only
_STALE = 0.5  # a move worth less than this share of the first on its shortlist waits for a fresh one
_PROMISING = 1.1  # a new scale is searched too, if its loss is at most this many times the best so far
_ROUNDS = 10


@dataclass(frozen=True, eq=False)
class TrialFormula:
    """Some terms and their fit. `scale` is None if the response is as the user wrote it."""

    terms: Terms
    scale: Scale | None
    fit: TrialFit

    @cached_property
    def smear(self) -> float:
        """Duan's correction, for bringing a prediction back to the response's own scale."""
        if self.scale is None:
            return 0.0
        return float(np.average(self.scale.smear(self.fit.residuals / self.fit.roots), weights=self.fit.rows.weights))


class FormulaSearch:
    """The search on one set of training `rows`, which are those at the places `taken` among the pool's."""

    def __init__(self, pool: TermPool, rows: TrainingRows, taken: Indices) -> None:
        self.pool, self.rows, self.taken = pool, rows, taken
        self.x = pool.x.take(taken, axis=1)

    @cached_property
    def start(self) -> TrialFormula | None:
        """The starting formula, as fitted to these rows."""
        if self.pool.layout.intercept:
            return self.fitted(self.pool.start, None)
        x = columns_of(self.pool.start, self.x + self.pool.encode.means[:, None])
        fit = TrialFit.of(self.rows, x, intercept=False)
        return TrialFormula(self.pool.start, None, fit) if fit else None

    def run(self, scales: Sequence[Scale]) -> TrialFormula | None:
        """Return the best formula found, or None if nothing clearly beats the start."""
        start = self.start
        if start is None or not self.rows.losses(start.fit.linear).sum() > 1e-9 * self.rows.null_loss:
            return None
        base = start if self.pool.layout.intercept else self.fitted(start.terms, None)
        if base is None:
            return None
        best = self._climbed(self._thinned(base), _FIRST_ERRORS)
        if best is base and not self._beats(base, start, _FIRST_ERRORS):
            best = start
        if rescaled := self._rescaled(best, scales):
            other = self._climbed(self._thinned(rescaled), _FIRST_ERRORS if best is start else _LATER_ERRORS)
            is_simpler = len(other.fit.basis) < len(best.fit.basis)
            if self._beats(other, best, _FIRST_ERRORS if best is start else 0 if is_simpler else _SCALE_ERRORS):
                best = other
        return None if best is start else best

    def _rescaled(self, best: TrialFormula, scales: Sequence[Scale]) -> TrialFormula | None:
        """Return the start on the scale that suits its terms or the best ones most, if any comes near the best."""
        starts = [self.fitted(self.pool.start, scale) for scale in scales]
        others = [self.fitted(best.terms, scale) for scale in scales if best.terms != self.pool.start]
        losses = {each: self.losses(each).sum() for each in (*starts, *others) if each}
        leader = min(losses, key=losses.__getitem__, default=None)
        if leader is None or losses[leader] > _PROMISING * self.losses(best).sum():
            return None
        return starts[scales.index(leader.scale)]

    def fitted(self, terms: Terms, scale: Scale | None, near: Array | None = None) -> TrialFormula | None:
        rows = self.rows if scale is None else replace(self.rows, y=scale.forward(self.rows.y))
        fit = TrialFit.of(rows, columns_of(terms, self.x), near)
        return TrialFormula(terms, scale, fit) if fit else None

    def losses(self, formula: TrialFormula) -> Array:
        """Return the held-out loss of each row or unit, on the response's own scale."""
        linear = formula.fit.held_out
        losses = self.rows.losses(formula.scale.back(linear, formula.smear) if formula.scale else linear)
        units = self.rows.units
        return losses if units is None else np.bincount(units, np.nan_to_num(losses)).astype(float)

    def _beats(self, challenger: TrialFormula, reference: TrialFormula, errors: float) -> bool:
        return bool(_is_clear(self.losses(reference), self.losses(challenger), errors))

    def _climbed(self, formula: TrialFormula, errors: float) -> TrialFormula:
        """Grow and prune in turn. The first change must gain by `errors` standard errors."""
        for _ in range(_ROUNDS):
            grown = self._grown(formula, errors)
            if grown is formula:
                break
            formula, errors = self._pruned(grown), _LATER_ERRORS
        return formula

    def _grown(self, formula: TrialFormula, errors: float) -> TrialFormula:
        """Make the best moves of one shortlist, until those left are worth little beside the first."""
        moves, floor = shortlist(self.pool, formula.terms, formula.fit, self.x, self.taken), 0.0
        while directions := self._directions(formula.fit, moves):
            fit, moves = formula.fit, list(directions)
            losses = fit.losses_with(list(directions.values()))
            gains = fit.losses.sum() - losses.sum(axis=1)
            widths, charges = np.array([(len(directions[move]), move.search_charge(self.pool)) for move in moves]).T
            worth = gains - fit.losses.mean() * (widths + charges)
            # An interaction of many columns is hard to read, so it must gain more.
            least = _least_gain(fit, np.where([bool(move.added[-1].shape) for move in moves], 1, widths**0.75))
            passes = (gains > least) & (worth > floor) & _is_clear(fit.losses, losses, errors)
            if not passes.any():
                break
            best = int(np.where(passes, worth, -np.inf).argmax())
            move, terms = moves[best], moves[best].applied(formula.terms)
            grown: TrialFormula | None = TrialFormula(terms, formula.scale, fit.plus(directions[move]))
            if not fit.rows.family.is_linear:  # that was only the first step towards its fit
                grown = self.fitted(terms, None, fit.linear)
            moves = [other for other, value in zip(moves, worth, strict=True) if value > floor and other is not move]
            if grown and (not self.rows.splits or self._beats(grown, formula, errors)):
                formula, errors, floor = grown, _LATER_ERRORS, floor or _STALE * worth[best]
                moves = list(moves_to_add(terms, (other.added for other in moves)))
        return formula

    def _directions(self, fit: TrialFit, moves: list[Move]) -> dict[Move, Array]:
        """Return the directions that each move adds to the basis, for the moves that leave no column aliased."""
        parts = fit.new_parts(columns_of([term for move in moves for term in move.added], self.x))
        room = max(len(self.taken) / _ROWS_A_COLUMN + 3 - len(fit.basis), 1)
        found, at = {}, 0
        for move in moves:
            width = width_of(move.added)
            block, at = orthonormal(parts[at : at + width]), at + width
            if 0 < len(block) == width - width_of(move.removed) <= room:
                found[move] = block
        return found

    def _pruned(self, formula: TrialFormula) -> TrialFormula:
        """Take out the added terms, and the lines that they reshape, that later terms have made needless."""
        if formula.fit.solution is None:
            formula = self.fitted(formula.terms, formula.scale) or formula
        while True:
            added = [term for term in formula.terms if term not in self.pool.start]
            reshaped = {term.columns for term in added if term.shape}
            optional = [t for t in formula.terms if t in added or (t.is_straight and t.columns in reshaped)]
            gains = _gains_without(formula, optional)
            term = max(gains, key=gains.__getitem__, default=None)
            if term is None or gains[term] < -_least_gain(formula.fit) / 2:
                return formula
            if not (pruned := self._without(formula, [term])):
                return formula
            formula = pruned

    def _thinned(self, formula: TrialFormula) -> TrialFormula:
        """Drop the user's own terms that hurt, but only if together they hurt much."""
        thin, least = formula, _THINNING * _least_gain(formula.fit)
        # Without a column that has gaps, `fit` would use other rows than these.
        optional = [term for term in formula.terms if term.columns.isdisjoint(self.pool.sample.rows.scan.tally.missing)]
        gains = _gains_without(formula, optional)
        if sum(gain for gain in gains.values() if gain > 0) < least / 2:
            return formula
        while hurting := sorted((term for term in gains if gains[term] > 0), key=gains.__getitem__, reverse=True):
            # Two terms may each be needless beside the other, so fewer are tried if half cannot go at once.
            counts = (len(hurting) >> halvings for halvings in range(len(hurting).bit_length()))
            trials = filter(None, (self._without(thin, hurting[: (count + 1) // 2]) for count in counts))
            if not (thinner := next((t for t in trials if t.fit.losses.sum() < thin.fit.losses.sum()), None)):
                break
            thin, gains = thinner, _gains_without(thinner, optional)
        is_worth_it = formula.fit.losses.sum() - thin.fit.losses.sum() > least
        return thin if is_worth_it and self._beats(thin, formula, 0) else formula

    def _without(self, formula: TrialFormula, gone: Sequence[SearchTerm]) -> TrialFormula | None:
        return self.fitted(tuple(t for t in formula.terms if t not in gone), formula.scale, formula.fit.linear)


def _gains_without(formula: TrialFormula, optional: Sequence[SearchTerm]) -> dict[SearchTerm, float]:
    """Return the fall in leave-one-out loss on dropping each of these terms that no interaction needs."""
    fit, terms = formula.fit, formula.terms
    assert fit.solution is not None
    coordinates = np.zeros((1 + width_of(terms), len(fit.basis)))
    coordinates[fit.solution.positions] = fit.solution.inverse
    coordinates /= np.linalg.norm(coordinates, axis=1, keepdims=True) + 1e-300
    blocks, at = {}, 1
    for term in terms:
        own, at = coordinates[at : at + len(term.first)], at + len(term.first)
        if term in optional and keeps_main_effects(terms, Move((), (term,))) and len(block := orthonormal(own)):
            blocks[term] = block
    gains = fit.losses.sum() - fit.losses_without(list(blocks.values())).sum(axis=1) if blocks else []
    return dict(zip(blocks, gains, strict=True))


def _least_gain(fit: TrialFit, bulk: Array | float = 1.0) -> Array:
    loss = float(fit.losses.sum())
    material = min(_LEAST_R2 * fit.rows.null_loss, _LEAST_SHARE * loss)
    return np.maximum(bulk * material, _LEAST_ROWS * loss / len(fit.losses))


def _is_clear(before: Array, after: Array, errors: float) -> Mask:
    """Say whether the total loss falls by so many paired standard errors, or by a large share of itself."""
    changes = before - after
    gains = changes.sum(axis=-1)
    squares = np.einsum("...i,...i->...", changes, changes) - gains**2 / len(before)
    is_large = gains > before.sum() * (_LARGE_SHARE + 10 / len(before))
    return is_large | (gains > errors * np.sqrt(np.maximum(squares, 0)))
