"""What a formula's factors compute. That is read as Python's syntax, and never run: it may use
only the columns, numbers, and a fixed list of functions."""

import ast
import math
import re
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np

from mlepipe.errors import DataError, nearest, unknown_column
from mlepipe.estimation.regression.grammar import FormulaText, Syntax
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

MAX_DEGREE, _MOST_ORTHOGONAL = 20, 8
LEARNED = ("center", "scale", "standardize", "poly")  # see `learning`
_OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "add", ast.Sub: "subtract", ast.Mult: "multiply", ast.Div: "divide",
    ast.FloorDiv: "floor_divide", ast.Mod: "remainder", ast.Pow: "power", ast.USub: "negative",
    ast.Lt: "less", ast.LtE: "less_equal", ast.Gt: "greater", ast.GtE: "greater_equal",
    ast.Eq: "equal", ast.NotEq: "not_equal", ast.BitAnd: "logical_and", ast.And: "logical_and",
    ast.BitOr: "logical_or", ast.Or: "logical_or", ast.Invert: "logical_not",
    ast.Not: "logical_not",
}  # fmt: skip
_SYNONYMS = {"abs": "absolute", "mod": "remainder", "pow": "power"}
CONSTANTS = {"pi": math.pi, "e": math.e}
_SPLINES = "Its knots would depend on how the rows are read. Try poly(x, 3), or maximum(x - 5, 0)"
_ADVICE = {
    **dict.fromkeys(["bs", "cr", "cs", "cc"], _SPLINES),
    "offset": "For counts, pass the column as exposure=",
    "factor": "Write C(x) for a term for each level",
    "Surv": "For censoring, pass the column as event=",
    "ln": "Write log(x)",
}


class Wanted(NamedTuple):
    """A factor before any row is read."""

    label: str
    expression: Expression
    has_levels: bool | None = None  # None leaves that to the column's type
    order: tuple[Hashable, ...] = ()  # the levels that come first


class FactorReader:
    """The first column that it meets is the response. Without a source, any name holds numbers."""

    def __init__(self, text: FormulaText, source: Source | None) -> None:
        self._text, self._source, self._wrong = text, source, text.wrong
        self.columns: list[Hashable] = []
        self._factor = ""

    def _has(self, name: Hashable) -> bool:
        return (
            self._source is None or name in self._source.columns or name in self._source.level_names
        )

    def _variable(self, name: Hashable) -> Variable:
        if self._source is not None and name not in self.columns and not self._has(name):
            known = (*self._source.columns, *filter(None, self._source.level_names))
            if not (alike := [each for each in known if str(each) == name]):
                raise unknown_column(name, self._source.columns)
            name = alike[0]  # a formula spells the column 2024 as text
        if name not in self.columns:
            self.columns.append(name)
        return Variable(RESPONSE + self.columns.index(name))

    def _column(self, variable: Variable) -> Hashable:
        return self.columns[variable.position - RESPONSE]

    def _kind(self, variable: Variable) -> Kind:
        return Kind.NUMBERS if self._source is None else self._source.kind(self._column(variable))

    def wanted(self, factor: Syntax) -> list[Wanted]:
        if isinstance(factor, str):
            return [Wanted(str(self._text.name(factor)), self._variable(self._text.name(factor)))]
        label = self._factor = self._text.shown(ast.unparse(factor))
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
        label = self._text.shown(f"C({ast.unparse(call.args[0])})")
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
            raise self._wrong(
                f"{self._text.shown(ast.unparse(node))} should be a number or quoted text"
            )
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
                f"Column {self._column(found)!r} holds {self._kind(found).value}, but "
                f"{self._factor} needs numbers."
            )
        return found

    def _read(self, node: ast.expr) -> Expression | float:
        match node:
            case ast.Constant(value=int() | float() as number) if abs(number) < 1e308:
                return float(number)
            case ast.Name() | ast.Attribute():
                name = self._text.name(ast.unparse(node))
                if _function_name(node) in CONSTANTS and not self._has(name):
                    return CONSTANTS[_function_name(node)]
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
        raise self._wrong(f"{self._text.shown(ast.unparse(node))} is not understood")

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
        raise self._wrong(
            f"{self._text.shown(name)} is not among the functions of formulas. {advice}"
        )

    def _applied(self, name: str, nodes: list[ast.expr]) -> Expression | float:
        given = (self._read(node) for node in nodes)
        call = Call(name, tuple(a if isinstance(a, float) else self._checked(a) for a in given))
        if any(variables_of(call)):
            return call
        if not math.isfinite(number := float(call(Block(np.empty(0))))):
            raise self._wrong(f"{self._factor} holds a number that is not finite")
        return number


def _function_name(node: ast.expr) -> str:
    return re.sub(r"^(np|numpy|math)\.", "", ast.unparse(node))
