import numpy as np
import pytest

from gatewright.data.sample import ArrayStore, Channel, Sample
from gatewright.search.markers import candidate_axes

STAINS = {"Nd145Di": "145Nd_CD4", "Nd146Di": "146Nd_CD8a", "Er170Di": "Bcl-2", "Eu151Di": "CD14_EQ"}
OTHERS = {
    "Pd102Di": ("BC1", "a barcode"),
    "Y89Di": ("89Y_CD45_barcode", "a barcode"),
    "Ce140Di": ("140Ce_Bead", "beads"),
    "Sn120Di": ("120Sn", "no marker"),
    "Gd157Di": ("-", "no marker"),
    "La139Di": ("", "no marker"),
    "Width": ("", "a Gaussian parameter"),
    "Event_length": ("", "a pulse's length"),
}
MASS = STAINS | {name: marker for name, (marker, _) in OTHERS.items()}


def candidates(panel, allowed=(), forbidden=()):
    channels = tuple(Channel(name, marker) for name, marker in panel.items())
    sample = Sample("s", channels, ArrayStore([np.arange(3.0)] * len(channels)))
    axes, _, left_out = candidate_axes(sample, (), allowed, forbidden, ())
    return [axis.channel for axis in axes], left_out


def test_channels_without_a_stain_are_left_out_and_named():
    kept, left_out = candidates(MASS)
    assert kept == list(STAINS)
    assert list(left_out.values()) == [reason for _, reason in OTHERS.values()]
    assert "Gd157Di" in left_out


@pytest.mark.parametrize(
    ("panel", "left_out"),
    [
        ({"FSC-A": "", "Width": "", "FITC-A": "", "PE-A": "", "APC-A": "CD3"}, []),
        (
            {"ForSc": "", "FITC-A": "CD4", "PE-A": "CD8", "APC-A": "-", "V1-A": "V1"},
            ["APC-A", "V1-A"],
        ),
        ({"CD4": "", "HLA-A": "", "CD8": "", "Pd102Di": ""}, ["Pd102Di"]),
    ],
)
def test_a_detector_is_unlabelled_only_in_a_labelled_panel(panel, left_out):
    assert list(candidates(panel)[1]) == left_out


def test_a_name_brings_a_channel_back_but_a_pattern_does_not():
    assert candidates(MASS, ["cd*"], ["*8?"])[0] == ["Nd145Di", "Eu151Di"]
    assert candidates(MASS, ["*", "Width"])[0] == [*STAINS, "Width"]
