"""Held-out R2 of predicting one table from another, over fourteen real pairs.

Row i is in fold i mod 4. A pair of under 300 rows is scored on all four folds, and a larger one on
the last. R2 is against the training means, for each column, and then averaged. Coverage is the
share of held-out cells inside the 90% intervals. docs/compare.md names the data's sources.
"""

import argparse
import resource
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

FOLDS = 4
FEW_ROWS = 300
NORMAL_QUANTILE = 1.6449

# Pairs that are not under pairs/: their two tables, and which rows.
OTHERS = {
    "nutrimouse": ("gene", "lipid", slice(None)),
    "breast_tcga": ("mrna", "protein", slice(150)),
    "mfeat": ("kar", "fou", slice(None, None, 3)),
}


def pairs(data: Path) -> Iterator[tuple[str, pd.DataFrame, pd.DataFrame]]:
    listed = [(folder, "a", "b", slice(None)) for folder in sorted((data / "pairs").iterdir())]
    listed += [(data / name, *tables) for name, tables in OTHERS.items()]
    for folder, first, second, rows in listed:
        a, b = (pd.read_csv(folder / f"{stem}.csv", index_col=0) for stem in (first, second))
        yield folder.name, a.iloc[rows], b.iloc[rows]


def cofactor(work: Path, *words: str) -> None:
    done = subprocess.run(["cofactor", *words], cwd=work, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)


def predict(method: str, work: Path) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The means and standard deviations of b in the rows of new.csv."""
    if method == "stack":
        cofactor(work, "compare", "a.csv", "b.csv", "--target", "b", "--save", "fit.h5")
    else:
        cofactor(work, "fit", method, "a.csv", "b.csv", "-o", "fit.h5")
    cofactor(work, "predict", "fit.h5", "a=new.csv", "--target=b", "-o", "mean.csv", "--sd=sd.csv")
    return pd.read_csv(work / "mean.csv", index_col=0), pd.read_csv(work / "sd.csv", index_col=0)


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def score(method: str, a: pd.DataFrame, b: pd.DataFrame) -> tuple[float, float, float]:
    """R2, coverage and processor seconds."""
    began = processor_seconds()
    errors, deviations, sds = [], [], []
    for fold in range(FOLDS) if len(a) < FEW_ROWS else [FOLDS - 1]:
        held = np.arange(len(a)) % FOLDS == fold
        with tempfile.TemporaryDirectory() as folder:
            work = Path(folder)
            for name, table in (("a", a[~held]), ("b", b[~held]), ("new", a[held])):
                table.to_csv(work / f"{name}.csv")
            mean, sd = predict(method, work)
        if not np.isfinite(mean.to_numpy()).all():
            raise SystemExit(f"{method} left a cell without a prediction")
        errors.append(b[held].to_numpy() - mean.to_numpy())
        deviations.append((b[held] - b[~held].mean()).to_numpy())
        sds.append(sd.to_numpy())
    error = np.vstack(errors)
    missed, spread = np.nansum(error**2, axis=0), np.nansum(np.vstack(deviations) ** 2, axis=0)
    inside = np.abs(error) <= NORMAL_QUANTILE * np.vstack(sds)
    r2 = np.mean(1 - missed[spread > 0] / spread[spread > 0])
    return float(r2), float(inside[~np.isnan(error)].mean()), processor_seconds() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("pairs", nargs="*", metavar="PAIR", help="these alone")
    parser.add_argument("--method", default="stack", help="stack, or a model")
    options = parser.parse_intermixed_args()
    line = "| {} | {:.3f} | {:.0%} | {:.0f} |"
    print("| Pair | R² | Coverage | Processor seconds |\n|---|---|---|---|")
    scores = []
    for name, a, b in pairs(options.data):
        if not options.pairs or name in options.pairs:
            scores.append(score(options.method, a, b))
            print(line.format(name, *scores[-1]), flush=True)
    r2, coverage, seconds = np.transpose(scores)
    print(line.format("Mean, and total time", r2.mean(), coverage.mean(), seconds.sum()))


if __name__ == "__main__":
    main()
