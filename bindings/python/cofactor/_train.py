"""The verbs that make a fit."""

from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ._call import Call, Data, FilePath, Model
from ._command import warn
from ._fit import Fit
from ._labels import restore_ids
from ._read import read_csv


def _train(call: Call, output: FilePath | None, resume: Fit | bool) -> Fit:
    path = Path(output).expanduser() if output else call.folder / "fit.h5"
    if isinstance(resume, Fit):
        if output:
            raise TypeError("with output=, pass resume=True to continue from that file")
        path.write_bytes(resume._image)
    elif resume and not output:
        raise TypeError("resume= takes the unfinished fit, or True along with output=")
    outcome = call.run("-o", path, *(["--resume"] if resume else []), keep_interrupted=True)
    if outcome.interrupted:
        if not any("saved in" in note for note in outcome.notes):
            raise KeyboardInterrupt
        if (beside := Path(f"{path}.unfinished")).exists():
            path = beside
        warn("training was interrupted; the fit can be used as it is, or continued with resume=")
    return Fit(path.read_bytes(), call.schema, tuple(outcome.notes))


def fit(
    model: Model,
    data: Data,
    *,
    output: FilePath | None = None,
    resume: Fit | bool = False,
    **options: Any,
) -> Fit:
    """Trains a model.

    Parameters
    ----------
    model
        A name from the library, such as ``"mrd"``; the path of a ``.cof`` file; or source text.
    data
        A mapping from the names of views and inputs to tables; one table; a MuData; a folder; or
        a list of mappings, MuData and paths. A table is a data frame, a series, an array, a sparse
        matrix, an AnnData or a path. Rows are joined by their index, and arrays by position.
    output
        A file that receives checkpoints and the finished fit, for long runs.
    resume
        An unfinished fit to continue, or True to continue from `output`.
    **options
        The model's parameters, such as ``k=6``, and the options of ``cofactor fit``, such as
        ``seed``, ``restarts``, ``rotate``, ``threads``, ``missing`` and ``as_is``. ``id`` names a
        column to use in place of the index, ``layer`` a layer of each AnnData, and ``progress``
        turns the bar on or off. ``set={...}`` gives parameters that are named like an option.

    Returns
    -------
    The fit. After Ctrl-C it is the best so far, and ``summary["finished"]`` is false.

    Raises
    ------
    Error
        For a fault in the model, the data or the run.
    """
    with Call("fit", options) as call:
        call.add_model(model)
        call.add_data(data)
        return _train(call, output, resume)


class Alignment(NamedTuple):
    """The result of `align`."""

    fit: Fit
    pairs: pd.DataFrame  # ``match`` and ``probability``, for each row of the first view


def align(model: Model, data: Data, **options: Any) -> Alignment:
    """Matches the rows of two views while it fits them, taking the same arguments as `fit`.

    Rows with the same id are known pairs. Row numbers, as in a default index, pair nothing,
    unless ``suspect=True`` asks which of the given pairs are wrong.
    """
    with Call("align", options) as call:
        call.add_model(model)
        call.add_data(data)
        outcome = call.run("-o", call.folder / "fit.h5", "--pairs", call.folder / "pairs.csv")
        pairs = call.name_rows(read_csv(call.folder / "pairs.csv", ["match"]))
        codes, found = pd.factorize(pairs["match"])
        matches = restore_ids(list(found), reversed(call.schema.rows.values()))
        pairs["match"] = pd.Series(matches.to_flat_index()).reindex(codes).array
        image = (call.folder / "fit.h5").read_bytes()
    return Alignment(Fit(image, call.schema, tuple(outcome.notes)), pairs)
