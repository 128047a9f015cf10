"""Random numbers and hashes that follow from their inputs alone, so that batches and workers cannot change them."""

from collections.abc import Iterable, Sequence
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from rsquared.core.batch import Array, Column, Indices, Labels

Keys = NDArray[np.uint64]

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


def uniform(positions: Indices, *seeds: int) -> Array:
    """Return numbers strictly between 0 and 1, from the SplitMix64 generator."""
    start = np.zeros(1, np.uint64)
    for seed in seeds:
        start = _mixed(start + _GOLDEN + np.uint64(seed % 2**64))
    bits = _mixed(positions.astype(np.uint64) * _GOLDEN + start) >> np.uint64(12)
    return (bits.view(np.int64) + 0.5) * 2.0**-52


def row_keys(columns: Iterable[Column], size: int) -> Keys:
    """Return a hash of each row's values, which is the same in every batch and every process."""
    keys = np.zeros(size, np.uint64)
    for column in columns:
        if isinstance(column, Labels):
            column = name_keys(column.names)[column.codes]
        keys = _mixed(keys + _GOLDEN + (np.asarray(column, float) + 0.0).view(np.uint64))  # + 0.0 turns −0 into 0
    return keys


def name_keys(names: Sequence[str]) -> Indices:
    """Return a hash of each name, and last −1 for a gap."""
    return np.array([*(crc32(name.encode(errors="replace")) for name in names), -1])


def _mixed(state: np.ndarray) -> np.ndarray:
    for shift, multiplier in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state ^= state >> np.uint64(shift)
        state *= np.uint64(multiplier)
    return state ^ (state >> np.uint64(31))
