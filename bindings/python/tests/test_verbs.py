import pickle
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_index_equal

import cofactor


@pytest.fixture
def fit(views):
    return cofactor.fit("fa", views)


def test_new_rows(fit, views):
    mean, sd = fit.predict({"a": views["a"]}, "b", sd=True)
    assert_index_equal(mean.columns, views["b"].columns)
    assert ((mean - views["b"]).abs() < 2 * sd).to_numpy().mean() > 0.9
    assert list(fit.predict(views, "b", modes=2).columns[:2]) == ["mode", "probability"]
    assert_frame_equal(fit.embed(views, sd=True)[1], fit.latents_sd)
    score = fit.score(views)
    assert float(score) == pytest.approx(fit.summary["objective"]["value"])
    assert score.by_row.loc[views["a"].index].sum() == pytest.approx(score.log_density)


def test_sample_decodes_latents(fit, views):
    assert_index_equal(fit.sample(7, seed=2)["a"].index, pd.RangeIndex(7))
    decoded = fit.sample(latent=fit.latents, mean=True)["a"]
    assert_frame_equal(decoded, fit.latents @ fit.loadings["a"].T + views["a"].mean())


def test_select(fit):
    table = fit.select("a", "b", top=3)
    assert len(table) == 3 and table["relevant"].is_monotonic_decreasing
    assert 0 < table.attrs["predictable"] < 1
    assert "cumulative" in fit.select("a", "b", top=2, jointly=True)


def test_compare(views):
    result = cofactor.compare("fa", views, "b", k=[1, 2], folds=np.arange(80) % 2)
    assert result.table.loc[result.best, "kind"] == "model" and "k=1" not in result.best
    assert "ridge regression" in repr(result)
    train, test = ({n: v.iloc[rows] for n, v in views.items()} for rows in np.s_[:60, 60:])
    table = cofactor.compare(["fa"], train, target="b", test=test, no_baselines=True).table
    errors = cofactor.fit("fa", train).predict(test, "b") - test["b"]
    assert table["error"].item() == pytest.approx(np.sqrt((errors**2).to_numpy().mean()))


def test_compare_keeps_its_stack(views, tmp_path):
    fit = cofactor.compare("fa", views, "b", folds=2, no_baselines=True, save=True).fit
    guess = fit.predict(views["a"], "b")
    assert (guess.corrwith(views["b"]) > 0).all()
    fit.save(tmp_path / "stack.h5")
    assert_frame_equal(cofactor.load(tmp_path / "stack.h5").predict(views["a"], "b"), guess)


def test_align(views):
    a, b = views["a"], views["b"].rename(index=lambda n: n if n % 2 else -n - 1)
    pairs = cofactor.align("fa", {"a": a, "b": b}).pairs
    assert_index_equal(pairs.index, a.index)
    known = pairs[pairs.index % 2 == 1]
    assert list(known["match"]) == list(known.index)
    assert pairs["match"].dropna().isin(b.index).all()

    numbered = {"a": a.reset_index(drop=True), "b": b.to_numpy()}
    fit, pairs = cofactor.align("fa", numbered)
    assert fit.summary["alignment"]["known"] == 0
    assert list(pairs.index) == list(range(80)) and pairs["match"].dropna().between(0, 79).all()


def test_saving(fit, views, tmp_path):
    path = tmp_path / "fit.h5"
    path.write_text("precious")
    with pytest.raises(cofactor.Error, match="force"):
        fit.save(path)
    with pytest.raises(cofactor.Error):
        cofactor.load(path)
    fit.save(path, force=True)
    fit.save(path)
    for copy in (cofactor.load(path), pickle.loads(pickle.dumps(fit))):
        assert_frame_equal(copy.predict(views, "b"), fit.predict(views, "b"), check_exact=True)


def test_display(fit, views):
    assert "x.1" in repr(fit)
    assert "&lt;svg" in fit._repr_html_()
    sign = (views["a"]["a0"] > 0).map({True: "plus", False: "minus"})
    assert "minus" in fit.report(labels=sign)
    assert [bar.get_height() for bar in fit.plot.relevance().patches] == [
        *fit.relevance["a"],
        *fit.relevance["b"],
    ]
    plus = fit.plot.latents(sign.iloc[::-1], ["x.1", "x.2"]).collections[-1]
    np.testing.assert_array_equal(plus.get_offsets(), fit.latents[sign == "plus"])
    np.testing.assert_array_equal(fit.plot.loadings("b").images[0].get_array(), fit.loadings["b"])
    assert fit.plot.trace().lines[0].get_ydata()[-1] == fit.trace["objective"].iloc[-1]


def test_faults_and_warnings(fit, views):
    source = "model m {\n  view y\n  latent x[2]\n  y ~ normal(lineer(x))\n}"
    with pytest.raises(cofactor.Error, match=r"^model.cof:4:14: .*\n.*lineer\(x\)\)\n.* \^~"):
        cofactor.fit(source, views["a"])
    with pytest.raises(cofactor.Error, match="kk"):
        cofactor.fit("fa", views, kk=2)
    with pytest.raises(TypeError, match="kk"):
        fit.embed(views, kk=2)
    with pytest.warns(cofactor.CofactorWarning, match="only one value") as caught:
        cofactor.fit("fa", views["a"].assign(same=1.0))
    assert caught[0].filename == __file__


def test_ctrl_c_keeps_the_fit_which_resumes():
    script = """
import numpy, cofactor
y = numpy.sin(numpy.random.default_rng(0).normal(size=(300, 1)) * numpy.arange(1, 6))
fit = cofactor.fit("bayesian_gplvm", y, restarts=1000, progress=True)
print(fit.summary["finished"], len(fit.latents), flush=True)
again = cofactor.fit("bayesian_gplvm", y, resume=fit, progress=True)
print(again.summary["evaluations"] > fit.summary["evaluations"], "resuming" in str(again.notes))
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as python:
        for expected in (b"False 300\n", b"True True\n"):
            shown = b""
            while b"] start" not in shown.rpartition(b"interrupted")[2] or (
                expected.startswith(b"True") and b"interrupted" not in shown
            ):
                piece = python.stderr.read1()
                assert piece, shown
                shown += piece
            python.send_signal(signal.SIGINT)
            assert python.stdout.readline() == expected
