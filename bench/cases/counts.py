"""Raw counts, on simulated cells."""

from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from bench.measure import Bench, Row, Run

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
