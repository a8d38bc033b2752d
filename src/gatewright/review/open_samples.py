"""The few samples that are being looked at, kept open between requests."""

import threading
from pathlib import Path

from gatewright.data.errors import InputError
from gatewright.data.sample import Sample, SampleFile
from gatewright.formats.samples import open_sample
from gatewright.review.idle import WhenIdle
from gatewright.runs.study import FileState

# Samples. It bounds the memory that open tables take.
_MAX_OPEN = 3


class OpenSamples:
    """A table takes seconds to read, and a mapped file is quicker once its pages are in place.

    Mapped files are closed when the user pauses, since Windows cannot move one that is mapped.
    """

    def __init__(self, run: Path) -> None:
        self._run = run
        self._recent: dict[str, tuple[object, Sample]] = {}
        self._lock = threading.Lock()
        self._releaser = WhenIdle(self._release_mapped)

    def open(self, name: str, file: SampleFile) -> Sample:
        if not (state := FileState.of(file.path)):
            raise InputError(
                f"There is no file {file.path}. If the samples have moved, start again with: "
                f"gatewright review NEW_FOLDER -o {self._run}"
            )
        version, sample = self._recent.get(name, (None, None))
        if sample is None or version != (file, state):
            sample = open_sample(name, file)
        with self._lock:
            others = [entry for entry in self._recent.items() if entry[0] != name]
            self._recent = dict([*others, (name, ((file, state), sample))][-_MAX_OPEN:])
        self._releaser.postpone()
        return sample

    def close(self) -> None:
        self._releaser.finish()

    def _release_mapped(self) -> None:
        with self._lock:
            self._recent = {n: each for n, each in self._recent.items() if not each[1].is_mapped}
