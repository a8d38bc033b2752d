"""What holds after any edit, through `Run` and without the app."""

import shutil
from dataclasses import replace
from functools import partial

import flowio
import flowkit
import numpy as np
import pandas as pd
import pytest
from builders import fcs_bytes, fcs_keywords, stored, template_of
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import gatewright as gw
from gatewright.clean.checks.measuring import measure_ungated
from gatewright.data.progress import silent
from gatewright.gates.reprojection import shape_from_vertices
from gatewright.learn import sample_changes, tree_changes
from gatewright.learn.confidence import DOUBTFUL_PARENT
from gatewright.learn.corrections import learn_from_corrections
from gatewright.learn.follow_up import follow_up
from gatewright.review.views import Views
from gatewright.runs import edits, tree_edits
from gatewright.runs.missing_markers import missing_markers
from gatewright.runs.run import Run

SCALE = gw.Linear(0, 1000)
X, Y, Z = (
    gw.Axis(name, marker, SCALE) for name, marker in [("x", "CD3"), ("y", "CD4"), ("z", "CD8")]
)
GATES = {
    "T": gw.Gate(gw.Rectangle((0.5,), (1.0,)), (X,)),
    "T/CD4": gw.Gate(gw.Polygon(((0.5, 0), (1, 0), (1, 0.45), (0.5, 0.5))), (Y, Z)),
    "T/CD8": gw.Gate(gw.Rectangle((0.1, 0.58), (0.42, 0.9)), (Y, Z)),
    "T/DN": gw.Gate(gw.Polygon(((0, 0), (0.5, 0), (0.5, 0.5), (0, 0.45))), (Y, Z)),
}
NAMES = ["s1", "s2", "s3", "s4"]


def write(path, seed, last="CD8"):
    rng = np.random.default_rng(seed)
    centres = np.array([[200, 250, 250], [750, 750, 250], [750, 250, 750], [750, 250, 250]])
    events = centres[rng.integers(4, size=800)] + rng.normal(0, 50, (800, 3)) + rng.normal(0, 15, 3)
    text = fcs_keywords(["x", "y", "z"], 800, top=1000, MODE="L", P1S="CD3", P2S="CD4", P3S=last)
    path.write_bytes(fcs_bytes(text, events.astype("<f4").tobytes()))
    return path


def plot_state(gating, sample, population):
    return Views().panel(gating, sample, gating.strategy[population].path)["state"]


class Review:
    """Makes the app's edits. Each opens the run anew, as after a restart."""

    def __init__(self, path):
        self.path = path

    @property
    def gating(self):
        return gw.load_run(self.path)

    def placed(self, sample, population):
        gating = self.gating
        return gating.samples[sample].gates[gating.strategy[population].path]

    def change(self, function, *arguments, **options):
        Run(self.path).edit(lambda study: function(study, *arguments, **options)[:2])

    def edit(self, function, *arguments, **options):
        def on_study(study):
            gating, action = function(study.gating, *arguments, **options)
            return follow_up(study, study.with_gates_of(gating)), action

        self.change(on_study)

    def shift(self, sample, population, x, y=0.0):
        def move(dimensions, shape):
            return shape_from_vertices(shape, shape.outline(-np.inf, np.inf) + np.array([x, y]))

        self.edit(
            edits.reshape, sample, population, move, self.placed(sample, population).gate.axes
        )

    def learn(self):
        self.change(learn_from_corrections, silent)

    def revert(self, which=0):
        run = Run(self.path)
        if step := run.next_to_revert()[which]:
            run.edit(run.reverting(step.time), step.time)

    def check_counts(self):
        gating = self.gating
        for name in gating.samples:
            gating.membership(gating.cohort[name])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rules")
    (folder / "fcs").mkdir()
    for seed, name in enumerate(NAMES):
        write(folder / "fcs" / f"{name}.fcs", seed)
    pd.DataFrame({"sample": NAMES, "batch": list("aaab")}).to_csv(folder / "sheet.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def model(folder):
    return gw.train(write(folder / "example.fcs", 99), gates=template_of(GATES))


@pytest.fixture
def start(model, folder, tmp_path):
    def predict(**options):
        model.predict(folder / "fcs", run=tmp_path / "run", sheet=folder / "sheet.csv", **options)
        return Review(tmp_path / "run")

    return predict


@pytest.fixture
def review(start):
    return start()


@pytest.fixture
def applied(folder, tmp_path):
    one = gw.apply(template_of(GATES), folder / "fcs/s1.fcs")
    gw.export(one, "gatingml", tmp_path / "gates.xml")
    gw.apply(tmp_path / "gates.xml", folder / "fcs", run=tmp_path / "run")
    return Review(tmp_path / "run")


@pytest.fixture
def drawn(folder, tmp_path):
    """A run of raw files, gated from a tree that was drawn on s1."""
    Run(tmp_path / "run").add_files(gw.read_cohort(folder / "fcs"), None, measure_ungated)
    review = Review(tmp_path / "run")
    for path in ("T", "T/CD4"):
        parent, _, name = path.rpartition("/")
        review.edit(tree_edits.draw, "s1", parent, name, GATES[path].shape, GATES[path].axes)
    review.edit(tree_edits.draw, "s1", "T/CD4", "Bright", gw.Rectangle((0.75,), (1,)), (Y,))
    review.learn()
    return review


samples, populations = st.sampled_from(NAMES[:3]), st.sampled_from(list(GATES))
actions = st.one_of(
    st.tuples(st.just("shift"), samples, populations, st.sampled_from([-0.12, 0.06])),
    st.tuples(st.just("copy"), samples, populations),
    st.tuples(st.just("reset"), samples, populations),
    st.tuples(st.sampled_from(["learn", "undo", "redo"])),
)


@settings(max_examples=4, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(actions, min_size=5, max_size=7))
def test_any_review_keeps_siblings_apart_and_can_be_taken_back_whole(
    review, tmp_path_factory, steps
):
    first = review.gating
    review = Review(shutil.copytree(review.path, tmp_path_factory.mktemp("copy") / "run"))
    for action, *on in [("shift", "s1", "T/CD4", -0.12), *steps]:
        if action == "shift":
            review.shift(*on)
        elif action == "copy":
            review.edit(edits.copy, on[0], NAMES, on[1], corrections="keep")
        elif action == "reset":
            review.edit(edits.reset, *on)
        elif action != "learn":
            review.revert(action == "redo")
        elif any(
            g.origin == "edited" for s in review.gating.samples.values() for g in s.gates.values()
        ):
            review.learn()
        gating = review.gating
        for name in NAMES:
            events = gating.membership(gating.cohort[name])
            assert (
                sum(events.mask(f"T/{each}").astype(int) for each in ("CD4", "CD8", "DN")).max()
                == 1
            )
    for name in NAMES:
        for population in ("T", "CD4"):
            review.edit(edits.reset, name, population)
    assert review.gating.samples == first.samples
    assert review.gating.provenance == first.provenance


class TestCopy:
    def test_it_moves_the_gate_and_its_complement_and_leaves_the_rest_unreviewed(self, review):
        review.shift("s1", "CD4", 0.05)
        before = review.placed("s2", "CD8")
        review.edit(edits.copy, "s1", ["s2"], "CD4")
        assert review.placed("s2", "CD4").gate == review.placed("s1", "CD4").gate
        assert (review.placed("s2", "DN").origin, review.placed("s2", "CD8")) == ("edited", before)
        assert plot_state(review.gating, "s2", "CD4") == "open"

    def test_it_names_a_correction_that_is_in_the_way_and_replaces_it_only_if_asked(self, review):
        review.shift("s1", "CD4", -0.1)
        review.shift("s2", "CD8", 0.01)
        review.shift("s3", "DN", 0.02)
        effects, own = (
            edits.corrections_in_the_way(review.gating, "s1", NAMES, "CD4"),
            review.placed("s2", "CD8"),
        )
        assert {name: set(paths) for name, paths in effects.items()} == {"s3": {"T/CD4", "T/DN"}}
        with pytest.raises(gw.InputError, match="DN on s3"):
            review.edit(edits.copy, "s1", NAMES, "CD4")
        review.edit(edits.copy, "s1", NAMES, "CD4", corrections="replace")
        assert review.placed("s3", "CD4").gate == review.placed("s1", "CD4").gate
        assert review.placed("s2", "CD8") == own

    def test_a_batch_can_be_corrected_again_and_keeps_its_own_corrections(self, review):
        review.shift("s3", "T", 0.03)
        own, batch = review.gating.samples, edits.batch_of(review.gating, "s1", "batch")
        for by in (-0.05, 0.02):
            review.shift("s1", "T", by)
            review.edit(edits.copy, "s1", batch, "T", corrections="keep")
            assert review.placed("s2", "T").gate == review.placed("s1", "T").gate
        assert [review.gating.samples[name] for name in ("s3", "s4")] == [own["s3"], own["s4"]]
        assert (
            review.gating.history[-1].action
            == "Copied T from s1 to s2, and kept the corrections of s3"
        )


class TestBelowAnEdit:
    def test_children_get_what_a_new_prediction_gives_and_reviewed_ones_stay(self, review, start):
        review.edit(edits.accept, ["s2"], "CD4")
        before = review.gating
        for name in ("s1", "s2"):
            review.shift(name, "T", -0.4)
        after = review.gating
        assert after.gate("s2", "CD4") == before.gate("s2", "CD4")
        assert after.samples["s1"].gates["T/CD4"] != before.samples["s1"].gates["T/CD4"]
        assert (
            start(populations=list(GATES), fresh=True).gating.samples["s1"] == after.samples["s1"]
        )

    @pytest.mark.parametrize("share", [[], [gw.Share("CD4", by="batch")]])
    def test_an_emptied_plot_has_no_confidence_until_its_events_return(self, start, share):
        review = start(share=share)
        before = review.gating.samples
        review.shift("s1", "T", 2)
        assert (review.placed("s1", "CD4").confidence, bool(review.placed("s1", "CD4").flags)) == (
            0,
            True,
        )
        review.edit(edits.reset, "s1", "T")
        assert review.gating.samples == before

    def test_accepting_a_doubtful_parent_clears_its_childrens_flag_and_moves_nothing(self, review):
        def with_doubt(study):
            gated = study.gating.samples["s1"]
            gates = {
                p: replace(g, confidence=0.3, flags=(DOUBTFUL_PARENT,))
                for p, g in gated.gates.items()
            }
            return study.with_gates_of(edits.recounted(study.gating, {"s1": gates})), "Doubted"

        before = review.placed("s1", "CD4")
        review.change(with_doubt)
        review.edit(edits.accept, ["s1"], "T")
        after = review.placed("s1", "CD4")
        assert (after.gate, DOUBTFUL_PARENT in after.flags) == (before.gate, False)
        assert after.confidence >= before.confidence


class TestLearning:
    def test_a_population_drawn_on_an_accepted_plot_is_open_and_each_learn_places_it(self, review):
        review.edit(edits.accept, NAMES, "CD4")
        review.edit(tree_edits.draw, "s1", "T", "DP", gw.Rectangle((0.6, 0.6), (0.9, 0.9)), (Y, Z))
        assert plot_state(review.gating, "s2", "CD4") == "open"
        review.learn()
        first = review.placed("s2", "DP")
        # It is flagged because it is empty.
        assert (first.origin, plot_state(review.gating, "s2", "CD4")) == ("predicted", "flagged")
        review.shift("s1", "DP", 0.08)
        review.learn()
        assert review.placed("s2", "DP").gate.shape.low[0] > first.gate.shape.low[0] + 0.04

    def test_a_mistake_that_is_reset_leaves_no_trace(self, review):
        review.shift("s2", "T", -0.02)
        review.learn()
        sound = review.gating
        review.shift("s1", "T", 0.25)
        review.learn()
        assert review.gating.gate("s3", "T") != sound.gate("s3", "T")
        review.edit(edits.reset, "s1", "T")
        assert (review.gating.samples, review.gating.provenance) == (
            sound.samples,
            sound.provenance,
        )

    def test_a_gate_files_template_comes_back_with_the_last_correction(self, applied):
        before = applied.gating
        for name in ("s1", "s2"):
            applied.shift(name, "T", 0.1)
            applied.learn()
        for name in ("s1", "s2"):
            applied.edit(edits.reset, name, "T")
        assert (applied.gating.samples, applied.gating.provenance) == (
            before.samples,
            before.provenance,
        )

    def test_the_only_example_can_be_taken_back_once_there_is_another(self, drawn):
        with pytest.raises(gw.InputError, match="no prediction"):
            drawn.edit(edits.reset, "s1", "T")
        with pytest.raises(gw.InputError, match="no example of"):
            drawn.change(sample_changes.exclude_samples, ["s1"], "clog")
        drawn.shift("s2", "T", 0.2)
        drawn.edit(edits.reset, "s1", "T")
        assert drawn.placed("s1", "T").gate.shape.low[0] > 0.6

    @pytest.mark.parametrize("population", ["T", "CD8"])
    def test_a_locked_gate_does_not_move(self, start, population):
        review = start(lock=[population])
        locked = review.placed("s2", population).gate
        review.shift("s1", population, 0.05)
        review.learn()
        assert review.placed("s2", population).gate == locked

    def test_a_shared_gate_stays_one_gate_in_each_group(self, start):
        review = start(share=[gw.Share("T", by="batch")])
        review.edit(edits.accept, ["s1"], "T")
        review.shift("s4", "T", 0.1)
        review.learn()
        assert len({review.placed(name, "T").gate for name in NAMES[:3]}) == 1


class TestTheTree:
    def test_a_moved_population_takes_its_branch_and_its_model(self, drawn):
        before = stored(drawn.path)
        drawn.change(tree_changes.move_population, "CD4", "")
        assert set(drawn.gating.samples["s2"].gates) == {"T", "CD4", "CD4/Bright"}
        assert set(gw.load_model(drawn.path).strategy.by_path) == {"T", "CD4", "CD4/Bright"}
        assert drawn.placed("s1", "CD4").gate == GATES["T/CD4"]
        drawn.check_counts()
        with pytest.raises(gw.InputError, match="under itself"):
            drawn.change(tree_changes.move_population, "CD4", "Bright")
        drawn.revert()
        assert stored(drawn.path) == before

    def test_other_scales_hold_the_same_events(self, drawn):
        drawn.shift("s1", "CD4", 0, -0.2)
        before = drawn.gating
        axes = tuple(replace(each, transform=gw.Arcsinh(50)) for each in (Z, Y))
        drawn.change(tree_changes.change_plot_axes, "s1", "CD4", axes)
        after = drawn.gating
        assert (after.gate("s3", "CD4").axes, drawn.placed("s3", "CD4").origin) == (
            axes,
            "predicted",
        )
        assert max((after.mask(n, "CD4") != before.mask(n, "CD4")).sum() for n in NAMES) <= 2

    def test_other_channels_keep_the_branch_and_reopen_the_plot(self, drawn):
        for population in ("CD4", "Bright"):
            drawn.edit(edits.accept, ["s2"], population)
        drawn.change(tree_changes.change_plot_axes, "s1", "CD4", (Y, X))
        assert [drawn.placed("s2", p).origin for p in ("CD4", "Bright")] == [
            "predicted",
            "accepted",
        ]
        assert drawn.placed("s2", "CD4").gate.axes == (Y, X)
        drawn.check_counts()


SCALED = tuple(replace(each, transform=gw.Arcsinh(50)) for each in (Z, Y))


def values_of(sample):
    """The file's x, y and z, as another reader has them."""
    return np.reshape(flowio.FlowData(str(sample.path)).events, (-1, 3)).T


class TestAGivenTree:
    """Populations of a model or a gate file, which has them as they were."""

    @pytest.fixture(params=["review", "applied"])
    def given(self, request, model, folder, tmp_path):
        """A run, whose `again` gives its command once more, with a copy of s4 as well."""
        review = request.getfixturevalue(request.param)
        files = [folder / "fcs", shutil.copy(folder / "fcs/s4.fcs", tmp_path / "late.fcs")]
        is_model = request.param == "review"
        command = model.predict if is_model else partial(gw.apply, tmp_path / "gates.xml")
        review.again = partial(command, files, run=review.path)
        return review

    def test_a_move_holds_through_learning_the_command_and_added_files(self, given, tmp_path):
        given.shift("s2", "CD8", 0.01)
        before, edited = stored(given.path), given.gating.gate("s2", "CD8")
        given.change(tree_changes.move_population, "CD8", "")
        given.revert()
        assert stored(given.path) == before
        given.revert(1)
        given.learn()
        given.again()
        given.change(sample_changes.add_samples, write(tmp_path / "new.fcs", 7))
        after = given.gating
        assert set(after.strategy.by_path) == {"T", "T/CD4", "T/DN", "CD8"}
        assert (after.gate("s2", "CD8"), len(after.samples)) == (edited, 6)
        assert after.provenance.learned_model
        for name, gated in after.samples.items():
            _, y, z = values_of(after.cohort[name])
            assert gated.counts["CD8"] == pytest.approx(((y < 500) & (z > 500)).sum(), rel=0.05)
        given.check_counts()

    def test_new_names_and_deletions_hold_and_free_the_former_names(self, given, tmp_path):
        given.shift("s2", "CD8", 0.01)
        given.shift("s1", "DN", 0.01)
        given.learn()
        before, counts = stored(given.path), given.gating.samples["s4"].counts
        given.change(tree_changes.rename_population, "T", "CD3")
        given.change(tree_changes.rename_population, "CD8", "Killer")
        assert given.gating.samples["s4"].counts["CD3/Killer"] == counts["T/CD8"]
        given.change(tree_changes.delete_population, "DN")
        for _ in range(3):
            given.revert()
        assert stored(given.path) == before
        for _ in range(3):
            given.revert(1)
        for name in ("DN", "CD8"):
            given.edit(tree_edits.draw, "s1", "CD3", name, gw.Rectangle((0.75,), (1.0,)), (X,))
        given.change(tree_changes.rename_population, "CD8", "Bright")
        given.learn()
        given.again()
        given.change(sample_changes.add_samples, write(tmp_path / "new.fcs", 7))
        after = given.gating
        below = {"CD3/CD4", "CD3/Killer", "CD3/DN", "CD3/Bright"}
        assert set(after.strategy.by_path) == set(after.samples["new"].gates) == {"CD3", *below}
        assert after.gate("new", "DN").axes == (X,)
        _, y, z = values_of(after.cohort["new"])
        killers = ((y < 500) & (z > 500)).sum()
        assert after.samples["new"].counts["CD3/Killer"] == pytest.approx(killers, rel=0.05)
        given.check_counts()

    def test_a_population_that_was_moved_out_outlives_its_former_parent(self, given):
        given.change(tree_changes.move_population, "CD8", "")
        given.change(tree_changes.delete_population, "T")
        after = given.again()
        assert list(after.strategy.by_path) == list(after.samples["late"].gates) == ["CD8"]
        assert after.samples["late"].counts == after.samples["s4"].counts

    def test_the_command_may_still_name_renamed_and_deleted_populations(self, start, folder):
        options = {"lock": ["T", "DN"], "share": [gw.Share("CD8", by="batch")]}
        review = start(**options)
        review.change(tree_changes.rename_population, "T", "CD3")
        review.change(tree_changes.rename_population, "CD8", "Killer")
        review.change(tree_changes.delete_population, "DN")
        other = gw.train(folder / "fcs/s2.fcs", gates=template_of(GATES))
        for after in (
            start(**options).gating,
            other.predict(folder / "fcs", run=review.path, **options),
        ):
            assert set(after.samples["s3"].gates) == {"CD3", "CD3/CD4", "CD3/Killer"}
            assert after.provenance.lock == ("CD3",)
            assert after.gate("s1", "Killer") == after.gate("s3", "Killer")

    def test_a_move_back_leaves_the_tree_as_it_was_given(self, given):
        given.change(tree_changes.move_population, "CD8", "")
        given.change(tree_changes.move_population, "CD8", "T")
        after = given.again()
        assert (set(after.samples["late"].gates), after.provenance.moved) == (set(GATES), ())

    def test_a_drawn_gate_can_go_above_the_given_ones(self, given):
        given.edit(tree_edits.draw, "s1", "", "Cells", gw.Rectangle((0.0,), (0.97,)), (Y,))
        with pytest.raises(gw.InputError, match="Gate the rest first"):
            given.change(tree_changes.move_population, "T", "Cells")
        given.learn()
        given.change(tree_changes.move_population, "T", "Cells")
        after = given.again()
        assert set(after.samples["late"].gates) == {"Cells", *(f"Cells/{p}" for p in GATES)}
        assert not tree_edits.drawn_here(after, None) & {"Cells", "Cells/T"}
        given.learn()
        assert given.gating.samples["late"].counts == given.gating.samples["s4"].counts

    def test_other_scales_hold_the_same_events_in_later_samples_too(self, given):
        before = given.gating
        given.change(tree_changes.change_plot_axes, "s1", "CD4", SCALED)
        after = given.again()
        assert after.gate("late", "CD4") == after.gate("s4", "CD4")
        assert max((after.mask(n, "CD4") != before.mask(n, "CD4")).sum() for n in NAMES) <= 2
        given.shift("s1", "T", 0.02)
        given.shift("s2", "CD8", 0.01)
        given.learn()
        assert {given.gating.gate(n, p).axes for n in NAMES for p in ("CD4", "CD8")} == {SCALED}

    def test_a_histogram_becomes_a_plot_of_two_channels_and_back(self, given):
        before = given.gating
        given.change(tree_changes.change_plot_axes, "s1", "T", (Y, X))
        assert given.gating.samples["s1"].counts["T"] == before.samples["s1"].counts["T"]
        after = given.again()
        x = values_of(after.cohort["late"])[0]
        assert after.gate("late", "T").axes == (Y, X)
        assert after.samples["late"].counts["T"] == pytest.approx((x > 500).sum(), rel=0.02)
        given.change(tree_changes.change_plot_axes, "s1", "T", (X,))
        assert given.gating.gate("s1", "T") == before.gate("s1", "T")
        given.check_counts()

    def test_another_model_is_held_to_the_move(self, start, folder):
        review = start(lock=["CD8"])
        review.change(tree_changes.move_population, "CD8", "")
        assert review.gating.provenance.lock == ("CD8",)
        other = gw.train(folder / "fcs/s2.fcs", gates=template_of(GATES))
        after = other.predict(folder / "fcs", run=review.path, lock=["T/CD8"])
        assert set(after.samples["s3"].gates) == {"T", "T/CD4", "T/DN", "CD8"}
        again = other.predict(folder / "fcs", run=review.path, lock=["T/CD8"])
        assert again.notes[0].startswith("Kept 4 samples")

    def test_a_locked_gate_stays_as_it_was_when_moved_after_learning(self, start):
        review = start(lock=["CD8"])
        locked = review.gating.gate("s3", "CD8").shape
        review.shift("s1", "CD8", 0.05)
        review.learn()
        review.change(tree_changes.move_population, "CD8", "")
        moved = review.gating.gate("s3", "CD8").shape
        assert (*moved.low, *moved.high) == pytest.approx((*locked.low, *locked.high), abs=0.005)

    def test_the_workspace_has_the_move_and_lacks_the_excluded_sample(self, folder, tmp_path):
        gw.export(gw.apply(template_of(GATES), folder / "fcs"), "wsp", tmp_path / "given.wsp")
        gw.apply(tmp_path / "given.wsp", folder / "fcs", run=tmp_path / "run")
        review = Review(tmp_path / "run")
        review.change(tree_changes.move_population, "CD8", "")
        review.change(tree_changes.move_population, "DN", "CD4")
        review.change(tree_changes.change_plot_axes, "s1", "CD4", SCALED)
        review.change(tree_changes.rename_population, "T", "CD3")
        review.change(tree_changes.delete_population, "CD8")
        review.change(sample_changes.exclude_samples, ["s2"], "clog")
        assert gw.export(review.gating, "wsp", tmp_path / "out.wsp") == {}
        workspace = flowkit.Workspace(str(tmp_path / "out.wsp"), str(folder / "fcs"))
        workspace.analyze_samples(use_mp=False)
        report = workspace.get_analysis_report()
        theirs = {
            (row.sample_id[:2], "/".join([*row.gate_path[1:], row.gate_name])): row.count
            for row in report.itertuples()
        }
        ours = {(row.sample, row.population): row.count for row in review.gating.rows()}
        assert theirs == pytest.approx(ours, abs=3)
        assert "s2.fcs" not in (tmp_path / "out.wsp").read_text()


class TestSamples:
    @pytest.mark.parametrize("kind", ["review", "applied", "drawn"])
    def test_an_added_copy_is_gated_as_its_original_was(self, request, kind, folder, tmp_path):
        review = request.getfixturevalue(kind)
        review.shift("s1", "T", 0.05)
        review.learn()
        before = stored(review.path)
        review.change(
            sample_changes.add_samples, shutil.copy(folder / "fcs/s4.fcs", tmp_path / "late.fcs")
        )
        assert review.gating.samples["late"] == review.gating.samples["s4"]
        review.revert()
        assert stored(review.path) == before
        review.revert(1)
        assert "late" in review.gating.samples

    def test_an_excluded_sample_leaves_the_tables_and_the_model_until_it_is_back(
        self, review, start
    ):
        first = review.gating.samples
        review.shift("s1", "T", 0.2)
        review.learn()
        own = review.placed("s1", "T").gate
        review.change(sample_changes.exclude_samples, ["s1"], " a  clog ")
        assert start().gating.samples == {name: first[name] for name in NAMES[1:]}
        assert "s1" not in set(pd.read_csv(review.path / "populations.csv")["sample"])
        assert review.gating.removed == {"s1": "a clog"}
        review.change(sample_changes.bring_back_samples, ["s1"])
        assert (review.placed("s1", "T").gate, review.gating.failures) == (own, {})
        review.check_counts()

    @pytest.mark.parametrize(
        ("names", "reason", "cause"),
        [(["s1"], " ", "reason"), (NAMES, "x", "without samples"), (["s9"], "x", "no sample")],
    )
    def test_a_bad_exclusion_is_refused(self, review, names, reason, cause):
        with pytest.raises(gw.InputError, match=cause):
            review.change(sample_changes.exclude_samples, names, reason)

    def test_a_renamed_marker_gives_a_sample_the_branches_that_it_lacked(self, review, tmp_path):
        review.change(sample_changes.add_samples, write(tmp_path / "odd.fcs", 3, last="Leu2"))
        before = stored(review.path)
        assert list(review.gating.samples["odd"].gates) == ["T"]
        with pytest.raises(gw.InputError, match="'CD4' already"):
            review.change(sample_changes.rename_marker, "Leu2", "CD4")
        review.change(sample_changes.rename_marker, "Leu2", "CD8")
        assert review.gating.samples["odd"] == review.gating.samples["s4"]
        review.revert()
        assert stored(review.path) == before
        assert review.gating.cohort["odd"].channels[2].marker == "Leu2"

    def test_a_mapping_holds_when_the_file_is_given_again(self, review, model, tmp_path):
        odd = write(tmp_path / "odd.fcs", 3, last="Leu2")
        model.predict(odd, run=review.path)
        assert missing_markers(Run(review.path).study, "odd") == [("CD8", "Leu2")]
        for _ in range(2):
            review.change(sample_changes.rename_markers, {"Leu2": "CD8"})
        with pytest.raises(gw.InputError, match="No sample has 'Leu3'"):
            review.change(sample_changes.rename_markers, {"Leu3": "CD19"})
        assert model.predict(odd, run=review.path).notes[0].startswith("Kept 5 samples")
        model.predict(odd, run=review.path, lock=["T"])
        assert set(model.predict(odd, run=review.path).samples["odd"].gates) == set(GATES)

    def test_whatever_lacks_an_excluded_sample_names_it(self, review, cli, folder, tmp_path):
        sheet = tmp_path / "arms.csv"
        pd.DataFrame({"sample": [*NAMES, "s5"], "arm": list("aabba")}).to_csv(sheet, index=False)
        review.change(sample_changes.add_samples, write(tmp_path / "s5.fcs", 5))
        gw.export(review.gating, "labels", tmp_path / "labels")
        review.change(sample_changes.exclude_samples, ["s1"], "=clog")
        commands = {
            "table.csv": ["table", "--metadata", sheet],
            "tests.csv": ["compare", "--metadata", sheet, "--by", "arm"],
            "labels": ["export", "--to", "labels"],
            "all.xlsx": ["export", "--to", "xlsx"],
        }
        for name, (command, *options) in commands.items():
            status, printed = cli(command, review.path, *options, "-o", tmp_path / name)
            assert (status, printed.count("Left out, as excluded (=clog): s1.")) == (0, 1), printed
        rest = {"s2", "s3", "s4", "s5"}
        assert set(pd.read_csv(tmp_path / "table.csv")["sample"]) == rest
        assert set(pd.read_csv(tmp_path / "tests.csv")[["n", "reference_n"]].stack()) == {2}
        assert {each.stem for each in (tmp_path / "labels").glob("s*.csv")} == rest
        pages = pd.read_excel(tmp_path / "all.xlsx", None)
        assert pages["Left out"].to_numpy().tolist() == [["s1", "=clog"]]
        assert set(pages["Counts"]["sample"]) == rest
        row = pd.read_csv(review.path / "quality.csv", index_col="sample").loc["s1"]
        assert (row["flags"], row["events"], row["reasons"].lstrip("'")) == (
            "excluded",
            800,
            "=clog",
        )
