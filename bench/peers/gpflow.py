"""GPflow, compiled with tf.function. It has no MRD, so each view is a BayesianGPLVM over the same
latent parameters, and all but one of their KL terms are added back."""

import contextlib
from typing import Any

import gpflow
import numpy as np
import tensorflow as tf
from scipy.optimize import minimize

from bench.measure import Run
from bench.peers.clock import Tracer, median_seconds
from bench.tables import View, whitened_components


def build(views: list[View], k: int, inducing: int) -> tuple[Any, Any]:
    """The loss, and its variables. The start is that of GPflow's own example."""
    start = whitened_components(np.hstack([view.values for view in views]), k)
    points = np.random.default_rng(0).permutation(start)[:inducing]
    models = [
        gpflow.models.BayesianGPLVM(
            view.values,
            X_data_mean=start,
            X_data_var=np.full_like(start, 0.1),
            kernel=gpflow.kernels.RBF(lengthscales=np.full(k, np.sqrt(k))),
            inducing_variable=points.copy(),
        )
        for view in views
    ]
    mean, variance = models[0].X_data_mean, models[0].X_data_var
    for model in models:
        model.X_data_mean, model.X_data_var = mean, variance
        model.likelihood.variance.assign(0.01)

    def loss() -> Any:
        kl = 0.5 * tf.reduce_sum(tf.square(mean) + variance - tf.math.log(variance) - 1)
        return -tf.add_n([model.elbo() for model in models]) - (len(models) - 1) * kl

    variables = {v.ref(): v for model in models for v in model.trainable_variables}
    return loss, list(variables.values())


def evaluation(paths: list[str], k: int, inducing: int) -> Run:
    loss, variables = build([View(path) for path in paths], k, inducing)

    @tf.function
    def loss_and_gradient() -> Any:
        with tf.GradientTape() as tape:
            value = loss()
        return value, tape.gradient(value, variables)

    return Run("GPflow", median_seconds(loss_and_gradient))


def fit(paths: list[str], k: int, inducing: int, bound: float, patience: float) -> Run:
    """L-BFGS, until it passes the bound, fails, or has run for `patience` seconds."""
    views = [View(path) for path in paths]
    tracer = Tracer("GPflow", sum(view.log_jacobian for view in views))
    loss, variables = build(views, k, inducing)
    scipy = gpflow.optimizers.Scipy()
    objective = scipy.eval_func(loss, variables, tf_fun_args={}, compile=True)

    def traced(point: Any) -> Any:
        value, gradient = objective(point)
        tracer.record(-float(value))
        if tracer.best >= bound or tracer.seconds > patience:
            raise StopIteration
        return value, gradient

    with contextlib.suppress(StopIteration, tf.errors.InvalidArgumentError):
        minimize(traced, scipy.initial_parameters(variables), jac=True, method="L-BFGS-B")
    return tracer.run()
