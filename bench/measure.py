"""Running a trainer or a peer, and what is measured of it."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from bench.tables import Matrix

CORES = len(os.sched_getaffinity(0))


@dataclass
class Run:
    who: str
    seconds: float
    megabytes: float = 0.0
    quality: float | None = None
    trace: list[tuple[float, float]] = field(default_factory=list)  # seconds, best objective
    evaluations: int = 0
    threads: int = 0  # a peer's

    def reaching(self, objective: float) -> "Run":
        """The same run, timed to the moment that it reached the objective, if it did."""
        seconds = next((at for at, value in self.trace if value >= objective), float("inf"))
        return replace(self, seconds=seconds)


@dataclass
class Row:
    case: str
    target: str
    ours: Run
    peers: list[Run]
    compile_seconds: float = 0.0

    @property
    def fastest(self) -> Run:
        return min(self.peers, key=lambda run: run.seconds)


def execute(who: str, *command: str | Path) -> Run:
    """The whole life of a process. GNU time starts it, so that it inherits none of our memory."""
    began = time.perf_counter()
    done = subprocess.run(
        ["/usr/bin/time", "--format=%M", *command], capture_output=True, text=True, check=False
    )
    seconds = time.perf_counter() - began
    if done.returncode != 0:
        sys.exit(f"{who} failed:\n{done.stderr}")
    return Run(who, seconds, int(done.stderr.split()[-1]) * 1024 / 1e6)


@dataclass
class Bench:
    data: Path
    work: Path

    def peer(self, module: str, job: str, threads: int = 0, **arguments: object) -> Run:
        """The peer times itself, which leaves out its imports and its reading. Some are slower on
        all cores than on one, so without `threads` it runs both ways and the faster counts."""
        if threads == 0:
            runs = [self.peer(module, job, count, **arguments) for count in sorted({1, CORES})]
            return min(runs, key=lambda run: run.seconds)
        result = self.work / "peer.json"
        call = json.dumps(arguments, default=os.fspath)
        own = Path(sys.prefix).parent / module / "bin" / "python"
        python = own if own.exists() else sys.executable
        command = (python, "-m", "bench.peers", module, job, call, result)
        whole = execute(module, "env", f"OMP_NUM_THREADS={threads}", *command)
        run = Run(**json.loads(result.read_text()))
        run.megabytes, run.threads = whole.megabytes, threads
        return run

    def r_peer(self, job: str, k: int, *tables: Matrix) -> list[Run]:
        """A job of peers.R, on one thread and on all; none if R or its package is not installed."""
        if not shutil.which("Rscript"):
            return []
        paths = [self.work / f"peer{index}.csv" for index in range(len(tables))]
        for path, table in zip(paths, tables, strict=True):
            np.savetxt(path, table, delimiter=",")
        script, printed = Path(__file__).parent / "peers" / "peers.R", self.work / "peer.txt"
        runs = []
        for threads in sorted({1, CORES}):
            limits = (f"OMP_NUM_THREADS={threads}", f"OPENBLAS_NUM_THREADS={threads}")
            whole = execute(job, "env", *limits, "Rscript", script, job, str(k), printed, *paths)
            if not printed.exists():
                print(f"{job} is left out: R does not have it", file=sys.stderr)
                return []
            seconds, quality = map(float, printed.read_text().split())
            printed.unlink()
            runs.append(Run(job, seconds, whole.megabytes, quality, threads=threads))
        return [min(runs, key=lambda run: run.seconds)]

    def trainer(
        self, model: str, views: dict[str, Path], *options: str, names_views: bool = False
    ) -> "Trainer":
        path = self.work / "trainer"
        names = () if names_views else ("--views", ",".join(views))
        os.environ["COFACTOR_CACHE"] = tempfile.mkdtemp(dir=self.work)  # so that it compiles
        built = execute("cofactor", "cofactor", "build", model, *names, "-o", path, *options)
        tables = [f"{name}={table}" for name, table in views.items()]
        return Trainer(path, tables, self.work / "fit.h5", built.seconds)


@dataclass
class Trainer:
    path: Path
    tables: list[str]
    fit_file: Path
    compile_seconds: float
    launcher: list[str] = field(default_factory=list)

    def run(self, *arguments: str | Path) -> Run:
        return execute("Cofactor", *self.launcher, self.path, *arguments)

    def fit(self, *options: str, repeats: int = 1) -> Run:
        """The median of `repeats` fits, each from the process's start to its exit."""
        runs = [
            self.run("fit", *self.tables, "-o", self.fit_file, *options) for _ in range(repeats)
        ]
        run = sorted(runs, key=lambda each: each.seconds)[repeats // 2]
        with h5py.File(self.fit_file) as fit:
            trace = fit["trace"][()]
        run.trace = [(float(at), float(value)) for at, _, value in trace]
        run.quality = self.summary()["objective"]["value"]
        run.evaluations = int(trace[-1, 1])
        return run

    def evaluation(self, *options: str) -> Run:
        """The median time of an evaluation over a short fit, with the optimiser's share. Naming
        the optimiser keeps the rows' variances apart, so each is of the whole bound."""
        run = self.fit("--iterations", "20", "--optimiser", "lbfgs", *options)
        with h5py.File(self.fit_file) as fit:
            steps = np.diff(fit["trace"][:-1], axis=0)
        return Run(run.who, float(np.median(steps[:, 0] / steps[:, 1])), run.megabytes)

    def summary(self) -> Any:
        with h5py.File(self.fit_file) as fit:
            return json.loads(fit["summary"][()])
