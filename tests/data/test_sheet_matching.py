"""Which row of a sheet is whose."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gatewright as gw
from gatewright.data.names import natural_sort


@pytest.fixture
def groups(tmp_path, monkeypatch):
    """Gives the column `group` of a sheet, for files with these paths."""
    monkeypatch.chdir(tmp_path)

    def read(files, text):
        for file in map(Path, files):
            file.parent.mkdir(exist_ok=True)
            file.touch()
        Path("sheet.csv").write_text(text)
        return gw.read_cohort(files, sheet="sheet.csv").column("group")

    return read


NUMBERED = [f"{number}.fcs" for number in range(1, 13)]


def reversed_rows(header, ending):
    return header + "".join(f"\n{n},{13 - n}{ending},g{13 - n}" for n in range(1, 13))


@pytest.mark.parametrize(
    ("header", "ending"),
    [
        ("row,file,group", ".fcs"),
        ("row,file,group", ""),
        ("id,tube,group", ".fcs"),
        ("mouse,Sample Name,group", ""),
        ("#,tube,group", ""),
        (",tube,group", ""),
    ],
)
def test_a_row_number_is_not_taken_for_a_numbered_file(groups, header, ending):
    assert groups(NUMBERED, reversed_rows(header, ending)) == {
        str(n): f"g{n}" for n in range(1, 13)
    }


def test_two_columns_that_name_the_files_differently_are_refused(groups):
    with pytest.raises(gw.InputError, match="both in 'mouse' and, differently, in 'tube'"):
        groups(NUMBERED, reversed_rows("mouse,tube,group", ""))


def test_row_numbers_alone_name_nothing(groups):
    with pytest.raises(gw.InputError, match="names none"):
        groups(NUMBERED, "row,file,group\n1,other.fcs,a\n2,more.fcs,b\n")


@pytest.mark.parametrize("cell", ["p1/A1.fcs", r"p1\A1", r"C:\data\p1\A1.fcs", "p1_A1"])
def test_one_plates_sheet_is_not_applied_to_another(groups, cell):
    with pytest.raises(gw.InputError, match=r"names none .* 'p2/A1\.fcs'"):
        groups(["p2/A1.fcs"], f"file,group\n{cell},a\n")


@pytest.mark.parametrize(
    "text",
    [
        "file,group\np1/A1.fcs,a\np2/A1.fcs,b",
        "file,group\nD:\\lab\\P2\\a1.FCS,b\nD:\\lab\\P1\\a1.FCS,a",
        "sample,group\np1_A1,a\np2_A1,b",
        "plate,file,group\np1,A1.fcs,a\np2,A1.fcs,b",
    ],
)
def test_a_sheet_of_both_plates_serves_both_and_each(groups, text):
    assert groups(["p1/A1.fcs", "p2/A1.fcs"], text) == {"p1_A1": "a", "p2_A1": "b"}
    assert groups(["p2/A1.fcs"], text) == {"A1": "b"}


def test_a_bare_name_that_two_files_have_is_refused(groups):
    with pytest.raises(gw.InputError, match="could be p1_A1 or p2_A1"):
        groups(["p1/A1.fcs", "p2/A1.fcs"], "file,group\nA1.fcs,a\n")


def test_a_path_from_another_machine_serves_where_the_name_is_unique(groups):
    assert groups(["fcs/A1.fcs"], "file,group\nC:\\exports\\A1.fcs,a\n") == {"A1": "a"}


def test_cells_are_compared_as_text(groups):
    cells = ["1.1", "1.10", "1,000", "1", "Day 1", "day  1"]
    text = "file;group\n" + "".join(f"s{n};{cell}\n" for n, cell in enumerate(cells))
    assert list(groups([f"s{n}.fcs" for n in range(6)], text).values()) == [*cells[:5], "Day 1"]


@pytest.mark.parametrize(
    "ordered",
    [
        ["Day 0", "day 7", "Day 14", "Day 28"],
        ["-2", "0", "0,005", "0.05", "0.25", "0.5", "1", "100", "1,000", "1e+04", "none"],
        ["A1", "A2", "A10", "B1"],
        ["s-1", "s-2", "s-10"],
    ],
)
@given(st.randoms())
def test_natural_order(ordered, random):
    assert natural_sort(random.sample(ordered, len(ordered))) == ordered


@given(st.lists(st.text(st.sampled_from("019.,-e+ aZ²٣"), max_size=6)))
def test_any_texts_have_one_order(texts):
    assert natural_sort(texts) == natural_sort(texts[::-1])


def test_a_folders_files_come_in_natural_order(groups):
    assert list(groups(NUMBERED, reversed_rows("row,file,group", ".fcs"))) == list(
        gw.read_cohort("*.fcs")
    )
