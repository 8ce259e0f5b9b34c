"""A fitted model, and the questions that it answers."""

import functools
import html
import io
import json
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, overload

import h5py
import pandas as pd

from ._annotate import annotate
from ._call import SOLE, Call, Data, FilePath
from ._command import Error
from ._labels import Labels, Schema, restore_ids
from ._plot import Plots
from ._read import read_csv, read_h5ad

_SCHEMA = "python"  # the attribute of a saved fit that holds the types of its labels

Frames = dict[str, pd.DataFrame]


@dataclass(frozen=True)
class Score:
    """The log density of held-out rows. ``float(score)`` is the total."""

    log_density: float
    per_row: float
    kind: str  # "exact", "bound" or "estimate"
    by_row: pd.Series

    def __float__(self) -> float:
        return self.log_density

    def __repr__(self) -> str:
        return f"Score(log_density={self.log_density}, per_row={self.per_row}, kind={self.kind!r})"


class Fit:
    """A fitted model, from `cofactor.fit` or `cofactor.load`. It lives in memory, and pickles.

    The methods that take `data` take it as `cofactor.fit` does. Any views and cells may be absent,
    and columns are matched by name. Further keywords are options of the verb of the same name.
    """

    def __init__(self, image: bytes, schema: Schema, notes: tuple[str, ...] = ()) -> None:
        self._image = image
        self._schema = schema
        self.notes = notes
        """What the command remarked while it trained, apart from its warnings."""
        with self._open() as file:
            self._views = list(file.get("views", ()))
            unnamed = len(self._views) == 1 and self._views[0] not in schema.columns
            if unnamed and f"inputs/{SOLE}" not in file:
                schema.rename(SOLE, self._views[0])
            for name, group in [*file.get("views", {}).items(), *file.get("inputs", {}).items()]:
                if name not in schema.columns and "columns" in group:  # it came from a file
                    schema.columns[name] = Labels.of_columns(list(group["columns"].asstr()[()]))

    def __reduce__(self) -> tuple[Any, ...]:
        return Fit, (self._image, self._schema, self.notes)

    def _open(self) -> h5py.File:
        return h5py.File(io.BytesIO(self._image))

    def _call(self, verb: str, options: dict[str, Any]) -> Call:
        call = Call(verb, options, self._schema)
        call.add_fit(self._image)
        return call

    def _add_data(self, call: Call, data: Data, target: str | None = None) -> None:
        """A table without a name is the one view that could be meant."""
        others = [view for view in self._views if view != target]
        call.add_data(data, others[0] if len(others) == 1 else SOLE)

    def save(self, path: FilePath, *, force: bool = False) -> None:
        """Writes a fit file, which the command reads too.

        Only another fit is replaced, unless `force` is true. A fit is not anonymised: share it as
        you would the data.
        """
        path = Path(path).expanduser().resolve()
        if path.exists() and path.stat().st_size > 0 and not force and not _is_fit(path):
            raise Error(f"{path} exists and is not a fit; choose another name, or pass force=True")
        with tempfile.TemporaryDirectory(prefix=".cofactor-", dir=path.parent) as folder:
            draft = Path(folder, "fit")
            draft.write_bytes(self._image)
            with h5py.File(draft, "r+") as file:
                file.attrs[_SCHEMA] = json.dumps(self._schema.to_json())
            if path.exists():
                draft.chmod(path.stat().st_mode)
            os.replace(draft, path)

    @functools.cached_property
    def summary(self) -> dict[str, Any]:
        """The findings, as ``cofactor summary --json`` gives them."""
        with self._call("summary", {}) as call:
            return dict(json.loads(call.run("--json").output))

    def __repr__(self) -> str:
        with self._call("summary", {}) as call:
            return call.run().output.rstrip()

    def report(self, path: FilePath | None = None, **options: Any) -> str:
        """The report as HTML, which is also written to `path`. ``labels=`` colours its rows."""
        with self._call("report", options) as call:
            page = Path(path).expanduser() if path else call.folder / "report.html"
            call.run("-o", page)
            return page.read_text(encoding="utf-8")

    def _repr_html_(self) -> str:
        """In a frame, so that the page's styles stay out of the notebook's."""
        style = "width: 100%; height: 40em; border: 0; resize: vertical"
        return f'<iframe sandbox style="{style}" srcdoc="{html.escape(self.report())}"></iframe>'

    def export(self, **options: Any) -> Frames:
        """Every table of ``cofactor export``, under its file's name without the extension."""
        with self._call("export", options) as call:
            call.run("-o", call.folder / "out")
            tables = {path.stem: read_csv(path) for path in sorted(call.folder.glob("out/*.csv"))}
        for name, table in tables.items():
            kind, _, view = name.partition("_")
            if kind == "latents":
                table.index = restore_ids(list(table.index), self._schema.rows.values())
            elif view in self._views and kind != "correlations":
                table.index = self._schema.name_columns(view, list(table.index))
        return tables

    @functools.cached_property
    def _exported(self) -> Frames:
        return self.export()

    def _table(self, name: str) -> pd.DataFrame:
        if name not in self._exported:
            raise Error(f"this fit has no {name}; it has {', '.join(self._exported)}")
        return self._exported[name].copy()

    @property
    def latents(self) -> pd.DataFrame:
        """Each training row's posterior mean, with a column for each dimension."""
        return self._table("latents")

    @property
    def latents_sd(self) -> pd.DataFrame:
        """The posterior standard deviations of `latents`."""
        return self._table("latents_sd")

    @property
    def relevance(self) -> pd.DataFrame:
        """The share of each view's variance (columns) that each dimension (rows) drives."""
        return self._table("relevance").iloc[:, 2:].astype(float)

    @property
    def roles(self) -> pd.Series:
        """Whether each dimension is "shared", "private" or "off"."""
        return self._table("relevance").iloc[:, 0]

    @property
    def loadings(self) -> Frames:
        """For each view with a linear map: a row for each column, in the data's units."""
        names = [name for name in self._exported if name.startswith("loadings_")]
        return {name.removeprefix("loadings_"): self._table(name) for name in names}

    @property
    def trace(self) -> pd.DataFrame:
        """The best objective so far, against seconds and evaluations."""
        with self._open() as file:
            return pd.DataFrame(file["trace"][()], columns=["seconds", "evaluations", "objective"])

    @property
    def plot(self) -> Plots:
        """``fit.plot.relevance()``, ``latents()``, ``loadings()`` and ``trace()``."""
        return Plots(self)

    def annotate(self, data: Any, key: str = "cofactor", *, weighted: bool = False) -> None:
        """Writes the results into the AnnData or MuData that was fitted, matching rows by name.

        The latents go to ``obsm["X_" + key]``, each view's loadings to ``varm[key + "_loadings"]``
        and the relevance to ``uns[key]``. Rows and features that were not fitted get NaN.
        `weighted` scales each dimension by its relevance, as suits a graph of neighbours.
        """
        latents = self._table("latents_weighted" if weighted else "latents")
        annotate(self, latents, data, key)

    @overload
    def predict(
        self, data: Data, target: str, *, sd: Literal[False] = ..., **options: Any
    ) -> pd.DataFrame: ...
    @overload
    def predict(
        self, data: Data, target: str, *, sd: Literal[True], **options: Any
    ) -> tuple[pd.DataFrame, pd.DataFrame]: ...
    def predict(self, data: Data, target: str, *, sd: bool = False, **options: Any) -> Any:
        """Predicts the view `target` of new rows from their other views.

        With `sd`, returns the means and the standard deviations. ``modes=K`` gives up to K
        candidates for each row, with the columns ``mode`` and ``probability``. ``quantile=P``
        gives that quantile of each cell in place of its mean.
        """
        frames = self._for_rows("predict", data, target, sd, options)
        frames = [self._schema.dress(target, frame) for frame in frames]
        return tuple(frames) if sd else frames[0]

    @overload
    def embed(self, data: Data, *, sd: Literal[False] = ..., **options: Any) -> pd.DataFrame: ...
    @overload
    def embed(
        self, data: Data, *, sd: Literal[True], **options: Any
    ) -> tuple[pd.DataFrame, pd.DataFrame]: ...
    def embed(self, data: Data, *, sd: bool = False, **options: Any) -> Any:
        """The latent means of new rows; with `sd`, also their standard deviations."""
        frames = self._for_rows("embed", data, None, sd, options)
        return tuple(frames) if sd else frames[0]

    def _for_rows(
        self, verb: str, data: Data, target: str | None, sd: bool, options: dict[str, Any]
    ) -> list[pd.DataFrame]:
        with self._call(verb, options) as call:
            self._add_data(call, data, target)
            paths = [call.folder / "mean.h5ad", call.folder / "sd.h5ad"]
            words = ["--target", target] if target else []
            call.run(*words, "-o", paths[0], *([f"--sd={paths[1]}"] if sd else []))
            return [call.name_rows(read_h5ad(path)) for path in paths[: 1 + sd]]

    def score(self, data: Data, target: str | None = None, **options: Any) -> Score:
        """The log density of held-out rows: of all their views, or of `target` given the rest."""
        with self._call("score", options) as call:
            self._add_data(call, data)
            path = call.folder / "rows.h5ad"
            words = ["--target", target] if target else []
            total = json.loads(call.run(*words, "--json", "-o", path).output)
            by_row = call.name_rows(read_h5ad(path))["log_density"]
        return Score(total["log_density"], total["per_row"], total["kind"], by_row)

    def _read_views(self, call: Call, folder: Path) -> Frames:
        frames = {}
        for path in sorted(folder.glob("*.csv")):
            frame = read_csv(path, self._schema.levels.get(path.stem, ()))
            frame = frame.astype(dict.fromkeys(frame.select_dtypes("integer"), float))
            frames[path.stem] = self._schema.dress(path.stem, call.name_rows(frame))
        return frames

    @overload
    def impute(self, data: Data, *, sd: Literal[False] = ..., **options: Any) -> Frames: ...
    @overload
    def impute(self, data: Data, *, sd: Literal[True], **options: Any) -> tuple[Frames, Frames]: ...
    def impute(self, data: Data, *, sd: bool = False, **options: Any) -> Any:
        """Every view with its gaps filled; with `sd`, also the standard deviations."""
        with self._call("impute", options) as call:
            self._add_data(call, data)
            call.run("-o", call.folder / "out")
            filled = self._read_views(call, call.folder / "out")
            return (filled, self._read_views(call, call.folder / "out/sd")) if sd else filled

    def sample(self, rows: int | None = None, data: Data = None, **options: Any) -> Frames:
        """Draws new rows (100) of every view, with their points under ``"latent"``.

        `data` gives the model's inputs. ``latent=`` gives the points, as `embed` returns them;
        ``mean=True`` leaves out the noise; and ``seed=`` is 1.
        """
        points = options.get("latent")
        with self._call("sample", options | {"rows": rows}) as call:
            if data is not None:
                call.add_data(data)
            call.run("-o", call.folder / "out")
            if isinstance(points, pd.DataFrame):
                call.schema.rows["latent"] = Labels(points.index)
            drawn = self._read_views(call, call.folder / "out")
        if call.schema.rows or data is not None or isinstance(points, str | os.PathLike):
            return drawn
        return {name: frame.reset_index(drop=True) for name, frame in drawn.items()}

    def select(self, source: str, target: str, **options: Any) -> pd.DataFrame:
        """Ranks the columns of the view `source` by what the view `target` predicts of them.

        ``top=K`` keeps the best, and with ``jointly=True`` they are chosen as a set. The result's
        ``attrs`` split the variance of `target` into predictable, ambiguous and noise.
        """
        with self._call("select", options) as call:
            answer = json.loads(call.run("--from", source, "--for", target, "--json").output)
        rows = answer.pop("columns")
        names = [row.pop("column") for row in rows]
        table = pd.DataFrame(rows, self._schema.name_columns(source, names))
        table.attrs = answer
        return table


def _is_fit(path: Path) -> bool:
    if not h5py.is_hdf5(path):
        return False
    with h5py.File(path) as file:
        return "cofactor-" in str(file.attrs.get("format"))


def load(path: FilePath) -> Fit:
    """Opens a fit that Python, R or the command saved."""
    path = Path(path).expanduser()
    with Call("summary", {}) as call:
        call.run("--json", "--", path)  # the command says what is wrong with a file
    with h5py.File(path) as file:
        saved = file.attrs.get(_SCHEMA)
    return Fit(path.read_bytes(), Schema.from_json(json.loads(saved)) if saved else Schema())
