"""Starting the `cbir` command.

Most of a query's time goes on imports. This module lies outside the package so that it can prepare for them, which the
package itself, a guest in other programs, may not.
"""

import gc
import os
import sys

_BLAS_THREADS = "OPENBLAS_NUM_THREADS"


def run() -> None:
    try:
        gc.disable()  # importing leaves no garbage
        _import_numpy()
        from cbir.cli import main

        gc.freeze()
        gc.enable()
        main(prog_name="cbir")
    except KeyboardInterrupt:
        sys.exit(130)


def _import_numpy() -> None:
    """Without the threads of its linear algebra, which cbir never uses. An encoder's are left alone."""
    if _BLAS_THREADS not in os.environ:
        os.environ[_BLAS_THREADS] = "1"
        import numpy  # noqa: F401

        del os.environ[_BLAS_THREADS]
