"""The `rsquared` command and its subcommands. Each passes its words to the public call of the same name."""

import re
from typing import Any

import click

import rsquared as rs
from rsquared.cli.question import question
from rsquared.cli.usage import CommandGroup, TakesChanges
from rsquared.errors import OptionError
from rsquared.results.record import Result
from rsquared.saving import replacing
from rsquared.wording import quoted

_data = click.argument("data", type=click.Path(readable=False, allow_dash=True))
_formula = click.argument("formula")
_explain = click.option("--explain", is_flag=True, help="List the figures that other tools call R².")


@click.group(cls=CommandGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(rs.__version__, prog_name="rsquared")
def main() -> None:
    """How good is this regression, really?

    DATA is a file, a quoted glob, - for standard input, or a bundled set: example:auto, example:hitters,
    example:default, example:penguins, example:schools or example:funds.

    \b
    Example:
      rsquared fit example:hitters "Salary ~ ."
    """


@main.command(short_help="How good is this model?")
@_data
@_formula
@click.option("--details", is_flag=True, help="Also show Type II tests, betas, VIF, ANOVA and pseudo-R².")
@click.option("--rows", type=click.Path(), metavar="FILE", help="Write per-row values to .csv or .parquet.")
@click.option("--effects", type=click.Path(), metavar="FILE", help="Write each group's effects to .csv or .parquet.")
@_explain
@question
def fit(rows: str | None, effects: str | None, **options: Any) -> Result:
    """Fit FORMULA to DATA, and give its training, adjusted and held-out R².

    DATA is a file, a quoted glob, - for standard input, or one of example:auto, example:hitters,
    example:default and example:penguins. FORMULA is R's notation; a column's name alone stands for "name ~ .".

    \b
    Examples:
      rsquared fit example:hitters "Salary ~ ."
      rsquared fit example:auto "mpg ~ poly(horsepower, 2)" --group year
      rsquared fit example:default "default ~ balance + student"
      rsquared fit example:hitters "Salary ~ ." --penalty lasso
      rsquared fit example:auto "mpg ~ s(horsepower) + s(weight)"
      rsquared fit example:schools "score ~ hours | school"
      rsquared fit example:schools "score ~ hours + (hours | school)"
    """
    result = rs.fit(**options)
    if rows:
        result.save_rows(rows)
    if effects:
        result.save_effects(effects)
    return result


@main.command(short_help="Is this figure good, and what would raise it?")
@_data
@_formula
@question
def improve(**options: Any) -> Result:
    """Search for a formula that predicts better than FORMULA, and set both beside a flexible model.

    It tries a logarithm or root of the response, curves, bends, factors, interactions, the table's other
    columns, and dropping terms. Held-out R² repeats the whole search without each fold.

    \b
    Examples:
      rsquared improve example:auto "mpg ~ horsepower + weight"
      rsquared improve example:hitters "Salary ~ ." --no-ceiling
    """
    return rs.improve(**options)


@main.command(short_help="How good are these predictions?")
@_data
@click.option(
    "--actual", required=True, multiple=True, metavar="COLUMN", help="What happened. Repeat it for several outputs."
)
@click.option(
    "--predicted",
    required=True,
    multiple=True,
    metavar="COLUMN",
    help="Repeat it to compare several, or to give one for each output.",
)
@_explain
@question
def score(**options: Any) -> Result:
    """Score predictions from any model: R² with an interval, RMSE, MAE and bias.

    \b
    Example, which tries runs scored as a guess at runs batted in:
      rsquared score example:hitters --actual RBI --predicted Runs --by League
    """
    return rs.score(**options)


@main.command(short_help="What do these sums give?")
@click.option("--rss", type=float, help="The residual sum of squares.")
@click.option("--tss", type=float, help="The total sum of squares, about the mean.")
@click.option("--r2", type=float, help="R² itself, on the scale 0 to 1.")
@click.option("--actual", metavar="LIST", help="The actual values, as 5,6,7,8.")
@click.option("--predicted", metavar="LIST", help="The predictions, in the same order.")
@click.option("--n", type=int, help="How many rows.")
@click.option("--p", type=int, help="How many predictors, not counting the intercept.")
@click.option("--steps", is_flag=True, help="Show the arithmetic.")
@question
def calc(**options: Any) -> Result:
    """Work out R², adjusted R² and F from sums, from R², or from short lists.

    \b
    Examples:
      rsquared calc --rss 0.39 --tss 5 --n 4 --p 1
      rsquared calc --r2 0.7 --n 36 --p 1
      rsquared calc --actual 5,6,7,8 --predicted 4.5,6.3,7.2,7.9 --steps
    """
    return rs.calc(**options)


@main.command(cls=TakesChanges, short_help="Is the bigger model better?")
@_data
@click.argument("formulas", nargs=-1, required=True, metavar="FORMULA...")
@question
def compare(**options: Any) -> Result:
    """Judge several models on the same rows and folds, and recommend one.

    A FORMULA that starts with + or - changes the one before it. Options after a comma, as in
    "y ~ x, penalty=lasso", are for that model; alone, they apply to the formula before.

    \b
    Examples:
      rsquared compare example:auto "mpg ~ weight" "+ year" "+ acceleration"
      rsquared compare example:auto mpg --degrees horsepower:1-10
      rsquared compare example:hitters "Salary ~ Hits + CRBI" --noise 10
      rsquared compare example:hitters "Salary ~ ." penalty=ridge penalty=lasso
    """
    return rs.compare(**options)


@main.command(short_help="Which variables should stay?")
@_data
@_formula
@question
def select(**options: Any) -> Result:
    """Find the best subset of FORMULA's terms of every size, and choose one.

    Held-out R² repeats the search and the choice without each fold. Ctrl-C ends a long search and
    reports the best subsets so far.

    \b
    Examples:
      rsquared select example:hitters "Salary ~ ."
      rsquared select example:hitters Salary --keep Years --max-size 5
    """
    return rs.select(**options)


@main.command(short_help="What is each variable worth?")
@_data
@_formula
@question
def shares(together: tuple[str, ...] = (), **options: Any) -> Result:
    """Share out the R² of FORMULA, or its deviance R² for a GLM, among its terms.

    A term's share is its gain in R², averaged over every order in which the terms could enter.

    \b
    Examples:
      rsquared shares example:auto "mpg ~ weight + year" --bootstrap 1000
      rsquared shares example:auto mpg --together "size=weight + displacement"
    """
    groups = dict(map(_labelled, together))
    if len(groups) < len(together):
        raise OptionError("`--together` gives two groups the same name.")
    return rs.shares(together=groups, **options)


def _labelled(text: str) -> tuple[str, str]:
    named = re.fullmatch(r"([^=(`]+)=(.*)", text)  # an "=" inside a call or a name is not a label's
    return (named[1].strip(), named[2]) if named else (text, text)


@main.command()
@click.argument("prices", nargs=-1, required=True)
@click.option(
    "--index",
    metavar="SERIES",
    multiple=True,
    help='The benchmark, or a blend: "A=60,B=40". Repeat it to find the best fit.',
)
@click.option("--rolling-out", metavar="FILE.csv", help="Write the series of --window; --out has the summary.")
@question
def track(prices: tuple[str, ...], rolling_out: str | None, **options: Any) -> Result:
    """Does this fund follow its index?

    PRICES are files of dated prices or returns, as downloaded, or a folder of them; nothing is fetched.
    A SERIES is a file, a name in the files given, or FILE:NAME; several take commas.

    \b
    Example:
      rsquared track example:funds --index Market
      rsquared track example:funds --index Market --frequency monthly --min-r2 70
      rsquared track example:funds --only Gold --window 14
    """
    if rolling_out and not (options.get("window") and rolling_out.lower().endswith(".csv")):
        raise OptionError(f"--rolling-out needs --window and a name that ends in .csv, not {quoted(rolling_out)}.")
    result = rs.track(prices, **options)
    if rolling_out:
        table = result.rolling_table()
        with replacing(rolling_out, result._inputs) as draft:
            table.write_csv(draft)
    return result


@main.command()
@click.argument("data", nargs=-1, required=True)
@question
def inspect(data: tuple[str, ...], **reading: Any) -> Result:
    """How was this file understood?

    Shows the rows, each column's type, gaps and range, and what the reader decided. DATA is a file, a glob,
    a folder, - for standard input, or a bundled example.

    \b
    Example:
      rsquared inspect example:penguins
    """
    return rs.inspect(list(data), **reading)


@main.command(short_help="All of it, on a page in your browser.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="The default is any free port.")
@click.option("--no-browser", is_flag=True, help="Only print the link.")
def serve(port: int, no_browser: bool) -> None:
    """Open a page on which to drop a file, tick predictors and read the answer.

    Only this computer can reach the page, and only by the link that is printed. Ctrl-C stops it, and deletes
    its copies of your files.

    \b
    Example:
      rsquared serve --port 8000
    """
    from rsquared.web import server

    server.serve(port, open_browser=not no_browser)
