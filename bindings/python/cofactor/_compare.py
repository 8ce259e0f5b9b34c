"""Models and baselines, scored on the same held-out rows."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ._call import Call, Data, FilePath, Model
from ._fit import Fit


@dataclass(frozen=True, repr=False)
class Comparison:
    """The result of `compare`."""

    summary: dict[str, Any]  # as ``cofactor compare --json`` gives it
    fit: Fit | None  # with ``save=``
    notes: tuple[str, ...]

    @property
    def table(self) -> pd.DataFrame:
        """A row for each model and baseline."""
        return pd.DataFrame(self.summary["rows"]).set_index("name")

    @property
    def best(self) -> str | None:
        """The name of the best model. That of a library model can be given to `fit`."""
        return next((str(row["name"]) for row in self.summary["rows"] if row["best"]), None)

    def _brief(self) -> pd.DataFrame:
        names = {"error": self.summary["metric"], "criterion": self.summary["criterion"]}
        shown = ["kind", "best", "error", "error_se", "criterion", "log_density_per_row", "failure"]
        table = self.table[shown].dropna(axis="columns", how="all").rename(columns=names)
        return table.loc[:, ~table.columns.duplicated()]

    def __repr__(self) -> str:
        return str(self._brief().to_string(na_rep=""))

    def _repr_html_(self) -> str:
        return str(self._brief().to_html(na_rep=""))


def compare(
    models: Model | Sequence[Model] | None = None,
    data: Data = None,
    target: str | None = None,
    *,
    save: FilePath | bool = False,
    **options: Any,
) -> Comparison:
    """Scores models and baselines on held-out rows.

    Parameters
    ----------
    models
        Models as `fit` takes them, or None for a default line-up.
    data
        As for `fit`.
    target
        The table to predict. By default each view is predicted in turn.
    save
        True, or a path to write, keeps a predictor as the result's ``fit``: the stack of the
        models with a `target`, and otherwise the best of them.
    **options
        The options of ``cofactor compare``. ``test`` takes data, and ``group`` and ``folds`` a
        table. A list for a model's parameter, such as ``k=range(1, 6)``, makes a grid.
    """
    if data is None:
        raise TypeError("compare() needs data; for the default models, call compare(data=...)")
    with Call("compare", options | {"target": target}) as call:
        for model in [models] if isinstance(models, str | os.PathLike) else models or []:
            call.add_model(model)
        call.add_data(data)
        path = call.folder / "fit.h5" if isinstance(save, bool) else Path(save).expanduser()
        outcome = call.run("--json", *([f"--save={path}"] if save else []))
        fit = Fit(path.read_bytes(), call.schema) if save else None
    return Comparison(json.loads(outcome.output), fit, tuple(outcome.notes))
