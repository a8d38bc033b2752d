"""The public `Model`: a learned tree that gates samples, and is saved and opened."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from gatewright.clean.notes import with_flag_notes
from gatewright.clean.under_stable import has_stable
from gatewright.data.arguments import explains_arguments
from gatewright.data.errors import InputError
from gatewright.data.progress import Progress, silent
from gatewright.formats.samples import FilePath, Samples, read_cohort
from gatewright.formats.tables.pages import TableLike
from gatewright.gates.gating import Gating
from gatewright.gates.share import Share
from gatewright.learn.learned_tree import LearnedTree
from gatewright.learn.predict import prediction_job
from gatewright.learn.stable_model import model_under_stable, names_under_stable
from gatewright.learn.storage import MODEL_FILE, read_model, save_model, unpack_model
from gatewright.runs.cluster import Scheduler
from gatewright.runs.growing import gate_into
from gatewright.runs.run import Run


@dataclass(frozen=True, eq=False, repr=False)
class Model(LearnedTree):
    """What `train` learned: the examples' gates and histograms, and none of their events.

    Attributes
    ----------
    strategy
        The tree of populations.
    method
        The placement method.
    gates
        Each population's static gate, by path.
    locked
        The populations whose static gate is never moved.
    examples
        The samples that it learned from.
    failures
        Why any other sample was not used.
    notes
        Populations that were left out, and how training went.
    """

    def __repr__(self) -> str:
        sizes = f"{len(self.strategy)} populations, {len(self.examples)} examples"
        return f"<Model: {self.method}, {sizes}>"

    @explains_arguments
    def predict(
        self,
        samples: Samples,
        *,
        populations: Sequence[str] = (),
        lock: Sequence[str] = (),
        share: Sequence[Share] = (),
        clean: bool = False,
        sheet: TableLike | None = None,
        run: FilePath | None = None,
        fresh: bool = False,
        scheduler: "Scheduler | None" = None,
        progress: Progress = silent,
    ) -> Gating:
        """Gate samples from the top of the tree down, each gate on its predicted parent.

        Parameters
        ----------
        samples
            Files, folders, patterns, tables in memory, or a `Cohort`.
        populations
            Gate only these and what leads to them, so that only their channels are needed.
        lock
            Give these populations their static gate, as well as those locked in training.
        share
            Gates to place once for a group of samples, which the sample sheet says.
        clean
            Put each sample's steady stretches above the tree, as the population `Stable`, and
            place the gates on those events alone.
        sheet
            A sample sheet. A run merges it into its own.
        run
            A folder to add the samples to. What it has from the same model, settings and files is
            not gated again, and gates that were reviewed in it stay. Another model or other
            settings gate all of its samples again.
        fresh
            Make the run hold these samples alone, gated anew by this model.
        scheduler
            A Dask scheduler's address, or a client. Its workers must see the files at these paths.
        progress
            Called with a task's name, the steps done and the steps in all.

        Returns
        -------
        Gating
            With `run`, all of the run's samples. One that cannot be gated is named in `failures`.
            One that lacks a marker gets the other branches, and `skipped` says why.

        Examples
        --------
        >>> truth = gw.simulate_cohort(samples=3, events=2000, folder="fcs")
        >>> model = gw.train("fcs/flow01.fcs", gates=truth)
        >>> model.predict("fcs/flow02.fcs", run="run")
        <Gating: 7 populations, 1 samples>
        >>> model.predict("fcs/flow03.fcs", run="run")
        <Gating: 7 populations, 2 samples>
        """
        model = self
        if clean and not has_stable(self.strategy):
            model = model_under_stable(self)
            populations, lock = (names_under_stable(self, names) for names in (populations, lock))
            share = [
                replace(each, population=names_under_stable(self, [each.population])[0])
                for each in share
            ]
        if run is None:
            job = prediction_job(model, populations, lock, share, None, scheduler, progress)
            return with_flag_notes(job.run(read_cohort(samples, sheet=sheet), progress))
        cohort, opened = read_cohort(samples), Run(run)
        with opened.locked() as study:
            earlier = None if fresh else study.provenance
            if study.provenance.has_tree_changes or study.provenance.given_model:
                # It may have to train, which other predictions must not wait to load.
                from gatewright.learn import changed_model as changed

                moved = changed.present_paths(model, study)
                model = changed.model_for_run(model, study, progress)
                populations, lock = (changed.present_names(n, moved) for n in (populations, lock))
                share = changed.present_shares(share, moved)
            job = prediction_job(model, populations, lock, share, earlier, scheduler, progress)
            gating = gate_into(opened, cohort, job, sheet, fresh, progress)
        return with_flag_notes(gating)

    @explains_arguments
    def save(self, folder: FilePath) -> None:
        """Write the model, in place of any Gatewright model that is there.

        Parameters
        ----------
        folder
            The model's folder, which is made if need be.

        Examples
        --------
        >>> truth = gw.simulate_cohort(samples=1, events=2000)
        >>> gw.train(truth.cohort, gates=truth).save("model")
        """
        save_model(self, Path(folder))


def load_model(folder: FilePath) -> Model:
    """Open a saved model, or the model of a run.

    Parameters
    ----------
    folder
        What `Model.save` or `gatewright train` wrote. For a run, the model includes what review
        has learned.

    Returns
    -------
    Model

    Examples
    --------
    >>> truth = gw.simulate_cohort(samples=1, events=2000)
    >>> gw.train(truth.cohort, gates=truth).save("model")
    >>> gw.load_model("model")
    <Model: auto, 7 populations, 1 examples>
    """
    run = Run(folder)
    if (run.path / MODEL_FILE).exists() or not run.folder.exists():
        return read_model(run.path, Model)
    provenance = run.study.provenance
    if provenance.current_model is None:
        raise InputError(f"{folder} is a run that holds no model. Make one with `train`.")
    return unpack_model(provenance.current_model, provenance, Model)
