"""Estimators for scikit-learn's pipelines and searches.

Keywords beyond the named ones go to `cofactor.fit`, and are parameters like any other:
``GridSearchCV(Embedding("fa"), {"k": [2, 3, 4]})``. Rows are taken by position, and NaN is a gap.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.validation import check_is_fitted, validate_data

from ._call import Model
from ._fit import Fit
from ._train import fit

__all__ = ["Embedding", "Regressor"]

_CELLS: dict[str, Any] = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


class _Estimator(BaseEstimator):
    model: Model
    random_state: Any
    fit_: Fit

    def _keywords(self) -> dict[str, Any]:
        """The parameters that the constructor does not name."""
        named = self._get_param_names()
        return {
            name: value
            for name, value in vars(self).items()
            if name not in named and not name.startswith("_") and not name.endswith("_")
        }

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The named parameters, and the further keywords."""
        return {**super().get_params(deep), **self._keywords()}

    def set_params(self, **params: Any) -> Any:
        """Takes any keyword of `cofactor.fit`; `fit` reports one that the model does not know."""
        self.__dict__.update(params)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _check(self, X: Any, reset: bool = False) -> Any:
        if not reset:
            check_is_fitted(self)
        least = 2 if reset else 1
        return validate_data(
            self, X, reset=reset, accept_sparse="csr", ensure_min_samples=least, **_CELLS
        )

    def _train(self, data: Any) -> None:
        seed = self.random_state
        if isinstance(seed, np.random.RandomState):
            seed = seed.randint(2**31 - 1)
        trained = fit(self.model, data, **{"seed": seed, "progress": False, **self._keywords()})
        if any(note.startswith("interrupted") for note in trained.notes):
            raise KeyboardInterrupt  # a search must stop, not go on to its next candidate
        self.fit_ = trained

    def _asking(self) -> dict[str, Any]:
        return {"progress": False, "threads": self._keywords().get("threads")}


class Embedding(TransformerMixin, _Estimator):
    """Transforms rows to their latent means.

    Parameters
    ----------
    model
        A library name, a path or source text.
    views
        Splits X: each view's name, with the names or positions of its columns, or a slice.
        By default X is one view.
    random_state
        The seed. None is the command's default, so fits repeat.

    Attributes
    ----------
    fit_ : cofactor.Fit
    """

    def __init__(
        self,
        model: Model = "bayesian_fa",
        *,
        views: Mapping[str, Any] | None = None,
        random_state: Any = None,
        **keywords: Any,
    ) -> None:
        self.model = model
        self.views = views
        self.random_state = random_state
        self.__dict__.update(keywords)

    def _tables(self, X: Any) -> Any:
        if self.views is None:
            return X
        names = pd.Index(getattr(self, "feature_names_in_", []))

        def positions(columns: Any) -> Any:
            if isinstance(columns, slice):
                return columns
            return [names.get_loc(c) if isinstance(c, str) else c for c in columns]

        return {view: X[:, positions(columns)] for view, columns in self.views.items()}

    def fit(self, X: Any, y: Any = None) -> "Embedding":
        """Trains the model. `y` is ignored."""
        self._train(self._tables(self._check(X, reset=True)))
        return self

    def transform(self, X: Any) -> NDArray[np.float64]:
        """The latent means, with a column for each dimension."""
        tables = self._tables(self._check(X))
        return np.array(self.fit_.embed(tables, **self._asking()))

    def score(self, X: Any, y: Any = None) -> float:
        """The mean log density of the rows."""
        tables = self._tables(self._check(X))
        return self.fit_.score(tables, **self._asking()).per_row

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The names of the latent dimensions."""
        check_is_fitted(self)
        return np.array(self.fit_.latents.columns, dtype=object)


class Regressor(RegressorMixin, _Estimator):
    """Models X and y as two views, and predicts y from X. Both may have gaps.

    Parameters
    ----------
    model
        A library name, a path or source text.
    views
        The model's names for X, which may be one of its inputs, and for y.
    random_state
        The seed. None is the command's default, so fits repeat.

    Attributes
    ----------
    fit_ : cofactor.Fit
    """

    def __init__(
        self,
        model: Model = "bayesian_ibfa",
        *,
        views: Sequence[str] = ("X", "Y"),
        random_state: Any = None,
        **keywords: Any,
    ) -> None:
        self.model = model
        self.views = views
        self.random_state = random_state
        self.__dict__.update(keywords)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def fit(self, X: Any, y: Any) -> "Regressor":
        """Trains the model. `y` has one column or several."""
        X = self._check(X, reset=True)
        if y is None:
            raise ValueError("Regressor requires y to be passed, but the target y is None")
        y = check_array(y, ensure_2d=False, input_name="y", **_CELLS)
        check_consistent_length(X, y)
        if np.isnan(y).all():
            raise ValueError("Input y contains only NaN")
        self._train(dict(zip(self.views, (X, y), strict=True)))
        self._row_shape = y.shape[1:]
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The predicted means; with `return_std`, also the standard deviations."""
        data, target = {self.views[0]: self._check(X)}, self.views[1]
        if not return_std:
            return self._shaped(self.fit_.predict(data, target, **self._asking()))
        return tuple(map(self._shaped, self.fit_.predict(data, target, sd=True, **self._asking())))

    def _shaped(self, frame: pd.DataFrame) -> NDArray[np.float64]:
        return np.array(frame, dtype=np.float64).reshape(len(frame), *self._row_shape)
