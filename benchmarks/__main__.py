"""`python -m benchmarks [SUITE ...]` runs the `run()` of each module in `benchmarks/suites`."""

import importlib
import pkgutil
import sys

from benchmarks import suites
from benchmarks.harness import HEADER

available = [module.name for module in pkgutil.iter_modules(suites.__path__)]
if unknown := set(sys.argv[1:]) - set(available):
    sys.exit(f"There is no suite {', '.join(unknown)}. Choose from: {', '.join(available)}.")
for name in sys.argv[1:] or available:
    print(f"\n### {name}\n\n{HEADER}", flush=True)
    importlib.import_module(f"benchmarks.suites.{name}").run()
