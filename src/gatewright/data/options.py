"""Options in messages.

The library names them as Python does, in backticks: `test='paired'`, or `where=...` for no value
in particular. The command line and the report show them as flags.
"""

import ast
import re
import shlex

# By argument, its flag. Any other text in backticks is left as it is.
FLAGS = {
    **{
        name: "--" + name.replace("_", "-")
        for name in (
            *("average", "by", "clean", "compensation", "donor", "events", "exclude", "forbid"),
            *("gates", "join", "labels", "min_events", "outliers", "parent", "population"),
            *("rename", "scheduler", "subtract", "test", "to", "transformed", "viability"),
            *("where", "within", "workspace"),
        )
    },
    "markers": "--marker",
    "run": "-o",
    "sheet": "--metadata",
}
_ARGUMENT = re.compile(rf"`(read_cohort\()?({'|'.join(FLAGS)})=([^`]{{1,1000}})(?(1)\))`")


def with_flags(message: str) -> str:
    """A message of the library's, with its arguments as the command line takes them."""
    return _ARGUMENT.sub(_as_flag, message)


def _as_flag(found: re.Match[str]) -> str:
    flag = FLAGS[found[2]]
    try:
        value = ast.literal_eval(found[3])
    except (ValueError, SyntaxError, TypeError):  # It only looks like one, as a user's name may.
        return found[0]
    if value is ... or value is True:
        return flag
    if isinstance(value, dict):
        value = [f"{key}={each}" for key, each in value.items()]
    values = value if isinstance(value, list) else [value]
    return " ".join(f"{flag} {shlex.quote(str(each))}" for each in values)
