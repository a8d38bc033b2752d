"""Where compiled code is kept if neither the installation nor the user's home can be written to."""

import atexit
import os
import shutil
import stat
import tempfile
from contextlib import suppress
from pathlib import Path

import numba


def ensure_kernel_cache() -> None:
    """Numba tries both of those, and then refuses to compile, as in many a cluster's container."""
    try:
        numba.njit(cache=True)(ensure_kernel_cache)
    except RuntimeError:
        numba.config.CACHE_DIR = os.environ["NUMBA_CACHE_DIR"] = str(_private_folder())


def _private_folder() -> Path:
    """Whoever can write to the cache can run code, so a folder that others control is not used."""
    with suppress(OSError, AttributeError):  # Windows has no user ids.
        folder = Path(tempfile.gettempdir()) / f"gatewright-{os.getuid()}"
        folder.mkdir(0o700, exist_ok=True)
        found = folder.lstat()
        if found.st_uid == os.getuid() and found.st_mode & ~stat.S_ISGID == stat.S_IFDIR | 0o700:
            return folder
    folder = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
