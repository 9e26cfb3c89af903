"""What a `Fit` and `Fits` say of single values: their probabilities, and random ones."""

from collections.abc import Callable, Hashable, Sequence
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from mlepipe.arrays import Floats
from mlepipe.distributions.support import LABELS
from mlepipe.errors import MleError
from mlepipe.estimation.exact.base import Labelled
from mlepipe.estimation.likelihood import Likelihood
from mlepipe.results import tables
from mlepipe.results.parts import ModelPart
from mlepipe.results.scoring import Function, Reader, scores
from mlepipe.sources.frame import FrameSource

Table: TypeAlias = pd.DataFrame | pd.Series
Size: TypeAlias = (
    Hashable | pd.Series | np.ndarray
)  # a column's name, a number, or one for each row
Seed: TypeAlias = int | np.random.Generator | None
_MANY_DRAWS = 2000  # from here on, making SciPy's generator pays


def as_series(x: Any) -> pd.Series:
    """Of one value, or of a list or an array of any shape."""
    values = np.ravel(x) if np.ndim(x) > 1 else x if np.ndim(x) else [x]
    return pd.Series(values, name="x", copy=False)


def scored_rows(
    function: Function,
    parts: Sequence[ModelPart],
    rows: Table,
    column: Hashable,
    given: dict[str, Size],
    groups: Callable[[FrameSource], Reader] | None = None,
) -> pd.Series:
    """Of a Series, or of a frame's `column`. `groups` finds the rows' places among the fits."""
    source, is_frame = FrameSource(rows), isinstance(rows, pd.DataFrame)
    sized = (part.estimates.model for part in parts if part.estimates.model.distribution.row_size)
    model, size = next(sized, None), None
    role = model and model.distribution.row_size
    for keyword, value in given.items():
        if value is not None and keyword != role:
            raise MleError(f"This fit does not take {keyword}=.")
        size = size if value is None else value
    if model and size is None and is_frame:
        size = model.sample.title(model.sample.binding.exposure)
        if size == f"{role}=":
            raise MleError(f"The fit's {role}= was no column. Give that of these rows too.")
    elif not isinstance(size, Hashable):
        source, size = source.with_values(str(role), size)
    elif isinstance(size, Real):
        size = float(size)
    name = column if is_frame else source.columns[0]
    values = scores(function, parts, source, name, groups(source) if groups else None, size)
    return pd.Series(values, rows.index, name=function, copy=False)


def memberships(parts: Sequence[ModelPart], scored: Callable[[int], pd.Series]) -> pd.DataFrame:
    """A column for each component. A plain family has one."""
    families = (part.estimates.model.distribution for part in parts)
    count = max((family.options.get("components", 1) for family in families), default=1)
    numbers = pd.RangeIndex(1, count + 1, name="component")
    return pd.concat(map(scored, numbers), axis=1).set_axis(numbers, axis=1)


def drawn(model: Likelihood, params: Floats, n: int, random: np.random.Generator) -> np.ndarray:
    """By group and draw."""
    family = model.distribution
    with np.errstate(all="ignore"):
        if n >= _MANY_DRAWS and not family.has_quick_ppf:
            each = (family.frozen(*own.tolist()) for own in params.T)
            x = np.array([dist.rvs(size=n, random_state=random) for dist in each], float)
        else:  # never 0, whose quantile may be infinite
            x = family.ppf(random.random((params.shape[1], n)) + 2.0**-55, *params[..., None])
    if family.support is not LABELS:
        return x.astype(np.int64) if family.support.whole else x
    assert isinstance(model, Labelled)
    return model.labels_at(x)


def draws_of(parts: Sequence[ModelPart], keys: pd.Index | None, n: int, seed: Seed) -> pd.Series:
    if not isinstance(n, Integral) or n < 0:
        raise MleError(f"n must be a whole number, 0 or more, not {n!r}.")
    random, name = np.random.default_rng(seed), None
    each = [drawn(p.estimates.model, p.estimates.params[:, p.groups], n, random) for p in parts]
    if len(names := {part.estimates.model.sample.name for part in parts}) == 1:
        name = names.pop()
    if keys is None:
        return pd.Series(each[0][0], name=name)
    rows = np.concatenate([np.zeros(0, np.intp), *(part.rows for part in parts)])
    values = np.concatenate(each)[rows.argsort()].ravel() if each else np.zeros(0)
    index = tables.crossed(keys[np.sort(rows)], pd.RangeIndex(n, name="draw"))
    return pd.Series(values, index, name=name)
