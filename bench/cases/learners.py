"""Topics and encoders."""

from collections.abc import Iterator

import h5py
import numpy as np

from bench.measure import Bench, Row, Run
from bench.tables import Matrix, read

AMORTISED = """model amortised {
  view ...
  latent x[10]
  for v in views {
    v ~ normal(gp(x))
  }
  infer x = variational(mlp(fou, corrupt = 0.1))
}
"""


def perplexity(topics: Matrix, counts: Matrix) -> float:
    """By document completion: shares are fitted to a random half of each document's words, and the
    other half is scored. It needs only the topics [D,K], so it is the same for any fit."""
    known = np.random.default_rng(0).binomial(counts.astype(np.int64), 0.5)
    shares = np.full((len(counts), topics.shape[1]), 1 / topics.shape[1])
    for _ in range(200):
        shares = 0.1 + shares * ((known / (shares @ topics.T)) @ topics)
        shares /= shares.sum(axis=1, keepdims=True)
    return float(
        np.exp(-((counts - known) * np.log(shares @ topics.T)).sum() / (counts - known).sum())
    )


def lda(bench: Bench) -> Iterator[Row]:
    """All run to their own end. The quality is the held-out perplexity."""
    train, test = (bench.data / "labelme" / f"{part}_counts.csv" for part in ("train", "test"))
    peers = []
    for module in ("sklearn", "tomotopy"):
        peers.append(bench.peer(module, "topics", path=train, k=20, out=bench.work / "topics.npy"))
        peers[-1].quality = perplexity(np.load(bench.work / "topics.npy"), read(test))
    trainer = bench.trainer("lda(k=20)", {"words": train})
    ours = trainer.fit(repeats=3)
    with h5py.File(trainer.fit_file) as fit:
        ours.quality = perplexity(fit["views/words/topics"][()], read(test))
    yield Row("LDA on labelme", "10", ours, peers, trainer.compile_seconds)


def amortised(bench: Bench) -> Iterator[Row]:
    """The time for each further row, from the difference between two numbers of rows."""
    views = {name: bench.data / "mfeat" / f"{name}.csv" for name in ("fou", "kar")}
    model = bench.work / "amortised.cof"
    model.write_text(AMORTISED)
    runs = []
    for name, copies in ((str(model), 100), ("mrd", 6)):
        trainer = bench.trainer(name, views)
        trainer.fit("--iterations", "200")
        seconds = []
        for count in (1, copies):
            rows = bench.work / "fou.npy"
            np.save(rows, np.tile(read(views["fou"]), (count, 1)))
            run = trainer.run("embed", trainer.fit_file, rows, "-o", bench.work / "x.npy")
            seconds.append(run.seconds)
        each = (seconds[1] - seconds[0]) / (2000 * (copies - 1))
        runs.append(Run("optimising each row", each, run.megabytes))
    yield Row("Embedding a row by an encoder", "100", runs[0], runs[1:])
