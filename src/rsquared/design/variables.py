"""The things that terms are made of. Each learns what it needs from the training rows, then encodes any rows."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from rsquared.core.batch import Array, Batch, Field, Indices, Kind, Labels
from rsquared.core.levels import numbered
from rsquared.core.multipass import Passes
from rsquared.core.refine import power_tail
from rsquared.design.arithmetic import evaluate
from rsquared.design.syntax import Node
from rsquared.errors import DataError, LimitError
from rsquared.wording import listed, quoted

MOST_LEVELS = 5_000
MISSING = "(missing)"  # the level of a gap, in a row that was kept in spite of it
CODES = -1  # the place of a column, beside a factor's dummies, that numbers its levels from 0

# Numbers with signs between them and a few letters after each, such as 88+2, 120/80, <5 and 3 kg 200 g.
_LIKE_A_QUANTITY = re.compile(r"\W{0,3}(?:\d++[\W_]*+(?:[^\W\d_]{1,5}+(?![^\W\d_])[\W_]*+)?){1,4}")
_CODE = re.compile(r"\d[A-Z]+\d")  # such as the plot 1988F1
_BAND = re.compile(r"\W*\d[\d.,]* ?(?:[-–,]|to) ?\W?\d[\d.,]*\D*")


class BadRow(Exception):
    """A fault in one row of a batch. Whoever knows where the row came from turns it into a DataError."""

    def __init__(self, row: int, problem: str, advice: str) -> None:
        super().__init__(row, problem, advice)
        self.row, self.problem, self.advice = row, problem, advice


class Variable:
    """A number, or arithmetic on numbers: one column, with nothing to learn."""

    def __init__(self, node: Node) -> None:
        self.node = node

    def learn(self) -> Passes[None]:
        yield from ()

    def suffixes(self) -> list[str]:
        """What R appends to the variable's name for each of its columns."""
        return [""]

    def encode(self, batch: Batch) -> Any:
        """Return the variable's columns, as something indexed by their positions in `suffixes`."""
        return [self.values(batch)]

    def tail(self, batch: Batch, position: int) -> Array | float:
        """What rounding to float64 took from a column, where that is known."""
        power = self.node.bare()
        if power.value == "^" and power.kind == "binary" and power.operands[1].text in map(str, range(2, 33)):
            return power_tail(evaluate(power.operands[0], batch), int(power.operands[1].text), self.values(batch))
        return 0.0

    def values(self, batch: Batch) -> Array:
        values = evaluate(self.node, batch)
        return values if self.node.kind == "name" else self.finite(values, batch)

    def finite(self, values: Array, batch: Batch) -> Array:
        if np.isfinite(values).all():
            return values
        row = int(np.argmin(np.isfinite(values)))
        numeric = [name for name in dict.fromkeys(self.node.columns()) if not isinstance(batch[name], Labels)]
        where = listed(f"{name} is {float(batch[name][row]):g}" for name in numeric)  # type: ignore[arg-type,index]
        problem = f"{self.node.text} is {'undefined' if np.isnan(values[row]) else 'infinite'}"
        advice = "That is not the same as missing: correct or remove the row, or use another transformation."
        raise BadRow(row, f"{problem} where {where}" if where else problem, advice)


@dataclass(frozen=True)
class _Dummies:
    codes: Indices

    def __getitem__(self, level: int) -> Any:
        return self.codes if level == CODES else self.codes == level


class Factor(Variable):
    """Categories: a 0/1 column for each level in the training rows, of which a term may leave out the first."""

    levels: list[Any]

    def __init__(
        self,
        node: Node,
        field: Field,
        baseline: str | None = None,
        implied: bool = False,
        order: list[str] | None = None,
    ) -> None:
        """A factor is `implied` if the formula has a column of text, rather than a call of factor().

        `order` names the levels, if the formula lists them.
        """
        super().__init__(node)
        self.field, self.baseline, self.implied, self.order = field, baseline, implied, order

    def learn(self) -> Passes[None]:
        self.counts = yield self.tally
        seen = self.counts.keys() - {MISSING}
        self.check_count(len(seen))
        if self.field.levels is not None and self.field.kind is Kind.TEXT:
            self.levels = [level for level in self.field.levels if level in seen]
        else:
            self.levels = sorted(seen)
            if self.implied and self.field.kind is Kind.TEXT:
                self._check_is_no_quantity()
        if self.order is not None:
            self._put_in(self.order)
        if MISSING in self.counts:
            self.levels.append(MISSING)
        if self.baseline is not None:
            if self.baseline not in self.suffixes():
                known = listed(map(quoted, self.suffixes()))
                raise DataError(f"{self.node.text} has no level {quoted(self.baseline)}; it has {known}.")
            self.levels.insert(0, self.levels.pop(self.suffixes().index(self.baseline)))

    def _put_in(self, order: list[str]) -> None:
        levels = dict(zip(self.suffixes(), self.levels, strict=True))
        if others := [quoted(name) for name in levels if name not in order]:
            advice = "List every value, or leave those rows out with `--where`."
            raise DataError(f"{self.node.text} also has {listed(others)}, which its levels lack. {advice}")
        self.levels = [levels[name] for name in dict.fromkeys(order) if name in levels]

    def _check_is_no_quantity(self) -> None:
        """Refuse text that is mostly digits, unless its levels are few or are bands, and recur as categories do."""
        figures = [level for level in self.levels if _LIKE_A_QUANTITY.fullmatch(level) and not _CODE.search(level)]
        worded = [level for level in self.levels if re.match(r"\W{0,3}\d[\d.,]* ", level)]
        if len({re.sub(r"[\d.,]+|s\b", "", level) for level in worded}) <= 3:  # as in 2 years 5 months
            figures = max(figures, worded, key=len)
        rare = 2 * len(self.levels) > sum(self.counts.values()) and len(self.levels) > 4
        many = sum(not _BAND.fullmatch(level) for level in figures) > 12 and not self.field.coded
        if 2 * len(figures) > len(self.levels) and (rare or many):
            name, example = self.node.text, quoted(max(figures, key=self.counts.__getitem__))
            as_numbers = f"write as.numeric({name})" if self.field.coded else "write it as plain numbers in one unit"
            raise DataError(
                f"{name} has {len(self.levels):,} different values such as {example}, which may be amounts or "
                f"categories. If they are amounts, {as_numbers}. If they are categories, write factor({name})."
            )

    def suffixes(self) -> list[str]:
        return [level_name(level, self.field.kind) for level in self.levels]

    def encode(self, batch: Batch) -> _Dummies:
        present, codes = self.coded(batch)
        positions = np.array([self._position(level) for level in present], dtype=np.intp)[codes]
        if positions.min() < 0:
            row = int(positions.argmin())
            problem = f"{self.node.text} is {quoted(level_name(present[codes[row]], self.field.kind))}"
            known_names = listed(map(quoted, self.suffixes()))
            raise BadRow(row, problem, f"That level was never seen in training, which had {known_names}.")
        return _Dummies(positions)

    def _position(self, level: Any) -> int:
        # By name too, because another file may hold the level "1" as a number.
        known = self._positions
        return known[level] if level in known else known.get(level_name(level, self.field.kind), -1)

    @cached_property
    def _positions(self) -> dict[Any, int]:
        return {level: i for levels in (self.suffixes(), self.levels) for i, level in enumerate(levels)}

    def tail(self, batch: Batch, position: int) -> float:
        return 0.0

    def tally(self, batch: Batch) -> dict[Any, int]:
        counts = tallied(*self.coded(batch))
        self.check_count(len(counts))
        return counts

    def level_at(self, batch: Batch, row: int) -> tuple[int, str]:
        """Return how many training rows share this row's level, and its name."""
        present, codes = self.coded(batch.take(slice(row, row + 1)))
        return self.counts[present[codes[0]]], level_name(present[codes[0]], self.field.kind)

    def coded(self, batch: Batch) -> tuple[Any, Any]:
        """Return the batch's levels, and each row's position among them."""
        bare = self.node.bare()
        levels, codes = as_levels(batch[bare.value] if bare.kind == "name" else self.values(batch))
        if len(levels) and levels[-1] != levels[-1]:  # NaN sorts last
            return [*levels[:-1], MISSING], codes
        return ([*levels, MISSING], np.where(codes < 0, len(levels), codes)) if codes.min() < 0 else (levels, codes)

    def check_count(self, count: int) -> None:
        if count > MOST_LEVELS:
            raise LimitError(
                f"{self.node.text} has more than {MOST_LEVELS:,} different values, the limit for a factor. "
                'If it is an identifier, leave it out, pass it as `--group`, or absorb it, as in "y ~ x | firm".'
            )


def as_levels(column: Any) -> tuple[Any, Any]:
    if isinstance(column, Labels):
        return column.names, column.codes
    present, codes = numbered(column)
    return present.tolist(), codes


def tallied(levels: Any, codes: Indices) -> dict[Any, int]:
    counts = np.bincount(codes)
    return {levels[code]: int(counts[code]) for code in np.flatnonzero(counts).tolist()}


def level_name(level: Any, kind: Kind) -> str:
    if isinstance(level, str):
        return level
    if kind is Kind.BOOLEAN and level in (0, 1):
        return "TRUE" if level else "FALSE"
    if kind is Kind.DATE:
        return str(np.datetime64(round(level * 86_400), "s")).removesuffix("T00:00:00")
    return str(level) if isinstance(level, int) and abs(level) > 1e15 else f"{level + 0:.15g}"
