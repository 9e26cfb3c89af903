"""The terms of a formula, as formulaic works them out. Nothing in them is evaluated."""

import ast
import keyword
import re
from collections.abc import Hashable, Iterable
from functools import lru_cache

from mlepipe.errors import MleError

Side = tuple[tuple[str | ast.expr, ...], ...]  # by term and factor: a name or a syntax tree
DOT = "_q0_"  # the factor that a dot gives, until the columns that it stands for are known
_QUOTED = re.compile(r"""`([^`]*)`|"[^"]*"|'[^']*'""")
_WORD = re.compile(r"(?!\w*_q\d+_)[A-Za-z]\w*", re.ASCII)
_STAND_IN = re.compile(r"_q(\d+)_")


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

    def sides(self, dot: Iterable[Hashable] = ("",)) -> list[Side]:
        """The response and the terms. The intercept has no factors."""
        try:
            return _sides(self._plain, tuple(map(self._stand_in, dot)))
        except ValueError as error:
            raise self.wrong(self.shown(str(error))) from None


@lru_cache(64)
def _sides(text: str, dot: tuple[str, ...]) -> list[Side]:
    import formulaic

    try:
        context = {"__formulaic_variables_available__": list(dot)}
        parsed = formulaic.Formula.from_spec(text, context=context)
    except (formulaic.errors.FormulaicError, SyntaxError, ValueError) as error:
        why = str(error).partition("\n")[0].rstrip(".")
        advice = "Put a name that has spaces or signs between back-quotes"
        raise ValueError(f"{why[:1].lower()}{why[1:]}. {advice}") from None
    found: list[Side] = []
    for side in (getattr(parsed, name, None) for name in ("lhs", "rhs")):
        if not isinstance(side, formulaic.SimpleFormula):
            raise ValueError("it needs the form 'response ~ terms'")
        terms = ([each for each in term.factors if each.expr != "1"] for term in side)
        found.append(tuple(tuple(_tree(f.expr, f.eval_method.value) for f in t) for t in terms))
    if [len(term) for term in found[0]] != [1]:
        raise ValueError("it needs one response before the ~")
    return found


def _tree(text: str, method: str) -> str | ast.expr:
    if method == "literal":
        raise ValueError("a number is no term. Write a multiple as I(2 * x)")
    return text if method == "lookup" else ast.parse(text, mode="eval").body
