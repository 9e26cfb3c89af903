"""Each archive was written by the release or version that it names. Never regenerate one."""

import gzip
import io
import json
import lzma
import pickle
import pickletools
import re
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mlepipe
from mlepipe import DataError
from tests.results.stored.cases import answers, fitted

OLD = ["0.2.0", "0.3.0"]
# What a new fit of the same rows also answers differently.
CHANGED = {
    "gamma narrow": ["se", "cov", "to_frame"],  # they lost eight digits to cancellation
    "uniform zero": ["se", "to_frame"],  # an end has no standard error, even where a equals b
    "zero_inflated_poisson count": ["conf_int(0.8)"],  # it was too narrow on a boundary
}


@cache
def frozen(release):
    with zipfile.ZipFile(Path(__file__).parent / f"pickles-{release}.zip") as archive:
        return pickle.loads(archive.read("pickles")), json.loads(archive.read("answers.json"))


def load(content):
    return mlepipe.load(io.BytesIO(content))


def assert_close(found, expected, rtol):
    if isinstance(expected, list):
        assert len(found) == len(expected)
        for pair in zip(found, expected, strict=True):
            assert_close(*pair, rtol)
    elif isinstance(expected, float):
        assert found == pytest.approx(expected, rel=rtol, abs=0, nan_ok=True)
    else:
        assert found == expected


# The stored answers took these bounds from random draws, the counts' by the normal approximation.
SIMULATED = {"uniform": 3e-3, "pareto": 1e-2, "negative_binomial": 0.25}


def assert_answers(fit, expected):
    found = answers(fit)
    assert set(expected) <= set(found)
    for question, answer in expected.items():
        # A profile is searched for anew, and ends within its solver's tolerance.
        rtol = {"params": 0, "conf_int": 0, "conf_int(0.8)": 1e-4, "quantile": 1e-4}.get(question)
        if question == "quantile" and fit.family in SIMULATED:
            rtol = SIMULATED[fit.family]
        if question == "cov":
            assert found["cov"][0] == answer[0]
            errors = fit.se.to_numpy()
            with np.errstate(all="ignore"):
                room = np.nan_to_num(1e-9 * np.outer(errors, errors), posinf=0)
                new, old = np.array(found["cov"][1]), np.array(answer[1])
                close = (abs(new - old) <= room) | (new == old)
            assert close[np.ix_(errors >= 0, errors >= 0)].all()
        elif question == "dist":  # SciPy's own, whose releases differ, and may give NaN
            for new, old in zip(found[question], answer, strict=True):
                assert np.isnan(old) or new == pytest.approx(old, rel=1e-8, abs=0)
        elif question == "to_frame":  # it may have gained columns
            row = dict(zip(found[question][0][1], found[question][1][0], strict=True))
            assert_close([row[name] for name in answer[0][1]], answer[1][0], 1e-9)
        else:
            assert_close(found[question], answer, 1e-9 if rtol is None else rtol)


@pytest.mark.parametrize("release", [*OLD, "version-1"])
def test_a_stored_fit_answers_as_it_did(release, subtests):
    pickles, given = frozen(release)
    for case, expected in given.items():
        with subtests.test(case):
            changed = CHANGED.get(case, ()) if release in OLD else ()
            kept = {name: answer for name, answer in expected.items() if name not in changed}
            assert_answers(load(pickles[case]), kept)


def test_version_1_opens_as_text_and_by_plain_pickle():
    for case in frozen("version-1")[1]:
        content = frozen("version-1")[0][case]
        _, _, text = (part for _, part, _ in pickletools.genops(content) if isinstance(part, str))
        assert mlepipe.from_json(text).to_json() == pickle.loads(content).to_json() == text


def test_an_old_loglik_stays_that_at_the_rounded_estimates():
    fit = mlepipe.load(Path(__file__).parent / "long-integers-0.2.0.pickle")
    offsets = [0, 1, 2, 2, 1]  # of its values from 1e17
    assert fit.mu == 1e17
    assert fit.loglik == pytest.approx(stats.norm.logpdf(offsets, 0, np.std(offsets)).sum())


def test_a_migrated_fit_is_stored_in_the_new_form():
    pickles, given = frozen(OLD[0])
    for case in given:
        fit = load(pickles[case])
        assert pickle.loads(pickle.dumps(fit)).to_json() == fit.to_json()


@pytest.mark.parametrize("release", OLD)
def test_plain_pickle_fails_rather_than_return_something_else(release):
    for content in frozen(release)[0].values():
        with pytest.raises(ModuleNotFoundError):
            pickle.loads(content)


@pytest.mark.parametrize("form", ["containers", "object array", "protocol 0", "protocol 2"])
def test_fits_open_wherever_they_stand(form):
    pickles, given = frozen(OLD[0])
    fits = load(pickles[form])
    if form == "containers":
        assert fits["again"] is fits["list"][0]
        assert fits["sums"].update([5]).fit().mu == 3
        fits = fits["list"]
    for fit, case in zip(fits, ["gamma loss", "linear price spend", "weibull loss"], strict=True):
        assert isinstance(fit, mlepipe.Fit)
        assert_answers(fit, given[case])


@pytest.mark.parametrize(
    "case, module, name",
    [
        ("gamma rain zero_adjusted=True", b"zero_adjusted", b"ZeroAdjustedDistribution"),
        ("zero_inflated_poisson visits", b"distributions", b"_ZeroInflatedPoisson"),
    ],
)
def test_a_pickled_dist_opens(case, module, name):
    dist = fitted(case).dist
    path = b"mlepipe.likelihood.%s\n%s" % (module, name)
    old, count = re.subn(rb"mlepipe\.[\w.]+\n\w+", lambda _: path, pickle.dumps(dist, 2))
    assert count == 1
    assert load(old).cdf(3) == dist.cdf(3)


@pytest.mark.parametrize("suffix", ["pkl", "gz", "bz2", "xz"])
def test_a_table_of_fits_from_to_pickle(tmp_path, suffix):
    fit = fitted("weibull loss")
    pd.DataFrame({"fit": [fit]}).to_pickle(path := tmp_path / f"fits.{suffix}")
    assert mlepipe.load(path)["fit"][0].to_json() == fit.to_json()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_files(tmp_path, encoding):
    for stored in (fitted("gamma loss"), mlepipe.Accumulator("normal").update([1, 3])):
        (path := tmp_path / "stored").write_text("\n" + stored.to_json(), encoding)
        with path.open(encoding=encoding) as file:
            assert mlepipe.load(file).to_json() == stored.to_json()
        assert mlepipe.load(str(path)).to_json() == stored.to_json()


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda old: b"", "neither"),
        (lambda old: b"x,y\n1,2\n", "neither"),
        (lambda old: old[:-40], "neither"),
        (lambda old: b'{"a": 1}', "not the JSON of a fit"),
        (lambda old: gzip.compress(old)[:-40], "compressed file is damaged"),
        (lambda old: lzma.compress(old)[:-40], "compressed file is damaged"),
        (lambda old: old.replace(b"_ascent", b"_absent"), "damaged"),
        (lambda old: b"cmlepipe.families.gamma\nGamma\n.", "private part"),
    ],
)
def test_what_cannot_be_opened_says_why(change, message):
    with pytest.raises(DataError, match=message):
        load(change(frozen(OLD[0])[0]["weibull loss"]))


@pytest.mark.skipif(np.__version__ < "2", reason="NumPy 1 cannot read these arrays of NumPy 2")
@pytest.mark.parametrize("name", ["plain.joblib", "compressed.joblib"])
def test_what_joblib_stored_with_an_early_release_opens(name):
    with zipfile.ZipFile(Path(__file__).parent / "joblib-0.2.0.zip") as archive:
        stored, expected = load(archive.read(name)), json.loads(archive.read("answers.json"))
    fits = {**stored["fits"], "in an array": stored["objects"][0]}
    assert fits.keys() == expected.keys()
    for case, fit in fits.items():
        assert_close([*fit.params, *fit.se, fit.loglik], expected[case], 1e-9)
    np.testing.assert_array_equal(stored["array"], np.arange(6.0).reshape(2, 3).T)
