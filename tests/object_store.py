"""A real S3 server on the loopback address, behind a relay that counts bytes and can break connections."""

import contextlib
import os
import shutil
import socket
import socketserver
import subprocess
import threading
import urllib.request

import pytest
from commands import eventually

KEY, SECRET = "tester", "s3cr/et+value"


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), _Relayed)
        self.port = port
        self.reset()

    def reset(self, breaks_at=None):
        """A connection is cut when it carries these bytes, in either direction."""
        self.downloaded, self.breaks_at = [], breaks_at


class _Relayed(socketserver.BaseRequestHandler):
    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.port)) as server:
            for end in (server, self.request):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=self._pass_on, args=(self.request, server), daemon=True).start()
            self._pass_on(server, self.request)

    def _pass_on(self, source, sink):
        with contextlib.suppress(OSError):
            while (data := source.recv(1 << 20)) and not (self.server.breaks_at and self.server.breaks_at in data):
                if sink is self.request:
                    self.server.downloaded.append(len(data))
                sink.sendall(data)
        for end in (source, sink):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


@contextlib.contextmanager
def object_store(folder):
    """Gives the relay. The environment names it as the endpoint, and lets the SDKs look for nothing elsewhere."""
    if not shutil.which("minio"):
        pytest.skip("minio is not on PATH. conda-forge has it as minio-server")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with pytest.MonkeyPatch.context() as patch, Relay(port) as relay:
        for name in list(os.environ):
            if name.upper().startswith(("AWS_", "MINIO_")) or name.upper().endswith("_PROXY"):
                patch.delenv(name)
        for name, value in {
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{relay.server_address[1]}",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
        }.items():
            patch.setenv(name, value)
        settings = {
            "MINIO_ROOT_USER": KEY,
            "MINIO_ROOT_PASSWORD": SECRET,
            "MINIO_UPDATE": "off",
            "MINIO_BROWSER": "off",
        }
        command = ["minio", "server", "--quiet", "--address", f"127.0.0.1:{port}", str(folder / "data")]
        environment = os.environ | settings | {"HOME": str(folder)}
        with subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.STDOUT) as server:
            threading.Thread(target=relay.serve_forever, args=(0.02,), daemon=True).start()
            try:
                assert eventually(lambda: _is_ready(port), 60)
                yield relay
            finally:
                relay.shutdown()
                server.kill()


def _is_ready(port):
    with contextlib.suppress(OSError):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://127.0.0.1:{port}/minio/health/cluster", timeout=5):
            return True
    return False
