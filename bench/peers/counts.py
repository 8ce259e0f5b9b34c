"""LinearSCVI of scvi-tools, and MOFA-FLEX, with negative binomial counts. Both get higher learning
rates than their defaults, at which LinearSCVI ends worse than the columns' means, and MOFA-FLEX
has barely begun after 250 epochs. The fitted means of the cells go to `out`."""

import time

import numpy as np
from anndata import AnnData

from bench.measure import Run
from bench.tables import read


def linear_scvi(path: str, k: int, out: str) -> Run:
    import scvi

    cells = AnnData(read(path).astype(np.float32))
    scvi.settings.seed = 1
    began = time.perf_counter()
    scvi.model.LinearSCVI.setup_anndata(cells)
    model = scvi.model.LinearSCVI(cells, n_latent=k)
    model.train(
        max_epochs=250, plan_kwargs={"lr": 5e-3}, accelerator="cpu", enable_progress_bar=False
    )
    seconds = time.perf_counter() - began
    np.save(out, model.get_normalized_expression(n_samples=25, return_numpy=True))
    return Run("LinearSCVI", seconds)


def mofa_flex(path: str, k: int, out: str) -> Run:
    import mofaflex

    cells = AnnData(read(path).astype(np.float32))
    began = time.perf_counter()
    model = mofaflex.MOFAFLEX(
        {"cells": {"rna": cells}},
        mofaflex.DataOptions(plot_data_overview=False),
        mofaflex.ModelOptions(n_factors=k, likelihoods="NegativeBinomial"),
        mofaflex.TrainingOptions(device="cpu", lr=0.05, seed=1, save_path=f"{out}.h5"),
    )
    seconds = time.perf_counter() - began
    factors = model.get_factors()["cells"].loc[cells.obs_names]
    rates = (factors @ model.get_weights()["rna"][cells.var_names]).to_numpy()
    np.save(out, np.maximum(rates, 0))  # its link
    return Run("MOFA-FLEX", seconds)
