"""A spillover matrix is applied or refused, never dropped."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from builders import above, fcs_bytes, fcs_keywords, template_of
from hypothesis import given, settings
from hypothesis import strategies as st

import gatewright as gw
from gatewright.data.matrices import NO_MATRIX
from gatewright.formats.fcs.spillover import spillover_from_keywords

NAMES = ["FITC-A", "PE-A", "APC-A"]
MARKERS = {"P1S": "CD3", "P2S": "CD19", "P3S": "CD8"}
SPILL = np.array([[1, 0.3, 0], [0.02, 1, 0.25], [0, 0.125, 1]])
KEYWORD = "3,FITC-A,PE-A,APC-A,1,0.3,0,0.02,1,0.25,0,0.125,1"
TABLE = ",FITC-A,PE-A,APC-A\nFITC-A,1,0.3,0\nPE-A,0.02,1,0.25\nAPC-A,0,0.125,1\n"
DYES = np.random.default_rng(0).normal(100, 30, (1000, 3))
DYES[:400, 0] += 20_000
DYES[400:550, 1] += 20_000
np.random.default_rng(0).shuffle(DYES)
# The events above 1,000 on PE, with the spill from FITC taken out and left in.
TRUE, UNCOMPENSATED = 150, 550
PE = gw.Axis("PE-A", compensation="file")


def tube(path, values=DYES @ SPILL, names=NAMES, **keywords):
    text = fcs_keywords(names, len(values), **MARKERS | keywords)
    path.write_bytes(fcs_bytes(text, values.astype("<f4").tobytes()))
    return path


def outcome(samples, axis=PE, **adjustments):
    """The count of bright events, or the reason for refusing."""
    try:
        cohort = gw.read_cohort(samples, **adjustments)
    except gw.InputError as error:
        return str(error)
    gating = gw.apply(template_of({"bright": above(1000, axis)}), cohort)
    return next(iter(gating.failures.values()), None) or next(gating.rows()).count


def table(tmp_path, text):
    (tmp_path / "m.csv").write_text(text)
    return tmp_path / "m.csv"


@pytest.mark.parametrize(
    "keyword",
    [
        KEYWORD,
        KEYWORD + ",",
        KEYWORD.replace(".", ","),
        "3,CD3,CD19,CD8,100,30,0,2,100,25,0,12.5,100",
        "3,FITC-A,PE-A,APC-A,1,00,0,30,0,00,0,02,1,00,0,25,0,000,0,125,1,00",
    ],
)
def test_a_keyword_is_applied_however_it_is_written(tmp_path, keyword):
    sample = gw.read_sample(tube(tmp_path / "a.fcs", SPILLOVER=keyword))
    assert np.allclose(sample.spillover.rows, SPILL)
    assert outcome(sample) == TRUE


def test_divas_decimal_commas_are_read_in_a_large_matrix():
    rng, names = np.random.default_rng(0), [f"D{n}-A" for n in range(30)]
    values = np.where(rng.random((30, 30)) < 0.4, 0, rng.lognormal(-4, 2, (30, 30)).clip(max=9.5))
    np.fill_diagonal(values, 1)
    numbers = (
        repr(v).removesuffix(".0").replace(".", ",").upper() for v in values.ravel().tolist()
    )
    matrix, _ = spillover_from_keywords({"SPILL": ",".join(["30", *names, *numbers])}, tuple(names))
    assert (np.array(matrix.rows) == values).all()


@pytest.mark.parametrize(
    "keywords",
    [
        {"SPILLOVER": KEYWORD[:-2]},
        {"SPILLOVER": "3,FITC-A,PE-A,APC-A"},
        {"SPILLOVER": KEYWORD.replace("0.3", "NaN")},
        {"SPILLOVER": KEYWORD.replace(",1", ",0")},
        {"SPILLOVER": KEYWORD, "SPILL": KEYWORD.replace("0.3", "0.1")},
        {"COMP": "3,1,0.3,0,0.02,1,0.25,0,0.125,1"},
    ],
)
def test_an_unusable_keyword_is_refused_only_where_it_is_needed(tmp_path, keywords):
    path = tube(tmp_path / "a.fcs", **keywords)
    assert "a.fcs cannot be compensated" in outcome(path)
    assert outcome(path, gw.Axis("PE-A")) == UNCOMPENSATED
    assert outcome(path, compensation=table(tmp_path, TABLE)) == TRUE
    with pytest.raises(gw.InputError, match="cannot be compensated"):
        gw.find_gates(path, target=DYES[:, 1] > 1000)
    raw = gw.apply(template_of({"bright": above(1000, gw.Axis("PE-A"))}), path)
    assert "cannot be compensated" in gw.export(raw, "h5ad", tmp_path / "a.h5ad")["a"]
    gw.export(raw, "fcs", tmp_path / "out")
    assert "cannot be compensated" in outcome(tmp_path / "out")


def test_comp_records_what_was_subtracted_already(tmp_path):
    path = tube(tmp_path / "a.fcs", DYES, COMP="3,0.0,-30.0,0,-2,0.0,-25,0,-12.5,0.0")
    assert gw.read_sample(path).spillover is None
    (row,) = gw.apply(template_of({"bright": above(1000, PE)}), path).rows()
    assert (row.count, row.flags) == (TRUE, "")


@pytest.mark.parametrize(
    "text",
    [
        TABLE.replace("-A", ""),
        TABLE.replace("FITC-A", "CD3").replace("PE-A", "cd19").replace("APC-A", "CD8"),
        "x,FITC-A,PE-A,APC-A\nAPC-A,0,0.125,1\nFITC-A,1,0.3,0\nPE-A,0.02,1,0.25\n",
        "x,FITC-A,PE-A,APC-A\nAPC,0,0.125,1\nFITC,1,0.3,0\nPE,0.02,1,0.25\n",
        "x,FITC-A,PE-A,APC-A\nCD8,0,12.5,100\nCD3,100,30,0\nCD19,2,100,25\n",
    ],
)
def test_a_table_is_matched_by_detector_or_marker_in_any_order(tmp_path, text):
    cohort = gw.read_cohort(tube(tmp_path / "a.fcs"), compensation=table(tmp_path, text))
    assert cohort["a"].spillover == gw.Spillover(*[tuple(NAMES)] * 2, tuple(map(tuple, SPILL)))
    assert outcome(cohort) == TRUE


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (TABLE.replace("PE-A", "PF-A"), "names PF-A"),
        ("FL1,FL2\n1,0.3\n0,1\n", "names FL1 and FL2"),
        ("FITC-A,PE-A\n0,30\n2,0\n", "diagonal"),
        ("FITC-A,PE-A\n0.02,1\n1,0.3\n", "diagonal"),
        ("PE-A,CD19\n1,0.3\n0,1\n", "no one channel"),
        (TABLE.replace("PE-A,0.02,1,0.25\n", ""), "no row"),
        (TABLE.partition("PE-A,0.02")[0], "no row"),
        (TABLE.replace("0.02,1,0.25", ",,"), "line 3"),
        (TABLE.replace("0.3", "30%"), "percent sign"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(tmp_path, text, cause):
    path = tube(tmp_path / "a.fcs", SPILLOVER=KEYWORD)
    assert cause in outcome(path, compensation=table(tmp_path, text))


def test_a_lost_row_is_refused_where_no_marker_tells_which_detectors_are_stained(tmp_path):
    path = tube(tmp_path / "a.fcs", P1S=" ", P2S=" ", P3S=" ")
    matrix = table(tmp_path, TABLE.partition("APC-A,0,")[0])
    assert "no row for 'APC-A'. Add" in outcome(path, compensation=matrix)


def test_a_detector_without_a_row_has_no_statistics(tmp_path):
    matrix = table(tmp_path, TABLE.partition("APC-A,0,")[0])
    cohort = gw.read_cohort(tube(tmp_path / "a.fcs", P3S=" "), compensation=matrix)
    gating = gw.apply(template_of({"bright": above(1000, PE)}), cohort)
    assert list(gw.table(gating, "median:*").long.filter(like="median:")) == [
        "median:CD3",
        "median:CD19",
    ]
    with pytest.raises(gw.InputError, match="no row for 'APC-A'"):
        gw.table(gating, "median:APC-A")


def test_a_matrix_that_no_gate_would_use_is_refused(tmp_path):
    path, matrix = tube(tmp_path / "a.fcs"), table(tmp_path, TABLE)
    assert "would do nothing" in outcome(path, gw.Axis("PE-A"), compensation=matrix)


def test_a_file_without_a_matrix_is_flagged_under_compensated_gates(tmp_path):
    gating = gw.apply(template_of({"bright": above(1000, PE)}), tube(tmp_path / "a.fcs"))
    assert next(gating.rows()).flags == NO_MATRIX


@pytest.mark.parametrize("prefix", ["FJComp-", "Comp-"])
def test_a_compensated_export_is_compensated_exactly_once(tmp_path, prefix):
    names = [prefix + name for name in NAMES]
    export = tube(tmp_path / "export.fcs", DYES, names, SPILLOVER=KEYWORD)
    raw = tube(tmp_path / "raw.fcs", SPILLOVER=KEYWORD)
    explicit = replace(PE, compensation=gw.read_sample(raw).spillover)
    assert outcome(export) == outcome(export, explicit) == TRUE
    assert outcome(pd.DataFrame(DYES, columns=names), explicit) == TRUE
    assert outcome(raw, gw.Axis(names[1])) == outcome(raw, gw.Axis(names[1], "CD19")) == TRUE
    assert "drawn on uncompensated" in outcome(export, gw.Axis("PE-A", "CD19"))
    assert "compensated already" in outcome(export, compensation=table(tmp_path, TABLE))
    both = tube(tmp_path / "both.fcs", np.hstack([DYES @ SPILL, DYES]), NAMES + names)
    assert (outcome(both), outcome(both, gw.Axis("PE-A"))) == (TRUE, UNCOMPENSATED)


def test_a_model_carries_over_between_raw_files_and_compensated_exports(tmp_path):
    export = tube(tmp_path / "export.fcs", DYES, [f"FJComp-{name}" for name in NAMES])
    raw = tube(tmp_path / "raw.fcs", SPILLOVER=KEYWORD)
    for example, other in ((export, raw), (raw, export)):
        model = gw.train(example, gates=template_of({"b": above(1000, PE)}), method="static")
        assert next(model.predict(other).rows()).count == TRUE
        assert "no spillover matrix" in model.predict(tube(tmp_path / "c.fcs")).failures["c"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_search_does_not_pool_samples_with_and_without_a_matrix(tmp_path, order):
    files = {"a": tube(tmp_path / "a.fcs", SPILLOVER=KEYWORD), "b": tube(tmp_path / "b.fcs")}
    samples = dict(list(files.items())[::order])
    found = gw.find_gates(samples, target=dict.fromkeys(samples, DYES[:, 1] > 1000))
    assert "the first sample has" in found.failures[list(samples)[1]]


@st.composite
def damaged(draw, text):
    """The text with a field or line lost, doubled, moved, emptied or spoiled, or cut short."""
    mark = draw(st.sampled_from([",", ",", "\n"])) if "\n" in text else ","
    parts = text.split(mark)
    at = draw(st.integers(0, len(parts) - 1))
    changes = [[], [parts[at]] * 2, [""], ["n/a"], ["nan"], ["inf"], [f"{parts[at]}x"]]
    if draw(st.booleans()) or mark == ",":
        end = draw(st.sampled_from([len(parts)] * 5 + [at]))
        return mark.join([*parts[:at], *draw(st.sampled_from(changes)), *parts[at + 1 : end]])
    return mark.join(draw(st.permutations(parts)))


@settings(max_examples=250)
@given(text=st.one_of(damaged(KEYWORD), damaged(TABLE)))
def test_a_damaged_matrix_gives_the_clean_count_or_a_refusal(tmp_path_factory, text):
    folder = tmp_path_factory.mktemp("damaged")
    if "\n" in text:
        found = outcome(tube(folder / "a.fcs"), compensation=table(folder, text))
    else:
        found = outcome(tube(folder / "a.fcs", SPILLOVER=text or "?"))
    assert found == TRUE or isinstance(found, str)
