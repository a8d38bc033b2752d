"""Sample checks: each kind of ruin put into real files, and false alarms on sound cohorts.

python -m benchmarks.quality
"""

from dataclasses import replace

import numpy as np
import pandas as pd

import gatewright as gw
from benchmarks.cohorts import DATA
from gatewright.data.sample import RowStore


class Tube:
    """A sample to ruin on one gated `detector`, which the dye on `source` can spill into."""

    def __init__(self, sample, source, detector, dead):
        self.sample, self.dead, self.rng = sample, dead, np.random.default_rng(0)
        self.names = [channel.name for channel in sample.channels]
        self.source, self.detector = self.names.index(source), self.names.index(detector)
        self.values = sample.to_numpy(raw=True)
        self.matrix = np.array(sample.spillover.rows)
        self.dyes = [self.names.index(name) for name in sample.spillover.detectors]
        self.pair = self.dyes.index(self.source), self.dyes.index(self.detector)
        self.keywords = dict(sample.keywords)
        self.time = [name.lower() for name in self.names].index("time")

    def restain(self, change):
        """Change the dye's own signal, so that what it spills changes with it."""
        dyes = self.values[:, self.dyes] @ np.linalg.inv(self.matrix)
        dyes[:, self.pair[1]] = change(dyes[:, self.pair[1]])
        self.values[:, self.dyes] = dyes @ self.matrix

    def ruined(self):
        matrix = replace(self.sample.spillover, rows=tuple(map(tuple, self.matrix.tolist())))
        store = RowStore(np.ascontiguousarray(self.values, np.float32))
        return replace(
            self.sample, store=store, spillover=matrix, keywords=self.keywords, path=None
        )


def clog(tube):
    count = len(tube.values)
    tube.values[count // 2 : count // 2 + count // 10, tube.dyes] *= 0.4


def stall(tube):
    times = tube.values[:, tube.time]
    times[len(times) // 2 :] += np.ptp(times) / 4


def few_events(tube):
    tube.values = tube.values[:400]


def saturation(tube):
    values = tube.values[:, tube.detector]
    values.clip(max=np.quantile(values, 0.9), out=values)


def identity_matrix(tube):
    tube.matrix = np.eye(len(tube.matrix))


def other_matrix(tube):
    tube.matrix[tube.pair] += 0.2


def too_much_compensation(tube):
    """The file has the usual matrix, but its dye spilled less."""
    tube.values[:, tube.detector] -= 0.2 * tube.values[:, tube.source]


def too_little_compensation(tube):
    tube.values[:, tube.detector] += 0.3 * tube.values[:, tube.source]


def voltage(tube):
    key = f"$P{tube.detector + 1}V"
    tube.keywords[key] = str(1.1 * float(tube.keywords[key]))
    tube.values[:, tube.detector] *= 1.1**7


def unrecorded_gain(tube):
    tube.values[:, tube.detector] *= 3


def weak_stain(tube):
    tube.restain(lambda values: np.where(values > 0, values / 4, values))


def background(tube):
    tube.restain(lambda values: values + np.quantile(values, 0.99) / 4)


def no_stain(tube):
    def negatives(values):
        low, middle = np.quantile(values, [0.05, 0.3])
        return tube.rng.normal(middle, (middle - low) / 1.1, len(values))

    tube.restain(negatives)


def dead_cells(tube):
    chances = np.where(tube.dead, 1, 0.12 * tube.dead.mean())
    events = tube.rng.choice(len(chances), len(chances), p=chances / chances.sum())
    times = tube.values[:, tube.time].copy()
    tube.values = tube.values[events]
    tube.values[:, tube.time] = times


RUINS = {
    clog: "unsteady signal",
    stall: "unsteady rate",
    few_events: "too few events",
    saturation: "events at a detector's limit",
    identity_matrix: "no matrix",
    other_matrix: "unusual matrix",
    too_much_compensation: "overcompensated",
    too_little_compensation: "undercompensated",
    voltage: "changed voltages",
    unrecorded_gain: "unusual marker levels",
    weak_stain: "unusual marker levels",
    background: "unusual marker levels",
    no_stain: "missing stain",
    dead_cells: "mostly dead cells",
}
# Files without a known fault, and detectors as dyes and what they are made to spill into.
SOUND = [f"Activation_{number}" for number in (1, 2, 3, 7, 8)]
PAIRS = [
    ("PE-A", "Alexa Fluor 700-A"),
    ("Alexa Fluor 700-A", "Alexa Fluor 488-A"),
    ("Alexa Fluor 488-A", "PE-A"),
    ("Alexa Fluor 488-A", "7-AAD-A"),
]


def ruins():
    gates = DATA / "raw/activation/gates.xml"
    cohort = gw.read_cohort(DATA / "raw/activation/samples").select(SOUND)
    truth = gw.apply(gates, cohort)
    model = gw.train(cohort.select(SOUND[:3]), gates=truth)
    for name in SOUND[3:]:
        dead = truth.mask(name, "Singlets") & ~truth.mask(name, "Live")
        others = {each: cohort[each] for each in SOUND if each != name}
        for ruin, check in RUINS.items():
            for source, detector in PAIRS:
                ruin(tube := Tube(cohort[name], source, detector, dead))
                ruined = {name: tube.ruined()}
                for job, gating in (
                    ("predict, alone", model.predict(ruined)),
                    ("apply, among four", gw.apply(gates, others | ruined)),
                ):
                    found = [each.check for each in gating.findings.get(name, ())]
                    yield ruin.__name__, job, bool(found), check in found, detector


def sound_cohorts():
    cohorts = DATA / "cohorts"
    yield (
        "raw activation",
        gw.apply(DATA / "raw/activation/gates.xml", DATA / "raw/activation/samples"),
    )
    for name, gates in (("atlas", "workspace.wsp"), ("cellcounts", "workspace.xml")):
        yield name, gw.apply(cohorts / name / gates, cohorts / name / "samples")
    for name in ("activation", "hipc", "gvhd"):
        cohort = gw.read_cohort(cohorts / name / "samples")
        examples = cohort.select(list(cohort)[:3])
        yield (
            name,
            gw.train(examples, gates=cohorts / name / "gating_structure.csv").predict(cohort),
        )


def main():
    table = pd.DataFrame(ruins(), columns=["ruin", "job", "flagged", "named", "detector"])
    shares = table.groupby(["ruin", "job"], sort=False)[["flagged", "named"]].mean()
    print(
        shares.unstack().round(2).to_string(),
        table[["flagged", "named"]].agg(["sum", "size"]),
        sep="\n",
    )
    print("Missed:", table[~table["flagged"]].value_counts(["ruin", "detector"]).to_dict())
    for name, gating in sound_cohorts():
        print(f"{name}: {len(gating.findings)} of {len(gating.samples)} flagged")
        for sample, findings in gating.findings.items():
            print(f"  {sample}:", *(each.reason for each in findings))


if __name__ == "__main__":
    main()
