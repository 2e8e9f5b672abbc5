"""The requests and routes of Flask."""

from __future__ import annotations

from types import ModuleType
from typing import Any

from _memspy import after_import
from _memspy_requests import body_close, in_c, watch, wsgi_call


def _matched(context: Any, result: None) -> None:  # noqa: ANN401
    rule = context.request.url_rule
    in_c.route(None if rule is None else rule.rule, True)


def _dispatch(dispatcher: Any, environ: dict[str, Any], start_response: object) -> object:  # noqa: ANN401
    """The prefix comes from the program's table. SCRIPT_NAME may come from the client."""
    request = in_c.begin_wsgi(dispatcher, environ, start_response)
    path = environ.get("PATH_INFO", "") + "/"
    matches = [prefix for prefix in dispatcher.mounts if path.startswith(f"{prefix}/")]
    in_c.mount(max(matches, key=len, default=""))
    return request


def _watch_contexts(module: ModuleType) -> None:
    owner = "RequestContext" if "RequestContext" in vars(module) else "AppContext"
    watch(module, (owner, "match_request", "self", lambda context: context, _matched))


def _watch_dispatchers(module: ModuleType) -> None:
    parameters = "self environ start_response"
    watch(module, ("DispatcherMiddleware", "__call__", parameters, _dispatch, in_c.end_with))


def attach(flask: ModuleType) -> None:
    calls = wsgi_call("Flask"), wsgi_call("Flask", "wsgi_app")
    after_import("flask.app", lambda module: watch(module, *calls, serves="flask"))
    after_import("flask.ctx", _watch_contexts)
    after_import("werkzeug.wsgi", lambda module: watch(module, body_close("ClosingIterator")))
    after_import("werkzeug.middleware.dispatcher", _watch_dispatchers)
