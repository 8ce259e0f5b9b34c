"""Raw counts, of simulated cells and of real ones."""

from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from bench.measure import Bench, Row, Run, Trainer
from bench.tables import Matrix, read

GENES, FACTORS, PIECE = 2000, 10, 2000


def write_cells(path: Path, cells: int) -> None:
    """A sparse AnnData of negative binomial counts, nine in ten of them zeros."""
    random = np.random.default_rng(0)
    loadings = 0.25 * random.standard_normal((FACTORS, GENES))
    level = random.normal(-3.12, 1.3, GENES)
    shape = np.exp(random.normal(1, 0.5, GENES))
    values, columns, lengths = [], [], [np.zeros(1, int)]
    for _ in range(cells // PIECE):
        depth = random.normal(0, 0.5, (PIECE, 1))
        rate = np.exp(random.standard_normal((PIECE, FACTORS)) @ loadings + level + depth)
        counts = random.poisson(random.gamma(shape, rate / shape))
        values.append(counts[counts > 0].astype(np.int32))
        columns.append(np.nonzero(counts)[1].astype(np.int32))
        lengths.append(np.count_nonzero(counts, axis=1))
    with h5py.File(path, "w") as file:
        matrix = file.create_group("X")
        matrix.attrs.update({"encoding-type": "csr_matrix", "shape": (cells, GENES)})
        matrix["data"], matrix["indices"] = np.concatenate(values), np.concatenate(columns)
        matrix["indptr"] = np.cumsum(np.concatenate(lengths))
        for frame, count in (("obs", cells), ("var", GENES)):
            file[f"{frame}/_index"] = [f"{frame}{i}" for i in range(count)]
            file[frame].attrs["_index"] = "_index"


def cells(bench: Bench) -> Iterator[Row]:
    """With no options, against the three minutes and the gigabyte that it is allowed."""
    path = bench.work / "cells.h5ad"
    write_cells(path, 100_000)
    trainer = bench.trainer("count_fa", {"rna": path})
    ours = trainer.fit()
    found = sum(bool(each["views"]) for each in trainer.summary()["dimensions"])
    case = f"Count FA, 100,000 cells of {GENES:,} genes; finds {found} factors of {FACTORS}"
    yield Row(case, "1", ours, [Run("allowed", 180.0, 1000.0)])


def split_molecules(path: Path) -> tuple[Matrix, Matrix]:
    """Holds out each molecule with probability 0.2, since LinearSCVI cannot take gaps."""
    counts = np.genfromtxt(path, delimiter=",", skip_header=1)[:, 1:]
    held = np.random.default_rng(0).binomial(counts.astype(int), 0.2).astype(float)
    seen = (counts - held).any(axis=0)
    return (counts - held)[:, seen], held[:, seen]


def deviance(means: Matrix, train: Matrix, held: Matrix) -> float:
    """Poisson's, for each cell, given its row's held-out total. A hundredth of each row follows
    the columns' totals, since MOFA-FLEX has means of 0."""
    shares = (
        0.99 * means / means.sum(axis=1, keepdims=True) + 0.01 * train.sum(axis=0) / train.sum()
    )
    expected = shares * held.sum(axis=1, keepdims=True)
    return float(2 * np.sum(held * np.log(np.maximum(held, 1) / expected)) / held.size)


def fitted_means(trainer: Trainer, folder: Path) -> Matrix:
    points = folder / "points.csv"
    trainer.run("embed", trainer.fit_file, *trainer.tables, "-o", points)
    trainer.run("sample", trainer.fit_file, "--latent", points, "--mean", "-o", folder / "means")
    return read(folder / "means" / "rna.csv")


def cell_lines(bench: Bench) -> Iterator[Row]:
    """A whole fit, and then the shortest one that has the faster peer's held-out deviance."""
    train, held = split_molecules(bench.data / "cell_lines" / "counts.csv")
    path, means = bench.work / "train.npy", bench.work / "means.npy"
    np.save(path, train)
    peers = []
    for job in ("linear_scvi", "mofa_flex"):
        peers.append(bench.peer("counts", job, path=path, k=FACTORS, out=means))
        peers[-1].quality = deviance(np.load(means), train, held)
    trainer = bench.trainer("count_fa", {"rna": path}, "--set", f"k={FACTORS}")

    def fit(*options: str) -> Run:
        run = trainer.fit(*options, repeats=3)
        run.quality = deviance(fitted_means(trainer, bench.work), train, held)
        return run

    whole = Row(
        "Count FA, cell lines; held-out deviance", "", fit(), peers, trainer.compile_seconds
    )
    yield whole
    for iterations in (1, 2, 4, 8, 16, 32, 64):
        ours = fit("--iterations", str(iterations))
        if (ours.quality or 0) <= (whole.fastest.quality or 0):
            break
    else:
        ours.seconds = float("inf")
    yield Row("The same, to the faster peer's deviance", "20", ours, peers)
