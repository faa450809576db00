"""python -m benchmarks [NAME ...]: print each benchmark's results as a Markdown table."""

import importlib
import os
import pkgutil
import sys
from pathlib import Path

# Peers get one core unless a benchmark says otherwise; their pools read these when imported.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")

if not os.environ.get("CBIR_DATA"):
    sys.exit("Set CBIR_DATA to the folder of benchmark sets; docs/development.md describes it.")

for name in sys.argv[1:] or [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]:
    if not name.startswith("_") and hasattr(module := importlib.import_module(f"benchmarks.{name}"), "run"):
        print(f"\n### {name}\n\n| Work | cbir | Baseline | Its cost | Result | Target |\n{'| --- ' * 6}|")
        for comparison in module.run(Path(os.environ["CBIR_DATA"])):
            print(comparison, flush=True)
