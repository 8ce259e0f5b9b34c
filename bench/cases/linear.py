"""Models with linear maps."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.measure import Bench, Row
from bench.tables import Matrix, read, rmse

CFA = """model cfa {
  view y
  latent f[5]
  f ~ normal(correlated)
  y[1..6] ~ normal(linear(f[1]), noise = diagonal)
  y[7..12] ~ normal(linear(f[2]), noise = diagonal)
  y[13..18] ~ normal(linear(f[3]), noise = diagonal)
  y[19..24] ~ normal(linear(f[4]), noise = diagonal)
  y[25..30] ~ normal(linear(f[5]), noise = diagonal)
}
"""


def save_views(bench: Bench, tables: dict[str, Matrix]) -> dict[str, Path]:
    for name, table in tables.items():
        np.save(bench.work / f"{name}.npy", table)
    return {name: bench.work / f"{name}.npy" for name in tables}


def fa(bench: Bench) -> Iterator[Row]:
    """scikit-learn takes minutes on pix, so it has only the first."""
    for name, k in (("fou", 8), ("pix", 10), ("pix", 40)):
        table = bench.data / "mfeat" / f"{name}.csv"
        trainer = bench.trainer(f"fa(k={k})", {name: table})
        peers = bench.r_peer("factanal", k, read(table))
        if name == "fou":
            peers.append(bench.peer("sklearn", "factor_analysis", path=table, k=k))
        ours = trainer.fit(repeats=5)
        target = "3" if name == "pix" else ""
        yield Row(f"FA on mfeat/{name}, {k} factors", target, ours, peers, trainer.compile_seconds)


def cfa(bench: Bench) -> Iterator[Row]:
    """Five correlated factors of six items each, with standard errors."""
    random = np.random.default_rng(0)
    factors = random.standard_normal((2000, 5)) + 0.7 * random.standard_normal((2000, 1))
    items = np.repeat(factors, 6, axis=1) * random.uniform(0.5, 1, 30)
    items += random.standard_normal(items.shape)
    model = bench.work / "cfa.cof"
    model.write_text(CFA)
    trainer = bench.trainer(str(model), save_views(bench, {"y": items}), names_views=True)
    peers = bench.r_peer("lavaan", 5, items)
    yield Row("CFA, 2,000 x 30", "", trainer.fit(repeats=5), peers, trainer.compile_seconds)


def ibfa(bench: Bench) -> Iterator[Row]:
    """All are given standardised columns, so that their bounds are in the same units. CCAGFA has
    one noise variance a view, and mofapy2 one a column."""
    names = ("fou", "fac", "kar", "pix", "zer", "mor")
    raw = {name: read(bench.data / "mfeat" / f"{name}.csv") for name in names}
    tables = {name: (table - table.mean(axis=0)) / table.std(axis=0) for name, table in raw.items()}
    views = save_views(bench, tables)
    trainer = bench.trainer("bayesian_ibfa(k=30, noise=isotropic, scale=view)", views)
    peers = bench.r_peer("CCAGFA", 30, *tables.values())
    ours = trainer.fit(repeats=5)
    yield Row("Bayesian IBFA on mfeat, isotropic", "30", ours, peers, trainer.compile_seconds)
    trainer = bench.trainer("bayesian_ibfa(k=30, noise=diagonal)", views)
    peers = [bench.peer("mofa", "fit", paths=list(views.values()), k=30)]
    ours = trainer.fit(repeats=5)
    yield Row("Bayesian IBFA on mfeat, diagonal", "50", ours, peers, trainer.compile_seconds)


def gaps(bench: Bench) -> Iterator[Row]:
    """Eight sparse factors, of which four are in all three views. The quality is the error of the
    imputed cells."""
    random = np.random.default_rng(0)
    factors = random.standard_normal((100, 8))
    truth, tables = {}, {}
    for index, name in enumerate("abc"):
        sizes = np.array([1, 1, 0.7, 0.7, 0, 0, 0, 0.7])
        sizes[4 + index] = 0.7
        loadings = random.standard_normal((8, 1000)) * (random.random((8, 1000)) < 0.3)
        noise = random.standard_normal((100, 1000)) * random.uniform(0.5, 1.5, 1000)
        truth[name] = (factors * sizes) @ loadings + noise
        tables[name] = np.where(random.random(noise.shape) < 0.5, np.nan, truth[name])
    views = save_views(bench, tables)
    hidden, whole = np.isnan(np.hstack(list(tables.values()))), np.hstack(list(truth.values()))

    fitted, filled = bench.work / "fitted.npy", bench.work / "filled"
    peer = bench.peer("mofa", "fit", paths=list(views.values()), k=15, sparse=True, out=fitted)
    peer.quality = rmse(np.load(fitted)[hidden], whole[hidden])
    trainer = bench.trainer("sparse_ibfa(noise=diagonal)", views)
    ours = trainer.fit(repeats=3)
    trainer.run("impute", trainer.fit_file, *trainer.tables, "-o", filled)
    imputed = np.hstack([read(next(filled.glob(f"{name}.*"))) for name in views])
    ours.quality = rmse(imputed[hidden], whole[hidden])
    yield Row("Sparse IBFA, 100 x 3,000, half missing", "10", ours, [peer], trainer.compile_seconds)


def corners(bench: Bench) -> Iterator[Row]:
    """Shapes that are hard for maximum likelihood."""
    random = np.random.default_rng(0)

    def simulate(count: int, rows: int, columns: int, shared: int, own: int) -> dict[str, Matrix]:
        common = random.standard_normal((rows, shared))
        return {
            f"v{index}": np.hstack([common, random.standard_normal((rows, own))])
            @ random.standard_normal((shared + own, columns))
            + random.standard_normal((rows, columns))
            for index in range(count)
        }

    for case, model, tables in (
        ("IBFA, two views of 200 x 1,000", "ibfa", simulate(2, 200, 1000, 3, 0)),
        ("IBFA, 50 views of 300 x 10", "ibfa", simulate(50, 300, 10, 2, 2)),
        ("FA, 1,000 x 200, 100 factors", "fa(k=100)", simulate(1, 1000, 200, 10, 0)),
    ):
        trainer = bench.trainer(model, save_views(bench, tables))
        yield Row(case, "2 s", trainer.fit(repeats=3), [], trainer.compile_seconds)


def large_ibfa(bench: Bench) -> Iterator[Row]:
    """Of ten factors, four are in all three views, three in a pair and three in one. The quality
    is the number of factors that the fit keeps."""
    random = np.random.default_rng(0)
    factors = random.standard_normal((20_000, 10))
    used = {"a": [0, 1, 2, 3, 4, 5, 7], "b": [0, 1, 2, 3, 4, 6, 8], "c": [0, 1, 2, 3, 5, 6, 9]}
    views = {name: bench.work / f"{name}.npy" for name in used}
    for name, path in views.items():
        signal = factors[:, used[name]] @ random.standard_normal((7, 1000))
        np.save(path, signal + 2 * random.standard_normal(signal.shape))
    trainer = bench.trainer("bayesian_ibfa(k=20)", views)
    ours = trainer.fit(repeats=3)
    ours.quality = sum(each["role"] != "off" for each in trainer.summary()["dimensions"])
    peer = bench.peer("sklearn", "products", paths=list(views.values()), k=20, count=30)
    yield Row("Bayesian IBFA, 20,000 x 3,000", "1", ours, [peer], trainer.compile_seconds)
