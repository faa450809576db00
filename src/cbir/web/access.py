"""Who may ask: the Host header, the token, and the headers that tell a browser what to trust."""

import hashlib
import hmac
import ipaddress
import re
from collections.abc import Iterable

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cbir.web.problems import problem

_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+?)\.?)(?::\d+)?")
_TOKEN = re.compile("[!-~]+")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob: data:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "private, no-cache",
}


def is_loopback(host: str) -> bool:
    return host == "localhost" or bool((address := _address(host)) and address.is_loopback)


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


class Access:
    """The rules that `create_app` describes."""

    def __init__(self, token: str | None, hosts: Iterable[str] | None) -> None:
        if token is not None and not _TOKEN.fullmatch(token):
            raise ValueError("a token is one or more ASCII letters, digits or signs, with no spaces")
        if isinstance(hosts, str):
            raise TypeError(f"hosts takes a list of names, such as [{hosts!r}]")
        self._token = token
        self._hosts = {host.lower() for host in hosts or ()}
        # Servers on one machine share their cookies whatever their ports, so each token has a cookie of its own.
        digest = hashlib.sha256(f"cbir {token}".encode()).hexdigest()
        self._cookie_name, self._cookie = f"cbir-{digest[:8]}", digest[8:]

    def guard(self, app: ASGIApp) -> ASGIApp:
        async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
            async def send_with_headers(message: Message) -> None:
                if message["type"] == "http.response.start":
                    MutableHeaders(scope=message).update(_HEADERS)
                await send(message)

            answer = self._intercept(Request(scope)) if scope["type"] == "http" else None
            await (answer or app)(scope, receive, send_with_headers)

        return guarded

    def _intercept(self, request: Request) -> Response | None:
        if not self._knows(host := request.headers.get("host", "")):
            return problem(400, f"this server does not answer to the host {host!r}; see --allow-host, or hosts=")
        if self._token:
            return self._authenticate(request, self._token)
        return None if self._hosts else _refuse_strangers(request)

    def _knows(self, header: str) -> bool:
        """A page elsewhere can point its own name at this machine, and would then count as our origin."""
        if not (parts := _HOST.fullmatch(header.lower())):
            return False
        host = parts[1] or parts[2]
        return is_loopback(host) or bool({host, "*"} & self._hosts) or bool(self._token and _address(host))

    def _authenticate(self, request: Request, token: str) -> Response | None:
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and _same(bearer, token):
            return None
        if request.method == "GET" and _same(request.query_params.get("token", ""), token):
            return self._sign_in(request)
        if _same(request.cookies.get(self._cookie_name, ""), self._cookie):
            return None
        refusal = problem(401, "this needs the token: add ?token=TOKEN to the address, or send Authorization: Bearer")
        refusal.headers["WWW-Authenticate"] = "Bearer"
        return refusal

    def _sign_in(self, request: Request) -> Response:
        """Swap the token in the address for a cookie, so that it stays out of the links that people copy."""
        rest = [part for part in request.scope["query_string"].split(b"&") if not part.startswith(b"token=")]
        name = request.scope["path"].rpartition("/")[2]
        target = f"./{name}?{b'&'.join(rest).decode('latin-1')}".removesuffix("?")
        response = RedirectResponse(target, 303)
        response.set_cookie(self._cookie_name, self._cookie, httponly=True, secure=request.scope["scheme"] == "https")
        return response


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def _refuse_strangers(request: Request) -> Response | None:
    """Any client can claim to have called localhost, so the address that it really came to must agree."""
    arrived_at, _ = request.scope.get("server") or ("", None)
    if _address(arrived_at) and not is_loopback(arrived_at):
        return problem(403, "to answer on any address but loopback, this server needs a token")
    is_link = request.method == "GET" and request.headers.get("sec-fetch-mode") == "navigate"
    if request.headers.get("sec-fetch-site") == "cross-site" and not is_link:
        return problem(403, "pages of other sites may not use this server")
    return None
