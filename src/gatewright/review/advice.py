"""The library's advice, in the page's words. A lab that uses the app has no flags to pass."""

import re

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


def for_the_page(message: str) -> str:
    for pattern, words in _REWORDED.items():
        message = re.sub(pattern, words, message)
    return message
