"""Every public name has a full docstring, and its examples run."""

import dataclasses
import doctest
import inspect
import re
from operator import attrgetter

import pytest

import gatewright as gw

# The methods that users call. Any other method with an example is checked too.
METHODS = [
    "Comparison.save",
    "Consensus.save",
    "Gating.confidence",
    "Gating.frequencies",
    "Gating.gate",
    "Gating.mask",
    "Gating.rows",
    "Gating.to_check",
    "Model.predict",
    "Model.save",
    "ReviewServer.stop",
    "Sample.to_numpy",
    "Scores.by_population",
    "Scores.save",
    "Table.of",
]


def lookup(name):
    return attrgetter(name)(gw)


def members_with_examples():
    return {
        f"{name}.{member}"
        for name in gw.__all__
        if inspect.isclass(lookup(name))
        for member in vars(lookup(name))
        if inspect.isroutine(lookup(f"{name}.{member}"))
        and not member.startswith("_")
        and ">>>" in docstring(lookup(f"{name}.{member}"))
    }


def docstring(thing):
    return inspect.cleandoc(thing.__doc__ or "")


def sections(thing):
    _, *parts = re.split(r"^(\w+)\n-{3,}\n", docstring(thing), flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def described(thing, heading):
    """The names in a section that have an indented description below them."""
    entries = re.findall(r"^(\S.*)\n {4}\S", sections(thing).get(heading, ""), re.MULTILINE)
    return {name.lstrip("*") for entry in entries for name in entry.split(", ")}


def faults_of_function(function):
    signature = inspect.signature(function)
    parameters = set(signature.parameters) - {"self"}
    documented = described(function, "Parameters")
    faults = [f"does not describe `{name}`" for name in sorted(parameters - documented)]
    faults += [f"has no parameter `{name}`" for name in sorted(documented - parameters)]
    if signature.return_annotation is not None and "Returns" not in sections(function):
        faults.append("has no Returns section")
    if ">>>" not in sections(function).get("Examples", ""):
        faults.append("has no example")
    return faults


def faults_of_class(cls):
    if dataclasses.is_dataclass(cls):
        names = {field.name for field in dataclasses.fields(cls)}
    elif issubclass(cls, Exception):
        names = set()
    else:
        names = set(inspect.signature(cls).parameters)
    for base in cls.__mro__:
        names -= described(base, "Attributes") | described(base, "Parameters")
    return [f"does not describe `{name}`" for name in sorted(names) if not name.startswith("_")]


NAMES = sorted({*gw.__all__, *METHODS, *members_with_examples()})


@pytest.mark.parametrize("name", NAMES)
def test_the_docstring_is_complete(name):
    thing = lookup(name)
    faults = faults_of_class(thing) if inspect.isclass(thing) else faults_of_function(thing)
    if not docstring(thing):
        faults.append("has no docstring")
    assert faults == []


@pytest.mark.parametrize("name", [name for name in NAMES if ">>>" in docstring(lookup(name))])
def test_the_example_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    example = doctest.DocTestParser().get_doctest(
        docstring(lookup(name)), {"gw": gw}, name, None, 0
    )
    output = []
    result = doctest.DocTestRunner(verbose=False).run(example, out=output.append)
    assert not result.failed, "".join(output)
