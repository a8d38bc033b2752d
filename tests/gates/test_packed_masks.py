import numpy as np
import pytest
from builders import XY, blobs, template_of

import gatewright as gw
from gatewright.gates import packed_masks
from gatewright.gates.packed_masks import PackedMasks


@pytest.mark.parametrize("events", [0, 7, 128, 203])
def test_masks_that_are_made_in_pieces_hold_the_events_that_pandas_selects(events, monkeypatch):
    monkeypatch.setattr(packed_masks, "_PIECE_EVENTS", 64)
    monkeypatch.setattr(packed_masks, "BLOCK_EVENTS", 50)
    frame = blobs(events, [(0, 0)], 203).iloc[:events]
    right, up = (gw.Gate(gw.Rectangle((0,), (9,)), (axis,)) for axis in XY)
    others = gw.Gate(gw.Boolean("and", (), ("right/up",)), ())
    tree = template_of({"right": right, "right/up": up, "others": others}).template
    masks = PackedMasks.under(tree, gw.read_cohort(frame)["sample1"], tree.strategy)
    both = (frame["x"] >= 0) & (frame["y"] >= 0)
    for path, expected in {"right": frame["x"] >= 0, "right/up": both, "others": ~both}.items():
        assert masks.mask(path).tolist() == expected.tolist()
        assert masks.indices(path).tolist() == np.flatnonzero(expected).tolist()
        assert masks.count(path) == expected.sum()
