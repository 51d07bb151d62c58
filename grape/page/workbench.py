"""From the browser's settings to jobs. Only what is on offer can be chosen, and nothing is ever given to a shell."""

import hashlib
import json
import os
import shlex
import shutil
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from grape.errors import GrapeError
from grape.jobs.request import GraphRequest, RunRequest
from grape.options import check_count, declared_options, flag_of, value_type
from grape.page import runner
from grape.page.catalog import catalog_of, partitioner_summaries
from grape.page.jobs import RESULT_FILE, Job
from grape.reading.options import FORMATS, ReadOptions

MAX_RANKS = 64
MAX_RUNNING = 4
_DESCRIBE_SECONDS = 60
_UPLOADED = " (uploaded)"
# Not --vertices, which names any file.
_READING = (
    "directed", "header", "repeats", "unweighted", "bipartite", "source_column", "target_column", "weight_column",
    "missing_id", "format",
)  # fmt: skip

Settings = dict[str, Any]  # as the browser sent them


class Workbench:
    """Offers the files of the current folder, and keeps uploads and results in `scratch`."""

    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._uploads: dict[str, Path] = {}  # by their names on the page
        self._upload_folders: list[Path] = []
        self._lock = threading.Lock()
        self.jobs: list[Job] = []

    def catalog(self) -> dict[str, Any]:
        runs = [number for number, job in enumerate(self.jobs) if job.labels["kind"] == "run"]
        offered = catalog_of(Path.cwd(), list(self._uploads))
        return {**offered, "formats": FORMATS, "partitioner_summaries": partitioner_summaries(), "runs": runs}

    def upload(self, name: str, content: IO[bytes]) -> str:
        """The file keeps its name, which tells its format, in a folder of its own. Gives its name on the page."""
        name = name.replace("\0", "").rpartition("/")[2][-60:]  # at four bytes each, within any file system's limit
        name = name if name.strip(".") else "graph"
        folder = self._new_folder()
        with (folder / name).open("wb") as file:
            shutil.copyfileobj(content, file)
        self._upload_folders.append(folder)
        self._uploads[name + _UPLOADED] = folder / name
        return name + _UPLOADED

    def describe(self, algorithm: Any) -> dict[str, Any]:
        algorithm = self._chosen("algorithms", algorithm)
        digest = _digest(algorithm)
        job = Job(self._new_folder(), 1, {}, runner.describe, algorithm)
        job.wait(_DESCRIBE_SECONDS)
        if job.state == "running":
            job.cancel()
            raise GrapeError(f"{algorithm} did not finish loading within a minute")
        if job.state == "failed":
            raise GrapeError(job.error[-5000:])
        return {**job.summary, "digest": digest}

    def read(self, settings: Settings) -> int:
        """Start a job that tells how the graph is read. Like `check` and `run`, this gives the job's number."""
        graph, reading = self._chosen("graphs", settings.get("graph")), _reading_options(settings)
        request = GraphRequest.of(self._source(graph), **reading)
        labels = _labels("read", settings, ["info", graph.removesuffix(_UPLOADED), *_flags(reading)])
        return self._start(labels, 1, runner.read, request)

    def check(self, settings: Settings) -> int:
        algorithm, parameters = self._chosen("algorithms", settings.get("algorithm")), _parameters(settings)
        labels = _labels("check", settings, ["check", algorithm, *_parameter_flags(parameters)])
        return self._start(labels | {"digest": _digest(algorithm)}, 1, runner.check, algorithm, parameters)

    def run(self, settings: Settings) -> int:
        algorithm, parameters = self._chosen("algorithms", settings.get("algorithm")), _parameters(settings)
        graph, ranks = self._chosen("graphs", settings.get("graph")), settings.get("ranks") or 0
        check_count("ranks", ranks, 1, MAX_RANKS)
        options = {
            "partitioner": self._chosen("partitioners", settings.get("partitioner")),
            "shuffle": settings.get("shuffle") or "plain",
        }
        if settings.get("fragments"):
            options["fragments"] = settings["fragments"]
        if settings.get("replicas") and options["shuffle"] != "plain":
            options["replicas"] = settings["replicas"]
        options |= _reading_options(settings)
        request = RunRequest.of(algorithm, self._source(graph), parameters, **options)
        words = ["run", algorithm, graph.removesuffix(_UPLOADED), *_flags({"ranks": ranks} | options)]
        labels = _labels("run", settings, [*words, *_parameter_flags(parameters), "--output", RESULT_FILE])
        return self._start(labels, ranks, runner.run, request)

    def details(self, job: Job, since: int) -> Any:
        """The job's details, in which an upload has the name that the user knows it by."""
        text = json.dumps(job.details(since))
        for folder in self._upload_folders:
            text = text.replace(json.dumps(f"{folder}{os.sep}").strip('"'), "")
        return json.loads(text)

    def close(self) -> None:
        for job in self.jobs:
            job.cancel()

    def _chosen(self, kind: str, name: Any) -> str:
        if not any(name in names for names in self.catalog()[kind].values()):
            raise GrapeError(f"{name!r} is not among the {kind} on offer")
        return str(name)

    def _source(self, graph: str) -> str:
        return str(self._uploads.get(graph, graph))

    def _new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch))

    def _start(self, labels: dict[str, Any], ranks: int, task: Callable[..., Any], *arguments: Any) -> int:
        """Several runs can go on at once. A new check or reading takes the place of the one before."""
        with self._lock:
            rivals = [job for job in self.jobs if job.state == "running" and job.labels["kind"] == labels["kind"]]
            if labels["kind"] != "run":
                for job in rivals:
                    job.cancel()
            elif len(rivals) >= MAX_RUNNING:
                raise GrapeError(f"{MAX_RUNNING} runs are going on already. Cancel one, or wait")
            self.jobs.append(Job(self._new_folder(), ranks, labels, task, *arguments))
            return len(self.jobs) - 1


def _labels(kind: str, settings: Settings, words: list[str]) -> dict[str, Any]:
    return {"kind": kind, "settings": settings, "command": shlex.join(["grape", *words])}


def _digest(algorithm: str) -> str:
    """Tells one version of a plugin's file from another."""
    if not algorithm.startswith("./"):
        return algorithm
    path = Path(algorithm if algorithm.endswith(".py") else algorithm.rpartition(":")[0])
    return hashlib.sha256(algorithm.encode() + path.read_bytes()).hexdigest()


def _reading_options(settings: Settings) -> dict[str, Any]:
    typed = settings.get("reading", {})
    if not isinstance(typed, dict) or not all(name in _READING and isinstance(typed[name], str) for name in typed):
        raise GrapeError(f"the reading options must be text, by these names: {', '.join(_READING)}")
    options: dict[str, Any] = {"directed": True} if settings.get("directed") else {}
    for name, text in typed.items():
        options[name] = (text == "true") if value_type(ReadOptions, name) is bool else text
    return options


def _parameters(settings: Settings) -> dict[str, Any]:
    parameters = settings.get("parameters", {})
    if not isinstance(parameters, dict) or not all(name.isidentifier() for name in parameters):
        raise GrapeError("the parameters must be values by name")
    return parameters


def _flags(options: dict[str, Any]) -> list[str]:
    words = []
    for name, value in options.items():
        if value is True:
            words.append(flag_of(name))
        elif value is not False:
            words += [flag_of(name), str(value)]
        elif opposite := declared_options(ReadOptions)[name].opposite:
            words.append(opposite)
    return words


def _parameter_flags(parameters: dict[str, Any]) -> list[str]:
    return [word for name, value in parameters.items() for word in ("--param", f"{name}={value}")]
