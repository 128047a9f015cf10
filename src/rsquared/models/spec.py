"""From a formula and its options to a model. This is the one place that chooses among the kinds."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from rsquared.core.batch import Kind
from rsquared.core.families import FAMILIES, GAUSSIAN, LINKS, Family
from rsquared.core.families.classes import ClassFamily
from rsquared.core.penalties import Penalty
from rsquared.design.layout import Layout
from rsquared.design.smooths import smooth_terms
from rsquared.engine.passes.row_filter import RowRule
from rsquared.engine.passes.rows import Rows
from rsquared.engine.plans import Plan
from rsquared.errors import FormulaError, OptionError
from rsquared.models.absorbed import has_exact_leverage
from rsquared.models.base import Model
from rsquared.models.least_squares import LeastSquares
from rsquared.options.table import PENALTIES, FamilyOptions, ModelOptions
from rsquared.wording import listed, quoted

MIXED_FAMILIES = ("gaussian", "binomial", "poisson")


@dataclass(frozen=True)
class ModelSpec:
    """A model that is settled but not yet fitted, so that the plan for holding rows out can suit it."""

    layout: Layout
    family: Family = GAUSSIAN
    penalty: Penalty | None = None
    smoothing: str | None = None
    estimator: Any = None  # from another library
    scale: float | None = None  # a dispersion to take as known, as a fit from another library did
    reml: bool = True

    def __post_init__(self) -> None:
        if self.layout.groupings:
            _check_groupings(self)

    @classmethod
    def of(cls, layout: Layout, options: ModelOptions) -> "ModelSpec":
        family = _family(layout, options)
        _check_parts(layout, family, options)
        if options.penalty is None:
            return cls(layout, family, smoothing=options.smoothing, reml=options.reml)
        if smooth_terms(layout):
            raise OptionError("s() has a penalty of its own. Drop `--penalty`, or use ns() in place of s().")
        if not layout.intercept:
            raise OptionError("A penalty shrinks towards the mean, so it needs an intercept. Drop the 0 or -1.")
        l1_ratio = options.l1_ratio or PENALTIES[options.penalty]
        return cls(layout, family, Penalty(options.penalty, l1_ratio, options.strength, options.standardise))

    @property
    def is_least_squares(self) -> bool:
        return self.family.is_linear and not (self.penalty or smooth_terms(self.layout)) and self.estimator is None

    @property
    def leaves_one_out(self) -> bool:
        """Whether each row can be predicted from all the others, exactly and cheaply."""
        needs_refits = not self.is_least_squares or self.layout.random or self.layout.formula.combines_filled
        return not needs_refits and has_exact_leverage(self.layout)

    @property
    def is_tuned(self) -> bool:
        return self.penalty is not None and self.penalty.strength is None

    @property
    def is_searchable(self) -> bool:
        """Whether `improve` can search among the terms of this kind of model."""
        return not self._bars_to_searching()

    def require_searchable(self) -> None:
        if found := self._bars_to_searching():
            raise OptionError(f"improve is for least squares and GLMs, and cannot search a model with {found[0]}.")

    def _bars_to_searching(self) -> list[str]:
        others = {
            '"|". Improve the formula without it, and pass `--group`': self.layout.groupings,
            "a penalty. Drop `--penalty`": self.penalty,
            "s(). Write the columns without it, and the search will find their curves": smooth_terms(self.layout),
            f"the {self.family.name} family. Weigh up formulas with compare": self.family.has_classes,
        }
        return [what for what, present in others.items() if present]

    def fit(self, rows: Rows, plan: Plan | None, seed: int) -> Model:
        """Make the model. Each kind is imported only if it is used, which keeps a small command quick."""
        if self.layout.groupings:
            return self._grouped(rows)
        if self.is_least_squares:
            return LeastSquares(rows, self.layout).with_scale(self.scale)
        if self.estimator is not None:
            from rsquared.models.estimator import Estimator

            groups = plan.groups if plan else None
            return Estimator(rows, self.layout, self.estimator, groups=groups)
        if isinstance(self.family, ClassFamily):
            from rsquared.models.categorical import Categorical

            return Categorical(rows, self.layout, self.family, plan)
        if self.penalty is not None:
            from rsquared.models.penalised import Penalised

            return Penalised(rows, self.layout, self.family, plan, self.penalty, seed)
        if smooth_terms(self.layout):
            from rsquared.models.gam import Gam

            return Gam(rows, self.layout, self.family, plan, self.smoothing)
        from rsquared.models.glm import Glm

        return Glm(rows, self.layout, self.family, plan).with_scale(self.scale)

    def _grouped(self, rows: Rows) -> Model:
        if not self.layout.formula.groupings:
            from rsquared.models.absorbed.wide_factor import WideFactor

            return WideFactor(rows, self.layout)
        if self.layout.absorbed and self.family.is_linear:
            from rsquared.models.absorbed.linear import Absorbed

            return Absorbed(rows, self.layout)
        if self.layout.absorbed:
            from rsquared.models.absorbed.poisson import AbsorbedPoisson

            return AbsorbedPoisson(rows, self.layout, self.family)
        if self.family.is_linear:
            from rsquared.models.mixed.linear import LinearMixed

            return LinearMixed(rows, self.layout, self.reml)
        from rsquared.models.mixed.generalised import GeneralisedMixed

        return GeneralisedMixed(rows, self.layout, self.family)


def _check_groupings(spec: ModelSpec) -> None:
    """Refuse what cannot go with absorbed or random effects."""
    layout, name, formula = spec.layout, spec.family.name, spec.layout.formula
    effects = "Absorbed effects" if layout.absorbed else "Random effects"
    if spec.penalty or spec.estimator is not None:
        other = "`--penalty`" if spec.penalty else "an outside estimator"
        raise OptionError(f"{effects} cannot go with {other}. Write the grouping as factor(g) for that.")
    if smooth_terms(layout):
        raise FormulaError(f"{effects} cannot go with s(). Use a spline of fixed size, such as ns(x, 4).")
    if layout.absorbed and spec.family.is_binary:
        raise OptionError(
            "Absorbed effects bias a logistic model's slopes when levels have few rows. Fit the mixed model "
            f'"{formula.with_random_intercepts(formula.absorbed)}" or, for least squares, pass `--family gaussian`.'
        )
    known = ("gaussian", "poisson", "quasi-poisson") if layout.absorbed else MIXED_FAMILIES
    if name not in known:
        raise OptionError(f"{effects} are for the {listed(known)} families, not {name}. Try factor(g) as a term.")


def _family(layout: Layout, options: ModelOptions) -> Family:
    link = LINKS.get(options.link or "")
    family = FAMILIES[options.family or _usual_family(layout, link in FAMILIES["binomial"].links)]
    if link is not None and link not in family.links:
        known = listed((each.name for each in family.links), joiner="or")
        raise OptionError(f"The {family.name} family takes the link {known}, not {link.name}.")
    if len(layout.classes) > 2 and not family.has_classes:
        raise OptionError(
            f"{layout.response_name} has {len(layout.classes):,} named values ({listed(map(quoted, layout.classes), 4)}"
            f"), which a {family.name} model cannot take. Use `--family multinomial` or `--family ordinal`."
        )
    if layout.formula.response.is_call("cbind") and not family.is_binary:
        raise OptionError("cbind(successes, failures) is for the binomial and the quasi-binomial family.")
    if family.needs_order and not _is_in_order(layout):
        levels = ", ".join(f'"{name}"' for name in layout.classes)
        raise OptionError(
            f"The values of {layout.response_name} have no order that can be told. List them from low to high, "
            f"as in ordered({layout.formula.response.text}, levels = c({levels}))."
        )
    if layout.classes and not (family.is_binary or family.is_linear or family.has_classes):
        raise OptionError(
            f"{layout.response_name} has two named values, not counts or amounts. Use `--family binomial`."
        )
    return family(link or next(iter(family.links)))


def _usual_family(layout: Layout, has_probability_link: bool) -> str:
    if len(layout.classes) > 2:
        return "ordinal" if layout.class_field and layout.class_field.ordered else "multinomial"
    return (
        "binomial" if layout.classes or layout.formula.response.is_call("cbind") or has_probability_link else "gaussian"
    )


def _is_in_order(layout: Layout) -> bool:
    """Return whether the classes have an order of their own, or are numbered or lettered as they sort."""
    field, names = layout.class_field, layout.classes
    if len(names) < 3 or field is None or field.ordered or field.kind is not Kind.TEXT or list(names) != sorted(names):
        return True
    numbers = [float(found[0]) for name in names if (found := re.search(r"-?\d+(?:\.\d+)?", name))]
    numbered = len(numbers) == len(names) and all(below < above for below, above in pairwise(numbers))
    return numbered or len({name[:-1] for name in names}) == 1


def _check_parts(layout: Layout, family: Family, options: ModelOptions) -> None:
    """Refuse the parts of a model that its family cannot take."""
    if family.has_shape and options.penalty:
        raise OptionError(f"The {family.name} family takes no `--penalty`. Use `--family quasi-poisson` with one.")
    parts = {
        "`--penalty`": options.penalty,
        "s(); ns(x, 4) gives a curve": smooth_terms(layout),
        "offset": layout.offset is not None,
        "0 or -1, because it needs its intercepts": not layout.intercept,
    }
    if family.has_classes and (found := [name for name, present in parts.items() if present]):
        raise OptionError(f"The {family.name} family takes no {found[0]}.")


def spec_for_subsets(layout: Layout, options: FamilyOptions, command: str) -> ModelSpec:
    """Return the model of a command that fits many subsets of the terms, and so takes only the plainest kinds."""
    if layout.groupings:
        raise FormulaError(
            f'{command} is for plain models, without "|". Write a grouping as factor(g), or use compare.'
        )
    if terms := smooth_terms(layout):
        raise FormulaError(
            f"{command} is for plain models, so it cannot choose the smoothness of {terms[0][0].name}. "
            "Use a spline of fixed size, such as ns(x, 4), or weigh up GAMs with compare."
        )
    return ModelSpec.of(layout, ModelOptions(options.family, options.link))


def idle_rows(rows: Rows, specs: Sequence[ModelSpec]) -> list[RowRule]:
    """Return rules that drop the rows which any of the models' absorbed effects would fit alone."""
    if not (absorbing := [spec for spec in specs if spec.layout.formula.absorbed]):
        return []
    from rsquared.models.absorbed.idle_rows import idle_row_rules

    groupings = list(dict.fromkeys(grouping for spec in absorbing for grouping in spec.layout.absorbed))
    return idle_row_rules(rows, groupings, next((s.layout for s in absorbing if not s.family.is_linear), None))


def comparable(specs: Sequence[ModelSpec]) -> list[ModelSpec]:
    """REML's likelihood is that of residuals, so it compares only mixed models with the same fixed terms."""
    fixed = {(frozenset(s.layout.columns), s.layout.intercept, s.reml and bool(s.layout.random)) for s in specs}
    return [replace(spec, reml=False) if len(fixed) > 1 else spec for spec in specs]
