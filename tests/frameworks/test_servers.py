"""Requests and routes, in real servers on loopback."""

import contextlib
import http.client
import json
import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import CLI, KIB, captured, memspy, pick, run, space, started, watch

PROGRAMS = Path(__file__).parent / "programs/servers"
SECRET = "hunter2hunter2"
UVICORN = "uvicorn --fd {} --log-level critical"
GUNICORN = "gunicorn -b fd://{} --log-level critical --timeout 0 --no-control-socket"
HYPERCORN = "hypercorn -b fd://{} --log-level critical --workers 0"
SERVERS = {
    "fastapi-uvloop": f"{UVICORN} --loop uvloop with_fastapi:app",
    "fastapi-asyncio": f"{UVICORN} --loop asyncio --http h11 with_fastapi:app",
    "fastapi-hypercorn": f"{HYPERCORN} with_fastapi:app",
    "flask-threads": f"{GUNICORN} --threads 2 with_flask:app",
    "flask-gevent": f"{GUNICORN} -k gevent with_flask:app",
    "flask-hypercorn": f"{HYPERCORN} with_flask:app",
    "django-threads": f"{GUNICORN} --threads 2 --preload with_django:wsgi",
    "django-uvicorn": f"{UVICORN} --lifespan off with_django:asgi",
}


@pytest.fixture
def python():
    return os.environ["SERVERS_PYTHON"]


@contextlib.contextmanager
def serving(python, server, **env):
    """Yields a function that makes one request, and gives its status."""
    command = [CLI, "run", "-o", "out", "--", python, PROGRAMS / "listen.py"]
    with started([*command, *SERVERS[server].split()], **env) as process:
        pid, port = map(int, process.stdout.readline().split())

        def ask(request, body=None):
            with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, 300)) as client:
                client.request(*request.split(), body, {"content-type": "application/json"})
                response = client.getresponse()
                response.read()
                return response.status

        yield ask
        os.kill(pid, signal.SIGINT if "uvicorn" in SERVERS[server] else signal.SIGTERM)
        process.communicate()


def the_server():
    (process,) = (each for each in captured("out") if each["steps"])
    return process


def routes_of(process):
    """Each route's requests, and the whole blocks of 256 KiB that it holds."""
    calls = {each["path"][0]: each["calls"] for each in process["timings"]}
    rows = [row for row in space(process)["ops"] if row.get("kinds") == ["route"]]
    held = {row["path"][0]: row["before_teardown_bytes"] or row["live_bytes"] for row in rows}
    return {name: (count, held.get(name, 0) // (256 * KIB)) for name, count in calls.items()}


@pytest.mark.parametrize("server", SERVERS)
def test_each_route_has_its_own_requests_and_memory(python, server):
    framework = server.split("-")[0]
    key = "{key}" if framework == "fastapi" else "<key>"
    shop, shop_url = {
        "fastapi": ("/shop/{tenant}/items/{key}", f"/shop/{SECRET}/items/{SECRET}"),
        "flask": ("/shop/items/<key>", f"/shop/items/{SECRET}"),
        "django": (r"/shop/(?P<tenant>\w+)/items/\w+", f"/shop/{SECRET}/items/{SECRET}"),
    }[framework]
    expected = {
        f"GET /small/{key}": (2, 2 * 2),
        f"POST /large/{key}": (2, 2 * 2 * 4),
        "GET /stream": (1, 3),
        "GET /fail": (1, 1),
        f"GET /v1/users/by/{key}": (1, 1),
        f"GET {shop}": (1, 1),
        "GET (no route)": (2, 0),
    }
    pairs = [(f"GET /small/{SECRET}?token={SECRET}", f"POST /large/{SECRET}")] * 2
    if framework == "fastapi" or server == "django-uvicorn":
        pairs.append(("GET /small_async", "GET /large_async"))
        expected |= {"GET /small_async": (1, 4), "GET /large_async": (1, 4 * 4)}
    env = {"MIDDLEWARE": 1} if server == "fastapi-asyncio" else {}
    with serving(python, server, TOGETHER=2, **env) as ask, ThreadPoolExecutor(2) as clients:
        for pair in pairs:
            assert list(clients.map(ask, pair)) == [200, 200]
        urls = ["/stream", "/fail", f"/v1/users/by/{SECRET}", shop_url, f"/{SECRET}"]
        assert [ask(f"GET {url}") for url in urls] == [200, 500, 200, 200, 404]
        assert ask(f"GET /shop/{SECRET}/{SECRET}") == 404
    process = the_server()
    assert routes_of(process) == expected
    assert pick(process, "steps", "steps_are_requests") == (2 * len(pairs) + 6, True)
    assert not process["warnings"]
    assert not any(SECRET.encode() in path.read_bytes() for path in Path("out").glob("*.memspy"))


def test_a_secret_in_a_pattern_is_masked(python):
    """A webhook's only guard is often a token in its path."""
    tokens = {"BOT_TOKEN": "7201:AbCd-EfGh_IjKl-MnOp", "OTHER": "ghp_" + "a1B2" * 6}
    program = """if True:
        import os, flask
        from werkzeug.middleware.dispatcher import DispatcherMiddleware
        bot, other, model = (os.environ[name] for name in ("BOT_TOKEN", "OTHER", "MODEL"))
        app, inner = flask.Flask("app"), flask.Flask("inner")
        paths = [f"/bot{bot}/update", f"/hook/{other}", f"/admin/{model}"]
        for path in paths:
            app.add_url_rule(path, path, lambda: "")
        inner.add_url_rule("/in", "in", lambda: "")
        app.wsgi_app = DispatcherMiddleware(app.wsgi_app, {f"/{bot}": inner})
        for path in [*paths, f"/{bot}/in"]:
            with app.test_client().get(path) as response:
                assert response.status_code == 200
    """
    plain = {"MODEL": "Llama-3-8B-Instruct", "DB_PASSWORD": "admin"}
    memspy("run", "-o", "out", "--", python, "-c", program, **tokens, **plain)
    assert set(routes_of(the_server())) == {
        "GET /bot***/update",
        "GET /hook/***",
        "GET /admin/Llama-3-8B-Instruct",
        "GET /***/in",
    }
    recorded = b"".join(path.read_bytes() for path in Path("out").glob("*.memspy"))
    assert not any(token.encode() in recorded for token in tokens.values())


def test_a_method_that_the_client_made_up_is_not_kept(python):
    with serving(python, "fastapi-asyncio") as ask:
        assert ask(f"{SECRET.upper()} /stream") == 405
    assert routes_of(the_server()) == {"OTHER /stream": (1, 0)}


def test_a_leak_is_told_by_its_route_while_the_server_runs(python):
    """Both routes allocate on one line, and the mix of requests changes on the way."""
    body = json.dumps({"text": "x" * 20000})
    with serving(python, "fastapi-uvloop") as ask:
        for turn in range(400):
            for route in ["/search"] + ["/rank"] * (1 if turn < 250 else 3):
                assert ask(f"POST {route}", body) == 200
        live = memspy("top", "--once", "out", COLUMNS=200).stdout
    sentence = r"POST /search leaks (19|20)\.\d KiB a request, kept by work\.AUDIT"
    assert re.search(sentence, live), live
    process = the_server()
    (leak,) = process["leaks"]
    (route,) = leak["routes"]
    assert route["route"] == "POST /search"
    assert route["bytes_per_request"] == pytest.approx(20000, rel=0.03)
    assert leak["grown_bytes"] == pytest.approx(400 * 20000, rel=0.1)
    assert any(re.match(sentence, each["text"]) for each in process["advice"])


def test_the_programs_own_steps_win_over_requests(python):
    with serving(python, "fastapi-uvloop") as ask:
        for url in "/step", "/stream", "/step", "/stream", "/stream":
            assert ask(f"GET {url}") == 200
    assert pick(the_server(), "steps", "steps_are_requests") == (2, False)


def test_requests_win_over_a_models_calls(python):
    (packages,) = Path(python).parents[1].glob("lib/*/site-packages")
    program = f"""if True:
        import sys, torch
        sys.path.append({str(packages)!r})
        import flask
        model, app = torch.nn.Linear(512, 512), flask.Flask("app")
        app.add_url_rule("/", "rank", lambda: str(model(model(torch.ones(512, 512))).sum()))
        for _ in range(5):
            assert app.test_client().get("/").status_code == 200
    """
    process = watch([os.environ["FRAMEWORK_PYTHON"], "-c", program], OMP_NUM_THREADS=1)
    assert pick(process, "steps", "steps_are_requests") == (5, True)
    assert ["GET /", "Linear"] in [row["path"][:2] for row in space(process)["ops"]]


def test_the_application_notices_nothing(python):
    command = [python, PROGRAMS / "unseen.py"]
    watched = memspy("run", "-o", "out", "--", *command)
    assert watched.stdout == run(command).stdout
    assert watched.stdout.endswith("[None, None] []\n")
    assert the_server()["steps"] == 4
    assert ["GET /late/{key}"] in [each["path"] for each in the_server()["timings"]]


def test_it_stands_back_from_a_framework_that_it_does_not_know(python):
    Path("flask").mkdir()
    Path("flask/__init__.py").write_text("from .app import Flask")
    Path("flask/app.py").write_text("class Flask:\n def __call__(self, request): return request")
    process = watch([python, "-c", "import flask; assert flask.Flask()(7) == 7"])
    assert pick(process, "warning_ids", "steps") == (["routes_unnamed"], 0)


def test_routes_can_be_switched_off(python):
    process = watch([python, PROGRAMS / "unseen.py"], MEMSPY_DISABLE="routes")
    assert pick(process, "steps", "timings") == (0, [])
