import csv
import hashlib

import flowkit
import numpy as np
import pytest
from builders import fcs_bytes, fcs_keywords, template_of
from hypothesis import assume, given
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


@given(st.lists(st.integers(1, 33), min_size=1, max_size=5), st.integers(20, 40), st.data())
def test_packed_integers_of_any_widths(read, widths, events, draws):
    assume(any(width % 8 for width in widths))
    row = st.tuples(*(st.integers(0, 2**width - 1) for width in widths))
    rows = draws.draw(st.lists(row, min_size=events, max_size=events))
    stream, length = 0, 0
    for values in rows:
        for value, width in zip(values, widths, strict=True):
            stream, length = stream | value << length, length + width
    keywords = fcs_keywords([f"c{n}" for n in range(len(widths))], events, "I", order="4,3,2,1")
    for number, width in enumerate(widths, 1):
        keywords |= {f"$P{number}B": width, f"$P{number}R": 2**width}
    sample = read(fcs_bytes(keywords, stream.to_bytes(-(-length // 8), "little"), version="2.0"))
    assert list(map(tuple, sample.to_numpy(raw=True).tolist())) == rows


def test_ten_bits_in_whole_words_are_not_packed_even_when_cut_short(read):
    values = np.arange(200, dtype="<u2")
    content = fcs_bytes(fcs_keywords(["a", "b"], 100, "I", 10, top=1024), values.tobytes())
    assert read(content).to_numpy().ravel().tolist() == values.tolist()
    with pytest.raises(gw.InputError, match="truncated"):
        read(content[:-150])


@pytest.mark.parametrize(
    ("marker", "encoding"),
    [
        *((marker, "latin-1") for marker in ("Größe", "µ chain", "°C")),
        *((marker, "utf-8") for marker in ("Größe", "IFN-γ", "Cytek®", "°C", "™")),  # noqa: RUF001
    ],
)
def test_keywords_in_latin_1_and_in_utf_8(read, marker, encoding):
    text = marker.encode(encoding)
    content = fcs_bytes(PLAIN | {"$P1S": "?" * len(text)}, EVENTS.tobytes())
    assert read(content.replace(b"?" * len(text), text, 1)).channels[0].marker == marker


def test_a_gate_stored_with_unread_letters_still_finds_its_channel(read):
    sample = read(fcs_bytes(PLAIN | {"$P2S": "Größe"}, EVENTS.tobytes()))
    gate = gw.Gate(gw.Rectangle((4,), (99,)), (gw.Axis("b", "Gr\ufffd\ufffde"),))
    assert next(gw.apply(template_of({"p": gate}), sample).rows()).count == 4


@pytest.mark.parametrize(
    "damage",
    [
        *({"$P1E": text} for text in ("x,0", "4", "4,x", "-4,0", "4,0,1", "400,0")),
        *({"$P1R": text} for text in ("x", "", "0")),
        *({"$P2G": text} for text in ("x", "-2")),
        *({"$TOT": text} for text in ("x", "0", "10", "0,020")),
        {"$p2g": 8},
        {"$BEGINSTEXT": 9000, "$ENDSTEXT": 9100},
    ],
    ids=str,
)
def test_a_damaged_keyword_that_decides_values_is_refused(read, damage):
    keywords = fcs_keywords(["a", "b"], 20, "I", 16, top=1024, P1E="4,0", P2G=2)
    assert len(read(fcs_bytes(keywords, bytes(80)))) == 20
    with pytest.raises(gw.InputError, match="cannot be read"):
        read(fcs_bytes(keywords | damage, bytes(80)))


def test_a_log_amplifier_with_decimal_commas(read):
    keywords = fcs_keywords(["a"], 1, "I", 16, top=1024, P1E="4,5,0,1")
    assert read(fcs_bytes(keywords, b"\0\2")).values(0) == pytest.approx([0.1 * 10**2.25])


@pytest.mark.parametrize(("step", "flagged"), [("0.5", False), ("xxxx", True), ("0", True)])
def test_a_gate_on_seconds_is_flagged_where_the_timestep_is_unusable(read, step, flagged):
    sample = read(fcs_bytes(fcs_keywords(["a", "Time"], 6, TIMESTEP=step), EVENTS.tobytes()))
    gate = gw.Gate(gw.Rectangle((0,), (4,)), (gw.Axis("Time"),))
    assert ("$TIMESTEP" in next(gw.apply(template_of({"p": gate}), sample).rows()).flags) == flagged
