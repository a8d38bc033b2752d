import numpy as np
from builders import XY, blobs, template_of

import gatewright as gw


def test_a_drift_that_alignment_undoes_needs_no_example():
    centres = np.array([(0, 0), (3.5, 0), (0, 3.5)])
    gates = template_of({"on": gw.Gate(gw.Rectangle((1.75, -np.inf), (np.inf, np.inf)), XY)})
    model = gw.train({"example": blobs(0, centres, 8000)}, gates=gates)
    samples = {
        "drifted": blobs(1, centres + 0.8, 8000),
        "other": blobs(2, [*centres, (2, 2)], 8000),
    }
    assert list(gw.suggest(samples, model=model, n=1).samples) == ["other"]
