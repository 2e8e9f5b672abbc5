"""Requests and routes in every Python. Starlette is a double here; tests/frameworks has the real
one."""

from pathlib import Path

from harness import captured, memspy, timing

DOUBLE = {
    "__init__": "",
    "routing": """
class Route:
    path = "/items/{id}"
    async def handle(self, scope, receive, send):
        send(scope["path"])
class WebSocketRoute:
    async def handle(self, scope, receive, send): ...
class Mount:
    async def handle(self, scope, receive, send): ...
class Router:
    async def not_found(self, scope, receive, send): ...
""",
    "applications": """
from .routing import Route
class Starlette:
    async def __call__(self, scope, receive, send):
        await Route().handle(scope, receive, send=send)
""",
}

MAIN = """
import asyncio
from starlette.applications import Starlette

async def main():
    app, scope = Starlette(), {"type": "http", "method": "GET", "path": "/items/1"}
    await app(scope, None, print)
    await app(send=print, receive=None, scope=scope)
    await Starlette.__call__(*[app, scope, None, print])
    await app({"type": "lifespan", "path": "no request"}, None, print)
    await app({"path": "no type"}, None, print)

asyncio.run(main())
"""


def test_a_request_is_seen_however_its_arguments_are_passed(python):
    Path("starlette").mkdir()
    for name, text in DOUBLE.items():
        Path(f"starlette/{name}.py").write_text(text)
    result = memspy("run", "-o", "out", "--", python, "-c", MAIN)
    assert result.stdout == 3 * "/items/1\n" + "no request\nno type\n"
    (process,) = captured("out")
    assert (process["steps"], timing(process, "GET /items/{id}")["calls"]) == (3, 3)
