"""Work that waits until the user pauses."""

import threading
from collections.abc import Callable

# Longer than the pause between one edit and the next.
_IDLE_SECONDS = 3


class WhenIdle:
    """Calls a function once `postpone` has not been called for a few seconds."""

    def __init__(self, function: Callable[[], None]) -> None:
        self._function = function
        self._timer: threading.Timer | None = None
        self._lock = threading.Lock()

    def postpone(self) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            self._timer = threading.Timer(_IDLE_SECONDS, self._function)
            self._timer.daemon = True
            self._timer.start()

    def finish(self) -> None:
        """Cancel the timer, and call the function now."""
        with self._lock:
            if self._timer:
                self._timer.cancel()
                self._timer.join()
        self._function()
