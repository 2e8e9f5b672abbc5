"""listen.py MODULE ARGUMENT...: runs a server on a free port of loopback, which {} stands for as a
descriptor. Prints its pid and the port. Requests wait in the queue until it is ready."""

import os
import socket
import sys

listener = socket.create_server(("127.0.0.1", 0))
listener.set_inheritable(True)
print(os.getpid(), listener.getsockname()[1], flush=True)
words = [word.replace("{}", str(listener.fileno())) for word in sys.argv[1:]]
os.environ["PYTHONPATH"] = os.path.dirname(__file__)  # noqa: PTH120
os.execv(sys.executable, [sys.executable, "-B", "-m", *words])
