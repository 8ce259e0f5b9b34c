"""scikit-learn, and NumPy's matrix product as a yardstick."""

import time

import numpy as np
from sklearn.decomposition import FactorAnalysis, LatentDirichletAllocation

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


def topics(path: str, k: int, out: str) -> Run:
    """Fifty batch iterations. The topics' word probabilities [D,K] go to `out`."""
    counts = read(path)
    began = time.perf_counter()
    model = LatentDirichletAllocation(k, max_iter=50, random_state=0).fit(counts)
    seconds = time.perf_counter() - began
    np.save(out, (model.components_ / model.components_.sum(axis=1, keepdims=True)).T)
    return Run("scikit-learn", seconds)
