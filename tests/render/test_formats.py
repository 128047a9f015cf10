"""Every result in every format, and the options that ask for them."""

import csv
import json
import os
import pickle
import shlex
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import rsquared as rs
from rsquared.render import markdown, text
from rsquared.render.document import Document, Paragraph, Table, Verbatim

FIT = ("fit", "example:auto", "mpg ~ weight + year")


def test_every_result_in_every_kind_of_text(result, tmp_path):
    for ending in ("txt", "json", "md", "csv"):
        result.save(tmp_path / f"r.{ending}")
    assert (tmp_path / "r.txt").read_text(encoding="utf-8") == f"{result}\n"
    assert json.loads((tmp_path / "r.json").read_text(encoding="utf-8")) == result.to_dict()
    assert "<table>" in MarkdownIt("gfm-like", {"linkify": False}).render((tmp_path / "r.md").read_text("utf-8"))
    table, frame = pd.read_csv(tmp_path / "r.csv", float_precision="round_trip"), result.to_pandas()
    assert list(table.columns) == list(frame.columns)
    numbers = frame.select_dtypes("number").columns
    np.testing.assert_array_equal(table[numbers].astype(float), frame[numbers].astype(float))
    assert "<table>" in result._repr_html_()


@pytest.mark.parametrize(("ending", "start"), [("png", b"\x89PNG"), ("pdf", b"%PDF"), ("SVG", b"<?xml")])
def test_pictures_are_the_same_every_time(made, tmp_path, ending, start):
    for name in "ab":
        made("shares").save(tmp_path / f"{name}.{ending}")
    content = (tmp_path / f"a.{ending}").read_bytes()
    assert content.startswith(start)
    assert content == (tmp_path / f"b.{ending}").read_bytes()


def test_a_fit_as_a_sheet_has_its_coefficients_and_its_figures():
    fit = rs.fit(FIT[2], FIT[1])
    rows = {row["term"]: row for row in fit.to_polars().to_dicts()}
    assert (rows["year"]["estimate"], rows["year"]["se"]) == (fit.coefficients[2].estimate, fit.coefficients[2].se)
    heldout = rows["heldout_r2"]
    assert (heldout["part"], heldout["estimate"], heldout["ci_low"]) == ("fit", fit.heldout.r2, fit.heldout.low)
    assert rows["n"]["estimate"] == 392


def test_the_sheet_is_the_table_that_was_asked_about(made):
    assert made("fit").to_polars()["predicted"].to_list() == made("fit").predictions.predicted.tolist()
    assert made("compare").to_polars()["recommended"].to_list() == [False, True, False]
    assert made("select").to_polars().filter("chosen")["size"].to_list() == [len(made("select").chosen)]
    assert made("score").to_polars()["group"].to_list() == [None, "A", "N"]


def test_a_spreadsheet_runs_nothing(tmp_path):
    groups = ["=1+1", "+SUM(A1)", "-2+3", "@x", "体重"]
    table = {"y": np.arange(15.0), "p": -np.arange(15.0), "g": groups * 3}
    rs.score("y", "p", data=table, by="g").save(tmp_path / "r.csv")
    assert (tmp_path / "r.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    _, *rows = csv.DictReader((tmp_path / "r.csv").read_text(encoding="utf-8-sig").splitlines())
    assert {row["group"] for row in rows} == {"'=1+1", "'+SUM(A1)", "'-2+3", "'@x", "体重"}
    assert all(float(row["r2"]) < 0 for row in rows)


@given(st.lists(st.sampled_from([*"\\`*_[]<>|$&#~!()-+=1.a :;", "&amp;", "<b>", "体"]), min_size=1).map("".join))
def test_markdown_keeps_any_text_as_text(words):
    words = words.strip() or "x"
    parts = [Paragraph(words), Table([words], [[words]], words), Verbatim([words])]
    parser = MarkdownIt("gfm-like", {"linkify": False})
    tokens = parser.parse(markdown.write(Document(words, "h", parts, [])))
    inline = [token.children for token in tokens if token.type == "inline"]
    del inline[1]
    assert [[(piece.type, piece.content) for piece in line] for line in inline] == [[("text", words)]] * 5
    assert tokens[-1].content == f"{words}\n"


def test_awkward_names_stay_text_in_a_terminal_and_a_picture(awkward_name, tmp_path):
    result = rs.score(awkward_name, "p", data={awkward_name: [1, 2, 4, 3], "p": [1, 2, 3, 3]})
    assert awkward_name in str(result)
    result.save(tmp_path / "r.svg", plot="actual")
    assert awkward_name in ElementTree.parse(tmp_path / "r.svg").getroot().itertext()


def test_a_prompt_gets_a_few_rows_and_a_file_gets_all(made, tmp_path):
    predictions = made("fit").predict({"horsepower": np.linspace(50, 200, 300_000)})
    assert len(repr(predictions).splitlines()) < 40
    assert "299,975 of these 300,000 rows are not shown" in repr(predictions)
    assert len(predictions._repr_html_()) < 20_000
    predictions.save(tmp_path / "r.csv")
    assert len(pd.read_csv(tmp_path / "r.csv")) == 300_000


def test_a_table_of_records_displays_in_a_notebook(made):
    assert "`&lt;script&gt;`" in made("shares").terms._repr_html_()
    assert "heldout_r2" in made("compare").models._repr_html_()


@pytest.mark.parametrize("kind", ["shares", "score", "compare", "glms"])
def test_a_result_still_reports_after_pickling(made, kind):
    assert pickle.loads(pickle.dumps(made(kind))).to_markdown() == made(kind).to_markdown()


def test_the_command_in_a_report_reproduces_it(cli, tmp_path):
    path = tmp_path / "it's a report.md"
    assert cli(*FIT, "--cv", "5", "--seed", "7", "--out", path).exit_code == 0
    first = path.read_text(encoding="utf-8")
    assert "5 folds, drawn at random with seed 7" in first
    path.unlink()
    cli(*shlex.split(first.splitlines()[-2])[1:])
    assert path.read_text(encoding="utf-8") == first


def test_python_invents_no_command(made):
    assert "To reproduce" not in made("fit").to_markdown()


def test_several_files_and_one_chart(cli, tmp_path):
    cli(*FIT, "--out", tmp_path / "a.svg", "--out", tmp_path / "b.csv", "--plot", "qq")
    words = set(ElementTree.parse(tmp_path / "a.svg").getroot().itertext())
    assert "Normal Q-Q" in words
    assert "Residuals" not in words
    assert (tmp_path / "b.csv").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*FIT, "--out", "old.odt"], "names no format. Use .html"),
        ([*FIT, "--out", "nowhere/old.png"], "there is no folder"),
        ([*FIT, "--plot", "qq"], "--plot needs a picture"),
        ([*FIT, "--plot", "pie", "--out", "old.png"], 'no chart "pie". Choose "r2", "actual"'),
        (["calc", "--rss", "1", "--tss", "2", "--out", "old.png"], "nothing to draw"),
        (["fit", "data.csv", "y", "--out", "./data.csv"], "would overwrite"),
        ([*FIT, "--rows", "new.csv", "--out", "new.csv"], "the same name"),
        ([*FIT, "--effects", "new.csv", "--out", "new.csv"], "the same name"),
        (["track", "example:funds", "--index", "data.csv:x", "--out", "data.csv"], "would overwrite"),
        (["fit", "d*.csv", "y", "--out", "data.csv"], "would overwrite"),
        (["fit", "example:auto", "mpg", "--test", "data.csv", "--out", "data.csv"], "would overwrite"),
    ],
)
def test_a_refusal_leaves_the_files_as_they_were(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    files = {"old.png": "old", "data.csv": "x,y\n1,2\n2,3\n3,5\n"}
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    finished = cli(*arguments)
    assert (finished.exit_code, message in finished.stderr) == (2, True), finished.stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == files


def test_a_text_report_loads_nothing_that_draws():
    code = (
        "import sys; from rsquared.cli.commands import main\n"
        f"main({list(FIT)}, standalone_mode=False)\n"
        "print([name for name in sys.modules if name.endswith(('matplotlib', 'jinja2', '.charts', '.paper'))])"
    )
    assert subprocess.check_output([sys.executable, "-c", code]).endswith(b"[]\n")


def test_emphasis_changes_no_words(made):
    document = Document("", "The answer.", [Table(["a"], [["b"]], "Title")], made("fit").notes)
    bold = text.write(document, emphasis=True)
    assert bold.startswith("\x1b[1mThe answer.\x1b[0m")
    assert bold.replace("\x1b[1m", "").replace("\x1b[0m", "") == text.write(document)


@pytest.mark.parametrize(("no_color", "r2", "bold"), [("", "0.5", True), ("", "2", True), ("1", "0.5", False)])
def test_emphasis_is_for_a_terminal_that_wants_it(no_color, r2, bold):
    ours, theirs = pytest.importorskip("pty").openpty()
    command = [sys.executable, "-m", "rsquared", "calc", "--n", "9", "--p", "1", "--r2", r2]
    subprocess.run(command, stdout=theirs, stderr=theirs, env=os.environ | {"NO_COLOR": no_color, "TERM": "xterm"})
    shown = os.read(ours, 4096)
    os.close(ours), os.close(theirs)
    assert (b"\x1b[1m" in shown) == bold


def test_an_interval_from_two_groups_has_no_absurd_end():
    x, noise = np.random.default_rng(3).normal(size=(2, 40))
    result = rs.fit(x[:, None], x + noise + np.repeat([0, 1.5], 20), group=np.repeat(["a", "b"], 20))
    assert result.to_dict()["heldout"]["low"] < -1e6
    for report in (str(result), result.to_markdown(), result._repr_html_(), result.to_latex().replace("$", "")):
        assert "below -100 to 1.00" in report
    assert "95% CI [below −100, 1.00]" in result.to_apa()


def test_the_interval_of_hopeless_predictions_keeps_its_ends():
    actual = np.random.default_rng(0).normal(size=500)
    result = rs.score(actual, actual + 30)
    assert f"{result.low:.2f} to {result.high:.2f}" in str(result)
