"""Multi-view latent variable models on data frames, arrays, AnnData and MuData.

Everything is computed by the ``cofactor`` command, which runs as a child process.

>>> fit = cofactor.fit("mrd", {"left": left, "right": right}, k=6)
>>> fit.predict({"left": new}, target="right")
"""

from ._command import CofactorWarning, Error
from ._compare import Comparison, compare
from ._fit import Fit, Score, load
from ._train import Alignment, align, fit

__all__ = [
    "Alignment",
    "CofactorWarning",
    "Comparison",
    "Error",
    "Fit",
    "Score",
    "align",
    "compare",
    "fit",
    "load",
]
