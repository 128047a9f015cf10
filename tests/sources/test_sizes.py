"""A file means the same whether it is read row by row or in bulk, whole or in segments."""

import gzip
import io
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import in_small_pieces, selected, values_of

import rsquared as rs
from rsquared.sources.files import body, delimited

# For each sort of column, its usual cell and some that may turn up in any row.
COLUMNS = {
    "real": (lambda dice: f"{dice.uniform(-5, 50):.2f}", ["", "NA", "Nan", "inf", "-9999", "oops", "3,5", "$4", "5 p"]),
    "count": (lambda dice: str(dice.randrange(40)), ["", "2.5", "1.085", "999", "-", "3+", " 7 "]),
    "rent": (lambda dice: str(dice.randrange(400, 999)), ["1.085", "1.200", "-200"]),
    "zip": (lambda dice: str(dice.randrange(10_000, 10_009)), ["01944", "1944"]),
    "three": (lambda dice: f"{dice.uniform(1, 9):.3f}", ["870", "2.5"]),
    "word": (
        lambda dice: dice.choice(["red", "blue"]),
        ["RED", "", "NA", "Max", "Average", '"a,\nb"', '5" disk', '"a" b', ' "b"', '"c""d"', "é"],
    ),
    "day": (lambda dice: f"2024-01-{dice.randrange(1, 29):02}", ["", "n/a"]),
    "time": (lambda dice: f"{dice.randrange(15, 30)}:{dice.randrange(60):02}", ["1:02:03", "DNF"]),
}


def untidy(dice):
    names = ["real", *dice.choices(list(COLUMNS), k=dice.randint(1, 6))]
    dice.shuffle(names)
    rows = [[COLUMNS[name][0](dice) for name in names] for _ in range(dice.randint(60, 120))]
    for j in dice.choices(range(len(names)), k=dice.randrange(3)):
        cell = dice.choice(COLUMNS[names[j]][1])
        for row in dice.sample(rows[dice.choice([0, 40]) :], dice.randint(1, 6)):
            row[j] = cell
    separator = dice.choice(",;\t")
    header = separator.join(f"{name}_{j}" for j, name in enumerate(names))
    lines = [separator.join(row) for row in rows]
    short = separator.join(rows[0][:-1])
    odd = ["", separator * (len(names) - 1), "# a remark", header, short, f"\nLater\n{header}", "\na;b,c\td\n1;2,3\t4"]
    odd += [separator.join(["Subtotal", *rows[0][1:]]), lines[0] + separator, f"{lines[0]}{separator}9", f'"{lines[0]}']
    for _ in range(dice.randrange(3)):
        lines.insert(dice.randrange(40, len(lines)), dice.choice(odd))
    endings = dice.choice([["\n"], ["\r\n"], ["\n"] * 20 + ["\r"], ["\r\r\n"]])
    text = "".join(line + dice.choice(endings) for line in [header, *lines, *dice.choice([[], ["", "Source: none"]])])
    return text.encode(), header.split(separator)


def outcome(content, names):
    try:
        dataset = selected(io.BytesIO(content), names)
    except rs.RSquaredError as error:
        return type(error)
    notes = sorted(note.message for note in dataset.notes)
    return values_of(dataset), dataset.fields, notes, dataset.locate(dataset.size - 1)


@settings(max_examples=150)
@given(st.integers(0, 10**9))
def test_small_equals_large(seed):
    dice = random.Random(seed)
    content, names = untidy(dice)
    names = dice.sample(names, dice.randint(1, len(names)))
    with pytest.MonkeyPatch.context() as patch:
        for module in (body, delimited):  # so that most of what is untidy comes after the first rows
            patch.setattr(module, "HEAD", 35)
        small = outcome(content, names)
        in_small_pieces(patch, dice.choice([300, 1000, 10**6]))
        assert outcome(dice.choice([content, gzip.compress(content)]), names) == small


def test_a_second_table_and_short_rows_are_counted_across_segments(saved, route):
    content = "x,y,z\n" + "1,2,3\n4,5\n" * 200 + "\nOther\na,b,c,d\n" + "1,2,3,4\n" * 150
    dataset = selected(saved(content))
    short, second = (note.message for note in dataset.notes)
    assert (dataset.size, "200 rows" in short, "150 rows of a second table" in second) == (400, True, True)


def test_quotes_that_swallow_rows_are_told(saved, route):
    dataset = selected(saved("g,x,y\n" + "a,1,2\n" * 50 + '",3,4\nb,5,6\n",7,8\n' + "a,1,2\n" * 50))
    assert [(note.code, "2 rows more" in note.message) for note in dataset.notes] == [("swallowed_rows", True)]


@pytest.mark.parametrize("odd", ["", "# a remark", "# one, two, three, four", "x,2020,2021", ",,", "7,8"])
def test_odd_rows_do_not_stop_a_large_file_being_read_in_bulk(saved, monkeypatch, odd):
    in_small_pieces(monkeypatch, 500)
    monkeypatch.delattr(delimited._Delimited, "_row_by_row")
    dataset = selected(saved("x,2020,2021\n" + ("1,2,3\n" * 40) + f"{odd}\n4,5,6\n" * 300))
    assert dataset.size == (640 if odd == "7,8" else 340)


@settings(max_examples=40)
@given(st.integers(0, 10**9))
def test_aligned_columns_are_read_in_bulk_as_row_by_row(seed):
    dice = random.Random(seed)
    spaces = ["", " ", "   ", "\t", " \t"]
    rows = [["a", "b", "c"], *([f"{dice.uniform(-5, 50):.2f}", dice.choice(["NA", "7"]), "é"] for _ in range(80))]
    rows.insert(dice.randrange(40, 80), dice.choice([[], ["# a remark of several words"], rows[0]]))
    lines = [dice.choice(spaces) + dice.choice(spaces[1:]).join(row) + dice.choice(spaces) for row in rows]
    content = dice.choice(["\n", "\r\n"]).join(lines).encode()
    with pytest.MonkeyPatch.context() as patch:
        small = outcome(content, None)
        in_small_pieces(patch, 500)
        patch.delattr(delimited._Delimited, "_row_by_row")
        assert outcome(content, None) == small
