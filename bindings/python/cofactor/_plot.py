"""Plots of a fit. matplotlib is imported when the first is drawn."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ._command import Error

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ._fit import Fit

_MOST_LEVELS = 10  # the colours of matplotlib's cycle; more whole numbers than this are a scale


def _axes(ax: "Axes | None") -> "Axes":
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(layout="constrained")[1]


def _plain(label: object) -> str:
    """Dollar signs would start a formula."""
    return str(label).replace("$", r"\$")


def _is_scale(values: pd.Series) -> bool:
    if not pd.api.types.is_numeric_dtype(values) or pd.api.types.is_bool_dtype(values):
        return False
    return bool(values.nunique() > _MOST_LEVELS or (values.dropna() % 1 != 0).any())


class Plots:
    """Each method draws on `ax`, or in a new figure, and returns the axes."""

    def __init__(self, fit: "Fit") -> None:
        self._fit = fit

    def relevance(self, ax: "Axes | None" = None) -> "Axes":
        """Bars of each dimension's relevance to each view."""
        table, ax = self._fit.relevance, _axes(ax)
        at, width = np.arange(len(table)), 0.8 / table.shape[1]
        for v, view in enumerate(table.columns):
            ax.bar(at - 0.4 + (v + 0.5) * width, table.iloc[:, v], width, label=view)
        names = [f"{name} ({role})" for name, role in self._fit.roles.items()]
        ax.set_xticks(at, names, rotation=45, ha="right", rotation_mode="anchor")
        ax.set_ylabel("share of the view's variance")
        ax.legend(frameon=False)
        return ax

    def latents(
        self,
        labels: Any = None,
        dimensions: Sequence[str] | None = None,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """The training rows in two `dimensions`: by default the most relevant.

        `labels` colours them: a series that is matched by index, or an array in the rows' order.
        """
        latents = self._fit.latents
        names = list(dimensions or self._fit.relevance.sum(axis="columns").nlargest(2).index)
        x = latents[names[0]]
        y = latents[names[1]] if len(names) > 1 else pd.Series(range(len(x)), x.index, name="row")
        ax = _axes(ax)
        ax.set(xlabel=x.name, ylabel=y.name)
        dots: dict[str, Any] = {"s": np.clip(12000 / len(x), 2, 25), "linewidths": 0}
        if labels is None:
            ax.scatter(x, y, **dots)
            return ax
        if isinstance(labels, pd.DataFrame):
            labels = labels.iloc[:, 0]
        values = pd.Series(labels, index=latents.index)
        if values.isna().all():
            raise Error("the index of the labels matches none of the fit's rows")
        title = "" if values.name is None else _plain(values.name)
        ax.scatter(x[values.isna()], y[values.isna()], color="0.8", **dots)
        if _is_scale(values):
            ax.figure.colorbar(ax.scatter(x, y, c=values.astype(float), **dots), label=title)
            return ax
        for level, rows in values.to_frame("v").groupby("v", observed=True).indices.items():
            ax.scatter(x.iloc[rows], y.iloc[rows], label=_plain(level), **dots)
        ax.legend(title=title, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
        return ax

    def loadings(self, view: str | None = None, top: int = 30, ax: "Axes | None" = None) -> "Axes":
        """A heat map of a view's loadings, for the `top` columns that have the largest."""
        every = self._fit.loadings
        view = view or next(iter(every), None)
        if view is None or view not in every:
            raise Error(f"only views with a linear map have loadings: {', '.join(every) or 'none'}")
        table = every[view]
        off = self._fit.roles.index[self._fit.roles == "off"]
        if not table.columns.isin(off).all():
            table = table.drop(columns=off, errors="ignore")
        table = table[table.abs().max(axis="columns").rank(ascending=False, method="first") <= top]
        ax, most = _axes(ax), table.abs().max(axis=None)
        image = ax.imshow(table, cmap="RdBu_r", vmin=-most, vmax=most, aspect="auto")
        ax.set_xticks(range(table.shape[1]), map(_plain, table.columns), rotation=45, ha="right")
        ax.set_yticks(range(len(table)), map(_plain, table.index), fontsize="small")
        ax.set_title(view)
        ax.figure.colorbar(image, label="loading")
        return ax

    def trace(self, ax: "Axes | None" = None) -> "Axes":
        """The best objective so far, against the evaluations."""
        trace, ax = self._fit.trace, _axes(ax)
        ax.plot(trace["evaluations"], trace["objective"], marker="." if len(trace) < 30 else "")
        ax.set(xlabel="evaluations", ylabel=self._fit.summary["objective"]["kind"])
        return ax
