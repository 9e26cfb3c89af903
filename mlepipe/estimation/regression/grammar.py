"""The terms of a formula, as formulaic works them out. Nothing in them is evaluated."""

import ast
import keyword
import re
from collections.abc import Hashable, Iterable
from functools import lru_cache
from typing import NamedTuple

from mlepipe.errors import MleError

Syntax = str | ast.expr  # of a factor: a name, or a tree
DOT = "_q0_"  # the factor that a dot gives, until the columns that it stands for are known
_QUOTED = re.compile(r"""`([^`]*)`|"[^"]*"|'[^']*'""")
_WORD = re.compile(r"(?!\w*_q\d+_)[A-Za-z]\w*", re.ASCII)
# What reads as arithmetic, but in a formula gives the plain term: x^2, log(x)**2 and 1/x.
_ARITHMETIC = re.compile(r"(?:name|python) (?:\^|\*\*) |value / ")
_STAND_IN = re.compile(r"_q(\d+)_")


class Parsed(NamedTuple):
    response: Syntax
    terms: list[list[Syntax]]  # the intercept has no factors
    names: list[str]  # also those that a minus takes away


class FormulaText:
    """No name but a plain word reaches a parser. The others have stand-ins."""

    def __init__(self, text: str) -> None:
        self.text = text
        self._quoted: list[Hashable] = [""]
        self._plain = _QUOTED.sub(lambda m: m[0] if m[1] is None else self._stand_in(m[1]), text)

    def _stand_in(self, name: Hashable) -> str:
        if isinstance(name, str) and _WORD.fullmatch(name) and not keyword.iskeyword(name):
            return name
        if name not in self._quoted:
            self._quoted.append(name)
        return f"_q{self._quoted.index(name)}_"

    def name(self, word: str) -> Hashable:
        match = _STAND_IN.fullmatch(word)
        return self._quoted[int(match[1])] if match and int(match[1]) < len(self._quoted) else word

    def shown(self, text: str) -> str:
        return _STAND_IN.sub(lambda m: f"`{self.name(m[0])}`", text)

    def wrong(self, why: str) -> MleError:
        return MleError(f"The formula {self.text!r} cannot be used: {why}.")

    def read(self, dot: Iterable[Hashable] = ("",)) -> Parsed:
        try:
            return _parsed(self._plain, tuple(map(self._stand_in, dot)))
        except ValueError as error:
            raise self.wrong(self.shown(str(error))) from None


@lru_cache(64)
def _parsed(text: str, dot: tuple[str, ...]) -> Parsed:
    import formulaic

    try:
        context = {"__formulaic_variables_available__": list(dot)}
        parsed = formulaic.Formula.from_spec(text, context=context)
    except (formulaic.errors.FormulaicError, SyntaxError, ValueError) as error:
        why = str(error).partition("\n")[0].rstrip(".")
        advice = "Put a name that has spaces or signs between back-quotes"
        raise ValueError(f"{why[:1].lower()}{why[1:]}. {advice}") from None
    tokens = [(t.token, t.kind.value) for t in formulaic.parser.algos.tokenize(text) if t.kind]
    if _ARITHMETIC.search(" ".join(word if kind == "operator" else kind for word, kind in tokens)):
        raise ValueError("x**2 and 1/x would mean x. Write I(x**2) or I(1/x) to compute them")
    sides = []
    for side in (getattr(parsed, name, None) for name in ("lhs", "rhs")):
        if not isinstance(side, formulaic.SimpleFormula):
            raise ValueError("it needs the form 'response ~ terms'")
        terms = ([each for each in term.factors if each.expr != "1"] for term in side)
        sides.append([[_tree(f.expr, f.eval_method.value) for f in term] for term in terms])
    if [len(term) for term in sides[0]] != [1]:
        raise ValueError("it needs one response before the ~")
    return Parsed(sides[0][0][0], sides[1], [word for word, kind in tokens if kind == "name"])


def _tree(text: str, method: str) -> Syntax:
    if method == "literal":
        raise ValueError("a number is no term. Write a multiple as I(2 * x)")
    return text if method == "lookup" else ast.parse(text, mode="eval").body
