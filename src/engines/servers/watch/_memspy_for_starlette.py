"""The requests and routes of Starlette, and of FastAPI, which is built on it."""

from __future__ import annotations

from collections.abc import Callable
from types import ModuleType
from typing import Any

from _memspy import after_import
from _memspy_requests import Hook, asgi_call, in_c, watch

Scope = dict[str, Any]
Route = Any

# Newer versions of FastAPI keep the prefixes of included routers apart from the routes.
_inclusion_of: Callable[[Scope], Any] | None = None
_has_inclusions = False


def _handle_included(route: Route, scope: Scope, receive: object, send: object) -> None:
    inclusion = _inclusion_of(scope) if _inclusion_of else None
    in_c.route((inclusion if inclusion and inclusion.original_route is route else route).path, True)


def _mount(mount: Route, scope: Scope, receive: object, send: object) -> None:
    in_c.mount(mount.path)
    if not mount.routes:  # files, or an application that may name no route of its own
        in_c.route("/{path}", False)


def _not_found(router: object, scope: Scope, receive: object, send: object) -> None:
    in_c.route(None, True)


def _hook(owner: str, name: str, before: Callable[..., None]) -> Hook:
    return owner, name, "self scope receive send", before, None


def _watch_routing(routing: ModuleType) -> None:
    watch(
        routing,
        _hook("Route", "handle", in_c.route_by_path),
        _hook("WebSocketRoute", "handle", in_c.route_by_path),
        _hook("Mount", "handle", _mount),
        _hook("Router", "not_found", _not_found),
    )


def _watch_fastapi(routing: ModuleType) -> None:
    def including(*_: object, **__: object) -> None:
        """Until now, every route has gone on to Starlette's `handle`."""
        global _inclusion_of, _has_inclusions
        if _has_inclusions:
            return
        _has_inclusions = True
        _inclusion_of = vars(routing).get("_get_scope_effective_route_context")
        if not _inclusion_of:
            in_c.warn("this FastAPI does not keep its routers' prefixes where memspy expects")
        watch(routing, _hook("APIRoute", "handle", _handle_included))

    if "handle" in getattr(vars(routing).get("APIRoute"), "__dict__", ()):
        watch(routing, ("APIRouter", "include_router", "self ...", including, None))


def attach(starlette: ModuleType) -> None:
    application = asgi_call("Starlette")
    after_import("starlette.applications", lambda it: watch(it, application, serves="starlette"))
    after_import("starlette.routing", _watch_routing)
    after_import("fastapi.routing", _watch_fastapi)
