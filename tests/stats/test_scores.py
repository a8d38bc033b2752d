import pytest
from builders import XY, blobs, label_tree, template_of
from sklearn import metrics

import gatewright as gw

FRAME = blobs(0, [(0, 0), (2, 0)]).assign(a=lambda frame: frame["x"] + frame["y"] > 1, b=0)
GATES = template_of(
    {
        name: gw.Gate(gw.Rectangle((low,), (99,)), XY[:1])
        for name, low in zip("abc", (1.2, 50, 0), strict=True)
    }
)


def test_scores_are_scikit_learns():
    gating = gw.apply(GATES, FRAME)
    scores = gw.evaluate(gating, truth=label_tree("a", "b"))
    for name in ("accuracy", "precision", "recall", "f1"):
        expected = getattr(metrics, f"{name}_score")(FRAME["a"], gating.mask("sample1", "a"))
        assert scores.by_population().loc["a", name] == pytest.approx(expected)


def test_what_cannot_be_scored_is_missing_or_named():
    scores = gw.evaluate(gw.apply(GATES, FRAME), truth=label_tree("a", "b"))
    assert scores.by_population()["f1"].isna().tolist() == [False, True]
    assert list(scores.by_population(min_events=1).index) == ["a"]
    assert scores.unmatched == ("c",)
    with pytest.raises(gw.InputError, match="no population in common"):
        gw.evaluate(gw.apply(GATES, FRAME), truth=label_tree("z"))
