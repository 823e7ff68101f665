"""The memory of a JVM and its exporter: their summed PSS, as it would be with nothing else on the machine."""

import array
import mmap
import re
from collections.abc import Iterator
from pathlib import Path

from measures import ANONYMOUS, EXPORTER_MEMORY, EXPORTER_PEAK, MEMORY, Measures

# Bits of an entry of /proc/PID/pagemap: the page is present, and it is the file's own rather than a private copy.
FILE_PAGE = 1 << 63 | 1 << 61

Page = tuple[str, int]


def anonymous_bytes(pid: int) -> int:
    found = re.search(r"^Anonymous: +(\d+) kB", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.MULTILINE)
    assert found, f"process {pid} has ended"
    return int(found[1]) * 1024


def bytes_below_peak(pid: int) -> int:
    sizes = dict(re.findall(r"^(VmHWM|VmRSS):\s+(\d+) kB", Path(f"/proc/{pid}/status").read_text(), re.MULTILINE))
    return (int(sizes["VmHWM"]) - int(sizes["VmRSS"])) * 1024


def file_pages(pid: int, rings: Path) -> Iterator[Page]:
    """Each page of a file that the process has touched, but for those in the ring's folder."""
    with open(f"/proc/{pid}/pagemap", "rb", buffering=0) as pagemap:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            addresses, _, offset, device, inode, *path = line.split(maxsplit=5)
            if inode == "0" or Path(*path).is_relative_to(rings):
                continue
            start, end = (int(address, 16) // mmap.PAGESIZE for address in addresses.split("-"))
            pagemap.seek(8 * start)
            entries = enumerate(array.array("Q", pagemap.read(8 * (end - start))), int(offset, 16) // mmap.PAGESIZE)
            yield from ((f"{device} {inode}", page) for page, entry in entries if entry & FILE_PAGE == FILE_PAGE)


def memory(jvm: int, exporter: int | None, rings: Path) -> Measures:
    """A page of a file counts once and in full, whoever else maps it. The ring file counts whole, touched or not."""
    pages = set(file_pages(jvm, rings))
    anonymous = anonymous_bytes(jvm)
    total = anonymous + len(pages) * mmap.PAGESIZE
    if not exporter:
        return {MEMORY: total / 1e6, ANONYMOUS: anonymous / 1e6}
    own_anonymous = anonymous_bytes(exporter)
    own = own_anonymous + len(set(file_pages(exporter, rings)) - pages) * mmap.PAGESIZE
    ring = sum(path.stat().st_blocks * 512 for path in rings.rglob("*"))
    return {
        MEMORY: (total + own + ring) / 1e6,
        ANONYMOUS: (anonymous + own_anonymous) / 1e6,
        EXPORTER_MEMORY: own / 1e6,
        EXPORTER_PEAK: (own + bytes_below_peak(exporter)) / 1e6,
        "Of the memory, the ring file, MB": ring / 1e6,
    }
