import ast
import re
import shlex
from pathlib import Path

import pytest
import typer
from hypothesis import given, settings
from hypothesis import strategies as st

import gatewright as gw
from gatewright.cli.app import app
from gatewright.data.options import FLAGS, with_flags


@pytest.mark.parametrize(
    ("python", "command"),
    [
        ("Check `where=...` and `sheet=...`.", "Check --where and --metadata."),
        ("`read_cohort(transformed={'*': 'none'})`", "--transformed '*=none'"),
        ("`within=['donor', 'day']` or `clean=True`", "--within donor --within day or --clean"),
        ("`gatewright inspect`, `dose=1` and `test=a b` stay", None),
    ],
)
def test_arguments_become_flags(python, command):
    assert with_flags(python) == (command or python)


@settings(derandomize=True, max_examples=50)
@given(st.text(st.characters(codec="utf-8", exclude_characters="`"), max_size=20))
def test_a_name_in_advice_reaches_the_command_as_it_is(name):
    assert shlex.split(with_flags(f"`donor={name!r}`")) == ["--donor", name]


def test_every_flag_is_one_of_a_command():
    commands = typer.main.get_command(app).commands.values()
    assert set(FLAGS.values()) <= {f for each in commands for p in each.params for f in p.opts}


def test_the_library_names_no_flag():
    package = Path(gw.__file__).parent
    have_commands = {"cli", "review", "pretraining.py"}
    named = [
        (file.name, node.value)
        for file in package.rglob("*.py")
        if have_commands.isdisjoint(file.relative_to(package).parts)
        and re.search(r"[ \"]--[a-z]", text := file.read_text())
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Constant) and re.search(r"(^| )--[a-z]", str(node.value))
    ]
    assert named == [("options.py", "--marker"), ("options.py", "--metadata")]
