"""scikit-learn, and NumPy's matrix product as a yardstick."""

import time

import numpy as np
from sklearn.decomposition import FactorAnalysis

from bench.measure import Run
from bench.peers.clock import median_seconds
from bench.tables import read


def factor_analysis(path: str, k: int) -> Run:
    table = read(path)
    began = time.perf_counter()
    model = FactorAnalysis(k, svd_method="lapack", tol=1e-6, max_iter=100_000).fit(table)
    seconds = time.perf_counter() - began
    return Run("scikit-learn", seconds, quality=float(model.score(table)) * len(table))


def products(paths: list[str], k: int, count: int) -> Run:
    """`count` products of the tables with a matrix of k columns."""
    table = np.hstack([read(path) for path in paths])
    other = np.random.default_rng(0).standard_normal((table.shape[1], k))
    return Run(f"{count} products", count * median_seconds(lambda: table @ other, 7))
