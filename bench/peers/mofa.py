"""mofapy2, with ARD on the loadings and no spike and slab. Its noise is one variance a column."""

import time

import numpy as np
from mofapy2.run.entry_point import entry_point

from bench.measure import Run
from bench.tables import read


def fit(paths: list[str], k: int) -> Run:
    tables = [read(path) for path in paths]
    began = time.perf_counter()
    mofa = entry_point()
    mofa.set_data_options(scale_views=False)
    mofa.set_data_matrix([[table] for table in tables], likelihoods=["gaussian"] * len(tables))
    mofa.set_model_options(factors=k, spikeslab_weights=False, ard_weights=True)
    mofa.set_train_options(seed=1, quiet=True)
    mofa.build()
    mofa.run()
    seconds = time.perf_counter() - began
    bounds = np.asarray(mofa.model.getTrainingStats()["elbo"])
    return Run("mofapy2", seconds, quality=float(bounds[np.isfinite(bounds)][-1]))
