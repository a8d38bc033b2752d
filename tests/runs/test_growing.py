"""A study that grows by batches. All files are simulated."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from builders import above, edit_gate, kept, stored, template_of, write_tube
from hypothesis import given, settings
from hypothesis import strategies as st

import gatewright as gw
from gatewright.runs.run import Run

BRIGHT = template_of({"bright": above(2000)})


@pytest.fixture(autouse=True)
def weeks(flow, short_model, tmp_path, monkeypatch):
    """Two batches of three files, which the instrument named alike."""
    monkeypatch.chdir(tmp_path)
    short_model.save("model")
    for number in range(6):
        path = Path(f"week{number // 3 + 1}/Tube_00{number % 3 + 1}.fcs")
        path.parent.mkdir(exist_ok=True)
        shutil.copy(flow.cohort.file(f"flow0{number + 1}").path, path)


WEEK1 = ["Tube_001", "Tube_002", "Tube_003"]
WEEK2 = [f"week2_{name}" for name in WEEK1]


def in_table(run="run"):
    return list(pd.read_csv(f"{run}/populations.csv")["sample"].unique())


def test_a_second_batch_is_added_and_the_first_keeps_its_names_and_edits(cli, flow, short_model):
    cli("predict", "model", "week1", "-o", "run")
    edited = edit_gate("run", "Tube_001", "CD3")
    status, printed = cli("predict", "model", "week2", "-o", "run")
    assert (status, "Added 3 samples" in printed, "Kept 3 samples" in printed) == (0, True, True)
    run, alone = gw.load_run("run"), short_model.predict(flow.cohort).samples
    assert in_table() == WEEK1 + WEEK2
    assert run.gate("Tube_001", "CD3") == edited
    assert list(run.samples.values())[1:] == list(alone.values())[1:]
    assert kept(short_model.predict(["week2", "week1"], run="run")) == 6


def test_a_new_model_gates_every_unreviewed_sample_again(flow, short_model, other_model):
    short_model.predict("week1", run="run")
    edited = edit_gate("run", "Tube_001", "CD3")
    run = other_model.predict("week2", run="run")
    assert (
        list(run.samples.values())[1:]
        == list(other_model.predict(flow.cohort).samples.values())[1:]
    )
    assert run.gate("Tube_001", "CD3") == edited


def test_a_sample_that_a_new_model_cannot_reach_is_named_and_comes_back(short_model, other_model):
    short_model.predict("week1", run="run")
    edited = edit_gate("run", "Tube_001", "CD3")
    Path("week1").rename("archive")
    assert not short_model.predict("week2", run="run").failures
    assert list(other_model.predict("week2", run="run").failures) == WEEK1
    assert in_table() == WEEK2
    assert other_model.predict("archive", run="run").gate("Tube_001", "CD3") == edited
    assert in_table() == WEEK1 + WEEK2


def test_fresh_starts_again_but_loses_no_edit(cli):
    cli("predict", "model", "week1", "-o", "run")
    edited = edit_gate("run", "Tube_001", "CD3")
    status, printed = cli("predict", "model", "week2", "-o", "run", "--fresh")
    assert (status, "Took out 3 samples that run had" in printed) == (0, True)
    assert in_table() == ["Tube_002", "Tube_003", "week2_Tube_001"]
    assert not any(gated.reviewed for gated in gw.load_run("run").samples.values())
    cli("predict", "model", "week1/Tube_001.fcs", "-o", "run")
    assert gw.load_run("run").gate("Tube_001", "CD3") == edited


@pytest.mark.parametrize("way", ["command", "undo", "predict"])
def test_a_removal_can_be_undone(cli, way):
    cli("predict", "model", "week1", "-o", "run")
    edit_gate("run", "Tube_002", "CD3")
    before = stored("run")
    assert cli("remove", "run", "tube_002.fcs")[0] == 0
    assert in_table() == ["Tube_001", "Tube_003"]
    if way == "undo":
        run = Run("run")
        time = run.next_to_revert()[0].time
        run.edit(run.reverting(time), time)
    elif way == "command":
        cli("remove", "run", "Tube_002", "--undo")
    else:
        assert "Brought back Tube_002" in cli("predict", "model", "week1", "-o", "run")[1]
    assert stored("run") == before


def test_a_removed_sample_does_not_return_with_an_older_models_gates(cli, other_model):
    cli("predict", "model", "week1", "-o", "run")
    gw.remove_samples("run", "Tube_002")
    other_model.predict("week2", run="run")
    assert "Give its file again" in cli("remove", "run", "Tube_002", "--undo")[1]
    assert "Tube_002" not in in_table()


def test_a_name_to_remove_must_be_one_samples(cli):
    cli("predict", "model", "week1", "week2", "-o", "run")
    before = stored("run")
    assert "could be week1_Tube_001 or week2_Tube_001" in cli("remove", "run", "Tube_001")[1]
    assert "Closest" in cli("remove", "run", "week1_Tube_002", "week1_Tube_9")[1]
    assert stored("run") == before


def test_a_renamed_file_is_still_its_sample(cli):
    cli("predict", "model", "week1", "-o", "run")
    edited = edit_gate("run", "Tube_002", "CD3")
    Path("week1/Tube_002.fcs").rename("week1/donor 7.fcs")
    status, printed = cli("predict", "model", "week1", "-o", "run")
    assert (status, "donor 7.fcs is the sample Tube_002" in printed) == (0, True)
    assert (in_table(), gw.load_run("run").gate("Tube_002", "CD3")) == (WEEK1, edited)
    assert cli("export", "run", "--to", "labels", "-o", "labels")[0] == 0


def test_files_that_exchange_names_take_their_edits_with_them(short_model):
    short_model.predict("week1", run="run")
    edit_gate("run", "Tube_001", "CD3")
    before = gw.load_run("run").frequencies()[["sample", "count", "origin"]]
    for old, new in (("Tube_001", "x"), ("Tube_002", "Tube_001"), ("x", "Tube_002")):
        Path(f"week1/{old}.fcs").rename(f"week1/{new}.fcs")
    assert short_model.predict("week1", run="run").frequencies()[before.columns].equals(before)


def test_a_file_that_the_instrument_overwrites_is_a_new_sample():
    gw.apply(BRIGHT, write_tube("inbox/A1.fcs", 0.1, time="09:00:00"), run="run")
    edit_gate("run", "A1", "bright")
    run = gw.apply(BRIGHT, write_tube("inbox/A1.fcs", 0.5, time="15:30:00"), run="run")
    assert {n: (s.counts["bright"], s.reviewed) for n, s in run.samples.items()} == {
        "inbox_A1": (1000, False)
    }
    assert "is no longer the sample A1" in run.failures["A1"]


def test_a_copy_under_another_name_is_pointed_out(short_model):
    shutil.copy("week1/Tube_001.fcs", "week1/again.fcs")
    assert "again and Tube_001 hold the same" in " ".join(
        short_model.predict("week1", run="run").notes
    )


def test_a_file_overwritten_with_another_samples_events_is_pointed_out():
    gw.apply(BRIGHT, [write_tube("a.fcs", 0.2), write_tube("b.fcs", 0.5)], run="run")
    shutil.copy("a.fcs", "b.fcs")
    assert "a and b hold the same events" in " ".join(gw.apply(BRIGHT, "b.fcs", run="run").notes)


def test_an_error_says_which_of_two_files_with_one_name_is_meant(cli):
    for week in ("week1", "week2"):
        gw.apply(BRIGHT, write_tube(f"{week}/A1.fcs", 0.2, seed=int(week[-1])), run="run")
    write_tube("week2/A1.fcs", 0.5)
    status, printed = cli("export", "run", "--to", "labels", "-o", "labels")
    assert (status, "This concerns week2_A1." in printed) == (1, True)


def test_a_runs_own_tables_are_no_samples_of_its_folder():
    Path("tables").mkdir()
    pd.DataFrame({"x": [100.0, 5000.0], "y": [1.0, 2.0]}).to_csv("tables/a.csv", index=False)
    for _ in range(2):
        gating = gw.apply(BRIGHT, "tables", run="tables")
        assert (list(gating.samples), gating.failures) == (["a"], {})


def test_each_weeks_workspace_gates_its_own_samples(flow):
    for week in ("week1", "week2"):
        gw.export(gw.apply(flow, week), "wsp", f"{week}/study.wsp")
        gw.apply(f"{week}/study.wsp", week, run="run")
    with Path("week2/study.wsp").open("a") as saved_again:
        saved_again.write("\n")
    run = gw.apply("week2/study.wsp", "week2", run="run")
    assert (list(run.samples), kept(run)) == (WEEK1 + WEEK2, 3)
    assert all(row.matches_stored for row in run.rows())


def test_a_mistyped_path_does_not_stay_but_a_broken_file_does(cli):
    Path("week1/broken.fcs").write_bytes(b"FCS3.1")
    assert cli("predict", "model", "week1", "week1/typo.fcs", "-o", "run")[0] == 1
    assert list(gw.load_run("run").failures) == ["broken"]
    cli("remove", "run", "broken")
    assert cli("predict", "model", "week2", "-o", "run")[0] == 0


@settings(max_examples=8)
@given(st.lists(st.sets(st.integers(0, 5), min_size=1), min_size=1, max_size=4))
def test_in_any_order_of_batches_each_file_is_one_sample_with_one_name(tmp_path_factory, batches):
    folder = tmp_path_factory.mktemp("batches")
    files = [write_tube(folder / f"p{n % 3}/A{n // 3}.fcs", (n + 1) / 10) for n in range(6)]
    names = {}
    for batch in batches:
        run = gw.apply(BRIGHT, [files[n] for n in batch], run=folder / "run")
        now = {gated.counts["bright"] // 200 - 1: name for name, gated in run.samples.items()}
        assert now.keys() == names.keys() | batch
        assert (len(now), names.items() <= now.items()) == (len(run.samples), True)
        names = now


def test_a_weeks_gate_file_does_not_take_an_earlier_namesake(flow):
    for week in ("week1", "week2"):
        gw.export(gw.apply(flow, week), "cytobank", f"{week}.xml")
        run = gw.apply(f"{week}.xml", week, run="run")
    assert (list(run.samples), kept(run)) == (WEEK1 + WEEK2, 3)


def test_one_of_two_swapped_files_is_still_recognised(short_model):
    short_model.predict("week1", run="run")
    for old, new in (("Tube_001", "x"), ("Tube_002", "Tube_001"), ("x", "Tube_002")):
        Path(f"week1/{old}.fcs").rename(f"week1/{new}.fcs")
    notes = short_model.predict("week1/Tube_001.fcs", run="run").notes
    assert "Tube_001.fcs is the sample Tube_002, which keeps its name." in notes


def test_saving_a_run_over_itself_keeps_a_removed_sample(short_model):
    short_model.predict("week1", run="run")
    before = stored("run")
    gw.remove_samples("run", "Tube_002")
    gw.save_run(gw.load_run("run"), "run")
    gw.remove_samples("run", "Tube_002", undo=True)
    assert stored("run") == before


def test_a_shared_gate_is_flagged_while_its_group_is_another(short_model):
    share = [gw.Share("CD3")]
    short_model.predict("week1", run="run", share=share)
    gw.remove_samples("run", "Tube_002")
    assert gw.load_run("run").frequencies()["flags"].str.contains("group has changed").sum() == 2
    rest = "week1/Tube_00[13].fcs"
    run = short_model.predict(rest, run="run", share=share)
    assert run.samples == short_model.predict(rest, share=share).samples


class TestTheSheet:
    def test_of_a_batch_leaves_the_other_rows_in_review_and_compare(self, cli):
        first = self.sheet("file,group\nTube_001,a\nTube_002,a\nTube_003,b\n")
        cli("predict", "model", "week1", "-o", "run", "--metadata", first)
        second = self.sheet("file,group\nTube_001,a\nTube_002,b\nTube_003,b\n")
        gw.review("week2", output="run", sheet=second, browser=False).stop()
        assert self.column() == dict(zip(WEEK1 + WEEK2, "aababb", strict=True))
        cli("predict", "model", "week2", "-o", "run")
        part = self.sheet(
            "name,group\nTube_001,a\nTube_002,a\nweek2_Tube_002,b\nweek2_Tube_003,b\n"
        )
        cli("compare", "run", "--metadata", part, "--by", "group", "-o", "p.csv")
        assert list(pd.read_csv("p.csv").loc[0, ["n_a", "n_b"]]) == [2, 2]
        assert (len(self.column()), len(gw.load_run("run").results)) == (6, 2)

    def test_row_of_a_dropped_sample_is_not_inherited(self, cli):
        sheet = self.sheet("file,group\nTube_001.fcs,a\n")
        cli("predict", "model", "week1", "-o", "run", "--metadata", sheet)
        cli("predict", "model", "week2", "-o", "run", "--fresh")
        assert not gw.load_run("run").cohort.sheet

    def sheet(self, text, name="sheet.csv"):
        Path(name).write_text(text)
        return name

    def column(self, heading="group"):
        return gw.load_run("run").cohort.column(heading)

    def test_stays_however_it_was_added(self, cli, other_model):
        cli("predict", "model", "week1", "-o", "run")
        sheet = self.sheet("file,group\nTube_001.fcs,a\nTube_002.fcs,b\n")
        gw.review("run", sheet=sheet, browser=False).stop()
        other_model.save("other")
        printed = cli("predict", "other", "week2", "-o", "run")[1]
        assert self.column() == {"Tube_001": "a", "Tube_002": "b"}
        assert "no row for Tube_003, week2_Tube_001" in printed

    def test_of_each_batch_is_about_that_batch(self, cli):
        for week, groups in (("week1", "abc"), ("week2", "de")):
            rows = "".join(f"Tube_00{n}.fcs,{group}\n" for n, group in enumerate(groups, 1))
            cli(
                "predict",
                "model",
                week,
                "-o",
                "run",
                "--metadata",
                self.sheet(f"file,group\n{rows}"),
            )
        assert self.column() == dict(zip(WEEK1 + WEEK2, "abcde", strict=False))

    def test_of_the_last_batch_is_not_taken_for_the_next(self, cli):
        sheet = self.sheet("file,group\nTube_001.fcs,a\nTube_002.fcs,b\n")
        for week in ("week1", "week2"):
            cli("predict", "model", week, "-o", "run", "--metadata", sheet)
        assert self.column() == {"Tube_001": "a", "Tube_002": "b"}

    def test_may_list_samples_before_they_arrive(self, cli):
        sheet = self.sheet("file,group\nweek2/Tube_001.fcs,b\nweek1/Tube_001.fcs,a\n")
        cli("predict", "model", "week1", "-o", "run", "--metadata", sheet)
        cli("predict", "model", "week2", "-o", "run")
        assert self.column() == {"Tube_001": "a", "week2_Tube_001": "b"}

    def test_may_use_the_runs_names(self, cli):
        cli("predict", "model", "week1", "-o", "run")
        sheet = self.sheet("sample,group\nTube_001,a\nweek2_Tube_001,b\n")
        cli("predict", "model", "week2", "-o", "run", "--metadata", sheet)
        assert self.column() == {"Tube_001": "a", "week2_Tube_001": "b"}


class TestResultsAreDropped:
    @pytest.fixture(autouse=True)
    def compared(self, cli):
        cli("predict", "model", "week1", "week2", "-o", "run")
        self.compare(cli, "group", "aaabbb")
        assert len(gw.load_run("run").results) == 2

    def write(self, groups):
        names = zip(gw.load_run("run").samples, groups, "xyxyxy", strict=True)
        Path("s.csv").write_text("sample,group,sex\n" + "".join(f"{','.join(r)}\n" for r in names))

    def compare(self, cli, by, groups):
        self.write(groups)
        assert cli("compare", "run", "--metadata", "s.csv", "--by", by, "-o", "p.csv")[0] == 0

    def test_by_another_sheet_and_not_by_the_same(self, cli):
        self.compare(cli, "sex", "aaabbb")
        cli("predict", "model", "week1", "week2", "-o", "run", "--metadata", "s.csv")
        assert len(gw.load_run("run").results) == 4
        self.compare(cli, "sex", "aabbbb")
        assert [title.split()[-1] for title in gw.load_run("run").results] == ["sex", "sex"]
        self.write("aaabbb")
        gw.review("run", sheet="s.csv", browser=False).stop()
        assert not gw.load_run("run").results

    def test_by_a_removal(self):
        gw.remove_samples("run", "week1_Tube_001")
        assert not gw.load_run("run").results

    def test_by_a_new_sample(self, cli):
        shutil.copy("week1/Tube_001.fcs", "late.fcs")
        assert "were dropped" in cli("predict", "model", "late.fcs", "-o", "run")[1]

    def test_and_refused_if_the_gates_moved_while_they_were_computed(self):
        comparison = gw.compare(gw.load_run("run"), by="group")
        edit_gate("run", "week1_Tube_001", "CD3")
        with pytest.raises(gw.InputError, match="not of the run's present gates"):
            gw.keep_results("run", comparison.results)
