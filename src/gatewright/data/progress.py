"""The callback through which long jobs report their progress."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with a task's name, the steps done and the steps in all."""


def silent(task: str, done: int, total: int) -> None:
    """Report nothing."""
