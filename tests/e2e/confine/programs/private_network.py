"""usage: private_network.py DRY_RUN...
For an empty network namespace. It gives that an address and a route, listens, and has a job try
another host, this host's other listener, and its own."""

import socket
import subprocess
import sys

JOB = """import errno, socket, sys
own = socket.create_server(("", 0))
port = int(sys.argv[1])
targets = ("192.0.2.77", port), ("198.51.100.1", port), ("198.51.100.1", own.getsockname()[1])
print(*(errno.errorcode.get(socket.socket().connect_ex(at), "reached") for at in targets))"""

assert [name for _, name in socket.if_nameindex() if name.startswith(("eth", "en", "wl"))] == []
# No interface has an address of the second network, so it passes for other hosts.
SETUP = "link set lo up\naddress add 198.51.100.1/32 dev lo\nroute add local 192.0.2.0/24 dev lo\n"
subprocess.run(["ip", "-batch", "-"], input=SETUP, text=True, check=True)
with socket.create_server(("", 0)) as listener:
    job = [sys.executable, "-S", "-c", JOB, str(listener.getsockname()[1])]
    for options in [], ["--network"]:
        subprocess.run([*sys.argv[1:], *options, "--", *job], check=False)
