import doctest
import io
from dataclasses import replace

import flowkit
import numpy as np
import pandas as pd
import pytest
from builders import template_of
from hypothesis import given, settings
from hypothesis import strategies as st

import gatewright as gw
from gatewright.clean.checks.measuring import thinned
from gatewright.clean.controls.names import named_detectors
from gatewright.data.sample import ArrayStore
from gatewright.simulate.controls import simulate_tube

ROWS = np.array([[1, 0.2, 0.03], [0.02, 1, 0.3], [0, 0.05, 1]])


def tube(name, *dyes, carrier="beads", level=2e4, events=2000):
    rng = np.random.default_rng(list(name.encode()))
    return simulate_tube(name, [level * np.array(dye) for dye in dyes], carrier, events, rng)


def panel(**replaced):
    return list(({n: tube(n, row) for n, row in zip("abc", ROWS, strict=True)} | replaced).values())


def with_events(sample, values):
    return replace(sample, store=ArrayStore(list(values.T)))


def only_positives(sample, column):
    values = sample.to_numpy()
    return with_events(sample, values[values[:, column] > 5000])


def table(matrix):
    return pd.DataFrame(matrix.rows, matrix.sources, matrix.detectors)


def assert_rows(result, rows=ROWS, within=0.006):
    np.testing.assert_allclose(result.spillover.rows, rows, atol=within)


def flags(result):
    return {name: control.flags for name, control in result.controls.items() if control.flags}


@pytest.mark.parametrize("unstained", [True, False])
@pytest.mark.parametrize("carrier", ["beads", "cells"])
def test_the_true_matrix_is_found_and_no_slope_is_left(carrier, unstained):
    controls, truth = gw.simulate_controls(carrier, dyes=5, events=3000, unstained=unstained)
    result = gw.compensate(controls)
    assert_rows(result, truth.rows)
    assert (flags(result), result.notes, result.failures) == ({}, (), {})
    for dye, events in enumerate(result.populations.values()):
        rise = np.subtract(
            *(
                np.median(result.spillover.unmixing @ each.T, axis=1)
                for each in (events.positives, events.negatives)
            )
        )
        np.testing.assert_allclose(rise / rise[dye], np.eye(5)[dye], atol=2e-4)


@settings(max_examples=12)
@given(
    spill=st.lists(st.floats(0, 0.38), min_size=9, max_size=9),
    order=st.permutations(range(3)),
    level=st.floats(8e3, 6e4),
    carrier=st.sampled_from(["beads", "cells"]),
)
def test_any_matrix_is_found_in_any_order(spill, order, level, carrier):
    rows = np.maximum(np.reshape(spill, (3, 3)), np.eye(3))
    tubes = [tube("abc"[i], rows[i], level=level, carrier=carrier) for i in order]
    assert_rows(gw.compensate(tubes), rows, within=0.012)


def test_autofluorescent_cells_that_outshine_the_dye_are_no_spillover():
    tubes = [tube(f"t{i}", r, carrier="cells", level=1500, events=8000) for i, r in enumerate(ROWS)]
    assert_rows(gw.compensate(tubes), within=0.02)


def test_beads_and_cells_can_be_mixed():
    blank = tube("unstained", [0, 0, 0], carrier="cells")
    assert_rows(gw.compensate(panel(b=tube("b", ROWS[1], carrier="cells"), blank=blank)))


def test_a_tube_without_negatives_takes_them_from_the_unstained_tube():
    tubes = panel(a=only_positives(tube("a", ROWS[0]), 2))
    assert "no negatives" in flags(gw.compensate(tubes))["a"]
    result = gw.compensate([*tubes, tube("x", [0, 0, 0])])
    assert (result.controls["a"].negatives_from, result.controls["x"].role) == ("x", "unstained")
    assert_rows(result)


def test_an_unnamed_unstained_tube_is_found_among_tubes_without_negatives():
    tubes = [only_positives(each, 2 + dye) for dye, each in enumerate(panel())]
    result = gw.compensate([*tubes, tube("x", [0, 0, 0])])
    assert (flags(result), result.controls["x"].role) == ({}, "unstained")
    assert_rows(result)


def test_a_name_that_is_also_a_dyes_does_not_make_a_tube_unstained():
    first, *others = panel()
    both = [replace(first, name="FL1 with unstained beads"), tube("unstained for FL2", [0, 0, 0])]
    result = gw.compensate([*both, *others])
    assert_rows(result)
    assert (result.notes, result.controls["unstained for FL2"].role) == ((), "unstained")


def test_a_real_unstained_tube_without_a_name_is_no_dye(data):
    tubes = gw.read_cohort(data / "raw/activation/controls").values()
    wells = [replace(thinned(t, 3000), name=f"A{k}", keywords={}) for k, t in enumerate(tubes)]
    assert gw.compensate(wells).controls["A6"].role == "unstained"


def test_a_stain_on_one_event_in_a_thousand_is_found():
    sample = tube("a", ROWS[0], events=80_000)
    values = sample.to_numpy()
    rare = np.delete(values, np.flatnonzero(values[:, 2] > 3000)[40:], axis=0)
    result = gw.compensate(panel(a=with_events(sample, rare)))
    assert flags(result) == {"a": ("few events",)}
    assert_rows(result)


def test_a_name_or_elimination_finds_a_detector_that_is_not_the_brightest():
    rows = np.array([ROWS[0], [0.02, 1, 1.5], ROWS[2]])
    for name, reason in ("CD4 FL2", "name"), ("b", "elimination"):
        result = gw.compensate(panel(b=tube(name, rows[1])))
        assert result.controls[name].chosen_by == reason
        assert "is brighter in FL3-A" in result.notes[0]
        assert_rows(result, rows, within=0.01)


def test_an_unforced_detector_is_refused_until_it_is_given():
    tubes = [tube("a", ROWS[0]), tube("b", [0, 1, 0.95])]
    with pytest.raises(gw.InputError, match=r"b could .* FL2-A \(100%\) and FL3-A .* detectors="):
        gw.compensate(tubes)
    assert gw.compensate(tubes, detectors={"b.fcs": "fl3"}).controls["b"].detector == "FL3-A"
    for wrong, message in ({"z": "FL1"}, "no control 'z'"), ({"b": "PE"}, "one of FL1-A, FL2-A"):
        with pytest.raises(gw.InputError, match=message):
            gw.compensate(tubes, detectors=wrong)


def test_a_mislabelled_tube_and_two_dyes_on_one_detector_are_refused():
    with pytest.raises(gw.InputError, match="FL3 is named for FL3-A, but is hardly seen"):
        gw.compensate([tube("FL3", ROWS[0]), tube("b", ROWS[1])])
    with pytest.raises(gw.InputError, match=r"competes with . for FL1-A"):
        gw.compensate(panel(d=tube("d", [1, 0, 0.3])))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Compensation Controls_PE Stained Control_003", ["PE-A"]),
        ("CD4 PECy7", ["PE-Cy7-A"]),
        ("PE-Cy5", []),
        ("beads_AF700", ["Alexa Fluor 700-A"]),
        ("specimen CD45", []),
        ("CD4", ["PE-Cy7-A"]),
        ("7aad", ["7-AAD-A"]),
    ],
)
def test_names_are_matched_by_whole_words(name, expected):
    channels = [gw.Channel(n) for n in ("PE-A", "Alexa Fluor 700-A", "7-AAD-A")]
    channels.append(gw.Channel("PE-Cy7-A", "CD4"))
    found = named_detectors(gw.Sample(name, (), ArrayStore([])), channels)
    assert [channels[index].name for index in found] == expected


def test_dim_saturated_duplicated_and_missing_controls_are_named():
    rows = np.eye(4) + 0.1 * np.eye(4, k=1)
    tubes = [
        tube("faint", rows[0], level=500),
        tube("hot", rows[1], level=2.5e5),
        tube("good", rows[2]),
        tube("again", rows[2], level=5000),
    ]
    result = gw.compensate(tubes)
    assert flags(result) == {"faint": ("dim",), "hot": ("saturated",), "again": ("duplicated",)}
    assert result.missing == ("FL4-A",)
    assert "missing for FL4-A" in result.notes[-1]
    assert_rows(result, rows, within=0.03)


def test_a_control_with_no_usable_stain_is_a_failure():
    result = gw.compensate(panel(a=tube("a", ROWS[0], level=1e6), b=tube("FL2", [0, 0, 0])))
    assert "is saturated in FL1-A" in result.failures["a"]
    assert "too dim" in result.failures["FL2"]
    assert result.missing == ("FL1-A", "FL2-A")


@pytest.mark.parametrize("carrier", ["beads", "cells"])
def test_a_full_stain_is_left_out(carrier):
    result = gw.compensate(panel(d=tube("donor", *ROWS, carrier=carrier)))
    assert flags(result) == {"donor": ("several dyes",)}
    assert_rows(result)


def test_other_voltages_are_named():
    volts = ["500", "450", "500"]
    tubes = [replace(t, keywords={"$P4V": v}) for t, v in zip(panel(), volts, strict=True)]
    result = gw.compensate(tubes)
    assert flags(result) == {"b": ("other voltages",)}
    assert "FL2-A 450 V for 500 V" in result.notes[0]


def test_heights_and_widths_stay_out_of_the_matrix():
    frames = {t.name: t.to_pandas() for t in panel()}
    extra = {n: f.assign(**{"FL1-H": 1.2 * f["FL1-A"], "FL1-W": 7e4}) for n, f in frames.items()}
    assert_rows(gw.compensate(extra))


def test_log_amplified_integers_are_fitted_as_linear_values():
    def amplified(sample):
        stored = np.clip(256 * np.log10(np.maximum(sample.to_numpy() / 26, 1)), 0, 1023).round()
        channels = [
            gw.Channel(c.name.replace("-A", "-H"), log_step=1 / 256, scale=gw.Log(1e4, 4))
            for c in sample.channels
        ]
        return replace(with_events(sample, stored.astype(np.uint16)), channels=tuple(channels))

    result = gw.compensate(list(map(amplified, panel())))
    assert flags(result) == {}
    assert_rows(result)


def test_values_that_are_not_raw_are_refused():
    frames = {t.name: t.to_pandas() for t in panel()}
    with pytest.raises(gw.InputError, match="a has no value above 30"):
        gw.compensate({name: np.arcsinh(frame / 150) for name, frame in frames.items()})
    with pytest.raises(gw.InputError, match="a is compensated already"):
        gw.compensate({name: frame.add_prefix("Comp-") for name, frame in frames.items()})
    with pytest.raises(gw.InputError, match="Found 1 control"):
        gw.compensate(frames["a"])


def test_spectral_controls_give_a_row_per_dye(tmp_path):
    controls, truth = gw.simulate_controls("cells", dyes=5, detectors=40, events=2000)
    result = gw.compensate(controls)
    assert result.spillover.sources == truth.sources
    found = table(result.spillover)
    pd.testing.assert_frame_equal(found, table(truth), atol=0.006, check_like=True)
    result.save(tmp_path / "m.csv")
    again = gw.read_cohort(controls, compensation=tmp_path / "m.csv")["tube01"]
    assert again.spillover == result.spillover
    assert len(gw.compensate(controls, spectral=False).spillover.sources) == 40


def test_the_figure_has_every_pair_and_keeps_names_as_text():
    result = gw.compensate(panel(a=tube(r"$\bad{$", ROWS[0])))
    figure = gw.plot_compensation(result)
    figure.savefig(io.BytesIO())
    shown = [float(t.get_text()[:-1]) for t in figure.axes[0].texts if "%" in t.get_text()]
    assert shown == pytest.approx(100 * ROWS[~np.eye(3, dtype=bool)], abs=0.6)


def test_the_command_writes_a_matrix_and_keeps_edits(cli, tmp_path):
    _, truth = gw.simulate_controls(dyes=2, events=1000, folder=tmp_path / "controls")
    path = tmp_path / "m.csv"
    command = ("compensate", tmp_path / "controls", "-o", path)
    assert cli(*command)[0] == 0
    pd.testing.assert_frame_equal(pd.read_csv(path, index_col=0), table(truth), atol=0.006)
    assert (tmp_path / "m.png").read_bytes().startswith(b"\x89PNG")
    status, printed = cli(*command, "--detector", "tube01=FL1", "--detector", "tube02=FL1")
    assert (status, "--detector tube02=DETECTOR" in printed) == (1, True)

    (tmp_path / "controls/broken.fcs").write_text("not FCS")
    status, printed = cli(*command)
    assert (status, "broken.fcs" in printed, "The matrix is in" in printed) == (1, True, True)
    path.write_text("edited")
    assert "would be lost" in cli(*command)[1]
    assert path.read_text() == "edited"


@pytest.mark.filterwarnings("ignore:WSP references")
@pytest.mark.parametrize("detectors", [3, 40])
def test_the_workspace_carries_the_matrix_to_flowkit(detectors, tmp_path):
    controls, _ = gw.simulate_controls(
        dyes=3, detectors=detectors, events=1000, folder=tmp_path / "controls"
    )
    result, file = gw.compensate(controls), controls.paths["tube01"]
    result.save(tmp_path / "m.csv")
    axes = tuple(gw.Axis(n, "", gw.Logicle(), "file") for n in result.spillover.sources[:2])
    # Only compensation brings the positives down into this gate.
    gate = gw.Gate(gw.Rectangle((0.6, -1), (1, 0.52)), axes)
    cohort = gw.read_cohort(file, compensation=tmp_path / "m.csv")
    gating = gw.apply(template_of({"single": gate}), cohort)
    assert gw.export(gating, "wsp", tmp_path / "a.wsp") == {}
    sample = flowkit.Sample(str(file))
    workspace = flowkit.Workspace(str(tmp_path / "a.wsp"), [sample])
    np.testing.assert_allclose(workspace.get_comp_matrix(sample.id).matrix, result.spillover.rows)
    workspace.analyze_samples(use_mp=False)
    count = workspace.get_gating_results(sample.id).report["count"].item()
    assert count == gating.mask("tube01", "single").sum() > 400


def test_real_controls_give_the_samples_matrix_beside_a_stray_sample(data):
    folder = data / "raw/activation"
    stray = folder / "samples/Activation_1.fcs"
    result = gw.compensate([folder / "controls", stray])
    assert flags(result) == {"Activation_1": ("several dyes",)}
    assert result.controls["Compensation-FITC"].detector == "Alexa Fluor 488-A"
    assert len(result.missing) == 5
    assert_rows(result, gw.read_sample(stray).spillover.rows, within=0.03)


@pytest.mark.parametrize(
    "name", ["compensate", "plot_compensation", "simulate_controls", "Compensation"]
)
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for example in doctest.DocTestFinder().find(getattr(gw, name), globs={"gw": gw}):
        assert not doctest.DocTestRunner().run(example).failed
