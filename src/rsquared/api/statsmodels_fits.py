"""A fitted statsmodels model, as the rows and options with which to fit it again."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rsquared.analysis.study import Study
from rsquared.api.opening import open_table
from rsquared.core.families import FAMILIES, LINKS
from rsquared.design.syntax import spelled
from rsquared.errors import DataError, OptionError
from rsquared.models.spec import ModelSpec
from rsquared.options.table import ErrorOptions, ModelOptions
from rsquared.results.record import Note
from rsquared.sources.memory import Frame, MemorySource
from rsquared.sources.options import DEFAULTS
from rsquared.wording import listed

_MODELS = {
    "OLS": ("gaussian", "identity"),
    "WLS": ("gaussian", "identity"),
    "Logit": ("binomial", "logit"),
    "Probit": ("binomial", "probit"),
    "Poisson": ("poisson", "log"),
}
_OFFSET = "(offset)"
_OWN_ERRORS = {"nonrobust": "classical", "fixed scale": "classical", "HC3": "hc3"}


def open_fitted(fitted: Any, options: Mapping[str, Any]) -> tuple[Study, ModelSpec, list[Note]]:
    model: Any = getattr(fitted, "model", None)
    if not type(model).__module__.startswith("statsmodels.") or not hasattr(fitted, "params"):
        raise OptionError(
            'Pass a formula and a table, as in fit("y ~ x", table), the arrays X and y, or a fitted statsmodels '
            "model. For a scikit-learn estimator, use validate."
        )
    method = _method(model)
    if ModelOptions.among(options) != ModelOptions() or any(options.get(n) is not None for n in ("weights", "test")):
        raise OptionError("A fitted model settles its own family, penalty, weights and columns, and takes no test.")
    if _is_restricted(fitted):
        raise OptionError('That fit is penalised or constrained. Fit it here instead, as in penalty="lasso".')
    if model.exog is None or np.ndim(model.endog) != 1:
        raise OptionError("That model has had its data removed, or has several responses. Pass the data instead.")
    if len(set(map(str, model.exog_names))) < len(model.exog_names):
        raise OptionError("Two of that model's columns have the same name. Give each its own.")
    response, columns = _response_name(model), dict(zip(model.exog_names, model.exog.T, strict=True))
    constant = next((name for name, column in columns.items() if (column == 1).all()), None)
    terms = (["0"] if constant is None else []) + [spelled(str(name)) for name in columns if name != constant]
    if offsets := [v for v in (getattr(model, name, None) for name in ("offset", "exposure")) if v is not None]:
        columns[_OFFSET] = sum(offsets) + np.zeros(len(model.endog))  # statsmodels keeps the exposure's logarithm
        terms.append(f"offset({spelled(_OFFSET)})")
    table = _as_numbers({str(name): column for name, column in columns.items()} | {response: model.endog})
    options, notes = _with_errors(fitted, {name: _on_its_rows(model, name, value) for name, value in options.items()})
    source, settings, mapper = open_table(table, {**options, "weights": _weights(model, method)})
    settings = replace(settings, by_position=isinstance(model.data.orig_exog, np.ndarray | list))
    study = Study([f"{spelled(response)} ~ {' + '.join(terms) or 1}"], source, settings, mapper)
    if (scale := _given_scale(fitted)) and options.get("classical"):
        notes.append(Note("given_scale", f"Standard errors and tests take that fit's scale, {scale:.4g}, as known."))
    return study, replace(ModelSpec.of(study.layouts[0], method), scale=scale), notes


def _as_numbers(columns: dict[str, Any]) -> MemorySource:
    """Hold the columns as one matrix, so that no heading or value makes a date or a gap of them."""
    matrix = np.array(list(columns.values()), dtype=float).T
    places = {name: place for place, name in enumerate(columns)}
    return MemorySource(Frame(dict(zip(columns, matrix.T, strict=True)), {}, matrix, places), DEFAULTS)


def _on_its_rows(model: Any, option: str, value: Any) -> Any:
    """Match a pandas Series to the model's rows by its index, since statsmodels may have dropped some."""
    labels = model.data.row_labels
    if option == "cluster" and isinstance(value, list | tuple):
        return [_on_its_rows(model, option, each) for each in value]
    if option not in ("folds", "group", "time", "cluster") or labels is None or not hasattr(value, "iloc"):
        return value
    if value.index.equals(labels):
        return value
    if not (value.index.is_unique and labels.is_unique and labels.isin(value.index).all()):
        raise DataError(
            f"The index of `--{option}` does not hold each of that model's rows once. Align it with .reindex(), "
            "or pair rows by position with .to_numpy()."
        )
    return value.loc[labels]


def _with_errors(fitted: Any, options: dict[str, Any]) -> tuple[dict[str, Any], list[Note]]:
    """Keep the fit's own kind of standard error, unless the options ask for another."""
    theirs = getattr(fitted, "cov_type", "nonrobust")
    declared = ErrorOptions.among(options).given or any(options.get(name) is not None for name in ("group", "time"))
    if theirs in _OWN_ERRORS and not declared:
        options = {**options, _OWN_ERRORS[theirs]: True}
    if theirs == "nonrobust" or options.get(_OWN_ERRORS.get(theirs, "")):
        return options, []
    message = f"These are not that fit's {theirs} standard errors, so the p-values differ too."
    return options, [Note("other_errors", message)]


def _given_scale(fitted: Any) -> float | None:
    """Return the dispersion that the fit's errors use, if it is not the one that its family gives by default."""
    if getattr(fitted, "cov_type", "") == "fixed scale":
        return float(np.trace(fitted.cov_params()) / np.trace(fitted.normalized_cov_params))
    if type(fitted.model).__name__ != "GLM":
        return None
    is_fixed = type(fitted.model.family).__name__ in ("Binomial", "Poisson", "NegativeBinomial")
    usual = 1.0 if is_fixed else fitted.pearson_chi2 / (fitted.df_resid or np.nan)
    return float(fitted.scale) if abs(fitted.scale - usual) > 1e-9 * usual else None


def _is_restricted(fitted: Any) -> bool:
    if "Regularized" in type(fitted).__name__ or "L1" in type(fitted).__name__ or hasattr(fitted, "constraints"):
        return True
    # A penalised fit that was then refitted looks like any other, but for the columns that it left out.
    left_out = np.asarray(fitted.params) == 0
    return bool(left_out.any() and not (np.asarray(fitted.bse)[left_out] > 0).all())


def _method(model: Any) -> ModelOptions:
    name = type(model).__name__
    if name == "GLM":
        family, link = (type(each).__name__.lower() for each in (model.family, model.family.link))
        if family not in FAMILIES or LINKS.get(link) not in FAMILIES[family].links:
            known = listed(f"{name} ({link.name})" for name, each in FAMILIES.items() for link in each.links)
            raise OptionError(f"A {family} GLM with the {link} link is not supported. The choices are {known}.")
        return ModelOptions(family, link)
    if name not in _MODELS:
        raise OptionError(
            f"statsmodels' {name} is not supported. Pass a fitted OLS, WLS, GLM, Logit, Probit or Poisson."
        )
    return ModelOptions(*_MODELS[name])


def _response_name(model: Any) -> str:
    name = str(model.endog_names[0] if isinstance(model.endog_names, list) else model.endog_names)
    return f"({name})" if name in model.exog_names else name


def _weights(model: Any, method: ModelOptions) -> Any:
    weights = np.ones(len(model.endog))
    if method.family == "gaussian" and np.any(getattr(model, "freq_weights", 1) != 1):
        raise OptionError("freq_weights would change the count of rows. Repeat the rows, or use var_weights.")
    for name in ("freq_weights", "var_weights", "n_trials") if type(model).__name__ == "GLM" else ("weights",):
        weights = weights * getattr(model, name, 1)
    return None if (weights == 1).all() else weights
