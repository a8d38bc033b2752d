"""The library's advice, in the page's words. A lab that uses the app has no flags to pass."""

import re

from gatewright.data.options import with_flags

_REWORDED = {
    r"Pass --rename .*? if they are the same\.": (
        "If they are the same, map it on the Samples page."
    ),
    r"List its channels with `gatewright inspect`, and pass --rename OLD=NEW\.": (
        "If it has another name there, map it on the Samples page."
    ),
    r"pass --rename OLD=NEW": "map one to the other on the Samples page",
    r"Pass --rename CHANNEL=unused for": "On the Samples page, give another name to",
    r"Give its file again\.": "Gate it again on the Samples page.",
}
# Options that a page stands for, in the phrase "with --option".
_PLACES = {
    "compensation": "on the Compensate page",
    "viability": "on the Clean up page",
    "metadata": "on the Sample sheet page",
}
# What takes the place of a whole sentence about an option. An empty text drops it.
_SENTENCES = {
    "compensation": "",
    "rename": "Map the marker on the Samples page.",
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


def for_the_page(message: str) -> str:
    message = with_flags(message)
    for pattern, words in _REWORDED.items():
        message = re.sub(pattern, words, message)
    if "--" not in message:
        return message
    sentences = _BETWEEN_SENTENCES.split(_PLACE.sub(lambda found: _PLACES[found[1]], message))
    reworded = (_SENTENCES[own[1]] if (own := _OPTION.search(each)) else each for each in sentences)
    return " ".join(dict.fromkeys(filter(None, reworded))) or message
