"""From the text of a formula to its factors and their products.

formulaic works out the terms. What they compute is then read as Python's syntax, and never run:
it may use only the columns, numbers, and a fixed list of functions.
"""

import ast
import itertools
import keyword
import math
import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from mlepipe.errors import DataError, MleError, nearest, unknown_column
from mlepipe.sources.base import Kind, Source
from mlepipe.statistics.block import Block
from mlepipe.statistics.expressions import (
    FUNCTIONS,
    RESPONSE,
    Call,
    Expression,
    IsIn,
    Variable,
    variables_of,
)

MAX_DEGREE = 20
LEARNED = ("center", "scale", "standardize", "poly")  # see `learning`
_MOST_ORTHOGONAL = 8
_LONGEST, _MOST_PRODUCTS = 100_000, 10_000
_OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "add", ast.Sub: "subtract", ast.Mult: "multiply", ast.Div: "divide",
    ast.FloorDiv: "floor_divide", ast.Mod: "remainder", ast.Pow: "power", ast.USub: "negative",
    ast.Lt: "less", ast.LtE: "less_equal", ast.Gt: "greater", ast.GtE: "greater_equal",
    ast.Eq: "equal", ast.NotEq: "not_equal", ast.BitAnd: "logical_and", ast.And: "logical_and",
    ast.BitOr: "logical_or", ast.Or: "logical_or", ast.Invert: "logical_not",
    ast.Not: "logical_not",
}  # fmt: skip
_SYNONYMS = {"abs": "absolute", "mod": "remainder", "pow": "power"}
_CONSTANTS = {"pi": math.pi, "e": math.e}
_SPLINES = "Its knots would depend on how the rows are read. Try poly(x, 3), or maximum(x - 5, 0)"
_ADVICE = {
    **dict.fromkeys(["bs", "cr", "cs", "cc"], _SPLINES),
    "offset": "For counts, pass the column as exposure=",
    "factor": "Write C(x) for a term for each level",
    "ln": "Write log(x)",
}
_QUOTED = re.compile(r"""`([^`]*)`|"[^"]*"|'[^']*'""")
_WORD = re.compile(r"(?!\w*_q\d+_)[A-Za-z]\w*", re.ASCII)
_STAND_IN = re.compile(r"_q(\d+)_")


class Wanted(NamedTuple):
    """A factor before any row is read."""

    label: str
    expression: Expression
    has_levels: bool | None = None  # None leaves that to the column's type
    order: tuple[Hashable, ...] = ()  # the levels that come first


class Formula(NamedTuple):
    response: Hashable
    columns: tuple[Hashable, ...]
    factors: tuple[Wanted, ...]
    products: tuple[tuple[int, ...], ...]  # of factors, by their positions
    intercept: bool
    text: str | None = None
    transform: Wanted | None = None  # of the response


def parse(text: str, source: Source, taken: Sequence[Hashable] = ()) -> Formula:
    """A dot stands for every column but the response and those `taken` for other roles."""
    if not isinstance(text, str):
        raise MleError(f"A formula is text, such as 'y ~ x', not {text!r}.")
    if len(text) > _LONGEST:
        raise MleError(f"A formula may have at most {_LONGEST:,} characters.")
    try:
        return _Reader(text, source).formula(taken)
    except RecursionError:
        raise MleError("The formula is nested too deeply.") from None


def named_columns(text: str) -> tuple[list[str], list[str]]:
    """The names in the response and in the terms, for finding the table that a formula means."""
    reader = _Reader(text, None)
    left, right = (
        [name for term in side for factor in term for name in reader.names_in(factor)]
        for side in reader.sides(["_q0_"], with_dot=False)
    )
    if len(set(left)) != 1:
        raise MleError(f"The formula {text!r} needs one column as its response.")
    return left[:1], list(dict.fromkeys(right))


class _Reader:
    def __init__(self, text: str, source: Source | None) -> None:
        self._text, self._source = text, source
        self._quoted: list[Hashable] = [""]
        self._plain = _QUOTED.sub(lambda m: m[0] if m[1] is None else self._stand_in(m[1]), text)
        self._columns: list[Hashable] = []
        self._factor = ""

    def _stand_in(self, name: Hashable) -> str:
        """No name but a plain word reaches a parser."""
        if isinstance(name, str) and _WORD.fullmatch(name) and not keyword.iskeyword(name):
            return name
        if name not in self._quoted:
            self._quoted.append(name)
        return f"_q{self._quoted.index(name)}_"

    def _shown(self, text: str, quote: str = "`") -> str:
        return _STAND_IN.sub(lambda m: f"{quote}{self._name(m[0])}{quote}", text)

    def _name(self, word: str) -> Hashable:
        match = _STAND_IN.fullmatch(word)
        return self._quoted[int(match[1])] if match and int(match[1]) < len(self._quoted) else word

    def _wrong(self, why: str) -> MleError:
        return MleError(f"The formula {self._text!r} cannot be used: {why}.")

    def sides(self, dot: list[str], with_dot: bool = True) -> list[list[list[str | ast.expr]]]:
        """By side and term, the factors: a name or a syntax tree. The intercept has none."""
        import formulaic

        try:
            context = {"__formulaic_variables_available__": dot}
            parsed = formulaic.Formula.from_spec(self._plain, context=context)
        except (formulaic.errors.FormulaicError, SyntaxError, ValueError) as error:
            why = self._shown(str(error).partition("\n")[0]).rstrip(".")
            advice = "Put a name that has spaces or signs between back-quotes"
            raise self._wrong(f"{why[:1].lower()}{why[1:]}. {advice}") from None
        sides = [getattr(parsed, side, None) for side in ("lhs", "rhs")]
        if not all(isinstance(side, formulaic.SimpleFormula) for side in sides):
            raise self._wrong("it needs the form 'response ~ terms'")
        found: list[list[list[str | ast.expr]]] = [[], []]
        for terms, side in zip(found, sides, strict=True):
            for term in side or ():
                factors = [each for each in term.factors if each.expr != "1"]
                if any(each.eval_method.value == "literal" for each in factors):
                    raise self._wrong("a number is no term. Write a multiple as I(2 * x)")
                if with_dot or all(each.expr != dot[0] for each in factors):
                    terms.append([_tree(each.expr, each.eval_method.value) for each in factors])
        if len(found[0]) != 1 or len(found[0][0]) != 1:
            raise self._wrong("it needs one response before the ~")
        return found

    def names_in(self, factor: str | ast.expr) -> list[str]:
        if isinstance(factor, str):
            return [str(self._name(factor))]
        if isinstance(factor, ast.Name):
            return [] if factor.id in _CONSTANTS else self.names_in(factor.id)
        if isinstance(factor, ast.Attribute):
            return [] if _function_name(factor) in _CONSTANTS else [ast.unparse(factor)]
        if isinstance(factor, ast.Call) and _function_name(factor.func) == "Q":
            return [str(each.value) for each in factor.args if isinstance(each, ast.Constant)]
        parts = factor.args if isinstance(factor, ast.Call) else ast.iter_child_nodes(factor)
        return [
            name for each in parts if isinstance(each, ast.expr) for name in self.names_in(each)
        ]

    def formula(self, taken: Sequence[Hashable]) -> Formula:
        assert self._source is not None
        ((response,),), terms = self.sides(["_q0_"])
        wanted = self._wanted(response)
        if len(self._columns) != 1 or len(wanted) != 1 or wanted[0].has_levels:
            raise self._wrong("the response must be one column, or a function of one")
        y = self._columns.pop()
        transform = None
        if not isinstance(wanted[0].expression, Variable):
            transform = wanted[0]._replace(expression=_of_response(wanted[0].expression))
        if any("_q0_" in term for term in terms):
            others = (name for name in self._source.columns if name not in (y, *taken))
            terms = self.sides([self._stand_in(name) for name in others])[1]
        places: dict[Wanted, int] = {}
        products: list[tuple[int, ...]] = []
        for term in filter(None, terms):
            each = [[places.setdefault(w, len(places)) for w in self._wanted(f)] for f in term]
            if len(products) + math.prod(map(len, each)) > _MOST_PRODUCTS:
                raise self._wrong("it has too many terms")
            products += (product[::-1] for product in itertools.product(*reversed(each)))
        if y in self._columns:
            raise self._wrong(f"{y!r} stands on both sides")
        if not terms:
            raise self._wrong("it has neither a term nor an intercept")
        columns, factors = tuple(self._columns), tuple(places)
        return Formula(y, columns, factors, tuple(products), [] in terms, self._text, transform)

    def _variable(self, name: Hashable) -> Variable:
        assert self._source is not None
        if name not in self._columns:
            known = [*self._source.columns, *self._source.level_names]
            if name not in known:  # a formula spells the column 2024 as text
                alike = [each for each in known if each is not None and str(each) == name]
                if not alike:
                    raise unknown_column(name, self._source.columns)
                return self._variable(alike[0])
            self._columns.append(name)
        return Variable(self._columns.index(name))

    def _kind(self, variable: Variable) -> Kind:
        assert self._source is not None
        return self._source.kind(self._columns[variable.position])

    def _wanted(self, factor: str | ast.expr) -> list[Wanted]:
        if isinstance(factor, str):
            return [Wanted(str(self._name(factor)), self._variable(self._name(factor)))]
        label = self._factor = self._shown(ast.unparse(factor))
        name = _function_name(factor.func) if isinstance(factor, ast.Call) else ""
        if isinstance(factor, ast.Call) and name == "C":
            return [self._categorical(factor)]
        if isinstance(factor, ast.Call) and name == "poly":
            return self._polynomial(factor, label)
        if name == "Q":
            return [Wanted(label, self._varying(factor))]
        return [Wanted(label, self._numbers(factor), False)]

    def _categorical(self, call: ast.Call) -> Wanted:
        """C(x), with a baseline as formulaic and patsy spell it, or with levels=."""
        order: Sequence[Hashable] = ()
        for option in [*call.args[1:], *(each.value for each in call.keywords)]:
            if isinstance(option, ast.Call) and _function_name(option.func).lower() in (
                "treatment",
                "contr.treatment",
            ):
                option = ast.List([*option.args, *(each.value for each in option.keywords)])
            if not isinstance(option, ast.List | ast.Tuple):
                raise self._wrong(
                    "C takes a column, and perhaps a baseline, as in C(x, Treatment('b'))"
                )
            order = [*order, *map(self._label, option.elts)]
        if not call.args:
            raise self._wrong("C needs a column")
        label = self._shown(f"C({ast.unparse(call.args[0])})")
        return Wanted(label, self._varying(call.args[0]), True, tuple(dict.fromkeys(order)))

    def _polynomial(self, call: ast.Call, label: str) -> list[Wanted]:
        given = dict(zip(("x", "degree", "raw"), call.args, strict=False))
        given |= {str(each.arg): each.value for each in call.keywords}
        if "x" not in given or given.keys() - {"x", "degree", "raw"}:
            raise self._wrong("poly takes a column, a degree and perhaps raw=True")
        x = self._numbers(given["x"])
        degree = self._label(given.get("degree", ast.Constant(1)))
        is_raw = self._label(given.get("raw", ast.Constant(False)))
        most = MAX_DEGREE if is_raw else _MOST_ORTHOGONAL
        if not isinstance(degree, int) or not 1 <= degree <= most:
            raise self._wrong(f"the degree of {label} must be a whole number from 1 to {most}")
        each = [Call("power" if is_raw else "poly", (x, k + 1.0)) for k in range(degree)]
        powers = [x, *each[1:]] if is_raw else each
        return [Wanted(f"{label}[{k}]", power, False) for k, power in enumerate(powers, 1)]

    def _label(self, node: ast.expr) -> Hashable:
        if isinstance(node, ast.UnaryOp) and isinstance(number := self._read(node), float):
            return number
        if not isinstance(node, ast.Constant):
            raise self._wrong(f"{self._shown(ast.unparse(node))} should be a number or quoted text")
        return node.value

    def _varying(self, node: ast.expr) -> Expression:
        if isinstance(found := self._read(node), float):
            raise self._wrong(f"{self._factor} names no column")
        return found

    def _numbers(self, node: ast.expr) -> Expression:
        return self._checked(self._varying(node))

    def _checked(self, found: Expression) -> Expression:
        if isinstance(found, Variable) and self._kind(found) in (Kind.LABELS, Kind.OTHER):
            raise DataError(
                f"Column {self._columns[found.position]!r} holds {self._kind(found).value}, but "
                f"{self._factor} needs numbers."
            )
        return found

    def _read(self, node: ast.expr) -> Expression | float:
        assert self._source is not None
        match node:
            case ast.Constant(value=int() | float() as number) if abs(number) < 1e308:
                return float(number)
            case ast.Name() | ast.Attribute():
                name = self._name(ast.unparse(node))
                if name not in self._source.columns and _function_name(node) in _CONSTANTS:
                    return _CONSTANTS[_function_name(node)]
                return self._variable(name)
            case ast.UnaryOp(op=ast.UAdd()):
                return self._read(node.operand)
            case ast.UnaryOp() if type(node.op) in _OPERATORS:
                return self._applied(_OPERATORS[type(node.op)], [node.operand])
            case ast.BinOp(op=ast.BitXor()):
                raise self._wrong("inside a function, a power is written x**2")
            case ast.BinOp() if type(node.op) in _OPERATORS:
                return self._applied(_OPERATORS[type(node.op)], [node.left, node.right])
            case ast.BoolOp(op=operator, values=[first, *rest]):
                second = ast.BoolOp(operator, rest) if len(rest) > 1 else rest[0]
                return self._applied(_OPERATORS[type(operator)], [first, second])
            case ast.Compare(ops=[operator], comparators=[right]):
                return self._compared(node.left, operator, right)
            case ast.Call():  # no function takes a keyword
                return self._called(_function_name(node.func), [] if node.keywords else node.args)
        raise self._wrong(f"{self._shown(ast.unparse(node))} is not understood")

    def _compared(self, left: ast.expr, operator: ast.cmpop, right: ast.expr) -> Expression | float:
        is_text = isinstance(right, ast.Constant) and isinstance(right.value, str)
        if isinstance(operator, ast.In | ast.NotIn) and isinstance(right, ast.List | ast.Tuple):
            labels = right.elts
        elif isinstance(operator, ast.Eq | ast.NotEq) and is_text:
            labels = [right]
        elif type(operator) in _OPERATORS:
            return self._applied(_OPERATORS[type(operator)], [left, right])
        else:
            raise self._wrong(f"{self._factor} is not understood")
        column = self._read(left)
        if not isinstance(column, Variable) or self._kind(column) in (Kind.DATES, Kind.DURATIONS):
            raise self._wrong(f"in {self._factor}, labels must be compared with a column of them")
        among = IsIn(column, tuple(map(self._label, labels)))
        return among if isinstance(operator, ast.In | ast.Eq) else Call("logical_not", (among,))

    def _called(self, name: str, arguments: list[ast.expr]) -> Expression | float:
        name = _SYNONYMS.get(name, name)
        if name in FUNCTIONS and len(arguments) == FUNCTIONS[name][1]:
            return self._applied(name, arguments)
        if name in ("I", "Q", *LEARNED[:-1]) and len(arguments) == 1:
            if name == "Q":
                return self._variable(self._label(arguments[0]))
            if name == "I":
                return self._read(arguments[0])
            return Call(name, (self._numbers(arguments[0]),))
        if name in FUNCTIONS or name in ("I", "Q", "C", *LEARNED):
            raise self._wrong(f"{name} cannot be used as it is in {self._factor}")
        hints = (f"Did you mean {each}" for each in nearest(name, [*FUNCTIONS, *LEARNED], 1, 0.7))
        advice = _ADVICE.get(name) or next(hints, "Add what it computes as a column")
        raise self._wrong(f"{self._shown(name)} is not among the functions of formulas. {advice}")

    def _applied(self, name: str, nodes: list[ast.expr]) -> Expression | float:
        given = (self._read(node) for node in nodes)
        call = Call(name, tuple(a if isinstance(a, float) else self._checked(a) for a in given))
        if any(variables_of(call)):
            return call
        if not math.isfinite(number := float(call(Block(np.empty(0))))):
            raise self._wrong(f"{self._factor} holds a number that is not finite")
        return number


def _tree(text: str, method: str) -> str | ast.expr:
    return text if method == "lookup" else ast.parse(text, mode="eval").body


def _function_name(node: ast.expr) -> str:
    return re.sub(r"^(np|numpy|math)\.", "", ast.unparse(node))


def _of_response(expression: Expression) -> Expression:
    if isinstance(expression, Variable):
        return Variable(RESPONSE)
    if isinstance(expression, IsIn):
        return IsIn(Variable(RESPONSE), expression.labels)
    each = (a if isinstance(a, float) else _of_response(a) for a in expression.arguments)
    return Call(expression.function, tuple(each))
