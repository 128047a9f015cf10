"""Which random effects share rows, and the algebra of Λ and Z′WZ on that pattern."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
from scipy import sparse

from rsquared.core.batch import Array, Indices, Mask
from rsquared.core.levels import LevelKeys
from rsquared.core.mixed.cholesky import Cholesky, Sparsity
from rsquared.errors import LimitError

MOST_CROSSED = 6_000  # effects beside those of the largest grouping, and of the groupings that it is nested in
Pair = tuple[int, int]  # two groupings, of which the second is not the earlier
# A cell is the rows that share a level of each of a pair. Each array is (first's effects, second's effects, cells).
CellBlocks = dict[Pair, Array]


@dataclass(frozen=True)
class GroupedArrays:
    """Some rows. Each grouping has its levels' `codes`, and in `z` what its effects multiply, as (effects, rows)."""

    x: Array  # (columns, rows)
    y: Array
    offset: Array
    weights: Array | None
    codes: Sequence[Indices]
    z: Sequence[Array]

    def weighted(self, values: Array) -> Array:
        return values if self.weights is None else values * self.weights

    def pair_keys(self, pair: Pair, counts: Sequence[int]) -> Indices:
        a, b = pair
        return self.codes[a] if a == b else self.codes[a] * counts[b] + self.codes[b]

    def products(self, pair: Pair, weights: Array | None) -> list[Array]:
        """Return each row's part in its cell's block of Z′WZ."""
        first = self.z[pair[0]] if weights is None else self.z[pair[0]] * weights
        return [one * other for one in first for other in self.z[pair[1]]]


def pairs_of(count: int) -> list[Pair]:
    return list(combinations_with_replacement(range(count), 2))


class EffectStructure:
    """A vector of random effects holds each grouping's in turn, and within a grouping each effect's levels in turn."""

    def __init__(self, counts: Sequence[int], free: Sequence[Mask], crossed: Mapping[Pair, LevelKeys]) -> None:
        """`free` marks the parameters in each grouping's Λ, and `crossed` has the cells of each two groupings."""
        self.counts, self.free, self.widths = counts, free, [len(mask) for mask in free]
        self.keys = {(a, b): np.arange(counts[a]) if a == b else crossed[a, b] for a, b in pairs_of(len(counts))}
        sizes = np.multiply(counts, self.widths)
        # The largest grouping is block diagonal. So, once that is eliminated, is any that it is nested in.
        chain = [int(sizes.argmax())]
        for at in sorted(range(len(counts)), key=lambda at: -counts[at]):
            if at not in chain and len(self.keys[min(at, chain[-1]), max(at, chain[-1])]) == counts[chain[-1]]:
                chain.append(at)
        order = [*chain, *(at for at in range(len(counts)) if at not in chain)]
        self.size, self._sparse = int(sizes.sum()), int(sizes[chain].sum())
        self.starts = (np.cumsum(sizes[order]) - sizes[order])[np.argsort(order)]
        if self.size - self._sparse > MOST_CROSSED:
            raise LimitError(
                f"Beside the largest grouping, the crossed ones have {self.size - self._sparse:,} random effects, and "
                f'the limit is {MOST_CROSSED:,}. Absorbed effects, as in "y ~ x | a + b", have no such limit.'
            )
        self._lay_out()

    def _lay_out(self) -> None:
        self._ends: dict[Pair, Any] = {}  # the two effects of each entry of each cell
        for (a, b), keys in self.keys.items():
            one, other = (keys, keys) if a == b else np.divmod(keys, self.counts[b])
            self._ends[a, b] = np.broadcast_arrays(self.places(a, one)[:, None], self.places(b, other))
        one, other = (np.concatenate([ends[side].ravel() for ends in self._ends.values()]) for side in (0, 1))
        column, row, dense = np.minimum(one, other), np.maximum(one, other), self.size - self._sparse
        is_sparse = column < self._sparse
        entries, places = np.unique((column * self.size + row)[is_sparse], return_inverse=True)
        positions = len(entries) + (column - self._sparse) * dense + row - self._sparse
        positions[is_sparse] = places
        starts = np.searchsorted(entries, np.arange(self._sparse + 1) * self.size)
        self.sparsity = Sparsity(starts, entries % self.size, dense)
        cuts = np.cumsum([ends[0].size for ends in self._ends.values()])[:-1]
        self._positions = {
            pair: own.reshape(self._ends[pair][0].shape)
            for pair, own in zip(self._ends, np.split(positions, cuts), strict=True)
        }

    def places(self, grouping: int, levels: Indices) -> Indices:
        """Return where some levels' effects stand in a vector, as (effects, levels)."""
        return self.starts[grouping] + self.counts[grouping] * np.arange(self.widths[grouping])[:, None] + levels

    def parts(self, vectors: Array) -> Iterator[Array]:
        """Yield a view of each grouping's part of a vector, or of columns of them, as (effects, levels, ...)."""
        for start, width, count in zip(self.starts, self.widths, self.counts, strict=True):
            yield vectors[start : start + width * count].reshape(width, count, *vectors.shape[1:])

    def joined(self, parts: Sequence[Array]) -> Array:
        """Undo `parts`."""
        return np.concatenate([np.concatenate(parts[at]) for at in np.argsort(self.starts)])

    # The parameters are the inverse hyperbolic sines of Λ's entries: like logarithms when large, yet smooth at 0.

    @cached_property
    def is_diagonal(self) -> Mask:
        return np.concatenate([np.eye(len(mask), dtype=bool)[mask] for mask in self.free])

    def roots(self, parameters: Array) -> list[Array]:
        """Return each grouping's Λ."""
        roots, values = [np.zeros(mask.shape) for mask in self.free], np.sinh(parameters)
        for root, mask in zip(roots, self.free, strict=True):
            root[mask], values = values[: mask.sum()], values[mask.sum() :]
        return roots

    def chained(self, parameters: Array, gradients: Sequence[Array]) -> Array:
        """Turn gradients in each Λ into those in the parameters. Any further axes come first."""
        own = [gradient[..., mask] for gradient, mask in zip(gradients, self.free, strict=True)]
        return np.concatenate(own, axis=-1) * np.cosh(parameters)

    def times(self, matrices: Sequence[Array], vectors: Array) -> Array:
        """Multiply each level's effects by its grouping's matrix."""
        product = np.empty(vectors.shape)
        for matrix, own, out in zip(matrices, self.parts(vectors), self.parts(product), strict=True):
            np.dot(matrix, own.reshape(len(matrix), -1), out=out.reshape(len(matrix), -1))
        return product

    # Z′WZ, as `CellBlocks`.

    def blocks(self, pair: Pair, sums: Array) -> Array:
        return sums.reshape(self._positions[pair].shape)

    def seen(self, cross: CellBlocks) -> list[Mask]:
        """Return which levels of each grouping have rows that bear on their effects."""
        return [np.trace(cross[at, at]) > 0 for at in range(len(self.counts))]

    def matrix(self, cross: CellBlocks) -> Any:
        """Return it as a sparse matrix."""
        entries = [(cross[pair], *ends) for pair, ends in self._ends.items()]
        entries += [(cross[a, b], other, one) for (a, b), (one, other) in self._ends.items() if a != b]
        values, rows, columns = (np.concatenate([each.ravel() for each in side]) for side in zip(*entries, strict=True))
        return sparse.coo_array((values, (rows, columns)), (self.size, self.size))

    def factor(self, cross: CellBlocks, roots: Sequence[Array]) -> Cholesky:
        """Return the factor of M."""
        values = np.zeros(self.sparsity.length)
        for (a, b), blocks in cross.items():
            values[self._positions[a, b]] = _between(roots[a].T, blocks, roots[b].T)
        values[self.sparsity.diagonal] += 1
        return Cholesky(self.sparsity, values)

    def determinant_gradients(self, cross: CellBlocks, roots: Sequence[Array], factor: Cholesky) -> list[Array]:
        """Return the gradient of ln|M| in each Λ, with the weights held still."""
        gradients = [np.zeros_like(root) for root in roots]
        for (a, b), blocks in cross.items():
            inverse = factor.inverse[self._positions[a, b]]
            gradients[a] += 2 * np.einsum("ilc,klc->ik", roots[b].T @ blocks, inverse)
            if a != b:
                gradients[b] += 2 * np.einsum("kjc,klc->jl", np.tensordot(roots[a].T, blocks, 1), inverse)
        return gradients

    def covariances(self, roots: Sequence[Array], factor: Cholesky) -> CellBlocks:
        """Return the blocks of ΛM⁻¹Λ′, the effects' covariance given the rows and the fixed coefficients."""
        return {(a, b): _between(roots[a], factor.inverse[at], roots[b]) for (a, b), at in self._positions.items()}


def _between(left: Array, blocks: Array, right: Array) -> Array:
    """Return left·block·right′ for each block."""
    return right @ (left @ blocks.reshape(len(left), -1)).reshape(blocks.shape)
