"""`validate`: and a model from another library?"""

from collections.abc import Iterable
from typing import Any

from rsquared.analysis.study import Study
from rsquared.analysis.validate import validate_estimator
from rsquared.api.opening import open_table, response_name
from rsquared.core.names import find_name
from rsquared.design.syntax import spelled
from rsquared.engine.codes import Codes
from rsquared.errors import DataError, OptionError
from rsquared.models.estimator import Estimator
from rsquared.results.validate import Validated
from rsquared.saving import records_inputs


@records_inputs
def validate(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = "auto",
    folds: Any = None,
    group: Any = None,
    time: Any = None,
    test: tuple[Any, Any] | None = None,
    weights: Any = None,
    seed: int = 0,
    n_jobs: int | None = None,
) -> Validated:
    """Training and pooled held-out R², with its interval, for a scikit-learn estimator or pipeline.

    A fresh clone is fitted in each of 10 folds, and gets `X` as you gave it. `cv` is a number of folds, "loo" or a
    scikit-learn splitter; the other options are those of `fit`, each as values or as a column of `X`, which the
    estimator then does not get. A classifier of two classes is scored on its probabilities.
    Rows with no `y` are dropped, with a note; splits given as indices still count every row of `X`.

    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> result = validate(LinearRegression(), *load_diabetes(return_X_y=True), cv="loo")
    >>> round(result.r2, 3), round(result.heldout.r2, 3)
    (0.518, 0.496)
    """
    splitter = cv if not isinstance(cv, str) and (isinstance(cv, Iterable) or hasattr(cv, "split")) else None
    if test is not None and not (isinstance(test, tuple | list) and len(test) == 2):
        raise OptionError("Pass test=(X_test, y_test).")
    roles = {"folds": folds, "group": group, "time": time, "weights": weights}
    columns = list(getattr(X, "columns", ()))
    named = {role: find_name(value, columns) for role, value in roles.items() if isinstance(value, str)}
    options = roles | {role: X[name] for role, name in named.items()}
    pairs = [(X, y), test, *((X, value) for value in options.values() if value is not None)]
    for inputs, values in filter(None, pairs):
        _check_paired(inputs, values)
    if named:  # as "." does, keep them from the model
        predictors = [name for name in columns if name not in named.values()]
        X, test = X[predictors], test and (test[0][predictors], test[1])
    options |= {"cv": cv if splitter is None else "auto", "seed": seed, "test": test and (None, test[1])}
    name = response_name(None, y)
    study = Study([f"{spelled(name)} ~ 1"], *open_table(None, options, {name: y}))
    groups = Codes.learn(study.rows.scan, study.settings.group) if study.settings.group else None
    model = Estimator(study.rows, study.layouts[0], estimator, n_jobs, (X, test and test[0]), groups)
    return validate_estimator(study, model, splitter)


def _check_paired(inputs: Any, values: Any) -> None:
    rows = inputs.shape[0] if hasattr(inputs, "shape") else len(inputs)
    if rows != len(values):
        raise DataError(f"X has {rows:,} rows, but y or an option has {len(values):,} values.")
    if hasattr(inputs, "iloc") and hasattr(values, "iloc") and not inputs.index.equals(values.index):
        raise DataError("The indexes of X and a series differ, so their rows may not match. Align them first.")
