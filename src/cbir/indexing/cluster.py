"""Connecting to a Dask cluster."""

import asyncio
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

from cbir.errors import Error
from cbir.images.failures import detail_of
from cbir.indexing.workers import other_version, version

CONNECT_SECONDS = 10
FIRST_WORKER_SECONDS = 30


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """An executor on the workers of the scheduler at `address`, once they are known to have this version of cbir."""
    try:
        from distributed import Client, Security
        from distributed.comm.core import connect
    except ImportError as error:
        raise Error("a scheduler needs the cluster extra: pip install 'cbir[cluster]'") from error

    # A client that fails to start for any reason but a timeout hangs when it is collected, so knock first.
    async def knock() -> None:
        await (await connect(address, CONNECT_SECONDS, **Security().get_connection_args("client"))).close()

    try:
        asyncio.run(knock())
        client: Any = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except Exception as error:  # What answers at a wrong address may say anything.
        raise Error(f"the Dask scheduler at {address} cannot be reached: {detail_of(error)}") from error

    # Dask sends a nested function whole, so this runs even where cbir is missing.
    def version_there() -> str | None:
        try:
            return str(__import__("cbir").__version__)
        except ImportError:
            return None

    try:
        try:
            client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
        except TimeoutError as error:
            raise Error(
                f"the scheduler at {address} has no workers; start some with `dask worker {address}`"
            ) from error
        for worker, theirs in client.run(version_there, on_error="ignore").items():
            if theirs != version():
                raise other_version(f"the worker at {worker}", theirs, version())
        yield client.get_executor(pure=False)
    finally:
        client.close()
