"""Every kind of table means to the command what it means in Python."""

import anndata
import mudata
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from pandas.testing import assert_frame_equal, assert_index_equal

import cofactor

REGRESSION = """model m {
  view a
  input u
  latent x[2]
  a ~ normal(linear(x, u), noise = diagonal)
}"""

LABELLED = """model m {
  view a, kind
  latent x[2]
  a ~ normal(linear(x), noise = diagonal)
  kind ~ categorical(linear(x))
}"""

N = 80
INDEXES = {
    "default": pd.RangeIndex(N),
    "large": pd.Index(2**62 + np.arange(N)[::-1], name="key"),
    "nullable": pd.Index(np.arange(N) * 3, dtype="Int64"),
    "float": pd.Index(np.arange(N) / 7),
    "padded": pd.Index([f"{n:04}" for n in range(N)]),
    "awkward": pd.Index(["NA", "=1+1", "-x", ' "a", b', "é\n#", *(f"r{n}" for n in range(N - 5))]),
    "times": pd.date_range("2024-03-30", periods=N, freq="12h", tz="Europe/Oslo", name="when"),
    "periods": pd.period_range("2020-01", periods=N, freq="M"),
    "categorical": pd.CategoricalIndex([f"c{n}" for n in range(N)]),
    "multi": pd.MultiIndex.from_product([["x", "y"], range(N // 2)], names=["site", "visit"]),
}


def objective(fit):
    return fit.summary["objective"]["value"]


@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
def test_results_come_back_under_the_index(views, index, tmp_path):
    a, b = (view.set_axis(index) for view in views.values())
    fit = cofactor.fit("fa", {"a": a, "b": b.iloc[::-1]})
    assert objective(fit) == objective(cofactor.fit("fa", views))
    assert_index_equal(fit.latents.index, index)
    assert_index_equal(fit.predict({"a": a.iloc[7:2:-1]}, "b").index, index[7:2:-1])
    fit.save(tmp_path / "fit.h5")
    assert_frame_equal(cofactor.load(tmp_path / "fit.h5").latents, fit.latents, check_freq=False)


def test_rows_are_the_union(views):
    fit = cofactor.fit("fa", {"a": views["a"].iloc[:70], "b": views["b"].iloc[5:]})
    assert_index_equal(fit.latents.index, views["a"].index)
    assert fit.summary["matched_rows"] == 65


@pytest.mark.parametrize(
    "convert",
    [
        np.array,
        np.asfortranarray,
        scipy.sparse.csc_matrix,
        scipy.sparse.coo_array,
        lambda frame: frame.to_numpy().tolist(),
        lambda frame: frame.astype("Float64"),
        lambda frame: frame.astype(object),
        lambda frame: anndata.AnnData(frame.rename(index=str)),
    ],
)
def test_containers_give_one_fit(views, convert):
    fit, plain = cofactor.fit("fa", convert(views["a"])), cofactor.fit("fa", views["a"])
    np.testing.assert_array_equal(fit.latents, plain.latents)


def test_arrays_count_from_zero_and_match_by_position(views):
    arrays = {name: view.to_numpy() for name, view in views.items()}
    bare, named = cofactor.fit("fa", arrays), cofactor.fit("fa", views)
    expected = named.predict(views["a"][views["a"].columns[::-1]], "b")
    assert_frame_equal(named.predict(arrays["a"], "b"), expected.reset_index(drop=True))
    for new in (arrays["a"], pd.DataFrame(arrays["a"]).iloc[:, ::-1]):
        assert_frame_equal(bare.predict(new, "b"), pd.DataFrame(expected.to_numpy()))
    assert sorted(bare.select("a", "b").index) == list(range(6))


def test_a_sole_table_goes_to_the_sole_view(views):
    years = views["a"].set_axis(range(2001, 2007), axis="columns")
    fit = cofactor.fit("model m { view v\n latent x[2]\n v ~ normal(linear(x)) }", years)
    assert list(fit.loadings["v"].index) == list(years.columns)
    np.testing.assert_array_equal(fit.embed(years.to_numpy()), fit.embed(years))


def test_every_kind_of_gap_is_one(views):
    holes = np.random.default_rng(0).random(views["a"].shape) < 0.1
    gappy = views["a"].mask(holes)
    fit = cofactor.fit("fa", gappy)
    assert fit.summary["views"]["y"]["missing_cells"] == holes.sum()
    for other in (gappy.astype("Float64"), np.ma.array(views["a"].to_numpy(), mask=holes)):
        assert objective(cofactor.fit("fa", other)) == objective(fit)
    filled, sd = fit.impute(gappy, sd=True)
    assert_frame_equal(filled["y"].mask(holes), gappy, check_exact=True)
    assert (sd["y"].to_numpy()[holes] > 0).all()


def test_categories_and_dates_keep_their_meaning(views):
    def fitted(values):
        u = pd.Series(values, views["a"].index, name="u")
        return cofactor.fit(REGRESSION, {"a": views["a"], "u": u})

    codes = np.arange(N) % 3
    words = fitted(np.array(["EU", "NA", "SA"])[codes])
    assert objective(fitted(pd.Categorical(codes))) == objective(words)
    assert fitted(codes).loadings["a"].shape[1] < words.loadings["a"].shape[1]

    dates = pd.date_range("2020-01-01", periods=N, freq="3D")
    slope = fitted(np.arange(N) * 3 + 0.5).loadings["a"].iloc[:, -1]
    for values in (dates, dates.date, dates.strftime("%Y-%m-%d"), dates - dates[0]):
        np.testing.assert_allclose(fitted(values).loadings["a"].iloc[:, -1], slope, rtol=1e-4)


@pytest.mark.parametrize("levels", [["low", "high"], [20, 10], ["01", "02"]])
def test_labels_come_back_with_their_type(views, levels):
    codes = (views["a"]["a0"] > 0).astype(int)
    kind = pd.Series(pd.Categorical.from_codes(codes, levels), codes.index, name="kind")
    fit = cofactor.fit(LABELLED, {"a": views["a"], "kind": kind})
    for frame in (fit.predict(views["a"], "kind"), fit.impute({"a": views["a"]})["kind"]):
        assert frame["kind"].dtype == kind.dtype
        assert (frame["kind"] == kind).mean() > 0.7


def test_slips_are_refused_until_they_are_settled(views):
    with_ids = views["a"].reset_index()
    with pytest.raises(cofactor.Error, match=r"^y: column 'patient'(?s:.*)id="):
        cofactor.fit("fa", with_ids)
    fit = cofactor.fit("fa", with_ids, id="patient")
    assert_index_equal(fit.embed(with_ids).index, views["a"].index)

    coded = views["a"].abs()
    coded.iloc[::9, 1] = -99
    with pytest.raises(cofactor.Error, match="-99"):
        cofactor.fit("fa", coded)
    assert cofactor.fit("fa", coded, missing=-99).summary["views"]["y"]["missing_cells"] == 9
    assert cofactor.fit("fa", coded, as_is=True).summary["views"]["y"]["missing_cells"] == 0

    with pytest.raises(cofactor.Error, match="repeated"):
        cofactor.fit("fa", pd.concat([views["a"], views["a"]]))


def test_mudata_is_fitted_and_annotated(views):
    parts = {name: anndata.AnnData(view.rename(index=str)) for name, view in views.items()}
    parts["b"] = parts["b"][::-1].copy()
    for part in parts.values():
        part.layers["kept"], part.X = scipy.sparse.csr_matrix(part.X), part.X * 0
    data = mudata.MuData(parts)
    fit = cofactor.fit("fa", data, layer="kept")
    assert objective(fit) == objective(cofactor.fit("fa", views))
    assert_frame_equal(fit.embed(data), fit.latents, atol=1e-6)
    fit.annotate(data)
    np.testing.assert_array_equal(data.obsm["X_cofactor"], fit.latents.loc[data.obs_names])
    np.testing.assert_array_equal(data["b"].varm["cofactor_loadings"], fit.loadings["b"])
    fit.annotate(parts["b"], "f")
    np.testing.assert_array_equal(parts["b"].obsm["X_f"], fit.latents.iloc[::-1])
