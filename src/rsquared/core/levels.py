"""Rows that share a key, such as a firm: numbering the keys, and summing by them. Memory grows with the keys alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rsquared.core.batch import Array, Indices

LevelKeys = NDArray[Any]


def numbered(keys: LevelKeys) -> tuple[LevelKeys, Indices]:
    """Return the distinct keys in order, and each row's position among them."""
    if (places := table_places(keys, 8 * len(keys))) is None:
        return np.unique(keys, return_inverse=True)
    present = np.flatnonzero(np.bincount(places))
    if len(present) == present[-1] + 1:
        return present.astype(keys.dtype) + keys.min(), places
    positions = np.empty(present[-1] + 1, np.intp)
    positions[present] = np.arange(len(present))
    return present.astype(keys.dtype) + keys.min(), positions[places]


def table_places(keys: LevelKeys, longest: int) -> Indices | None:
    """Return the keys less their least, if they are whole numbers that fit a table. A table is faster than a sort."""
    if not len(keys) or not -(2**52) < (low := keys.min().item()) <= keys.max().item() < low + longest < 2**52:
        return None
    whole = keys.astype(np.intp, copy=False)
    if keys.dtype.kind == "f" and (keys.dtype.itemsize < 8 or (whole != keys).any()):
        return None
    return whole - int(low)


@dataclass(frozen=True)
class Distinct:
    """The distinct keys of some rows, in order."""

    keys: LevelKeys

    @classmethod
    def of(cls, keys: LevelKeys) -> "Distinct":
        if (places := table_places(keys, len(keys))) is not None:
            return cls(np.flatnonzero(np.bincount(places)).astype(keys.dtype) + keys.min())
        keys = np.sort(keys)
        return cls(keys[np.append(True, keys[1:] != keys[:-1])])

    def __add__(self, other: "Distinct") -> "Distinct":
        return Distinct.of(np.concatenate([self.keys, other.keys]))


def sums_by_code(codes: Indices, values: Any, count: int) -> Array:
    """Sum each row of `values` by the codes, which run from 0 to `count` − 1."""
    return np.array([np.bincount(codes, row, count) for row in values], float).reshape(len(values), count)


@dataclass(frozen=True)
class LevelSums:
    """Rows of values, each summed by key."""

    parts: list[tuple[LevelKeys, Array]]  # keys and their sums; a key may be in several parts

    @classmethod
    def of(cls, keys: LevelKeys, values: Any) -> "LevelSums":
        present, codes = numbered(keys)
        return cls([(present, sums_by_code(codes, values, len(present)))])

    @classmethod
    def of_codes(cls, codes: Indices, values: Any, count: int) -> "LevelSums":
        """Sum by keys that run from 0 to `count` − 1. A row of values that is None counts the rows."""
        if count > 2 * len(codes):
            return cls.of(codes, values)
        return cls([(np.arange(count), sums_by_code(codes, values, count))])

    def __add__(self, other: "LevelSums") -> "LevelSums":
        (keys, sums), (other_keys, other_sums) = self.parts[-1], other.parts[0]
        if not other.parts[1:] and np.array_equal(keys, other_keys):
            return LevelSums([*self.parts[:-1], (keys, sums + other_sums)])
        joined = LevelSums(self.parts + other.parts)
        sizes = [len(keys) for keys, _ in joined.parts]
        return LevelSums([joined.compacted()]) if sum(sizes) > 2 * sizes[0] + 2**16 else joined

    @property
    def sums(self) -> Array:
        """A column for each key, in their sorted order."""
        return self.compacted()[1]

    def compacted(self) -> tuple[LevelKeys, Array]:
        """Return the keys in order, and a column of sums for each."""
        keys, sums = zip(*self.parts, strict=True)
        return (LevelSums.of(np.concatenate(keys), np.hstack(sums)) if self.parts[1:] else self).parts[0]

    def for_codes(self, count: int) -> Array:
        """Return a column for every code from 0 to `count` − 1, with 0 for one that has no rows."""
        codes, sums = zip(*self.parts, strict=True)
        if len(codes) == 1 and len(codes[0]) == count:
            return sums[0]
        return sums_by_code(np.concatenate(codes), np.hstack(sums), count)

    def at(self, keys: LevelKeys) -> Array:
        """Return a column for each of some sorted keys, which include all that have rows."""
        return LevelSums([(np.searchsorted(keys, own), sums) for own, sums in self.parts]).for_codes(len(keys))
