"""The command names rows, columns and levels by text. This maps pandas' labels there and back."""

import datetime
import functools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd


def spell(label: Any) -> str:
    """A label as a CSV file would have it, so that 7 and 7.0 are one id."""
    if isinstance(label, str):
        return label
    if isinstance(label, bytes):
        return label.decode()
    if isinstance(label, tuple):
        return "|".join(spell(part).replace("|", r"\|") for part in label)
    if isinstance(label, float | np.floating) and float(label).is_integer():
        return str(int(label))
    if isinstance(label, datetime.datetime):
        if label.tzinfo:
            label = label.astimezone(datetime.timezone.utc)
        return str(label.isoformat()).removesuffix("T00:00:00")
    return str(label)


def counts_from_zero(index: pd.Index) -> bool:
    """Whether it is the index that pandas makes up when it is given none."""
    return (
        index.name is None and index.dtype.kind == "i" and index.equals(pd.RangeIndex(len(index)))
    )


class Labels:
    """An index, and the text by which the command knows each of its entries."""

    def __init__(self, index: pd.Index, texts: Sequence[str] | None = None, first: int = 0) -> None:
        """Without `texts`, labels are spelt as they are, after `first` is added to them."""
        self.index = index
        self._given = texts
        self._first = first

    @classmethod
    def positions(cls, count: int) -> "Labels":
        """Python counts from 0, and the command from 1."""
        return cls(pd.RangeIndex(count), first=1)

    @classmethod
    def of_columns(cls, texts: list[str]) -> "Labels":
        """For the columns of a file, which are 1, 2... if it has no header."""
        counted = cls.positions(len(texts))
        return counted if counted.texts == texts else cls(pd.Index(texts))

    @functools.cached_property
    def texts(self) -> list[str]:
        if self._given is not None:
            return list(self._given)
        index = self.index + self._first if self._first else self.index
        return list(map(str if index.dtype.kind in "iu" else spell, index.tolist()))

    def for_file(self) -> Any:
        """The texts or, since spelling them takes time, whole numbers that a double can hold."""
        index = self.index
        whole = (
            self._given is None and isinstance(index.dtype, np.dtype) and index.dtype.kind == "i"
        )
        if whole and len(index) > 0 and index.min() > -1e15 and index.max() < 1e15:
            return index.to_numpy() + self._first
        return self.texts

    def to_json(self) -> dict[str, Any]:
        levels = [self.index.get_level_values(i) for i in range(self.index.nlevels)]
        return {"texts": self.texts, "levels": [_level_to_json(level) for level in levels]}

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Labels":
        levels = [_level_from_json(level) for level in saved["levels"]]
        index = levels[0] if len(levels) == 1 else pd.MultiIndex.from_arrays(levels)
        return cls(index, saved["texts"])


def _level_to_json(level: pd.Index) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        return value if value is None or isinstance(value, int | float) else spell(value)

    saved = {"name": plain(level.name), "dtype": str(level.dtype)}
    if isinstance(level, pd.CategoricalIndex):
        saved |= {"categories": _level_to_json(level.categories), "ordered": bool(level.ordered)}
        return saved | {"values": level.codes.tolist()}
    return saved | {"values": [plain(value) for value in level.tolist()]}


def _level_from_json(saved: dict[str, Any]) -> pd.Index:
    values, dtype = saved["values"], saved["dtype"]
    if dtype == "category":
        categories = _level_from_json(saved["categories"])
        values = pd.Categorical.from_codes(values, categories, saved["ordered"])
    elif dtype.startswith("datetime64"):
        values = pd.to_datetime(values, format="ISO8601", utc="," in dtype).astype(dtype)
    elif not dtype.startswith("interval"):
        values = pd.Index(values, dtype=dtype)
    return pd.Index(values, name=saved["name"])


def restore(texts: Sequence[str], known: Iterable[Labels]) -> pd.Index:
    """The labels that the texts stand for. A text that none of `known` has stays as it is."""
    candidates = list(known)
    for labels in candidates:
        if labels.texts == texts:
            return labels.index.copy()
    spelt = pd.Index([text for labels in candidates for text in labels.texts], dtype=object)
    first = ~spelt.duplicated()
    at = spelt[first].get_indexer(texts)
    if not (at >= 0).any():
        return pd.Index(texts)
    index = candidates[0].index.append([labels.index for labels in candidates[1:]])[first]
    if (at >= 0).all():
        return index.take(at)
    return pd.Index([text if i < 0 else index[i] for text, i in zip(texts, at, strict=True)])


def restore_ids(texts: Sequence[str], known: Iterable[Labels]) -> pd.Index:
    """The same, but ids from files are whole numbers if all are written so."""
    candidates = list(known)
    if not candidates and all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) for text in texts):
        return pd.Index([int(text) for text in texts])
    return restore(texts, candidates)


@dataclass
class Schema:
    """What Python knew of some tables and the command does not. Keys are the tables' names."""

    rows: dict[str, Labels] = field(default_factory=dict)
    columns: dict[str, Labels] = field(default_factory=dict)
    levels: dict[str, dict[str, Labels]] = field(default_factory=dict)  # by the column's text
    reading: dict[str, Any] = field(default_factory=dict)  # `id` and `layer`, for new rows

    def to_json(self) -> dict[str, Any]:
        def each(named: dict[str, Labels]) -> dict[str, Any]:
            return {name: labels.to_json() for name, labels in named.items()}

        return {
            "rows": each(self.rows),
            "columns": each(self.columns),
            "levels": {table: each(columns) for table, columns in self.levels.items()},
            "reading": self.reading,
        }

    @classmethod
    def from_json(cls, saved: dict[str, Any]) -> "Schema":
        def each(named: dict[str, Any]) -> dict[str, Labels]:
            return {name: Labels.from_json(labels) for name, labels in named.items()}

        levels = {table: each(columns) for table, columns in saved["levels"].items()}
        return cls(each(saved["rows"]), each(saved["columns"]), levels, saved["reading"])

    def rename(self, old: str, new: str) -> None:
        if old in self.columns:
            self.columns[new], self.levels[new] = self.columns.pop(old), self.levels.pop(old)

    def name_columns(self, view: str, texts: Sequence[str]) -> pd.Index:
        """The labels of a view's columns."""
        return restore(texts, [self.columns[view]] if view in self.columns else [])

    def dress(self, view: str, frame: pd.DataFrame) -> pd.DataFrame:
        """Gives a view's table, as the command wrote it, its own levels and column labels."""
        for column, labels in self.levels.get(view, {}).items():
            if column in frame:
                codes, found = pd.factorize(frame[column])
                at = pd.Index(labels.texts).get_indexer([spell(value) for value in found])
                if (at >= 0).all():
                    taken = np.append(at, -1)[codes]
                    frame[column] = labels.index.array.take(taken, allow_fill=True)
        return frame.set_axis(self.name_columns(view, list(frame.columns)), axis="columns")
