"""Times our calls beside the peers', and prints the rows of one Markdown table."""

import gc
import importlib.util
import subprocess
import sys
import time
import warnings
from statistics import median

HEADER = "| Work | Ours | Beside | Ratio |\n|---|---|---|---|"
_VERY_SLOW = 15


def seconds(call, budget=2.0):
    """The median of five runs, or of up to 100 that fit in `budget`. A very slow call runs once."""
    times = []
    gc.collect()
    while len(times) < (100 if sum(times) < budget else 1 if min(times) > _VERY_SLOW else 5):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            start = time.perf_counter()
            call()
            times.append(time.perf_counter() - start)
    return median(times)


def duration(value):
    unit, size = ("s", 1) if value >= 1 else ("ms", 1e-3) if value >= 1e-3 else ("µs", 1e-6)
    return f"{value / size:.3g} {unit}"


def compare(work, ours, peers, budget=2.0):
    """`ours` and `peers` map names to calls. A peer has a ratio for each of our calls."""
    our_times = {name: seconds(call, budget) for name, call in ours.items()}
    peer_times = {name: seconds(call, budget) for name, call in peers.items()}
    ratios = ([f"{x / own:.1f}×" for own in our_times.values()] for x in peer_times.values())
    report(
        work,
        "<br>".join(f"{name} {duration(value)}".strip() for name, value in our_times.items()),
        "<br>".join(f"{name} {duration(value)}" for name, value in peer_times.items()),
        "<br>".join(map(", ".join, ratios)),
    )


def report(work, ours, beside="", ratio=""):
    print(f"| {work} | {ours} | {beside} | {ratio} |", flush=True)


def peak_heap(arguments):
    """Seconds and peak anonymous memory in GB of a fresh Python process. Linux only.

    Mapped files are left out: the system drops their pages whenever it needs the room.
    """
    start, peak = time.perf_counter(), 0
    process = subprocess.Popen([sys.executable, *map(str, arguments)])
    while process.poll() is None:
        with open(f"/proc/{process.pid}/status") as status:
            sizes = [int(line.split()[1]) for line in status if line.startswith("RssAnon")]
        peak = max([peak, *sizes])
        time.sleep(0.01)
    if process.returncode:
        raise RuntimeError(f"{arguments} failed")
    return time.perf_counter() - start, peak * 1024 / 1e9


def optional(module):
    """A peer that may have no build for this Python, or None."""
    return importlib.import_module(module) if importlib.util.find_spec(module) else None
