"""One command line: its models, tables and options, with a private folder for their files."""

import functools
import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from . import _command, _write
from ._command import Error, Outcome
from ._labels import Labels, Schema, restore_ids

FilePath: TypeAlias = str | os.PathLike[str]
Model: TypeAlias = FilePath
Data: TypeAlias = Any

SOLE = "y"  # a table without a name; the command gives it to a sole view, whatever that is called


@functools.cache
def _options_of(verb: str) -> dict[str, str]:
    """Each option of a verb, with what the help calls its value; "" if it takes none."""
    outcome = _command.run([verb, "--help"])
    if outcome.interrupted:
        raise KeyboardInterrupt
    return dict(re.findall(r"^ +(?:-\w, )?--([a-z-]+)(?: (\S+))?", outcome.output, re.MULTILINE))


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range | np.ndarray | pd.Index)


def _operand(path: FilePath) -> str:
    """A name that starts with a dash would be an option."""
    word = os.path.expanduser(path)
    return "./" + word if word.startswith("-") else word


def _literal(value: Any) -> str:
    """A value in the language of models."""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    return f"[{', '.join(map(_literal, value))}]" if _is_list(value) else str(value)


def _items(value: Any) -> list[str]:
    """The items of an option's list. A mapping gives each table its own."""
    if isinstance(value, Mapping):
        return [f"{name}={item}" for name, own in value.items() for item in _items(own)]
    if isinstance(value, bool):
        return ["yes" if value else "no"]
    return [str(item) for item in value] if _is_list(value) else [str(value)]


class Call:
    """Use it in a ``with`` block, whose end removes the folder."""

    def __init__(self, verb: str, options: Mapping[str, Any], fitted: Schema | None = None) -> None:
        """`options` are the caller's keywords. `fitted` describes the fit that is being asked."""
        self.verb = verb
        self.words: list[str] = []
        self._options = {name: value for name, value in options.items() if value is not None}
        self._progress: bool | None = self._options.pop("progress", None)
        self._fitted = fitted or Schema()
        self._id = self._options.pop("id", None)
        self._ids = _items(self._id) if self._id else self._fitted.reading.get("id", [])
        self._layer = self._options.pop("layer", self._fitted.reading.get("layer"))
        self.schema = Schema(reading={"id": self._ids, "layer": self._layer})
        self._tables: list[str] = []
        self._has_files = False
        self._positions: Labels | None = None
        self._temporary = tempfile.TemporaryDirectory(prefix="cofactor-")
        self.folder = Path(self._temporary.name)
        self._count = 0

    def __enter__(self) -> "Call":
        return self

    def __exit__(self, *_: object) -> None:
        self._temporary.cleanup()

    def _new_path(self, name: str) -> Path:
        """Each file has a folder of its own, so it can bear the name that messages should show."""
        self._count += 1
        (self.folder / str(self._count)).mkdir()
        return self.folder / str(self._count) / name

    def _tidy(self, line: str) -> str:
        pattern = rf"{re.escape(str(self.folder))}/(?:\d+/)?([\w.]*)(?::/(?:X|obs)\b)?(?::-id)?"
        return re.sub(pattern, r"\1", line)

    def add_model(self, model: Model) -> None:
        if isinstance(model, str) and re.search(r"[{\n]|^\s*model\s", model):
            path = self._new_path("model.cof")
            path.write_text(model, encoding="utf-8")
            model = path
        self.words.append(_operand(model))

    def add_fit(self, image: bytes) -> None:
        path = self._new_path("fit")
        path.write_bytes(image)
        self.words.append(str(path))

    def add_data(self, data: Data, sole: str = SOLE) -> None:
        """`sole` names a table that comes without a name."""
        self.words += self._data_words(data, sole, self.schema)
        used = {labels.index.name for labels in self.schema.rows.values()} | {"none"}
        if self._id and not self._has_files and used.isdisjoint(self._ids):
            raise Error(f"id={self._id!r}: no table has a column of that name")
        if self._positions and not self.schema.rows and not self._has_files:
            self.schema.rows[""] = self._positions

    def _data_words(self, data: Data, sole: str, schema: Schema) -> list[str]:
        if _is_path(data):
            self._has_files = True
            return [_operand(data)]
        if _write.is_mudata(data):
            return [self._modalities_word(data, schema)]
        if isinstance(data, Mapping):
            return [self._table_word(str(name), value, schema) for name, value in data.items()]
        if isinstance(data, list | tuple) and any(
            _is_path(part) or isinstance(part, Mapping) or _write.is_mudata(part) for part in data
        ):
            return [word for part in data for word in self._data_words(part, sole, schema)]
        if isinstance(data, list | tuple) and any(np.ndim(part) > 1 for part in data[:1]):
            raise Error('name the tables, as in {"left": left, "right": right}')
        return [self._table_word(sole, data, schema)]

    def _table(self, name: str, value: Any) -> _write.Table:
        table = _write.as_table(name, value, self._ids, self._layer)
        if name in self._fitted.columns:
            table.adopt(self._fitted.columns[name])
        if self.verb == "align" and not self._options.get("suspect"):
            _write.prefix_row_numbers(name, table)
        return table

    def _record(self, name: str, table: _write.Table, schema: Schema) -> None:
        schema.columns[name], schema.levels[name] = table.columns, table.levels
        if table.rows:
            schema.rows[name] = table.rows
        else:
            self._positions = Labels.positions(table.cells.shape[0])

    def _table_word(self, name: str, value: Any, schema: Schema) -> str:
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
            raise Error(f"a table's name is letters, digits and '_', and cannot be {name!r}")
        self._tables.append(name)
        if _is_path(value):
            self._has_files = True
            return f"{name}={_operand(value)}"
        table = self._table(name, value)
        word = _write.write_table(self._new_path(name), table)
        self._record(name, table, schema)
        return f"{name}={word}"

    def _modalities_word(self, data: Any, schema: Schema) -> str:
        """As one file, so that modalities which the model does not use are skipped."""
        path = self._new_path("MuData")
        with _write.create_file(path) as file:
            for modality, value in data.mod.items():
                name = view_name(modality)
                self._tables.append(name)
                table = self._table(name, value)
                _write.put_table(file.create_group(f"mod/{name}"), table)
                self._record(name, table, schema)
        return str(path)

    def _option_words(self, name: str, takes: str, value: Any) -> list[str]:
        if not takes:
            return [f"--{name}"] if value else []
        if takes.startswith("DATA"):
            values = self._data_words(value, self._tables[0] if self._tables else SOLE, Schema())
        elif "FILE" in takes and not (_is_path(value) or np.isscalar(value)):
            table = _write.as_table(name, value, self._ids, None)
            values = [_write.write_table(self._new_path(name), table)]
        elif isinstance(value, bool) and takes == "NAME":
            values = list(dict.fromkeys(self._tables)) if value else []
        else:
            values = [os.fspath(value)] if _is_path(value) else _items(value)
            values = [",".join(values)] if values else []
        return [f"--{name}={value}" for value in values]

    def _setting_words(self, name: str, value: Any) -> list[str]:
        if self.verb == "compare" and _is_list(value):
            return [f"--set={name}={','.join(map(_literal, value))}"]
        return [f"--set={name}={_literal(value)}"]

    def run(self, *words: FilePath, keep_interrupted: bool = False) -> Outcome:
        """A keyword is the option of that name or, if there is none, a parameter of the model."""
        line = [self.verb, *self.words, *(os.fspath(word) for word in words)]
        options = dict(self._options)
        settings = dict(options.pop("set", {}))
        if self._id and self._has_files:
            options["id"] = self._id
        for keyword, value in options.items():
            known, name = _options_of(self.verb), keyword.replace("_", "-")
            if name in known:
                line += self._option_words(name, known[name], value)
            elif "set" in known:
                settings[keyword] = value
            else:
                raise TypeError(f"{self.verb}() got an unexpected keyword argument {keyword!r}")
        for name, value in settings.items():
            line += self._setting_words(name, value)
        outcome = _command.run(line, self._tidy, self._progress)
        if outcome.interrupted and not keep_interrupted:
            raise KeyboardInterrupt
        return outcome

    def name_rows(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Puts a result under the index that its rows came with."""
        return frame.set_axis(restore_ids(list(frame.index), self.schema.rows.values()))


def view_name(modality: str) -> str:
    """The name of a modality's view, as the command makes it."""
    return re.sub(r"^(?=\d)|\W", "_", modality, flags=re.ASCII)
