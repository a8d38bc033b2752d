"""How a workspace says where a file is."""

import os
import re
from pathlib import PurePath

_NETWORK = re.compile(r"(file:)?(////|//[^/]|\\\\)")
_WINDOWS = re.compile(r"(file:)?/*[A-Za-z]:|.*\\")


def uri_of(path: PurePath) -> str:
    """An absolute path as FlowJo writes it: `file:/C:/a.fcs`, or `file:////server/share/a.fcs`."""
    rest = path.as_uri().removeprefix("file://")
    return f"file:{rest}" if rest.startswith("/") else f"file:////{rest}"


def is_elsewhere(uri: str) -> bool:
    """Whether a location is on another computer, and so may be valid though not found here."""
    return bool(_NETWORK.match(uri) or (os.name != "nt" and _WINDOWS.match(uri)))
