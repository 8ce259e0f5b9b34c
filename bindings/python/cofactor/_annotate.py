"""A fit's results, written into AnnData and MuData."""

from typing import TYPE_CHECKING, Any

import pandas as pd

from ._call import view_name
from ._command import Error
from ._labels import spell
from ._write import is_mudata

if TYPE_CHECKING:
    from ._fit import Fit


def _in_order(table: pd.DataFrame, names: Any) -> pd.DataFrame:
    return table.set_axis([spell(label) for label in table.index]).reindex(map(spell, names))


def annotate(fit: "Fit", latents: pd.DataFrame, data: Any, key: str) -> None:
    """See `Fit.annotate`."""
    ids = next((data.obs[c] for c in fit._schema.reading.get("id", []) if c in data.obs), None)
    latents = _in_order(latents, data.obs_names if ids is None else ids)
    if latents.isna().to_numpy().all():
        raise Error("none of these obs_names was fitted; use embed() for new rows")
    data.obsm[f"X_{key}"] = latents.to_numpy()
    data.uns[key] = {"relevance": fit.relevance, "roles": fit.roles.to_numpy(dtype=object)}

    loadings = fit.loadings
    if is_mudata(data):
        parts = {view_name(name): part for name, part in data.mod.items()}
    else:  # it is the view that has most of its features
        held = {view: table.index.isin(data.var_names).sum() for view, table in loadings.items()}
        parts = {max(held, key=held.__getitem__): data} if any(held.values()) else {}
    for view in parts.keys() & loadings.keys():
        part, table = parts[view], loadings[view]
        table = table[~table.index.duplicated(keep=False)]
        table = table.reindex(columns=latents.columns, fill_value=0.0)
        part.varm[f"{key}_loadings"] = _in_order(table, part.var_names).to_numpy()
