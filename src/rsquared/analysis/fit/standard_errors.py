"""Which standard errors suit a fit, and the pass that gives their covariance."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from rsquared.analysis.fit.residual_checks import ResidualSample
from rsquared.analysis.study import Study
from rsquared.core.batch import Array
from rsquared.core.covariance import LaggedProducts, outer_products, plug_in_lags
from rsquared.core.levels import LevelSums
from rsquared.design.groups import Grouping
from rsquared.engine.codes import Codes, TimeColumn
from rsquared.engine.passes.rows import Block, Rows
from rsquared.errors import OptionError
from rsquared.models.base import Model
from rsquared.models.linearisation import Covariance, Linearisation
from rsquared.results.record import Note
from rsquared.wording import counted, listed

_FEW_CLUSTERS = 10
_WAY_BACK = "For the textbook's, pass `--classical true`."


@dataclass(frozen=True)
class ErrorRule:
    """A kind of standard error, which can be applied to each model of the same rows."""

    kind: str = "classical"  # or "hc3", "cluster" or "newey-west"
    clusters: tuple[Codes, ...] = ()
    time: str | None = None  # the column that orders the rows, if they are not in its order already
    lags: int | None = None  # if the user gave them
    reason: Note | None = None  # if the residuals decided
    _sandwiches: dict[Model, Covariance] = field(default_factory=dict)

    def covariance_of(self, model: Model) -> Covariance | None:
        if (local := model.linearisation) is None:
            return None
        classical = Covariance(local, local.df)
        if self.kind == "classical" or model.layout.random or not (model.df_residual > 0 and local.dispersion > 0):
            return classical
        if model not in self._sandwiches:
            sandwich = _SANDWICHES[self.kind](self, model, classical)
            assert sandwich.meat is not None
            sandwich = replace(sandwich, meat=local.penalty_meat + sandwich.meat)
            self._sandwiches[model] = model.completed(sandwich, self.kind)
        return self._sandwiches[model]

    def figures(self, covariance: Covariance | None) -> dict[str, Any]:
        """Return the fields of a result that say which errors it has."""
        return {
            "errors": self.kind if covariance else None,
            "cluster": [codes.name for codes in self.clusters] if covariance else [],
            "lags": covariance and covariance.lags,
            "df_errors": covariance.df if covariance else math.nan,
        }

    def notes(self, covariance: Covariance | None) -> Iterator[Note]:
        if covariance is None or covariance.meat is None:
            return
        yield from filter(None, [self.reason])
        if self.clusters and (fewest := min(map(len, self.clusters))) < _FEW_CLUSTERS:
            yield Note("few_clusters", f"With only {fewest} clusters, the standard errors are rough. {_WAY_BACK}")
        yield from covariance.notes


def watch_residuals(study: Study) -> None:
    """Call before the first pass, so that it also takes the rows whose residuals `choose_errors` will look at."""
    if not study.settings.errors.given and study.settings.group is None:
        study.rows.want_sample()


def choose_errors(study: Study, model: Model) -> ErrorRule:
    """Return what the user asked for; or else what `group` or `time` implies; or else what the residuals call for."""
    settings, asked = study.settings, study.settings.errors
    if model.layout.random and asked.given and not asked.classical:
        raise OptionError(f"A mixed model's standard errors come from its random effects. Drop {asked.given[0]}.")
    if asked.classical or model.linearisation is None or model.layout.random:
        return ErrorRule()
    if asked.hc3:
        return ErrorRule("hc3")
    if asked.lags is None and (names := asked.cluster or tuple(filter(None, [settings.group]))):
        flag = "--cluster" if asked.cluster else "--group"
        return ErrorRule("cluster", tuple(Codes.learn(model.rows.scan, name, flag) for name in dict.fromkeys(names)))
    if asked.lags is not None or settings.time is not None:
        if asked.lags is not None and asked.lags >= model.n:
            raise OptionError(f"`--lags` is {asked.lags:,}, but there are only {counted(model.n, 'row')}.")
        in_order = settings.time is None or TimeColumn(settings.time).orders(model.rows)
        return ErrorRule("newey-west", time=None if in_order else settings.time, lags=asked.lags)
    return _called_for(model)


def _called_for(model: Model) -> ErrorRule:
    residuals = ResidualSample(model)
    if grouping := residuals.correlated_grouping():
        reason = f"Successive rows of one {grouping.name} have similar errors, so standard errors are clustered by it."
        return ErrorRule("cluster", (Codes.of(grouping),), reason=Note("clustered", f"{reason} {_WAY_BACK}"))
    if residuals.is_autocorrelated():
        reason = "The residuals are autocorrelated, so standard errors are Newey-West."
        return ErrorRule("newey-west", reason=Note("autocorrelated", f"{reason} {_WAY_BACK}"))
    if found := residuals.dispersion():
        cause = (
            f"{model.layout.response_name} varies {found:,.2g} times as much as a {model.family.label} model assumes"
        )
        code = "overdispersion" if found > 1 else "underdispersion"
        return ErrorRule("hc3", reason=Note(code, f"{cause}, so standard errors are robust (HC3). {_WAY_BACK}"))
    if residuals.is_spread_unequal():
        reason = "The errors' spread is unequal, so standard errors are robust (HC3)."
        return ErrorRule("hc3", reason=Note("unequal_spread", f"{reason} {_WAY_BACK}"))
    return ErrorRule()


def _hc3(rule: ErrorRule, model: Model, classical: Covariance) -> Covariance:
    local = classical.linearisation
    # HC3 proper is undefined if a row has leverage 1. A default must not lose every error over that.
    lone_variance = local.dispersion if rule.reason else math.nan
    meat = model.rows.reduce(lambda block: outer_products(local.jackknife_scores(block, lone_variance)))
    undefined = Note("undefined", "HC3 errors are undefined: a row has leverage 1, so it sets a coefficient alone.")
    return replace(classical, meat=meat, notes=[undefined] if np.isnan(meat).any() else [])


def _clustered(rule: ErrorRule, model: Model, classical: Covariance) -> Covariance:
    """Cluster one way (Liang and Zeger, 1986) or two (Cameron, Gelbach and Miller, 2011), as fixest does."""
    local, clusters = classical.linearisation, rule.clusters
    keys = [*clusters, *(partial(clusters[0].paired_with, second) for second in clusters[1:])]
    first, *others = (outer_products(each.sums) for each in model.rows.reduce(partial(_score_sums, local, keys)))
    meat, notes = first + others[0] - others[1] if others else first, []
    nested = _terms_within(model, clusters)
    within = [at + 1 for positions in nested.values() for at in positions]
    unjudged, constants = (np.flatnonzero(np.isin(model.column_of, each)).tolist() for each in (within, 0))
    if others:
        meat, clipped = _without_negative_variances(meat, unjudged)
        if clipped:
            notes.append(Note("clipped_covariance", "Two-way clustering gave negative variances, which were set to 0."))
    count, rank = min(map(len, clusters)), model.df - np.isfinite(model.estimates[unjudged]).sum()
    if inner := [grouping for grouping in model.layout.absorbed if _is_within(grouping, clusters, model.rows)]:
        rank -= model.absorbed_df() - model.absorbed_df(without=inner)
    if nested:
        reason = "each of its levels lies within one cluster"
        notes.append(Note("undefined", f"The standard errors of {listed(nested)} are undefined: {reason}."))
    elif model.is_plain and count <= model.df_model:
        notes.append(Note("undefined", f"The overall test is undefined: {count} clusters cannot test so many slopes."))
    meat = meat * count / (count - 1) * (model.n - 1) / (model.n - rank)
    df = count - 1 if model.family.has_dispersion else math.inf
    return replace(
        classical, meat=meat, df=df, unjudged=[*constants, *unjudged] if nested else [], notes=notes, nested=inner
    )


def _terms_within(model: Model, clusters: tuple[Codes, ...]) -> dict[str, range]:
    """Return the columns of each factor that is nested in the clusters. Their scores sum to 0 in every cluster."""
    nested, scan = {}, model.rows.scan
    for term in model.layout.terms:
        (variable, *others), levels = term.variables.values(), len(term.positions) + 1
        if others or variable not in model.layout.factors or len(names := set(variable.node.columns())) > 1:
            continue
        for codes in (codes for codes in clusters if len(codes) <= levels):
            own = Codes.learn(scan, next(iter(names)))
            if len(own) <= levels and own.is_within(codes, scan):
                nested[term.name] = term.positions
    return nested


def _is_within(grouping: Grouping, clusters: tuple[Codes, ...], rows: Rows) -> bool:
    own = Codes.of(grouping)
    return any(
        codes.name in (grouping.name, *grouping.columns) or own.is_within(codes, rows.scan) for codes in clusters
    )


def _without_negative_variances(meat: Array, unjudged: list[int]) -> tuple[Array, bool]:
    """Clip the eigenvalues of the meat. In its basis, the result does not depend on the columns' units."""
    values, axes = np.linalg.eigh(meat)
    if unjudged or values[0] >= -1e-12 * values[-1]:
        return meat, False
    return axes * np.maximum(values, 0) @ axes.T, True


def _newey_west(rule: ErrorRule, model: Model, classical: Covariance) -> Covariance:
    """Rows that share a time are summed first (Driscoll and Kraay, 1998)."""
    local, rows, lags = classical.linearisation, model.rows, rule.lags
    if rule.time is None:
        periods = model.n
        if lags is None:
            lags = plug_in_lags(local.scores(rows.sample.block), periods, rows.sample.follows)
        meat = rows.reduce(lambda block: LaggedProducts.of(local.scores(block), lags or 0)).meat
    else:
        sums = rows.reduce(partial(_score_sums, local, [TimeColumn(rule.time)]))[0].sums
        periods = sums.shape[1]
        lags = plug_in_lags(sums, periods) if lags is None else lags
        meat = LaggedProducts.of(sums, lags).meat
    df = min(local.df, periods - 1) if periods < model.n and model.family.has_dispersion else local.df
    if rule.lags is None:
        # Long lags leave few independent stretches. This t is close to the law of Kiefer and Vogelsang (2005).
        df = min(df, max(periods // (lags + 1), 1))
    return replace(classical, meat=meat * model.n / model.df_residual, df=df, lags=lags)


_SANDWICHES = {"hc3": _hc3, "cluster": _clustered, "newey-west": _newey_west}


def _score_sums(local: Linearisation, keys: Sequence[Any], block: Block) -> tuple[LevelSums, ...]:
    scores = local.scores(block)
    return tuple(LevelSums.of(key(block.piece), scores) for key in keys)
