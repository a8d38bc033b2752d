import pytest
from builders import XY

import gatewright as gw
from gatewright import Population, Strategy

TREE = Strategy(
    [
        Population("T", "", XY),
        Population("B", "", XY[::-1]),
        Population("Ki67+", "T", XY[:1]),
        Population("Ki67+", "B", XY[:1]),
        Population("CD4/CD8", "T", XY),
        Population("Either", "", operands=("T/Ki67+", "B/Ki67+")),
    ]
)


def test_populations_come_under_their_parents_and_slashes_are_escaped():
    paths = ["T", "T/Ki67+", "T/CD4\\/CD8", "B", "B/Ki67+", "Either"]
    assert [population.path for population in TREE] == paths


def test_siblings_on_the_same_channels_share_a_plot_in_either_order():
    assert TREE.plots[0].populations == ("T", "B")
    assert TREE.plots[-1].populations == ("Either",)


def test_a_name_must_be_unique_to_stand_for_a_path():
    assert TREE["CD4/CD8"].parent == "T"
    with pytest.raises(gw.InputError, match=r"'T/Ki67\+', 'B/Ki67\+'"):
        TREE["Ki67+"]
    with pytest.raises(gw.InputError, match="Closest: 'Either'"):
        TREE["either"]


def test_a_part_of_the_tree_keeps_ancestors_and_operands():
    assert {p.path for p in TREE.leading_to(["Either"])} == {
        "T",
        "B",
        "T/Ki67+",
        "B/Ki67+",
        "Either",
    }


def test_a_cycle_of_booleans_is_named():
    with pytest.raises(gw.InputError, match=r"cycle: \w -> \w -> \w"):
        Strategy([Population("a", operands=("b",)), Population("b", operands=("a",))])


def test_nesting_is_limited():
    with pytest.raises(gw.InputError, match="more than 100 deep"):
        Strategy(Population("a", "/".join("a" * depth)) for depth in range(2000))
