import re
from pathlib import Path

import gatewright as gw

PAGE = (Path(__file__).parents[1] / "docs/python.md").read_text()


def test_the_python_example_runs():
    names = {}
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], names)
    assert "CD8+" in names["found"].targets["CD8 naive"].phenotype


def test_every_public_function_is_listed():
    assert [name for name in gw.__all__ if name.islower() and f"`{name}" not in PAGE] == []
