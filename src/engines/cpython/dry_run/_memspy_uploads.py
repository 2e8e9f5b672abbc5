"""Keeps a dry run's garbage off other hosts when `--network` lets it reach them.

The kernel cannot tell an upload from a download, since both are encrypted. The HTTP method can, so
the clients beneath the hubs', trackers' and clouds' packages refuse a request that writes.

This may run in the middle of an import, so it imports nothing until a client is there.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Target = tuple[object, object, object]  # a method, a host, and a path or a whole URL

after_import: "Callable[[str, Callable[[Any], None]], None]" = globals()["after_import"]

READING_METHODS = ("GET", "HEAD", "OPTIONS", "CONNECT", "PROPFIND")
# Downloads need these, whatever their method: the Hub's listing, and the clouds' ways to log in.
READING_PATHS = r"/api/\w+/.+/paths-info/.+|(/.+/oauth2(/v2\.0)?|/oauth2/v4|/latest/api)?/token"
LOGIN_HOSTS = r"sts(\.[\w-]+)?\.(amazonaws|googleapis)\.com"
LOOPBACK = r"localhost|127(\.\d+){3}|\[?::1]?"


def _check(*target: object) -> None:
    import re
    from urllib.parse import urlsplit

    method, host, url = (
        each.decode("latin-1") if isinstance(each, bytes) else str(each) for each in target
    )
    parts = urlsplit(url)
    host = (parts.scheme and parts.hostname) or host  # a proxy is given the whole URL
    if (
        method.upper() not in READING_METHODS
        and not re.fullmatch(READING_PATHS, parts.path)
        and not re.fullmatch(f"{LOGIN_HOSTS}|{LOOPBACK}", host)
    ):
        # Clients take an OSError for a bad connection, and try again.
        raise RuntimeError(
            f"memspy: a dry run uploads nothing, so it refused a {method} request to {host}. "
            "Run the job without that upload."
        )


def _guard(owner: type, name: str, target_of: "Callable[..., Target]") -> None:
    """Checks after the method, which has only prepared the request."""
    prepare = getattr(owner, name)

    def guarded(self: object, *arguments: object, **options: object) -> None:
        prepare(self, *arguments, **options)
        _check(*target_of(self))

    setattr(owner, name, guarded)


def _guard_standard(client: "Any") -> None:  # noqa: ANN401
    """It serves urllib, urllib3, requests and boto3."""

    def target_of(line: "Any") -> "Target":  # noqa: ANN401
        return line._method, line._tunnel_host or line.host, line._buffer[0].split()[1]

    _guard(client.HTTPConnection, "putrequest", target_of)


def _guard_httpcore(core: "Any") -> None:  # noqa: ANN401
    """It serves httpx and huggingface_hub."""
    _guard(core.Request, "__init__", lambda ask: (ask.method, ask.url.host, ask.url.target))


def _guard_aiohttp(aiohttp: "Any") -> None:  # noqa: ANN401
    """It serves fsspec, s3fs and gcsfs."""
    _guard(aiohttp.ClientRequest, "__init__", lambda ask: (ask.method, ask.url.host, ask.url.path))


after_import("http.client", _guard_standard)
after_import("httpcore", _guard_httpcore)
after_import("httpcore2", _guard_httpcore)
after_import("aiohttp", _guard_aiohttp)
