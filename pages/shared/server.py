"""What belongs to the server as a whole: who may connect, and the worker."""

import asyncio
import re
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import HTTPConnection
from starlette.responses import FileResponse, PlainTextResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from undercurrent.workspace.dispatcher import Dispatcher

LOOPBACK = {"localhost", "127.0.0.1", "::1"}
VISITOR_COOKIE = "undercurrent_visitor"
COOKIE_SECONDS = 400 * 24 * 3600  # the longest that browsers allow

FIRST_PAGE_SECONDS = 2.5  # the worker waits, and leaves the processors to that

DISPATCHER = Dispatcher()

_PLOTLY = str(files("plotly") / "package_data" / "plotly.min.js")
ROUTES = [Route("/{folder:path}plotly.js", lambda _: FileResponse(_PLOTLY))]  # for chart.js


def is_shared() -> bool:
    """Whether other machines can reach this server, directly or through a proxy."""
    hosts = set(st.get_option("server.allowedHosts"))
    return not (st.get_option("server.address") in LOOPBACK and hosts and hosts <= LOOPBACK)


def is_token(value: object) -> bool:
    return isinstance(value, str) and re.fullmatch(r"[0-9a-f]{64}", value) is not None


def _known_hosts(app: ASGIApp) -> ASGIApp:
    """Streamlit checks the Host of websockets only. This covers downloads too."""
    hosts = st.get_option("server.allowedHosts") or ["*"]
    return TrustedHostMiddleware(app, allowed_hosts=hosts, www_redirect=False)


def _visitors(app: ASGIApp) -> ASGIApp:
    """Turn other sites' pages away, and on a shared server give each browser its own token."""

    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await app(scope, receive, send)
        request = HTTPConnection(scope)
        origin = request.headers.get("origin")
        # Left to Streamlit, an unknown origin makes it look up its own address on the internet.
        if origin and urlsplit(origin).netloc != request.headers.get("host"):
            return await PlainTextResponse("Unknown origin", 403)(scope, receive, send)

        async def send_with_token(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                if headers.get("content-type", "").startswith("text/html"):
                    known = request.cookies.get(VISITOR_COOKIE)
                    token = known if is_token(known) else secrets.token_hex(32)
                    flags = f"Max-Age={COOKIE_SECONDS}; Path=/; HttpOnly; SameSite=Lax"
                    headers.append("set-cookie", f"{VISITOR_COOKIE}={token}; {flags}")
                    headers["cache-control"] = "no-store"
            await send(message)

        return await app(scope, receive, send_with_token if is_shared() else send)

    return handle


MIDDLEWARE = [Middleware(_known_hosts), Middleware(_visitors)]


@asynccontextmanager
async def lifespan(_: Any) -> AsyncIterator[None]:
    starting = asyncio.get_running_loop().call_later(FIRST_PAGE_SECONDS, DISPATCHER.start)

    yield
    starting.cancel()
    DISPATCHER.close()
