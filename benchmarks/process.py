"""The command as a whole process, from start-up to the last line of output."""

import compileall
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import polars as pl

import rsquared
from benchmarks.inputs import frame_of, regression, untuned
from benchmarks.race import Race

COMMAND = Path(sys.executable).with_name("rsquared")

PYTHON_PEER = """
import sys, pandas, statsmodels.formula.api as smf
data = {read}
fit = smf.ols("y ~ " + " + ".join(data.columns[:-1]), data).fit()
print(1 - (fit.get_influence().resid_press ** 2).sum() / fit.centered_tss)
"""
R_PEER = """
data <- data.table::fread(commandArgs(TRUE)[1]); fit <- lm(y ~ ., data)
cat(format(1 - sum((resid(fit) / (1 - hatvalues(fit)))^2) / sum((data$y - mean(data$y))^2), digits = 15))
"""


def output_of(*command):
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def peak_mib(*command):
    """Measured from a small parent, because a child's peak starts from its parent's size."""
    script = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    return int(output_of(sys.executable, "-c", script, *command)) / (2**20 if sys.platform == "darwin" else 2**10)


def ours(path):
    return json.loads(output_of(COMMAND, "fit", path, "y ~ .", "--json"))["heldout"]["predicted_r2"]


def against_python(work, path, read, target=None):
    script = PYTHON_PEER.format(read=read)
    peer = "a pandas and statsmodels script"
    return Race(work, peer, target, lambda: ours(path), lambda: float(output_of(sys.executable, "-c", script, path)))


def races():
    import pandas
    import scipy
    import statsmodels

    for package in (rsquared, pandas, scipy, statsmodels):
        compileall.compile_dir(os.path.dirname(package.__file__), quiet=2)
    with tempfile.TemporaryDirectory() as folder:
        small, large, quoted, workbook = (Path(folder, name) for name in ("a.csv", "b.csv", "c.csv", "d.xlsx"))
        frame_of(*regression(200, 5)).write_csv(small)
        yield against_python("`rsquared fit`, 200-row CSV", small, "pandas.read_csv(sys.argv[1])", 3)

        table = frame_of(*regression(10**6, 20))
        table.write_csv(large, float_precision=6)
        r_command = ("Rscript", "-e", R_PEER, large)
        memory = peak_mib(COMMAND, "fit", large, "y ~ ."), peak_mib(*r_command)
        work = "`rsquared fit`, 10⁶ × 20 CSV, in {:.0f} MiB against {:.0f}".format(*memory)
        yield Race(work, "R `fread`, `lm`, `hatvalues`", 2.5, lambda: ours(large), lambda: float(output_of(*r_command)))

        region = pl.Series("region", ["north", "south", "east", "Far west"]).sample(
            700_000, with_replacement=True, seed=0
        )
        frame_of(*untuned(700_000, 13)).insert_column(0, region).write_csv(large, float_precision=3)
        work = "`rsquared fit`, 700,000 × 14 CSV with a factor and mixed scales"
        yield Race(
            work, "R `fread`, `lm`, `hatvalues`", None, lambda: ours(large), lambda: float(output_of(*r_command))
        )

        table.head(200_000).write_csv(
            quoted, separator=";", decimal_comma=True, quote_style="always", float_precision=6
        )
        read = "pandas.read_csv(sys.argv[1], sep=';', decimal=',')"
        yield against_python("`rsquared fit`, 2·10⁵ × 20, quoted with semicolons", quoted, read)

        frame_of(*regression(10**5, 5)).write_excel(workbook)
        read = "pandas.DataFrame(__import__('polars').read_excel(sys.argv[1]).to_dict(as_series=False))"
        yield against_python("`rsquared fit`, 10⁵-row workbook", workbook, read)
