from dataclasses import replace

import pytest
from builders import sample_of

import gatewright as gw
from gatewright.data.channels import find_channel


def panel(*channels):
    sample = sample_of("donor07", **{str(number): [0.0] for number in range(len(channels))})
    return replace(sample, channels=tuple(gw.Channel(*channel) for channel in channels))


@pytest.mark.parametrize(
    "spelling",
    ["HLA-DR", "HLADR", "hla dr", "174Yb_HLA-DR", "HLA_DR", "HLA-DR (Yb174Di)", "HLA-DR PE-Cy7"],
)
def test_a_marker_is_found_on_any_detector_in_any_spelling(spelling):
    assert find_channel(panel(("PE-A", "CD3"), ("APC-A", spelling)), gw.Axis("PE-A", "HLA-DR")) == 1


def test_the_detector_is_used_where_a_marker_name_is_absent():
    assert find_channel(panel(("FITC-A",), ("PE-A",)), gw.Axis("PE-A", "CD4")) == 1
    assert find_channel(panel(("FITC-A", "CD3"), ("PE-A", "CD4")), gw.Axis("PE-A")) == 1


def test_another_marker_on_the_same_detector_is_refused():
    with pytest.raises(gw.InputError, match="no marker 'CD4'"):
        find_channel(panel(("PE-A", "CD45")), gw.Axis("PE-A", "CD4"))


def test_the_error_gives_the_rename_that_fixes_it():
    sample, axis = panel(("PE-A", "CD3"), ("APC-A", "CD8")), gw.Axis("FITC-A", "CD8a")
    with pytest.raises(
        gw.InputError, match=r"donor07 has no marker 'CD8a'.*rename={'CD8': 'CD8a'}"
    ):
        find_channel(sample, axis)
    assert find_channel(gw.read_cohort(sample, rename={"CD8": "CD8a"})["donor07"], axis) == 1


def test_a_marker_on_two_channels_is_settled_by_detector_or_refused():
    sample = panel(("PE-A", "CD4"), ("PE-H", "CD4"))
    assert find_channel(sample, gw.Axis("PE-H", "CD4")) == 1
    with pytest.raises(gw.InputError, match="more than one channel"):
        find_channel(sample, gw.Axis("CD4"))


@pytest.mark.parametrize(
    ("wanted", "present"),
    [
        ("FJComp-PE-A", "FJComp-FITC-A"),
        ("PE-Area", "FITC-Area"),
        ("PE-Cy5-5-A", "PerCP-Cy5-5-A"),
    ],
)
def test_what_is_left_of_a_detector_without_its_dye_matches_no_other(wanted, present):
    with pytest.raises(gw.InputError, match="no marker"):
        find_channel(panel((present,)), gw.Axis(wanted))
