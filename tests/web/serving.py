"""Real servers on loopback, for the tests that need more than a test client."""

import signal
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import uvicorn


@contextmanager
def served(app):
    """Runs an ASGI application in this process, and gives its address."""
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/"
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def cbir_serve(db, *options):
    """Runs the command, and gives its process and the link that it prints. It must end cleanly on Ctrl-C."""
    command = [sys.executable, "-m", "cbir", "serve", "--db", db, "--port", "0", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().strip()
        finally:
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=30)
    assert process.returncode == 0
    assert len(errors.splitlines()) == 1, errors
