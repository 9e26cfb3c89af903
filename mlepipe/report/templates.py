"""Each family's Excel formulas, in Excel's own parameterisation.

A formula must hold for any number in {x}. Excel gives #NUM! for an overflow anywhere in it, and for
an argument outside the support. So beyond the support, and so far into a tail that a double cannot
tell the difference, a formula gives 0 or 1 itself.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple


class Templates(NamedTuple):
    cdf: str  # in {x} and the parameters
    ppf: str = ""  # in {q}, which stands once, and the parameters


def templates_for(family: str, params: Sequence[float]) -> Templates:
    """Empty for a family that has none."""
    found = _TEMPLATES.get(family, Templates(""))
    return found if isinstance(found, Templates) else found(*params)


def _bounded(zero_if: str, one_if: str, between: str) -> str:
    return f"IF({zero_if},0,IF({one_if},1,{between}))"


def _within_scales(most: str, near: str) -> str:
    """`near` holds up to `most` scales from the location."""
    return f"IF(ABS({{x}}-{{loc}})/{most}>{{scale}},IF({{x}}<{{loc}},0,1),{near})"


def _constant(value: str) -> Templates:
    """For a distribution that has only one value."""
    return Templates(f"IF({{x}}<{value},0,1)", value)


def _counts(mean: str, cdf: str = "{}") -> Templates:
    """A Poisson's CDF, perhaps inside another."""
    poisson = f"POISSON.DIST(INT({{x}}),{mean},TRUE)"
    return Templates(_bounded("{x}<0", f"{{x}}/2>{mean}+50", cdf.replace("{}", poisson)))


def _binomial(p: float) -> Templates:
    if not 0 < p < 1:
        return _constant("{trials}" if p else "0")
    cdf = _bounded("{x}<0", "{x}>={trials}", "BINOM.DIST(INT({x}),{trials},{p},TRUE)")
    return Templates(cdf, "BINOM.INV({trials},{p},{q})")


def _geometric(p: float) -> Templates:
    log = "LN(1-{p})" if p > 1e-6 else "(-{p}*(1+{p}/2))"  # 1-p would lose a small p's digits
    cdf = _bounded("{x}<0", "{x}/40>1/{p}", f"1-EXP((INT({{x}})+1)*{log})")
    return Templates(cdf, f"INT(LN(1-{{q}})/{log})")


def _negative_binomial(mu: float, size: float) -> Templates:
    """NEGBINOM.DIST would truncate the size. The smaller share keeps its digits."""
    if size > 1e9 * mu:  # as good as a Poisson, and beyond the precision of BETA.DIST
        return _counts("{mu}")
    cdf = "BETA.DIST({size}/({size}+{mu}),{size},INT({x})+1,TRUE)"
    if size > mu:
        cdf = "1-BETA.DIST({mu}/({size}+{mu}),INT({x})+1,{size},TRUE)"
    return Templates(_bounded("{x}<0", "{x}/2>{mu}+50*(1+{mu}/{size})", cdf))


_GUMBEL = Templates(
    _within_scales("700", "EXP(-EXP(({loc}-{x})/{scale}))"), "{loc}-{scale}*LN(-LN({q}))"
)


def _gev(loc: float, scale: float, shape: float) -> Templates:
    if abs(shape) < 1e-8:  # Excel has no log1p, so here the Gumbel is the more exact
        return _GUMBEL
    cdf = _within_scales(
        "1E+300",
        "IF({shape}*(({x}-{loc})/{scale})<=-1,IF({x}<{loc},0,1),"
        "EXP(-EXP(MIN(700,-LN(1+{shape}*(({x}-{loc})/{scale}))/{shape}))))",
    )
    return Templates(cdf, "{loc}+{scale}*((-LN({q}))^(-{shape})-1)/{shape}")


def _inverse_gaussian(mu: float, shape: float) -> Templates:
    """The CDF is Φ(a) + exp(2 shape / mu) Φ(−b), whose factors overflow on a narrow column.

    Their product is φ(a) times Mills' ratio of b. There b is over 20, so a short series serves.
    """
    a, b = (f"SQRT({{shape}}/{{x}})*({{x}}/{{mu}}{sign}1)" for sign in "-+")
    product = f"EXP(2*{{shape}}/{{mu}})*NORM.S.DIST(-{b},TRUE)"
    if shape > 100 * mu:
        series = "{{1,-1,3,-15,105,-945}}"  # of 1/b, 1/b³, …, as an array in a template
        product = f"NORM.S.DIST({a},FALSE)*SERIESSUM({b},-1,-2,{series})"
    far_below, far_above = "{x}<MIN({mu}/2,{shape}/6000)", "{x}/2>{mu}*MAX(1,200*{mu}/{shape})"
    return Templates(_bounded(far_below, far_above, f"NORM.S.DIST({a},TRUE)+{product}"))


_TEMPLATES: dict[str, Templates | Callable[..., Templates]] = {
    "bernoulli": Templates("IF({x}<0,0,IF({x}<1,1-{p},1))", "IF({q}>1-{p},1,0)"),
    "beta": Templates(
        _bounded("{x}<=0", "{x}>=1", "BETA.DIST({x},{alpha},{beta},TRUE)"),
        "BETA.INV({q},{alpha},{beta})",
    ),
    "binomial": _binomial,
    "exponential": Templates(
        _bounded("{x}<=0", "{x}/40>1/{rate}", "EXPON.DIST({x},{rate},TRUE)"), "-LN(1-{q})/{rate}"
    ),
    "gamma": Templates(
        _bounded("{x}<=0", "{x}/(2*{shape}+100)>{scale}", "GAMMA.DIST({x},{shape},{scale},TRUE)"),
        "GAMMA.INV({q},{shape},{scale})",
    ),
    "geometric": _geometric,
    "gev": _gev,
    "gumbel": _GUMBEL,
    "inverse_gaussian": _inverse_gaussian,
    "laplace": Templates(
        _within_scales(
            "700", "IF({x}<{loc},EXP(({x}-{loc})/{scale})/2,1-EXP(({loc}-{x})/{scale})/2)"
        ),
        "{loc}+{scale}*LN({q}/RAND())",
    ),
    "logistic": Templates(
        _within_scales("700", "1/(1+EXP(({loc}-{x})/{scale}))"), "{loc}+{scale}*LN(1/(1-{q})-1)"
    ),
    "loglogistic": Templates(
        "IF({x}<=0,0,1/(1+EXP(MIN(700,{shape}*(LN({scale})-LN({x}))))))",
        "{scale}*(1/(1-{q})-1)^(1/{shape})",
    ),
    "lognormal": Templates(
        "IF({x}<=0,0,LOGNORM.DIST({x},{mu},{sigma},TRUE))", "LOGNORM.INV({q},{mu},{sigma})"
    ),
    "negative_binomial": _negative_binomial,
    "normal": Templates("NORM.DIST({x},{mu},{sigma},TRUE)", "NORM.INV({q},{mu},{sigma})"),
    "pareto": Templates(
        "IF({x}<={scale},0,1-EXP({shape}*(LN({scale})-LN({x}))))", "{scale}*(1-{q})^(-1/{shape})"
    ),
    "poisson": lambda rate: _counts("{rate}") if rate else _constant("0"),
    "student_t": Templates(
        _within_scales(
            # T.DIST would truncate df. Each form would lose digits where the other is used.
            "1E+150",
            "IF(ABS({x}-{loc})<5*{scale},"
            "0.5+SIGN({x}-{loc})*BETA.DIST(Z2/({df}+Z2),0.5,{df}/2,TRUE)/2,"
            "ABS(IF({x}<{loc},0,1)-BETA.DIST({df}/({df}+Z2),{df}/2,0.5,TRUE)/2))",
        ).replace("Z2", "SUMSQ(({x}-{loc})/{scale})"),  # in LibreOffice, ^2 fails on underflow
        "{loc}+{scale}*NORM.S.INV({q})/SQRT(GAMMA.INV(RAND(),{df}/2,2/{df}))",
    ),
    "uniform": Templates(
        _bounded("{x}<={a}", "{x}>={b}", "({x}-{a})/({b}-{a})"), "{a}+({b}-{a})*{q}"
    ),
    "weibull": Templates(
        _bounded(
            "{x}<=0", "{shape}*(LN({x})-LN({scale}))>4", "WEIBULL.DIST({x},{shape},{scale},TRUE)"
        ),
        "{scale}*(-LN(1-{q}))^(1/{shape})",
    ),
    "zero_inflated_poisson": _counts("{rate}", "{zero}+(1-{zero})*{}"),
}
