"""Tables for the peers, in the units that Cofactor models them in."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]


def read(path: str | Path) -> Matrix:
    """A .npy file, or a CSV file with a header and a column of ids."""
    if Path(path).suffix == ".npy":
        return np.asarray(np.load(path), dtype=np.float64)
    return np.loadtxt(path, delimiter=",", skiprows=1, dtype=np.float64)[:, 1:]


class View:
    """Centred, without constant columns, and divided by one scale."""

    def __init__(self, path: str | Path) -> None:
        table = read(path)
        self.centre = table.mean(axis=0)
        self.kept = np.ptp(table, axis=0) > 0
        self.scale = float((table - self.centre)[:, self.kept].std())
        self.values = self.code(table)
        self.log_jacobian = -self.values.size * float(np.log(self.scale))

    def code(self, table: Matrix) -> Matrix:
        return np.ascontiguousarray((table - self.centre)[:, self.kept] / self.scale)

    def decode(self, values: Matrix) -> Matrix:
        table = np.tile(self.centre, (len(values), 1))
        table[:, self.kept] += self.scale * values
        return table


def joint_error(predicted: Matrix, truth: Matrix) -> float:
    """The mean Euclidean distance over groups of three columns."""
    return float(np.linalg.norm((predicted - truth).reshape(-1, 3), axis=1).mean())


def rmse(predicted: Matrix, truth: Matrix) -> float:
    return float(np.sqrt(np.mean((predicted - truth) ** 2)))


def whitened_components(table: Matrix, count: int) -> Matrix:
    vectors = np.linalg.svd(table, full_matrices=False)[0][:, :count]
    return np.asarray(vectors * np.sqrt(len(table)))
