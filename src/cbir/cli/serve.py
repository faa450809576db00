import asyncio
import logging
import socket
from contextlib import suppress
from importlib.util import find_spec
from urllib.parse import urlencode

import click

from cbir.cli.encoding import load_encoder
from cbir.cli.options import db_option, open_index
from cbir.cli.output import note
from cbir.phrases import counted

_SECONDS_TO_FINISH = 2


@click.command("serve")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address. Any but loopback needs a token.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 picks a free one.")
@click.option("--token", envvar="CBIR_TOKEN", help="A secret that every request must carry. [default: $CBIR_TOKEN]")
@click.option("--allow-host", "names", metavar="NAME", multiple=True, help="A name to answer to. It needs a token.")
@click.option("--max-upload", metavar="MB", type=click.IntRange(1), default=64, show_default=True, help="For a query.")
@click.option("--open", "browse", is_flag=True, help="Open the page in a browser.")
@db_option
def command(host: str, port: int, token: str | None, names: tuple[str, ...], max_upload: int, browse: bool) -> None:
    """Browse and search the index in a browser, and over HTTP. Nothing is changed."""
    if not (find_spec("fastapi") and find_spec("uvicorn")):
        raise click.ClickException('the server needs the web extra: pip install "cbir[web]"')
    import uvicorn

    from cbir.web import create_app
    from cbir.web.access import is_loopback

    if not token and (names or not is_loopback(host)):
        raise click.ClickException(
            f"serving as {(*names, host)[0]!r} would show your pictures to others, so it needs a token: "
            "set CBIR_TOKEN to a long random secret, or pass --token"
        )
    with open_index() as index:
        load_encoder(index)
        hosts = [*names, host, socket.gethostname()] if token else None
        app = create_app(index, token=token or None, hosts=hosts, max_upload=max_upload * 1_000_000)
        # There is no access log, since an address can hold the token.
        config = uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=_SECONDS_TO_FINISH)
        logging.getLogger("uvicorn.error").addFilter(_is_no_cancellation)
        with _listen(host, port) as listener:
            link = _link(host, listener.getsockname()[1], token)
            print(link, flush=True)
            note(f"Serving {counted(len(index), 'picture')}. Press Ctrl-C to stop.")
            if browse:
                click.launch(link)
            with suppress(KeyboardInterrupt):
                uvicorn.Server(config).run([listener])


def _is_no_cancellation(record: logging.LogRecord) -> bool:
    """Stopping cancels the requests that are still running, which is no fault to print a traceback for."""
    return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        reason = (error.strerror or "").partition(" (")[0].lower()
        raise click.ClickException(f"cannot listen on {host} port {port}: {reason}; see --host and --port") from error
    # Connections inherit this. Without it, a response's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _link(host: str, port: int, token: str | None) -> str:
    name = socket.gethostname() if host in ("", "0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    return f"http://{name}:{port}/" + (f"?{urlencode({'token': token})}" if token else "")
