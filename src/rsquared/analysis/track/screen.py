"""Correcting and scoring each asset in turn."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from rsquared.analysis.track import notes
from rsquared.analysis.track.corrections import Corrector
from rsquared.analysis.track.corrections.periods import comparable_sample
from rsquared.analysis.track.fits import BenchmarkFit, factor_fit, index_fit, style_fit, trend_fit, undefined
from rsquared.analysis.track.performance import fee_cost
from rsquared.analysis.track.roles import Basket, Roles
from rsquared.analysis.track.sample import Regressors, ReturnSample, forget_joins, is_flat
from rsquared.core.names import find_name
from rsquared.errors import DataError, OptionError, RSquaredError
from rsquared.options.track import FEWEST_RETURNS, TrackOptions
from rsquared.results.record import Records
from rsquared.results.track import BANDS, ReturnPairs, Track, Tracked
from rsquared.sources.prices.series import TrackFinding

_ROUNDING = 1e-12  # so that an R² of exactly 0.7 reaches 70
_Model = tuple[Regressors, Callable[[ReturnSample], BenchmarkFit]]


def screen(roles: Roles, options: TrackOptions) -> Track:
    """Score every asset. One that cannot be scored is listed with its reason; if none can, that is an error."""
    _check_question(roles, options)
    try:
        corrector = Corrector(roles, options)
        scorer = _AssetScorer(list(_models(corrector.roles, options)), options, _fees_by_name(roles, options))
        rows = Records([scorer.row(roles.portfolio.changed(corrector.asset))] if roles.portfolio else [])
        failures: list[RSquaredError] = []
        for asset in roles.assets:
            try:
                rows.append(scorer.row(Basket.of(corrector.asset(asset))))
            except DataError as error:
                failures.append(error)
                rows.append(scorer.unscored(asset.name, error))
    finally:
        forget_joins()
    if len(failures) == len(rows):
        raise failures[0]
    rows.extend(scorer.unscored(name, error) for name, error in roles.unread.items())
    findings = [*scorer.findings, *notes.on_indexes(corrector.roles, options.dates)]
    frequencies = {row.frequency for row in rows if row.frequency}
    frequency = frequencies.pop() if len(frequencies) == 1 else "mixed"
    return Track(
        frequency=frequency,
        excess=roles.risk_free is not None,
        log=options.log,
        min_r2=options.min_r2,
        holdings=roles.portfolio and _weights_by_name(roles.portfolio),
        results=rows,
        notes=[*notes.notes_of(findings), *notes.general_notes(roles, rows, frequency), *roles.notes],
    )


def _check_question(roles: Roles, options: TrackOptions) -> None:
    if not (roles.benchmarks or options.window):
        raise OptionError(
            "There is nothing to compare with. Give `--index`, a file or a series in the files given. "
            "For the R² of price against time, give `--window 14`."
        )
    if options.window and roles.benchmarks and not roles.indexes:
        raise OptionError("`--window` rolls the fit on an index. Give `--index` too.")
    if options.fee is not None and not roles.indexes:
        raise OptionError("`--fee` is weighed against an index. Give `--index` too.")
    if roles.risk_free is not None and not (roles.indexes or roles.factors):
        if roles.styles:
            raise OptionError("Style weights sum to 1, which cancels `--risk-free`. Make cash one of the styles.")
        raise OptionError("A trend is one of prices, so it has no use for `--risk-free`.")


def _models(roles: Roles, options: TrackOptions) -> Iterator[_Model]:
    if roles.indexes:
        yield Regressors(roles.indexes, roles.risk_free), index_fit
    if roles.factors:
        fewest = FEWEST_RETURNS - 1 + len(roles.factors)
        yield Regressors(roles.factors, roles.risk_free, True, fewest), partial(factor_fit, lags=options.lags)
    if roles.styles:  # weights that sum to 1 cancel the risk-free rate
        yield Regressors(roles.styles, fewest=FEWEST_RETURNS - 1 + len(roles.styles)), style_fit
    if options.window and not roles.benchmarks:
        yield Regressors([], fewest=options.window - 1), partial(trend_fit, window=options.window, log=options.log)


def _fees_by_name(roles: Roles, options: TrackOptions) -> dict[str, float]:
    names = [asset.name for asset in (roles.portfolio, *roles.assets) if asset]
    if isinstance(options.fee, dict):
        return {find_name(name, names, "asset"): fee for name, fee in options.fee.items()}
    return {} if options.fee is None else dict.fromkeys(names, options.fee)


def _weights_by_name(portfolio: Basket) -> dict[str, float]:
    weights = {series.name: weight for series, weight in portfolio.weights.items()}
    return weights | {"Cash (other)" if "Cash" in weights else "Cash": portfolio.cash} if portfolio.cash else weights


@dataclass(frozen=True)
class _AssetScorer:
    models: list[_Model]
    options: TrackOptions
    fees: dict[str, float]
    findings: list[TrackFinding] = field(default_factory=list)

    def row(self, asset: Basket) -> Tracked:
        """Score one asset. The first model gives the row its figures, and any others add their own records."""
        fits = list(self._fits(asset))
        (sample, fit), *others = fits
        n, first, last = sample.extent
        found = [each for own, _ in fits for each in notes.on_sample(asset.name, own, self.options.dates)]
        figures: dict[str, Any] = {"n": n, "first": first, "last": last, **fit.figures}
        for _, other in others:
            figures |= {key: other.figures[key] for key in ("factors", "style") if key in other.figures}
        if "reason" not in figures:
            figures |= {"corrections": notes.corrections_among(found), "_pairs": partial(self._pairs, asset)}
            if "trend" not in figures:
                per_year = sample.aligned.per_year
                figures["alpha_annual"] = figures["alpha"] * per_year
                figures["tracking_error_annual"] = figures.get("tracking_error", math.nan) * math.sqrt(per_year)
                figures["band"] = next(band for band, least in BANDS.items() if figures["r2"] >= least - _ROUNDING)
            if asset.name in self.fees:
                fee = self.fees[asset.name]
                figures["fee"] = fee_cost(fee, self.options.index_fee, figures["r2"], figures["beta"])
        row = Tracked(asset.name, frequency=sample.aligned.frequency.word, keep=self._keeps(figures), **figures)
        if row.reason is None:
            self.findings.extend([*found, *notes.on_figures(row, self.options)])
        return row

    def unscored(self, name: str, error: RSquaredError) -> Tracked:
        return Tracked(name, reason=str(error), keep=self._keeps({}))

    def _keeps(self, figures: dict[str, Any]) -> bool | None:
        """R² has no sign, so an asset that moves against its index, or a falling price, is never kept."""
        if self.options.min_r2 is None:
            return None
        return figures.get("r2", math.nan) >= self.options.min_r2 - _ROUNDING and not figures.get("_inverse")

    def _fits(self, asset: Basket) -> Iterator[tuple[ReturnSample, BenchmarkFit]]:
        """Fit each model on its own dates, so that a short factor file does not cut the index's history."""
        for regressors, fit in self.models:
            sample = comparable_sample(asset, regressors, self.options)
            yield sample, undefined([asset.name]) if regressors.baskets and is_flat(sample.plain_y) else fit(sample)

    def _pairs(self, asset: Basket) -> ReturnPairs:
        try:
            sample, fit = next(self._fits(asset))
        finally:
            forget_joins()
        return ReturnPairs(sample.aligned.days.astype("M8[D]"), sample.y, fit.benchmark)
