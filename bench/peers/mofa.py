"""mofapy2, with ARD on the loadings. Its noise is one variance a column."""

import time

import numpy as np
from mofapy2.run.entry_point import entry_point

from bench.measure import Run
from bench.tables import read


def fit(paths: list[str], k: int, sparse: bool = False, out: str = "") -> Run:
    """The fitted cells of all tables, side by side, go to `out`."""
    tables = [read(path) for path in paths]
    began = time.perf_counter()
    mofa = entry_point()
    mofa.set_data_options(scale_views=False)
    mofa.set_data_matrix(
        [[table.copy()] for table in tables], likelihoods=["gaussian"] * len(tables)
    )
    mofa.set_model_options(factors=k, spikeslab_weights=sparse, ard_weights=True)
    mofa.set_train_options(seed=1, quiet=True)
    mofa.build()
    mofa.run()
    seconds = time.perf_counter() - began
    if out:
        factors, weights = (mofa.model.nodes[name].getExpectation() for name in "ZW")
        np.save(out, factors @ np.vstack(weights).T + np.nanmean(np.hstack(tables), axis=0))
    bounds = np.asarray(mofa.model.getTrainingStats()["elbo"])
    return Run("mofapy2", seconds, quality=float(bounds[np.isfinite(bounds)][-1]))
