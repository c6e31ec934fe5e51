"""Runs optbinning, which has no build for our Python, in the one that `OPTBINNING_PYTHON` names."""

import os
import pickle
import subprocess
import sys
import time

PYTHON = os.environ.get("OPTBINNING_PYTHON")


def fit(kind, x, y, new=(), runs=1, **options):
    """The best time of so many fits, and the bins of the values `new`."""
    job = pickle.dumps((kind, x, y, new, runs, options))
    done = subprocess.run([PYTHON, "-P", __file__], input=job, stdout=subprocess.PIPE, check=True)
    return pickle.loads(done.stdout)


if __name__ == "__main__":
    kind, x, y, new, runs, options = pickle.load(sys.stdin.buffer)
    Binning, times = getattr(__import__("optbinning"), kind), []
    for _ in range(runs):
        start = time.perf_counter()
        fitted = Binning(**options).fit(x, y)
        times.append(time.perf_counter() - start)
    bins = fitted.transform(new, metric="bins") if len(new) else new
    pickle.dump((min(times), bins), sys.stdout.buffer)
