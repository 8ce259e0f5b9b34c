"""Python, R and the command give the same bits, with shuffled ids, gaps and a text input."""

import subprocess

import numpy as np
import pandas as pd
import pytest

import cofactor

MODELS = {
    "marginal": "a, b ~ normal(linear(x, site), noise = diagonal)",
    "variational": "a, b ~ normal(linear(x, site, prior = ard))",
    "gradient": "a, b ~ normal(gp(x, site, inducing = 8))",
    "topics": "x ~ dirichlet\n a, b ~ topics(x, factorise = site)",
}

IN_R = """
read <- function(name) read.csv(paste0(name, ".csv"), row.names = 1, na.strings = "")
data <- sapply(c("a", "b", "site"), read, simplify = FALSE)
for (model in paste0(c("marginal", "variational", "gradient", "topics"), ".cof")) {
  if (model == "topics.cof") data$a <- read("whole")
  fit <- cofactor::cofactor(model, data, seed = 3, iterations = 20)
  tables <- list(predict(fit), predict(fit, data[-2], target = "b"))
  cells <- lapply(tables, function(table) t(cbind(as.numeric(rownames(table)), table)))
  writeBin(unlist(cells), paste0(model, ".r"))
}
"""


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(2)
    ids = random.choice(1000, 60, replace=False)
    x = random.normal(size=(60, 2))

    def counts(prefix):
        cells = random.poisson(np.exp(2 + 0.5 * x @ random.normal(size=(2, 6))))
        frame = pd.DataFrame(cells, ids, [f"{prefix}{c}" for c in range(6)])
        return frame.sample(frac=1, random_state=random)

    site = pd.DataFrame({"site": random.choice(["west", "east", "north"], 60)}, ids)
    whole = counts("a")  # topics take missing rows, but no missing cells
    a = whole.mask(random.random(whole.shape) < 0.1)
    return {"a": a, "b": counts("b").iloc[5:], "site": site, "whole": whole}


@pytest.fixture(scope="module")
def folder(data, tmp_path_factory, rscript):
    path = tmp_path_factory.mktemp("equality")
    for name, frame in data.items():
        frame.to_csv(path / f"{name}.csv", index_label="id")
    for solver, statements in MODELS.items():
        source = f"model m {{\n view a, b\n input site\n latent x[3]\n {statements}\n}}\n"
        (path / f"{solver}.cof").write_text(source)
    rscript(IN_R, path)
    return path


def flat(*frames):
    return np.concatenate([frame.reset_index().to_numpy(float).ravel() for frame in frames])


@pytest.mark.parametrize("solver", MODELS)
def test_three_ways_agree(solver, data, folder):
    a = "whole" if solver == "topics" else "a"
    data = {"a": data[a], "b": data["b"], "site": data["site"]}
    for line in (
        f"fit {solver}.cof a={a}.csv b.csv site.csv --seed 3 --iterations 20 -o fit.h5",
        "export fit.h5 -o out",
        f"predict fit.h5 a={a}.csv site.csv --target b -o out/b.csv",
    ):
        subprocess.run(["cofactor", *line.split()], cwd=folder, check=True)
    exact = {"index_col": 0, "float_precision": "round_trip"}
    expected = flat(*(pd.read_csv(folder / f"out/{n}.csv", **exact) for n in ("latents", "b")))

    fit = cofactor.fit(folder / f"{solver}.cof", data, seed=3, iterations=20)
    predicted = fit.predict({"a": data["a"], "site": data["site"]}, "b")
    np.testing.assert_array_equal(flat(fit.latents, predicted), expected)
    np.testing.assert_array_equal(np.fromfile(folder / f"{solver}.cof.r"), expected)
