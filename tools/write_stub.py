"""Writes mlepipe/api/typed.pyi, the public classes as type checkers see them.

Run `python -m tools.write_stub` after adding a family, a keyword or a method of `.mle`.
"""

import ast
import copy
import inspect
import textwrap
from pathlib import Path

from mlepipe.api import methods
from mlepipe.distributions.families import NAMES, family_named
from mlepipe.estimation.calls import OBSERVATION_KEYWORDS, options_of
from mlepipe.results.distribution_fit import DistributionFit
from mlepipe.results.fits import Fits
from mlepipe.results.regression.fits import LinearFit, RatioFit

STUB = Path(methods.__file__).with_name("typed.pyi")
FIT_CLASSES = (DistributionFit, LinearFit, RatioFit)
TYPES = {
    "weights": "_ByRow",
    **dict.fromkeys([*OBSERVATION_KEYWORDS, "exposure", "trials"], "_ByRow"),
    **dict.fromkeys(["zero_adjusted", "shifted", "as_is", "robust"], "bool"),
    "components": 'int | Literal["auto"]',
    "threshold": "float | None",
    "ddof": "int",
    "success": "Hashable",
    "families": "Iterable[Any] | None",
}
BRINGS = {"zero_adjusted": "zero", "shifted": "shift"}  # one more parameter
SEEN = ["weights", *OBSERVATION_KEYWORDS]
# What `**keywords` stands for, beside fixed parameters.
KEYWORDS = {
    "fit": [name for name in TYPES if name != "robust"],
    "compare": [*SEEN, "families", "as_is"],
    "regress": [*SEEN, "exposure", "trials", "success", "robust"],
    "maximize": SEEN,
}

HEAD = '''\
# Written by `python -m tools.write_stub`. Do not edit.
# ruff: noqa
# fmt: off
# mypy: disable-error-code="misc, override, overload-overlap, overload-cannot-match, assignment"
# pyright: reportIncompatibleMethodOverride=false, reportOverlappingOverload=false
from collections.abc import ItemsView, Iterable, ValuesView
from typing import Generic, Literal, TypeAlias, TypedDict, TypeVar, Unpack, overload

import polars as pl
from numpy.typing import ArrayLike

from mlepipe.arrays import Floats
from mlepipe.results import distribution_fit, fits
from mlepipe.results.regression import fits as regressions
{imports}

_ByRow: TypeAlias = Hashable | ArrayLike | pd.Series  # a column's name, or its values
_Polars: TypeAlias = pl.DataFrame | pl.LazyFrame | pl.Series
_One = TypeVar("_One")
_Many = TypeVar("_Many")

class Fit(distribution_fit.DistributionFit, regressions.LinearFit, regressions.RatioFit):
    """A fit of any kind. It has those of these members that suit its model."""
    def at(self, values: Any = None, /, **named: object) -> Fit: ...
{scoring}
    @overload
    def predict(self, frame: pl.Expr) -> pl.Expr: ...
    @overload
    def predict(self, frame: _Polars) -> pl.Series: ...
    @overload
    def predict(self, frame: object) -> pd.Series: ...
    @overload
    def predict_interval(self, frame: _Polars, level: float = ...) -> pl.DataFrame: ...
    @overload
    def predict_interval(self, frame: object, level: float = ...) -> pd.DataFrame: ...

class Fits(fits.Fits):
    """One fit for each group. It maps the key of each group that has a fit to its `Fit`."""
    def __getitem__(self, key: Hashable) -> Fit: ...
    def get(self, key: Hashable, default: _One = ...) -> Fit | _One: ...
    def values(self) -> ValuesView[Fit]: ...
    def items(self) -> ItemsView[Any, Fit]: ...
{group_scoring}
    @overload
    def predict(self, frame: pl.Expr, *, by: Key = ...) -> pl.Expr: ...
    @overload
    def predict(self, frame: _Polars, *, by: Key = ...) -> pl.Series: ...
    @overload
    def predict(self, frame: pd.DataFrame, *, by: Key = ...) -> pd.Series: ...

class FitOrFits(Fit, Fits):
    """Where only the data says which it is. The members in which they differ are `Any`."""
    def __getattr__(self, name: str) -> Any: ...
{differing}

def from_json(text: str | bytes) -> FitOrFits:
    """The `Fit` or `Fits` that `to_json` wrote. Reading it runs no code."""
'''
SIZES = "exposure: _ByRow = ..., trials: _ByRow = ..."
SCORED = {"pl.Expr": "pl.Expr", "_Polars": "pl.Series"}
ONE_SCORED = {
    "float | str": "float",
    "pd.DataFrame | pd.Series": "pd.Series",
    "ArrayLike": "Floats",
}


def stub():
    tree = ast.parse(inspect.getsource(methods))
    classes = {node.name: node for node in tree.body if isinstance(node, ast.ClassDef)}
    fitter, table = (public_methods(classes[name]) for name in ("Fitter", "Methods"))
    head = HEAD.format(
        imports="\n".join(imports_of(tree, [*fitter, *table])),
        scoring=scoring(DistributionFit, SCORED | ONE_SCORED, SIZES),
        group_scoring=scoring(Fits, SCORED | {"object": "pd.Series"}, f"by: Key = ..., {SIZES}"),
        differing="\n".join(f"    {name}: Any" for name in differing_members()),
    )
    lines = [head, *map(family_keywords, NAMES), "class _Fitter(Generic[_One, _Many]):"]
    lines += [*map(method, fitter), *map(family_method, NAMES)]
    lines += ["", "class Groups(_Fitter[pd.DataFrame, pd.DataFrame]):"]
    lines += [documented("Each method returns a table with one row for each group.", 4)]
    lines += ["", "class Scan(_Fitter[Fit, Fits]):", documented(inspect.getdoc(methods.Methods), 4)]
    return "\n".join([*lines, *map(method, table), ""])


def public_methods(node):
    each = (member for member in node.body if isinstance(member, ast.FunctionDef))
    return [member for member in each if member.name[0] != "_" and member.name != "source"]


def imports_of(tree, functions):
    """Those of the module's own that the signatures use."""
    signatures = (node for function in functions for node in ast.walk(function.args))
    used = {node.id for node in signatures if isinstance(node, ast.Name)} | {"pd"}
    for node in tree.body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            node = copy.copy(node)
            node.names = [name for name in node.names if (name.asname or name.name) in used]
            if node.names:
                yield ast.unparse(node)


def documented(text, indent=8):
    return textwrap.indent(f'"""{text}"""' if text else "...", " " * indent)


def overloads(name, variants, doc):
    """`variants` maps each list of arguments to what it returns."""
    mark = "    @overload\n" * (len(variants) > 1)
    first, *others = (
        f"{mark}    def {name}({given}) -> {kind}:" for given, kind in variants.items()
    )
    return "\n".join([first, documented(doc), *(f"{each} ..." for each in others)])


def scoring(owner, kinds, keywords):
    variants = {f"self, x: {given}, *, {keywords}": found for given, found in kinds.items()}
    names = ("cdf", "sf", "logpdf")
    return "\n".join(
        overloads(name, variants, inspect.getdoc(getattr(owner, name))) for name in names
    )


def differing_members():
    """Figures, which `Fits` has by group, and methods with other arguments."""
    members = {name: getattr(kind, name) for kind in FIT_CLASSES[::-1] for name in dir(kind)}
    for name, own in sorted(members.items()):
        other = getattr(Fits, name, own)
        if name[0] != "_" and (
            not callable(own) or inspect.signature(own) != inspect.signature(other)
        ):
            yield name


def method(node):
    """With an overload for a single fit, and one for each way of asking for several."""
    doc, arguments = ast.get_docstring(node), copy.deepcopy(node.args)
    taken = [argument.arg for argument in (*arguments.args, *arguments.kwonlyargs)]
    for name in KEYWORDS[node.name] if arguments.kwarg else ():
        if name not in taken:
            arguments.kwonlyargs.append(ast.arg(name, ast.parse(TYPES[name], mode="eval").body))
            arguments.kw_defaults.append(ast.Constant(...))
    text = ast.unparse(arguments)
    if "by" not in taken:
        returned = ast.unparse(node.returns).replace("Fitter", "Groups")
        marks = "".join(f"    @{ast.unparse(mark)}\n" for mark in node.decorator_list)
        return marks + overloads(node.name, {text: returned}, doc)
    single = text.replace("Hashable | list[Hashable]", "Hashable")
    variants = {single.replace("by: Key=None", "by: None=None"): "_One"}
    variants[single.replace("by: Key=None", "by: Key")] = "_Many"
    if single != text:
        variants[text.replace("Hashable | list[Hashable]", "list[Any] | pd.Index")] = "_Many"
    return overloads(node.name, variants, doc)


def keywords_class(name):
    return "_" + name.title().replace("_", "")


def family_keywords(name):
    options = ["weights", *options_of(name)]
    fixed = [parameter.name for parameter in family_named(name).parameters]
    fixed += [BRINGS[option] for option in options if option in BRINGS]
    fields = {option: TYPES[option] for option in options}
    fields |= dict.fromkeys(filter(str.isidentifier, fixed), "float | None")
    lines = (f"    {field}: {kind}\n" for field, kind in fields.items())
    return f"class {keywords_class(name)}(TypedDict, total=False):\n" + "".join(lines)


def family_method(name):
    keywords = f"**keywords: Unpack[{keywords_class(name)}]"
    variants = {
        f"self, column: Hashable, *, by: None = None, {keywords}": "_One",
        f"self, column: Hashable, *, by: Key, {keywords}": "_Many",
        f"self, column: list[Any] | pd.Index, *, by: Key = None, {keywords}": "_Many",
    }
    # Parameters such as mu[1] and p[red] can be held only through a dictionary.
    if name == "categorical" or "components" in options_of(name):
        needed = "*, components: int, " * (name != "categorical")
        variants[f"self, column: Hashable, {needed}**keywords: Any"] = "Any"
    return overloads(name, variants, inspect.getdoc(family_named(name)))


if __name__ == "__main__":
    STUB.write_text(stub(), "utf-8")
