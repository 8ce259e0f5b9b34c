"""Tables that the command wrote. Ids and column names are still text."""

import re
from collections.abc import Iterable
from pathlib import Path

import h5py
import numpy as np
import pandas as pd


def read_h5ad(path: Path) -> pd.DataFrame:
    """Columns of text come first."""
    with h5py.File(path) as file:
        index = pd.Index(file["obs/_index"].asstr()[()])
        frame = pd.DataFrame(file["X"][()], index, list(file["var/_index"].asstr()[()]))
        for at, name in enumerate(file["obs"].attrs["column-order"]):
            levels = np.append(file["obs"][name]["categories"].asstr()[()], [np.nan])
            frame.insert(at, name, levels[file["obs"][name]["codes"][()]])
    return frame


def _unguard(text: str) -> str:
    """The command puts an apostrophe before what a spreadsheet would run as a formula."""
    return text[1:] if re.match(r"'+[-=+@\t\r]", text) else text


def read_csv(path: Path, text_columns: Iterable[str] = ()) -> pd.DataFrame:
    """The command's CSV holds numbers exactly."""
    header = pd.read_csv(path, header=None, nrows=1, dtype=str, keep_default_na=False)
    names = [_unguard(name) for name in header.iloc[0]]
    wanted = set(text_columns)
    frame = pd.read_csv(
        path,
        header=0,
        names=range(len(names)),
        dtype={c: str for c, name in enumerate(names) if c == 0 or name in wanted},
        keep_default_na=False,
        na_values=[""],
        float_precision="round_trip",
        low_memory=False,
    )
    for c in frame.select_dtypes(exclude=["number", "bool"]):
        frame[c] = frame[c].map(_unguard, na_action="ignore")
    return frame.set_index(0).rename_axis(None).set_axis(names[1:], axis="columns")
