"""From the browser's settings to jobs. Only what is on offer can be chosen, and nothing is ever given to a shell."""

import json
import os
import shlex
import shutil
import tempfile
import threading
from pathlib import Path
from typing import IO, Any

from grape.errors import GrapeError
from grape.frontends.page import runner
from grape.frontends.page.catalog import catalog_of, partitioner_summaries
from grape.frontends.page.fields import FLAGS, RANKS, SECTIONS, as_flags, field, options_in, typed_values
from grape.frontends.page.jobs import RESULT_FILE, Job, Work
from grape.jobs.loading import input_files
from grape.plugin.parameters import Verbatim
from grape.request import GraphRequest, RunRequest
from grape.tools.checking.request import CheckRequest
from grape.tools.checking.supervision import supervised_check

MAX_RUNNING = 4
_UPLOADED = " (uploaded)"

Settings = dict[str, Any]  # as the browser sent them


class Workbench:
    """Offers the files of the current folder, and keeps uploads and results in `scratch`.

    `describe`, `read`, `check` and `run` each start a job for a tab of the browser, and give its number.
    """

    def __init__(self, scratch: Path) -> None:
        self._scratch, self._uploads = scratch, Path(tempfile.mkdtemp(dir=scratch))
        self._ever_offered: set[tuple[str, str]] = set()  # a file that an edit has broken stays chosen
        self._lock = threading.Lock()
        self.jobs: list[Job] = []

    def catalog(self) -> dict[str, Any]:
        fields = {section: [field(option, is_option=True) for option in some] for section, some in SECTIONS.items()}
        return self._offered() | {"fields": fields, "flags": FLAGS, "partitioner_summaries": partitioner_summaries()}

    def upload(self, name: str, content: IO[bytes]) -> str:
        """The file keeps its name, which tells its format. Gives its name on the page."""
        name = name.replace("\0", "").rpartition("/")[2]
        name = name if name.strip(".") else "graph"
        if len(os.fsencode(name)) > os.pathconf(self._uploads, "PC_NAME_MAX"):
            raise GrapeError("the file's name is too long for this machine. Give it a shorter one")
        with tempfile.NamedTemporaryFile(dir=self._scratch, delete=False) as file:
            shutil.copyfileobj(content, file)
        os.replace(file.name, self._uploads / name)
        return name + _UPLOADED

    def describe(self, settings: Settings, tab: str) -> int:
        algorithm = self._chosen("algorithms", settings.get("algorithm"))
        work = runner.task(runner.describe, algorithm)
        return self._start("describe", tab, settings, [], [runner.file_of(algorithm)], work)

    def read(self, settings: Settings, tab: str) -> int:
        graph, reading = self._chosen("graphs", settings.get("graph")), self._options(settings, "reading")
        request = GraphRequest.of(self._path(graph), **self._with_paths(reading))
        return self._start("read", tab, settings, [], input_files(request)[:2], runner.task(runner.read, request))

    def check(self, settings: Settings, tab: str) -> int:
        algorithm = self._chosen("algorithms", settings.get("algorithm"))
        request = CheckRequest(algorithm, self._parameters(typed_values(settings, "parameters")))
        inputs = [runner.file_of(algorithm), *request.parameters.values()]
        return self._start("check", tab, settings, [], inputs, lambda one, _: supervised_check(request, one)._asdict())

    def run(self, settings: Settings, tab: str) -> int:
        algorithm, graph = (self._chosen(f"{name}s", settings.get(name)) for name in ("algorithm", "graph"))
        parameters = typed_values(settings, "parameters")
        options: Settings = {"partitioner": self._chosen("partitioners", settings.get("partitioner")), "ranks": RANKS}
        for section in SECTIONS:
            options |= self._options(settings, section)
        typed = ({name: _as_typed(value) for name, value in some.items()} for some in (options, parameters))
        command = ["grape", "run", algorithm, _as_typed(graph), *as_flags(*typed), "--output", RESULT_FILE]
        ranks = options.pop("ranks")
        request = RunRequest.of(algorithm, self._path(graph), self._parameters(parameters), **self._with_paths(options))
        inputs = [runner.file_of(algorithm), *input_files(request.graph), *request.parameters.values()]
        return self._start("run", tab, settings, command, inputs, runner.task(runner.run, request), ranks)

    def overviews(self, tab: str) -> list[dict[str, Any]]:
        """Of every run, and of the tab's latest job of each other kind."""
        latest = {job.labels["kind"]: job for job in self.jobs if job.labels["tab"] == tab}
        return [job.overview() for job in self.jobs if job.labels["kind"] == "run" or job in latest.values()]

    def details(self, job: Job, since: int) -> Any:
        """The job's details, in which an upload has the name that the user knows it by."""
        folder = json.dumps(f"{self._uploads}{os.sep}").strip('"')
        return json.loads(json.dumps(job.details(since)).replace(folder, ""))

    def close(self) -> None:
        for job in self.jobs:
            job.cancel()

    def _offered(self) -> dict[str, Any]:
        offered = catalog_of(Path.cwd(), sorted(path.name + _UPLOADED for path in self._uploads.iterdir()))
        self._ever_offered |= {(kind, name) for kind in offered for some in offered[kind].values() for name in some}
        return offered

    def _chosen(self, kind: str, name: Any) -> str:
        self._offered()
        if (kind, str(name)) not in self._ever_offered:
            raise GrapeError(f"{name!r} is not among the {kind} on offer")
        return str(name)

    def _options(self, settings: Settings, section: str) -> dict[str, Any]:
        options = options_in(settings, section)
        for option in SECTIONS[section]:
            if option.name in options and field(option)["is_file"]:
                self._chosen("graphs", options[option.name])
        return options

    def _path(self, value: Any) -> Any:
        is_upload = isinstance(value, str) and value.endswith(_UPLOADED) and ("graphs", value) in self._ever_offered
        return str(self._uploads / value.removesuffix(_UPLOADED)) if is_upload else value

    def _parameters(self, typed: dict[str, str]) -> dict[str, Any]:
        """A list of vertices may be in a file, if that is on offer."""
        return {
            name: self._path(text) if ("graphs", text) in self._ever_offered else Verbatim(text)
            for name, text in typed.items()
        }

    def _with_paths(self, values: dict[str, Any]) -> dict[str, Any]:
        return {name: self._path(value) for name, value in values.items()}

    def _start(
        self, kind: str, tab: str, settings: Settings, command: list[str], inputs: list[Any], work: Work, ranks: int = 1
    ) -> int:
        """Several runs can go on at once. Any other job takes the place of its tab's last one of that kind."""
        with self._lock:
            rivals = [job for job in self.jobs if job.state == "running" and job.labels["kind"] == kind]
            if kind == "run" and len(rivals) >= MAX_RUNNING:
                raise GrapeError(f"{MAX_RUNNING} runs are going on already. Cancel one in the table of runs, or wait")
            for job in rivals:
                if kind != "run" and job.labels["tab"] == tab:
                    job.cancel()
            number, files = len(self.jobs), [name for name in inputs if name and os.path.isfile(name)]
            labels = {"number": number, "kind": kind, "tab": tab, "settings": settings, "command": shlex.join(command)}
            self.jobs.append(Job(Path(tempfile.mkdtemp(dir=self._scratch)), ranks, labels, files, work))
            return number


def _as_typed(value: Any) -> Any:
    """An upload as a command names it, in the folder that it came from."""
    return f"./{value.removesuffix(_UPLOADED)}" if str(value).endswith(_UPLOADED) else value
