"""Which variables should stay?"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from rsquared.analysis.study import Study
from rsquared.analysis.validation.planning import Planner, successes_among
from rsquared.analysis.validation.scoring import PairedLosses, score
from rsquared.analysis.validation.validating import Validation, validate
from rsquared.core import measures
from rsquared.core.batch import Mask
from rsquared.core.solve import solve
from rsquared.engine.choosing.candidates import Candidates
from rsquared.engine.choosing.searches import SelectionRules
from rsquared.engine.plans import LeaveOneOut, Plan, TestSet
from rsquared.errors import DataError, OptionError
from rsquared.models.glm_selection import ClassSelection, GlmSelection
from rsquared.models.selection import Selection
from rsquared.models.spec import ModelSpec
from rsquared.options.table import SelectOptions
from rsquared.results.heldout import HeldOut
from rsquared.results.record import Note, Records
from rsquared.results.select import CandidateTerm, Select, Subset
from rsquared.wording import counted


def select_terms(study: Study, spec: ModelSpec, options: SelectOptions) -> Select:
    candidates = Candidates(study.layouts[0])
    planner = Planner(study, False, successes_among(study, [spec], spec.layout))
    plan = planner.plan()
    folds = planner.plan_without_test() if isinstance(plan, TestSet) else plan
    if folds is not None:
        folds.summarise()
    rules = _rules(study, candidates, options, plan is not None)
    kind = Selection if spec.is_least_squares else ClassSelection if spec.family.has_classes else GlmSelection
    selection = kind(study.rows, spec, candidates, rules, folds)
    if plan and selection.interrupted:
        return _result(study, Validation(selection, score(plan, selection)))
    return _result(study, validate(planner, plan, selection, choosing=True))


def _rules(study: Study, candidates: Candidates, options: SelectOptions, validated: bool) -> SelectionRules:
    kept = candidates.find(options.keep or ())
    kept |= candidates.terms.needs[kept].any(axis=0)
    whole = candidates.summary(study.rows.summary)
    if not study.rows.summary.squares(candidates.layout.response):
        raise DataError(f"{candidates.layout.response_name} is constant, so there is nothing to explain.")
    if options.max_size is not None and options.max_size < kept.sum():
        raise OptionError(f"`--max-size` is {options.max_size}, but `--keep` holds {counted(kept.sum(), 'term')}.")
    room = whole.count - 2 - len(candidates.terms.columns_of(kept))
    if room < (0 if kept.any() else 1):
        raise DataError(f"There are too few rows, {whole.count:,}, to fit {'`--keep`' if kept.any() else 'a term'}.")
    saturated = solve(whole, candidates.layout.intercept).rank >= whole.count
    if options.criterion == "cp" and saturated:
        raise OptionError("Cp needs more rows than the candidates have columns. Choose another `--criterion`.")
    if options.criterion == "heldout" and not validated:
        raise OptionError("`--criterion heldout` needs validation. Drop `--cv none`, or choose another criterion.")
    fallback = "ebic" if saturated else "bic"
    most = min((options.max_size or len(kept)) - kept.sum(), (~kept).sum(), room)
    criterion = options.criterion or ("heldout" if validated else fallback)
    return SelectionRules(options.search, criterion, fallback, kept, int(most), options.budget * 1e9)


def _result(study: Study, validation: Validation) -> Select:
    selection = validation.model
    assert isinstance(selection, Selection)
    candidates, rules = selection.candidates, selection.rules
    subsets = _subsets(selection)
    chosen = subsets[selection.choice]
    # Wide factors can use up the rows before the number of terms does.
    by_size = [subset for subset in subsets[: rules.most + 1] if subset.size and subset.rank < study.rows.count]
    by_fold = list(selection.chosen_by_fold.values())
    frequencies = np.mean(by_fold, axis=0).tolist() if by_fold else [None] * len(candidates.names)
    notes = [*study.notes(), *_search_notes(selection, by_size), *_choice_notes(selection, chosen, by_size)]
    figures = validation.figures()
    if validation.losses:
        figures["heldout"] = _held_out(selection, validation.losses)
    return Select(
        response=candidates.layout.response_name,
        family=selection.family.name,
        link=selection.family.link.name,
        **study.figures(),
        search=rules.method,
        criterion=rules.criterion,
        exact=rules.method == "exact" and selection.found.finished,
        keep=candidates.named(rules.kept),
        chosen=chosen.terms,
        formula=_formula(selection, selection.chosen),
        r2=chosen.r2,
        adj_r2=chosen.adj_r2,
        deviance_r2=chosen.deviance_r2,
        **figures,
        **_with_all_terms(validation, selection),
        repeats=len(selection.repeats) if selection.plan else 0,
        _allows_for_series=selection.chance_gain > 0,
        by_size=Records(by_size),
        candidates=Records(
            CandidateTerm(term=name, chosen=name in chosen.terms, frequency=frequency)
            for name, frequency in zip(candidates.names, frequencies, strict=True)
        ),
        notes=[*notes, *validation.notes()],
    )


def _with_all_terms(validation: Validation, selection: Selection) -> dict[str, Any]:
    """Return the held-out figures of the model with every term, unless that fits every row."""
    if validation.losses is None or selection.rules.fallback == "ebic":
        return {}
    if not isinstance(plan := validation.losses.plan, TestSet):
        return {f"{name}_all": figures[-1] for name, figures in selection.heldout_by_subset().items()}
    own = _own_figures(selection, np.ones_like(selection.chosen), plan)
    return {"heldout_r2_all": own.r2, "heldout_deviance_r2_all": own.deviance_r2} if own else {}


def _own_figures(selection: Selection, members: Mask, plan: Plan) -> HeldOut | None:
    """Return the held-out figures of some terms as if no search had found them, or None if they have no finite fit."""
    model = selection.model_of(members, plan)
    try:
        return score(
            LeaveOneOut(plan.rows) if model.leaves_one_out and plan.method in ("kfold", "loo") else plan, model
        ).heldout
    except DataError:
        return None


def _held_out(selection: Selection, losses: PairedLosses) -> HeldOut:
    """Folds that choose other terms can do worse than the formula will, so the interval holds the formula's own too."""
    heldout, alike = (
        losses.heldout,
        all((terms == selection.chosen).all() for terms in selection.chosen_by_fold.values()),
    )
    if alike or (own := _own_figures(selection, selection.chosen, losses.plan)) is None:
        return heldout
    ends = {"low": min, "high": max} | ({} if own.deviance_r2 is None else {"deviance_low": min, "deviance_high": max})
    return replace(heldout, **{name: end(getattr(heldout, name), getattr(own, name)) for name, end in ends.items()})


def _subsets(selection: Selection) -> list[Subset]:
    fits, family, n = selection.found.fits, selection.family, selection.n
    heldout = {} if selection.plan is None else selection.heldout_by_subset()
    subsets = []
    for place, (deviance, rank) in enumerate(zip(fits.rss.tolist(), fits.parameters.tolist(), strict=True)):
        terms, figures = selection.candidates.named(fits.members[place]), selection.figures_of(place)
        r2 = measures.r_squared(figures["rss"], selection.response.squares)
        subsets.append(
            Subset(
                size=len(terms),
                terms=terms,
                rank=rank,
                rss=figures["rss"],
                r2=r2,
                adj_r2=measures.adjusted(r2, n, int(fits.ranks[place])),
                deviance=deviance,
                deviance_r2=math.nan if family.is_linear else measures.r_squared(deviance, selection.null_deviance),
                cp=float(fits.cp[place]),
                aic=measures.aic(figures["loglik"], rank + family.own_parameters),
                bic=measures.bic(figures["loglik"], rank + family.own_parameters, n),
                **{name: values[place] for name, values in heldout.items()},
                exact=place < selection.found.proven,
            )
        )
    return subsets


def _formula(selection: Selection, members: Mask) -> str:
    formula = selection.layout.formula
    parts = [*selection.candidates.named(members), *(offset.text for offset in formula.offsets)]
    parts = (parts or ["1"]) if selection.intercept else ["0", *parts]
    return f"{formula.response.text} ~ {' + '.join(parts)}"


def _search_notes(selection: Selection, by_size: list[Subset]) -> Iterator[Note]:
    rules = selection.rules
    if rules.method == "backward" and rules.fallback == "ebic":
        yield Note(
            "arbitrary_start",
            "The candidates together fit every row, so backward search first drops the last of them unseen. "
            "Use `--search forward` or exact.",
        )
    if rules.method != "exact":
        return
    cause = "was interrupted" if selection.interrupted else f"used up its budget of {rules.budget / 1e9:g}"
    if not selection.found.finished:
        proven = max((subset.size for subset in by_size if subset.exact), default=0)
        rest = f"Sizes up to {proven} are exact; the rest" if proven else "The subsets"
        yield Note(
            "search_stopped", f"The search {cause}. {rest} are the best found. Lower `--max-size`, or raise `--budget`."
        )
    elif not selection.folds_finished:
        yield Note(
            "fold_searches_stopped",
            f"The search inside the folds {cause}, so held-out figures are those of a less thorough search.",
        )


def _choice_notes(selection: Selection, chosen: Subset, by_size: list[Subset]) -> Iterator[Note]:
    rules = selection.rules
    if chosen.terms and all(chosen.terms != subset.terms for subset in by_size):
        yield Note(
            "fewer_columns",
            f"The chosen terms are not the best {chosen.size} by their fit, which cost more coefficients.",
        )
    if rules.fallback == "ebic" and rules.criterion in ("adj_r2", "aic", "bic"):
        yield Note(
            "overfitting_criterion",
            "With as many candidate columns as rows, this criterion keeps far too many. Drop `--criterion`.",
        )
    yield from selection.report_notes()
    if any(subset.rss == 0 for subset in by_size):
        yield Note("undefined", "AIC, BIC and Cp are undefined where the fit is perfect.")
    elif math.isnan(chosen.cp):
        yield Note("undefined", "Cp is undefined: all the candidates together fit every row.")
