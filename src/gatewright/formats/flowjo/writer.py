"""Exporting a FlowJo 10 workspace: a patched copy of the user's own, or else a new one."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from lxml import etree

from gatewright.data.acquisition import FINGERPRINT_KEYWORD
from gatewright.data.errors import InputError
from gatewright.data.matching import Identity
from gatewright.data.progress import Progress
from gatewright.data.units import in_instrument_units
from gatewright.formats.fcs.reader import read_fcs
from gatewright.formats.fcs.writer import write_sample
from gatewright.formats.flowjo.locations import is_elsewhere, uri_of
from gatewright.formats.flowjo.moves import Moves
from gatewright.formats.flowjo.reader import SampleReader, read_workspace
from gatewright.formats.flowjo.sample_writer import SampleWriter, add_node, required
from gatewright.formats.isac import NAMESPACES, add, update
from gatewright.formats.output import Output
from gatewright.formats.xml import Element, attributes, child, children, parse_xml, tag
from gatewright.gates.gate_set import GateSet, ListedSample
from gatewright.gates.gating import Gating

_ALL_SAMPLES = "All Samples"


def export_workspace(
    gating: Gating, output: Output, progress: Progress, workspace: Path | None = None
) -> dict[str, str]:
    """Write each sample's own gates. Returns the failed samples, and gates that FlowJo lacks.

    FlowJo needs FCS files, so tables are converted into a folder beside the workspace.
    """
    path, source = output.file(), workspace or source_workspace(gating)
    reader, taken = SampleReader(to_write=True), _Taken()

    def read_entry(entry: Element) -> None:
        taken.add(entry)
        reader.read_and_slim(entry)

    root = parse_xml(source, read_entry) if source else _new_workspace()
    if tag(root) != "Workspace":
        raise InputError(f"{source} is not a FlowJo workspace.")
    drawn = read_workspace(root, source or path, reader)
    sample_list = required(root, "SampleList")
    elements = dict(zip(drawn.listed, children(sample_list, "Sample"), strict=True))
    taken.add(root)
    gate_ids, sample_ids = _free_ids(taken.gate_ids), _free_ids(taken.sample_ids)
    converted = path.with_name(f"{path.stem}_samples")
    entries = _match(drawn, gating)
    written: set[Element] = set()
    failures: dict[str, str] = {}
    for done, (name, gated) in enumerate(gating.samples.items(), 1):
        element = None
        try:
            sample = gating.cohort[name]
            gating.check_file(sample)
            file = sample.path if "$PAR" in sample.keywords and sample.path else None
            if file is None:
                file = output.sample_files([name], ".fcs", converted)[name]
                sample = in_instrument_units(sample)
                write_sample(file, sample)
            listed = entries.get(name)
            before = listed.read_tree().resolved_for(sample) if listed else None
            if listed:
                reader.shelf.take(element := elements[listed])
            else:
                element = _add_sample(root, file, next(sample_ids), taken.names)
            data_set = required(element, "DataSet")
            if file != sample.path or not is_elsewhere(data_set.get("uri", "")):
                update(data_set, {"uri": _uri(file)})
            writer = SampleWriter(element, sample, gate_ids, reader.shelf)
            moves = Moves(gating, gated.gates)
            moves.rename(element)
            left_out = writer.write(gating.strategy, gated, before, moves.paths, moves.deleted)
            written.add(element)
            failures |= {p: f"'{p}' is left out. {reason}" for p, reason in left_out.items()}
        except InputError as error:
            failures[name] = str(error)
        if element is not None:
            reader.shelf.put(element)
        progress("Exporting", done, len(gating.samples))
    if gating.samples.keys() - failures.keys():
        for listed in _removed_entries(drawn, gating) - set(entries.values()):
            reader.shelf.take(elements[listed])
            _remove_sample(root, elements[listed])
        Moves(gating, gating.strategy.by_path).follow(root, written, reader.shelf)
        update(root, {"nonAutoSaveFileName": _uri(path)})
        reader.shelf.write(root, path)
    return failures


def _removed_entries(workspace: GateSet, gating: Gating) -> set[ListedSample]:
    """The entries of samples that were taken out, whose old gates would pass for the run's."""
    if not (workspace.listed and gating.removed_identities):
        return set()
    return set(workspace.matcher.assign(gating.removed_identities, lambda *_: True).values())


def _remove_sample(root: Element, sample: Element) -> None:
    number = required(sample, "DataSet").get("sampleID")
    members = (each for each in root.iter("SampleRef") if each.get("sampleID") == number)
    for each in (sample, *members):
        if (holder := each.getparent()) is not None:
            holder.remove(each)


def _uri(path: Path) -> str:
    return uri_of(path.resolve())


def source_workspace(gating: Gating) -> Path | None:
    """The workspace that the gates came from, if it is still there."""
    source = gating.provenance.workspace
    return source if source and source.is_file() else None


def _match(workspace: GateSet, gating: Gating) -> dict[str, ListedSample]:
    """Each sample's entry. Another plate's A1.fcs, or a second copy of a file, has none."""
    if not workspace.listed:
        return {}
    cohort = gating.cohort.select(name for name in gating.samples if name in gating.cohort)
    matcher = replace(workspace, cohort=cohort).matcher
    identities = {}
    for name, path in cohort.paths.items():
        location = str(path.absolute()) if path else ""
        identities[name] = Identity(location, (name,), gating.samples[name].acquisition)
    # A file is opened only for what the gating does not know: its $FIL, or its fingerprint.
    known = (n for n, own in identities.items() if own.acquisition.fingerprint)
    unsure = identities.keys() - {name for name in known if matcher.namesakes(identities[name])}
    identities |= cohort.select(unsure).process(Identity.of, "")[0]
    return matcher.assign(identities, lambda name, listed: listed.has_counts_of(cohort[name]))


class _Taken:
    """The numbers that a workspace's ids end in, and its samples' names."""

    def __init__(self) -> None:
        self.gate_ids: set[int] = set()
        self.sample_ids: set[int] = set()
        self.names: Counter[str | None] = Counter()

    def add(self, element: Element) -> None:
        for each in element.iter("Gate"):
            self.gate_ids.update(_last_number(attributes(each).get("id", "")))
        for each in element.iter("DataSet"):
            self.sample_ids.update(_last_number(each.get("sampleID", "")))
        self.names.update(each.get("name") for each in element.iter("SampleNode"))


def _last_number(identifier: str) -> Iterator[int]:
    return map(int, re.findall(r"\d{1,10}", identifier)[-1:])


def _free_ids(taken: set[int]) -> Iterator[int]:
    """Count from the start of a million numbers that are not taken.

    The lowest such gap is used, to stay below 2**31 as FlowJo's own ids do.
    """
    gaps = itertools.pairwise([0, *sorted(taken), 1 << 40])
    return itertools.count(next(n + 1 for n, m in gaps if m - n > 10**6))


def _new_workspace() -> Element:
    root = etree.Element("Workspace", nsmap=NAMESPACES)
    update(root, {"version": "20.0", "flowJoVersion": "10.7.1", "curGroup": _ALL_SAMPLES})
    for name in ("Matrices", "Cytometers", "Groups", "SampleList"):
        add(root, name)
    return root


def _add_sample(root: Element, file: Path, number: int, names: Counter[str | None]) -> Element:
    sample = read_fcs(file, file.name)
    element = add(required(root, "SampleList"), "Sample")
    add(element, "DataSet", {"uri": "", "sampleID": number})
    add(element, "Transformations")
    keywords = add(element, "Keywords")
    with file.open("rb") as opened:
        version = opened.read(6)[3:].decode(errors="replace").removesuffix(".0")
    ours = {FINGERPRINT_KEYWORD: sample.acquisition.fingerprint}
    for key, value in {"FJ_FCS_VERSION": version, **sample.keywords, **ours}.items():
        add(keywords, "Keyword", {"name": key, "value": value})
    choices = (sample.keywords.get("$FIL"), file.name, f"{file.parent.name}_{file.name}")
    name = next((each for each in choices if each and not names[each]), f"{number}_{file.name}")
    names[name] += 1
    update(add_node(element, "SampleNode", name), {"sampleID": number})
    add(required(_all_samples_group(root), "SampleRefs"), "SampleRef", {"sampleID": number})
    return element


def _all_samples_group(root: Element) -> Element:
    groups = required(root, "Groups")
    for node in children(groups, "GroupNode"):
        if node.get("name") == _ALL_SAMPLES and (group := child(node, "Group")) is not None:
            return group
    node = add_node(groups, "GroupNode", _ALL_SAMPLES)
    update(node, {"owningGroup": _ALL_SAMPLES})
    group = add(node, "Group", {"name": _ALL_SAMPLES, "live": 1, "role": "ws.group.dlog.test"})
    add(group, "Criteria")
    return group
