"""Models with GP maps."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bench.measure import CORES, Bench, Row, execute
from bench.tables import joint_error, read

TWO_VIEWS = "mrd(k=10, inducing=100)"


def repeated(bench: Bench, rows: int) -> dict[str, Path]:
    """Two views of mfeat, repeated with a little noise to this many rows."""
    random = np.random.default_rng(0)
    views = {name: bench.work / f"{name}.npy" for name in ("fou", "kar")}
    for name, path in views.items():
        table = read(bench.data / "mfeat" / f"{name}.csv")
        table = table[np.arange(rows) % len(table)]
        np.save(path, table + 0.05 * table.std(axis=0) * random.standard_normal(table.shape))
    return views


def evaluation(bench: Bench) -> Iterator[Row]:
    for rows in (2000, 10_000):
        views = repeated(bench, rows)
        trainer = bench.trainer(TWO_VIEWS, views)
        peers = [
            bench.peer(peer, "evaluation", paths=list(views.values()), k=10, inducing=100)
            for peer in ("gpy", "gpflow")
        ]
        case = f"One bound and gradient, N={rows:,}"
        yield Row(case, "20", trainer.evaluation(), peers, trainer.compile_seconds)


def threads(bench: Bench) -> Iterator[Row]:
    trainer = bench.trainer(TWO_VIEWS, repeated(bench, 10_000))
    one = trainer.evaluation("--threads", "1")
    one.who = "one thread"
    yield Row("Two threads, N=10,000", "1.8", trainer.evaluation("--threads", "2"), [one])


def growth(bench: Bench) -> Iterator[Row]:
    """Each ratio is that of a large problem's evaluation to a small one's."""
    sizes = [
        bench.trainer(TWO_VIEWS, repeated(bench, rows)).evaluation() for rows in (4000, 40_000)
    ]
    sizes[1].who = "N=40,000"
    yield Row("An evaluation at N=4,000", "about 10", sizes[0], sizes[1:])

    widths = []
    for step in (32, 1):
        views = {name: bench.work / f"{name}.npy" for name in "ab"}
        for name, path in views.items():
            np.save(path, np.load(bench.data / "yale_faces" / f"{name}.npy")[:, ::step])
        widths.append(bench.trainer(TWO_VIEWS, views).evaluation())
    widths[1].who = "D=32,256"
    yield Row("An evaluation at D=1,008, N=192", "about 1", widths[0], widths[1:])

    random = np.random.default_rng(0)
    frames = []
    for rows in (2000, 20_000):
        time = np.arange(rows, dtype=np.float64)[:, None]
        signal = np.sin(time / 30 + random.normal(size=6)) + np.cos(time / 71 * random.random(6))
        tables = {
            "time": time,
            "sequence": 0 * time,
            "a": signal + random.normal(0, 0.1, (rows, 6)),
        }
        for name, table in tables.items():
            np.save(bench.work / f"{name}.npy", table)
        trainer = bench.trainer("mrd_dynamics(k=4, inducing=20)", {"a": bench.work / "a.npy"})
        trainer.tables += [str(bench.work / f"{name}.npy") for name in ("time", "sequence")]
        frames.append(trainer.evaluation())
    frames[1].who = "20,000 frames"
    yield Row("An evaluation of one sequence of 2,000 frames", "at most 12", frames[0], frames[1:])


def race(
    bench: Bench,
    name: str,
    views: dict[str, Path],
    k: int,
    inducing: int,
    evaluations: int,
    target: int,
) -> Iterator[Row]:
    """The time to converge, against GPy's for so many evaluations; then the time to the bound that
    GPy has by then. GPflow is stopped once it could not be the faster peer, or could not bring the
    ratio under the target."""
    problem: dict[str, Any] = {"paths": list(views.values()), "k": k, "inducing": inducing}
    threads = bench.peer("gpy", "evaluation", **problem).threads
    kept = bench.work / "gpy"
    gpy = bench.peer("gpy", "fit", threads, **problem, evaluations=evaluations, keep=kept)
    bound = gpy.trace[-1][1]
    model = "mrd" if len(views) > 1 else "bayesian_gplvm"
    trainer = bench.trainer(f"{model}(k={k}, inducing={inducing})", views)
    whole = trainer.fit()
    yield Row(f"Time to converge, {name}", "1", whole, [gpy], trainer.compile_seconds)
    ours = whole.reaching(bound)
    patience = min(gpy.seconds, target * ours.seconds)
    gpflow = bench.peer("gpflow", "fit", CORES, **problem, bound=bound, patience=patience)
    peers = [gpy, gpflow.reaching(bound)]
    yield Row(f"Time to GPy's bound, {name}", str(target), ours, peers, trainer.compile_seconds)


def oil(bench: Bench) -> Iterator[Row]:
    yield from race(bench, "oil", {"oil": bench.data / "oil" / "train.csv"}, 10, 50, 2962, 200)


def faces(bench: Bench) -> Iterator[Row]:
    views = {name: bench.data / "yale_faces" / f"{name}.npy" for name in "ab"}
    yield from race(bench, "yale_faces", views, 14, 100, 1002, 200)


def pose(bench: Bench) -> Iterator[Row]:
    """Then each predicts the test poses from the fit that it has just made."""
    folder, names = bench.data / "human_pose", ("silhouette", "pose")
    views = {name: folder / "train" / f"{name}.csv" for name in names}
    tests = [folder / "test" / f"{name}.csv" for name in names]
    yield from race(bench, "human_pose", views, 15, 100, 1002, 60)

    out = bench.work / "predicted.csv"
    command = ("predict", bench.work / "fit.h5", tests[0], "--target", "pose", "-o", out)
    ours = execute("Cofactor", bench.work / "trainer", *command)
    ours.quality = joint_error(read(out), read(tests[1]))
    problem: dict[str, Any] = {"paths": list(views.values()), "k": 15, "inducing": 100}
    gpy = bench.peer("gpy", "predict", **problem, tests=tests, kept=bench.work / "gpy")
    yield Row("Predicting the 158 test poses", "20", ours, [gpy])
