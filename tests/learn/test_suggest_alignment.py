import numpy as np
from builders import XY, blobs, template_of

import gatewright as gw
from gatewright.runs import executor


def test_a_drift_that_alignment_undoes_needs_no_example():
    centres = np.array([(0, 0), (3.5, 0), (0, 3.5)])
    gates = template_of({"on": gw.Gate(gw.Rectangle((1.75, -np.inf), (np.inf, np.inf)), XY)})
    model = gw.train({"example": blobs(0, centres, 8000)}, gates=gates)
    samples = {
        "drifted": blobs(1, centres + 0.8, 8000),
        "other": blobs(2, [*centres, (2, 2)], 8000),
    }
    assert list(gw.suggest(samples, model=model, n=1).samples) == ["other"]


def test_processes_suggest_what_threads_do(flow, flow_model, monkeypatch):
    in_threads = gw.suggest(flow.cohort, n=2, model=flow_model)
    monkeypatch.setattr(executor, "_MIN_SECONDS_FOR_PROCESSES", 0)
    monkeypatch.setattr(executor, "_MIN_SAMPLES_PER_PROCESS", 1)
    files = gw.read_cohort(list(flow.cohort.paths.values()))
    assert gw.suggest(files, n=2, model=flow_model).samples == in_threads.samples
