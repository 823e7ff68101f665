"""Ring folders in /dev/shm. Each is locked by its owner, so that those of a run that was cut short can be told."""

import contextlib
import fcntl
import os
import shutil
import tempfile
from pathlib import Path

_PARENT = Path("/dev/shm")
_PREFIX = "ringprof-test-"
# A folder gets this only once it is locked, so with it a free lock proves that the owner is dead.
_SUFFIX = ".held"


def _lock(path: Path) -> int:
    fd = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        os.close(fd)
        raise
    return fd


def _remove_abandoned() -> None:
    for path in _PARENT.glob(f"{_PREFIX}*{_SUFFIX}"):
        with contextlib.suppress(OSError):
            fd = _lock(path)
            if os.fstat(fd).st_uid == os.geteuid():
                shutil.rmtree(path, ignore_errors=True)
            os.close(fd)


class RingFolder:
    """A new, empty folder. Making one removes those of this user's whose owner has died."""

    def __init__(self) -> None:
        _remove_abandoned()
        draft = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=_PARENT))
        self._lock = _lock(draft)
        self.path = draft.rename(f"{draft}{_SUFFIX}")

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        os.close(self._lock)
