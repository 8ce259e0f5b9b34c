"""Tables on their way to the command, in AnnData's layout or as .npy."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pandas as pd
from pandas.api import types

from ._command import Error
from ._labels import Labels, counts_from_zero, spell

_DAY = pd.Timedelta(days=1)
_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal", "boolean", "empty"}


@dataclass
class Table:
    """Cells, with whatever names they came with."""

    cells: Any  # a data frame, a two-dimensional array of numbers, or a sparse matrix
    rows: Labels | None  # None: joined by position
    columns: Labels
    named: bool  # whether the command needs to be told the names of the columns
    levels: dict[str, Labels] = field(default_factory=dict)  # filled in as it is written

    def adopt(self, fitted: Labels) -> None:
        """Names the columns as a fit knows them: by label, or by position if they have none."""
        own = self.columns.index
        numbered = self.rows is not None and fitted.index.dtype.kind == "i"
        if not self.named and not numbered and len(own) == len(fitted.index):
            columns = fitted
        elif fitted.index.is_unique and (at := fitted.index.get_indexer(own)).min(initial=0) >= 0:
            columns = Labels(own, [fitted.texts[i] for i in at])
        else:
            return
        self.named |= columns.texts != self.columns.texts
        self.columns = columns


def is_anndata(value: Any) -> bool:
    return hasattr(value, "obs_names") and hasattr(value, "layers")


def is_mudata(value: Any) -> bool:
    return hasattr(value, "obs_names") and hasattr(value, "mod")


def _row_labels(name: str, index: pd.Index) -> Labels:
    if index.nlevels == 1 and index.hasnans:
        raise Error(f"{name}: the index has a gap, and every row needs an id")
    return Labels(index)


def _from_frame(name: str, frame: pd.DataFrame, ids: list[str]) -> Table:
    for column in ids:
        if column in frame.columns:
            frame = frame.set_index(column)
            break
    named = not counts_from_zero(frame.columns)
    columns = Labels(frame.columns) if named else Labels.positions(frame.shape[1])
    if not frame.columns.is_unique:
        repeated = frame.columns[frame.columns.duplicated()][0]
        raise Error(f"{name}: two columns are called {repeated!r}; rename or drop one")
    return Table(frame, None if ids == ["none"] else _row_labels(name, frame.index), columns, named)


def _from_anndata(name: str, data: Any, ids: list[str], layer: str | None) -> Table:
    if layer is not None and layer not in data.layers:
        raise Error(f"{name} has no layer {layer!r}; it has {list(data.layers)}")
    cells = data.X if layer is None else data.layers[layer]
    if cells is None:
        raise Error(f"{name} has no X; name one of its layers with layer=")
    if hasattr(cells, "to_memory"):
        cells = cells.to_memory()
    index = next((pd.Index(data.obs[c]) for c in ids if c in data.obs), data.obs_names)
    rows = None if ids == ["none"] else _row_labels(name, index)
    cells = cells if hasattr(cells, "tocsr") else np.asarray(cells)
    return Table(cells, rows, Labels(data.var_names), named=True)


def as_table(name: str, value: Any, ids: list[str], layer: str | None) -> Table:
    """`ids` are names of columns that replace the index, or ``["none"]``."""
    if is_anndata(value):
        return _from_anndata(name, value, ids, layer)
    if isinstance(value, pd.Series):
        value = value.to_frame(name if value.name is None else value.name)
    if isinstance(value, pd.DataFrame):
        return _from_frame(name, value, ids)
    if isinstance(value, pd.Index | pd.api.extensions.ExtensionArray):
        value = pd.DataFrame({0: pd.array(value)})
    elif hasattr(value, "columns"):  # another library's data frame, which has no index
        value = pd.DataFrame({str(c): np.asarray(value[c]) for c in value.columns})
    elif not hasattr(value, "tocsr"):
        cells = np.asarray(value)
        if cells.ndim == 0 or cells.size == 0:
            raise Error(f"{name} is not a table with rows and columns: {type(value).__name__}")
        cells = cells.reshape(len(cells), -1)
        if np.ma.isMaskedArray(value):
            cells = pd.DataFrame(cells).mask(np.ma.getmaskarray(value).reshape(cells.shape))
        elif cells.dtype.kind not in "fiub":
            cells = pd.DataFrame(cells)
        value = cells
    if isinstance(value, pd.DataFrame):
        return _from_frame(name, value, ["none"])
    return Table(value, None, Labels.positions(value.shape[1]), named=False)


def _put_vector(group: h5py.Group, name: str, values: Any) -> None:
    if not isinstance(values, np.ndarray):
        values = np.array(values, dtype=h5py.string_dtype())
    group.create_dataset(name, data=values)


def _put_frame(group: h5py.Group, name: str, index: Labels, columns: list[str]) -> h5py.Group:
    frame = group.create_group(name)
    frame.attrs["_index"] = "_index"
    frame.attrs["column-order"] = np.array(columns, dtype=h5py.string_dtype())
    _put_vector(frame, "_index", index.for_file())
    return frame


def _numbers(column: pd.Series) -> Any:
    """The column as doubles, with times in days as the command counts them; None for text."""
    kind = types.infer_dtype(column, skipna=True)
    if kind == "period":
        column, kind = column.dt.to_timestamp(), "datetime"
    if kind in ("date", "datetime", "datetime64"):
        column = (pd.to_datetime(column, utc=True) - pd.Timestamp(0, tz="UTC")) / _DAY
    elif kind in ("timedelta", "timedelta64"):
        column = pd.to_timedelta(column) / _DAY
    elif kind == "complex":
        raise Error(f"column {column.name!r} holds complex numbers")
    elif kind not in _NUMBERS:
        return None
    return column.to_numpy(dtype=float, na_value=np.nan)


def _put_column(frame: h5py.Group, name: str, column: pd.Series) -> Labels | None:
    """Returns its levels, if it has any."""
    numbers = _numbers(column)
    if numbers is not None:
        _put_vector(frame, name, numbers)
        return None
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    if declared:
        codes = column.cat.codes.to_numpy()
        every = pd.Categorical(column.cat.categories, dtype=column.dtype)
        levels = Labels(pd.CategoricalIndex(every))
    else:
        codes, found = pd.factorize(column)
        levels = Labels(pd.Index(found))
    if not declared and any(re.match(r"[-+.]?\d", text) for text in levels.texts):
        # Dates in text, or numbers with a stray word among them, are for the command to judge.
        _put_vector(frame, name, np.array([*levels.texts, ""], dtype=h5py.string_dtype())[codes])
        return levels
    group = frame.create_group(name)
    group.attrs["ordered"] = declared and bool(column.cat.ordered)
    _put_vector(group, "codes", codes)
    _put_vector(group, "categories", levels.texts)
    return levels


def _put_matrix(group: h5py.Group, cells: Any) -> None:
    if hasattr(cells, "tocsr"):
        cells = cells.tocsr()
        if not cells.has_canonical_format:
            cells = cells.copy()
            cells.sum_duplicates()
        matrix = group.create_group("X")
        matrix.attrs.update({"encoding-type": "csr_matrix", "shape": cells.shape})
        for part in ("data", "indices", "indptr"):
            _put_vector(matrix, part, getattr(cells, part))
        return
    # A data frame lies column by column, and turning it is quick only within the cache.
    matrix = group.create_dataset("X", cells.shape, "f8")
    step = max(2**17 // max(cells.shape[1], 1), 8)
    for first in range(0, len(cells), step):
        matrix[first : first + step] = np.ascontiguousarray(cells[first : first + step], float)


def _possible_ids(cells: Any, names: list[str]) -> list[int]:
    """Columns that start with distinct whole numbers. The command judges whether they are ids."""
    head = np.sort(np.asarray(cells[:64], float), axis=0)
    found = (head == np.floor(head)).all(axis=0) & (head[1:] > head[:-1]).all(axis=0)
    found[:1] |= found.any()  # standing first counts as evidence
    return [int(c) for c in np.flatnonzero(found)[:5] if _is_member_name(names[c])]


def _is_member_name(name: str) -> bool:
    return name not in ("", ".", "_index") and "/" not in name


def put_table(group: h5py.Group, table: Table) -> str:
    """Writes the table, and returns the member of the group that holds its cells."""
    cells, names = table.cells, table.columns.texts
    rows = table.rows or Labels.positions(cells.shape[0])
    keys: list[int] = []
    if isinstance(cells, pd.DataFrame):
        kinds = set(cells.dtypes)
        if not all(types.is_numeric_dtype(k) and k.kind != "c" for k in kinds):
            members = [name.replace("/", "\N{DIVISION SLASH}") for name in names]
            table.columns = Labels(table.columns.index, members)
            frame = _put_frame(group, "obs", rows, members)
            for c, name in enumerate(members):
                if not _is_member_name(name):
                    raise Error(f"a column cannot be called {name!r}; rename it")
                if levels := _put_column(frame, name, cells.iloc[:, c]):
                    table.levels[name] = levels
            return "obs"
        plain = all(isinstance(kind, np.dtype) for kind in kinds)
        cells = cells.to_numpy(float) if plain else cells.to_numpy(float, na_value=np.nan)
        keys = _possible_ids(cells, names)
    frame = _put_frame(group, "obs", rows, [names[c] for c in keys])
    for c in keys:
        _put_vector(frame, names[c], cells[:, c])
    _put_frame(group, "var", table.columns, [])
    _put_matrix(group, cells)
    return "X"


def create_file(path: Path) -> h5py.File:
    """This version of the format has room for the names of any number of columns."""
    return h5py.File(path, "x", libver=("v108", "v108"))


def write_table(path: Path, table: Table) -> str:
    """Returns the word that names the table on a command line."""
    if isinstance(table.cells, np.ndarray) and not table.named:
        with path.open("xb") as file:
            np.save(file, table.cells)
        return str(path)
    with create_file(path) as file:
        member = put_table(file, table)
    return f"{path}:/{member}" + ("" if table.rows else ":-id")


def prefix_row_numbers(name: str, table: Table) -> None:
    """Makes sure that rows without ids of their own match no other table's."""
    index = table.rows.index if table.rows else pd.RangeIndex(table.cells.shape[0])
    if counts_from_zero(index) or index.equals(pd.RangeIndex(len(index)).astype(str)):
        table.rows = Labels(index, [f"{name}.{spell(label)}" for label in index])
        table.named = True
