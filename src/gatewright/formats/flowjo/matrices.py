"""Writing a spillover matrix into a sample, and into the workspace's list of matrices."""

import copy
import itertools
import uuid

from gatewright.data.compensation import Spillover
from gatewright.formats.flowjo.axes import ACQUISITION, flowjo_name
from gatewright.formats.isac import add, qualified
from gatewright.formats.xml import Element, child, children
from gatewright.formats.xml_shelf import Shelf

_ID = qualified("transforms:id")


def set_matrix(sample: Element, matrix: Spillover, shelf: Shelf, *, from_file: bool) -> None:
    """Replace the sample's matrix. Samples with equal matrices share one entry in the list."""
    for old in list(children(sample, "spilloverMatrix")):
        sample.remove(old)
    root = sample.getroottree().getroot()
    if (listed := child(root, "Matrices")) is None:
        root.insert(0, listed := add(root, "Matrices"))
    content = repr((from_file, matrix.sources, matrix.detectors, matrix.rows))
    identifier = str(uuid.uuid5(uuid.NAMESPACE_OID, content))
    entry = next((each for each in listed if each.get(_ID) == identifier), None)
    if entry is None:
        taken = {each.get("name") for each in listed}
        names = (f"Gatewright {number}" for number in itertools.count(1))
        name = ACQUISITION if from_file else next(each for each in names if each not in taken)
        entry = _add_matrix(listed, matrix, name, identifier)
    if len(entry):
        shelf.put(entry)
    sample.insert(1, own := copy.copy(entry))
    own.extend(list(shelf.copy_of(entry)))


def _add_matrix(parent: Element, matrix: Spillover, name: str, identifier: str) -> Element:
    spectral = set(matrix.sources) != set(matrix.detectors)
    settings = {
        "spectral": int(spectral),
        "weightOptAlgorithmType": "OLS" if spectral else None,
        "prefix": "Comp-",
        "name": name,
        "editable": 0,
        "color": "#c0c0c0",
        "version": "FlowJo-10.7.1",
        "status": "FINALIZED",
        "transforms:id": identifier,
        "suffix": "",
    }
    element = add(parent, "transforms:spilloverMatrix", settings)
    parameters = add(element, "data-type:parameters")
    for source, values in zip(map(flowjo_name, matrix.sources), matrix.rows, strict=True):
        add(parameters, "data-type:parameter", {"data-type:name": source})
        row = add(element, "transforms:spillover", {"data-type:parameter": source})
        for detector, value in zip(map(flowjo_name, matrix.detectors), values, strict=True):
            cell = {"data-type:parameter": detector, "transforms:value": value}
            add(row, "transforms:coefficient", cell)
    return element
