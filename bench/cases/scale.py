"""Minibatches and ranks, on simulated rows."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.measure import CORES, Bench, Row, Run, Trainer, execute
from bench.tables import Matrix, read, rmse

CURVED = "mrd(k=6, inducing=50)"
MILLION = 1_000_000


def curved_views(rows: int, seed: int) -> dict[str, Matrix]:
    """Each column is the sine of a random mix of a shared and a private factor, with noise."""
    weights = np.random.default_rng(0).standard_normal((2, 2, 20))
    random = np.random.default_rng(seed)
    factors = random.standard_normal((rows, 3))
    return {
        name: np.sin(factors[:, [0, 1 + v]] @ weights[v]) + random.normal(0, 0.1, (rows, 20))
        for v, name in enumerate("ab")
    }


def saved(bench: Bench, tables: dict[str, Matrix], prefix: str = "") -> dict[str, Path]:
    paths = {name: bench.work / f"{prefix}{name}.npy" for name in tables}
    for name, table in tables.items():
        np.save(paths[name], table)
    return paths


def roles(trainer: Trainer) -> str:
    found = ("".join(each["views"]) for each in trainer.summary()["dimensions"])
    return " ".join(sorted(filter(None, found)))


def million(bench: Bench) -> Iterator[Row]:
    """Each is set against the five minutes that it is allowed."""
    allowed = [Run("allowed", 300.0, 1000.0)]
    trainer = bench.trainer(CURVED, saved(bench, curved_views(MILLION, 1)))
    ours = trainer.fit("--batch", "2000")
    yield Row(f"MRD, a million rows; finds {roles(trainer)}", "1", ours, allowed)

    random = np.random.default_rng(0)
    factors = random.standard_normal((MILLION, 6))
    views: dict[str, Path] = {}
    for name, used in {"a": [0, 1, 2, 3], "b": [0, 1, 2, 4], "c": [0, 1, 5]}.items():
        table = factors[:, used] @ random.standard_normal((len(used), 200))
        table += random.standard_normal(table.shape)
        table[random.random(table.shape) < 0.2] = np.nan
        views |= saved(bench, {name: table})
    cap = sum(path.stat().st_size for path in views.values()) // 4
    trainer = bench.trainer("bayesian_ibfa", views)
    trainer.launcher = ["prlimit", f"--as={cap}"]
    ours = trainer.fit("--batch", "2000")
    case = f"Bayesian IBFA, a million rows of 600 with gaps; finds {roles(trainer)}"
    yield Row(case, "1", ours, [Run("allowed", 300.0, cap / 1e6)])


def minibatches(bench: Bench) -> Iterator[Row]:
    """A quarter of the cells of 1,000 new rows are hidden. We are timed to fit and impute."""
    views, truth = saved(bench, curved_views(100_000, 1)), curved_views(1000, 2)
    random = np.random.default_rng(3)
    gappy = {name: np.where(random.random(y.shape) < 0.25, np.nan, y) for name, y in truth.items()}
    hidden, wanted = np.hstack(list(gappy.values())), np.hstack(list(truth.values()))
    joined = saved(bench, {"hidden": hidden, "truth": wanted})
    peer = bench.peer(
        "gpytorch",
        "fit",
        CORES,
        paths=list(views.values()),
        **joined,
        k=6,
        inducing=50,
        batch=1000,
        epochs=40,
    )

    trainer = bench.trainer(CURVED, views)
    ours = trainer.fit("--batch", "1000")
    tables = [f"{name}={path}" for name, path in saved(bench, gappy, "new_").items()]
    ours.seconds += trainer.run("impute", trainer.fit_file, *tables, "-o", bench.work).seconds
    filled = np.hstack([read(bench.work / f"{name}.csv") for name in gappy])
    ours.quality = rmse(filled[np.isnan(hidden)], wanted[np.isnan(hidden)])
    if peer.quality is None or ours.quality > peer.quality:
        ours.seconds = float("inf")
    yield Row(
        "GP-LVM on 100,000 rows, to its held-out error", "10", ours, [peer], trainer.compile_seconds
    )


def ranks(bench: Bench) -> Iterator[Row]:
    """One thread a rank. The memory is the largest rank's."""
    os.environ |= {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    for rows in (10_000, 100_000):
        trainer = bench.trainer(CURVED, saved(bench, curved_views(rows, 1)), "--mpi")
        runs = []
        for count in (2, 1):
            trainer.launcher = ["mpirun", "-n", str(count)]
            runs.append(trainer.evaluation("--threads", "1"))
        runs[1].who = "one rank"
        yield Row(f"An evaluation on two ranks, N={rows:,}", "1.7", runs[0], runs[1:])


def reading(bench: Bench) -> Iterator[Row]:
    """A CSV file of 50 columns, read for the quickest of fits."""
    runs = []
    for rows in (40_000, 400_000):
        path = bench.work / "table.csv"
        np.savetxt(path, np.random.default_rng(0).standard_normal((rows, 50)), "%.6f", ",")
        trainer = bench.trainer("ppca(k=1)", {"table": path})
        runs.append(execute(f"{rows:,} rows", trainer.path, "fit", path, "-o", trainer.fit_file))
    yield Row("Reading 40,000 rows", "at most 12", runs[0], runs[1:])
