"""`grape ui`."""

import argparse
import importlib.util
import logging
import secrets
import signal
import socket
import tempfile
import threading
import webbrowser
from contextlib import closing, suppress
from pathlib import Path

from grape.errors import GrapeError
from grape.frontends.page.workbench import Workbench
from grape.options import check_count

_LOOPBACK = "127.0.0.1"


def ui_command(arguments: argparse.Namespace) -> None:
    if importlib.util.find_spec("flask") is None:
        raise GrapeError("the page needs Flask. Run: pip install flask")
    from werkzeug.serving import make_server

    from grape.frontends.page.server import create_app

    check_count("port", arguments.port, 0, 65535)
    try:
        listener = socket.create_server((_LOOPBACK, arguments.port))
    except OSError as error:
        raise GrapeError(f"cannot listen on port {arguments.port}: {error.strerror}. Choose another --port") from None
    token, port = secrets.token_urlsafe(24), listener.getsockname()[1]
    address = f"http://{_LOOPBACK}:{port}/{token}/"
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with (
        listener,
        tempfile.TemporaryDirectory(prefix="grape-ui-") as scratch,
        closing(Workbench(Path(scratch))) as bench,
        suppress(KeyboardInterrupt),
    ):
        server = make_server(_LOOPBACK, port, create_app(bench, token), threaded=True, fd=listener.fileno())
        print(f"Open {address}\nIt runs code as you, so keep the address to yourself. Ctrl-C ends it.", flush=True)
        if not arguments.no_browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.serve_forever()
