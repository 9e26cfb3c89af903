"""A formula's value by the rules in Microsoft's reference, where LibreOffice is more forgiving.

Negation binds tighter than ^, which groups from the left. An overflow, or an argument outside a
function's documented domain, is an error. Numbers too small for Excel become 0.
"""

import math
import operator
import re
from functools import cache

from scipy import special, stats

_TOKEN = re.compile(r'\d+\.?\d*(?:E[-+]?\d+)?|[A-Z][A-Z.\d]*|"(?:[^"]|"")*"|<=|>=|.')
_LEVELS = [("<", "<=", ">", ">=", "="), ("+", "-"), ("*", "/"), ("^",)]


class ExcelError(Exception):
    pass


def _require(condition):
    if not condition:
        raise ExcelError("#NUM!")


def _power(base, exponent):
    _require((base > 0 or exponent % 1 == 0 or base == 0) and (base != 0 or exponent > 0))
    return base**exponent


def _within(domain, function):
    return lambda *given: _require(domain(*given)) or function(*given)


_FUNCTIONS = {
    **{"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv},
    **{"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq},
    **{"^": _power, "negate": operator.neg, "ABS": abs, "MIN": min, "MAX": max, "EXP": math.exp},
    **{"LN": math.log, "SQRT": math.sqrt, "INT": math.floor, "{": lambda *items: items},
    **{"ASINH": math.asinh, "SINH": math.sinh, "LOG10": math.log10},
    "INDEX": lambda items, place: _require(1 <= place <= len(items)) or items[int(place) - 1],
    "SUMPRODUCT": lambda first, second: sum(map(operator.mul, first, second)),
    "SUMSQ": lambda x: x * x,
    "SIGN": lambda x: (x > 0) - (x < 0),
    "MATCH": lambda x, steps: _require(x >= steps[0]) or sum(step <= x for step in steps),
    "CHOOSE": lambda position, *items: items[int(position) - 1],
    "SERIESSUM": lambda x, n, m, terms: sum(a * _power(x, n + i * m) for i, a in enumerate(terms)),
    "NORM.S.DIST": lambda z, total: special.ndtr(z) if total else stats.norm.pdf(z),
    "NORM.S.INV": _within(lambda q: 0 < q < 1, special.ndtri),
    "NORM.DIST": _within(lambda x, m, s, _: s > 0, lambda x, m, s, _: special.ndtr((x - m) / s)),
    "NORM.INV": _within(lambda q, m, s: 0 < q < 1 and s > 0, stats.norm.ppf),
    "LOGNORM.DIST": _within(
        lambda x, m, s, _: x > 0 and s > 0, lambda x, m, s, _: special.ndtr((math.log(x) - m) / s)
    ),
    "LOGNORM.INV": _within(
        lambda q, m, s: 0 < q < 1 and s > 0, lambda q, m, s: math.exp(m + s * special.ndtri(q))
    ),
    "EXPON.DIST": _within(lambda x, r, _: x >= 0 and r > 0, lambda x, r, _: -math.expm1(-r * x)),
    "WEIBULL.DIST": _within(
        lambda x, a, b, _: x >= 0 and min(a, b) > 0, lambda x, a, b, _: -math.expm1(-((x / b) ** a))
    ),
    "GAMMA.DIST": _within(
        lambda x, a, b, _: x >= 0 and min(a, b) > 0, lambda x, a, b, _: special.gammainc(a, x / b)
    ),
    "GAMMA.INV": _within(
        lambda q, a, b: 0 <= q <= 1 and min(a, b) > 0, lambda q, a, b: b * special.gammaincinv(a, q)
    ),
    "BETA.DIST": _within(
        lambda x, a, b, _: 0 <= x <= 1 and min(a, b) > 0,
        lambda x, a, b, _: special.betainc(a, b, x),
    ),
    "BETA.INV": _within(lambda q, a, b: 0 < q <= 1 and min(a, b) > 0, stats.beta.ppf),
    "POISSON.DIST": _within(
        lambda x, m, _: x >= 0 and m > 0, lambda x, m, _: special.pdtr(math.trunc(x), m)
    ),
    "BINOM.DIST": _within(
        lambda x, n, p, _: 0 <= math.trunc(x) <= n and 0 <= p <= 1,
        lambda x, n, p, _: stats.binom.cdf(math.trunc(x), n, p),
    ),
    "BINOM.INV": _within(
        lambda n, p, q: 0 <= p <= 1 and 0 <= q <= 1, lambda n, p, q: stats.binom.ppf(q, n, p)
    ),
}


def calculate(formula, a1=0.0, rand=None):
    """`rand` gives the next random number."""

    def value(node):
        if not isinstance(node, list):
            return node
        name, *arguments = node
        if name == "IF":
            return value(arguments[1] if value(arguments[0]) else arguments[2])
        if name in ("A1", "RAND"):
            return float(a1 if name == "A1" else rand())
        try:
            *first, last = map(value, arguments)
            if name in ("*", "EXP") and isinstance(last, tuple):
                return tuple(value([name, *first, each]) for each in last)
            result = _FUNCTIONS[name](*first, last)
        except (ArithmeticError, ValueError) as error:
            raise ExcelError(f"{name}: {error}") from error
        if isinstance(result, tuple | str):
            return result
        _require(math.isfinite(result))
        return float(result) if abs(result) >= 2.2251e-308 else 0.0

    return value(_parsed(formula))


@cache
def _parsed(formula):
    assert formula.startswith("=")
    assert len(formula.encode("utf-16-le")) // 2 <= 8192
    tokens = ["", *reversed(_TOKEN.findall(formula[1:]))]

    def expression(level=0):
        if level == len(_LEVELS):
            return operand()
        node = expression(level + 1)
        while tokens[-1] in _LEVELS[level]:
            node = [tokens.pop(), node, expression(level + 1)]
        return node

    def listed(closing):
        items = []
        while tokens[-1] != closing:
            assert not items or tokens.pop() == ","
            items.append(expression())
        tokens.pop()
        return items

    def operand():
        token = tokens.pop()
        if token == "-":
            return ["negate", operand()]
        if token == "(":
            [inner] = listed(")")
            return inner
        if token == "{":
            return ["{", *listed("}")]
        if token[0] == '"':
            text = token[1:-1].replace('""', '"')
            assert len(text.encode("utf-16-le")) // 2 <= 255
            return text
        if token[0].isdigit():
            assert float(token) == 0 or 2.2251e-308 <= float(token) <= 9.99999999999999e307
            return float(token)
        if token in ("TRUE", "FALSE", "A1"):
            return ["A1"] if token == "A1" else token == "TRUE"
        assert tokens.pop() == "("
        return [token, *listed(")")]

    tree = expression()
    assert tokens == [""]
    return tree
