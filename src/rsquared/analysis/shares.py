"""What is each variable worth?"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rsquared.analysis.study import Study
from rsquared.analysis.validation.planning import plan_for
from rsquared.analysis.validation.validating import validate
from rsquared.core import shapley
from rsquared.core.batch import Array, Mask
from rsquared.core.measures import ratio
from rsquared.core.subsets.terms import Terms
from rsquared.engine.choosing.bootstrap import bootstrap_bins
from rsquared.engine.choosing.candidates import Candidates
from rsquared.engine.passes.progress import progress
from rsquared.errors import DataError, FormulaError, LimitError, OptionError
from rsquared.models.base import Model
from rsquared.models.glm_faults import common_theta_note
from rsquared.models.spec import ModelSpec
from rsquared.models.term_gains import TermGains, gains_of
from rsquared.results.record import Note, Records
from rsquared.results.shares import Share, Shares
from rsquared.wording import counted, listed, quoted

Together = Mapping[str, str | Sequence[str]] | Sequence[str | Sequence[str]] | str

_MOST_BOOTSTRAP_COLUMNS = 200
_FEW_BINS = 20
_NOTHING = 1e-16  # a share of the variance that is only rounding


@dataclass(frozen=True)
class _TermGroups:
    """The terms, or groups of terms, among which R² is shared."""

    names: list[str]
    members: list[list[str]]
    terms: Terms


def share_out(study: Study, spec: ModelSpec, together: Together, samples: int) -> Shares:
    candidates = Candidates(study.layouts[0])
    groups, seed = _term_groups(candidates, together), study.settings.seed
    planner, plan = plan_for(study, [spec], spec.layout)
    model = replace(spec, layout=candidates.layout).fit(study.rows, plan, seed)
    _check_model(model, samples)
    gains = gains_of(model, groups.terms)
    validation = validate(planner, plan, model)

    terms = groups.terms
    shares, errors = _shares(gains, seed)
    bounds: Sequence[Sequence[float | None]] = [(None, None)] * len(terms)
    notes, resampled = [*study.notes(), *_notes(model, gains, errors)], None
    if samples:
        used = validation.losses.plan if validation.losses else None
        bins, resampled = bootstrap_bins(study.rows, used, study.settings.group, seed)
        bounds = np.quantile(gains.resampled(bins, shares, samples, seed), [0.025, 0.975], axis=0).T.tolist()
        if bins.folds < _FEW_BINS:
            notes.append(Note("few_units", f"With only {bins.folds} {resampled}, the intervals are too narrow."))
    notes += validation.notes()
    rows = [_share(gains, groups, t, shares, errors[t], bounds[t]) for t in range(len(terms))]
    if model.family.is_linear and any(math.isnan(row.partial_r) for row in rows):
        notes.append(Note("undefined", "A partial correlation is undefined where the others fit perfectly."))
    return Shares(
        formula=candidates.layout.formula.text,
        response=candidates.layout.response_name,
        family=model.family.name,
        link=model.family.link.name,
        **study.figures(),
        r2=model.r2,
        adj_r2=model.adj_r2,
        pseudo_r2=None if model.family.is_linear else model.details(None)["pseudo_r2"],
        **validation.figures(),
        exact=gains.can_be_exact,
        bootstrap=samples,
        resampled=resampled,
        terms=Records(rows),
        notes=notes,
    )


def _term_groups(candidates: Candidates, together: Together) -> _TermGroups:
    groups = _named_groups(candidates, together)
    times = sum((members for _, members in groups), np.zeros(len(candidates.names), dtype=int))
    if times.max() > 1:
        raise OptionError(f"`--together` puts {quoted(candidates.names[times.argmax()])} in two groups.")
    groups += [("", alone) for alone in np.eye(len(times), dtype=bool)[times == 0]]
    groups = sorted((group for group in groups if group[1].any()), key=lambda group: group[1].argmax())
    names = [label or " + ".join(candidates.named(members)) for label, members in groups]
    membership: Mask = np.array([members for _, members in groups])
    terms = candidates.terms.joined(membership)
    if terms.needs.diagonal().any():
        circle = listed(quoted(name) for name, own in zip(names, terms.needs.diagonal(), strict=True) if own)
        raise OptionError(f"{circle} each hold an interaction of another's terms. Make them one group.")
    return _TermGroups(names, [candidates.named(members) for members in membership], terms)


def _named_groups(candidates: Candidates, together: Together) -> list[tuple[str, Mask]]:
    if isinstance(together, Mapping):
        return [(str(label), candidates.find(texts)) for label, texts in together.items()]
    listing: Sequence[Any] = together if isinstance(together, list | tuple) else [together]
    groups = [candidates.find(texts) for texts in listing]
    # A plain list of terms is one group, not many groups of one.
    if groups and all(group.sum() == 1 for group in groups):
        groups = [np.any(groups, axis=0)]
    return [("", group) for group in groups]


def _check_model(model: Model, samples: int) -> None:
    layout = model.layout
    if samples and len(layout.columns) > _MOST_BOOTSTRAP_COLUMNS:
        columns = f"{len(layout.columns):,} columns"
        raise LimitError(f"The terms make {columns}; with `--bootstrap` the limit is {_MOST_BOOTSTRAP_COLUMNS}.")
    if not model.response.squares:
        raise DataError(f"{layout.response_name} is constant, so there is no R² to share out.")
    if layout.offset is not None and model.family.is_linear:
        raise FormulaError("An offset has no share of R². Subtract it from the response, as in I(y - a) ~ x.")
    if not model.has_intercept:
        raise FormulaError('Shares of R² start from the mean, so they need an intercept. Drop "0 +" or "- 1".')


def _shares(gains: TermGains, seed: int) -> tuple[Array, Array]:
    """Return the shares and their margins of error."""
    if gains.can_be_exact:
        return gains.exact_shares(), np.zeros(len(gains.terms))
    with progress("Sampling orders", 1) as report:
        for estimate in shapley.sampled_shares(gains.in_orders, gains.terms, seed, gains.work_of_a_pair):
            report(estimate.done)
    return estimate.shares, estimate.margins


def _share(
    gains: TermGains, groups: _TermGroups, term: int, shares: Array, error: float, bounds: Sequence[float | None]
) -> Share:
    terms = groups.terms
    # First means straight after what it needs, and last means just before what needs it.
    others = ~terms.needs[:, term] & (np.arange(len(terms)) != term)
    alone, _, _ = gains.after(term, terms.needs[term])
    unique, left, sign = gains.after(term, others)
    unique = unique if unique > _NOTHING else 0.0
    sign = sign if math.isnan(sign) or (terms.widths[term] == 1 and unique) else 1.0
    return Share(
        term=groups.names[term],
        members=groups.members[term],
        share=float(shares[term]),
        fraction=ratio(float(shares[term]), float(shares.sum())),
        alone=alone,
        unique=unique,
        partial_r=sign * math.sqrt(unique / left) if left > _NOTHING else math.nan,
        part_r=sign * math.sqrt(unique),
        error=float(error),
        low=bounds[0],
        high=bounds[1],
    )


def _notes(model: Model, gains: TermGains, errors: Array) -> Iterator[Note]:
    if not gains.can_be_exact:
        size = f"{counted(len(errors), 'term')} of {counted(len(gains.terms.columns), 'column')}"
        yield Note(
            "sampled",
            f"{size} are too many to try every order, so orders were sampled. "
            f"Each share is within {errors.max():.1g} of the exact one, with 95% confidence.",
        )
    if gains.terms.needs.any():
        yield Note(
            "interactions",
            "An interaction counts only after its main effects: alone, it is what it adds to them, "
            "and their unique parts leave it out.",
        )
    if model.family.has_shape:
        yield common_theta_note(model.family)
    if model.df_residual <= 0:
        yield Note("saturated", "With as many columns as rows, R² is 1 whatever the data, and the shares mean little.")
