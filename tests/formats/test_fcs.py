import csv
import hashlib

import flowkit
import numpy as np
import pytest
from builders import fcs_bytes, fcs_keywords
from hypothesis import given
from hypothesis import strategies as st

import gatewright as gw

EVENTS = np.arange(12, dtype="<f4").reshape(6, 2)
PLAIN = fcs_keywords(["a", "b"], 6)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fcs")

    def opened(content):
        path = folder / f"{hashlib.sha1(content).hexdigest()}.fcs"
        if not path.exists():
            path.write_bytes(content)
        return gw.read_sample(path)

    return opened


def test_public_files_hold_exactly_the_expected_values(data):
    with (data / "fcs/expected.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert rows
    for row in rows:
        sample = gw.read_sample(data / "fcs" / row["file"], dataset=int(row["dataset"]))
        digest = hashlib.sha256(sample.to_numpy(raw=True).astype("<f8").tobytes(order="C"))
        assert digest.hexdigest() == row["sha256_f64le"], row["file"]


@pytest.mark.parametrize("name", ["data1.fcs", "G11.fcs", "3FITC_4PE_004.fcs"])
def test_scaled_values_agree_with_flowkit(data, name):
    path = data / "fcs/FlowIO" / name
    expected = flowkit.Sample(str(path)).get_events(source="raw")
    assert np.allclose(gw.read_sample(path).to_numpy(), expected, rtol=1e-6)


@given(st.sampled_from([8, 16, 24, 32, 64]), st.sampled_from(["little", "big"]), st.data())
def test_integers_of_any_width_and_byte_order(read, bits, order, draws):
    values = draws.draw(st.lists(st.integers(0, 2 ** min(bits, 50) - 1), min_size=4, max_size=4))
    content = b"".join(value.to_bytes(bits // 8, order) for value in values)
    places = "1,2,3,4" if order == "little" else "4,3,2,1"
    sample = read(fcs_bytes(fcs_keywords(["a", "b"], 2, "I", bits, places, 2**bits), content))
    assert sample.to_numpy(raw=True).ravel().tolist() == values


def test_flag_bits_log_amplifiers_gains_and_time(read):
    names = ["log", "lin", "Time"]
    extra = {"P1E": "4,0", "P1G": 2, "P2G": 4, "P3G": 8, "TIMESTEP": 0.5}
    keywords = fcs_keywords(names, 1, "I", 16, top=1024, **extra)
    sample = read(fcs_bytes(keywords, np.array([0x8000 + 512, 100, 10], "<u2").tobytes()))
    assert sample.to_numpy(raw=True).tolist() == [[512, 100, 10]]
    assert sample.to_numpy().tolist() == [[100, 25, 5]]


@pytest.mark.parametrize("span", [(0, 1), (0, -1), (7, 30)])
@pytest.mark.parametrize("where", ["header_span", "text_span"])
def test_whichever_offsets_fit_are_used(read, where, span):
    sample = read(fcs_bytes(PLAIN, EVENTS.tobytes(), **{where: span}) + bytes(64))
    assert (sample.to_numpy() == EVENTS).all()


def test_escaped_delimiters_and_empty_values(read):
    sample = read(fcs_bytes(PLAIN | {"$P1S": "", "$P2S": "CD4/CD8"}, EVENTS.tobytes()))
    assert [channel.marker for channel in sample.channels] == ["", "CD4/CD8"]


@pytest.mark.parametrize(
    "spill", ["2,a,b,1,0.25,0,1", "2,1,2,1,0.25,0,1", "2,1,0.25,0,1", "2,a,b,1,0,0,25,0,0,1,0"]
)
def test_spillover_by_name_by_number_unnamed_and_with_decimal_commas(read, spill):
    sample = read(fcs_bytes(PLAIN | {"SPILL": spill}, EVENTS.tobytes()))
    assert sample.spillover == gw.Spillover(("a", "b"), ("a", "b"), ((1, 0.25), (0, 1)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (fcs_bytes(PLAIN, EVENTS.tobytes())[:-9], "truncated"),
        (fcs_bytes(PLAIN | {"$TOT": 10**15}, EVENTS.tobytes()), "truncated"),
        (fcs_bytes(PLAIN | {"$PAR": 10**9}, EVENTS.tobytes()), "channels"),
        (fcs_bytes(PLAIN, EVENTS.tobytes())[:80], "cut short"),
        (b"", "too short"),
        (b"x" * 100, "no FCS header"),
    ],
)
def test_damaged_files_are_refused_by_name(read, content, cause):
    with pytest.raises(gw.InputError, match=rf"\.fcs cannot be read: .*{cause}"):
        read(content)
