import enum
import json
import pickle
import pickletools
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special, stats

import mlepipe
from mlepipe import DataError, MleError
from tests.results.stored.cases import CASES, DERIVED, REPORTED, TABLE, answers, fitted


def loaded(fit):
    return mlepipe.from_json(fit.to_json())


def refuse(token):
    raise AssertionError(token)


@pytest.mark.parametrize("case", [case for case in CASES if case != "changed rows"])
def test_a_loaded_fit_gives_the_same_bits(case):
    fit = fitted(case)
    document, back = json.loads(fit.to_json(), parse_constant=refuse), loaded(fit)
    questions = REPORTED | DERIVED if document["statistics"] or fit.family == "linear" else REPORTED
    if fit.family.endswith("_regression"):
        questions = REPORTED | {"conf_int(0.8)": DERIVED["conf_int(0.8)"]}
    assert json.dumps(answers(back, questions)) == json.dumps(answers(fit, questions))
    assert (type(back), repr(back), back.to_json()) == (type(fit), repr(fit), fit.to_json())
    # Whatever it rests on, an interval holds its estimate, and widens with the level.
    tables = [back.conf_int(level).assign(estimate=back.params).dropna() for level in (0.6, 0.9)]
    assert len(tables[0]) == len(fit.conf_int().dropna())
    if hasattr(back, "quantile"):
        tables += [back.quantile([0.05, 0.5, 0.99], level) for level in (0.6, 0.9)]
    for narrow, wide in zip(tables[::2], tables[1::2], strict=True):
        assert ((wide.lower <= narrow.lower) & (narrow.upper <= wide.upper)).all()
        assert ((wide.lower <= wide.estimate) & (wide.estimate <= wide.upper)).all()


def test_a_pickle_holds_only_the_public_name_and_the_json():
    fit = fitted("weibull loss")
    parts = [part for _, part, _ in pickletools.genops(pickle.dumps(fit)) if isinstance(part, str)]
    assert parts == ["mlepipe", "from_json", fit.to_json()]


def test_the_document_speaks_in_the_users_terms():
    fit = fitted("weibull large")
    document = json.loads(fit.to_json())
    assert (document["format"], document["version"]) == ("mlepipe.Fit", 1)
    assert (document["family"], document["values"]["name"]) == ("weibull", "large")
    assert document["parameters"][1] == {
        "name": "scale",
        "estimate": fit.scale,
        "se": fit.se["scale"],
        "interval_95": fit.conf_int().loc["scale"].tolist(),
        "fixed": False,
    }
    assert document["covariance"][1][1] == "inf"
    plain = (TABLE["large"] / 1e200).mle.weibull()
    assert_allclose(document["correlation"], plain.cov / np.outer(plain.se, plain.se), 1e-7)


@pytest.mark.parametrize("case", ["weibull loss", "weibull large", "weibull small"])
def test_other_levels_are_wald_intervals_of_the_logarithms(case):
    fit = loaded(fitted(case))
    table, reach = fit.conf_int(0.999), stats.norm.isf(0.0005) * fit.se / fit.params
    assert_allclose(table, np.array([fit.params / np.exp(reach), fit.params * np.exp(reach)]).T)
    assert "normal approximation" in table.attrs["notes"][0]
    assert "normal approximation" in fit.quantile(0.5).attrs["notes"][0]
    assert not fit.conf_int().attrs and not fitted(case).conf_int(0.9).attrs


@pytest.mark.parametrize("case", ["weibull hours event=failed", "weibull large", "weibull small"])
def test_a_quantile_ranges_over_the_confidence_ellipse(case):
    fit = loaded(fitted(case))
    root = np.linalg.cholesky(json.loads(fit.to_json())["correlation"])
    angles = np.linspace(0, 2 * np.pi, 20_000)
    steps = stats.norm.isf(0.05) * root @ [np.cos(angles), np.sin(angles)]
    shape, scale = (fit.params.values * np.exp(steps.T * (fit.se / fit.params).values)).T
    values = stats.weibull_min.ppf(0.02, shape, scale=scale)
    assert_allclose(fit.quantile(0.02, 0.9).iloc[0, 1:3], [values.min(), values.max()], 1e-6)


@pytest.mark.parametrize("family", ["gev", "student_t", "gamma"])
def test_the_approximation_nears_the_profile_in_a_large_sample(family):
    rng = np.random.default_rng(1)
    values = rng.standard_t(4, 5000) if family == "student_t" else rng.gamma(3, 2, 5000)
    fit = pd.Series(values).mle.fit(family, event=rng.random(5000) < 0.9)
    for question in (lambda f: f.conf_int(0.9), lambda f: f.quantile([0.1, 0.9], 0.9)):
        profile, near = (question(each)[["lower", "upper"]] for each in (fit, loaded(fit)))
        assert ((near - profile).abs().max(axis=1) < 0.03 * (profile.upper - profile.lower)).all()


@pytest.mark.parametrize("level", [0.8, 0.99])
@pytest.mark.parametrize(
    "case, name", [("student_t even", "df"), ("pareto hours event=failed", "scale")]
)
def test_the_range_of_a_parameter_on_a_boundary_errs_on_the_wide_side(case, name, level):
    profile, table = fitted(case).conf_int(level).loc[name], loaded(fitted(case)).conf_int(level)
    assert 0.4 * profile.lower < table.lower[name] <= 1.001 * profile.lower
    assert table.upper[name] == profile.upper
    assert table.attrs["notes"][1].startswith(f"{name} lies on a boundary")


def test_one_free_parameter_keeps_its_profile_in_quantiles():
    fit = fitted("weibull loss shape=1.5")
    table = loaded(fit).quantile(0.9)
    assert table.equals(fit.quantile(0.9).assign(observed=np.nan)) and not table.attrs


def test_a_fit_whose_rows_changed_is_stored_without_intervals():
    fit = loaded(fitted("changed rows"))
    assert fit.params.equals(TABLE.mle.weibull("hours").params)
    table = fit.conf_int()
    assert_allclose(np.log(table.upper / fit.params), special.ndtri(0.975) * fit.se / fit.params)
    assert table.attrs["notes"]


@pytest.mark.parametrize(
    "case, members",
    [
        ("gamma loss", "gof plot"),
        ("poisson visits", "gof plot"),
        ("weibull loss", "gof plot plot_loglik loglik_at"),
        ("normal hours event=failed", "gof plot plot_loglik loglik_at"),
        ("lognormal lab", "gof plot plot_loglik loglik_at"),
        ("poisson count truncated_below=1", "gof plot plot_loglik loglik_at"),
        ("maximize bell", "plot_loglik loglik_at"),
        ("linear price spend", "plot"),
        ("logistic_regression price code", "plot plot_loglik loglik_at"),
        ("poisson_regression price visits weights=count", "plot plot_loglik loglik_at"),
    ],
)
def test_what_needs_the_rows_says_so(case, members):
    fit = loaded(fitted(case))
    for member in members.split():
        with pytest.raises(MleError, match="stored or pickled fit does not hold"):
            DERIVED[member](fit) if member in DERIVED else getattr(fit, member)()


@pytest.mark.parametrize("case", ["gamma loss", "linear price spend"])
def test_a_likelihood_that_needs_no_rows_can_be_drawn(case):
    assert loaded(fitted(case)).plot_loglik().axes[0].collections


Colour = enum.Enum("Colour", "RED GREEN BLUE")
Tone = enum.Enum("Tone", {"LOW": "low", "MID": "mid", "HIGH": "high"}, type=str)
MONTHS = pd.period_range("2024-01", periods=3, freq="M")


@pytest.mark.parametrize(
    "levels",
    [
        list(Colour),
        list(Tone),
        [("a", 1), ("a", 2), ("b", 1)],
        [10**30, 10**30 + 1, 10**30 + 2],
        list(pd.interval_range(pd.Timestamp("2024-01-01"), periods=3)),
        [MONTHS[0], "none", b"x"],
    ],
    ids=lambda levels: type(levels[0]).__name__,
)
def test_levels_and_names_of_any_type(levels):
    column = pd.Categorical.from_codes(np.arange(120) % 3, pd.Index(levels, tupleize_cols=False))
    table = pd.DataFrame({MONTHS[1]: column, levels[0]: TABLE["spend"], "w": 1})
    line, shares = table.mle.linear([MONTHS[1]], levels[0]), table.mle.categorical(MONTHS[1])
    assert loaded(line).predict(table).equals(line.predict(table))
    assert (repr(loaded(line)), repr(loaded(shares))) == (repr(line), repr(shares))


@dataclass(frozen=True)
class Site:
    code: int


def test_other_objects_are_kept_as_text_where_no_number_depends_on_them():
    table = TABLE.assign(site=[Site(row % 2) for row in range(120)])
    for fit in (table.mle.categorical("site"), table.mle.bernoulli("site")):
        assert repr(loaded(fit)) == repr(fit)
        assert loaded(fit).conf_int(0.5).equals(fit.conf_int(0.5))
    with pytest.raises(DataError, match=r"could not recognise Site\(code=0\)"):
        table.mle.linear("site", "spend").to_json()


def test_levels_that_would_merge_are_refused():
    class Unnamed:
        def __repr__(self):
            return "a part"

    with pytest.raises(DataError, match="2 different levels print as a part"):
        pd.Series([Unnamed(), Unnamed()]).mle.categorical().to_json()


LINE = "linear ['shop', 'price'] spend degree=2 intercept=False"


@pytest.mark.parametrize(
    "case, change, message",
    [
        ("gamma loss", lambda d: d.update(version=2), "Upgrade mlepipe"),
        ("gamma loss", lambda d: d.update(format="mlepipe.Accumulator"), "its format is"),
        ("gamma loss", lambda d: d.update(family="os.system"), "no family"),
        ("gamma loss", lambda d: d.pop("notes"), "'notes' is missing"),
        ("gamma loss", lambda d: d.update(loglik=np.nan), "NaN is no JSON"),
        ("gamma loss", lambda d: d["statistics"]["moments"].update(mean=999), "do not follow"),
        ("gamma loss", lambda d: d["statistics"].pop("moments"), "needs the rows"),
        ("weibull loss", lambda d: d["parameters"].reverse(), "are shape, scale"),
        ("weibull loss", lambda d: d["parameters"][0].update(estimate=-1), "above 0"),
        ("weibull loss", lambda d: d["parameters"][0].update(se="0.1"), "no number"),
        ("weibull loss", lambda d: d["correlation"].pop(), r"shape \(1, 2\), not \(2, 2\)"),
        ("weibull loss", lambda d: d.update(correlation=[[1, None], [None, 1]]), "correlation"),
        (LINE, lambda d: d["design"]["terms"].pop(), "do not match"),
        (LINE, lambda d: d["solution"]["shift"].pop(), "shift has the shape"),
        (LINE, lambda d: d["solution"].update(power_scale=[1, None]), "not finite"),
    ],
)
def test_damaged_json(case, change, message):
    document = json.loads(fitted(case).to_json())
    change(document)
    with pytest.raises(DataError, match=message):
        mlepipe.from_json(json.dumps(document))


@pytest.mark.parametrize("text", ["", "[]", "{", b"\xff", None, "[" * 100_000], ids=range(6))
def test_what_is_no_document(text):
    with pytest.raises(DataError, match="not the JSON of a fit"):
        mlepipe.from_json(text)


def places(node):
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


@given(
    st.sampled_from(
        [
            *("gamma narrow", "categorical band", "student_t even", "maximize bell", LINE),
            *("binomial count trials=5", "logistic_regression year answer degree=2"),
        ]
    ),
    st.integers(0),
    st.sampled_from([None, "x", "inf", -1, 0, 1e300, True, [], {}, [1], {"type": "tuple"}]),
)
def test_any_damage_is_refused_or_leaves_a_fit_that_works(case, place, value):
    document = json.loads(fitted(case).to_json())
    each = list(places(document))
    node, key = each[place % len(each)]
    node[key] = value
    try:
        fit = mlepipe.from_json(json.dumps(document))
    except DataError:
        return
    with np.errstate(all="ignore"):
        assert fit.family in repr(fit)
        assert fit.conf_int(0.9).shape == (len(fit.params), 2)
        if hasattr(fit, "predict") and document["predictors"][0]["name"] in ("shop", "year"):
            assert "cov" in answers(fit)


@pytest.mark.parametrize("family", ["burr", "pearson3", "generalized_gamma"])
def test_a_small_fit_of_a_wide_family_keeps_about_its_profile(family):
    fit = pd.Series(np.random.default_rng(2).lognormal(0, 0.4, 40)).mle.fit(family)
    profile, near = (each.quantile([0.05, 0.5, 0.95]) for each in (fit, loaded(fit)))
    gaps = (near - profile)[["lower", "upper"]].abs().max(axis=1)
    assert (gaps < 0.35 * (profile.upper - profile.lower)).all()
    assert "typical sample" in near.attrs["notes"][0]


def test_bounds_of_a_small_truncated_wide_fit_are_withheld():
    fit = pd.Series(np.random.default_rng(2).gumbel(9, 1, 60)).mle.pearson3(truncated_above=20)
    table = loaded(fit).quantile(0.5)
    assert table.loc[0.5, ["lower", "upper"]].tolist() == [-np.inf, np.inf]
    assert "withheld" in table.attrs["notes"][0]
