import numpy as np
import pandas as pd
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import cofactor
from cofactor.sklearn import Embedding, Regressor


@parametrize_with_checks([Embedding(), Regressor()])
def test_conventions(estimator, check):
    check(estimator)


def test_a_search_varies_the_model(views):
    pipeline = make_pipeline(StandardScaler(), Regressor("fa"))
    search = GridSearchCV(pipeline, {"regressor__k": [1, 2]}, cv=2).fit(views["a"], views["b"])
    assert search.best_params_ == {"regressor__k": 2}
    assert search.predict(views["a"]).shape == views["b"].shape


def test_columns_are_split_into_views(views):
    embedding = Embedding("fa", views={"a": slice(6), "b": list(views["b"])})
    both = pd.concat(views.values(), axis="columns")
    latents = embedding.set_output(transform="pandas").fit_transform(both)
    expected = cofactor.fit("fa", views).embed(views)
    assert list(latents) == list(expected)
    np.testing.assert_array_equal(latents, expected)
