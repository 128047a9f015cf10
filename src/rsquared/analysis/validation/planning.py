"""From the user's options to a plan for holding rows out."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import partial

from rsquared.analysis.study import Study
from rsquared.core.batch import Batch, Mask
from rsquared.core.names import folded
from rsquared.design.design import Design
from rsquared.design.groups import Grouping
from rsquared.design.layout import Layout
from rsquared.engine.codes import Codes, TimeColumn
from rsquared.engine.passes.frequencies import WrittenOut
from rsquared.engine.passes.rows import Rows
from rsquared.engine.plans import Forward, LeaveOneOut, Plan, RandomFolds, TestSet, ranks_of
from rsquared.errors import DataError, LimitError, OptionError
from rsquared.models.spec import ModelSpec
from rsquared.wording import counted, quoted

DEFAULT_FOLDS = 10
MOST_FOLDS = 1_000
_MOST_CELLS = 2e7  # in all the folds' summaries together


@dataclass(frozen=True)
class Planner:
    """`one_by_one` says that the models can cheaply leave out each row or group, which is then the default."""

    study: Study
    one_by_one: bool = True
    second_stratum: Callable[[Batch], Mask] | None = None  # rows to spread evenly over random folds

    def plan(self) -> Plan | None:
        study, settings, rows = self.study, self.study.settings, self.study.rows
        if settings.cv is None:
            return None
        if settings.test is not None:
            theirs = {folded(name): name for name in settings.test.names}
            weights, counts = (name and theirs.get(folded(name)) for name in (settings.weights, settings.frequencies))
            test = WrittenOut(settings.test, counts) if counts else settings.test
            columns = [*study.columns, settings.frequencies] if counts else study.columns
            return TestSet(rows, study.other_rows(test, columns, weights and settings.weights, "the test set"))
        if settings.time is not None:
            return self.forward(rows, settings.time)
        if settings.folds is not None:
            return self._given(rows, settings.folds, settings.group)
        if settings.group is not None:
            return self.by_group(rows, settings.group)
        if self.one_by_one and settings.cv in ("auto", "loo"):
            return LeaveOneOut(rows)
        rows.scan.number(self.second_stratum)
        folds = self._folds(rows.count, "row")
        if settings.cv == "loo":
            return Plan(rows, "loo", "leave-one-out", folds, ranks_of)
        return Plan(rows, "kfold", f"{folds} folds", folds, RandomFolds(ranks_of, folds, settings.seed))

    def plan_without_test(self) -> Plan:
        """Return folds of the training rows, for a choice in which the test set must have no say."""
        untested = copy(self.study)
        untested.settings = replace(untested.settings, test=None)
        plan = replace(self, study=untested).plan()
        assert plan is not None
        return plan

    def forward(self, rows: Rows, column: str | None) -> Forward:
        """Return the plan that goes forward in the order of a column or, without one, of the rows."""
        plan = Forward(rows, TimeColumn(column), f"forward in {column or 'row order'}")
        if plan.folds < 2:
            raise DataError(f"Half the rows or more share the last {quoted(column)}, so none is left to predict.")
        return plan

    def by_group(self, rows: Rows, column: str) -> Plan:
        return self._by_units(rows, Codes.learn(rows.scan, column, "--group"), f"one {column} out", f"of {column}")

    def by_copies(self, copies: Codes) -> Plan:
        return self._by_units(self.study.rows, copies, "one out, with its copies", "with copies together")

    def _by_units(self, rows: Rows, groups: Codes, one_out: str, in_folds: str) -> Plan:
        cv = self.study.settings.cv
        is_cheap = self.one_by_one and not rows.design.groupings and len(groups) <= self._most_folds
        if cv == "loo" or (cv == "auto" and is_cheap):
            return Plan(rows, "group", one_out, self._limited(len(groups)), groups, groups)
        folds = self._folds(len(groups), "group")
        dealer = RandomFolds(groups, folds, self.study.settings.seed)
        return Plan(rows, "group", f"{folds} folds {in_folds}", folds, dealer, groups)

    def by_grouping(self, grouping: Grouping) -> Plan:
        """Return folds of whole levels of one of a formula's groupings."""
        groups, folds = Codes.of(grouping), min(DEFAULT_FOLDS, len(grouping))
        dealer = RandomFolds(groups, folds, self.study.settings.seed)
        return Plan(self.study.rows, "group", f"{folds} folds of {grouping.name}", folds, dealer, groups)

    def _given(self, rows: Rows, column: str, group: str | None) -> Plan:
        folds = Codes.learn(rows.scan, column, "--folds")
        groups = None if group is None else Codes.learn(rows.scan, group, "--group")
        if groups is not None and not groups.is_within(folds, rows.scan):
            raise DataError(f"The folds in {quoted(column)} split a group of {quoted(group)}. Drop one of them.")
        return Plan(rows, "folds", f"{len(folds)} given folds", self._limited(len(folds)), folds, groups)

    def _folds(self, units: int, noun: str) -> int:
        cv = self.study.settings.cv
        folds = min(DEFAULT_FOLDS, units) if cv == "auto" else units if cv == "loo" else int(cv or 0)
        if not 2 <= folds <= units:
            raise OptionError(f"{counted(units, noun)} cannot make {max(folds, 2):,} folds. Ask for fewer with `--cv`.")
        return self._limited(folds)

    @property
    def _most_folds(self) -> int:
        return max(min(MOST_FOLDS, int(_MOST_CELLS / (self.study.design.width + 2) ** 2)), DEFAULT_FOLDS)

    def _limited(self, folds: int) -> int:
        if folds > self._most_folds:
            raise LimitError(
                f"That makes {folds:,} folds; for this model the limit is {self._most_folds:,}. Try `--cv 10`."
            )
        return folds


def plan_for(
    study: Study, specs: Sequence[ModelSpec], outcome: Layout, refits: bool = False
) -> tuple[Planner, Plan | None]:
    """Return the plan that suits all the models. Random folds share out a binary response's successes.

    `refits` says that work is repeated for each fold, so that rows cannot be left out one by one.
    """
    stratum = successes_among(study, specs, outcome)
    planner = Planner(study, not refits and all(spec.leaves_one_out for spec in specs), stratum)
    plan = planner.plan()
    if any(spec.is_tuned for spec in specs) and not (plan and plan.method == "kfold"):
        study.rows.scan.number(stratum)  # the tuning folds may be random even so
    if plan and (specs[1:] or planner.one_by_one):
        plan.summarise()
    return planner, plan


def successes_among(study: Study, specs: Sequence[ModelSpec], outcome: Layout) -> Callable[[Batch], Mask] | None:
    """Return what marks the successes, if any of the models has a binary response."""
    return partial(_is_success, study.design, outcome.response) if any(s.family.is_binary for s in specs) else None


def _is_success(design: Design, response: int, batch: Batch) -> Mask:
    return design.y(batch)[:, response - design.width] > 0.5
