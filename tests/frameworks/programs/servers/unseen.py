"""Prints what an application could notice of a watcher. It serves itself, without a socket."""

import asyncio
import gc
import inspect
import sys
import traceback
import weakref

import fastapi
import flask
import starlette.routing
from django.core.handlers.asgi import ASGIHandler
from django.core.handlers.wsgi import WSGIHandler

web, api, dead = flask.Flask("web"), fastapi.FastAPI(), []
for method in (
    web.__call__,
    flask.Flask.wsgi_app,
    starlette.applications.Starlette.__call__,
    starlette.routing.Route.handle,
    ASGIHandler.__call__,
    WSGIHandler.__call__,
):
    print(method.__qualname__, inspect.signature(method), inspect.iscoroutinefunction(method))
    print(inspect.getsource(method), inspect.getdoc(method))


class Stop(BaseException):
    pass


def look(request):
    dead.append(weakref.ref(request))
    print([frame.name for frame in traceback.extract_stack()])


@web.get("/")
def page():
    look(flask.request._get_current_object())
    return "page"


@web.get("/stop")
def stop():
    raise Stop


@api.get("/")
async def answer(request: fastapi.Request):
    look(request)


async def send(message):
    print(message)


def scope_of(path):
    return {"type": "http", "method": "GET", "path": path, "query_string": b"", "headers": []}


async def ask():
    scope = scope_of("/")
    call = api(scope, None, send)
    print(type(call))
    await call
    print(sorted(scope))
    late = fastapi.APIRouter()
    late.get("/{key}")(lambda key: key)
    api.include_router(router=late, prefix="/late")
    by_name = {"send": send, "scope": scope_of("/late/7"), "receive": None}
    await starlette.applications.Starlette.__call__(api, **by_name)


def environ(path):
    host = {"SERVER_NAME": "localhost", "SERVER_PORT": "80", "wsgi.url_scheme": "http"}
    return {"REQUEST_METHOD": "GET", "PATH_INFO": path, **host}


called = set()
sys.setprofile(lambda frame, event, argument: called.add(frame.f_code.co_filename))
body = web(environ("/"), start_response=print)
print(type(body), list(body))
body.close()
asyncio.run(ask())
try:
    web(environ("/stop"), print)
except Stop as error:
    print([frame.name for frame in traceback.extract_tb(error.__traceback__)])
sys.setprofile(None)
del body
gc.collect()
print([each() for each in dead], [name for name in called if "memspy>/_memspy_" in name])
