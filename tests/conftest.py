import importlib
import os
from pathlib import Path

import pytest
from hypothesis import settings

import cbir_core

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", params=cbir_core.INSTRUCTION_SETS)
def kernels(request):
    """Imports a kernel module by name, once for each instruction set that this CPU runs."""
    return lambda name: importlib.import_module(f"cbir_core.{request.param}.{name}")


@pytest.fixture(scope="session")
def data():
    """The folder of public benchmark sets."""
    if not os.environ.get("CBIR_DATA"):
        pytest.skip("CBIR_DATA does not name the folder of benchmark sets")
    return Path(os.environ["CBIR_DATA"])
