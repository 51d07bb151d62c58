"""What the page can choose from, and the jobs that it starts. No command is ever given to a shell."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
import uuid
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from grape.errors import GrapeError
from grape.options import SHUFFLES, check_count
from grape.plugin import registry
from grape.plugin.dataset import usage
from grape.transport.launcher import mpirun

MAX_RANKS = 64
MAX_RUNNING = 4
_GRAPH_FILE = re.compile(r"\.(e|txt|edges|edgelist|csv|tsv|parquet|gr|graph|mtx|graphml|gml)(\.(gz|bz2|zst))?$", re.I)
_GENERATED = {"kron": (6, 16, 20), "road": (14, 300, 1400)}
_RUNNER = [sys.executable, "-m", "grape.page.runner"]


@dataclass
class Job:
    folder: Path
    process: "subprocess.Popen[bytes]"
    settings: dict[str, Any]
    command: str
    cancelled: bool = False

    @property
    def state(self) -> str:
        status = self.process.poll()
        return "running" if status is None else "done" if status == 0 else "cancelled" if self.cancelled else "failed"

    def cancel(self) -> None:
        if self.process.poll() is None:
            self.cancelled = True
            self.process.send_signal(signal.SIGTERM)  # mpirun passes it on to the ranks
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(5)

    def details(self, since: int) -> dict[str, Any]:
        state = self.state  # first, so that a job that is over has written all that is read below
        events = (self.folder / "events").read_text().split("\n")[since:-1]
        summary = self.folder / "summary.json"
        return {
            "state": state,
            "settings": self.settings,
            "command": self.command,
            "events": [json.loads(event) for event in events],
            "printed": (self.folder / "printed").read_bytes()[-20_000:].decode(errors="replace"),
            "summary": json.loads(summary.read_text()) if state == "done" and summary.exists() else None,
        }


class Workbench:
    def __init__(self, home: Path, scratch: Path) -> None:
        self._home, self._scratch = home, scratch
        self._uploads: dict[str, Path] = {}
        self._lock = threading.Lock()
        self.jobs: list[Job] = []

    def catalog(self) -> dict[str, Any]:
        files = sorted(path.name for path in self._home.iterdir() if path.is_file() and not path.name.startswith("."))
        code = {name: (self._home / name).read_bytes() for name in files if name.endswith(".py")}
        datasets = []
        for name in sorted(registry.names("dataset"), key=lambda name: (name != "lesmis", name in _GENERATED, name)):
            sized = usage(name, registry.registered("dataset", name)) != name
            datasets += [f"{name}:{size}" for size in _GENERATED.get(name, ())] if sized else [name]

        def mentioning(word: bytes) -> list[str]:
            return [f"./{name}" for name, text in code.items() if b"grape" in text and re.search(word, text)]

        return {
            "algorithms": {
                "This folder": mentioning(b"Algorithm|Reducer"),
                "Built in": sorted(registry.names("algorithm")),
            },
            "graphs": {
                "Datasets": datasets,
                "This folder": [f"./{name}" for name in files if _GRAPH_FILE.search(name)],
                "Uploaded": list(self._uploads),
            },
            "partitioners": {
                "Built in": sorted(registry.names("partitioner")),
                "This folder": mentioning(b"Partitioner"),
            },
        }

    def upload(self, name: str, content: IO[bytes]) -> str:
        """The file keeps only the extension of its name, which tells its format."""
        suffix = _GRAPH_FILE.search(name)
        path = self._scratch / f"upload-{uuid.uuid4().hex}{suffix[0] if suffix else ''}"
        with path.open("wb") as file:
            while block := content.read(1 << 20):
                file.write(block)
        label = f"{name[-100:]} (uploaded)"
        self._uploads[label] = path
        return label

    def describe(self, algorithm: Any) -> dict[str, Any]:
        path = self._scratch / f"{uuid.uuid4().hex}.json"
        command = [*_RUNNER, "describe", self._chosen("algorithms", algorithm), str(path)]
        try:
            done = subprocess.run(command, cwd=self._home, capture_output=True, stdin=subprocess.DEVNULL, timeout=60)
        except subprocess.TimeoutExpired:
            raise GrapeError(f"{algorithm} did not finish loading within a minute") from None
        if done.returncode:
            raise GrapeError(done.stderr.decode(errors="replace")[-5000:])
        return dict(json.loads(path.read_text()))

    def check(self, settings: dict[str, Any]) -> int:
        words = ["check", self._chosen("algorithms", settings.get("algorithm")), *_parameter_flags(settings)]
        return self._start([sys.executable, "-m", "grape", *words], settings, words, {})

    def run(self, settings: dict[str, Any]) -> int:
        algorithm, graph, partitioner = (
            self._chosen(f"{k}s", settings.get(k)) for k in ("algorithm", "graph", "partitioner")
        )
        ranks, shuffle = settings.get("ranks") or 0, settings.get("shuffle")
        check_count("ranks", ranks, 1, MAX_RANKS)
        if shuffle not in SHUFFLES:
            raise GrapeError(f"the shuffle must be one of {', '.join(SHUFFLES)}")
        options = {"partitioner": partitioner, "shuffle": shuffle}
        options |= {"fragments": settings["fragments"]} if settings.get("fragments") else {}
        options |= {"replicas": settings["replicas"]} if shuffle != "plain" and settings.get("replicas") else {}
        words = ["run", algorithm, graph.removesuffix(" (uploaded)"), "--ranks", str(ranks)]
        words += (word for name, value in options.items() for word in (f"--{name}", str(value)))
        words += [*_parameter_flags(settings), *["--directed"] * bool(settings.get("directed"))]
        job = {
            "algorithm": algorithm,
            "graph": str(self._uploads.get(graph, graph)),
            "options": options | ({"directed": True} if settings.get("directed") else {}),
            "parameters": settings.get("parameters", {}),
        }
        return self._start([*mpirun(ranks), *_RUNNER, "run"], settings, [*words, "--output", "result.csv"], job)

    def close(self) -> None:
        for job in self.jobs:
            job.cancel()

    def _chosen(self, kind: str, name: Any) -> str:
        if not any(name in names for names in self.catalog()[kind].values()):
            raise GrapeError(f"{name!r} is not among the {kind} on offer")
        return str(name)

    def _start(self, command: list[str], settings: dict[str, Any], words: list[str], job: dict[str, Any]) -> int:
        """A `job` is handed to the command in its folder."""
        with self._lock:
            if sum(other.state == "running" for other in self.jobs) >= MAX_RUNNING:
                raise GrapeError(f"{MAX_RUNNING} jobs are running already. Cancel one, or wait")
            folder = self._scratch / f"job-{len(self.jobs)}"
            folder.mkdir(exist_ok=True)
            (folder / "job.json").write_text(json.dumps(job))
            (folder / "events").touch()
            with (folder / "printed").open("wb") as printed:
                process = subprocess.Popen(
                    command + [str(folder)] * bool(job),
                    cwd=self._home,
                    env=os.environ | {"PYTHONUNBUFFERED": "1"},
                    stdin=subprocess.DEVNULL,
                    stdout=printed,
                    stderr=subprocess.STDOUT,
                )
            self.jobs.append(Job(folder, process, settings, shlex.join(["grape", *words])))
            return len(self.jobs) - 1


def _parameter_flags(settings: dict[str, Any]) -> list[str]:
    parameters = settings.get("parameters", {})
    if not isinstance(parameters, dict) or not all(
        name.isidentifier() and "\0" not in str(v) for name, v in parameters.items()
    ):
        raise GrapeError("the parameters must be values by name")
    return [word for name, value in parameters.items() for word in ("--param", f"{name}={value}")]
