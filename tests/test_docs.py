"""Every example in the manual, the docstrings and --help runs."""

import doctest
import importlib
import os
import pkgutil
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import rsquared
from rsquared.cli.commands import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch, cli):
    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", text):
        assert (page.parent / target).exists(), target
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    namespace = {"__name__": "page"}
    for language, code in re.findall(r"^```(python|sh|console)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(code, namespace)  # noqa: S102
        elif language == "sh":
            finished = subprocess.run(["bash", "-eo", "pipefail", "-c", code], capture_output=True, text=True)
            assert finished.returncode == 0, f"{code}\n{finished.stderr}"
        else:
            command, shown = code.split("\n", 1)
            printed = cli(*shlex.split(command)[2:]).stdout
            assert all(part in printed for part in re.split(r"(?m)^ *\.\.\.\n", shown)), printed


@pytest.mark.parametrize("command", ["", *main.commands])
def test_help_has_an_example_that_runs(command, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shown = cli(*command.split(), "--help").stdout
    examples = re.findall(
        r"^ +rsquared (.*(?:example:|--rss|--r2|--actual).*)", shown.replace("\\\n", ""), re.MULTILINE
    )
    assert examples or command == "serve"  # which runs until it is stopped, as tests/web does
    assert max(map(len, shown.splitlines())) <= 80
    for example in examples:
        assert cli(*shlex.split(example)).exit_code == 0, example


def test_docstrings():
    modules = [m.name for m in pkgutil.walk_packages(rsquared.__path__, "rsquared.") if not m.name.endswith("__main__")]
    outcomes = [doctest.testmod(importlib.import_module(name)) for name in modules]
    assert sum(outcome.failed for outcome in outcomes) == 0
    assert sum(outcome.attempted for outcome in outcomes) > 20
