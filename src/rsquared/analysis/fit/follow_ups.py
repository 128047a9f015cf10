"""Everything that a fit can be asked later: what `FittedRows` gives, its pictures, and other tools' figures."""

from functools import cached_property
from typing import TYPE_CHECKING

from rsquared.analysis.fit.fitted_rows import FittedRows
from rsquared.results.heldout import HeldOut
from rsquared.results.rivals import Trait

if TYPE_CHECKING:
    from rsquared.analysis.fit.pictures import ModelPictures


class FollowUps(FittedRows):
    """The two additions are imported when asked for, as most runs need neither."""

    @cached_property
    def pictures(self) -> "ModelPictures":
        from rsquared.analysis.fit.pictures import ModelPictures

        self._check_rows()
        return ModelPictures(self)

    def rival_figures(self, heldout: HeldOut | None) -> tuple[dict[str, float], Trait]:
        from rsquared.analysis.fit.rivals import rival_figures

        self._check_rows()
        return rival_figures(self, heldout)
