"""What the pictures of a set of predictions show."""

import math
from functools import cached_property, partial

import numpy as np

from rsquared.analysis.pictures.scatters import Points, against_predictions, scatters
from rsquared.core.moments import sum_of_squares
from rsquared.engine.passes.row_filter import Piece
from rsquared.engine.passes.scan import Scan
from rsquared.errors import DataError
from rsquared.results.pictures import Scatter


class ScorePictures:
    held_out = False  # the user may know that they are; nothing here does

    def __init__(self, scan: Scan, actual: str, predicted: str, rss: float) -> None:
        self.scan, self.names, self.rss = scan, (actual, predicted), rss
        self.weighted = scan.row_filter.weights is not None

    @property
    def predicted(self) -> Scatter:
        return self._scatters["predicted"]

    @property
    def residuals(self) -> Scatter:
        return self._scatters["residuals"]

    @cached_property
    def _scatters(self) -> dict[str, Scatter]:
        if not math.isclose(self.scan.reduce(partial(_squares, self.names)), self.rss, rel_tol=1e-6):
            raise DataError("The data has changed since it was scored. Score it again.")
        return scatters(self.scan.reduce, partial(_points, self.names))


def _squares(names: tuple[str, str], piece: Piece) -> float:
    return sum_of_squares(_points(names, piece)["residuals"].y)


def _points(names: tuple[str, str], piece: Piece) -> dict[str, Points]:
    actual, predicted = (np.asarray(piece.batch[name], float) for name in names)
    return against_predictions(actual, predicted, piece.index, piece.weights)
