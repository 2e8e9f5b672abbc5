"""The requests and routes of Django."""

from __future__ import annotations

from types import ModuleType
from typing import Any

from _memspy import after_import
from _memspy_requests import Hook, asgi_call, body_close, in_c, watch, wsgi_call


def _resolved(_: bool, match: Any) -> None:  # noqa: ANN401
    pattern = None if match is None else "/" + match.route.removeprefix("^").removesuffix("$")
    in_c.route(pattern, True)


def _watch(name: str, hook: Hook, serves: str = "") -> None:
    after_import(f"django.{name}", lambda module: watch(module, hook, serves=serves))


def attach(django: ModuleType) -> None:
    resolve: Hook = ("BaseHandler", "resolve_request", "self request", lambda *_: True, _resolved)
    _watch("core.handlers.base", resolve)
    _watch("core.handlers.wsgi", wsgi_call("WSGIHandler"), serves="django")
    _watch("core.handlers.asgi", asgi_call("ASGIHandler"), serves="django")
    _watch("http.response", body_close("HttpResponseBase"))
