"""A dry run talks only to itself and to loopback. Every listener here is the test's own."""

import json
import os
import select
import socket
from pathlib import Path

import pytest
from confine.confined import PROGRAMS, PYTHON, command, dry_run, make_files, python, snapshot

from harness import run

TRY = """import socket, sys
family, kind, address = eval(sys.argv[1])
for way in ("connect", "sendto", "sendmsg"):
    with socket.socket(family, kind) as s:
        flags = socket.MSG_FASTOPEN * ((family, kind) == (socket.AF_INET, socket.SOCK_STREAM))
        try:
            if way == "connect": s.connect(address), s.send(b"x")
            if way == "sendto": s.sendto(b"x", flags, address)
            if way == "sendmsg": s.sendmsg([b"x"], [], flags, address)
        except OSError:
            pass"""


@pytest.mark.parametrize(
    ("family", "kind", "address"),
    [
        (socket.AF_UNIX, socket.SOCK_DGRAM, "agent"),
        (socket.AF_UNIX, socket.SOCK_STREAM, ""),  # the kernel picks an abstract name
    ],
)
def test_another_programs_unix_socket_is_out_of_reach(family, kind, address):
    with socket.socket(family, kind) as listener:
        listener.bind(address)
        if kind == socket.SOCK_STREAM:
            listener.listen()
        target = repr((int(family), int(kind), listener.getsockname()))
        assert "refused: reaching" in python(TRY, target).stderr
        assert not select.select([listener], [], [], 0)[0]
        python(TRY, target, options=["--network"])
        assert not select.select([listener], [], [], 0)[0]
        run([*PYTHON, "-c", TRY, target])
        assert select.select([listener], [], [], 60)[0]


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
def test_a_server_on_loopback_is_reached(kind):
    with socket.socket(socket.AF_INET, kind) as listener:
        listener.bind(("127.0.0.1", 0))
        if kind == socket.SOCK_STREAM:
            listener.listen()
        target = repr((int(socket.AF_INET), int(kind), listener.getsockname()))
        assert "refused" not in python(TRY, target).stderr
        assert select.select([listener], [], [], 60)[0]


def test_the_job_reaches_its_own_servers():
    job = """import os, socket
os.mkdir("d" * 90)
for family, address in [(socket.AF_INET, ("127.0.0.1", 0)), (socket.AF_UNIX, "d" * 90 + "/s"),
                        (socket.AF_UNIX, f"\\0memspy-test-{os.getpid()}")]:
    for kind in socket.SOCK_STREAM, socket.SOCK_DGRAM:
        server, client = socket.socket(family, kind), socket.socket(family, kind)
        server.bind(address)
        if kind == socket.SOCK_STREAM:
            server.listen(), client.connect(server.getsockname()), client.send(b"x")
            server = server.accept()[0]
        else:
            client.sendmsg([b"x"], [], 0, server.getsockname())
        print(server.recv(1).decode(), end="")
        if address[0] == "d": os.unlink(address)"""
    result = python(job)
    assert result.stdout == "x" * 6
    assert "refused" not in result.stderr


def test_other_hosts_are_reached_only_with_the_option():
    private = ["unshare", "--map-root-user", "--net"]
    if run([*private, "ip", "link", "set", "lo", "up"], status=None).status:
        pytest.skip("no network namespace can be made here")
    result = run([*private, *PYTHON, PROGRAMS / "private_network.py", *command()[:-1]])
    assert result.stdout.splitlines() == [
        "ENETUNREACH ECONNREFUSED reached",
        "reached reached reached",
    ]
    assert "refused: reaching 192.0.2.77, port" in result.stderr


@pytest.mark.parametrize("network", [False, True])
def test_trackers_are_offline_and_hubs_unless_asked(network):
    result = python(
        "import json, os; print(json.dumps(dict(os.environ)))",
        options=["--network"] * network,
        WANDB_MODE="online",
        NEPTUNE_MODE="async",
        COMET_MODE="DISABLED",
        MLFLOW_TRACKING_URI="https://mlflow.invalid",
        HF_HUB_OFFLINE="0",
        https_proxy="http://proxy.invalid",
    )
    seen = json.loads(result.stdout)
    assert seen["WANDB_MODE"] == seen["NEPTUNE_MODE"] == "offline"
    assert (seen["COMET_MODE"], seen["CLEARML_OFFLINE_MODE"]) == ("DISABLED", "1")
    assert "MLFLOW_TRACKING_URI" not in seen
    assert seen["HF_HUB_OFFLINE"] == ("0" if network else "1")
    assert ("https_proxy" in seen) == network


@pytest.mark.parametrize("network", [False, True])
def test_a_hubs_cache_only_grows_and_only_with_the_option(network, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("HF_", "HUGGING", "TORCH_"))]:
        monkeypatch.delenv(name)
    make_files("huggingface/hub", "models--old/blobs/1", "models--old/refs/main")
    job = """mkdir -p torch/hub/checkpoints huggingface/datasets; echo > torch/hub/checkpoints/net
        cd huggingface; echo > datasets/mapped; cd hub; mkdir -p models--new/blobs
        echo > models--new/blobs/2.incomplete; mv models--new/blobs/2.incomplete models--new/blobs/2
        echo > models--old/blobs/3; echo > models--old/refs/main; rm models--old/blobs/1; : > log"""
    before = {path: state for path, state in snapshot(".").items() if path.is_file()}
    dry_run("sh", "-ec", job, options=["--network"] * network, XDG_CACHE_HOME=Path.cwd())
    after = {path: state for path, state in snapshot(".").items() if path.is_file()}
    assert before.items() - after.items() == set()
    assert {path.name for path in after.keys() - before} == (
        {"2", "3", "net"} if network else set()
    )
