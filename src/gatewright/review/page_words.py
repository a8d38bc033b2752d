"""The library's advice, for someone who has a page and no command line."""

import re

# Options that a page stands for, in the phrase "with --option".
_PLACES = {
    "compensation": "on the Compensate page",
    "viability": "on the Clean up page",
    "metadata": "on the Sample sheet page",
}
# What takes the place of a whole sentence about an option. An empty text drops it.
_SENTENCES = {
    "compensation": "",
    "rename": "If it has another name in the file, rename the marker.",
    "transformed": "How a table was transformed can be declared only when the app is started.",
    "where": "Choose other samples.",
    "exclude": "Leave those samples out.",
    "within": "Choose a control to subtract first.",
    "average": "Choose a control to subtract first.",
    "workspace": "",
    "clean": "",
    "parent": "",
    "forbid": "",
    "marker": "",
    "outliers": "",
}
_PLACE = re.compile(rf"\bwith --({'|'.join(_PLACES)})\b")
_OPTION = re.compile(rf"(?<!\S)--({'|'.join(_SENTENCES)})\b")
_BETWEEN_SENTENCES = re.compile(r"(?<=[.?]) (?=[A-Z])")


def for_page(text: str) -> str:
    """The text without advice to pass an option. Names that merely hold dashes stay."""
    if "--" not in text:
        return text
    sentences = _BETWEEN_SENTENCES.split(_PLACE.sub(lambda found: _PLACES[found[1]], text))
    reworded = (_SENTENCES[own[1]] if (own := _OPTION.search(each)) else each for each in sentences)
    return " ".join(dict.fromkeys(filter(None, reworded))) or text
