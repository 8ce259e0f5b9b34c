"""GPy: the Bayesian GP-LVM for one view and MRD for several, with its own starting values."""

import pickle
import time
from pathlib import Path
from typing import Any

import GPy
import numpy as np

from bench.measure import Run
from bench.peers.clock import Tracer, median_seconds
from bench.tables import View, joint_error, read


def build(views: list[View], k: int, inducing: int) -> Any:
    np.random.seed(0)
    kernel = GPy.kern.RBF(k, ARD=True)
    if len(views) == 1:
        return GPy.models.BayesianGPLVM(views[0].values, k, kernel=kernel, num_inducing=inducing)
    return GPy.models.MRD([view.values for view in views], k, kernel=kernel, num_inducing=inducing)


def evaluation(paths: list[str], k: int, inducing: int) -> Run:
    model = build([View(path) for path in paths], k, inducing)
    point = model.optimizer_array.copy()
    return Run("GPy", median_seconds(lambda: model._objective_grads(point)))


def fit(paths: list[str], k: int, inducing: int, evaluations: int, keep: str = "") -> Run:
    views = [View(path) for path in paths]
    tracer = Tracer("GPy", sum(view.log_jacobian for view in views))
    model = build(views, k, inducing)
    objective = model._objective_grads

    def traced(point: Any) -> Any:
        loss, gradient = objective(point)
        tracer.record(-float(np.squeeze(loss)))
        return loss, gradient

    optimiser = GPy.inference.optimization.get_optimizer("lbfgsb")(max_iters=evaluations - 2)
    optimiser.run(model.optimizer_array.copy(), f_fp=traced)
    run = tracer.run()
    if keep:
        Path(keep).write_bytes(pickle.dumps(optimiser.x_opt))
    return run


def predict(paths: list[str], tests: list[str], k: int, inducing: int, kept: str) -> Run:
    """The second view from the first, with the parameters that `fit` kept."""
    given, target = views = [View(path) for path in paths]
    model = build(views, k, inducing)
    model.optimizer_array = pickle.loads(Path(kept).read_bytes())
    rows = given.code(read(tests[0]))
    began = time.perf_counter()
    latents, _ = model.bgplvms[0].infer_newX(rows)
    mean, _ = model.bgplvms[1].predict(latents)
    seconds = time.perf_counter() - began
    return Run("GPy", seconds, quality=joint_error(target.decode(mean), read(tests[1])))
