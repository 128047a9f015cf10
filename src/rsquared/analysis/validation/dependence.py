"""Rows that are not independent, which holding out single rows would flatter: copies, a series, or groups."""

import math
from copy import copy
from dataclasses import dataclass, field, replace

import numpy as np

from rsquared.analysis.study import Study
from rsquared.analysis.validation.copies import find_copies
from rsquared.analysis.validation.grouping import grouping_column
from rsquared.analysis.validation.planning import Planner
from rsquared.analysis.validation.row_order import RowOrder
from rsquared.analysis.validation.scoring import PairedLosses
from rsquared.core.batch import Kind
from rsquared.core.moments import Steps
from rsquared.engine.codes import Codes, TimeColumn
from rsquared.engine.identifiers import sorting_columns
from rsquared.engine.passes.row_filter import gaps_in
from rsquared.engine.passes.rows import Rows
from rsquared.engine.plans import Plan
from rsquared.engine.series import before_fitting
from rsquared.errors import RSquaredError
from rsquared.models.base import Model
from rsquared.models.spec import MIXED_FAMILIES
from rsquared.results.record import Note

STRONG_CORRELATION = 0.6  # beyond this, unrelated series seem to predict each other too often


@dataclass(frozen=True)
class Dependence:
    """What was found, and the plans that allow for it."""

    notes: list[Note] = field(default_factory=list)
    better_plan: Plan | None = None  # to be used in place of the one given
    ordered_plan: Plan | None = None  # for a second figure, which holds if the rows are in time order
    grouped_plan: Plan | None = None  # the same, for new groups
    correlation: float = 0.0  # of neighbouring rows' errors, if they may be a series


def find_dependence(planner: Planner, losses: PairedLosses, choosing: bool = False) -> Dependence:
    """Look in the first model's errors, unless the user has said how the rows depend on each other.

    `choosing` says that the plan will pick among models, where a wrong guess that rows are independent costs most.
    """
    model, study, serial = losses.models[0], planner.study, losses.assessment.serial
    if losses.plan.method not in ("loo", "kfold") or serial is None or math.isnan(losses.heldout.r2):
        return Dependence()
    copied = _copied(planner, copies) if (copies := find_copies(study, model)) else None
    if copied or model.layout.formula.groupings:  # which say how the rows depend on each other
        grouping = model.outermost_grouping
        return replace(copied or Dependence(), grouped_plan=planner.by_grouping(grouping) if grouping else None)
    if study.settings.frequencies is not None or model.rss <= 1e-20 * model.response.squares:
        return Dependence()
    order = None
    if serial.is_correlated(model.n):
        order = RowOrder.of(model, model.sampled_residuals())
    try:
        if order and (dated := _running_date(study)):
            return _dated(planner, *dated, order.correlation)
        sorted_by = sorting_columns(*study.glance) if order else []
        if subject := grouping_column(study, model, sorted_by):
            return _grouped(planner, model, subject)
        if order and order.steps.is_sorted_by_last:
            found = f"The rows are about in order of {model.layout.response_name}"
            return Dependence([Note("sorted_rows", f"{found}. If that is time order, pass `--time`.")])
        if order and not sorted_by:
            return _in_order(planner, model, order, choosing)
    except RSquaredError:  # a guess that cannot be followed must not stop the answer
        pass
    return Dependence()


def _copied(planner: Planner, copies: Codes) -> Dependence:
    count = planner.study.rows.count
    found = f"{count - len(copies):,} of the {count:,} rows are exact copies of others"
    if planner.study.settings.cv == "loo":
        return Dependence([Note("copied_rows", f"{found}, which flatters held-out figures. Drop `--cv loo`.")])
    message = (
        f"{found}, so copies were held out together. The other figures count each copy: remove them if they are a "
        "mistake. To hold out each alone, pass `--cv loo`."
    )
    return Dependence([Note("copied_rows", message)], better_plan=planner.by_copies(copies))


def _alike(correlation: float) -> str:
    return f"Neighbouring rows have similar errors (correlation {correlation:.2f})"


def _dated(planner: Planner, name: str, rows: Rows, correlation: float) -> Dependence:
    plan, found = planner.forward(rows, name), f"{_alike(correlation)} and {name} runs in order"
    if planner.study.settings.cv != "auto":
        note = Note("ordered_rows", f"{found}. To hold out later rows, pass `--time {name}`.")
        return Dependence([note], ordered_plan=plan, correlation=correlation)
    message = f"{found}, so it was taken as time: earlier rows predict later ones. If it is not, pass `--cv 10`."
    return Dependence([Note("time_order", message)], better_plan=plan)


def _grouped(planner: Planner, model: Model, subject: str) -> Dependence:
    study = copy(planner.study)
    study.settings = replace(study.settings, cv="auto")  # there may be fewer groups than the user's folds
    plan = replace(planner, study=study).by_group(study.rows_with([subject], required=True), subject)
    message = f"Rows with the same {subject} have similar errors. To judge on new ones, pass `--group {subject}`."
    if model.is_plain and model.family.name in MIXED_FAMILIES:
        message += f' To model the groups, fit "{model.layout.formula.with_random_intercepts([(subject,)])}".'
    return Dependence([Note("grouped_rows", message)], grouped_plan=plan)


def _in_order(planner: Planner, model: Model, order: RowOrder, choosing: bool) -> Dependence:
    correlation, plan = order.correlation, planner.forward(planner.study.rows, None)
    is_strong = before_fitting(correlation, model.df, model.n) > STRONG_CORRELATION
    if choosing and is_strong and planner.study.settings.cv == "auto":
        message = (
            f"{_alike(correlation)}, so their order was taken as time: earlier rows predict later ones. "
            "If the order is incidental, pass `--cv 10`."
        )
        return Dependence([Note("time_order", message)], better_plan=plan)
    steps, hint = order.steps, ""
    if len(running := np.flatnonzero((steps.monotone & (steps.ups + steps.downs > 2))[:-1])):
        hint = f" {model.layout.names[running[0]]} runs in order too: it may be time, or need a curve."
    message = f"{_alike(correlation)}.{hint} For time order pass `--time`; for repeated subjects, `--group`."
    return Dependence([Note("ordered_rows", message)], ordered_plan=plan, correlation=correlation)


def _running_date(study: Study) -> tuple[str, Rows] | None:
    """Return the table's only date column, if every row has one and they never turn back."""
    dates = [name for name, column in study.glance[0].items() if column.kind is Kind.DATE]
    if len(dates) != 1 or (rows := study.rows_if_readable(dates)) is None:
        return None
    name = dates[0]
    if rows.scan.dataset.fields[name].kind is not Kind.DATE:
        return None
    steps, gaps = rows.scan.reduce(lambda p: (Steps.of(TimeColumn(name)(p)[:, None]), gaps_in(p.batch[name]).sum()))
    return (name, rows) if not gaps and min(steps.ups, steps.downs) == 0 and steps.ups + steps.downs > 2 else None
