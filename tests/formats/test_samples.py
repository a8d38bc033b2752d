import pytest

import gatewright as gw
from gatewright.formats.sample_names import name_files


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).touch()


def test_names_take_their_folder_only_where_they_collide(tmp_path):
    touch(tmp_path, "p1/A1.fcs", "p2/A1.FCS", "p2/B2.001.fcs")
    assert list(gw.read_cohort(tmp_path / "*" / "*")) == ["p1_A1", "p2_A1", "B2.001"]


def test_a_folder_gives_its_samples_and_not_its_sheets(tmp_path):
    touch(tmp_path, "f/a.fcs", "f/._a.fcs", "f/sheet.csv", "t/a.csv.gz", "t/gating_structure.csv")
    assert list(gw.read_cohort(tmp_path / "f")) == list(gw.read_cohort(tmp_path / "t")) == ["a"]


def test_a_file_given_twice_counts_once_and_brackets_are_not_a_pattern(tmp_path):
    touch(tmp_path, "a[1].fcs")
    assert list(gw.read_cohort([tmp_path, tmp_path / "a[1].fcs"])) == ["a[1]"]


@pytest.mark.parametrize(("entry", "cause"), [("", "holds no FCS"), ("*.fcs", "No file matches")])
def test_finding_nothing_is_an_error(tmp_path, entry, cause):
    with pytest.raises(gw.InputError, match=cause):
        gw.read_cohort(tmp_path / entry)


def test_names_that_differ_only_in_case_take_no_folders(tmp_path):
    names = name_files([tmp_path / "x.fcs", tmp_path / "X.FCS"])
    assert list(names.values()) == ["x.fcs", "X.FCS"]
