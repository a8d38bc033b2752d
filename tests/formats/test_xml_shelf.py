from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

import gatewright as gw
from gatewright.formats import xml_shelf
from gatewright.formats.isac import NAMESPACES, add, write_xml

TEXTS = st.sampled_from([None, "", "two\n lines", "</held><held>", "<!--x-->", "IFN\u03b3 & co"])


@settings(max_examples=25)
@given(st.lists(st.tuples(st.lists(TEXTS, min_size=1, max_size=3), st.integers(0, 2)), max_size=4))
def test_a_shelved_document_is_written_as_lxml_writes_it_whole(tmp_path_factory, samples):
    folder, shelf = tmp_path_factory.mktemp("xml"), xml_shelf.Shelf()
    root = etree.Element("Workspace", nsmap=NAMESPACES)
    listed = add(root, "SampleList")
    for texts, _ in samples:
        sample = add(listed, "Sample", {"name": texts[0]})
        for text in texts:
            add(add(sample, "gating:gate"), "held", {"data-type:name": text}, text or None)
    write_xml(root, folder / "whole")
    for sample, (_, moves) in zip(listed, samples, strict=True):
        for _ in range(moves):
            shelf.take(sample)
            shelf.put(sample)
            assert not len(sample)
    shelf.write(root, folder / "shelved")
    assert (folder / "shelved").read_bytes() == (folder / "whole").read_bytes()


def test_a_workspace_on_a_shelf_on_disk_outlives_its_file(flow, tmp_path, monkeypatch):
    monkeypatch.setattr(xml_shelf, "_MAX_BYTES_IN_MEMORY", 1)
    gw.export(flow, "wsp", tmp_path / "study.wsp")
    gates = gw.read_gates(tmp_path / "study.wsp")
    (tmp_path / "study.wsp").unlink()
    assert len({id(each.spillover) for each in gates.listed}) == len(
        {each.spillover for each in gates.listed}
    )
    assert gw.evaluate(flow, truth=gates).by_sample["accuracy"].min() > 0.999
