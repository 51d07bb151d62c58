#!/usr/bin/env python3
"""Kill one rank of a job at a random moment, resume the job, and compare its answer with an undisturbed run's.

    scripts/in-venv python scripts/fault_run.py [--runs 100] [--seed 1]

Only ranks that this script started are killed. Each trial aims at one phase, which it sees in the checkpoint folder.
"""

import argparse
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from pyarrow import csv

from grape.mpi.launcher import mpirun

PATIENCE_SECONDS = 120
GRAPH = ["road:400", "--partitioner", "range", "--fragments", "4"]
JOBS = {
    "sssp": ["sssp", *GRAPH, "--checkpoint-every", "4"],
    "pagerank": ["pagerank", *GRAPH, "--iterations", "30", "--checkpoint-every", "4"],
    "plugin": ["mine.py", *GRAPH, "--checkpoint-every", "1"],
}
# Each rank notes its process id, and then becomes the job.
NOTING = ["sh", "-c", 'echo $$ >>ranks && exec "$@"', "rank"]
SAVED, OUTPUT = Path("saved"), Path("out.csv")


def has_saved() -> bool:
    return any(SAVED.glob("superstep-*/checkpoint.json"))


def is_saving() -> bool:
    return any(not (step / "checkpoint.json").exists() for step in SAVED.glob("superstep-*"))


# When each phase has begun, and for how many more seconds to wait at most.
PHASES: dict[str, tuple[Callable[[], bool], float]] = {
    "loading": ((SAVED / "lock").exists, 0.4),
    "evaluating": (lambda: has_saved() and not is_saving(), 0.03),
    "saving": (lambda: has_saved() and is_saving(), 0.003),
    "writing": ((SAVED / "finished").exists, 0.08),
}


def start(job: list[str], ranks: int, *flags: str) -> "subprocess.Popen[str]":
    Path("ranks").write_text("")
    command = [*mpirun(ranks), *NOTING, sys.executable, "-m", "grape", "run", *job, "--checkpoint", str(SAVED)]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.Popen([*command, "--output", str(OUTPUT), *flags], text=True, **pipes)  # type: ignore[call-overload]


def finish(process: "subprocess.Popen[str]") -> str:
    try:
        return process.communicate(timeout=PATIENCE_SECONDS)[0]
    except subprocess.TimeoutExpired:
        process.terminate()
        sys.exit("a job hung")


def answer() -> np.ndarray:
    return np.column_stack([column.to_numpy() for column in csv.read_csv(OUTPUT).columns])


def trial(job: list[str], phase: str, expected: np.ndarray, generator: random.Random) -> str:
    shutil.rmtree(SAVED, ignore_errors=True)
    OUTPUT.unlink(missing_ok=True)
    ranks, (has_begun, spread) = generator.choice([2, 3]), PHASES[phase]
    process = start(job, ranks)
    while process.poll() is None and not has_begun():
        time.sleep(0.001)
    time.sleep(generator.uniform(0, spread))
    victim = int(generator.choice(Path("ranks").read_text().split()))
    with suppress(ProcessLookupError):
        if process.poll() is None:
            os.kill(victim, signal.SIGKILL)
    finish(process)
    died = process.returncode != 0
    if OUTPUT.exists() and answer().shape != expected.shape:
        sys.exit("a partial output was left")
    printed = finish(process := start(job, generator.choice([1, 2, 3]), "--resume"))
    if process.returncode or not np.allclose(answer(), expected, rtol=1e-9, atol=0):
        sys.exit(f"after a kill while {phase}, the resumed job failed or was wrong:\n{printed}")
    return "ended before the kill" if not died else "resumed" if "resumed from" in printed else "started over"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    generator, outcomes, expected = random.Random(arguments.seed), Counter[tuple[str, str]](), {}
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        subprocess.run([sys.executable, "-m", "grape", "new", "mine.py"], check=True, stdout=subprocess.DEVNULL)
        for name, job in JOBS.items():
            shutil.rmtree(SAVED, ignore_errors=True)
            printed = finish(process := start(job, 2))
            if process.returncode:
                sys.exit(printed)
            expected[name] = answer()
        for number in range(arguments.runs):
            name, phase = list(JOBS)[number % len(JOBS)], list(PHASES)[number % len(PHASES)]
            outcomes[phase, trial(JOBS[name], phase, expected[name], generator)] += 1
    for (phase, outcome), count in sorted(outcomes.items()):
        print(f"killed while {phase}, {outcome}: {count}")
    print(f"{arguments.runs} runs: no wrong answer, no partial output, no hang")


if __name__ == "__main__":
    main()
