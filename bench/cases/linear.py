"""Models with linear maps."""

from collections.abc import Iterator

import numpy as np

from bench.measure import Bench, Row
from bench.tables import read


def fa(bench: Bench) -> Iterator[Row]:
    table = bench.data / "mfeat" / "fou.csv"
    trainer = bench.trainer("fa(k=8)", {"fou": table})
    peer = bench.peer("sklearn", "factor_analysis", path=table, k=8)
    yield Row("FA on mfeat/fou", "100", trainer.fit(repeats=5), [peer], trainer.compile_seconds)


def ibfa(bench: Bench) -> Iterator[Row]:
    """Both are given standardised columns, so that their bounds are in the same units."""
    names = ("fou", "fac", "kar", "pix", "zer", "mor")
    views = {name: bench.work / f"{name}.npy" for name in names}
    for name, path in views.items():
        table = read(bench.data / "mfeat" / f"{name}.csv")
        np.save(path, (table - table.mean(axis=0)) / table.std(axis=0))
    trainer = bench.trainer("bayesian_ibfa(k=30, noise=diagonal)", views)
    peer = bench.peer("mofa", "fit", paths=list(views.values()), k=30)
    ours = trainer.fit(repeats=5)
    yield Row("Bayesian IBFA on mfeat", "50", ours, [peer], trainer.compile_seconds)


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
