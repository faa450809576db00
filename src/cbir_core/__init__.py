"""The arithmetic of cbir: arrays in, arrays out, without the GIL. Not a public API.

Each `.pyx` file here is compiled once for each instruction set, into the subpackage of that name.
`from cbir_core import regions` gives the best build that the CPU runs, or the one that `CBIR_SIMD` names.
All builds give identical results.
"""

import importlib
import os
from importlib.util import find_spec
from types import ModuleType

from cbir_core._cpu import runs_avx2

INSTRUCTION_SETS = ("avx2", "baseline") if runs_avx2() else ("baseline",)
INSTRUCTION_SET = os.environ.get("CBIR_SIMD") or INSTRUCTION_SETS[0]

if INSTRUCTION_SET not in INSTRUCTION_SETS:
    raise ImportError(f"CBIR_SIMD is {INSTRUCTION_SET!r}, but this CPU runs only {' and '.join(INSTRUCTION_SETS)}")


def __getattr__(name: str) -> ModuleType:
    build = f"{__name__}.{INSTRUCTION_SET}.{name}"
    if name.startswith("_") or not find_spec(build):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(build)
