"""The exception that bad input raises."""

import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches


class InputError(ValueError):
    """Input that cannot be used. The message names the file, the cause and the fix."""


class NotFoundError(InputError, KeyError):
    """A name that a cohort or a tree lacks. It is a `KeyError` too, as a mapping's must be."""

    __str__ = InputError.__str__  # KeyError would put the message in quotes.


class MissingChannelError(InputError):
    """A sample lacks a channel that a gate needs. Its other gates can still be applied."""


class BusyError(InputError):
    """Another process is changing the same run or file, or has just changed it."""


class QuestionError(InputError):
    """The input leaves a choice open. `problem` is the message without its fix.

    `answers` has each choice in words, with the keyword arguments that make it.
    """

    def __init__(self, problem: str, fix: str, answers: Mapping[str, Mapping[str, object]]) -> None:
        super().__init__(f"{problem} {fix}")
        self.problem, self.answers = problem, answers


def closest(name: str, known: Iterable[str]) -> str | None:
    """The known name most like `name`, for an error message to suggest."""
    by_folded = {candidate.casefold(): candidate for candidate in known}
    # `CD4` is short for `CD4 T Cells`, though its letters are closer to `CD3` and `CD45`.
    as_words = re.compile(rf"(?<![^\W_]){re.escape(name.casefold())}(?![^\W_])")
    matches = sorted(filter(as_words.search, by_folded), key=len) if name.strip() else []
    matches = matches or get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    return by_folded[matches[0]] if matches else None


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence naming the closest known name, or nothing if none is close."""
    match = closest(name, known)
    return f" Closest: '{match}'." if match else ""
