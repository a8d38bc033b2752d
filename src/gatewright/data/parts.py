"""Sharing one large sample's blocks of events among the cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from gatewright.data.threads import MAX_THREADS, available_cores

Block = TypeVar("Block")
Result = TypeVar("Result")

# Blocks. A thread with fewer would not repay the time that it takes to start.
_MIN_BLOCKS = 4


def in_parts(work: Callable[[Block], Result], blocks: Sequence[Block]) -> list[Result]:
    """Each block's result, in order."""
    if (threads := len(blocks) // _MIN_BLOCKS) < 2:
        return list(map(work, blocks))
    with ThreadPoolExecutor(min(threads, available_cores(), MAX_THREADS)) as pool:
        return list(pool.map(work, blocks))
