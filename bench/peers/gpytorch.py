"""GPyTorch's minibatch GP-LVM, set up as in its own example, on the views side by side."""

from typing import Any

import gpytorch
import numpy as np
import torch
from gpytorch.models.gplvm import BayesianGPLVM, VariationalLatentVariable

from bench.measure import Run
from bench.peers.clock import Tracer
from bench.tables import read, rmse, whitened_components


class Model(BayesianGPLVM):
    def __init__(self, start: Any, columns: int, inducing: int) -> None:
        rows, k = start.shape
        each = torch.Size([columns])
        points = start[torch.randperm(rows)[:inducing]].clone()
        posterior = gpytorch.variational.CholeskyVariationalDistribution(inducing, batch_shape=each)
        strategy = gpytorch.variational.VariationalStrategy(self, points, posterior)
        prior = gpytorch.priors.NormalPrior(torch.zeros(k), torch.ones(k))
        latents = VariationalLatentVariable(rows, columns, k, torch.nn.Parameter(start), prior)
        super().__init__(latents, strategy)
        self.kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.RBFKernel(ard_num_dims=k))

    def forward(self, x: Any) -> Any:
        return gpytorch.distributions.MultivariateNormal(torch.zeros(len(x)), self.kernel(x))


def fit(
    paths: list[str], hidden: str, truth: str, k: int, inducing: int, batch: int, epochs: int
) -> Run:
    """It has no way to infer new rows, so those of `hidden` join the training rows, with their
    gaps masked. The trace is of minus the error on those gaps."""
    torch.manual_seed(0)
    gappy, wanted = read(hidden), read(truth)
    table = np.vstack([np.hstack([read(path) for path in paths]), gappy])
    tracer = Tracer("GPyTorch")
    centre = np.nanmean(table, axis=0)
    seen = torch.tensor(~np.isnan(table), dtype=torch.float32)
    values = torch.tensor(np.nan_to_num(table - centre), dtype=torch.float32)
    start = torch.tensor(whitened_components(values.numpy(), k), dtype=torch.float32)
    model = Model(start, table.shape[1], inducing)
    log_noise = torch.nn.Parameter(torch.tensor(-2.0))
    mean, log_sd = model.X.q_mu, model.X.q_log_sigma
    with torch.no_grad():
        log_sd.fill_(-2)
    optimiser = torch.optim.Adam([*model.parameters(), log_noise], lr=0.01)
    for _ in range(epochs):
        for rows in torch.split(torch.randperm(len(table)), batch):
            optimiser.zero_grad()
            mu, sd = mean[rows], log_sd[rows].exp()
            f = model(mu + sd * torch.randn_like(mu))
            misfit = (values[rows] - f.mean.T) ** 2 + f.variance.T
            loss = 0.5 * (seen[rows] * (misfit / log_noise.exp() + log_noise)).sum()
            loss += (0.5 * (mu**2 + sd**2) - sd.log()).sum()
            loss = loss / len(rows) + model.variational_strategy.kl_divergence().sum() / len(table)
            loss.backward()
            optimiser.step()
        with torch.no_grad():
            predicted = model(mean[-len(gappy) :]).mean.T.numpy() + centre
        tracer.record(-rmse(predicted[np.isnan(gappy)], wanted[np.isnan(gappy)]))
    run = tracer.run().reaching(tracer.best)
    run.quality, run.trace = -tracer.best, []
    return run
