"""The whole answer of `improve`: the search, its honest score beside the start's and the ceiling's, and findings."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from rsquared.analysis.improve.columns import has_too_many_levels, share_if_copy, with_unused_columns
from rsquared.analysis.improve.final_model import FinalModel
from rsquared.analysis.improve.findings import costly_rows, more_rows, unequal_spread
from rsquared.analysis.improve.steps import steps_to, written
from rsquared.analysis.study import Study
from rsquared.analysis.validation.dependence import Dependence, find_dependence
from rsquared.analysis.validation.notes import row_notes
from rsquared.analysis.validation.planning import plan_for
from rsquared.analysis.validation.scoring import PairedLosses, score
from rsquared.analysis.validation.validating import SecondFigures
from rsquared.core.measures import r_squared
from rsquared.core.quantiles import Extent
from rsquared.engine.plans import Plan, TestSet
from rsquared.errors import DataError
from rsquared.models.base import Model
from rsquared.models.improving.limits import Caps, StandIns
from rsquared.models.improving.pool import TermPool, sample_to_search, width_of
from rsquared.models.improving.searched import Searched
from rsquared.models.spec import ModelSpec
from rsquared.options.table import ImproveOptions
from rsquared.results.improve import Finding, Improvement
from rsquared.results.record import Note, Records
from rsquared.wording import listed

_FEWEST_ROWS = 10
_LEAST_ERRORS = 0.3  # the paired standard errors by which the search must beat the start in the folds


def improve_model(study: Study, spec: ModelSpec, options: ImproveOptions) -> Improvement:
    spec.require_searchable()
    study, least, untried = with_unused_columns(study)
    planner, plan = plan_for(study, [spec], spec.layout, refits=True)
    start = spec.fit(study.rows, plan, study.settings.seed)
    _check_start(start)
    searched, leaks = _searched(study, start, least, untried, plan)
    losses, dependence = None, Dependence()
    if plan is not None:
        losses = score(plan, searched, start)
        # A file sorted by unit looks like a series, so a guess from the order alone only adds a second figure.
        if better := (dependence := find_dependence(planner, losses)).better_plan:
            searched = searched.tuned_by(better)
            losses = score(better, searched, start)
    on_folds = score(planner.plan_without_test(), searched, start) if isinstance(plan, TestSet) else losses
    found = searched.found if on_folds is None or _has_gained(on_folds) else None
    if isinstance(plan, TestSet) and found is None:
        losses = score(plan, start, start)
    paired = _paired_figures(losses)
    final, steps, caps = FinalModel(study, start, start.layout.response_name), [], Caps()
    if found is not None:
        caps = Caps.of(searched.search, found)
        own = study.of_formula(written(searched.search, found, caps))
        model = replace(spec, layout=own.layouts[0]).fit(own.rows, None, study.settings.seed)
        final = FinalModel(own, model, final.response, found.scale, StandIns.of(searched.pool, found.terms))
        steps = steps_to(searched.search, found, paired["gain"])
    chosen = searched if found else start
    second = SecondFigures.of(dependence, chosen, losses.heldout_of(0 if found else 1)) if losses else SecondFigures()
    figures = paired | second.figures()
    if losses and options.ceiling:
        figures |= _ceiling(searched, losses.plan, study.settings.seed)
    findings = [*leaks, costly_rows(chosen, losses.plan) if losses else None, unequal_spread(final.model)]
    if on_folds is not None and on_folds.assessment.losses is not None:
        fit = chosen if start.family.is_linear else final.model
        training = fit.r2 if start.family.is_linear else r_squared(fit.deviance, fit.null_deviance)
        findings.append(
            more_rows(training, r_squared(on_folds.totals[0 if found else 1], on_folds.totals[2]), on_folds.plan)
        )
    return Improvement(
        formula=final.model.layout.formula.text,
        start_formula=start.layout.formula.text,
        response=final.response,
        family=start.family.name,
        link=start.family.link.name,
        **study.figures(),
        n_searched=len(searched.pool.sample.block),
        **figures,
        steps=Records(steps),
        findings=Records(filter(None, findings)),
        notes=[*_notes(study, searched, untried, losses), *caps.notes(), *second.notes],
        _recommended=final,
    )


def _check_start(start: Model) -> None:
    name = start.layout.response_name
    if start.response.squares == 0:
        raise DataError(f"{name} is constant, so there is nothing to explain.")
    if start.n < _FEWEST_ROWS or start.df > 0.85 * start.n:
        raise DataError(
            f"{start.n:,} rows are too few to judge changes to a model with {start.df:.0f} coefficients. "
            f"Start from fewer terms, or use select; at least {_FEWEST_ROWS} rows are needed."
        )


def _searched(
    study: Study, start: Model, least: dict[str, float], untried: dict[str, str], plan: Plan | None
) -> tuple[Searched, list[Finding]]:
    """Set up the search on the columns that pass a look at their values. The others join `untried`, or are leaks."""
    layout, sample = start.layout, sample_to_search(study.rows, study.settings.seed)
    used, y, leaks = layout.formula.predictor_columns(), sample.block.column(layout.response), []
    for name in [name for name in least if name not in used]:
        if has_too_many_levels(sample.batch[name]):
            untried[name] = "too many levels"
            del least[name]
        elif (share := share_if_copy(sample.batch[name], y)) is not None:
            message = f"{name} all but gives {layout.response_name} away, so it is a likely leak and was left out."
            leaks.append(Finding("leak", f"{message} If it is known in advance, put it in the formula.", share))
            del least[name]
    least_response = study.rows.reduce(lambda block: Extent.of(block.column(layout.response))).low
    return Searched(start, TermPool(sample, layout, least), least_response, plan), leaks


def _has_gained(losses: PairedLosses) -> bool:
    gap = losses.gap(0, 1, 0)
    return losses.assessment.losses is None or gap.gain > _LEAST_ERRORS * gap.se


def _paired_figures(losses: PairedLosses | None) -> dict[str, Any]:
    """Return the search's and the start's figures, and the gain with its paired interval."""
    if losses is None:
        return dict.fromkeys(["start", "heldout", "gain", "gain_low", "gain_high"])
    gain = low = high = math.nan
    if losses.assessment.losses is not None:
        _, theirs, baseline = losses.totals
        left = 1 - r_squared(theirs, baseline)
        gap = losses.gap(0, 1, abs(losses.interval_columns(0) - losses.interval_columns(1)))
        gain, low, high = (left * share for share in (1 - gap.ratio, *gap.bounds()))
    return {"start": losses.heldout_of(1), "heldout": losses.heldout, "gain": gain, "gain_low": low, "gain_high": high}


def _ceiling(searched: Searched, plan: Plan, seed: int) -> dict[str, Any]:
    from rsquared.models.flexible import KINDS, Flexible

    if not width_of(searched.pool.inputs):
        return {}
    models = [Flexible(kind, searched.start, searched.pool, seed) for kind in KINDS]
    losses = score(plan, searched, searched.start, *models)  # with the others, so that the same rows are scored
    if losses.assessment.losses is None:
        return {}
    best = min(range(len(models)), key=lambda i: losses.totals[2 + i])
    return {"ceiling": losses.heldout_of(2 + best), "ceiling_model": KINDS[best], "n_ceiling": len(models[0].taken)}


def _notes(study: Study, searched: Searched, untried: dict[str, str], losses: PairedLosses | None) -> Iterator[Note]:
    yield from (notes := study.notes())
    if untried and all(note.code != "left_out" for note in notes):
        yield Note("untried_columns", f"Not tried: {listed(f'{name} ({why})' for name, why in untried.items())}.")
    if (size := len(searched.pool.sample.block)) < searched.n:
        sample = f"The search and its fits in the folds saw a random {size:,} rows"
        yield Note("sampled", f"{sample}. All rows were scored, and the final formula was fitted to them all.")
    yield from searched.start.notes()
    yield from (note for note in searched.start.report_notes() if note.code in ("copies_response", "binary_response"))
    if losses is not None:
        yield from row_notes(losses)
