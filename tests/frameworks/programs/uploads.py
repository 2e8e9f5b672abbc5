"""Sends each request with each client, through the test's proxy, and prints the refusals."""

import asyncio
import contextlib
import json
import sys
import urllib.request

import aiohttp
import httpx2
import huggingface_hub
import requests

proxy = sys.argv[1]


def with_urllib(method, url):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({"http": proxy}))
    opener.open(urllib.request.Request(url, method=method)).close()


def with_requests(method, url):
    requests.request(method, url, proxies={"http": proxy}, timeout=60)


def with_httpx(method, url):
    httpx2.request(method, url, proxy=proxy, timeout=60)


def with_aiohttp(method, url):
    async def send():
        async with aiohttp.ClientSession() as session:
            await session.request(method, url, proxy=proxy)

    asyncio.run(send())


@contextlib.contextmanager
def noting(name):
    try:
        yield
    except RuntimeError as error:
        print(json.dumps([name, str(error)]))


for client in with_urllib, with_requests, with_httpx, with_aiohttp:
    for method, path in json.loads(sys.argv[2]):
        with noting(method):
            client(method, f"http://store.invalid{path}?signature=s3cret")
    client("PUT", f"{proxy}/on-loopback")

huggingface_hub.set_client_factory(lambda: httpx2.Client(proxy=proxy))
hub = huggingface_hub.HfApi(endpoint="http://store.invalid", token=False)
with noting("hub"):
    hub.upload_file(path_or_fileobj=b"garbage", path_in_repo="weights.bin", repo_id="me/model")
