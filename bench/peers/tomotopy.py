"""tomotopy's collapsed Gibbs sampler."""

import os
import time

import numpy as np
import tomotopy

from bench.measure import Run
from bench.tables import read


def topics(path: str, k: int, out: str) -> Run:
    """Two hundred sweeps. The topics' word probabilities [D,K] go to `out`."""
    counts = read(path).astype(np.int64)
    words = np.arange(counts.shape[1]).astype(str)
    model = tomotopy.LDAModel(k=k, seed=0)
    for row in counts:
        model.add_doc(np.repeat(words, row).tolist())
    began = time.perf_counter()
    model.train(200, workers=int(os.environ["OMP_NUM_THREADS"]))
    seconds = time.perf_counter() - began
    found = np.full((len(words), k), 1e-12)
    found[[int(word) for word in model.used_vocabs]] = np.column_stack(
        [model.get_topic_word_dist(topic) for topic in range(k)]
    )
    np.save(out, found)
    return Run("tomotopy", seconds)
